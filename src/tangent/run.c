// Runs a tape again with tangents. Each storage gets two twins of its own layout, so that every view of it has a like
// view of each.
#include "tangent/run.h"

wf_status weft_check_rerun(const char *function, const wf_tape *tape)
{
    for (const struct slot *slot = tape->slots; slot; slot = slot->next) {
        const struct storage *storage = slot->storage;
        bool is_written = slot->writes != storage->writes || !range_is_empty(storage->ruined);
        if (slot->is_disturbed || (is_written && !slot->last.buffer && !range_contains(slot->kept, slot->input)))
            return weft_fail(tape->context, WF_ERROR_TAPE,
                             "%s: an array that the tape reads was written %s, so the tape cannot be run again",
                             function, slot->is_disturbed ? "unrecorded during the recording" : "after it ended");
        if (storage->mapped)
            return weft_fail(tape->context, WF_ERROR_ARGUMENT, "%s: an array is mapped: call wf_unmap first", function);
    }
    return WF_OK;
}

static void fetch(wf_context *context, char *bytes, const struct buffer *buffer, struct range range)
{
    if (buffer && !range_is_empty(range))
        weft_transfer_bytes(context, bytes, buffer->is_blank ? NULL : buffer->bytes, range);
}

// Only what the tape reads is sure to be as it first was.
static void copy_first_contents(wf_context *context, const struct slot *slot, char *bytes)
{
    const struct storage *storage = slot->storage;
    struct range all = {0, storage->size};
    struct buffer *old = slot->first.buffer;
    if (slot->last.buffer)
        fetch(context, bytes, slot->last.buffer, all);
    else if (storage->wrapping)
        weft_copy_region(context, bytes, wrapped_memory(storage->wrapping, &storage->root), &storage->root);
    else if (!old || !range_contains(slot->changed, all))
        fetch(context, bytes, storage->buffer, all);
    if (old) {
        weft_buffer_seek(old, slot->first.version);
        fetch(context, bytes, old, slot->changed);
        weft_buffer_seek(old, buffer_version(old));
    }
}

wf_array *weft_twin_values(wf_context *context, struct slot *slot)
{
    if (slot->twin.values)
        return slot->twin.values;
    wf_array *values = slot->twin.values = weft_array_create(context, &slot->storage->root, NULL);
    if (values && !range_is_empty(slot->input)) {
        copy_first_contents(context, slot, values->storage->buffer->bytes);
        values->storage->buffer->is_blank = false;
    }
    return values;
}

wf_array *weft_twin_tangents(wf_context *context, struct slot *slot)
{
    if (!slot->twin.tangents)
        slot->twin.tangents = weft_array_create(context, &slot->storage->root, NULL);
    return slot->twin.tangents;
}

// Whether the run can read the storage as it is. An inner tape would find a gradient by one that is marked.
static bool can_be_shared(const struct storage *storage)
{
    return !storage->wrapping && !storage->gradient;
}

static bool is_whole(const wf_array *array)
{
    return array->is_packed && array->layout.offset == 0 && (int64_t)array_bytes(array) == array->storage->size;
}

wf_status weft_add_direction(struct slot *slot, const wf_tangent *direction, bool may_share)
{
    wf_array *array = direction->array, *tangent = direction->tangent;
    wf_context *context = array->context;
    if (may_share && !slot->is_computed && is_whole(array) && is_whole(tangent) && can_be_shared(tangent->storage)) {
        slot->twin.tangents = weft_view_create(tangent, &tangent->layout);
    } else if (weft_twin_tangents(context, slot)) {
        struct place sum = {storage_contents(context, slot->twin.tangents->storage), &array->layout};
        context->device->transfer(context, TRANSFER_ADD_REAL, sum,
                                  (struct place){storage_contents(context, tangent->storage), &tangent->layout});
    }
    return context->status;
}

static void release_twin(struct slot *slot)
{
    wf_release(slot->twin.values);
    wf_release(slot->twin.tangents);
    slot->twin = (struct twin){0};
}

void weft_release_twins(wf_tape *tape)
{
    for (struct slot *slot = tape->slots; slot; slot = slot->next)
        release_twin(slot);
}

// ---- One step

// Returns the twin itself if it is the very view, as it is for most operands.
static wf_array *view_like(wf_array *twin, wf_array *array)
{
    if (!twin)
        return NULL;
    bool is_same = twin->layout.dtype == array->layout.dtype && twin->shape.rank == array->shape.rank &&
                   is_whole(array) && is_whole(twin);
    for (int a = 0; a < WF_MAX_RANK; a++)
        is_same &= twin->shape.extent[a] == array->shape.extent[a];
    return is_same ? twin : weft_view_over(array, twin->storage, &array->layout);
}

static wf_array *values_of(wf_context *context, const struct operand *operand)
{
    struct slot *slot = operand->slot;
    if (!slot->is_computed && !slot->twin.values && !slot->last.buffer &&
        (context->tape ? can_be_shared(slot->storage) : !slot->storage->wrapping))
        return operand->array;
    return view_like(weft_twin_values(context, slot), operand->array);
}

// A step that cannot simply run again needs its dual, even if it changes no tangent.
static bool has_tangents(const struct step *step)
{
    for (uint64_t rest = step->has_adjoint ? step->sources | step->targets : 0; rest; rest &= rest - 1)
        if (step->operands[lowest(rest)].slot->twin.tangents)
            return true;
    return step->observes || step->is_ordered || step->has_effects;
}

// What a step with no adjoint does to tangents: its targets are solid, and become constants.
static void cut_tangents(const struct step *step)
{
    for (uint64_t rest = step->targets; rest; rest &= rest - 1) {
        const struct operand *operand = &step->operands[lowest(rest)];
        const wf_array *twin = operand->slot->twin.tangents;
        if (!twin)
            continue;
        struct layout region = weft_step_region(step, lowest(rest), true);
        wf_array *written = weft_view_over(operand->array, twin->storage, &region);
        wf_zero(written);
        wf_release(written);
    }
}

static void run_dual(wf_context *context, const struct step *step)
{
    wf_array *values[WF_MAX_ARRAYS], *tangents[WF_MAX_ARRAYS];
    int count = step->operand_count;
    bool is_active = has_tangents(step);
    for (int k = 0; k < count; k++) {
        const struct operand *operand = &step->operands[k];
        values[k] = values_of(context, operand);
        tangents[k] = is_active && operand->array->is_real
                          ? view_like(weft_twin_tangents(context, operand->slot), operand->array)
                          : NULL;
    }
    if (context->status == WF_OK && step->type->dual(context, step, values, is_active ? tangents : NULL) == WF_OK &&
        !is_active)
        cut_tangents(step);
    for (int k = 0; k < count; k++) {
        const struct operand *operand = &step->operands[k];
        if (values[k] != operand->array && values[k] != operand->slot->twin.values)
            wf_release(values[k]);
        if (tangents[k] != operand->slot->twin.tangents)
            wf_release(tangents[k]);
    }
}

wf_status weft_run_duals(const char *function, wf_tape *tape)
{
    wf_context *context = tape->context;
    for (const struct step *step = tape->first_step; step && context->status == WF_OK; step = step->next) {
        if (!step->type->dual)
            return weft_fail(context, WF_ERROR_TAPE, "%s: the step %s has no tangent", function, step->name);
        run_dual(context, step);
        for (int k = 0; k < step->operand_count; k++)
            if (step->operands[k].slot->last_step == step && !step->operands[k].slot->twin.is_kept)
                release_twin(step->operands[k].slot);
    }
    return context->status;
}
