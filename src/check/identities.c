// Two tests that take no differences: the Taylor remainder of a gradient, and the dot product of a pair of products.
#include "check/routine.h"

#include <float.h>
#include <string.h>

// The steps run from the first to the second of these powers of 1/2, relative to the inputs.
#define LONGEST_STEP 5
#define SHORTEST_STEP 26

// The order is taken over this many halvings of the step.
#define HALVINGS 3

// Between that of a wrong gradient and that of a right one.
#define LEAST_ORDER 1.5

// The order at the shortest steps whose remainders stand clear of the noise. It is infinite if too few do.
static double observe_order(struct routine *routine, struct comparison *slopes, double noise)
{
    struct line *line = &routine->line;
    double remainders[SHORTEST_STEP + 1] = {0}, order = INFINITY;
    noise += DBL_EPSILON * slopes->size;
    for (int k = LONGEST_STEP, clear = 0; k <= SHORTEST_STEP; k++) {
        double step = ldexp(1, -k), value = 0;
        for (int64_t i = 0; i < line->input_count; i++)
            routine->scratch[i] = line->point[i] + step * routine->direction[i];
        line->evaluate(line, routine->scratch, &value);
        remainders[k] = fabs(value - line->centre[0] - step * slopes->gradient);
        clear = isfinite(remainders[k]) && remainders[k] > 4 * MARGIN * noise ? clear + 1 : 0;
        if (clear > HALVINGS)
            order = log2(remainders[k - HALVINGS] / remainders[k]) / HALVINGS;
    }
    return isfinite(slopes->gradient) ? order : 0;
}

static void test_remainder(struct routine *routine)
{
    struct range inputs = {0, routine->subject.n};
    struct claim claim = {.gradient = routine->gradient, .direction = routine->direction};
    weft_routine_aim(routine);
    weft_routine_difference(routine, inputs); // for the noise, and to tell a kink
    struct slope slope = routine->slopes[0];
    struct comparison slopes = weft_claim_project(&claim, inputs, slope.value);
    bool is_smooth = slope.jump == 0 && isfinite(slope.error);
    double order = is_smooth ? observe_order(routine, &slopes, slope.noise) : 1;
    if (routine->report.order <= order)
        return;
    wf_verdict verdict = !is_smooth ? WF_VERDICT_KINK : order < LEAST_ORDER ? WF_VERDICT_WRONG : WF_VERDICT_AGREES;
    weft_routine_report(routine, (struct outcome){verdict, 0, -1, slopes, slope.error});
    routine->report.order = order;
    if (verdict == WF_VERDICT_KINK)
        weft_routine_fail(routine, WF_ERROR_CHECK, "the gradient cannot be confirmed: there is no finite one there");
    if (verdict == WF_VERDICT_WRONG)
        weft_routine_fail(routine, WF_ERROR_CHECK,
                          "the gradient is wrong: the remainder shrinks as the step to the power %.2f, not 2", order);
}

wf_status wf_check_taylor(wf_scalar_function function, wf_vector_function gradient, int64_t n, const double *x,
                          const wf_check_options *options, wf_check_report *report)
{
    struct subject subject = {"wf_check_taylor", .scalar = function, .m = 1, .n = n, .x = x};
    struct routine routine;
    if (weft_routine_open(&routine, subject, function && gradient, options) && gradient) {
        gradient(x, routine.gradient, routine.options.user);
        progress_stage(&routine.progress, "shrinking the step", routine.options.directions);
        for (int k = 0; k < routine.options.directions && routine.failure == WF_OK; k++) {
            test_remainder(&routine);
            progress_add(&routine.progress, 1);
        }
    }
    return weft_routine_close(&routine, report);
}

// ---- The dot product

struct pair {
    struct claim claim;
    struct routine *routine;
    double size; // of the terms of the last measurement
};

// Leaves the Jacobian-vector product in `column`.
static double push_forward(struct claim *claim, struct range inputs, struct manner manner)
{
    (void)manner;
    struct routine *routine = ((struct pair *)claim)->routine;
    struct range rows = {0, routine->subject.m};
    keep_range(routine->scratch, claim->direction, claim->count, inputs);
    memset(routine->column, 0, (size_t)rows.end * sizeof *routine->column);
    routine->subject.jvp(routine->subject.x, routine->scratch, routine->column, routine->options.user);
    struct comparison weighted =
        weft_claim_project(&(struct claim){.gradient = routine->column, .direction = routine->weights}, rows, 0);
    ((struct pair *)claim)->size = weighted.size;
    return weighted.gradient;
}

static void test_dot_product(struct routine *routine)
{
    struct range inputs = {0, routine->subject.n};
    struct pair pair = {{push_forward, inputs.end, routine->gradient, routine->direction, NULL}, routine, 0};
    weft_routine_aim(routine);
    weft_routine_weigh(routine);
    struct outcome outcome = {.row = -1, .column = -1};
    outcome.comparison = weft_claim_project(&pair.claim, inputs, push_forward(&pair.claim, inputs, (struct manner){0}));
    outcome.comparison.size = fmax(outcome.comparison.size, pair.size);
    if (!is_within(outcome.comparison, routine->options.tolerance, 0)) {
        outcome.verdict = WF_VERDICT_WRONG;
        outcome.column = weft_claim_narrow_down(&pair.claim, inputs, &outcome.comparison);
        routine->direction[outcome.column] = 1;
        push_forward(&pair.claim, (struct range){outcome.column, outcome.column + 1}, (struct manner){0});
        weft_routine_find_row(routine, &outcome);
    }
    if (weft_routine_is_worst(routine, outcome))
        weft_routine_report(routine, outcome);
}

wf_status wf_check_dot_product(wf_product_function jvp, wf_product_function vjp, int64_t m, int64_t n, const double *x,
                               const wf_check_options *options, wf_check_report *report)
{
    struct subject subject = {"wf_check_dot_product", .jvp = jvp, .vjp = vjp, .m = m, .n = n, .x = x};
    struct routine routine;
    if (weft_routine_open(&routine, subject, jvp && vjp, options))
        for (int k = 0; k < routine.options.directions && routine.report.verdict == WF_VERDICT_AGREES; k++)
            test_dot_product(&routine);
    return weft_routine_close(&routine, report);
}
