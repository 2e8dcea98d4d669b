// Applies the integer primitives, comparisons and conversions, on vector lanes and on scalars.
#include "integers.h"

#include <weft/kernel.h>

#define PUT(k, value) results[k][wf_tid(0)] = (int64_t)(value)
#define KERNELS(T, U)                                                                             \
    WF_KERNEL void T##_lanes(int n, const T a[n], const T b[n], int64_t results[RESULT_COUNT][n]) \
    {                                                                                             \
        T x = a[wf_tid(0)], y = b[wf_tid(0)];                                                     \
        INTEGER_RESULTS(T, U, x, y, PUT);                                                         \
    }                                                                                             \
    WF_KERNEL void T##_scalars(T a, T b, int64_t results[RESULT_COUNT][1])                        \
    {                                                                                             \
        INTEGER_RESULTS(T, U, a, b, PUT);                                                         \
    }
EACH_INTEGER_TYPE(KERNELS)
