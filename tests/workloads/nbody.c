// The reference for nbody.wf.c.
#include "problem.h"
#include <math.h>
#include <stdlib.h>

static void make(problem *p, bool is_large)
{
    int n = is_large ? 331 : 3;
    add_number(p, "n", n);
    add_number(p, "steps", 3);
    add_number(p, "softening", 0.02);
    add_number(p, "dt", 0.1);
    add_uniform(p, "x", WF_SHAPE(n), 3, -1, 1);
    add_uniform(p, "v", WF_SHAPE(n), 3, -0.5, 0.5);
    add_uniform(p, "target", WF_SHAPE(n), 3, -1, 1);
    add_uniform(p, "mass", WF_SHAPE(n), 1, 2.0 / n, 6.0 / n);
}

static double loss(const problem *p)
{
    int n = (int)number_of(p, "n");
    const double *mass = table_of(p, "mass")->values, softening = number_of(p, "softening"), dt = number_of(p, "dt");
    double *x = copy_of(p, "x"), *v = copy_of(p, "v");
    for (int steps = (int)number_of(p, "steps"); steps > 0; steps--) {
        for (int i = 0; i < n; i++) {
            for (int j = 0; j < i; j++) {
                double d[3], square = softening;
                for (int k = 0; k < 3; k++) {
                    d[k] = x[3 * j + k] - x[3 * i + k];
                    square += d[k] * d[k];
                }
                double kick = dt / (square * sqrt(square));
                for (int k = 0; k < 3; k++) {
                    v[3 * i + k] += kick * mass[j] * d[k];
                    v[3 * j + k] -= kick * mass[i] * d[k];
                }
            }
        }
        for (int k = 0; k < 3 * n; k++)
            x[k] += dt * v[k];
    }
    double result = misfit(p, x);
    free(x);
    free(v);
    return result;
}

const reference nbody_reference = {"nbody", make, loss};
