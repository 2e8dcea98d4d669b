// Compares a tape's gradient with the reference device's differences, and finds out why they differ if they do.
#include "check/reference.h"

#include <float.h>
#include <inttypes.h>
#include <math.h>
#include <weft/check.h>

#define DEFAULT_ENTRIES 64
#define DEFAULT_DIRECTIONS 3

// Half of the reference's digits go to the step, relative to an array's largest number, and half to the difference.
#define STEP_EXPONENT (-NUMBER_BITS / 2)
#define LEAST_SCALE 0x1p-40

// A cause explains an error that is at most this many times as large as the change that it makes.
#define MARGIN 8
#define ROUNDINGS 8

// One marked array. The lists are by scalar.
struct input {
    const struct slot *slot;
    struct storage *gradient_storage;
    int64_t count;
    double *gradient, *direction;
    double step;
};

struct check {
    struct reference reference;
    wf_gradcheck_options options;
    struct input *inputs;
    int input_count;
    double largest; // of the finite entries of all gradients
    wf_gradcheck_report report;
};

struct comparison {
    wf_verdict verdict;
    double gradient, reference;
    double size; // that an error is relative to
};

static void *allocate(struct check *check, int64_t count, size_t size)
{
    return weft_heap_allocate(check->reference.context, &check->reference.heap, (size_t)count, size);
}

// ---- The gradients

// Reads the floating-point scalars of a storage's bytes, the others as 0. Returns the largest finite magnitude.
static double read_reals(const struct input *input, const char *bytes, double *reals)
{
    struct number number;
    weft_number_start(&number, WF_SCALAR_F64);
    double largest = 0;
    for (int64_t k = 0; k < input->count; k++) {
        struct spot spot = weft_spot_in_layout(&input->slot->storage->root, k);
        weft_number_load(&number, spot.scalar, bytes + spot.offset);
        reals[k] = ir_is_real(spot.scalar) ? mpfr_get_d(number.value, MPFR_RNDN) : 0;
        largest = isfinite(reals[k]) ? fmax(largest, fabs(reals[k])) : largest;
    }
    return largest;
}

static wf_status read_input(struct check *check, struct input *input)
{
    wf_context *context = check->reference.context;
    const struct storage *storage = input->slot->storage;
    input->count = weft_layout_count(&storage->root) * weft_scalars_in(storage->root.dtype);
    input->gradient = allocate(check, input->count, sizeof(double));
    input->direction = allocate(check, input->count, sizeof(double));
    char *bytes = allocate(check, storage->size, 1);
    if (!input->gradient || !input->direction || !bytes)
        return WF_ERROR_MEMORY;
    weft_copy_region(context, bytes, storage_contents(context, input->gradient_storage), &storage->root);
    check->largest = fmax(check->largest, read_reals(input, bytes, input->gradient));
    double scale = read_reals(input, weft_reference_find(&check->reference, storage)->first, input->direction);
    input->step = ldexp(1, (scale > 0 ? ilogb(fmax(scale, LEAST_SCALE)) : 0) + STEP_EXPONENT);
    return WF_OK;
}

static void swap_gradients(struct check *check)
{
    for (struct input *input = check->inputs; input < check->inputs + check->input_count; input++) {
        struct storage *other = input->slot->storage->gradient;
        input->slot->storage->gradient = input->gradient_storage;
        input->gradient_storage = other;
    }
}

// The backward pass puts its results in storages of the check's own.
static wf_status find_gradients(struct check *check, wf_tape *tape, wf_array *loss)
{
    wf_context *context = tape->context;
    check->inputs = allocate(check, check->reference.holding_count, sizeof *check->inputs);
    for (const struct slot *slot = tape->slots; slot && check->inputs; slot = slot->next) {
        if (!slot->is_marked || !slot->storage->gradient)
            continue;
        struct input input = {slot, .gradient_storage = weft_storage_create(context, &slot->storage->root, NULL)};
        if (input.gradient_storage)
            check->inputs[check->input_count++] = input;
    }
    wf_tape_statistics stats = tape->stats;
    swap_gradients(check);
    wf_backward(tape, loss);
    swap_gradients(check);
    tape->stats = stats;
    for (struct input *input = check->inputs; input < check->inputs + check->input_count; input++) {
        if (context->status == WF_OK)
            read_input(check, input);
        weft_storage_drop_handle(context, input->gradient_storage);
        weft_storage_unreference(context, input->gradient_storage);
    }
    return context->status;
}

