// Runs a tape on the reference device, from its first contents.
#include "check/reference.h"

#include "solve/solve.h"

#define LEAST_SCALE 0x1p-40

struct holding *weft_reference_find(const struct reference *reference, const struct storage *storage)
{
    return &reference->holdings[weft_map_find(&reference->positions, (intptr_t)storage) - 1];
}

static void set_number(void *cell, wf_scalar type, uint64_t bits)
{
    struct number *number = cell;
    weft_number_start(number, type);
    weft_number_load(number, ir_is_real(type) ? WF_SCALAR_F64 : WF_SCALAR_I64, &bits);
    number->type = type;
}

const struct program *weft_reference_program(struct reference *reference, const wf_kernel *kernel)
{
    struct program *program = reference->programs;
    while (program && program->kernel != kernel)
        program = program->next;
    if (program)
        return program;
    program = weft_program_read(reference->context, &reference->heap, kernel, kernel->source,
                                (struct cell_type){sizeof(struct number), set_number});
    if (program) {
        program->next = reference->programs;
        reference->programs = program;
    }
    return program;
}

// A hand-written step has too few digits for a solve around it to converge as far as it must.
static wf_status admit_steps(struct reference *reference, const wf_tape *tape, bool is_in_solve)
{
    for (const struct step *step = tape->first_step; step; step = step->next) {
        bool is_launch = step->type == &weft_launch_type, is_solve = step->type == &weft_solve_type;
        bool is_opaque = !is_launch && !is_solve && !step->type->define;
        if (is_opaque && (is_in_solve || !step->type->run_on_copies))
            return weft_fail(reference->context, WF_ERROR_TAPE, "%s: the reference device cannot run the step %s%s",
                             reference->function, step->name, is_in_solve ? " within a solve" : "");
        if (is_solve)
            TRY(admit_steps(reference, ((const struct solve *)step)->operation.tape, true));
        reference->has_opaque_steps |= is_opaque && step_has_slopes(step);
        if (!is_in_solve)
            reference->work += is_launch ? (double)((const struct launch *)step)->threads + 1 : 1;
    }
    return WF_OK;
}

wf_status weft_reference_open(struct reference *reference, const char *function, wf_tape *tape, const wf_array *output)
{
    wf_context *context = tape->context;
    *reference = (struct reference){context, function, tape, output, .progress = weft_progress_begin(function)};
    if (tape->needs_replay)
        return weft_fail(context, WF_ERROR_TAPE, "%s: %s", function, tape->needs_replay);
    TRY(weft_suspend_budget(tape));
    int64_t count = 0;
    for (const struct slot *slot = tape->slots; slot; slot = slot->next)
        count++;
    reference->holdings = reference_allocate(reference, count, sizeof *reference->holdings);
    for (const struct slot *slot = tape->slots; slot; slot = slot->next) {
        int64_t *position = weft_map_enter(context, &reference->positions, (intptr_t)slot->storage);
        if (!position || !reference->holdings)
            return WF_ERROR_MEMORY;
        struct holding *holding = &reference->holdings[reference->holding_count];
        *position = ++reference->holding_count;
        holding->slot = slot;
        TRY(weft_fetch_first_contents(reference, holding));
    }
    return admit_steps(reference, tape, false);
}

void weft_reference_rewind(struct reference *reference)
{
    for (int64_t k = 0; k < reference->holding_count; k++)
        weft_image_close(&reference->holdings[k].image);
}

void weft_reference_close(struct reference *reference)
{
    weft_resume_budget(reference->tape);
    weft_progress_end(&reference->progress);
    weft_reference_rewind(reference);
    weft_map_clear(reference->context, &reference->positions);
    weft_heap_clear(reference->context, &reference->heap);
    mpfr_free_cache2(MPFR_FREE_LOCAL_CACHE);
}

struct image *weft_reference_image(struct reference *reference, const struct storage *storage)
{
    struct holding *holding = weft_reference_find(reference, storage);
    if (!holding->image.context)
        weft_image_open(reference->context, &holding->image, storage->size, holding->first);
    return holding->image.context ? &holding->image : NULL;
}

