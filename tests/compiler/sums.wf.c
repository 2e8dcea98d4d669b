// Sums into one element, which the back end may put off only while nothing looks at them.
#include <weft/kernel.h>

WF_KERNEL void sum_rows(float term, float *sums)
{
    wf_atomic_add(&sums[wf_tid(0)], wf_tid(1) >= 0 ? term : 0);
}

WF_KERNEL void sum_in_a_loop(int count, float term, float *sum)
{
    for (int k = 0; k < count; k++)
        wf_atomic_add(&sum[0], term);
}

WF_KERNEL void chain(const float *x, float *a)
{
    a[0] = 3 * x[0];
    a[1] = a[0] * a[2];
    a[2] = a[1] + a[0];
}

WF_KERNEL void add_then_look(float *total, float *seen)
{
    wf_atomic_add(&total[0], 2.0f);
    seen[0] = wf_atomic_add(&total[0], 1.0f);
}
