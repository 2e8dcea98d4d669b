// Kernels that go wrong, and kernels that only seem to. The tests find a line by its comment.
#include "formats.h"

#include <stdio.h>
#include <weft/kernel.h>

WF_KERNEL void spread(const float x[][3], float limit, wf_vec2 y[][3])
{
    int i = wf_tid(0), j = wf_tid(1);
    float root = sqrtf(limit - x[i][j]); // the root
    y[i][j] = (wf_vec2){1, 2 * root + 1};
}

WF_KERNEL void grow(const float *x, wf_half *narrow, float *total)
{
    int i = wf_tid(0);
    narrow[i] = fminf(x[i], 1e5f); // the half
    total[0] += x[i] * 1e30f;      // the total
}

// Infinities on purpose, and NaNs that are thrown away.
WF_KERNEL void nearest(int n, const double x[n], double *best, double *each)
{
    int i = wf_tid(0);
    double distance = INFINITY;
    for (int j = 0; j < n; j++)
        if (x[j] > x[i])
            distance = fmin(distance, x[j] - x[i]);
    double logarithm = x[i] > 0 ? log(x[i]) : 0;
    each[i] = distance + logarithm + 1 / (1 + exp(1000 + x[i]));
    wf_atomic_min(&best[i / 2], distance);
}

// The slope of the root is infinite in the trip whose total is 7.
WF_KERNEL void walk(const double *x, int trips, int *count, double *y)
{
    int i = wf_tid(0), slot = wf_atomic_add(&count[0], 1);
    double totals[2] = {0};
    for (int k = 0; k < trips; k++) {
        totals[k % 2] += x[i];
        y[slot] = 2 * y[slot] + sqrt(fabs(totals[k % 2] - 7) + (totals[k % 2] - 7) / 2); // the walk
    }
}

static double twice(double x)
{
    return 2 * x;
}

WF_ADJOINT(twice) static void twice_adjoint(double x, double adj_result, double *adj_x)
{
    *adj_x += adj_result * (x + x) / x; // the rule
}

WF_KERNEL void doubled(const double *x, double *y)
{
    y[wf_tid(0)] = twice(x[wf_tid(0)]);
}

typedef struct sample {
    wf_vec2 place;
    short counts[2];
    bool is_set;
} sample;

WF_KERNEL void show_types(const float *x, float *loss)
{
    wf_print("100% naïve \"text\" ??/ %s\\");
    wf_print((int8_t)-7);
    wf_print(UINT32_MAX);
    wf_print(UINT64_MAX);
    wf_print((bool)(x[0] > 1));
    wf_print((wf_half)x[0]);
    wf_print(x[0] / 15.0);
    wf_print((wf_vec3){x[0] / 15, -INFINITY, sqrtf(-x[0])});
    wf_print((wf_vec2i){1, -2});
    wf_print(wf_from_rows((wf_vec2){1, 2}, (wf_vec2){3, 4}));
    wf_print((wf_quat){0, 0, 0.6f, 0.8f});
    wf_print((wf_transform){{1, 2, 3}, {0, 0, 0, 1}});
    sample one = {{x[0], 2}, {3, -4}, true};
    wf_print(one);
    *loss = one.place.x * one.place.y;
}

WF_KERNEL void show_formats(int n, double real, int64_t wide)
{
    printf(FORMATS(n, real, wide));
}

WF_KERNEL void show_threads(const double x[][3], int trips, double *loss)
{
    int i = wf_tid(0), j = wf_tid(1);
    double value = x[i][j], earlier = value * value;
    printf("(%d, %d) has %g", i, j, value);
    for (int k = 0; k < trips + j; k++)
        printf(".");
    printf("\n");
    *loss += earlier + 10 * (value * value);
}

// Much that a printed adjoint must spell: members, a table, a choice of component, and writes that are read back.
WF_KERNEL void assorted(int n, const wf_mat22d turn[n], sample given, const sample samples[n], double rows[n][n + 1])
{
    static const double weights[] = {0.5, -2, 3};
    int i = wf_tid(0);
    wf_vec2d place = wf_to_double(samples[i].place - given.place), previous = 1;
    for (int k = 0; k < n && (k < 2 || place.x > -40); k++) {
        wf_vec2d turned = wf_mul(turn[k], place);
        if (k % 3 == samples[i].counts[1] || !given.is_set)
            continue;
        rows[i][k + 1] -= sin(rows[i][k]) * -turned[k % 2] / (2 - -exp(-fabs(previous.y)));
        rows[i][0] += weights[k % 3] * turn[i][k % 2][1] * (k << 1 | 1) * fmax(place.x, place.y); // the table
        previous = place.yx;
        place = turned * 0.5;
    }
}
