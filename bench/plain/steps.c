// The steps of each workload in plain C, forwards only. Each function returns the loss.
#include "loops.h"

#include "kernels.h" // from time_plain.py

double plain_wave(problem p)
{
    int n = integer(&p, "n"), steps = integer(&p, "steps");
    void *c2 = input(&p, "c2"), *target = input(&p, "target");
    void *u[3] = {state(&p, "u0"), state(&p, "u0"), like(&p, "u0")};
    for (int t = 0; t < steps; t++) {
        void *prev = u[t % 3], *cur = u[(t + 1) % 3], *next = u[(t + 2) % 3];
        OVER_SQUARE(n, wave_step, n, prev, cur, c2, next);
    }
    void *last = u[(steps + 1) % 3];
    RETURN_ROWS_SUM(float, n, n, CALL(wave_misfit, i, j, 0, n, last, target, &row));
}

double plain_cloth(problem p)
{
    int steps = integer(&p, "steps"), springs = rows(&p, "rest"), points = rows(&p, "x");
    float stiffness = (float)number(&p, "stiffness"), damping = (float)number(&p, "damping");
    float dt = (float)number(&p, "dt");
    void *first = input(&p, "first"), *second = input(&p, "second"), *rest = input(&p, "rest");
    void *inv_mass = input(&p, "inv_mass"), *target = input(&p, "target"), *x = state(&p, "x"), *v = state(&p, "v");
    summed f = summed_array(&p, points * sizeof(wf_vec3));
    for (int t = 0; t < steps; t++) {
        SCATTER(f, springs, cloth_springs, x, v, first, second, rest, stiffness, damping);
        OVER_LINE(points, cloth_integrate, x, v, f.total, inv_mass, dt);
    }
    RETURN_LINE_SUM(points, cloth_misfit, x, target);
}

double plain_nbody(problem p)
{
    int n = integer(&p, "n"), steps = integer(&p, "steps");
    float softening = (float)number(&p, "softening"), dt = (float)number(&p, "dt");
    void *mass = input(&p, "mass"), *target = input(&p, "target"), *x = state(&p, "x"), *v = state(&p, "v");
    for (int t = 0; t < steps; t++) {
        OVER_LINE(n, nbody_kick, n, x, mass, softening, dt, v);
        OVER_LINE(n, nbody_drift, v, dt, x);
    }
    RETURN_LINE_SUM(n, nbody_misfit, x, target);
}

double plain_fem(problem p)
{
    int m = integer(&p, "m"), steps = integer(&p, "steps"), points = rows(&p, "x");
    float lambda = (float)number(&p, "lambda"), dt = (float)number(&p, "dt");
    void *tets = input(&p, "tets"), *rest_inverse = input(&p, "rest_inverse"), *volume = input(&p, "volume");
    void *mu = input(&p, "mu"), *inv_mass = input(&p, "inv_mass"), *target = input(&p, "target");
    void *x = state(&p, "x"), *v = state(&p, "v");
    summed f = summed_array(&p, points * sizeof(wf_vec3));
    for (int t = 0; t < steps; t++) {
        SCATTER(f, m, fem_forces, m, tets, rest_inverse, volume, mu, lambda, x);
        OVER_LINE(points, fem_integrate, x, v, f.total, inv_mass, dt);
    }
    RETURN_LINE_SUM(points, fem_misfit, x, target);
}

double plain_mpm(problem p)
{
    int n = integer(&p, "n"), steps = integer(&p, "steps"), particles = rows(&p, "x");
    float mu = (float)number(&p, "mu"), lambda = (float)number(&p, "lambda"), dt = (float)number(&p, "dt");
    void *x = state(&p, "x"), *v = state(&p, "v"), *C = state(&p, "C"), *F = state(&p, "F");
    size_t field = sizeof(wf_vec2[n][n]);
    void *velocity = scratch(&p, field), *target = input(&p, "target");
    summed momentum = summed_array(&p, field), mass = summed_array(&p, sizeof(float[n][n]));
    for (int t = 0; t < steps; t++) {
#pragma omp parallel default(firstprivate)
        {
            void *own_momentum = own_zeros(momentum), *own_mass = own_zeros(mass);
#pragma omp for
            for (int i = 0; i < particles; i++)
                CALL(mpm_to_grid, i, 0, 0, n, x, v, C, F, mu, lambda, dt, own_momentum, own_mass);
            merge(momentum);
            merge(mass);
        }
        OVER_SQUARE(n, mpm_grid, n, momentum.total, mass.total, dt, velocity);
        OVER_LINE(particles, mpm_to_particles, n, velocity, dt, x, v, C);
    }
    RETURN_LINE_SUM(particles, mpm_misfit, x, target);
}

double plain_rollout(problem p)
{
    int horizon = integer(&p, "horizon"), batch = integer(&p, "batch");
    float dt = (float)number(&p, "dt");
    void *force = input(&p, "force"), *first_angle = input(&p, "first_angle");
    RETURN_LINE_SUM(batch, rollout, horizon, batch, force, first_angle, dt);
}

