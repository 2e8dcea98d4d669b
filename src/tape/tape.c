// The life of a tape: recording, pausing, replaying and destroying it.
#include "tape/tape.h"

#include "array/lease.h"
#include "report/profile.h"

void weft_tape_claim_slots(wf_tape *tape)
{
    for (struct slot *slot = tape->slots; slot; slot = slot->next) {
        slot->storage->slot = slot;
        slot->storage->slot_serial = tape->serial;
    }
}

void weft_spoil_tapes(wf_context *context)
{
    for (struct link *link = context->tapes.next; link != &context->tapes; link = link->next)
        LINKED(link, wf_tape, link)->is_spoiled = true;
}

wf_status weft_tape_mark(wf_tape *tape, struct storage *storage)
{
    struct slot *slot = tape_slot(tape, storage);
    if (!slot)
        return WF_ERROR_MEMORY;
    if (storage->mapped)
        return weft_fail(tape->context, WF_ERROR_TAPE,
                         "an array given to wf_require_grad is mapped: call wf_unmap before a tape begins");
    slot->is_marked = slot->is_connected = true;
    slot->active = (struct range){0, storage->size};
    return weft_storage_shadow(tape->context, storage);
}

static wf_status start_run(wf_tape *tape)
{
    wf_context *context = tape->context;
    context->tape = tape;
    weft_budget_start(tape);
    for (struct link *link = context->marked.next; link != &context->marked; link = link->next)
        TRY(weft_tape_mark(tape, LINKED(link, struct storage, marked)));
    return WF_OK;
}

static void finish_run(wf_tape *tape)
{
    for (struct slot *slot = tape->slots; slot; slot = slot->next) {
        struct storage *storage = slot->storage;
        slot->writes = storage->writes;
        if (!range_is_empty(slot->changed)) {
            storage->left_by = tape->serial;
            storage->rewritten = NO_RANGE;
        }
        if (storage_is_shadowed(storage) && !range_is_empty(slot->input))
            slot->last = buffer_pin(storage->buffer, NO_RANGE);
        weft_storage_unshadow(tape->context, storage);
    }
    tape->ran_at = tape->context->clock;
    tape->context->tape = NULL;
    tape->pauses = 0;
}

wf_tape *weft_tape_create(wf_context *context, const wf_tape_options *options)
{
    wf_tape *tape = weft_allocate(context, sizeof *tape);
    if (!tape)
        return NULL;
    *tape = (wf_tape){.context = context, .serial = ++context->serial};
    if (options)
        tape->options = *options;
    list_clear(&tape->link);
    list_clear(&tape->incoming);
    list_clear(&tape->outgoing);
    return tape;
}

wf_tape *weft_tape_begin(wf_context *context, const wf_tape_options *options)
{
    if (context_status(context) != WF_OK)
        return NULL;
    if (context->tape) {
        weft_report(context, WF_ERROR_TAPE, "wf_tape_begin: another tape is recording: end it first");
        return NULL;
    }
    wf_tape *tape = weft_tape_create(context, options);
    if (!tape)
        return NULL;
    list_append(&context->tapes, &tape->link);
    if (start_run(tape) == WF_OK)
        return tape;
    wf_tape_destroy(tape);
    return NULL;
}

wf_tape *wf_tape_begin(wf_context *context, const wf_tape_options *options)
{
    if (context)
        weft_collect_leases(context);
    wf_tape *tape = weft_tape_begin(context, options);
    if (!tape || !context->report_path || wf_tape_measure(tape) == WF_OK)
        return tape;
    wf_tape_destroy(tape);
    return NULL;
}

// Ending, pausing and resuming take effect even under a sticky error, so that they stay paired.
static bool is_recording(const char *function, const wf_tape *tape)
{
    if (tape && tape->context->tape != tape)
        weft_report(tape->context, WF_ERROR_TAPE, "%s: the tape has ended", function);
    return tape && tape->context->tape == tape;
}

static wf_status tape_status(const wf_tape *tape)
{
    return tape ? tape->context->status : WF_ERROR_ARGUMENT;
}

