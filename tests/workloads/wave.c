// The reference for wave.wf.c.
#include "problem.h"
#include <stdlib.h>

static void make(problem *p, bool is_large)
{
    int n = is_large ? 419 : 5;
    add_number(p, "n", n);
    add_number(p, "steps", 7);
    add_uniform(p, "u0", WF_SHAPE(n, n), 1, -1, 1);
    add_uniform(p, "c2", WF_SHAPE(n, n), 1, 0.15, 0.35);
    add_uniform(p, "target", WF_SHAPE(n, n), 1, -1, 1);
}

static double loss(const problem *p)
{
    int n = (int)number_of(p, "n");
    const double *c2 = table_of(p, "c2")->values;
    double *old = copy_of(p, "u0"), *u = copy_of(p, "u0");
    for (int steps = (int)number_of(p, "steps"); steps > 0; steps--) {
        for (int k = 0; k < n * n; k++) {
            bool is_edge = k < n || k >= n * (n - 1) || k % n == 0 || k % n == n - 1;
            old[k] = is_edge ? 0 : 2 * u[k] - old[k] + c2[k] * (u[k - n] + u[k + n] + u[k - 1] + u[k + 1] - 4 * u[k]);
        }
        double *next = old;
        old = u;
        u = next;
    }
    double result = misfit(p, u);
    free(old);
    free(u);
    return result;
}

const reference wave_reference = {"wave", make, loss};
