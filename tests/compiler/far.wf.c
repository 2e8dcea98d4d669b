// Scattered accesses, for arrays in which a 32-bit offset does not go far enough.
#include <weft/kernel.h>

WF_KERNEL void take_far(const int64_t *at, const float *x, float *y)
{
    y[wf_tid(0)] = x[at[wf_tid(0)] + 1];
}

WF_KERNEL void add_far(const int64_t *at, float *x)
{
    x[at[wf_tid(0)] + 1] += (float)wf_tid(0) + 1;
}
