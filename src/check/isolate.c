// Checks launches one at a time.
//
// An adjoint turns the gradient by what a launch wrote into that by what it read. So the second is the gradient of a
// small problem: the launch's results, weighted by the first. The launch runs on the very values that its adjoint saw,
// so neither other launches nor a simulation's sensitivity can hide a fault or feign one.
#include "check/capture.h"
#include "check/check.h"

#include <string.h>

// Gradients are captured for this many bytes' worth of launches in each backward pass.
#define MOST_CAPTURED ((size_t)256 << 20)

// One entry's error is diluted in a random direction, so this fraction of the tolerance calls for a closer look.
#define SUSPICIOUS (1.0 / 16)

// The most by which two entries of a direction are scaled apart.
#define MOST_WEIGHT 0x1p40

// The elements that a launch reads of one array.
struct source {
    struct claim claim;
    struct trial *trial;
    int operand;
    struct layout layout;
    struct probe probe;
};

struct trial {
    struct check *check;
    const struct step *step;
    const struct captured_operand *captured;
    struct image *images[WF_MAX_ARRAYS];
    char *old[WF_MAX_ARRAYS]; // the written ranges before the launch, since integers are written in place
    struct source sources[WF_MAX_ARRAYS];
    int source_count;
    struct heap heap;
};

static void *allocate(struct trial *self, int64_t count, size_t size)
{
    return weft_heap_allocate(self->check->reference.context, &self->heap, (size_t)count, size);
}

static void rewind_launch(struct trial *self, uint64_t rounding)
{
    for (int k = 0; k < self->step->operand_count; k++) {
        struct range write = self->step->operands[k].write;
        weft_image_settle(self->images[k], false);
        if (!range_is_empty(write))
            memcpy(self->images[k]->bytes + write.begin, self->old[k], (size_t)range_size(write));
    }
    weft_arithmetic_start(&self->check->reference.arithmetic, rounding);
}

// Returns how far the weighted results move.
static double run_launch(struct trial *self)
{
    struct reference *reference = &self->check->reference;
    double done = reference->progress.done, move = 0;
    weft_reference_step(reference, self->step);
    reference->progress.done = done;
    for (int k = 0; k < self->step->operand_count; k++)
        if (self->captured[k].taken)
            move += weft_image_weigh(self->images[k], self->captured[k].taken, weft_touched_range(self->step, k));
    return move;
}

static double measure(struct claim *claim, struct range scalars, struct manner manner)
{
    struct source *source = (struct source *)claim;
    rewind_launch(source->trial, manner.rounding);
    weft_reference_move(&source->trial->check->reference, &source->probe, scalars, manner);
    return run_launch(source->trial) / signed_step(source->probe.step, manner);
}

// ---- Setting up

static struct layout elements_in(const struct operand *operand, struct range range)
{
    wf_dtype dtype = operand->array->layout.dtype;
    struct layout layout = weft_packed_layout(dtype, WF_SHAPE(range_size(range) / (int64_t)dtype->size));
    layout.offset = range.begin;
    return layout;
}

// A gradient that is already not finite says nothing about this launch.
static bool takes_finite_gradients(const struct trial *self)
{
    for (int k = 0; k < self->step->operand_count; k++) {
        const struct operand *operand = &self->step->operands[k];
        struct layout layout = elements_in(operand, operand->write);
        layout.offset -= weft_touched_range(self->step, k).begin;
        for (int64_t i = 0, count = self->captured[k].taken ? layout_scalars(&layout) : 0; i < count; i++)
            if (!isfinite(weft_read_real(self->captured[k].taken, weft_spot_in_layout(&layout, i))))
                return false;
    }
    return true;
}

// The adjoint owes no gradient to what the tape knows to carry none, and a move here would reach that too.
static bool can_move(const struct step *step, int index)
{
    const struct operand *operand = &step->operands[index];
    for (int k = 0; k < step->operand_count; k++) {
        const struct operand *other = &step->operands[k];
        if (other->slot == operand->slot && ((range_meets(other->read, operand->read) && !(step->sources & bit(k))) ||
                                             (range_meets(other->write, operand->read) && !(step->targets & bit(k)))))
            return false;
    }
    return true;
}

