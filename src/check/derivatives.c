// Compares a plain function's gradient, Jacobian or vector-Jacobian product with extrapolated differences.
#include "check/routine.h"

#include <stdlib.h>

// One row of the Jacobian, or with a row of -1 the weighted sum of them all.
struct row {
    struct claim claim;
    struct routine *routine;
    int64_t index;
    double largest; // of its entries
};

static struct slope slope_of(const struct row *row)
{
    const struct routine *routine = row->routine;
    if (row->index >= 0)
        return routine->slopes[row->index];
    struct slope sum = {0};
    for (int64_t k = 0; k < routine->subject.m; k++) {
        struct slope slope = routine->slopes[k];
        sum.value += routine->weights[k] * slope.value;
        sum.error = hypot(sum.error, slope.is_flat ? 0 : slope.error);
        sum.jump += fabs(slope.jump);
    }
    return sum;
}

static double measure(struct claim *claim, struct range inputs, struct manner manner)
{
    (void)manner;
    weft_routine_difference(((struct row *)claim)->routine, inputs);
    return slope_of((struct row *)claim).value;
}

// An error that the differences cannot resolve passes if it is small beside the row's largest entry, or if the claim
// is that the input does not matter at all.
static wf_verdict judge(const struct row *row, struct comparison comparison, struct slope slope)
{
    double tolerance = row->routine->options.tolerance;
    if (!isfinite(slope.error))
        return WF_VERDICT_KINK;
    if (is_within(comparison, tolerance, 0))
        return WF_VERDICT_AGREES;
    if (!is_within(comparison, tolerance, MARGIN * slope.error))
        return WF_VERDICT_WRONG;
    if (slope.jump != 0)
        return WF_VERDICT_KINK;
    bool is_small = comparison.gradient == 0 || is_within(comparison, tolerance, tolerance * row->largest);
    return is_small ? WF_VERDICT_AGREES : WF_VERDICT_ROUNDING;
}

// Makes a failure along a direction, or of a weighted sum, that of one entry.
static void find_entry(struct row *row, struct range inputs, struct outcome *outcome)
{
    struct routine *routine = row->routine;
    if (outcome->column < 0) {
        outcome->column = weft_claim_narrow_down(&row->claim, inputs, &outcome->comparison);
        routine->direction[outcome->column] = 1;
        weft_routine_difference(routine, (struct range){outcome->column, outcome->column + 1});
        outcome->uncertainty = slope_of(row).error;
    }
    for (int64_t k = 0; k < routine->subject.m; k++)
        routine->column[k] = routine->slopes[k].value;
    if (outcome->row < 0)
        weft_routine_find_row(routine, outcome);
}

// Compares every row along the part of the direction in a range.
static void compare_rows(struct routine *routine, struct row *rows, int64_t row_count, struct range inputs,
                         int64_t column)
{
    weft_routine_difference(routine, inputs);
    struct outcome worst = {0};
    struct row *worst_row = NULL;
    for (struct row *row = rows; row < rows + row_count; row++) {
        struct slope slope = slope_of(row);
        struct comparison comparison = weft_claim_project(&row->claim, inputs, slope.value);
        struct outcome outcome = {judge(row, comparison, slope), row->index, column, comparison, slope.error};
        if (!worst_row || is_worse(outcome, worst)) {
            worst = outcome;
            worst_row = row;
        }
    }
    progress_add(&routine->progress, 1);
    if (!worst_row || !weft_routine_is_worst(routine, worst))
        return;
    if (worst.verdict != WF_VERDICT_AGREES)
        find_entry(worst_row, inputs, &worst);
    weft_routine_report(routine, worst);
}

static void compare_all(struct routine *routine, double *jacobian, int64_t row_count)
{
    int64_t n = routine->subject.n;
    struct row *rows = calloc((size_t)row_count, sizeof *rows);
    if (!rows || !jacobian) {
        weft_routine_fail(routine, WF_ERROR_MEMORY, "out of memory");
        free(rows);
        return;
    }
    for (int64_t k = 0; k < row_count; k++)
        rows[k] = (struct row){{measure, n, jacobian + k * n, routine->direction, NULL},
                               routine,
                               routine->subject.vjp ? -1 : k,
                               largest_finite(jacobian + k * n, n)};
    bool is_by_entry = n <= routine->options.most_entries;
    int64_t turns = is_by_entry ? n : routine->options.directions;
    progress_stage(&routine->progress, "taking differences", (double)turns);
    for (int64_t k = 0; k < turns && routine->failure == WF_OK; k++) {
        if (is_by_entry)
            routine->direction[k] = 1;
        else
            weft_routine_aim(routine);
        compare_rows(routine, rows, row_count, is_by_entry ? (struct range){k, k + 1} : (struct range){0, n},
                     is_by_entry ? k : -1);
    }
    free(rows);
}

static wf_status check_jacobian(struct subject subject, const wf_check_options *options, wf_check_report *report)
{
    struct routine routine;
    if (weft_routine_open(&routine, subject, (subject.scalar || subject.vector) && subject.jacobian, options)) {
        double *jacobian = calloc((size_t)(subject.m * subject.n), sizeof *jacobian);
        if (jacobian && subject.jacobian)
            subject.jacobian(subject.x, jacobian, routine.options.user);
        compare_all(&routine, jacobian, subject.m);
        free(jacobian);
    }
    return weft_routine_close(&routine, report);
}

wf_status wf_check_gradient(wf_scalar_function function, wf_vector_function gradient, int64_t n, const double *x,
                            const wf_check_options *options, wf_check_report *report)
{
    struct subject subject = {"wf_check_gradient", .scalar = function, .jacobian = gradient, .m = 1, .n = n, .x = x};
    return check_jacobian(subject, options, report);
}

wf_status wf_check_jacobian(wf_vector_function function, wf_vector_function jacobian, int64_t m, int64_t n,
                            const double *x, const wf_check_options *options, wf_check_report *report)
{
    struct subject subject = {"wf_check_jacobian", .vector = function, .jacobian = jacobian, .m = m, .n = n, .x = x};
    return check_jacobian(subject, options, report);
}

wf_status wf_check_vjp(wf_vector_function function, wf_product_function vjp, int64_t m, int64_t n, const double *x,
                       const wf_check_options *options, wf_check_report *report)
{
    struct subject subject = {"wf_check_vjp", .vector = function, .vjp = vjp, .m = m, .n = n, .x = x};
    struct routine routine;
    if (weft_routine_open(&routine, subject, function && vjp, options)) {
        weft_routine_weigh(&routine);
        compare_all(&routine, routine.gradient, 1);
    }
    return weft_routine_close(&routine, report);
}
