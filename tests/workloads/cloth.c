// The reference for cloth.wf.c.
#include "problem.h"
#include <math.h>
#include <stdlib.h>

// Neighbouring springs share their first point, and some join points that different threads own.
static void make(problem *p, bool is_large)
{
    int n = is_large ? 30011 : 3, springs = is_large ? 2 * n + 1 : 3;
    add_number(p, "steps", 4);
    add_number(p, "stiffness", 100);
    add_number(p, "damping", 0.5);
    add_number(p, "dt", 0.02);
    add_uniform(p, "x", WF_SHAPE(n), 3, -2, 2);
    add_uniform(p, "v", WF_SHAPE(n), 3, -1, 1);
    add_uniform(p, "target", WF_SHAPE(n), 3, -2, 2);
    add_uniform(p, "rest", WF_SHAPE(springs), 1, 2, 3);
    double *inv_mass = add_uniform(p, "inv_mass", WF_SHAPE(n), 1, 0.1, 0.3);
    for (int i = 0; i < n; i += 11)
        inv_mass[i] = 0;
    double *first = add_table(p, "first", WF_SHAPE(springs), 1), *second = add_table(p, "second", WF_SHAPE(springs), 1);
    for (int s = 0; s < springs; s++) {
        int a = s / 2 % n, stride = s % 5 ? 1 + s % 2 : (int)uniform(p, 1, n - 1);
        first[s] = a;
        second[s] = (a + stride) % n;
    }
}

static void add_spring_forces(const problem *p, const double *x, const double *v, double *force)
{
    const table *rest = table_of(p, "rest");
    const double *first = table_of(p, "first")->values, *second = table_of(p, "second")->values;
    double stiffness = number_of(p, "stiffness"), damping = number_of(p, "damping");
    for (size_t s = 0; s < rest->count; s++) {
        int a = 3 * (int)first[s], b = 3 * (int)second[s];
        double square = 0, closing = 0;
        for (int k = 0; k < 3; k++) {
            square += (x[a + k] - x[b + k]) * (x[a + k] - x[b + k]);
            closing += (x[a + k] - x[b + k]) * (v[a + k] - v[b + k]);
        }
        double scale = stiffness * (1 - rest->values[s] / sqrt(square)) + damping * closing / square;
        for (int k = 0; k < 3; k++) {
            force[a + k] -= scale * (x[a + k] - x[b + k]);
            force[b + k] += scale * (x[a + k] - x[b + k]);
        }
    }
}

static double loss(const problem *p)
{
    size_t count = table_of(p, "x")->count;
    const double *inv_mass = table_of(p, "inv_mass")->values, dt = number_of(p, "dt");
    double *x = copy_of(p, "x"), *v = copy_of(p, "v"), *force = zeros(count);
    for (int steps = (int)number_of(p, "steps"); steps > 0; steps--) {
        add_spring_forces(p, x, v, force);
        for (size_t k = 0; k < count; k++) {
            if (inv_mass[k / 3] > 0)
                v[k] += dt * (force[k] * inv_mass[k / 3] - (k % 3 == 1 ? 9.8 : 0));
            x[k] += dt * v[k];
            force[k] = 0;
        }
    }
    double result = misfit(p, x);
    free(x);
    free(v);
    free(force);
    return result;
}

const reference cloth_reference = {"cloth", make, loss};
