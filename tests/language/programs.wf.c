// A kernel for each function of programs.h.
#include <stdlib.h>
#include <weft/kernel.h>

#define PROGRAM(name)                                                                      \
    static double name(int lane, const double *x);                                         \
    WF_KERNEL void name##_kernel(int n, const double inputs[n][INPUTS], double results[n]) \
    {                                                                                      \
        int lane = wf_tid(0);                                                              \
        results[lane] = name(lane, inputs[lane]);                                          \
    }                                                                                      \
    static double name(int lane, const double *x)

#include "programs.h"
