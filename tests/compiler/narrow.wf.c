// The kernels of narrow.h.
#include "narrow.h"

#include <weft/kernel.h>

#define KERNEL(name, T)                                                                               \
    WF_KERNEL void name(const int *at, const T x[], float *wide, T whole[], T holed[], T scattered[]) \
    {                                                                                                 \
        int i = wf_tid(0);                                                                            \
        NARROW_THREAD(T, i);                                                                          \
    }
EACH_NARROW_TYPE(KERNEL)
