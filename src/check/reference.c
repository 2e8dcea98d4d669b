// Runs a whole tape on the reference device, from its first contents.
#include "check/reference.h"

#include <string.h>

struct holding *weft_reference_find(const struct reference *reference, const struct storage *storage)
{
    return &reference->holdings[weft_map_find(&reference->positions, (intptr_t)storage) - 1];
}

static void fetch(wf_context *context, char *bytes, const struct buffer *buffer, struct range range)
{
    if (buffer && !range_is_empty(range))
        weft_transfer_bytes(context, bytes, buffer->is_blank ? NULL : buffer->bytes, range);
}

static wf_status copy_first_contents(struct reference *reference, struct holding *holding)
{
    wf_context *context = reference->context;
    const struct slot *slot = holding->slot;
    const struct storage *storage = slot->storage;
    if (slot->is_disturbed || (slot->writes != storage->writes && !range_contains(slot->changed, slot->input)))
        return weft_fail(context, WF_ERROR_TAPE,
                         "wf_gradcheck: an array that the tape reads was written %s, so the tape cannot be run again",
                         slot->is_disturbed ? "unrecorded during the recording" : "after it ended");
    if (range_is_empty(slot->input) && !slot->is_marked)
        return WF_OK;
    holding->first = weft_heap_allocate(context, &reference->heap, (size_t)storage->size, 1);
    if (!holding->first)
        return WF_ERROR_MEMORY;
    if (storage->wrapping)
        weft_copy_region(context, holding->first, wrapped_memory(storage->wrapping, &storage->root), &storage->root);
    else
        fetch(context, holding->first, storage->buffer, (struct range){0, storage->size});
    struct buffer *old = slot->first.buffer;
    if (old) {
        weft_buffer_seek(old, slot->first.version);
        fetch(context, holding->first, old, slot->changed);
        weft_buffer_seek(old, buffer_version(old));
    }
    return WF_OK;
}

static void set_number(void *cell, wf_scalar type, uint64_t bits)
{
    struct number *number = cell;
    weft_number_start(number, type);
    weft_number_load(number, ir_is_real(type) ? WF_SCALAR_F64 : WF_SCALAR_I64, &bits);
    number->type = type;
}

static const struct program *program_of(struct reference *reference, const wf_kernel *kernel)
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

wf_status weft_reference_open(struct reference *reference, const wf_tape *tape, const wf_array *loss)
{
    wf_context *context = tape->context;
    *reference = (struct reference){.context = context, .tape = tape, .loss = loss};
    size_t count = 0;
    for (const struct slot *slot = tape->slots; slot; slot = slot->next)
        count++;
    reference->holdings = weft_heap_allocate(context, &reference->heap, count, sizeof *reference->holdings);
    for (const struct slot *slot = tape->slots; slot; slot = slot->next) {
        int64_t *position = weft_map_enter(context, &reference->positions, (intptr_t)slot->storage);
        if (!position || !reference->holdings)
            return WF_ERROR_MEMORY;
        struct holding *holding = &reference->holdings[reference->holding_count];
        *position = ++reference->holding_count;
        holding->slot = slot;
        TRY(copy_first_contents(reference, holding));
    }
    for (const struct step *step = tape->first_step; step; step = step->next)
        if (step->type != &weft_launch_type && !step->type->define)
            return weft_fail(context, WF_ERROR_TAPE, "wf_gradcheck: the reference device cannot run the step %s",
                             step->name);
    return WF_OK;
}

static void close_images(struct reference *reference)
{
    for (int64_t k = 0; k < reference->holding_count; k++)
        weft_image_close(&reference->holdings[k].image);
}

void weft_reference_close(struct reference *reference)
{
    close_images(reference);
    weft_map_clear(reference->context, &reference->positions);
    weft_heap_clear(reference->context, &reference->heap);
    mpfr_free_cache2(MPFR_FREE_LOCAL_CACHE);
}

// NULL leaves an error on the context.
static struct image *image_of(struct reference *reference, const struct storage *storage)
{
    struct holding *holding = weft_reference_find(reference, storage);
    struct image *image = &holding->image;
    if (image->context)
        return image;
    *image = (struct image){.context = reference->context, .size = storage->size};
    image->bytes = weft_heap_allocate(reference->context, &image->heap, (size_t)storage->size, 1);
    if (image->bytes && holding->first)
        memcpy(image->bytes, holding->first, (size_t)storage->size);
    return image->bytes ? image : NULL;
}

static wf_status move_inputs(struct reference *reference, const struct probe *probe)
{
    struct image *image = image_of(reference, probe->storage);
    for (int64_t k = probe->scalars.begin; image && k < probe->scalars.end; k++) {
        struct spot spot = weft_spot_in_layout(&probe->storage->root, k);
        struct number *number = ir_is_real(spot.scalar) ? weft_image_number(image, spot.offset, spot.scalar) : NULL;
        if (!number)
            continue;
        mpfr_add_d(number->moved, number->value, probe->step * probe->direction[k], MPFR_RNDN);
        number->is_moved = true;
        weft_number_settle(&reference->arithmetic, number, spot.scalar);
    }
    return reference->context->status;
}

static wf_status run_step(struct reference *reference, const struct step *step)
{
    struct image *images[WF_MAX_ARRAYS];
    for (int k = 0; k < step->operand_count; k++)
        images[k] = image_of(reference, step->operands[k].array->storage);
    TRY(reference->context->status);
    if (step->type == &weft_launch_type) {
        const struct launch *launch = (const struct launch *)step;
        const struct program *program = program_of(reference, launch->kernel);
        if (program)
            weft_interpret(reference, program, launch, images);
    } else {
        weft_calculate(reference, step, images);
    }
    for (int k = 0; k < step->operand_count; k++) {
        const struct slot *slot = step->operands[k].slot;
        if (slot->last_step == step && slot->storage != reference->loss->storage)
            weft_image_close(images[k]);
    }
    return reference->context->status;
}

wf_status weft_reference_run(struct reference *reference, const struct probe *probe, struct measurement *result)
{
    close_images(reference);
    weft_arithmetic_start(&reference->arithmetic, probe->rounding);
    TRY(move_inputs(reference, probe));
    for (const struct step *step = reference->tape->first_step; step; step = step->next)
        TRY(run_step(reference, step));
    const struct image *image = image_of(reference, reference->loss->storage);
    if (!image)
        return WF_ERROR_MEMORY;
    struct spot spot = weft_spot_in_layout(&reference->loss->layout, 0);
    struct number loss;
    weft_number_start(&loss, spot.scalar);
    weft_image_read(image, spot.offset, spot.scalar, &loss);
    mpfr_sub(loss.moved, number_moved(&loss), loss.value, MPFR_RNDN);
    mpfr_div_d(loss.moved, loss.moved, probe->step, MPFR_RNDN);
    *result = (struct measurement){mpfr_get_d(loss.value, MPFR_RNDN), mpfr_get_d(loss.moved, MPFR_RNDN),
                                   reference->arithmetic.coarsest};
    return WF_OK;
}
