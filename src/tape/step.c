// The one path by which arrays are written: checks, the tape, saving what is pinned, and the step itself.
#include "inspect/finite.h"
#include "tape/tape.h"

// A smaller storage, or one with wider margins than this part of it, is as quickly copied whole.
#define MARGINED_STORAGE (32 << 10)
#define MARGIN_PARTS 4

void *weft_step_create(wf_context *context, const struct step_type *type, const char *name, size_t size,
                       int operand_count)
{
    size_t operands_at = (size + _Alignof(struct operand) - 1) & ~(_Alignof(struct operand) - 1);
    size = operands_at + (size_t)operand_count * sizeof(struct operand);
    struct step *step = weft_allocate(context, size);
    if (!step)
        return NULL;
    step->type = type;
    step->name = name;
    step->size = size;
    step->operands = (struct operand *)((char *)step + operands_at);
    step->operand_count = operand_count;
    step->is_launch = step->observes = step->has_adjoint = false;
    step->has_effects = step->is_ordered = step->runs_once = step->saves_as_it_runs = false;
    step->entries = NULL;
    step->sources = step->targets = step->starts = 0;
    step->notes = (struct vector){0};
    return step;
}

void weft_step_forget(wf_context *context, struct step *step)
{
    for (int k = 0; k < step->operand_count; k++)
        if (step->operands[k].saved.buffer)
            weft_unpin(context, &step->operands[k].saved);
    if (!step->notes.bytes)
        return;
    context->kept_bytes -= device_block_size(context, (int64_t)step->notes.capacity);
    device_free(context, step->notes.bytes, step->notes.capacity);
    step->notes = (struct vector){0};
}

void weft_step_destroy(wf_context *context, struct step *step)
{
    weft_step_forget(context, step);
    if (step->type->destroy)
        step->type->destroy(context, step);
    if (step->entries)
        weft_drop_step_entries(context, step);
    for (int k = 0; k < step->operand_count; k++)
        array_unreference(step->operands[k].array);
    weft_free(context, step, step->size);
}

wf_status weft_cut_target(wf_context *context, struct step *step, struct step_call *call)
{
    const struct operand *target = &step->operands[0];
    if (!(target->flags & (OPERAND_SOLID | OPERAND_ACCUMULATES))) {
        struct place gradient = {buffer_contents(context, call->bindings[0].gradient), &target->array->layout};
        context->device->transfer(context, TRANSFER_ZERO, gradient, gradient);
    }
    return WF_OK;
}

struct layout weft_step_region(const struct step *step, int index, bool written)
{
    struct layout region = step->operands[index].array->layout;
    if (step->type->narrow)
        step->type->narrow(step, index, written, &region);
    return region;
}

// Brings the shadow of wrapped memory up to date where the step will touch it.
static wf_status refresh_shadow(wf_tape *tape, const struct step *step, int index)
{
    wf_context *context = tape->context;
    const struct operand *operand = &step->operands[index];
    struct storage *storage = operand->array->storage;
    if (!storage_is_shadowed(storage)) {
        if (tape->pauses > 0)
            return WF_OK;
        return tape_slot(tape, storage) ? weft_storage_shadow(context, storage) : WF_ERROR_MEMORY;
    }
    if (range_is_empty(operand->read) && (operand->flags & OPERAND_COMPLETE))
        return WF_OK;
    struct layout region = weft_step_region(step, index, false);
    if (!weft_wrapping_differs(context, storage->wrapping, storage->buffer->bytes, &region))
        return WF_OK;
    if (operand->array->is_real && range_meets(storage->slot->active, weft_layout_range(&region)))
        return weft_fail(context, WF_ERROR_TAPE,
                         "%s: '%s' carries a gradient, but its wrapped memory changed unannounced: use wf_write",
                         step->name, operand->name);
    tape->forbids_replay = "wrapped memory changed unannounced during the recording";
    storage->slot->is_disturbed = true;
    TRY(weft_tape_note_unrecorded_write(tape, storage->slot));
    TRY(weft_storage_protect(context, storage, &region));
    weft_copy_region(context, storage->buffer->bytes, storage->wrapping->memory, &region);
    return WF_OK;
}

static void gather_buckets(const struct step *step, int index)
{
    const struct operand *operand = &step->operands[index];
    struct layout region = weft_step_region(step, index, false);
    if (!range_is_empty(operand->read) || !(operand->flags & OPERAND_COMPLETE))
        weft_buckets_gather(operand->array->storage->wrapping->buckets, &region);
}