static void add_source(struct trial *self, int index)
{
    const struct operand *operand = &self->step->operands[index];
    struct source *source = &self->sources[self->source_count];
    struct layout layout = elements_in(operand, operand->read);
    int64_t count = layout_scalars(&layout);
    double *gradient = allocate(self, count, sizeof(double)), *direction = allocate(self, count, sizeof(double));
    if (!gradient || !direction)
        return;
    struct probe probe = {operand->array->storage, &source->layout, direction,
                          weft_step_size(&layout, self->images[index]->bytes)};
    double scale = ldexp(probe.step, -STEP_EXPONENT);
    *source = (struct source){{measure, count, gradient, direction, NULL}, self, index, layout, probe};
    for (int64_t k = 0; k < count; k++) {
        struct spot spot = weft_spot_in_layout(&layout, k);
        gradient[k] =
            weft_read_real(self->captured[index].given, (struct spot){spot.offset - layout.offset, spot.scalar});
        // An opaque step is differenced best if each input moves in proportion to itself.
        double size = self->step->is_launch ? 1 : weft_read_real(self->images[index]->bytes, spot) / scale;
        direction[k] =
            random_weight(&self->check->options.seed) * (fabs(size) > 1 / MOST_WEIGHT && isfinite(size) ? size : 1);
    }
    self->source_count++;
}

static wf_status set_up(struct trial *self)
{
    const struct step *step = self->step;
    struct reference *reference = &self->check->reference;
    for (int k = 0; k < step->operand_count; k++) {
        const struct operand *operand = &step->operands[k];
        struct image *image = self->images[k] = weft_reference_image(reference, operand->array->storage);
        if (!image)
            return WF_ERROR_MEMORY;
        if (self->captured[k].contents)
            memcpy(image->bytes + operand->read.begin, self->captured[k].contents, (size_t)range_size(operand->read));
    }
    for (int k = 0; k < step->operand_count; k++) {
        struct range write = step->operands[k].write;
        self->old[k] = allocate(self, range_size(write), 1);
        if (self->old[k] && !range_is_empty(write))
            memcpy(self->old[k], self->images[k]->bytes + write.begin, (size_t)range_size(write));
        if ((step->sources & bit(k)) && can_move(step, k))
            add_source(self, k);
    }
    return reference->context->status;
}

// ---- Judging

// Moves all the sources in one run, which most launches pass.
static bool passes_screening(struct trial *self)
{
    struct comparison parts[WF_MAX_ARRAYS], whole = {0};
    double move = INFINITY;
    for (int k = 0; k < self->source_count; k++) {
        const struct source *source = &self->sources[k];
        parts[k] = weft_claim_project(&source->claim, (struct range){0, source->claim.count}, 0);
        move = parts[k].size > 0 ? fmin(move, parts[k].size * source->probe.step) : move;
    }
    rewind_launch(self, 0);
    double unit = self->sources[0].probe.step;
    for (int k = 0; k < self->source_count; k++) {
        struct probe probe = self->sources[k].probe;
        probe.step = fmax(fmin(probe.step, move / parts[k].size), probe.step / MOST_WEIGHT);
        weft_reference_move(&self->check->reference, &probe, (struct range){0, self->sources[k].claim.count},
                            (struct manner){0});
        whole.gradient += parts[k].gradient * (probe.step / unit);
        whole.size = hypot(whole.size, parts[k].size * (probe.step / unit));
    }
    whole.reference = run_launch(self) / unit;
    return weft_check_agrees(self->check, whole, SUSPICIOUS);
}

static bool calls_rule(const struct block *block)
{
    for (const struct instruction *next = block->instructions; next < block->instructions + block->length; next++)
        for (int b = 0; b < encoded_block_count(next->opcode); b++)
            if (next->opcode == IR_CUSTOM || calls_rule(&next->blocks[b]))
                return true;
    return false;
}

// Whether it is a launch that calls a function with a WF_ADJOINT.
static bool has_rule(struct reference *reference, const struct step *step)
{
    const struct program *program =
        step->is_launch ? weft_reference_program(reference, ((const struct launch *)step)->kernel) : NULL;
    return program && calls_rule(&program->body);
}

static void report_launch(struct check *check, const struct step *step)
{
    wf_gradcheck_report *report = &check->report;
    const wf_kernel *kernel = step->is_launch ? ((const struct launch *)step)->kernel : NULL;
    report->kernel = step->name;
    report->file = kernel ? kernel->file : NULL;
    report->line = kernel ? kernel->line : 0;
    report->launch = report->call = 0;
    for (const struct step *earlier = step; earlier; earlier = earlier->previous) {
        report->launch += earlier->is_launch;
        report->call += earlier->type == step->type && earlier->name == step->name;
    }
    check->has_rule = has_rule(&check->reference, step);
}

