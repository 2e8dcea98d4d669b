// The steps of each workload in shapes/, as the comment at the top of its kernel file defines them.
#include "scene.h"

#include "dose.wf.h"
#include "film.wf.h"
#include "graph.wf.h"
#include "heat.wf.h"
#include "march.wf.h"
#include "neural.wf.h"
#include "seismic.wf.h"
#include "smoke.wf.h"

static void simulate_heat(scene *s)
{
    int n = scene_integer(s, "n"), steps = scene_integer(s, "steps");
    double dt = scene_double(s, "dt");
    wf_shape grid = WF_SHAPE(n, n, n);
    wf_array *conductivity = scene_input(s, "conductivity", WF_F64);
    wf_array *u[2] = {scene_state(s, "u", WF_F64), scene_scratch(s, "next", WF_F64, grid)};

    for (int t = 0; t < steps; t++)
        heat_step(s->ctx, grid, n, u[t % 2], conductivity, dt, u[(t + 1) % 2]);
    heat_misfit(s->ctx, grid, n, u[steps % 2], scene_input(s, "target", WF_F64), s->loss);
}

static void simulate_smoke(scene *s)
{
    int n = scene_integer(s, "n"), steps = scene_integer(s, "steps");
    float dt = scene_real(s, "dt");
    wf_shape grid = WF_SHAPE(n, n);
    wf_array *wind = scene_input(s, "wind", WF_VEC2);
    wf_array *density[2] = {scene_state(s, "density", WF_F32), scene_scratch(s, "next", WF_F32, grid)};

    for (int t = 0; t < steps; t++)
        smoke_advect(s->ctx, grid, n, density[t % 2], wind, dt, density[(t + 1) % 2]);
    smoke_misfit(s->ctx, grid, n, density[steps % 2], scene_input(s, "target", WF_F32), s->loss);
}

static void simulate_graph(scene *s)
{
    int steps = scene_integer(s, "steps");
    float dt = scene_real(s, "dt");
    wf_array *start = scene_input(s, "start", WF_I32), *neighbour = scene_input(s, "neighbour", WF_I32);
    wf_array *coupling = scene_input(s, "coupling", WF_F32), *frequency = scene_input(s, "frequency", WF_F32);
    wf_shape nodes = wf_array_shape(frequency);
    wf_array *phase[2] = {scene_state(s, "phase", WF_F32), scene_scratch(s, "next", WF_F32, nodes)};

    for (int t = 0; t < steps; t++)
        graph_step(s->ctx, nodes, start, neighbour, coupling, frequency, phase[t % 2], dt, phase[(t + 1) % 2]);
    graph_misfit(s->ctx, nodes, phase[steps % 2], scene_input(s, "target", WF_F32), s->loss);
}

static void simulate_march(scene *s)
{
    wf_array *origin = scene_input(s, "origin", WF_VEC3), *direction = scene_input(s, "direction", WF_VEC3);
    march(s->ctx, wf_array_shape(origin), scene_integer(s, "n"), scene_input(s, "density", WF_F32), origin, direction,
          scene_input(s, "target", WF_F32), s->loss);
}

static void simulate_neural(scene *s)
{
    wf_array *w1 = scene_input(s, "w1", WF_F32), *b1 = scene_input(s, "b1", WF_F32);
    wf_array *w2 = scene_input(s, "w2", WF_F32), *b2 = scene_input(s, "b2", WF_F32);
    wf_array *w3 = scene_input(s, "w3", WF_F32), *x = scene_input(s, "x", WF_VEC3);
    neural(s->ctx, wf_array_shape(x), w1, b1, w2, b2, w3, x, scene_input(s, "target", WF_F32), s->loss);
}

static void simulate_seismic(scene *s)
{
    int n = scene_integer(s, "n"), m = scene_integer(s, "m"), steps = scene_integer(s, "steps");
    int row = scene_integer(s, "row"), column = scene_integer(s, "column");
    wf_array *speed = scene_input(s, "speed", WF_F32), *sponge = scene_input(s, "sponge", WF_F32);
    wf_array *wavelet = scene_input(s, "wavelet", WF_F32), *receivers = scene_input(s, "receivers", WF_I32);
    wf_array *traces = scene_scratch(s, "traces", WF_F32, WF_SHAPE(steps, m));
    wf_shape grid = WF_SHAPE(n, n);
    wf_array *u[3] = {scene_scratch(s, "u0", WF_F32, grid), scene_scratch(s, "u1", WF_F32, grid),
                      scene_scratch(s, "u2", WF_F32, grid)};
    for (int k = 0; k < 3; k++)
        wf_zero(u[k]);

    for (int t = 0; t < steps; t++) {
        wf_array *next = u[(t + 2) % 3];
        seismic_step(s->ctx, WF_SHAPE(n - 2, n - 2), n, u[t % 3], u[(t + 1) % 3], speed, sponge, next);
        seismic_inject(s->ctx, WF_SHAPE(1), n, t, wavelet, row, column, next);
        seismic_listen(s->ctx, WF_SHAPE(m), n, m, t, next, receivers, traces);
    }
    seismic_misfit(s->ctx, WF_SHAPE(steps, m), m, traces, scene_input(s, "target", WF_F32), s->loss);
}

static void simulate_dose(scene *s)
{
    int n = scene_integer(s, "n"), steps = scene_integer(s, "steps");
    double turn = scene_double(s, "turn"), drag = scene_double(s, "drag");
    wf_array *x = scene_state(s, "x", WF_VEC2D), *v = scene_state(s, "v", WF_VEC2D);
    wf_array *dose = scene_scratch(s, "dose", WF_F64, WF_SHAPE(n, n));
    wf_shape particles = wf_array_shape(x);

    wf_zero(dose);
    for (int t = 0; t < steps; t++)
        dose_deposit(s->ctx, particles, n, x, v, turn, drag, dose);
    dose_misfit(s->ctx, WF_SHAPE(n, n), n, dose, scene_input(s, "target", WF_F64), s->loss);
}

static void simulate_film(scene *s)
{
    int steps = scene_integer(s, "steps");
    wf_array *triangles = scene_input(s, "triangles", WF_I32), *tension = scene_input(s, "tension", WF_F32);
    wf_array *mobility = scene_input(s, "mobility", WF_F32), *x = scene_state(s, "x", WF_VEC3);
    wf_shape faces = wf_array_shape(tension), points = wf_array_shape(x);
    wf_array *f = scene_scratch(s, "f", WF_VEC3, points);

    for (int t = 0; t < steps; t++) {
        wf_zero(f);
        film_forces(s->ctx, faces, triangles, tension, x, f);
        film_move(s->ctx, points, f, mobility, x);
    }
    film_misfit(s->ctx, points, x, scene_input(s, "target", WF_VEC3), s->loss);
}

const workload *const shapes[] = {
    &(const workload){"heat", simulate_heat, {"u", "conductivity"}, WF_F64},
    &(const workload){"smoke", simulate_smoke, {"wind"}, WF_F32},
    &(const workload){"graph", simulate_graph, {"frequency", "coupling"}, WF_F32},
    &(const workload){"march", simulate_march, {"density"}, WF_F32},
    &(const workload){"neural", simulate_neural, {"w1", "b1", "w2", "b2", "w3"}, WF_F32},
    &(const workload){"seismic", simulate_seismic, {"speed", "wavelet"}, WF_F32},
    &(const workload){"dose", simulate_dose, {"v"}, WF_F64},
    &(const workload){"film", simulate_film, {"x", "tension"}, WF_F32},
    NULL,
};
