// The back ends: compiled kernels to source text.
#ifndef WEFTC_EMIT_H
#define WEFTC_EMIT_H

#include "compile.h"

// NAME.wf.host.c: the descriptors that the runtime reads.
void emit_host_preamble(FILE *out, const char *stem);
void emit_host(FILE *out, const compiled_kernel *compiled);
// A function as a string literal, for a descriptor.
void emit_encoded(FILE *out, const ir_function *function);

// NAME.wf.cpu.c: the kernels and their adjoints on vector lanes.
void emit_cpu_preamble(FILE *out);
void emit_cpu(FILE *out, const compiled_kernel *compiled);

// NAME.wf.cu: the same for a GPU. Their descriptors go to `host`, ahead of the kernel's own.
void emit_cuda_preamble(FILE *out, FILE *host, const char *stem);
void emit_cuda(FILE *out, FILE *host, const compiled_kernel *compiled);

// For people: adjoints as scalar C, and what is slow on the CPU.
void emit_readable_preamble(FILE *out, ir_kernels kernels, const char *stem);
void emit_readable(FILE *out, const compiled_kernel *compiled);
void emit_remarks(FILE *out, const compiled_kernel *compiled);

#endif
