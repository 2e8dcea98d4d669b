// The arguments, the memory and the report of a check of plain C functions.
#include "check/routine.h"

#include <inttypes.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define DEFAULT_TOLERANCE 1e-8
#define DEFAULT_ENTRIES 256
#define DEFAULT_DIRECTIONS 3
#define MOST_NUMBERS ((int64_t)1 << 40)

void weft_routine_fail(struct routine *routine, wf_status status, const char *format, ...)
{
    char *message = routine->report.message;
    size_t used = (size_t)snprintf(message, sizeof routine->report.message, "%s: ", routine->subject.checker);
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(message + used, sizeof routine->report.message - used, format, arguments);
    va_end(arguments);
    routine->failure = status;
}

static void evaluate(struct line *line, const double *inputs, double *results)
{
    struct routine *routine = (struct routine *)line;
    memset(results, 0, (size_t)line->result_count * sizeof *results);
    if (routine->subject.scalar)
        *results = routine->subject.scalar(inputs, routine->options.user);
    else
        routine->subject.vector(inputs, results, routine->options.user);
    routine->report.evaluations++;
    progress_add(&routine->progress, 0);
}

static bool allocate(struct routine *routine)
{
    struct line *line = &routine->line;
    size_t m = (size_t)routine->subject.m, n = (size_t)routine->subject.n;
    routine->slopes = calloc(m, sizeof *routine->slopes);
    double *next = routine->scratch = calloc(4 * m + 6 * n, sizeof *next);
    if (!next || !routine->slopes)
        return false;
    next += m + n;
    double **lists[] = {&line->centre,    &routine->weights, &routine->column,    &line->point,
                        &line->direction, &line->typical,    &routine->direction, &routine->gradient};
    for (size_t k = 0; k < sizeof lists / sizeof *lists; next += k++ < 3 ? m : n)
        *lists[k] = next;
    return true;
}

static bool take_point(struct routine *routine)
{
    struct line *line = &routine->line;
    const double *x = routine->subject.x;
    double largest = largest_finite(x, line->input_count);
    for (int64_t k = 0; k < line->input_count; k++) {
        line->point[k] = x[k];
        line->typical[k] = isnormal(largest) ? largest : 1;
    }
    evaluate(line, x, line->centre);
    for (int64_t k = 0; k < line->result_count && routine->failure == WF_OK; k++)
        if (!isfinite(line->centre[k]))
            weft_routine_fail(routine, WF_ERROR_ARGUMENT, "result %" PRId64 " of the function is %g at x", k,
                              line->centre[k]);
    return routine->failure == WF_OK;
}

bool weft_routine_open(struct routine *routine, struct subject subject, bool has_functions,
                       const wf_check_options *options)
{
    *routine =
        (struct routine){.line = {evaluate, subject.n, subject.m, .coarsest = WF_SCALAR_F64, .tries_unit_steps = true},
                         .subject = subject,
                         .options = options ? *options : (wf_check_options){0},
                         .report = {.row = -1, .column = -1, .order = NAN},
                         .progress = weft_progress_begin(subject.checker)};
    wf_check_options *chosen = &routine->options;
    if (!has_functions || (!subject.x && !subject.jvp))
        weft_routine_fail(routine, WF_ERROR_ARGUMENT, "a function or x is NULL");
    else if (subject.m < 1 || subject.n < 1)
        weft_routine_fail(routine, WF_ERROR_ARGUMENT, "there must be at least one input and one result");
    else if (!(chosen->tolerance >= 0) || chosen->most_entries < -1 || chosen->directions < 0)
        weft_routine_fail(routine, WF_ERROR_ARGUMENT, "an option is negative");
    else if (subject.m > MOST_NUMBERS / (subject.jacobian ? subject.n : 1) || subject.n > MOST_NUMBERS ||
             !allocate(routine))
        weft_routine_fail(routine, WF_ERROR_MEMORY, "out of memory");
    chosen->tolerance = chosen->tolerance > 0 ? chosen->tolerance : DEFAULT_TOLERANCE;
    chosen->most_entries = chosen->most_entries ? chosen->most_entries : DEFAULT_ENTRIES;
    chosen->directions = chosen->directions ? chosen->directions : DEFAULT_DIRECTIONS;
    return routine->failure == WF_OK && (subject.jvp || take_point(routine));
}

// ---- Directions

void weft_routine_aim(struct routine *routine)
{
    const double *x = routine->line.point;
    int64_t n = routine->subject.n;
    double mean = 0;
    for (int64_t k = 0; k < n; k++)
        mean += isfinite(x[k]) ? fabs(x[k]) / (double)n : 0;
    for (int64_t k = 0; k < n; k++)
        routine->direction[k] =
            random_weight(&routine->options.seed) * (isnormal(mean) && isfinite(x[k]) ? fmax(fabs(x[k]), mean) : 1);
}

