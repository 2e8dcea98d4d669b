// Judges the gradient of a whole tape against the reference device's differences, and words the verdict.
#include "check/check.h"

#include "report/profile.h"

#include <float.h>
#include <inttypes.h>
#include <stdio.h>

#define DEFAULT_ENTRIES 64
#define DEFAULT_DIRECTIONS 3

wf_status weft_check_open(struct check *check, struct pullback pullback, const wf_gradcheck_options *options)
{
    *check = (struct check){.pullback = pullback,
                            .options = options ? *options : (wf_gradcheck_options){0},
                            .report = {.name = "", .loss = NAN}};
    TRY(weft_reference_open(&check->reference, pullback.function, pullback.tape, pullback.output));
    wf_gradcheck_options *chosen = &check->options;
    if (!(chosen->tolerance >= 0) || chosen->most_entries < -1 || chosen->directions < 0)
        return weft_fail(pullback.tape->context, WF_ERROR_ARGUMENT, "%s: an option is negative", pullback.function);
    chosen->most_entries = chosen->most_entries ? larger(chosen->most_entries, 0) : DEFAULT_ENTRIES;
    chosen->directions = chosen->directions ? chosen->directions : DEFAULT_DIRECTIONS;
    return WF_OK;
}

static double measure(struct claim *claim, struct range scalars, struct manner manner)
{
    struct input *input = (struct input *)claim;
    struct check *check = input->check;
    double value = 0;
    weft_reference_run(&check->reference, &input->probe, scalars, manner);
    double slope = weft_reference_slope(&check->reference, &input->probe, manner, check->pullback.row, &value);
    if (!manner.rounding && (check->report.verdict == WF_VERDICT_AGREES || check->report.row == check->pullback.row))
        check->report.loss = value;
    return slope;
}

wf_status weft_input_open(struct check *check, struct input *input, const struct storage *storage,
                          const struct layout *layout, wf_array *array)
{
    struct reference *reference = &check->reference;
    int64_t count = layout_scalars(layout);
    double *gradient = reference_allocate(reference, count, sizeof(double));
    double *direction = reference_allocate(reference, count, sizeof(double));
    double step = weft_step_size(layout, weft_reference_find(reference, storage)->first);
    *input = (struct input){
        {measure, count, gradient, direction, NULL}, check, {storage, layout, direction, step}, .array = array};
    return gradient && direction ? WF_OK : WF_ERROR_MEMORY;
}

// ---- One comparison

static double tolerance_of(const struct check *check)
{
    wf_scalar coarsest = check->reference.arithmetic.coarsest;
    return check->options.tolerance > 0 ? check->options.tolerance
           : coarsest == WF_SCALAR_F16  ? 1e-2
           : coarsest == WF_SCALAR_F32  ? 1e-4
                                        : 1e-10;
}

bool weft_check_agrees(const struct check *check, struct comparison comparison, double fraction)
{
    wf_scalar coarsest = check->reference.arithmetic.coarsest;
    double underflow = coarsest == WF_SCALAR_F16 ? 0x1p-22 : coarsest == WF_SCALAR_F32 ? FLT_MIN : DBL_MIN;
    return is_within(comparison, fraction * tolerance_of(check), underflow);
}

// An error with an innocent cause passes if it is small beside the largest entry, as where terms cancel. The
// differences of an opaque step have only about half of the digits.
static wf_verdict judge(struct input *input, struct range scalars, struct comparison *comparison)
{
    struct check *check = input->check;
    struct claim *claim = &input->claim;
    *comparison = weft_claim_project(claim, scalars, claim->measure(claim, scalars, (struct manner){0}));
    if (weft_check_agrees(check, *comparison, 1))
        return WF_VERDICT_AGREES;
    double tolerance = check->reference.has_opaque_steps ? sqrt(tolerance_of(check)) : tolerance_of(check);
    wf_verdict cause = weft_claim_find_cause(claim, scalars, *comparison);
    bool is_small = is_within(*comparison, tolerance, tolerance_of(check) * check->largest + sqrt(input->probe.step));
    return cause != WF_VERDICT_WRONG && is_small ? WF_VERDICT_AGREES : cause;
}

void weft_report_entry(wf_gradcheck_report *report, const struct layout *layout, int64_t scalar,
                       struct comparison comparison)
{
    int64_t each = weft_scalars_in(layout->dtype);
    report->element = scalar < 0 ? -1 : scalar / each;
    report->component = scalar < 0 ? 0 : (int)(scalar % each);
    report->gradient = comparison.gradient;
    report->reference = comparison.reference;
    report->error = relative_error(comparison);
}

