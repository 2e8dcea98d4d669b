// Differentiates the flight of some balls, replays it from other velocities, and checks both gradients against central
// differences in double precision. It is both C and C++.
#include "fall.wf.h"
#include <math.h>
#include <stdio.h>
#include <weft/weft.h>

enum { BALLS = 3, STEPS = 1000 };

// The loss of one ball, with `nudge` added to one component of its first velocity.
static double exact_loss(wf_vec3 first, int axis, double nudge)
{
    const double dt = 0.001, gravity[3] = {0, -9.8, 0};
    double x[3] = {0, 0, 0}, v[3] = {first.x, first.y, first.z};
    v[axis] += nudge;
    for (int t = 0; t < STEPS; t++) {
        double speed = sqrt(v[0] * v[0] + v[1] * v[1] + v[2] * v[2]);
        for (int k = 0; k < 3; k++) {
            v[k] += (gravity[k] - 0.1 * speed * v[k]) * dt;
            x[k] += v[k] * dt;
        }
    }
    return (x[0] - 1) * (x[0] - 1) + x[1] * x[1] + x[2] * x[2];
}

static int count_wrong(wf_array *v0, const wf_vec3 *velocities)
{
    float gradient[BALLS][3];
    wf_read(wf_grad(v0), gradient, BALLS * sizeof(wf_vec3));
    int wrong = 0;
    for (int i = 0; i < BALLS; i++) {
        for (int k = 0; k < 3; k++) {
            double exact = (exact_loss(velocities[i], k, 1e-5) - exact_loss(velocities[i], k, -1e-5)) / 2e-5;
            printf("%10.5f should be %10.5f\n", gradient[i][k], exact);
            wrong += !(fabs(gradient[i][k] - exact) < 1e-3 * fabs(exact));
        }
    }
    return wrong;
}

int main(void)
{
    const wf_vec3 velocities[BALLS] = {{3, 1, 2}, {-2, 9, 1}, {5, -1, -4}};
    const wf_vec3 better[BALLS] = {{2, 3, 1}, {-1, 7, 0.5f}, {3, 2, -2}};
    const wf_vec3 target = {1, 0, 0};

    wf_context *ctx = wf_context_create(NULL);
    wf_array *v0 = wf_from_host(ctx, WF_VEC3, WF_SHAPE(BALLS), velocities);
    wf_array *x = wf_zeros(ctx, WF_VEC3, WF_SHAPE(BALLS));
    wf_array *v = wf_zeros(ctx, WF_VEC3, WF_SHAPE(BALLS));
    wf_array *loss = wf_zeros(ctx, WF_F32, WF_SHAPE(1));
    wf_require_grad(v0);

    wf_tape *tape = wf_tape_begin(ctx, NULL);
    wf_zero(x);
    wf_zero(loss);
    wf_copy(v, v0);
    for (int t = 0; t < STEPS; t++)
        step(ctx, WF_SHAPE(BALLS), x, v, 0.001f);
    miss(ctx, WF_SHAPE(BALLS), x, target, loss);
    wf_tape_end(tape);

    wf_backward(tape, loss);
    int wrong = count_wrong(v0, velocities);

    wf_write(v0, better, BALLS * sizeof(wf_vec3));
    wf_replay(tape);
    wf_backward(tape, loss);
    wrong += count_wrong(v0, better);

    wrong += wf_sync(ctx) != WF_OK;
    wf_context_destroy(ctx);
    return wrong;
}
