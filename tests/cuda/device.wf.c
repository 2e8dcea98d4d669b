// Kernels for what a GPU does in a way of its own.
#include <weft/kernel.h>

WF_KERNEL void total(const float *x, float *sum)
{
    wf_atomic_add(&sum[0], x[wf_tid(0)]);
}

WF_KERNEL void square(const float *x, float *y)
{
    y[wf_tid(0)] = x[wf_tid(0)] * x[wf_tid(0)];
}

WF_KERNEL void number(int a, int b, int c, int y[a][b][c])
{
    y[wf_tid(0)][wf_tid(1)][wf_tid(2)] = (wf_tid(0) * b + wf_tid(1)) * c + wf_tid(2);
}

WF_KERNEL void deposit(const wf_vec3 *x, const int *bin, wf_vec3 *sums, wf_half *counts)
{
    wf_atomic_add(&sums[bin[wf_tid(0)]], x[wf_tid(0)]);
    wf_atomic_add(&counts[bin[wf_tid(0)]], 1.0f);
}

WF_KERNEL void project(int n, const wf_vec3 x[n], const int *ends, float *y)
{
    float sum = 0;
    for (int j = 0; j < n; j++)
        if (j < ends[wf_tid(0)])
            sum += wf_dot(x[j], (wf_vec3){1, 2, 3}) + y[wf_tid(0)];
    y[wf_tid(0)] = sum;
}

WF_KERNEL void add_range(const float *x, int begin, int end, float *y)
{
    float sum = 0;
    for (int j = begin; j < end; j++)
        sum += x[j];
    y[wf_tid(0)] = sum;
}

// Its result is the root of x * x + trips.
WF_KERNEL void climb(const double *x, const int *trips, double *y)
{
    double history[4] = {x[wf_tid(0)]};
    int count = trips[wf_tid(0)];
    for (int k = 0; k < count; k++)
        history[(k + 1) % 4] = sqrt(history[k % 4] * history[k % 4] + 1);
    y[wf_tid(0)] = history[count % 4];
}

WF_KERNEL void emit_powers(const float *x, const int *counts, int *counter, float *list)
{
    float power = 1;
    for (int k = 0; k < counts[wf_tid(0)]; k++) {
        power *= x[wf_tid(0)];
        list[wf_atomic_add(&counter[0], 1)] = power;
    }
}

WF_KERNEL void show(const float *x, float *sum)
{
    float doubled = 2 * x[wf_tid(0)];
    wf_print(doubled);
    wf_atomic_add(&sum[0], doubled * doubled);
}
