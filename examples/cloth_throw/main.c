// Finds the throw that lays a tablecloth on a table, by gradient descent through the whole simulated flight.
#include "cloth.wf.h"
#include "picture.h"
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <weft/weft.h>

enum { STEPS = 900, ITERATIONS = 120, UNKNOWNS = 2 * 2 * 3 };
static const float dt = 0.002f;

// The velocities of the four corners, one after another.
typedef struct toss {
    float velocity[UNKNOWNS];
} toss;

typedef struct simulation {
    wf_context *ctx;
    wf_array *corners, *start, *target;
    wf_array *x, *v, *a, *loss;
} simulation;

static wf_array *flat_cloth(wf_context *ctx, wf_vec3 centre)
{
    pose flat;
    for (int i = 0; i < SIDE; i++) {
        for (int j = 0; j < SIDE; j++) {
            float along = (float)i / (SIDE - 1) - 0.5f, across = (float)j / (SIDE - 1) - 0.5f;
            flat.x[i][j] = (wf_vec3){centre.x + CLOTH_WIDTH * along, centre.y, centre.z + CLOTH_WIDTH * across};
        }
    }
    return wf_from_host(ctx, WF_VEC3, WF_SHAPE(SIDE, SIDE), &flat);
}

static void take_steps(const simulation *s, int count)
{
    for (int t = 0; t < count; t++) {
        accelerate(s->ctx, WF_SHAPE(SIDE, SIDE), s->x, s->v, s->a);
        advance(s->ctx, WF_SHAPE(SIDE, SIDE), s->a, dt, s->x, s->v);
    }
}

static simulation set_up(wf_context *ctx)
{
    simulation s = {
        .ctx = ctx,
        .corners = wf_zeros(ctx, WF_VEC3, WF_SHAPE(2, 2)),
        .start = flat_cloth(ctx, (wf_vec3){0.0f, 0.9f, 0.0f}),
        .target = wf_zeros(ctx, WF_VEC3, WF_SHAPE(SIDE, SIDE)),
        .x = flat_cloth(ctx, (wf_vec3){TABLE_X, TABLE_HEIGHT + 0.05f, TABLE_Z}),
        .v = wf_zeros(ctx, WF_VEC3, WF_SHAPE(SIDE, SIDE)),
        .a = wf_zeros(ctx, WF_VEC3, WF_SHAPE(SIDE, SIDE)),
        .loss = wf_zeros(ctx, WF_F32, WF_SHAPE(1)),
    };
    // The target is how the cloth hangs when it is laid on the table by hand.
    take_steps(&s, 2 * STEPS);
    wf_copy(s.target, s.x);
    return s;
}

static void begin_flight(const simulation *s)
{
    wf_copy(s->x, s->start);
    release(s->ctx, WF_SHAPE(SIDE, SIDE), s->corners, s->v);
}

static void measure_miss(const simulation *s)
{
    wf_zero(s->loss);
    miss(s->ctx, WF_SHAPE(SIDE, SIDE), s->x, s->target, s->loss);
}

// Adam, with a rate that falls to zero. It takes only the direction of each gradient, as a fold that is about to
// buckle makes one huge.
static void descend(toss *now, const toss *gradient, int iteration, toss *mean, toss *square)
{
    const float momentum = 0.8f, memory = 0.95f, age = (float)iteration + 1;
    float rate = 0.1f * powf(1 - (float)iteration / ITERATIONS, 2);
    float norm = 1e-20f;
    for (int k = 0; k < UNKNOWNS; k++)
        norm = hypotf(norm, gradient->velocity[k]);
    for (int k = 0; k < UNKNOWNS; k++) {
        float slope = gradient->velocity[k] / norm;
        mean->velocity[k] = momentum * mean->velocity[k] + (1 - momentum) * slope;
        square->velocity[k] = memory * square->velocity[k] + (1 - memory) * slope * slope;
        float size = sqrtf(square->velocity[k] / (1 - powf(memory, age))) + 1e-8f;
        now->velocity[k] -= rate * mean->velocity[k] / (1 - powf(momentum, age)) / size;
    }
}

// Returns the best throw that it met.
static toss optimise(const simulation *s, toss now, float losses[ITERATIONS])
{
    wf_require_grad(s->corners);
    wf_tape *tape = wf_tape_begin(s->ctx, NULL);
    begin_flight(s);
    take_steps(s, STEPS);
    measure_miss(s);
    wf_tape_end(tape);

    toss best = now, gradient, mean = {0}, square = {0};
    float lowest = INFINITY;
    for (int iteration = 0; iteration < ITERATIONS && wf_sync(s->ctx) == WF_OK; iteration++) {
        wf_write(s->corners, &now, sizeof now);
        wf_replay(tape);
        wf_backward(tape, s->loss);
        wf_read(s->loss, &losses[iteration], sizeof(float));
        wf_read(wf_grad(s->corners), &gradient, sizeof gradient);

        if (losses[iteration] < lowest) {
            lowest = losses[iteration];
            best = now;
        }
        if (iteration % 10 == 0)
            printf("iteration %3d   loss %9.6f\n", iteration, losses[iteration]);
        descend(&now, &gradient, iteration, &mean, &square);
    }
    wf_tape_destroy(tape);
    return best;
}

static void film(const simulation *s, toss thrown, flight *result)
{
    wf_write(s->corners, &thrown, sizeof thrown);
    begin_flight(s);
    for (int k = 0; k < POSES; k++) {
        take_steps(s, k ? STEPS / (POSES - 1) : 0);
        wf_read(s->x, &result->poses[k], sizeof(pose));
    }
    measure_miss(s);
    wf_read(s->loss, &result->loss, sizeof(float));
}

int main(int argc, char **argv)
{
    const char *path = argc > 1 ? argv[1] : "cloth_throw.png";
    const toss guess = {{1.5f, 5.6f, 1.0f, 1.9f, 5.0f, 1.0f, 1.5f, 5.8f, 0.6f, 1.9f, 5.2f, 0.6f}};
    static flight before, after;
    float losses[ITERATIONS] = {0};
    printf("Throwing a cloth of %d particles onto a table, %d steps to a flight\n", SIDE * SIDE, STEPS);

    wf_context *ctx = wf_context_create(NULL);
    simulation s = set_up(ctx);
    film(&s, guess, &before);
    film(&s, optimise(&s, guess, losses), &after);
    wf_status status = wf_sync(ctx); // the first error sticks, and has been printed
    wf_context_destroy(ctx);
    if (status != WF_OK || !save_picture(path, &before, &after, losses, ITERATIONS))
        return EXIT_FAILURE;

    printf("The loss went from %g to %g. The picture is %s\n", before.loss, after.loss, path);
    if (after.loss < before.loss / 10)
        return EXIT_SUCCESS;
    fprintf(stderr, "The loss should have fallen at least tenfold\n");
    return EXIT_FAILURE;
}
