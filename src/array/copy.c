// Fills, copies and writes, which are steps, and reads, which are not.
#include "tape/calculator.h"
#include "tape/tape.h"

#include <string.h>

// ---- From the host

struct put {
    struct step step;
    const char *elements; // NULL for zeros
    bool repeats;         // there is one element, for every position
};

static wf_status run_put(wf_context *context, struct step *step, struct step_call *call)
{
    const struct put *put = (const struct put *)step;
    const struct operand *target = &step->operands[0];
    struct buffer *buffer = call->bindings[0].data;
    if (!put->elements && operand_replaces_all(target) && !target->array->storage->wrapping) {
        buffer->is_blank = true;
        if (context->zeroes_at_once)
            buffer_contents(context, buffer);
        return WF_OK;
    }
    const struct layout *layout = &target->array->layout;
    struct layout source = weft_packed_layout(layout->dtype, weft_layout_shape(layout));
    for (int a = 0; put->repeats && a < source.rank; a++)
        source.axes[a].stride = 0;
    context->device->transfer(context, put->elements ? TRANSFER_COPY : TRANSFER_ZERO,
                              (struct place){overwritten_bytes(context, target, buffer), layout},
                              (struct place){(char *)put->elements, &source});
    call->failed_midway = context->status != WF_OK;
    return context->status;
}

static void define_put(const struct step *step, struct calculator *calculator)
{
    const struct put *put = (const struct put *)step;
    const wf_array *target = step->operands[0].array;
    int64_t stride = put->repeats ? 0 : (int64_t)target->layout.dtype->size;
    for (int64_t k = 0; k < target->count; k++)
        calculator->put(calculator, 0, k, put->elements ? put->elements + k * stride : NULL);
}

static wf_status put_elements(const char *function, wf_array *array, const void *elements, bool repeats);

static wf_status put_dual(wf_context *context, const struct step *step, wf_array *const *values,
                          wf_array *const *tangents)
{
    const struct put *put = (const struct put *)step;
    put_elements(step->name, values[0], put->elements, put->repeats);
    return tangents ? wf_zero(tangents[0]) : context->status;
}

static const struct step_type put_type = {
    .run = run_put, .adjoint = weft_cut_target, .only_moves = true, .define = define_put, .dual = put_dual};

static wf_status put_elements(const char *function, wf_array *array, const void *elements, bool repeats)
{
    wf_context *context = array->context;
    TRY(weft_check_writable(function, "array", array, false));
    size_t kept = 0;
    if (elements && (repeats || context_records(context)))
        kept = repeats ? array->layout.dtype->size : array_bytes(array);
    struct put *put = weft_step_create(context, &put_type, function, sizeof *put + kept, 1);
    if (!put)
        return WF_ERROR_MEMORY;
    put->elements = kept ? memcpy(put + 1, elements, kept) : elements;
    put->repeats = repeats;
    if (kept && !repeats)
        weft_tape_note_host_write(context->tape, (int64_t)kept);
    step_overwrite(&put->step, 0, "array", array);
    return weft_step_submit(context, &put->step);
}

wf_status weft_array_write(const char *function, wf_array *array, const void *elements)
{
    return put_elements(function, array, elements, false);
}

wf_status wf_zero(wf_array *array)
{
    TRY(array_status(array));
    return put_elements("wf_zero", array, NULL, true);
}

wf_status wf_fill(wf_array *array, const void *element)
{
    TRY(array_status(array));
    if (!element)
        return weft_fail(array->context, WF_ERROR_ARGUMENT, "wf_fill: the element is NULL");
    return put_elements("wf_fill", array, element, true);
}

static wf_status check_host_memory(const char *function, const wf_array *array, const void *elements, size_t bytes)
{
    TRY(array_status(array));
    if (bytes != array_bytes(array))
        return weft_fail(array->context, WF_ERROR_ARGUMENT, "%s: given %zu bytes, but a %s array of shape %s takes %zu",
                         function, bytes, array->layout.dtype->name,
                         weft_tuple_text(array->layout.rank, wf_array_shape(array).extent).text, array_bytes(array));
    if (!elements && bytes > 0)
        return weft_fail(array->context, WF_ERROR_ARGUMENT, "%s: the host memory is NULL", function);
    return WF_OK;
}

wf_status wf_write(wf_array *array, const void *elements, size_t bytes)
{
    TRY(check_host_memory("wf_write", array, elements, bytes));
    return weft_array_write("wf_write", array, elements);
}

static wf_array *create(const char *function, wf_context *context, wf_dtype dtype, wf_shape shape)
{
    if (weft_check_new_array(context, function, dtype, &shape) != WF_OK)
        return NULL;
    struct layout layout = weft_packed_layout(dtype, shape);
    return weft_array_create(context, &layout, NULL);
}

wf_array *wf_zeros(wf_context *context, wf_dtype dtype, wf_shape shape)
{
    wf_array *array = create("wf_zeros", context, dtype, shape);
    if (array && (context_records(context) || context->zeroes_at_once) && wf_zero(array) != WF_OK) {
        wf_release(array);
        return NULL;
    }
    return array;
}

wf_array *wf_from_host(wf_context *context, wf_dtype dtype, wf_shape shape, const void *elements)
{
    wf_array *array = create("wf_from_host", context, dtype, shape);
    if (array && (check_host_memory("wf_from_host", array, elements, array_bytes(array)) != WF_OK ||
                  weft_array_write("wf_from_host", array, elements) != WF_OK)) {
        wf_release(array);
        return NULL;
    }
    return array;
}

// ---- Between arrays: operand 0 is the target, and 1 the source

