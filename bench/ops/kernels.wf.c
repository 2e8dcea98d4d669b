// The kernels that are timed on packed arrays and on strided views: one bound by memory, and one by arithmetic.
#include <weft/kernel.h>

WF_KERNEL void scale(const float *x, float *y)
{
    y[wf_tid(0)] = 2.0f * x[wf_tid(0)] + 1.0f;
}

WF_KERNEL void damp(const float *x, float *y)
{
    float value = x[wf_tid(0)];
    y[wf_tid(0)] = expf(-value) * sinf(value);
}
