// The reference for mpm.wf.c.
#include "problem.h"
#include <math.h>
#include <stdlib.h>

enum { NODE_WIDTH = 3 }; // momentum or velocity, then mass

typedef struct material {
    int n;
    double mu, lambda, dt;
    double *x, *v, *C, *F, *grid;
} material;

// One of the nine nodes around a particle.
typedef struct neighbour {
    double *node, weight, offset[2];
} neighbour;

// The block reaches down to the floor, which stops some of it.
static void make(problem *p, bool is_large)
{
    int particles = is_large ? 7001 : 3, n = is_large ? 43 : 7;
    add_number(p, "n", n);
    add_number(p, "steps", 3);
    add_number(p, "mu", 15);
    add_number(p, "lambda", 25);
    add_number(p, "dt", 0.04 / n);
    add_uniform(p, "x", WF_SHAPE(particles), 2, 1.5 / n, 1 - 2.5 / n);
    add_uniform(p, "v", WF_SHAPE(particles), 2, -1, 1);
    add_uniform(p, "C", WF_SHAPE(particles), 4, -5, 5);
    add_uniform(p, "target", WF_SHAPE(particles), 2, 0, 1);
    double *F = add_uniform(p, "F", WF_SHAPE(particles), 4, -0.1, 0.1);
    for (int k = 0; k < 4 * particles; k++)
        F[k] += k % 4 == 0 || k % 4 == 3;
}

static double quadratic_spline(double distance)
{
    distance = fabs(distance);
    return distance < 0.5 ? 0.75 - distance * distance : 0.5 * (1.5 - distance) * (1.5 - distance);
}

static neighbour neighbour_of(const material *m, const double *x, int which)
{
    int i = (int)(x[0] * m->n + 0.5) + which / 3 - 1, j = (int)(x[1] * m->n + 0.5) + which % 3 - 1;
    double across = i - x[0] * m->n, up = j - x[1] * m->n;
    return (neighbour){&m->grid[(size_t)NODE_WIDTH * (i * m->n + j)],
                       quadratic_spline(across) * quadratic_spline(up),
                       {across / m->n, up / m->n}};
}

static void to_grid(const material *m, size_t particle)
{
    const double *C = &m->C[4 * particle], *v = &m->v[2 * particle];
    double *F = &m->F[4 * particle], old[4] = {F[0], F[1], F[2], F[3]}, affine[2][2];
    for (size_t k = 0; k < 4; k++)
        F[k] += m->dt * (C[k / 2 * 2] * old[k % 2] + C[k / 2 * 2 + 1] * old[2 + k % 2]);
    double pressure = m->lambda * log(F[0] * F[3] - F[1] * F[2]) - m->mu;
    for (size_t k = 0; k < 4; k++) {
        size_t r = k / 2, c = k % 2;
        double stress = m->mu * (F[2 * r] * F[2 * c] + F[2 * r + 1] * F[2 * c + 1]) + (r == c ? pressure : 0);
        affine[r][c] = C[k] - 4 * m->dt * m->n * m->n * stress;
    }
    for (int which = 0; which < 9; which++) {
        neighbour b = neighbour_of(m, &m->x[2 * particle], which);
        for (int r = 0; r < 2; r++)
            b.node[r] += b.weight * (v[r] + affine[r][0] * b.offset[0] + affine[r][1] * b.offset[1]);
        b.node[2] += b.weight;
    }
}

static void update_grid(const material *m)
{
    for (int k = 0; k < m->n * m->n; k++) {
        double *node = &m->grid[(size_t)NODE_WIDTH * k];
        node[0] /= node[2] + 1e-3;
        node[1] = node[1] / (node[2] + 1e-3) - 9.8 * m->dt;
        if (k % m->n < 3)
            node[1] = fmax(node[1], 0);
    }
}

static void to_particle(const material *m, size_t particle)
{
    double *x = &m->x[2 * particle], *v = &m->v[2 * particle], *C = &m->C[4 * particle];
    v[0] = v[1] = C[0] = C[1] = C[2] = C[3] = 0;
    for (int which = 0; which < 9; which++) {
        neighbour b = neighbour_of(m, x, which);
        for (int r = 0; r < 2; r++)
            v[r] += b.weight * b.node[r];
        for (int k = 0; k < 4; k++)
            C[k] += 4 * m->n * m->n * b.weight * b.node[k / 2] * b.offset[k % 2];
    }
    for (int r = 0; r < 2; r++)
        x[r] += m->dt * v[r];
}

static double loss(const problem *p)
{
    size_t particles = table_of(p, "x")->count / 2;
    material m = {
        .n = (int)number_of(p, "n"),
        .mu = number_of(p, "mu"),
        .lambda = number_of(p, "lambda"),
        .dt = number_of(p, "dt"),
        .x = copy_of(p, "x"),
        .v = copy_of(p, "v"),
        .C = copy_of(p, "C"),
        .F = copy_of(p, "F"),
    };
    for (int steps = (int)number_of(p, "steps"); steps > 0; steps--) {
        m.grid = zeros((size_t)NODE_WIDTH * m.n * m.n);
        for (size_t particle = 0; particle < particles; particle++)
            to_grid(&m, particle);
        update_grid(&m);
        for (size_t particle = 0; particle < particles; particle++)
            to_particle(&m, particle);
        free(m.grid);
    }
    double result = misfit(p, m.x);
    free(m.x);
    free(m.v);
    free(m.C);
    free(m.F);
    return result;
}

const reference mpm_reference = {"mpm", make, loss};
