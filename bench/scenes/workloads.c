// The steps of each workload, as the comment at the top of its kernel file defines them.
#include "scene.h"

#include "cloth.wf.h"
#include "fem.wf.h"
#include "mpm.wf.h"
#include "nbody.wf.h"
#include "rollout.wf.h"
#include "wave.wf.h"

static void simulate_wave(scene *s)
{
    int n = scene_integer(s, "n"), steps = scene_integer(s, "steps");
    wf_shape grid = WF_SHAPE(n, n);
    wf_array *c2 = scene_input(s, "c2", WF_F32);
    wf_array *u[3] = {scene_state(s, "u0", WF_F32), scene_scratch(s, "u1", WF_F32, grid),
                      scene_scratch(s, "u2", WF_F32, grid)};
    wf_copy(u[1], u[0]);

    for (int t = 0; t < steps; t++)
        wave_step(s->ctx, grid, n, u[t % 3], u[(t + 1) % 3], c2, u[(t + 2) % 3]);
    wave_misfit(s->ctx, grid, n, u[(steps + 1) % 3], scene_input(s, "target", WF_F32), s->loss);
}

static void simulate_cloth(scene *s)
{
    int steps = scene_integer(s, "steps");
    float stiffness = scene_real(s, "stiffness"), damping = scene_real(s, "damping"), dt = scene_real(s, "dt");
    wf_array *first = scene_input(s, "first", WF_I32), *second = scene_input(s, "second", WF_I32);
    wf_array *rest = scene_input(s, "rest", WF_F32), *inv_mass = scene_input(s, "inv_mass", WF_F32);
    wf_array *x = scene_state(s, "x", WF_VEC3), *v = scene_state(s, "v", WF_VEC3);
    wf_shape springs = wf_array_shape(rest), points = wf_array_shape(x);
    wf_array *f = scene_scratch(s, "f", WF_VEC3, points);

    for (int t = 0; t < steps; t++) {
        wf_zero(f);
        cloth_springs(s->ctx, springs, x, v, first, second, rest, stiffness, damping, f);
        cloth_integrate(s->ctx, points, x, v, f, inv_mass, dt);
    }
    cloth_misfit(s->ctx, points, x, scene_input(s, "target", WF_VEC3), s->loss);
}

static void simulate_nbody(scene *s)
{
    int n = scene_integer(s, "n"), steps = scene_integer(s, "steps");
    float softening = scene_real(s, "softening"), dt = scene_real(s, "dt");
    wf_array *mass = scene_input(s, "mass", WF_F32);
    wf_array *x = scene_state(s, "x", WF_VEC3), *v = scene_state(s, "v", WF_VEC3);

    for (int t = 0; t < steps; t++) {
        nbody_kick(s->ctx, WF_SHAPE(n), n, x, mass, softening, dt, v);
        nbody_drift(s->ctx, WF_SHAPE(n), v, dt, x);
    }
    nbody_misfit(s->ctx, WF_SHAPE(n), x, scene_input(s, "target", WF_VEC3), s->loss);
}

static void simulate_fem(scene *s)
{
    int m = scene_integer(s, "m"), steps = scene_integer(s, "steps");
    float lambda = scene_real(s, "lambda"), dt = scene_real(s, "dt");
    wf_array *tets = scene_input(s, "tets", WF_I32), *rest_inverse = scene_input(s, "rest_inverse", WF_MAT33);
    wf_array *volume = scene_input(s, "volume", WF_F32), *mu = scene_input(s, "mu", WF_F32);
    wf_array *inv_mass = scene_input(s, "inv_mass", WF_F32);
    wf_array *x = scene_state(s, "x", WF_VEC3), *v = scene_state(s, "v", WF_VEC3);
    wf_shape points = wf_array_shape(x);
    wf_array *f = scene_scratch(s, "f", WF_VEC3, points);

    for (int t = 0; t < steps; t++) {
        wf_zero(f);
        fem_forces(s->ctx, WF_SHAPE(m), m, tets, rest_inverse, volume, mu, lambda, x, f);
        fem_integrate(s->ctx, points, x, v, f, inv_mass, dt);
    }
    fem_misfit(s->ctx, points, x, scene_input(s, "target", WF_VEC3), s->loss);
}

static void simulate_mpm(scene *s)
{
    int n = scene_integer(s, "n"), steps = scene_integer(s, "steps");
    float mu = scene_real(s, "mu"), lambda = scene_real(s, "lambda"), dt = scene_real(s, "dt");
    wf_array *x = scene_state(s, "x", WF_VEC2), *v = scene_state(s, "v", WF_VEC2);
    wf_array *C = scene_state(s, "C", WF_MAT22), *F = scene_state(s, "F", WF_MAT22);
    wf_shape particles = wf_array_shape(x), nodes = WF_SHAPE(n, n);
    wf_array *momentum = scene_scratch(s, "momentum", WF_VEC2, nodes), *mass = scene_scratch(s, "mass", WF_F32, nodes);
    wf_array *velocity = scene_scratch(s, "velocity", WF_VEC2, nodes);

    for (int t = 0; t < steps; t++) {
        wf_zero(momentum);
        wf_zero(mass);
        mpm_to_grid(s->ctx, particles, n, x, v, C, F, mu, lambda, dt, momentum, mass);
        mpm_grid(s->ctx, nodes, n, momentum, mass, dt, velocity);
        mpm_to_particles(s->ctx, particles, n, velocity, dt, x, v, C);
    }
    mpm_misfit(s->ctx, particles, x, scene_input(s, "target", WF_VEC2), s->loss);
}

static void simulate_rollout(scene *s)
{
    int horizon = scene_integer(s, "horizon"), batch = scene_integer(s, "batch");
    wf_array *force = scene_input(s, "force", WF_F32), *first_angle = scene_input(s, "first_angle", WF_F32);
    rollout(s->ctx, WF_SHAPE(batch), horizon, batch, force, first_angle, scene_real(s, "dt"), s->loss);
}

const workload *const workloads[] = {
    &(const workload){"wave", simulate_wave, {"c2"}, WF_F32},
    &(const workload){"cloth", simulate_cloth, {"v", "rest"}, WF_F32},
    &(const workload){"nbody", simulate_nbody, {"v", "mass"}, WF_F32},
    &(const workload){"fem", simulate_fem, {"v", "mu"}, WF_F32},
    &(const workload){"mpm", simulate_mpm, {"v"}, WF_F32},
    &(const workload){"rollout", simulate_rollout, {"force"}, WF_F32},
    NULL,
};