static bool changed_unannounced(wf_context *context, const struct slot *slot)
{
    const struct storage *storage = slot->storage;
    return storage_is_shadowed(storage) && !range_is_empty(slot->active) && range_is_empty(storage->ruined) &&
           weft_wrapping_differs(context, storage->wrapping, storage->buffer->bytes, &storage->root);
}

wf_status wf_tape_end(wf_tape *tape)
{
    if (!is_recording("wf_tape_end", tape))
        return tape_status(tape);
    for (const struct slot *slot = tape->slots; slot; slot = slot->next) {
        if (changed_unannounced(tape->context, slot)) {
            weft_report(tape->context, WF_ERROR_TAPE,
                        "wf_tape_end: wrapped memory that carries a gradient changed unannounced");
            tape->is_spoiled = true;
        }
    }
    weft_budget_finish("wf_tape_end", tape);
    finish_run(tape);
    return tape_status(tape);
}

wf_status wf_tape_pause(wf_tape *tape)
{
    if (is_recording("wf_tape_pause", tape))
        tape->pauses++;
    return tape_status(tape);
}

wf_status wf_tape_resume(wf_tape *tape)
{
    if (!is_recording("wf_tape_resume", tape))
        return tape_status(tape);
    if (tape->pauses > 0)
        tape->pauses--;
    else
        weft_report(tape->context, WF_ERROR_TAPE, "wf_tape_resume: the tape is not paused");
    return tape_status(tape);
}

static void forget_run(wf_context *context, struct slot *slot)
{
    weft_unpin(context, &slot->first);
    weft_unpin(context, &slot->last);
    slot->is_marked = slot->is_connected = slot->is_computed = slot->is_pinned = false;
    slot->unsaved = slot->written_at = slot->used_at = 0;
    slot->active = slot->written = slot->kept = NO_RANGE;
}

void wf_tape_destroy(wf_tape *tape)
{
    if (!tape)
        return;
    wf_context *context = tape->context;
    if (context->tape == tape)
        finish_run(tape);
    notify(tape->observers, EVENT_DESTROYING, NULL);
    if (tape->heat_map)
        weft_free(context, tape->heat_map, tape->heat_map->size);
    int64_t kept = context->kept_bytes;
    // Last first, so that the pool gives the next recording the same blocks in the same order.
    for (struct step *step = tape->last_step, *previous; step; step = previous) {
        previous = step->previous;
        weft_step_destroy(context, step);
    }
    for (struct slot *slot = tape->slots, *next; slot; slot = next) {
        next = slot->next;
        forget_run(context, slot);
        slot->storage->holders -= !range_is_empty(slot->input);
        weft_storage_shed(context, slot->storage);
        weft_storage_unreference(context, slot->storage);
        weft_free(context, slot, sizeof *slot);
    }
    vector_clear(context, &tape->budget.segments);
    context->pool.is_tight &= !tape->budget.has_dropped;
    if (context->tape)
        context->tape->budget.base -= kept - context->kept_bytes;
    weft_tape_drop_bridges(tape);
    list_remove(&tape->link);
    weft_free(context, tape, sizeof *tape);
}

wf_status weft_tape_check_idle(const char *function, const wf_tape *tape)
{
    TRY(tape_status(tape));
    wf_context *context = tape->context;
    if (context->tape)
        return weft_fail(context, WF_ERROR_TAPE, "%s: %s tape is still recording: call wf_tape_end first", function,
                         context->tape == tape ? "the" : "another");
    if (tape->is_spoiled)
        return weft_fail(context, WF_ERROR_TAPE, "%s: the tape is spoiled by an earlier failure: record it again",
                         function);
    return WF_OK;
}

static bool holds_last_result(const wf_tape *tape, const struct slot *slot)
{
    const struct storage *storage = slot->storage;
    if (storage->left_by != tape->serial || range_contains(storage->rewritten, slot->changed))
        return false;
    if (!storage->wrapping || !slot->last.buffer)
        return true;
    return !weft_wrapping_differs(tape->context, storage->wrapping, slot->last.buffer->bytes, &storage->root);
}

