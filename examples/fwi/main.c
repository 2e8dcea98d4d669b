// Full-waveform inversion: finds the speed of sound in rock from what a ring of receivers hears of several shots.
#include "plot.h"
#include "survey.h"
#include "waves.wf.h"
#include <math.h>
#include <nlopt.h>
#include <stdio.h>
#include <stdlib.h>
#include <weft/vtk.h>

enum { CELLS = SIDE * SIDE, EVALUATIONS = 40, BUDGET = 8 << 20 };

typedef struct inversion {
    wf_context *ctx;
    wf_array *model, *misfit; // in double, as NLopt has them
    wf_array *receivers, *pressures[2], *observed[SHOTS];
    wf_tape *tape;
    float losses[EVALUATIONS];
    int evaluations;
} inversion;

static wf_vec2i on_ring(double turns)
{
    double radius = SIDE / 2.0 - SPONGE - 2, angle = 2 * M_PI * turns;
    return (wf_vec2i){(int)(SIDE / 2.0 + radius * cos(angle)), (int)(SIDE / 2.0 + radius * sin(angle))};
}

// Between two receivers.
static wf_vec2i source_of(int shot)
{
    return on_ring((double)shot / SHOTS + 0.5 / RECEIVERS);
}

// A fast body and a slow, tilted layer.
static float true_speed(int row, int column)
{
    double x = column - SIDE / 2.0, y = row - SIDE / 2.0;
    double body = hypot(x + 8, y + 11) - 10, layer = fmax(fabs(y - 12 + 0.3 * x) - 4, fabs(x) - 20);
    return (float)(0.5 + 0.05 / (1 + exp(body)) - 0.05 / (1 + exp(layer)));
}

static void shoot(const inversion *s, int shot, wf_array *speed, wf_array *traces)
{
    wf_zero(s->pressures[0]);
    wf_zero(s->pressures[1]);
    for (int t = 0; t < STEPS; t++) {
        wf_array *now = s->pressures[t % 2], *next = s->pressures[1 - t % 2];
        propagate(s->ctx, WF_SHAPE(SIDE - 2, SIDE - 2), speed, now, next);
        fire(s->ctx, WF_SHAPE(1), source_of(shot), t, next);
        sample(s->ctx, WF_SHAPE(RECEIVERS), s->receivers, next, t, traces);
    }
}

static inversion set_up(wf_context *ctx, wf_array *truth, const double *guess)
{
    wf_vec2i receivers[RECEIVERS];
    for (int k = 0; k < RECEIVERS; k++)
        receivers[k] = on_ring((double)k / RECEIVERS);
    inversion s = {
        .ctx = ctx,
        .model = wf_from_host(ctx, WF_F64, WF_SHAPE(SIDE, SIDE), guess),
        .misfit = wf_zeros(ctx, WF_F64, WF_SHAPE(1)),
        .receivers = wf_from_host(ctx, WF_VEC2I, WF_SHAPE(RECEIVERS), receivers),
        .pressures = {wf_zeros(ctx, WF_F32, WF_SHAPE(SIDE, SIDE)), wf_zeros(ctx, WF_F32, WF_SHAPE(SIDE, SIDE))},
    };
    for (int shot = 0; shot < SHOTS; shot++) {
        s.observed[shot] = wf_zeros(ctx, WF_F32, WF_SHAPE(STEPS, RECEIVERS));
        shoot(&s, shot, truth, s.observed[shot]);
    }
    return s;
}

// One tape has all the shots. It cannot keep their waves within its budget, so it computes them again on the way back.
static void record(inversion *s, wf_array *speed)
{
    wf_array *traces = wf_zeros(s->ctx, WF_F32, WF_SHAPE(STEPS, RECEIVERS));
    wf_require_grad(s->model);
    s->tape = wf_tape_begin(s->ctx, &(wf_tape_options){.memory_budget = BUDGET});
    wf_cast(speed, s->model);
    wf_zero(s->misfit);
    for (int shot = 0; shot < SHOTS; shot++) {
        shoot(s, shot, speed, traces);
        compare(s->ctx, WF_SHAPE(STEPS, RECEIVERS), traces, s->observed[shot], s->misfit);
    }
    wf_tape_end(s->tape);
}