static void pull_back(const struct routine *routine, const double *weights, double *product)
{
    memset(product, 0, (size_t)routine->subject.n * sizeof *product);
    routine->subject.vjp(routine->subject.x, weights, product, routine->options.user);
}

void weft_routine_weigh(struct routine *routine)
{
    for (int64_t k = 0; k < routine->subject.m; k++)
        routine->weights[k] = random_weight(&routine->options.seed);
    pull_back(routine, routine->weights, routine->gradient);
}

void weft_routine_difference(struct routine *routine, struct range inputs)
{
    keep_range(routine->line.direction, routine->direction, routine->subject.n, inputs);
    if (!weft_extrapolate(&routine->line, routine->slopes))
        weft_routine_fail(routine, WF_ERROR_MEMORY, "out of memory");
}

// The roles are exchanged here: the true column is the claim, and the product is measured against it.
struct row_search {
    struct claim claim;
    struct routine *routine;
    int64_t column;
};

static double measure_rows(struct claim *claim, struct range rows, struct manner manner)
{
    (void)manner;
    const struct row_search *search = (const struct row_search *)claim;
    double *weights = search->routine->scratch, *product = weights + claim->count;
    keep_range(weights, claim->direction, claim->count, rows);
    pull_back(search->routine, weights, product);
    return product[search->column];
}

// A product that is not finite, or not linear in its weights, has no one row at fault.
void weft_routine_find_row(struct routine *routine, struct outcome *outcome)
{
    if (!isfinite(routine->gradient[outcome->column]))
        return;
    struct range rows = {0, routine->subject.m};
    struct row_search search = {
        {measure_rows, rows.end, routine->column, routine->weights, NULL}, routine, outcome->column};
    struct comparison found = weft_claim_project(&search.claim, rows, routine->gradient[outcome->column]);
    int64_t row = weft_claim_narrow_down(&search.claim, rows, &found);
    if (is_within(found, routine->options.tolerance, 0))
        return;
    outcome->row = row;
    outcome->comparison = entry_comparison(found.reference, found.gradient);
    outcome->uncertainty = routine->slopes[row].error;
}

// ---- The report

bool weft_routine_is_worst(const struct routine *routine, struct outcome outcome)
{
    return !routine->has_compared || is_worse(outcome, routine->worst);
}

void weft_routine_report(struct routine *routine, struct outcome outcome)
{
    wf_check_report *report = &routine->report;
    routine->has_compared = true;
    routine->worst = outcome;
    report->verdict = outcome.verdict;
    report->row = outcome.row;
    report->column = outcome.column;
    report->claimed = outcome.comparison.gradient;
    report->reference = outcome.comparison.reference;
    report->uncertainty = outcome.uncertainty;
    report->error = relative_error(outcome.comparison);
}

static void word_verdict(struct routine *routine)
{
    static const char *const causes[] = {
        [WF_VERDICT_KINK] = "cannot be confirmed, since there is no finite derivative there",
        [WF_VERDICT_ROUNDING] = "cannot be confirmed to the tolerance, since the function's rounding is too coarse",
        [WF_VERDICT_WRONG] = "is wrong"};
    const wf_check_report *report = &routine->report;
    char result[48] = "", reference[80];
    if (report->row >= 0 && !routine->subject.scalar)
        snprintf(result, sizeof result, " of result %" PRId64, report->row);
    if (routine->subject.jvp)
        snprintf(reference, sizeof reference, "the other product gives %.12g", report->reference);
    else
        snprintf(reference, sizeof reference, "differences give %.12g +- %.1g", report->reference, report->uncertainty);
    weft_routine_fail(routine, WF_ERROR_CHECK,
                      "the derivative%s by x[%" PRId64 "] %s: it is %.12g, but %s, a relative error of %.2g", result,
                      report->column, causes[report->verdict], report->claimed, reference, report->error);
}

wf_status weft_routine_close(struct routine *routine, wf_check_report *report)
{
    weft_progress_end(&routine->progress);
    free(routine->scratch);
    free(routine->slopes);
    if (routine->failure == WF_OK && routine->report.verdict != WF_VERDICT_AGREES)
        word_verdict(routine);
    if (routine->failure != WF_OK && routine->failure != WF_ERROR_CHECK)
        routine->report.verdict = WF_VERDICT_WRONG;
    if (report)
        *report = routine->report;
    else if (routine->failure != WF_OK)
        fprintf(stderr, "weft: %s\n", routine->report.message);
    return routine->failure;
}
