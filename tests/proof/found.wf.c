// The kernels of found.c.
#include <weft/kernel.h>

WF_KERNEL void through_scratch(const double *x, const int *at, double *scratch, double *y)
{
    int i = wf_tid(0);
    scratch[i] = x[i] * x[i];
    y[i] = 3 * scratch[at[i]];
}

WF_KERNEL void count_in_column(int rows, float singles[rows][2], double doubles[rows][2])
{
    singles[wf_tid(0) % rows][1] += 1;
    doubles[wf_tid(0) % rows][1] += 1;
}
