// The kernels of time_bandwidth.c and time_launch.c.
#include <weft/kernel.h>

WF_KERNEL void scramble(float *x)
{
    x[wf_tid(0)] = (float)((unsigned)wf_tid(0) * 2654435761U) * 0x1p-32f;
}

WF_KERNEL void shrink(const float *x, float *y)
{
    int i = wf_tid(0);
    y[i] = x[i] * (1.0f - 0.1f * x[i]);
}
