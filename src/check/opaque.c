// Runs a hand-written step on the reference device. Its function can only be called, in its own precision, so the moves
// of its results come from extrapolated differences along the moves of its inputs.
#include "check/extrapolate.h"
#include "check/reference.h"

#include <string.h>

// The line's inputs and results are the scalars of the operands that have any, one operand after another.
struct opaque {
    struct line line;
    struct reference *reference;
    const struct step *step;
    struct image *const *images;
    struct heap heap;
    char *copies[WF_MAX_ARRAYS];
    bool has_failed;
};

static int64_t inputs_in(const struct operand *operand)
{
    bool is_input = !range_is_empty(operand->read) && !(operand->flags & OPERAND_ACCUMULATES);
    return is_input && operand->array->is_real ? layout_scalars(&operand->array->layout) : 0;
}

static int64_t results_in(const struct operand *operand)
{
    return range_is_empty(operand->write) ? 0 : layout_scalars(&operand->array->layout);
}

static struct spot spot_in_copy(const struct operand *operand, int64_t scalar)
{
    struct spot spot = weft_spot_in_layout(&operand->array->layout, scalar);
    return (struct spot){spot.offset - operand->array->layout.offset, spot.scalar};
}

// What the step only adds to starts from zero, so that the sum can be made exactly.
static void evaluate(struct line *line, const double *inputs, double *results)
{
    struct opaque *self = (struct opaque *)line;
    const struct operand *operands = self->step->operands;
    for (int k = 0; k < self->step->operand_count; k++) {
        const wf_array *array = operands[k].array;
        memcpy(self->copies[k], self->images[k]->bytes + array->range.begin, array_bytes(array));
        for (int64_t i = 0, count = inputs_in(&operands[k]); i < count; i++)
            weft_write_real(self->copies[k], spot_in_copy(&operands[k], i), *inputs++);
        for (int64_t i = 0, count = inputs_in(&operands[k]) ? 0 : results_in(&operands[k]); i < count; i++)
            weft_write_real(self->copies[k], spot_in_copy(&operands[k], i), 0);
    }
    self->has_failed = !self->step->type->run_on_copies(self->reference->context, self->step, self->copies);
    for (int k = 0; k < self->step->operand_count; k++)
        for (int64_t i = 0, count = results_in(&operands[k]); i < count; i++)
            *results++ = self->has_failed ? NAN : weft_read_real(self->copies[k], spot_in_copy(&operands[k], i));
}

static void note_type(struct line *line, wf_scalar scalar)
{
    if (ir_is_real(scalar) && scalar < line->coarsest)
        line->coarsest = scalar;
}

// Returns whether any has moved.
static bool gather_inputs(struct opaque *self, int operand, int64_t first)
{
    struct line *line = &self->line;
    const struct layout *layout = &self->step->operands[operand].array->layout;
    int64_t count = inputs_in(&self->step->operands[operand]);
    struct number number;
    weft_number_start(&number, WF_SCALAR_F64);
    double largest = 0;
    bool has_moved = false;
    for (int64_t k = first; k < first + count; k++) {
        struct spot spot = weft_spot_in_layout(layout, k - first);
        if (!ir_is_real(spot.scalar))
            continue;
        weft_image_read(self->images[operand], spot.offset, spot.scalar, &number);
        line->point[k] = mpfr_get_d(number.value, MPFR_RNDN);
        line->direction[k] = isfinite(line->point[k]) ? weft_number_move(&number) : 0;
        largest = isfinite(line->point[k]) ? fmax(largest, fabs(line->point[k])) : largest;
        has_moved |= line->direction[k] != 0;
        note_type(line, line->direction[k] != 0 ? spot.scalar : WF_SCALAR_F64);
    }
    for (int64_t k = first; k < first + count; k++)
        line->typical[k] = largest > 0 ? largest : 1;
    for (int64_t k = 0; k < results_in(&self->step->operands[operand]) && k < weft_scalars_in(layout->dtype); k++)
        note_type(line, weft_spot_in_element(layout->dtype, k).scalar);
    return has_moved;
}

// A run with rounding gives each move the error that its estimate may have.
static void scatter_results(struct opaque *self, int index, const struct slope *slopes)
{
    const struct operand *operand = &self->step->operands[index];
    struct arithmetic *arithmetic = &self->reference->arithmetic;
    struct number number, held;
    weft_number_start(&number, WF_SCALAR_F64);
    weft_number_start(&held, WF_SCALAR_F64);
    for (int64_t k = 0, count = results_in(operand); k < count; k++) {
        struct spot spot = weft_spot_in_layout(&operand->array->layout, k);
        weft_number_load(&number, spot.scalar, self->copies[index] + spot_in_copy(operand, k).offset);
        double move = slopes[k].value + slopes[k].jump;
        if (arithmetic->rounding && !slopes[k].is_flat)
            move += slopes[k].error * scrambled(++arithmetic->draws);
        number.is_moved = ir_is_real(spot.scalar) && move != 0;
        if (number.is_moved)
            mpfr_add_d(number.moved, number.value, move, MPFR_RNDN);
        if (ir_is_real(spot.scalar) && (operand->flags & OPERAND_ACCUMULATES)) {
            weft_image_read(self->images[index], spot.offset, spot.scalar, &held);
            weft_number_apply(arithmetic, OP_ADD, &number, (const struct number *[]){&number, &held});
        }
        weft_image_write(self->images[index], arithmetic, spot.offset, spot.scalar, &number);
    }
}

static wf_status run(struct opaque *self)
{
    wf_context *context = self->reference->context;
    const struct step *step = self->step;
    struct line *line = &self->line;
    for (int k = 0; k < step->operand_count; k++) {
        self->copies[k] = weft_heap_allocate(context, &self->heap, array_bytes(step->operands[k].array), 1);
        line->input_count += inputs_in(&step->operands[k]);
        line->result_count += results_in(&step->operands[k]);
    }
    double **lists[] = {&line->point, &line->direction, &line->typical, &line->centre};
    for (int k = 0; k < 4; k++)
        *lists[k] = weft_heap_allocate(context, &self->heap, (size_t)(k < 3 ? line->input_count : line->result_count),
                                       sizeof(double));
    struct slope *slopes = weft_heap_allocate(context, &self->heap, (size_t)line->result_count, sizeof *slopes);
    TRY(context->status);
    bool has_moved = false;
    int64_t first = 0;
    for (int k = 0; k < step->operand_count; first += inputs_in(&step->operands[k++]))
        has_moved |= gather_inputs(self, k, first);
    evaluate(line, line->point, line->centre);
    if (has_moved && !self->has_failed && step_has_slopes(step)) {
        if (!weft_extrapolate(line, slopes))
            return weft_fail(context, WF_ERROR_MEMORY, "%s: out of memory", self->reference->function);
        evaluate(line, line->point, line->centre); // the copies then hold the results
    }
    if (self->has_failed)
        return weft_fail(context, WF_ERROR_KERNEL, "%s: the forward function of %s failed when it was run again",
                         self->reference->function, step->name);
    for (int k = 0; k < step->operand_count; slopes += results_in(&step->operands[k++]))
        scatter_results(self, k, slopes);
    return WF_OK;
}

void weft_run_opaque(struct reference *reference, const struct step *step, struct image *const *images)
{
    struct opaque self = {{.evaluate = evaluate, .coarsest = WF_SCALAR_F64}, reference, step, .images = images};
    run(&self);
    weft_heap_clear(reference->context, &self.heap);
}
