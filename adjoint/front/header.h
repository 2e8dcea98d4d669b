// Writes NAME.wf.h.
#ifndef WEFTC_HEADER_H
#define WEFTC_HEADER_H

#include "front/lower.h"

// Also sets the dtype of each kernel's arrays.
void write_header(source_file *source, const char *module, ir_kernels kernels, FILE *out);

#endif