static wf_status check_operands(wf_context *context, const struct step *step)
{
    for (int k = 0; k < step->operand_count; k++) {
        const struct operand *operand = &step->operands[k];
        struct storage *storage = operand->array->storage;
        if (storage->mapped || !range_is_empty(storage->ruined))
            TRY(weft_check_usable(step->name, operand->name, operand->array, operand->read));
        if (storage_needs_shadow(storage) && context->tape && !storage->wrapping->has_brief_shadow)
            TRY(refresh_shadow(context->tape, step, k));
        if (storage->wrapping && storage->wrapping->is_out_of_reach) {
            struct layout region = weft_step_region(step, k, false);
            TRY(weft_storage_shadow_briefly(context, storage, &region));
        }
        if (storage->wrapping && storage->wrapping->buckets && !storage_is_shadowed(storage))
            gather_buckets(step, k);
        // A replay meets temporaries that have been released.
        if (!storage->buffer)
            storage->buffer = weft_buffer_create(context, storage->size, NULL);
        if (!storage->buffer)
            return WF_ERROR_MEMORY;
    }
    return WF_OK;
}

// Saves what pins need of the bytes that an operand will write.
static wf_status protect(wf_context *context, const struct step *step, int index, struct step_call *call)
{
    const struct operand *operand = &step->operands[index];
    struct storage *storage = operand->array->storage;
    if (!range_meets(storage->buffer->pinned, operand->write))
        return WF_OK;
    // A journal changes the order of the threads, which must not depend on what else has pinned the buffer.
    if ((operand->flags & OPERAND_SPARSE) && !weft_storage_prefers_renaming(storage, 0) &&
        (!call->is_recorded || step->may_journal || !step_minds_order(step))) {
        buffer_contents(context, storage->buffer);
        call->journaled |= bit(index);
        return WF_OK;
    }
    struct layout region = weft_step_region(step, index, true);
    return weft_storage_protect(context, storage, &region);
}

// Whether a launch overwrites, unread, all of a large storage but for its margins, which are then all that a new buffer
// needs.
static bool leaves_margins(const wf_context *context, const struct step *step, int index)
{
    const struct operand *operand = &step->operands[index];
    const struct storage *storage = operand->array->storage;
    const struct buffer *buffer = storage->buffer;
    if (storage->size < MARGINED_STORAGE || !(operand->flags & OPERAND_COMPLETE) || !range_is_empty(operand->read) ||
        !step->is_launch || context->remote || context->inspection.checks || buffer->is_foreign || buffer->is_blank ||
        buffer->size != storage->size || !range_meets(buffer->pinned, operand->write))
        return false;
    for (int k = 0; k < step->operand_count; k++)
        if (k != index && step->operands[k].array->storage == storage)
            return false;
    struct layout region = weft_step_region(step, index, true);
    return weft_layout_count(&region) * (int64_t)region.dtype->size >= storage->size - storage->size / MARGIN_PARTS;
}

// The operands in `afresh` get a new buffer, which their storage takes only once the step has run. So a refusal loses
// nothing.
__attribute__((always_inline)) static inline wf_status bind(wf_context *context, const struct step *step,
                                                            struct step_call *call, uint64_t *afresh)
{
    for (int k = 0; k < step->operand_count; k++) {
        const struct operand *operand = &step->operands[k];
        const struct storage *storage = operand->array->storage;
        if (range_is_empty(operand->write) || storage->buffer->pins == 0)
            continue;
        if (!operand_starts_afresh(operand) && !leaves_margins(context, step, k)) {
            TRY(protect(context, step, k, call));
            continue;
        }
        call->bindings[k].data = weft_buffer_create(context, storage->size, NULL);
        if (!call->bindings[k].data)
            return WF_ERROR_MEMORY;
        *afresh |= bit(k);
    }
    for (int k = 0; k < step->operand_count; k++) {
        call->bindings[k].source = step->operands[k].array->storage->buffer;
        if (!(*afresh & bit(k)))
            call->bindings[k].data = call->bindings[k].source;
    }
    return WF_OK;
}

void weft_ruin(wf_array *array, struct range range)
{
    array->storage->ruined = range_hull(array->storage->ruined, range);
    wf_tape *tape = array->context->tape;
    if (tape && !tape->is_replaying)
        tape->is_spoiled = true;
}

