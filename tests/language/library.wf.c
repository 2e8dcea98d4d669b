// Kernels that apply the library to a row of inputs and write a row of outputs, in both precisions.
#include "library.h"

#include <weft/kernel.h>

#define ROW_KERNEL(name)                                                                                    \
    WF_FUNCTION void name(const REAL *in, REAL *out);                                                       \
    WF_KERNEL void TYPE(name##_rows)(int n, const REAL inputs[n][ROW_INPUTS], REAL outputs[n][ROW_OUTPUTS]) \
    {                                                                                                       \
        name(inputs[wf_tid(0)], outputs[wf_tid(0)]);                                                        \
    }                                                                                                       \
    WF_FUNCTION void name(const REAL *in, REAL *out)

// Reads a vector or a matrix from the inputs, and writes one to the outputs.
#define TAKE(type, name)                                      \
    TYPE(type) name;                                          \
    for (int k = 0; k < (int)(sizeof name / sizeof *in); k++) \
    *wf_component(&name, k) = *in++
#define GIVE(...)                                                   \
    do {                                                            \
        __auto_type given = __VA_ARGS__;                            \
        for (int k = 0; k < (int)(sizeof given / sizeof *out); k++) \
            *out++ = *wf_component(&given, k);                      \
    } while (0)

#define REAL float
#define TYPE(name) name
#include "library_rows.h"
#undef REAL
#undef TYPE
#define REAL double
#define TYPE(name) name##d
#include "library_rows.h"

WF_KERNEL void random_numbers(uint64_t seed, uint64_t *bits, wf_vec4d *draws)
{
    int i = wf_tid(0);
    bits[i] = wf_rand_bits(seed, i);
    draws[i] = (wf_vec4d){wf_rand(seed, i), wf_randd(seed, i), wf_randn(seed, i), wf_randnd(seed, i)};
}