static wf_status run_copy(wf_context *context, struct step *step, struct step_call *call)
{
    const struct operand *target = &step->operands[0];
    struct place from = {buffer_contents(context, call->bindings[1].data), &step->operands[1].array->layout};
    struct place to = {overwritten_bytes(context, target, call->bindings[0].data), &target->array->layout};
    context->device->transfer(context, target->flags & OPERAND_ACCUMULATES ? TRANSFER_ADD : TRANSFER_COPY, to, from);
    call->failed_midway = context->status != WF_OK;
    return context->status;
}

static wf_status copy_adjoint(wf_context *context, struct step *step, struct step_call *call)
{
    if (call->gradients & bit(1)) {
        const wf_array *source = step->operands[1].array;
        struct buffer *sum = call->bindings[1].gradient;
        struct place from = {buffer_contents(context, call->bindings[0].gradient), &step->operands[0].array->layout};
        bool is_first = sum->is_blank && source->is_solid && (int64_t)array_bytes(source) == sum->size;
        if (is_first)
            sum->is_blank = false;
        context->device->transfer(context, is_first ? TRANSFER_COPY : TRANSFER_ADD_REAL,
                                  (struct place){buffer_contents(context, sum), &source->layout}, from);
    }
    return weft_cut_target(context, step, call);
}

static void define_copy(const struct step *step, struct calculator *calculator)
{
    for (int64_t k = 0, length = calculator->length(calculator, 0); k < length; k++) {
        calculator->read(calculator, 1, k);
        if (step->operands[0].flags & OPERAND_ACCUMULATES) {
            calculator->read(calculator, 0, k);
            calculator->combine(calculator, COMBINE_ADD);
        }
        calculator->write(calculator, 0, k, false);
    }
}

static wf_status copy_dual(wf_context *context, const struct step *step, wf_array *const *values,
                           wf_array *const *tangents)
{
    bool accumulates = step->operands[0].flags & OPERAND_ACCUMULATES;
    TRY(weft_array_copy(step->name, values[0], values[1], accumulates));
    return tangents ? weft_array_copy(step->name, tangents[0], tangents[1], accumulates) : context->status;
}

static const struct step_type copy_type = {
    .run = run_copy, .adjoint = copy_adjoint, .only_moves = true, .define = define_copy, .dual = copy_dual};

wf_status weft_array_copy(const char *function, wf_array *target, wf_array *source, bool accumulates)
{
    struct step *step = weft_step_create(target->context, &copy_type, function, sizeof *step, 2);
    if (!step)
        return WF_ERROR_MEMORY;
    struct operand *written = step_overwrite(step, 0, "target", target);
    written->depends_on = bit(1);
    if (accumulates) {
        written->read = target->range;
        written->flags = OPERAND_ACCUMULATES;
    }
    step_use(step, 1, "source", source)->read = source->range;
    return weft_step_submit(target->context, step);
}

wf_array *weft_stand_in(const char *function, wf_array *array, bool copies)
{
    if (!copies)
        return wf_zeros(array->context, array->layout.dtype, array->shape);
    wf_array *copy = create(function, array->context, array->layout.dtype, array->shape);
    if (copy)
        weft_array_copy(function, copy, array, false);
    return copy;
}

wf_status wf_copy(wf_array *target, wf_array *source)
{
    if (!target && source)
        return weft_check_alike("wf_copy", source, NULL);
    TRY(array_status(target));
    TRY((source ? weft_check_same_form : weft_check_alike)("wf_copy", target, source));
    TRY(weft_check_writable("wf_copy", "target", target, false));
    if (source->context != target->context)
        return weft_copy_between_contexts(target, source);
    if (!arrays_meet(target, source))
        return weft_array_copy("wf_copy", target, source, false);
    wf_array *between = weft_stand_in("wf_copy", source, true);
    if (target->context->status == WF_OK)
        weft_array_copy("wf_copy", target, between, false);
    wf_release(between);
    return target->context->status;
}

// ---- To the host

void weft_array_fetch(wf_array *array, void *elements)
{
    wf_context *context = array->context;
    struct layout packed = weft_packed_layout(array->layout.dtype, wf_array_shape(array));
    context->device->transfer(context, TRANSFER_COPY, (struct place){elements, &packed},
                              (struct place){region_contents(context, array->storage, &array->layout), &array->layout});
}

wf_status weft_array_expose(const char *function, wf_array *array, bool peeks)
{
    wf_tape *tape = array->context->tape;
    TRY(wf_sync(array->context));
    TRY(weft_check_not_capturing(function, array->context));
    TRY(weft_check_usable(function, "array", array, array->range));
    if (!peeks && context_records(array->context) && weft_tape_follows(tape, array))
        return weft_fail(array->context, WF_ERROR_TAPE,
                         "%s: the array carries a gradient, which would not follow its values to the host: use wf_peek "
                         "if that is meant",
                         function);
    if (tape)
        weft_tape_note_look(tape, array);
    return WF_OK;
}

static wf_status read_elements(const char *function, wf_array *array, void *elements, size_t bytes, bool peeks)
{
    wf_status status = check_host_memory(function, array, elements, bytes);
    if (status == WF_OK)
        status = weft_array_expose(function, array, peeks);
    if (status == WF_OK) {
        weft_array_fetch(array, elements);
        status = array->context->status;
    }
    if (status != WF_OK && elements && (!array || array->is_real))
        memset(elements, 0xFF, bytes); // a NaN in every floating-point format
    return status;
}

wf_status wf_read(wf_array *array, void *elements, size_t bytes)
{
    return read_elements("wf_read", array, elements, bytes, false);
}

wf_status wf_peek(wf_array *array, void *elements, size_t bytes)
{
    return read_elements("wf_peek", array, elements, bytes, true);
}
