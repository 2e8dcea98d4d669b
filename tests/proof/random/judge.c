// Values are compared with the C compiler's, gradients with the reference device's, and the two paths with each other.
#include "judge.h"

#include "session.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <weft/check.h>

enum { JOLTS = 8 };

typedef struct trial {
    const program *program;
    double tolerance;
    bool has_tangents;
    session session;
    const char *stage;
    finding finding;
} trial;

static contents expected, found, shaken, gradients, other_gradients;

#define FAIL(self, format, ...)        \
    (void)((self)->finding.fault[0] || \
           snprintf((self)->finding.fault, sizeof(self)->finding.fault, "%s: " format, (self)->stage, __VA_ARGS__))

static double largest(const program *self, const double *scalars)
{
    double most = 0;
    for (int k = 0; k < self->scalar_count; k++)
        most = fabs(scalars[k]) <= most || isnan(most) ? most : fabs(scalars[k]);
    return most;
}

bool is_tame(const program *self)
{
    run_model(self, NULL, 0, expected);
    return largest(self, expected) < 1e4;
}

static bool has_error(trial *self)
{
    if (wf_sync(self->session.context) != WF_OK)
        FAIL(self, "%s", wf_error(self->session.context));
    return self->finding.fault[0];
}

// Whether errors in the last place of the inputs move the model's scalar about as far as Weft's is from it.
static bool is_sensitive(const trial *self, int scalar)
{
    for (uint64_t jolt = 1; jolt <= JOLTS; jolt++) {
        run_model(self->program, found, jolt, shaken);
        if (!(8 * fabs(shaken[scalar] - expected[scalar]) < fabs(found[scalar] - expected[scalar])))
            return isfinite(found[scalar]);
    }
    return false;
}

static void compare_values(trial *self)
{
    const program *whole = self->program;
    read_values(&self->session, found);
    if (has_error(self))
        return;
    run_model(whole, found, 0, expected);
    int worst = 0;
    double most = 0;
    for (int k = 0; k < whole->scalar_count && !isnan(most); k++) {
        double error = fabs(found[k] - expected[k]) / (1 + fabs(expected[k]));
        worst = error <= most ? worst : k;
        most = error <= most ? most : error;
    }
    int k = whole->array_count - 1;
    while (whole->arrays[k].offset > worst)
        k--;
    if (most <= self->tolerance)
        return;
    if (is_sensitive(self, worst))
        self->finding.is_undecided = true;
    else
        FAIL(self, "scalar %d of array %d is %.17g, but the C compiler gives %.17g", worst - whole->arrays[k].offset, k,
             found[worst], expected[worst]);
}

static void compare_with_reference(trial *self)
{
    session *run = &self->session;
    wf_gradcheck_report report;
    wf_gradcheck_options options = {.tolerance = self->tolerance,
                                    .most_entries = -1,
                                    .directions = 1,
                                    .jvp = self->has_tangents,
                                    .hvp = self->has_tangents};
    double loss = 0;
    wf_read(run->loss, &loss, sizeof loss);
    wf_status status = wf_gradcheck(run->tape, run->loss, &options, &report);
    if (status == WF_ERROR_CHECK && report.verdict != WF_VERDICT_WRONG) {
        self->finding.is_undecided = true;
        wf_clear_error(run->context);
    }
    for (int k = 0; k < self->program->array_count && wf_sync(run->context) == WF_ERROR_CHECK; k++)
        if (run->arrays[k] == report.array)
            FAIL(self, "array %d: %s. The loss is %.12g, and %.12g on the reference device", k, wf_error(run->context),
                 loss, report.loss);
    has_error(self);
}

static void find_gradients(trial *self, double *results)
{
    wf_backward(self->session.tape, self->session.loss);
    read_gradients(&self->session, results);
    has_error(self);
}

static void expect_same_gradients(trial *self, const char *stage)
{
    self->stage = stage;
    find_gradients(self, other_gradients);
    if (memcmp(gradients, other_gradients, (size_t)self->program->scalar_count * sizeof(double)) != 0)
        FAIL(self, "%s", "the gradient has changed");
}

static void try_fast_path(trial *self)
{
    session *run = &self->session;
    compare_with_reference(self);
    find_gradients(self, gradients);
    compare_values(self);
    int64_t weighed = 1;
    for (int k = 0; k < self->program->array_count; k++)
        weighed += self->program->arrays[k].is_weighed;
    self->finding.has_gradient = wf_tape_stats(run->tape).adjoints > weighed;

    restore_arrays(run);
    wf_replay(run->tape);
    if (self->program->takes_slots)
        find_gradients(self, gradients);
    expect_same_gradients(self, "after a replay");
    spoil_arrays(run);
    expect_same_gradients(self, "after the arrays were overwritten");
}

static void try_tight_budget(trial *self)
{
    if (self->program->takes_slots) {
        compare_with_reference(self);
        find_gradients(self, gradients);
    }
    expect_same_gradients(self, "under a tight budget");
    self->finding.has_repeated = wf_tape_stats(self->session.tape).repeated > 0;
    compare_values(self);
    restore_arrays(&self->session);
    wf_replay(self->session.tape);
    if (self->program->takes_slots) // in another order than before, perhaps
        find_gradients(self, gradients);
    spoil_arrays(&self->session);
    expect_same_gradients(self, "under a tight budget, after a replay and overwrites");
}

// Slots may be taken in another order, and rounding may differ, so a difference only calls for the reference.
static void try_general_path(trial *self)
{
    find_gradients(self, other_gradients);
    compare_values(self);
    double size = largest(self->program, gradients);
    for (int k = 0; k < self->program->scalar_count; k++)
        other_gradients[k] -= gradients[k];
    if (self->has_tangents || !(largest(self->program, other_gradients) <= self->tolerance * size / 10))
        compare_with_reference(self);
}

finding judge(const program *self, precision precision, bool has_tangents)
{
    static const struct {
        const char *stage, *path;
        void (*compare)(trial *);
    } runs[] = {{"unrecorded", "fast", compare_values},
                {"on the fast path", "fast", try_fast_path},
                {"under a tight budget", "fast", try_tight_budget},
                {"on the general path", "general", try_general_path}};
    trial trial = {.program = self, .tolerance = precision == PRECISION_DOUBLE ? 1e-10 : 1e-4, has_tangents};
    for (int k = 0; k < COUNT(runs) && !trial.finding.fault[0]; k++) {
        trial.stage = runs[k].stage;
        char room[16];
        snprintf(room, sizeof room, "%d",
                 runs[k].compare == try_tight_budget ? 1 + self->step_count % 4 * 3 * self->scalar_count : 0);
        setenv("WEFT_TAPE_ROOM", room, 1);
        run_session(&trial.session, self, runs[k].path, k > 0);
        runs[k].compare(&trial);
        close_session(&trial.session);
    }
    return trial.finding;
}
