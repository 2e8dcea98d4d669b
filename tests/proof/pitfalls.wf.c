// The kernels of pitfalls.c.
#include <weft/kernel.h>

typedef struct pair {
    double a, b;
} pair;

static double reciprocal_of_sum(const double *x, int count)
{
    double sum = 0;
    for (int k = 0; k < count; k++)
        sum += x[k];
    return 1 / sum;
}

static double largest_multiple(double x, int count)
{
    double weights[5] = {2, 0, 7, 3, 8}, largest = -1e30;
    for (int k = 0; k < count; k++) {
        if (weights[k] == 0)
            continue;
        if (weights[k] * x > largest)
            largest = weights[k] * x;
    }
    return largest;
}

static double cube(double x)
{
    return x * x * x;
}

// Every third lane has the bounds as written.
#define N(n) ((n) + (lane + 1) % 3 - 1)
#define PITFALL(name, inputs, gradient, ...)                                                                       \
    static double name##_body(const double *x, __attribute__((unused)) int lane){__VA_ARGS__} WF_KERNEL void name( \
        const double x[][4], double *loss)                                                                         \
    {                                                                                                              \
        wf_atomic_add(&loss[0], name##_body(x[wf_tid(0)], wf_tid(0)));                                             \
    }
#include "pitfalls.h"

WF_KERNEL void count_large_cubes(const double *x, int *count)
{
    count[0] += cube(x[wf_tid(0)]) > 1;
}

WF_KERNEL void add_four(double *a)
{
    a[wf_tid(0)] = a[wf_tid(0)] + 4;
}

WF_KERNEL void scale_odd(const double *x, double *a)
{
    if (wf_tid(0) % 2)
        a[wf_tid(0)] *= x[0];
}

WF_KERNEL void set_fields(const double *x, pair *y)
{
    int i = wf_tid(0);
    y[i].a = 5 * x[i];
    if (i % 2 == 0)
        y[i].b = 6 * x[i];
}

WF_KERNEL void choose(const double *x, double *loss)
{
    int i = wf_tid(0);
    wf_atomic_add(&loss[0], i == 0 ? x[i] / x[2] : x[i]);
}

WF_KERNEL void old_minimum(const double *x, double *least, double *loss)
{
    loss[0] = 10 * wf_atomic_min(&least[0], x[1]);
}

WF_KERNEL void weigh_scalar(const double *x, const double *weights, double *loss)
{
    wf_atomic_add(&loss[0], x[0] * weights[wf_tid(0)]);
}

WF_KERNEL void length_of(const wf_vec2d *x, double *loss)
{
    loss[0] = wf_length(x[0]);
}