static void note_write(wf_context *context, const struct step *step, int index)
{
    const struct operand *operand = &step->operands[index];
    struct storage *storage = operand->array->storage;
    storage->rewritten = range_hull(storage->rewritten, operand->write);
    storage->writes++;
    storage_note_write(context, storage, operand->write);
    if (!range_is_empty(storage->ruined) &&
        ((operand->flags & OPERAND_SOLID) ||
         ((operand->flags & OPERAND_COMPLETE) && range_contains(operand->write, storage->ruined))))
        storage->ruined = range_without(storage->ruined, operand->write);
    if (!storage->wrapping)
        return;
    struct layout region = weft_step_region(step, index, true);
    if (storage_is_shadowed(storage))
        weft_copy_region(context, storage->wrapping->memory, storage->buffer->bytes, &region);
    if (storage->wrapping->buckets)
        weft_buckets_scatter(storage->wrapping->buckets, &region);
}

__attribute__((always_inline)) static inline wf_status bind_and_run(wf_context *context, struct step *step,
                                                                    struct step_call *call)
{
    call->failed_midway = false;
    call->journaled = 0;
    uint64_t afresh = 0;
    context->clock++;
    wf_status status = bind(context, step, call, &afresh);
    if (status == WF_OK)
        status =
            (context->inspection.checks & WF_CHECK_FINITE ? weft_run_finite : step->type->run)(context, step, call);
    for (; afresh; afresh &= afresh - 1) {
        struct binding *binding = &call->bindings[lowest(afresh)];
        const struct operand *operand = &step->operands[lowest(afresh)];
        if (status == WF_OK && !operand_replaces_all(operand)) { // now, when its lines are in the cache
            struct layout region = weft_step_region(step, lowest(afresh), true);
            weft_buffer_copy_around(binding->data, binding->source, &region);
        }
        if (status == WF_OK)
            operand->array->storage->buffer = binding->data;
        weft_buffer_retire(context, status == WF_OK ? binding->source : binding->data);
    }
    if (step->notes.bytes)
        context->kept_bytes += device_block_size(context, (int64_t)step->notes.capacity);
    return status;
}

wf_status weft_step_repeat(wf_context *context, struct step *step)
{
    struct step_call call;
    call.is_recorded = call.is_repeated = true;
    call.is_in_order = step->is_ordered;
    return bind_and_run(context, step, &call);
}

static wf_status run_and_note(wf_context *context, struct step *step, bool is_recorded)
{
    struct step_call call;
    call.is_recorded = is_recorded;
    call.is_repeated = false;
    call.is_in_order = is_recorded && step->is_ordered && !step->runs_once;
    wf_status status = bind_and_run(context, step, &call);
    for (int k = 0; k < step->operand_count; k++) {
        if (call.failed_midway)
            weft_ruin(step->operands[k].array, step->operands[k].write);
        else if (status == WF_OK && !range_is_empty(step->operands[k].write))
            note_write(context, step, k);
    }
    return status;
}

static wf_status check_and_run(wf_context *context, struct step *step)
{
    wf_tape *tape = context->tape;
    TRY(check_operands(context, step));
    if (!tape)
        return run_and_note(context, step, false);
    if (tape->pauses > 0) {
        TRY(weft_tape_check_paused(tape, step));
        TRY(run_and_note(context, step, false));
        return weft_tape_note_paused(tape, step);
    }
    struct activity activity;
    TRY(weft_tape_prepare(tape, step, &activity));
    notify(tape->observers, EVENT_BEFORE_RUN, step);
    TRY(run_and_note(context, step, true));
    notify(tape->observers, EVENT_AFTER_RUN, step);
    weft_tape_commit(step, &activity);
    return WF_OK;
}

wf_status weft_step_run(wf_context *context, struct step *step)
{
    wf_status status = check_and_run(context, step);
    for (int k = 0; context->remote && k < step->operand_count; k++) {
        struct storage *storage = step->operands[k].array->storage;
        if (storage->wrapping && storage->wrapping->has_brief_shadow)
            weft_storage_unshadow(context, storage);
    }
    return status == WF_OK ? context->status : status;
}

wf_status weft_step_submit(wf_context *context, struct step *step)
{
    if (context->tape && context->tape->capturer) {
        tape_link(context->tape, step);
        return WF_OK;
    }
    wf_status status = weft_step_run(context, step);
    if (status == WF_OK && context_records(context))
        return weft_tape_append(context->tape, step);
    weft_step_destroy(context, step);
    return status;
}
