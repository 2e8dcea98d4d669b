// The kernels of found.c.
#include <weft/kernel.h>

WF_KERNEL void through_scratch(const double *x, const int *at, double *scratch, double *y)
{
    int i = wf_tid(0);
    scratch[i] = x[i] * x[i];
    y[i] = 3 * scratch[at[i]];
}