static wf_status refuse_stale(const wf_tape *tape, const struct slot *slot)
{
    const char *name = "", *user = "";
    for (const struct step *step = tape->last_step; step; step = step->previous) {
        for (int k = 0; k < step->operand_count; k++) {
            if (step->operands[k].slot == slot && !range_is_empty(step->operands[k].read)) {
                name = step->operands[k].name;
                user = step->name;
            }
        }
    }
    return weft_fail(
        tape->context, WF_ERROR_TAPE,
        "wf_replay: '%s' of %s is read and then overwritten, and still holds the last run's result: set it "
        "again, set it within the recording, or use the option replays_continue",
        name, user);
}

static wf_status check_replay(const wf_tape *tape)
{
    TRY(weft_tape_check_idle("wf_replay", tape));
    if (tape->forbids_replay)
        return weft_fail(tape->context, WF_ERROR_TAPE, "wf_replay: the tape cannot be replayed: %s",
                         tape->forbids_replay);
    for (const struct slot *slot = tape->slots; slot; slot = slot->next) {
        if (slot->storage->mapped)
            return weft_fail(tape->context, WF_ERROR_ARGUMENT, "wf_replay: an array is mapped: call wf_unmap first");
        if (!tape->options.replays_continue && holds_last_result(tape, slot))
            return refuse_stale(tape, slot);
    }
    return WF_OK;
}

static wf_status run_steps(wf_tape *tape)
{
    TRY(start_run(tape));
    for (struct step *step = tape->first_step; step; step = step->next) {
        TRY(weft_step_run(tape->context, step));
        for (int k = 0; k < step->operand_count; k++)
            if (step->operands[k].slot->last_step == step)
                weft_storage_shed(tape->context, step->operands[k].array->storage);
        TRY(tape_keep_budget(tape, step));
    }
    return WF_OK;
}

void weft_tape_forget_run(wf_tape *tape)
{
    for (struct step *step = tape->last_step; step; step = step->previous)
        weft_step_forget(tape->context, step);
    weft_drop_segments(tape);
    for (struct slot *slot = tape->slots; slot; slot = slot->next)
        forget_run(tape->context, slot);
}

wf_status wf_replay(wf_tape *tape)
{
    TRY(check_replay(tape));
    wf_context *context = tape->context;
    weft_tape_forget_run(tape);
    weft_tape_claim_slots(tape);
    tape->is_replaying = true;
    bool is_batch = context->remote && !tape->observers;
    if (is_batch)
        context->remote->begin_batch(context);
    if (run_steps(tape) == WF_OK)
        weft_budget_finish("wf_replay", tape);
    if (is_batch)
        context->remote->end_batch(context);
    tape->needs_replay = context->status == WF_OK ? NULL : REPLAY_FAILED;
    finish_run(tape);
    return context->status;
}

static size_t tally(struct pin pin, uint64_t serial)
{
    struct buffer *buffer = pin.buffer;
    if (!buffer || buffer->counted == serial)
        return 0;
    buffer->counted = serial;
    return buffer->saved.size + buffer->patches.size + (buffer->is_retired ? (size_t)buffer->size : 0);
}

size_t weft_step_saved_bytes(const struct step *step, uint64_t serial)
{
    size_t bytes = step->notes.size;
    for (const struct entry *entry = step->entries; entry; entry = entry->next_of_step)
        bytes += tally((struct pin){entry->buffer, 0}, serial);
    for (int k = 0; k < step->operand_count; k++)
        bytes += tally(step->operands[k].saved, serial);
    return bytes;
}

wf_tape_statistics wf_tape_stats(const wf_tape *tape)
{
    if (!tape)
        return (wf_tape_statistics){0};
    wf_tape_statistics stats = tape->stats;
    uint64_t serial = ++tape->context->serial;
    for (const struct step *step = tape->first_step; step; step = step->next)
        stats.saved_bytes += weft_step_saved_bytes(step, serial);
    for (const struct slot *slot = tape->slots; slot; slot = slot->next)
        stats.saved_bytes += tally(slot->first, serial) + tally(slot->last, serial);
    return stats;
}
