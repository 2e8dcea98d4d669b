// Finds the wind that lifts a collapsing column of water into a ring. The hash grid is rebuilt at every step.
#include "fluid.wf.h"
#include "plot.h"
#include "tank.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <weft/optimize.h>
#include <weft/spatial.h>

enum { ITERATIONS = 80, PANELS = 4 };

typedef struct fluid {
    wf_context *ctx;
    wf_array *start, *wind, *x, *v, *a, *pressure, *grid, *imbalance, *loss, *halfway;
} fluid;

static fluid set_up(wf_context *ctx)
{
    wf_vec2 column[SIDE][SIDE];
    for (int i = 0; i < SIDE; i++)
        for (int j = 0; j < SIDE; j++)
            column[i][j] = (wf_vec2){0.5f + SPACING * ((float)j - 0.5f * SIDE), 0.02f + SPACING * (float)i};
    wf_array *start = wf_from_host(ctx, WF_VEC2, WF_SHAPE(PARTICLES), column);
    return (fluid){.ctx = ctx,
                   .start = start,
                   .wind = wf_zeros(ctx, WF_VEC2, WF_SHAPE(SPELLS, KNOTS, KNOTS)),
                   .x = wf_zeros(ctx, WF_VEC2, WF_SHAPE(PARTICLES)),
                   .v = wf_zeros(ctx, WF_VEC2, WF_SHAPE(PARTICLES)),
                   .a = wf_zeros(ctx, WF_VEC2, WF_SHAPE(PARTICLES)),
                   .pressure = wf_zeros(ctx, WF_F32, WF_SHAPE(PARTICLES)),
                   .grid = wf_hash_grid_create(start, REACH),
                   .imbalance = wf_zeros(ctx, WF_VEC2, WF_SHAPE(1)),
                   .loss = wf_zeros(ctx, WF_F32, WF_SHAPE(1)),
                   .halfway = wf_zeros(ctx, WF_VEC2, WF_SHAPE(PARTICLES))};
}

static void simulate(const fluid *f)
{
    wf_shape all = WF_SHAPE(PARTICLES);
    wf_copy(f->x, f->start);
    wf_zero(f->v);
    for (int t = 0; t < STEPS; t++) {
        wf_hash_grid_rebuild(f->grid, f->x, REACH);
        find_pressure(f->ctx, all, f->grid, f->x, f->pressure);
        accelerate(f->ctx, all, f->grid, f->x, f->v, f->pressure, f->wind, t * SPELLS / STEPS, f->a);
        advance(f->ctx, all, f->a, f->x, f->v);
        if (t == 5 * STEPS / 6)
            wf_copy(f->halfway, f->x);
    }
    wf_array *gaps = wf_zeros(f->ctx, WF_F32, WF_SHAPE(1));
    wf_zero(f->imbalance);
    miss(f->ctx, all, f->x, gaps, f->imbalance);
    wf_inner(f->loss, f->imbalance, f->imbalance, WF_ALL_AXES);
    wf_axpy(f->loss, 1, gaps);
    wf_release(gaps);
}

static void draw(canvas *c, int panel, const char *title, wf_array *positions)
{
    wf_vec2 x[PARTICLES];
    wf_read(positions, x, sizeof x);
    plot_field(c, panel, title, &(float){0}, 1, 1, 0, 1);
    for (int k = 0; k < 120; k += 2) {
        point ends[2];
        for (int e = 0; e < 2; e++) {
            float angle = (float)(k + e) * (float)M_PI / 60;
            ends[e] = plot_point(panel, 0.5f + RING_RADIUS * cosf(angle), 0.5f + RING_RADIUS * sinf(angle));
        }
        canvas_line(c, ends[0], ends[1], 2, (colour){1, 0.9f, 0.5f, 1});
    }
    for (int i = 0; i < PARTICLES; i++) {
        point p = plot_point(panel, x[i].x, 1 - x[i].y);
        canvas_line(c, p, (point){p.x + 0.1f, p.y}, 3.5f, (colour){0.4f, 0.75f, 1, 0.8f});
    }
}

int main(int argc, char **argv)
{
    wf_context *ctx = wf_context_create(NULL);
    canvas *c = plot_create(PANELS);
    if (!c)
        return EXIT_FAILURE;
    printf("Steering %d particles of water for %d steps\n", PARTICLES, STEPS);
    fluid f = set_up(ctx);
    wf_require_grad(f.wind);
    wf_tape *tape = wf_tape_begin(ctx, NULL);
    simulate(&f);
    wf_tape_end(tape);
    draw(c, 0, "Without wind", f.x);

    float losses[ITERATIONS] = {0};
    wf_adam adam = {.beta1 = 0.8, .beta2 = 0.9};
    for (int k = 0; k < ITERATIONS && wf_read(f.loss, &losses[k], sizeof(float)) == WF_OK; k++) {
        if (k % 10 == 0)
            printf("iteration %3d   loss %9.6f\n", k, losses[k]);
        adam.rate = 0.6 * (1 - (double)k / ITERATIONS);
        wf_backward(tape, f.loss);
        wf_adam_step(&adam, f.wind);
        wf_replay(tape);
    }
    draw(c, 1, "With wind: on the way", f.halfway);
    draw(c, 2, "With wind: at the end", f.x);
    plot_losses(c, 3, losses, ITERATIONS);
    wf_status status = wf_sync(ctx); // the first error sticks, and has been printed
    wf_context_destroy(ctx);
    return plot_finish(c, argc > 1 ? argv[1] : "sph.png", losses[0], status == WF_OK ? losses[ITERATIONS - 1] : NAN);
}