// Returns whether it is the worst so far.
static bool compare(struct input *input, struct range scalars, int64_t entry)
{
    struct check *check = input->check;
    wf_gradcheck_report *report = &check->report;
    struct comparison comparison;
    wf_verdict verdict = judge(input, scalars, &comparison);
    if (report->comparisons++ > 0 &&
        (verdict < report->verdict || (verdict == report->verdict && relative_error(comparison) <= report->error)))
        return false;
    report->verdict = verdict;
    report->derivative = input->derivative;
    report->row = check->pullback.row;
    report->array = input->array;
    report->name =
        weft_slot_name(check->reference.tape, weft_reference_find(&check->reference, input->probe.storage)->slot);
    weft_report_entry(report, input->probe.layout, entry, comparison);
    check->worst = entry < 0 ? input : NULL;
    check->worst_comparison = comparison;
    return true;
}

void weft_check_entry(struct input *input, int64_t scalar)
{
    input->claim.direction[scalar] = 1;
    if (ir_is_real(weft_spot_in_layout(input->probe.layout, scalar).scalar))
        compare(input, (struct range){scalar, scalar + 1}, scalar);
}

static struct range aim(struct input *input, uint64_t *seed)
{
    for (int64_t k = 0; k < input->claim.count; k++)
        input->claim.direction[k] = random_weight(seed);
    return (struct range){0, input->claim.count};
}

void weft_check_direction(struct input *input)
{
    struct check *check = input->check;
    uint64_t seed = check->options.seed;
    if (compare(input, aim(input, &check->options.seed), -1))
        check->worst_seed = seed;
}

// ---- The verdict

// Rounding builds up over the whole tape, so it has no one launch.
static void locate(struct check *check)
{
    wf_gradcheck_report *report = &check->report;
    check->pullback.row = report->row;
    if (report->verdict != WF_VERDICT_ROUNDING && report->derivative == WF_DERIVATIVE_GRADIENT &&
        weft_isolate_launches(check, false, report->verdict))
        return;
    struct input *input = check->worst;
    if (!input)
        return;
    progress_stage(&check->reference.progress, "finding the entry",
                   check->reference.work * (log2((double)input->claim.count) + 1));
    int64_t scalar = weft_claim_narrow_down(&input->claim, aim(input, &check->worst_seed), &check->worst_comparison);
    weft_report_entry(report, input->probe.layout, scalar, check->worst_comparison);
}

static wf_status conclude(const struct check *check)
{
    static const char *const causes[] = {
        [WF_VERDICT_KINK] = "cannot be confirmed, since there is no finite derivative there",
        [WF_VERDICT_ROUNDING] = "cannot be confirmed, since rounding or the order of threads changes it as much",
        [WF_VERDICT_WRONG] = "is wrong"};
    static const char *const subjects[] = {[WF_DERIVATIVE_GRADIENT] = "gradient by",
                                           [WF_DERIVATIVE_JVP] = "tangent from wf_jvp along",
                                           [WF_DERIVATIVE_HVP] = "product from wf_hvp at"};
    const wf_gradcheck_report *report = &check->report;
    char launch[640] = "", row[64] = "";
    if (report->file)
        snprintf(launch, sizeof launch, "%s:%d: %s, call %" PRId64 ", launch %" PRId64 " of the tape: ", report->file,
                 report->line, report->kernel, report->call, report->launch);
    else if (report->kernel)
        snprintf(launch, sizeof launch, "%s, call %" PRId64 ": ", report->kernel, report->call);
    if (layout_scalars(&check->pullback.output->layout) > 1)
        snprintf(row, sizeof row, "in row %" PRId64 ", ", report->row);
    return weft_fail(
        check->reference.context, WF_ERROR_CHECK,
        "%s: %s%sthe %s component %d of element %" PRId64
        " of '%s' %s: it is %.12g, but differences give %.12g, a relative error of %.2g%s",
        check->pullback.function, launch, row, report->kernel ? "adjoint of" : subjects[report->derivative],
        report->component, report->element, report->name, causes[report->verdict], report->gradient, report->reference,
        report->error,
        check->has_rule && report->verdict == WF_VERDICT_WRONG ? ". Look at the WF_ADJOINT of what it calls" : "");
}

wf_status weft_check_close(struct check *check, wf_gradcheck_report *report)
{
    wf_context *context = check->reference.context;
    if (context->status == WF_OK && check->report.verdict != WF_VERDICT_AGREES && !check->report.kernel)
        locate(check);
    weft_reference_close(&check->reference);
    TRY(context->status);
    if (report)
        *report = check->report;
    if (check->report.verdict != WF_VERDICT_AGREES)
        conclude(check);
    weft_report_if_asked(check->pullback.tape);
    return context->status;
}
