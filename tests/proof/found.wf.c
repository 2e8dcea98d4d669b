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

static double clipped_backwards(double x, double limit)
{
    (void)limit;
    return x;
}

WF_ADJOINT(clipped_backwards)
static void clip(double x, double limit, double adj_result, double *adj_x, double *adj_limit)
{
    (void)x, (void)adj_limit;
    *adj_x += adj_result < limit ? adj_result : limit;
}

WF_KERNEL void clip_gradient(const double *x, const double *limits, double *y)
{
    int i = wf_tid(0);
    y[i] = 10 * clipped_backwards(x[i], limits[1000 + i]) + limits[i];
}