// ---- One comparison. After an error on the context, its results mean nothing.

static struct measurement measure(struct check *check, const struct input *input, struct range scalars, double sign,
                                  uint64_t rounding)
{
    struct probe probe = {input->slot->storage, scalars, input->direction, sign * input->step, rounding};
    struct measurement result = {0};
    if (check->reference.context->status == WF_OK)
        weft_reference_run(&check->reference, &probe, &result);
    return result;
}

static struct comparison project(const struct input *input, struct range scalars, double reference)
{
    struct comparison comparison = {.reference = reference};
    for (int64_t k = scalars.begin; k < scalars.end; k++) {
        comparison.gradient += input->gradient[k] * input->direction[k];
        comparison.size = hypot(comparison.size, input->gradient[k] * input->direction[k]);
    }
    comparison.size = fmax(comparison.size, fabs(reference));
    return comparison;
}

// Infinite if either is not finite.
static double distance(double a, double b)
{
    return isfinite(a - b) ? fabs(a - b) : INFINITY;
}

static wf_verdict find_cause(struct check *check, const struct input *input, struct range scalars, double slope,
                             double error)
{
    if (MARGIN * distance(measure(check, input, scalars, -1, 0).slope, slope) >= error)
        return WF_VERDICT_KINK;
    for (uint64_t rounding = 1; rounding <= ROUNDINGS; rounding++)
        if (MARGIN * distance(measure(check, input, scalars, 1, rounding).slope, slope) >= error)
            return WF_VERDICT_ROUNDING;
    return WF_VERDICT_WRONG;
}

// An error that is small only beside the largest entry, as where terms cancel, must have an innocent cause.
static struct comparison compare(struct check *check, const struct input *input, struct range scalars)
{
    struct measurement found = measure(check, input, scalars, 1, 0);
    check->report.loss = found.loss;
    bool is_half = found.coarsest == WF_SCALAR_F16, is_float = found.coarsest == WF_SCALAR_F32;
    double tolerance = check->options.tolerance > 0 ? check->options.tolerance
                       : is_half                    ? 1e-2
                       : is_float                   ? 1e-4
                                                    : 1e-10;
    double underflow = is_half ? 0x1p-22 : is_float ? FLT_MIN : DBL_MIN;
    struct comparison comparison = project(input, scalars, found.slope);
    double error = distance(comparison.gradient, found.slope);
    if (isfinite(error) && error <= tolerance * comparison.size + underflow)
        return comparison;
    comparison.verdict = find_cause(check, input, scalars, found.slope, error);
    if (comparison.verdict != WF_VERDICT_WRONG && error <= tolerance * check->largest + sqrt(input->step))
        comparison.verdict = WF_VERDICT_AGREES;
    return comparison;
}

// ---- The report

// Halves the scalars until one is left, each time keeping the half with more of the error.
static int64_t narrow_down(struct check *check, const struct input *input, struct range scalars,
                           struct comparison *comparison)
{
    while (range_size(scalars) > 1) {
        struct comparison halves[2];
        struct range pieces[2];
        for (int k = 0; k < 2; k++) {
            pieces[k] = range_piece(range_size(scalars), k, 2);
            pieces[k] = (struct range){scalars.begin + pieces[k].begin, scalars.begin + pieces[k].end};
            halves[k] = project(input, pieces[k], measure(check, input, pieces[k], 1, 0).slope);
        }
        int worse =
            distance(halves[1].gradient, halves[1].reference) > distance(halves[0].gradient, halves[0].reference);
        scalars = pieces[worse];
        halves[worse].verdict = comparison->verdict;
        *comparison = halves[worse];
    }
    return scalars.begin;
}

static void name_array(wf_gradcheck_report *report, const wf_tape *tape, const struct slot *slot)
{
    const struct link *arrays = &tape->context->arrays;
    for (const struct link *link = arrays->previous; link != arrays; link = link->previous)
        if (LINKED(link, wf_array, link)->storage == slot->storage)
            report->array = LINKED(link, wf_array, link);
    report->name = NULL;
    for (const struct step *step = tape->first_step; step && !report->name; step = step->next)
        for (int k = step->operand_count - 1; k >= 0; k--)
            report->name = step->operands[k].slot == slot ? step->operands[k].name : report->name;
    report->name = report->name ? report->name : "";
}

