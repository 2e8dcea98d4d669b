#include "compile.h"
#include "emit/emit.h"
const char pass_names[] = "source";
compiled_kernel compile_kernel(ir_kernel *kernel, const char *dump)
{
    if (dump)
        ir_print(stdout, kernel->source);
    ir_verify(kernel->source, "source");
    return (compiled_kernel){.kernel = kernel};
}
void emit_host_preamble(FILE *out, const char *stem)
{
    (void)out, (void)stem;
}
void emit_host(FILE *out, const compiled_kernel *compiled)
{
    (void)out, (void)compiled;
}
void emit_cpu_preamble(FILE *out)
{
    (void)out;
}
void emit_cpu(FILE *out, const compiled_kernel *compiled)
{
    (void)out, (void)compiled;
}
