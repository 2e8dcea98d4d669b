// The reference for fem.wf.c. It uses cofactors where the kernel inverts.
#include "problem.h"
#include <math.h>
#include <stdlib.h>

typedef struct matrix {
    double at[3][3];
} matrix;

static matrix cofactors(const matrix *a)
{
    matrix result;
    for (int k = 0; k < 9; k++) {
        int r = (k / 3 + 1) % 3, s = (k / 3 + 2) % 3, c = (k + 1) % 3, d = (k + 2) % 3;
        result.at[k / 3][k % 3] = a->at[r][c] * a->at[s][d] - a->at[r][d] * a->at[s][c];
    }
    return result;
}

static double determinant(const matrix *a, const matrix *cofactor)
{
    return a->at[0][0] * cofactor->at[0][0] + a->at[0][1] * cofactor->at[0][1] + a->at[0][2] * cofactor->at[0][2];
}

// Its columns run from the first corner to the others.
static matrix edges_of(const double *x, const double *tet)
{
    matrix edges;
    for (int r = 0; r < 3; r++)
        for (int c = 0; c < 3; c++)
            edges.at[r][c] = x[3 * (int)tet[c + 1] + r] - x[3 * (int)tet[0] + r];
    return edges;
}

// Point i lies near corner i % 4 of one tetrahedron, so any four points of different corners make a sound element.
static void make(problem *p, bool is_large)
{
    int n = is_large ? 4003 : 5, m = is_large ? 6007 : 3;
    add_number(p, "m", m);
    add_number(p, "steps", 3);
    add_number(p, "lambda", 20);
    add_number(p, "dt", 0.03);
    add_uniform(p, "v", WF_SHAPE(n), 3, -0.5, 0.5);
    add_uniform(p, "target", WF_SHAPE(n), 3, 0, 1);
    add_uniform(p, "inv_mass", WF_SHAPE(n), 1, 0.5, 1);
    add_uniform(p, "volume", WF_SHAPE(m), 1, 0.1, 0.2);
    add_uniform(p, "mu", WF_SHAPE(m), 1, 8, 12);
    double *x = add_uniform(p, "x", WF_SHAPE(n), 3, -0.1, 0.1);
    for (int i = 0; i < n; i++)
        if (i % 4)
            x[3 * i + i % 4 - 1] += 1;

    double *tets = add_table(p, "tets", WF_SHAPE(m, 4), 1), *inverse = add_table(p, "rest_inverse", WF_SHAPE(m), 9);
    for (size_t t = 0; t < (size_t)m; t++) {
        for (int corner = 0; corner < 4; corner++) {
            int group = (t % 3 ? (int)t / 3 : (int)uniform(p, 0, n)) % (n / 4);
            tets[4 * t + corner] = 4 * group + corner;
        }
        matrix edges = edges_of(x, &tets[4 * t]), cofactor = cofactors(&edges);
        for (int k = 0; k < 9; k++)
            inverse[9 * t + k] = cofactor.at[k % 3][k / 3] / determinant(&edges, &cofactor) + uniform(p, -0.1, 0.1);
    }
}

static void add_element_forces(const double *x, const double *tet, const double *inverse, double mu, double lambda,
                               double *force)
{
    matrix edges = edges_of(x, tet), F = {0};
    for (int k = 0; k < 9; k++)
        for (int j = 0; j < 3; j++)
            F.at[k / 3][k % 3] += edges.at[k / 3][j] * inverse[3 * j + k % 3];
    matrix cofactor = cofactors(&F);
    double J = determinant(&F, &cofactor), squeeze = (lambda * log(J) - mu) / J;
    for (int c = 0; c < 3; c++) {
        for (int r = 0; r < 3; r++) {
            double pull = 0;
            for (int j = 0; j < 3; j++)
                pull += (mu * F.at[r][j] + squeeze * cofactor.at[r][j]) * inverse[3 * c + j];
            force[3 * (int)tet[c + 1] + r] -= pull;
            force[3 * (int)tet[0] + r] += pull;
        }
    }
}

static double loss(const problem *p)
{
    size_t count = table_of(p, "x")->count, m = table_of(p, "mu")->count;
    const double *tets = table_of(p, "tets")->values, *inverse = table_of(p, "rest_inverse")->values;
    const double *volume = table_of(p, "volume")->values, *mu = table_of(p, "mu")->values;
    const double *inv_mass = table_of(p, "inv_mass")->values, lambda = number_of(p, "lambda"), dt = number_of(p, "dt");
    double *x = copy_of(p, "x"), *v = copy_of(p, "v"), *force = zeros(count);
    for (int steps = (int)number_of(p, "steps"); steps > 0; steps--) {
        for (size_t t = 0; t < m; t++)
            add_element_forces(x, &tets[4 * t], &inverse[9 * t], volume[t] * mu[t], volume[t] * lambda, force);
        for (size_t k = 0; k < count; k++) {
            v[k] += dt * force[k] * inv_mass[k / 3];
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

const reference fem_reference = {"fem", make, loss};