static void check_scalars(struct check *check, const struct input *input, struct range scalars)
{
    wf_gradcheck_report *report = &check->report;
    struct comparison comparison = compare(check, input, scalars);
    bool is_first = report->comparisons++ == 0;
    if (comparison.verdict < report->verdict)
        return;
    bool is_entry = range_size(scalars) == 1 || comparison.verdict != WF_VERDICT_AGREES;
    int64_t scalar = is_entry ? narrow_down(check, input, scalars, &comparison) : -1;
    double error = distance(comparison.gradient, comparison.reference),
           weight = is_entry ? input->direction[scalar] : 1;
    error = error > 0 && isfinite(error) ? error / comparison.size : error;
    if (!is_first && comparison.verdict == report->verdict && error <= report->error)
        return;
    int64_t each = weft_scalars_in(input->slot->storage->root.dtype);
    name_array(report, check->reference.tape, input->slot);
    report->verdict = comparison.verdict;
    report->element = is_entry ? scalar / each : -1;
    report->component = is_entry ? (int)(scalar % each) : 0;
    report->gradient = comparison.gradient / weight;
    report->reference = comparison.reference / weight;
    report->error = error;
}

static void check_input(struct check *check, const struct input *input)
{
    if (input->count <= check->options.most_entries) {
        for (int64_t k = 0; k < input->count; k++) {
            input->direction[k] = 1;
            if (ir_is_real(weft_spot_in_layout(&input->slot->storage->root, k).scalar))
                check_scalars(check, input, (struct range){k, k + 1});
        }
        return;
    }
    for (int turn = 0; turn < check->options.directions && check->report.verdict != WF_VERDICT_WRONG; turn++) {
        for (int64_t k = 0; k < input->count; k++) {
            double draw = scrambled(++check->options.seed); // no entry gets much less weight than another
            input->direction[k] = (draw + copysign(1, draw)) / 2;
        }
        check_scalars(check, input, (struct range){0, input->count});
    }
}

static wf_status conclude(wf_context *context, const wf_gradcheck_report *report)
{
    static const char *const causes[] = {
        [WF_VERDICT_KINK] = "cannot be confirmed, since the loss has no finite derivative there",
        [WF_VERDICT_ROUNDING] = "cannot be confirmed, since rounding or the order of threads changes it as much",
        [WF_VERDICT_WRONG] = "is wrong"};
    if (context->status != WF_OK || report->verdict == WF_VERDICT_AGREES)
        return context->status;
    return weft_fail(context, WF_ERROR_CHECK,
                     "wf_gradcheck: the gradient by component %d of element %" PRId64
                     " of '%s' %s: it is %.12g, but differences give %.12g, a relative error of %.2g",
                     report->component, report->element, report->name, causes[report->verdict], report->gradient,
                     report->reference, report->error);
}

wf_status wf_gradcheck(wf_tape *tape, wf_array *loss, const wf_gradcheck_options *options, wf_gradcheck_report *report)
{
    struct check check = {.options = options ? *options : (wf_gradcheck_options){0}};
    if (report)
        *report = (wf_gradcheck_report){.verdict = WF_VERDICT_WRONG, .name = "", .error = NAN};
    if (!tape && loss)
        weft_report(loss->context, WF_ERROR_ARGUMENT, "wf_gradcheck: the tape is NULL");
    if (!tape)
        return array_status(loss);
    TRY(weft_tape_check_idle("wf_gradcheck", tape));
    if (!(check.options.tolerance >= 0) || check.options.most_entries < -1 || check.options.directions < 0)
        return weft_fail(tape->context, WF_ERROR_ARGUMENT, "wf_gradcheck: an option is negative");
    check.options.most_entries = check.options.most_entries ? larger(check.options.most_entries, 0) : DEFAULT_ENTRIES;
    check.options.directions = check.options.directions ? check.options.directions : DEFAULT_DIRECTIONS;
    check.report.name = "";
    if (weft_reference_open(&check.reference, tape, loss) == WF_OK && find_gradients(&check, tape, loss) == WF_OK)
        for (int k = 0; k < check.input_count; k++)
            check_input(&check, &check.inputs[k]);
    weft_reference_close(&check.reference);
    if (report && tape->context->status == WF_OK)
        *report = check.report;
    return conclude(tape->context, &check.report);
}
