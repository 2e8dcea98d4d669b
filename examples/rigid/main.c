// Recovers the friction of a brick from a film of it tumbling down a bumpy slope.
#include "contact.wf.h"
#include "plot.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <weft/optimize.h>
#include <weft/spatial.h>

enum { COLUMNS = 41, ROWS = 13, FRAMES = 14, STEPS_PER_FRAME = 100, ITERATIONS = 160 };
static const float true_friction = 0.6f, guess = 0.15f, spacing = 0.1f;

typedef struct scene {
    wf_context *ctx;
    wf_array *vertices, *ground, *kind, *now, *wrench, *path;
} scene;

static wf_vec3 vertex_at(int row, int column)
{
    float x = spacing * (float)column, y = spacing * ((float)row - 0.5f * (ROWS - 1));
    return (wf_vec3){x, y, -0.4f * x + 0.02f * sinf(4 * x) * cosf(3 * y)};
}

static scene set_up(wf_context *ctx)
{
    wf_vec3 vertices[ROWS * COLUMNS];
    wf_vec3i faces[2 * (ROWS - 1) * (COLUMNS - 1)], *face = faces;
    for (int k = 0; k < ROWS * COLUMNS; k++) {
        vertices[k] = vertex_at(k / COLUMNS, k % COLUMNS);
        if (k / COLUMNS == ROWS - 1 || k % COLUMNS == COLUMNS - 1)
            continue;
        *face++ = (wf_vec3i){k, k + 1, k + COLUMNS + 1};
        *face++ = (wf_vec3i){k, k + COLUMNS + 1, k + COLUMNS};
    }
    brick kind = {.half_size = {0.15f, 0.11f, 0.09f}, .stiffness = 1000, .damping = 1, .friction = true_friction};
    scene s = {.ctx = ctx,
               .vertices = wf_from_host(ctx, WF_VEC3, WF_SHAPE(ROWS * COLUMNS), vertices),
               .kind = wf_from_host(ctx, WF_DTYPE(brick), WF_SHAPE(1), &kind),
               .now = wf_zeros(ctx, WF_DTYPE(body), WF_SHAPE(1)),
               .wrench = wf_zeros(ctx, WF_VEC3, WF_SHAPE(2)),
               .path = wf_zeros(ctx, WF_VEC3, WF_SHAPE(FRAMES, 8))};
    s.ground = wf_mesh_create(s.vertices, wf_from_host(ctx, WF_VEC3I, WF_SHAPE(face - faces), faces));
    return s;
}

static void simulate(const scene *s)
{
    const body thrown = {{{0.25f, 0, 0.45f}, {0, 0, 0, 1}}, {1.2f, 0, 0}, {0.004f, 0.06f, 0.003f}};
    wf_fill(s->now, &thrown);
    wf_zero(s->path);
    for (int frame = 0; frame < FRAMES; frame++) {
        film(s->ctx, WF_SHAPE(8), s->kind, s->now, frame, s->path);
        for (int t = 0; t < STEPS_PER_FRAME && frame < FRAMES - 1; t++) {
            wf_zero(s->wrench);
            touch(s->ctx, WF_SHAPE(8), s->ground, s->vertices, s->kind, s->now, s->wrench);
            advance(s->ctx, WF_SHAPE(1), s->kind, s->wrench, s->now);
        }
    }
}

// Each bounce adds local minima, so the fit starts with the first frames and takes in the others one by one.
static void trust_frames(wf_array *weights, int count)
{
    float each[FRAMES];
    for (int frame = 0; frame < FRAMES; frame++)
        each[frame] = frame < count ? 1 : 0;
    wf_write(weights, each, sizeof each);
}

// From the side, and a little above.
static point project(int panel, wf_vec3 x)
{
    return plot_point(panel, 0.04f + (x.x + 0.12f * x.y) / 4.35f, 0.32f - (x.z + 0.3f * x.y) / 4.35f);
}

static void draw(canvas *c, int panel, const char *label, float friction, wf_array *path)
{
    char title[64];
    snprintf(title, sizeof title, "%s: friction %.3f", label, friction);
    plot_field(c, panel, title, &(float){0}, 1, 1, 0, 1);
    for (int i = 0; i < ROWS; i += 2)
        for (int j = 1; j < COLUMNS; j++)
            canvas_line(c, project(panel, vertex_at(i, j - 1)), project(panel, vertex_at(i, j)), 1,
                        (colour){0.3f, 0.55f, 0.65f, 0.7f});
    wf_vec3 corners[FRAMES][8];
    wf_read(path, corners, sizeof corners);
    for (int frame = 1; frame < FRAMES; frame += 2) {
        colour paint = {1, 0.9f, 0.5f, frame == FRAMES - 1 ? 1 : 0.55f};
        for (int k = 0; k < 8; k++)
            for (int bit = 1; bit < 8; bit *= 2)
                if (k & bit)
                    canvas_line(c, project(panel, corners[frame][k]), project(panel, corners[frame][k - bit]), 1,
                                paint);
    }
}

int main(int argc, char **argv)
{
    wf_context *ctx = wf_context_create(NULL);
    canvas *c = plot_create(4);
    if (!c)
        return EXIT_FAILURE;
    scene s = set_up(ctx);
    wf_array *seen = wf_zeros(ctx, WF_VEC3, WF_SHAPE(FRAMES, 8)), *error = wf_zeros(ctx, WF_VEC3, WF_SHAPE(FRAMES, 8));
    wf_array *loss = wf_zeros(ctx, WF_F32, WF_SHAPE(1)), *friction = wf_field(s.kind, "friction");
    wf_array *misfits = wf_zeros(ctx, WF_F32, WF_SHAPE(FRAMES)), *weights = wf_zeros(ctx, WF_F32, WF_SHAPE(FRAMES));
    simulate(&s);
    wf_copy(seen, s.path);
    draw(c, 0, "Filmed", true_friction, seen);

    wf_fill(friction, &guess);
    wf_require_grad(s.kind);
    wf_tape *tape = wf_tape_begin(ctx, NULL);
    simulate(&s);
    wf_copy(error, s.path);
    wf_axpy(error, -1, seen);
    wf_inner(misfits, error, error, 1);
    wf_sum(loss, misfits, 0);
    wf_tape_end(tape);
    draw(c, 1, "Guessed", guess, s.path);

    float losses[ITERATIONS] = {0}, found = guess;
    wf_adam adam = {.beta1 = 0.7, .beta2 = 0.7};
    for (int k = 0; k < ITERATIONS && wf_read(loss, &losses[k], sizeof(float)) == WF_OK; k++) {
        if (k % 20 == 0)
            printf("iteration %3d   loss %10.6f   friction %.4f\n", k, losses[k], found);
        adam.rate = 0.02 * pow(1 - (double)k / ITERATIONS, 2);
        trust_frames(weights, 5 + k * FRAMES / ITERATIONS);
        wf_vjp(tape, &(wf_seed){misfits, weights}, 1, false);
        wf_adam_step(&adam, friction);
        wf_replay(tape);
        wf_read(friction, &found, sizeof found);
    }
    printf("The friction was %g, and came out as %.4f\n", true_friction, found);
    draw(c, 2, "Recovered", found, s.path);
    plot_losses(c, 3, losses, ITERATIONS);
    wf_status status = wf_sync(ctx); // the first error sticks, and has been printed
    wf_context_destroy(ctx);
    return plot_finish(c, argc > 1 ? argv[1] : "rigid.png", losses[0], status == WF_OK ? losses[ITERATIONS - 1] : NAN);
}