double plain_heat(problem p)
{
    int n = integer(&p, "n"), steps = integer(&p, "steps");
    double dt = number(&p, "dt");
    void *conductivity = input(&p, "conductivity"), *target = input(&p, "target");
    void *u[2] = {state(&p, "u"), like(&p, "u")};
    for (int t = 0; t < steps; t++) {
        void *cur = u[t % 2], *next = u[(t + 1) % 2];
        OVER_CUBE(n, heat_step, n, cur, conductivity, dt, next);
    }
    void *last = u[steps % 2];
    RETURN_ROWS_SUM(double, n *n, n, CALL(heat_misfit, i / n, i % n, j, n, last, target, &row));
}

double plain_smoke(problem p)
{
    int n = integer(&p, "n"), steps = integer(&p, "steps");
    float dt = (float)number(&p, "dt");
    void *wind = input(&p, "wind"), *target = input(&p, "target");
    void *density[2] = {state(&p, "density"), like(&p, "density")};
    for (int t = 0; t < steps; t++) {
        void *cur = density[t % 2], *next = density[(t + 1) % 2];
        OVER_SQUARE(n, smoke_advect, n, cur, wind, dt, next);
    }
    void *last = density[steps % 2];
    RETURN_ROWS_SUM(float, n, n, CALL(smoke_misfit, i, j, 0, n, last, target, &row));
}

double plain_graph(problem p)
{
    int nodes = rows(&p, "phase"), steps = integer(&p, "steps");
    float dt = (float)number(&p, "dt");
    void *start = input(&p, "start"), *neighbour = input(&p, "neighbour"), *coupling = input(&p, "coupling");
    void *frequency = input(&p, "frequency"), *target = input(&p, "target");
    void *phase[2] = {state(&p, "phase"), like(&p, "phase")};
    for (int t = 0; t < steps; t++) {
        void *cur = phase[t % 2], *next = phase[(t + 1) % 2];
        OVER_LINE(nodes, graph_step, start, neighbour, coupling, frequency, cur, dt, next);
    }
    void *last = phase[steps % 2];
    RETURN_LINE_SUM(nodes, graph_misfit, last, target);
}

double plain_march(problem p)
{
    int n = integer(&p, "n"), rays = rows(&p, "origin");
    void *density = input(&p, "density"), *origin = input(&p, "origin"), *direction = input(&p, "direction");
    void *target = input(&p, "target");
    RETURN_LINE_SUM(rays, march, n, density, origin, direction, target);
}

double plain_neural(problem p)
{
    int points = rows(&p, "x");
    void *w1 = input(&p, "w1"), *b1 = input(&p, "b1"), *w2 = input(&p, "w2"), *b2 = input(&p, "b2");
    void *w3 = input(&p, "w3"), *x = input(&p, "x"), *target = input(&p, "target");
    RETURN_LINE_SUM(points, neural, w1, b1, w2, b2, w3, x, target);
}

double plain_seismic(problem p)
{
    int n = integer(&p, "n"), m = integer(&p, "m"), steps = integer(&p, "steps");
    int source_row = integer(&p, "row"), source_column = integer(&p, "column");
    void *speed = input(&p, "speed"), *sponge = input(&p, "sponge"), *wavelet = input(&p, "wavelet");
    void *receivers = input(&p, "receivers"), *target = input(&p, "target"), *traces = like(&p, "target");
    size_t field = sizeof(float[n][n]);
    void *u[3] = {zeros(&p, field), zeros(&p, field), zeros(&p, field)};
    for (int t = 0; t < steps; t++) {
        void *prev = u[t % 3], *cur = u[(t + 1) % 3], *next = u[(t + 2) % 3];
        OVER_SQUARE(n - 2, seismic_step, n, prev, cur, speed, sponge, next);
        CALL(seismic_inject, 0, 0, 0, n, t, wavelet, source_row, source_column, next);
        for (int r = 0; r < m; r++)
            CALL(seismic_listen, r, 0, 0, n, m, t, next, receivers, traces);
    }
    RETURN_ROWS_SUM(float, steps, m, CALL(seismic_misfit, i, j, 0, m, traces, target, &row));
}

double plain_dose(problem p)
{
    int n = integer(&p, "n"), steps = integer(&p, "steps"), particles = rows(&p, "x");
    double turn = number(&p, "turn"), drag = number(&p, "drag");
    void *x = state(&p, "x"), *v = state(&p, "v"), *target = input(&p, "target");
    void *dose = zeros(&p, sizeof(double[n][n]));
    // One thread scatters: copies of the plate, or atomics, would cost more than the work.
    for (int t = 0; t < steps; t++)
        for (int i = 0; i < particles; i++)
            CALL(dose_deposit, i, 0, 0, n, x, v, turn, drag, dose);
    RETURN_ROWS_SUM(double, n, n, CALL(dose_misfit, i, j, 0, n, dose, target, &row));
}

double plain_film(problem p)
{
    int steps = integer(&p, "steps"), faces = rows(&p, "tension"), points = rows(&p, "x");
    void *triangles = input(&p, "triangles"), *tension = input(&p, "tension"), *mobility = input(&p, "mobility");
    void *x = state(&p, "x"), *target = input(&p, "target");
    summed f = summed_array(&p, points * sizeof(wf_vec3));
    for (int t = 0; t < steps; t++) {
        SCATTER(f, faces, film_forces, triangles, tension, x);
        OVER_LINE(points, film_move, f.total, mobility, x);
    }
    RETURN_LINE_SUM(points, film_misfit, x, target);
}
