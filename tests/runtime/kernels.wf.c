// One kernel for each way of using arrays. They work in double, so that tests can be strict.
#include <weft/kernel.h>

#include "body.h"

WF_KERNEL void scale(const double *x, double factor, double *y)
{
    y[wf_tid(0)] = factor * x[wf_tid(0)];
}

WF_KERNEL void multiply(const double *a, const double *b, double *y)
{
    int i = wf_tid(0);
    y[i] = a[i] * b[i];
}

WF_KERNEL void multiply_by(const double *a, double *y)
{
    y[wf_tid(0)] *= a[wf_tid(0)];
}

WF_KERNEL void add_product(const double *a, const double *b, double *y)
{
    int i = wf_tid(0);
    y[i] += a[i] * b[i];
}

WF_KERNEL void root(const double *x, double *y)
{
    y[wf_tid(0)] = sqrt(x[wf_tid(0)]);
}

WF_KERNEL void dot(const double *a, const double *b, double *total)
{
    wf_atomic_add(&total[0], a[wf_tid(0)] * b[wf_tid(0)]);
}

WF_KERNEL void square_some(const double *x, int period, double *y)
{
    int i = wf_tid(0);
    if (i % period == 0)
        y[i] = x[i] * x[i];
}

WF_KERNEL void neighbours(const double *x, double *y)
{
    int i = wf_tid(0);
    y[i] = x[i] * x[i + 1];
}

WF_KERNEL void gather(const double *x, const int *from, double *y)
{
    int i = wf_tid(0);
    y[i] = x[from[i]] * x[from[i]];
}

WF_KERNEL void scatter_add(const double *x, const int *to, double *y)
{
    int i = wf_tid(0);
    wf_atomic_add(&y[to[i]], x[i] * x[i]);
}

WF_KERNEL void scatter_multiply(const double *x, const int *to, double *y)
{
    int i = wf_tid(0);
    y[to[i]] *= x[i];
}

WF_KERNEL void scatter_twice(const double *x, const int *first, const int *second, double *y)
{
    int i = wf_tid(0);
    y[first[i]] = x[i] * y[first[i]];
    y[second[i]] = y[second[i]] * x[i];
}

WF_KERNEL void greatest(const double *x, const int *to, double *y)
{
    wf_atomic_max(&y[to[wf_tid(0)]], x[wf_tid(0)]);
}

WF_KERNEL void least(const double *x, double *y)
{
    wf_atomic_min(&y[0], x[wf_tid(0)]);
}

WF_KERNEL void compact(const double *x, int *count, double *y)
{
    int i = wf_tid(0);
    if (x[i] > 0)
        y[wf_atomic_add(&count[0], 1)] = x[i] * x[i];
}

WF_KERNEL void running_total(const double *x, double *total, double *y)
{
    y[wf_tid(0)] = wf_atomic_add(&total[0], x[wf_tid(0)]);
}

WF_KERNEL void next_row(int steps, int n, int t, const double k[n], double u[steps][n])
{
    int i = wf_tid(0);
    u[t + 1][i] = u[t][i] * k[i];
}

WF_KERNEL void square_column(int rows, int n, int column, double u[rows][n])
{
    int i = wf_tid(0);
    u[i][column] *= u[i][column];
}

WF_KERNEL void cross_product(int rows, int n, const double u[rows][n], double y[rows][n])
{
    int i = wf_tid(0), j = wf_tid(1);
    bool is_inside = i > 0 && j > 0 && i < rows - 1 && j < n - 1;
    y[i][j] = is_inside ? u[i - 1][j] * u[i + 1][j] + u[i][j - 1] * u[i][j + 1] : 0;
}

WF_KERNEL void swap_pair(double *a, double *b)
{
    int i = wf_tid(0);
    double held = a[i];
    a[i] = b[i];
    b[i] = held;
}

WF_KERNEL void shift_in_place(double *y)
{
    y[wf_tid(0)] = y[wf_tid(0) + 1];
}

WF_KERNEL void write_first(const double *x, double *y)
{
    y[0] = x[wf_tid(0)];
}

WF_KERNEL void sum_floats(const float *x, float *total)
{
    wf_atomic_add(&total[0], x[wf_tid(0)]);
}

WF_KERNEL void histogram(const int *to, int *counts)
{
    counts[to[wf_tid(0)]] += 1;
}

WF_KERNEL void divide(const int *by, int *y)
{
    y[wf_tid(0)] = 12 / by[wf_tid(0)];
}

WF_KERNEL void moment(const body *bodies, const int *from, double *total)
{
    body b = bodies[from[wf_tid(0)]];
    wf_atomic_add(&total[0], b.mass * b.place.y + b.id * b.pair[1]);
}
