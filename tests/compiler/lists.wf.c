// The kernels of lists.c.
#include <weft/kernel.h>

WF_KERNEL void sum_lists(const int *start, const int *column, const float *weight, const double *x, float *plain,
                         double *positive, int *counts)
{
    int row = wf_tid(0), count = 0;
    float sum = -0.0f;
    double total = 0, own = x[row];
    for (int k = start[row]; k < start[row + 1]; k++) {
        sum += weight[k];
        if (weight[k] > 0) {
            total -= fabs(x[column[k]] * own);
            count += row;
        }
    }
    plain[row] = sum;
    positive[row] = total;
    counts[row] = count;
}

WF_KERNEL void visit_lists(const int *start, int *visits, int *last)
{
    int row = wf_tid(0), k = start[row], end = start[row + 1];
    do
        visits[k] += 1;
    while (++k < end);
    last[row] = k;
}