static void report_source(const struct source *source, wf_verdict verdict, int64_t scalar, struct comparison comparison)
{
    const struct step *step = source->trial->step;
    const struct operand *operand = &step->operands[source->operand];
    struct check *check = source->trial->check;
    wf_gradcheck_report *report = &check->report;
    report_launch(check, step);
    report->verdict = verdict;
    const struct link *handles = &check->reference.context->arrays;
    report->array = NULL;
    for (const struct link *link = handles->next; link != handles; link = link->next)
        report->array = link == &operand->array->link ? operand->array : report->array;
    report->name = operand->name;
    report->row = check->pullback.row;
    weft_report_entry(report, &source->layout, scalar, comparison);
    report->element += (operand->read.begin - operand->array->layout.offset) / (int64_t)source->layout.dtype->size;
}

// The verdict is that of the entry with most of the error.
static bool find_fault(struct source *source, wf_verdict wanted)
{
    struct claim *claim = &source->claim;
    const struct check *check = source->trial->check;
    struct range scalars = {0, claim->count};
    struct comparison comparison = weft_claim_project(claim, scalars, measure(claim, scalars, (struct manner){0}));
    if (weft_check_agrees(check, comparison, SUSPICIOUS))
        return false;
    // A kink in one entry must not excuse a wrong rule in the others.
    wf_verdict cause = weft_claim_find_cause(claim, scalars, comparison);
    if (cause == WF_VERDICT_ROUNDING || (cause == WF_VERDICT_WRONG && wanted == WF_VERDICT_KINK))
        return false;
    int64_t scalar = weft_claim_narrow_down(claim, scalars, &comparison);
    claim->direction[scalar] = 1;
    scalars = (struct range){scalar, scalar + 1};
    comparison = weft_claim_project(claim, scalars, measure(claim, scalars, (struct manner){0}));
    if (weft_check_agrees(check, comparison, 1) || weft_claim_find_cause(claim, scalars, comparison) != wanted)
        return false;
    report_source(source, wanted, scalar, comparison);
    return true;
}

// Leaves the images as they were before the launch, or, if it returns with `has_run` set, as they are after it.
static bool try_launch(struct trial *self, wf_verdict wanted, bool *has_run)
{
    if (!takes_finite_gradients(self) || set_up(self) != WF_OK || self->source_count == 0)
        return false;
    *has_run = self->step->is_launch && passes_screening(self);
    for (int k = 0; !*has_run && k < self->source_count; k++)
        if (find_fault(&self->sources[k], wanted))
            return true;
    if (!*has_run)
        rewind_launch(self, 0);
    return false;
}

// ---- The walk along the tape

static const struct step *next_to_try(struct reference *reference, const struct step *step, bool only_hand_written)
{
    for (; step; step = step->next)
        if (step->has_adjoint && step->sources &&
            (step->is_launch ? !only_hand_written || has_rule(reference, step) : step->type->run_on_copies != NULL))
            return step;
    return NULL;
}

// Runs one step and rounds its results to their types, having tried it if it was captured.
static bool pass_through(struct check *check, const struct step *step, const struct captures *captures,
                         wf_verdict wanted)
{
    struct reference *reference = &check->reference;
    struct trial trial = {.check = check, .step = step, .captured = weft_captures_find(captures, step)};
    bool has_run = false, is_at_fault = trial.captured && try_launch(&trial, wanted, &has_run);
    weft_heap_clear(reference->context, &trial.heap);
    if (has_run)
        progress_add(&reference->progress, (double)((const struct launch *)step)->threads + 1);
    else if (!is_at_fault)
        weft_reference_step(reference, step);
    for (int k = 0; k < step->operand_count && reference->context->status == WF_OK; k++)
        weft_image_settle(&weft_reference_find(reference, step->operands[k].array->storage)->image, true);
    weft_reference_leave(reference, step);
    return is_at_fault;
}

bool weft_isolate_launches(struct check *check, bool only_hand_written, wf_verdict wanted)
{
    struct reference *reference = &check->reference;
    struct captures captures = {.reference = reference};
    const struct step *step = reference->tape->first_step, *next = next_to_try(reference, step, only_hand_written);
    progress_stage(&reference->progress, "checking each launch", reference->work);
    weft_reference_rewind(reference);
    weft_arithmetic_start(&reference->arithmetic, 0);
    bool is_found = false;
    while (next && !is_found && reference->context->status == WF_OK) {
        const struct step *end = NULL;
        for (; next && captures.bytes < MOST_CAPTURED; next = next_to_try(reference, end, only_hand_written)) {
            weft_captures_add(&captures, next);
            end = next->next;
        }
        weft_captures_fill(&captures, &check->pullback);
        for (; step && step != end && !is_found && reference->context->status == WF_OK; step = step->next)
            is_found = pass_through(check, step, &captures, wanted);
        weft_captures_clear(&captures);
    }
    return is_found;
}