static double evaluate(unsigned count, const double *model, double *gradient, void *user)
{
    inversion *s = user;
    double misfit;
    wf_write(s->model, model, count * sizeof *model);
    wf_replay(s->tape);
    wf_read(s->misfit, &misfit, sizeof misfit);
    if (gradient) {
        wf_backward(s->tape, s->misfit);
        wf_read(wf_grad(s->model), gradient, count * sizeof *gradient);
    }
    if (s->evaluations % 5 == 0)
        printf("evaluation %2d   misfit %10.6f\n", s->evaluations, misfit);
    if (s->evaluations < EVALUATIONS)
        s->losses[s->evaluations++] = (float)misfit;
    return misfit;
}

// Leaves the best model in `model`, and returns its misfit. The upper bound keeps the time step stable.
static double invert(inversion *s, double *model)
{
    double misfit = NAN;
    nlopt_opt optimiser = nlopt_create(NLOPT_LD_LBFGS, CELLS);
    nlopt_set_min_objective(optimiser, evaluate, s);
    nlopt_set_lower_bounds1(optimiser, 0.35);
    nlopt_set_upper_bounds1(optimiser, 0.65);
    nlopt_set_maxeval(optimiser, EVALUATIONS);
    nlopt_result result = nlopt_optimize(optimiser, model, &misfit);
    if (result < 0)
        fprintf(stderr, "NLopt stopped early, with the code %d\n", result);
    nlopt_destroy(optimiser);
    return misfit;
}

int main(void)
{
    static float truth[SIDE][SIDE], found[SIDE][SIDE], heard[STEPS][RECEIVERS];
    static double model[CELLS];
    for (int k = 0; k < CELLS; k++) {
        truth[k / SIDE][k % SIDE] = true_speed(k / SIDE, k % SIDE);
        model[k] = 0.5;
    }
    printf("Inverting %d shots of %d steps on %d cells, within %d MB\n", SHOTS, STEPS, CELLS, BUDGET >> 20);

    wf_context *ctx = wf_context_create(NULL);
    wf_array *rock = wf_from_host(ctx, WF_F32, WF_SHAPE(SIDE, SIDE), truth);
    wf_array *speed = wf_zeros(ctx, WF_F32, WF_SHAPE(SIDE, SIDE));
    inversion s = set_up(ctx, rock, model);
    record(&s, speed);
    double misfit = invert(&s, model);
    wf_tape_statistics stats = wf_tape_stats(s.tape);
    printf("A backward pass repeats %lld of the %lld launches\n", (long long)stats.repeated, (long long)stats.launches);

    wf_write(s.model, model, sizeof model);
    wf_cast(speed, s.model);
    wf_read(speed, found, sizeof found);
    wf_read(s.observed[0], heard, sizeof heard);
    wf_save_vtk_grid("fwi.vti", NULL, (wf_vtk_field[]){{"true speed", rock, false}, {"speed", speed, false}}, 2);
    wf_status status = wf_sync(ctx); // the first error sticks, and has been printed
    wf_context_destroy(ctx);

    canvas *c = status == WF_OK ? plot_create(4) : NULL;
    if (!c)
        return EXIT_FAILURE;
    plot_field(c, 0, "True speed and shots", truth[0], SIDE, SIDE, 0.44f, 0.56f);
    for (int shot = 0; shot < SHOTS; shot++) {
        wf_vec2i cell = source_of(shot);
        point place = plot_point(0, ((float)cell.x + 0.5f) / SIDE, ((float)cell.y + 0.5f) / SIDE);
        canvas_line(c, place, place, 7, (colour){1, 1, 1, 1});
    }
    plot_field(c, 1, "Traces of one shot", heard[0], STEPS, RECEIVERS, -0.2f, 0.2f);
    plot_field(c, 2, "Recovered speed", found[0], SIDE, SIDE, 0.44f, 0.56f);
    plot_losses(c, 3, s.losses, s.evaluations);
    return plot_finish(c, "fwi.png", s.losses[0], (float)misfit);
}