double weft_step_size(const struct layout *layout, const char *bytes)
{
    double scale = 0;
    for (int64_t k = 0, count = layout_scalars(layout); k < count; k++) {
        double value = weft_read_real(bytes, weft_spot_in_layout(layout, k));
        scale = isfinite(value) ? fmax(scale, fabs(value)) : scale;
    }
    return ldexp(1, (scale > 0 ? ilogb(fmax(scale, LEAST_SCALE)) : 0) + STEP_EXPONENT);
}

void weft_reference_move(struct reference *reference, const struct probe *probe, struct range scalars,
                         struct manner manner)
{
    struct image *image = weft_reference_image(reference, probe->storage);
    for (int64_t k = scalars.begin; image && k < scalars.end; k++) {
        struct spot spot = weft_spot_in_layout(probe->layout, k);
        struct number *number = ir_is_real(spot.scalar) ? weft_image_number(image, spot.offset, spot.scalar) : NULL;
        if (!number)
            continue;
        mpfr_add_d(number->moved, number_moved(number), signed_step(probe->step, manner) * probe->direction[k],
                   MPFR_RNDN);
        number->is_moved = true;
        weft_number_settle(&reference->arithmetic, number, spot.scalar);
    }
}

void weft_reference_step(struct reference *reference, const struct step *step)
{
    struct image *images[WF_MAX_ARRAYS];
    for (int k = 0; k < step->operand_count; k++)
        images[k] = weft_reference_image(reference, step->operands[k].array->storage);
    weft_reference_step_on(reference, step, images);
}

void weft_reference_step_on(struct reference *reference, const struct step *step, struct image *const *images)
{
    if (reference->context->status != WF_OK)
        return;
    if (step->type == &weft_launch_type) {
        const struct launch *launch = (const struct launch *)step;
        const struct program *program = weft_reference_program(reference, launch->kernel);
        if (program)
            weft_interpret(reference, program, launch, images);
    } else if (step->type == &weft_solve_type) {
        weft_reference_solve(reference, step, images);
    } else {
        (step->type->define ? weft_calculate : weft_run_opaque)(reference, step, images);
    }
    progress_add(&reference->progress, 1);
}

void weft_reference_leave(struct reference *reference, const struct step *step)
{
    for (int k = 0; k < step->operand_count; k++) {
        const struct slot *slot = step->operands[k].slot;
        if (slot->last_step == step && slot->storage != reference->output->storage)
            weft_image_close(&weft_reference_find(reference, slot->storage)->image);
    }
}

void weft_reference_finish(struct reference *reference)
{
    for (const struct step *step = reference->tape->first_step; step && reference->context->status == WF_OK;
         step = step->next) {
        weft_reference_step(reference, step);
        weft_reference_leave(reference, step);
    }
}

void weft_reference_run(struct reference *reference, const struct probe *probe, struct range scalars,
                        struct manner manner)
{
    weft_reference_rewind(reference);
    weft_arithmetic_start(&reference->arithmetic, manner.rounding);
    weft_reference_move(reference, probe, scalars, manner);
    weft_reference_finish(reference);
}

void weft_reference_output(struct reference *reference, int64_t scalar, struct number *number)
{
    const struct image *image = weft_reference_image(reference, reference->output->storage);
    struct spot spot = weft_spot_in_layout(&reference->output->layout, scalar);
    weft_number_start(number, spot.scalar);
    if (image && ir_is_real(spot.scalar))
        weft_image_read(image, spot.offset, spot.scalar, number);
}

double weft_reference_slope(struct reference *reference, const struct probe *probe, struct manner manner,
                            int64_t scalar, double *value)
{
    struct number number;
    weft_reference_output(reference, scalar, &number);
    *value = mpfr_get_d(number.value, MPFR_RNDN);
    return weft_number_move(&number) / signed_step(probe->step, manner);
}
