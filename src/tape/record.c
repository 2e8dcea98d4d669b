// What a tape learns from each step as it runs: what carries a gradient, what to pin, and whether a replay is sound.
#include "tape/tape.h"

#define PAUSED_WRITE "it uses an array that was written while it was paused"

struct slot *weft_tape_add_slot(wf_tape *tape, struct storage *storage)
{
    struct slot *slot = weft_allocate(tape->context, sizeof *slot);
    if (!slot)
        return NULL;
    *slot = (struct slot){.storage = storage, .next = tape->slots};
    tape->slots = slot;
    tape->budget.storage_bytes += device_block_size(tape->context, storage->size);
    tape->budget.alarm -= device_block_size(tape->context, storage->size);
    storage->references++;
    storage->slot = slot;
    storage->slot_serial = tape->serial;
    return slot;
}

static void note_read(struct slot *slot, struct range read)
{
    if (range_contains(slot->input, read) || range_contains(slot->written, read))
        return;
    if (range_is_empty(slot->input))
        slot->storage->holders++;
    slot->input = range_hull(slot->input, range_without(read, slot->written));
}

// Keeps the first contents of input that is about to be overwritten. If the storage has been renamed since `first` was
// pinned, the old buffer still has them.
static void note_overwrite(struct slot *slot, struct range write)
{
    struct range lost = range_common(slot->input, write);
    if (range_contains(slot->kept, lost))
        return;
    slot->is_pinned = true;
    slot->changed = range_hull(slot->changed, lost);
    slot->kept = range_join(slot->kept, lost);
    struct buffer *buffer = slot->storage->buffer;
    if (!slot->first.buffer)
        slot->first = buffer_pin(buffer, lost);
    else if (slot->first.buffer == buffer)
        buffer->pinned = range_hull(buffer->pinned, lost);
}

static bool carries_gradient(const struct operand *operand, struct range range)
{
    return operand->array->is_real && range_meets(operand->slot->active, range);
}

// Sets the step's masks, given the operands that carry a gradient where they are read.
static uint64_t find_gains(struct step *step, uint64_t active)
{
    uint64_t gains = 0, sources = 0, targets = 0, starts = 0;
    bool cuts_by_itself = false;
    for (int k = 0; k < step->operand_count; k++) {
        const struct operand *operand = &step->operands[k];
        if (range_is_empty(operand->write))
            continue;
        note_overwrite(operand->slot, operand->write);
        bool accumulates = operand->flags & OPERAND_ACCUMULATES;
        uint64_t inflow = operand->depends_on & active & ~(accumulates ? bit(k) : 0);
        if (inflow && operand->array->is_real) {
            sources |= inflow;
            gains |= bit(k);
            starts |= range_is_empty(operand->slot->active) ? bit(k) : 0;
        } else if (!accumulates && carries_gradient(operand, operand->write)) {
            targets |= bit(k);
            cuts_by_itself |= !(operand->flags & OPERAND_SOLID);
        }
    }
    step->sources = sources;
    step->targets = targets | gains;
    step->starts = starts;
    step->has_adjoint = gains || cuts_by_itself;
    return gains;
}

wf_status weft_tape_note_unrecorded_write(wf_tape *tape, struct slot *slot)
{
    if (!slot || !slot->last_step)
        return WF_OK;
    TRY(weft_budget_interrupt(tape));
    slot->used_at = 0;
    return WF_OK;
}

// Only the CPU can run threads in the same order again, and it does so once the tape has segments.
static wf_status decide_repetition(wf_tape *tape, struct step *step)
{
    bool writes = false;
    for (int k = 0; k < step->operand_count; k++)
        writes |= !range_is_empty(step->operands[k].write);
    if (writes)
        TRY(weft_budget_interrupt(tape));
    step->runs_once = step->has_effects || tape->context->remote || segment_count(&tape->budget) == 0;
    return WF_OK;
}

static wf_status save_for_adjoint(wf_tape *tape, struct step *step)
{
    step->runs_once = step->saves_as_it_runs = false;
    if (step->has_effects || step->is_ordered)
        TRY(decide_repetition(tape, step));
    if (segment_count(&tape->budget) > 0)
        TRY(weft_take_entries(tape, step, step_used(step, !step->runs_once)));
    bool pins = tape->budget.is_saving || step_keeps_saved(step), may_journal = false;
    uint64_t gradients = step_gradients(step);
    for (int k = 0; k < step->operand_count; k++) {
        struct operand *operand = &step->operands[k];
        if (operand->needed_for & gradients) {
            operand->slot->is_pinned = true;
            if (pins)
                operand_pin(operand);
        }
        if (operand->flags & OPERAND_SPARSE)
            may_journal |= operand->slot->is_pinned;
    }
    step->may_journal = may_journal;
    step->threads = (uint16_t)tape->context->threads;
    return WF_OK;
}

wf_status weft_tape_prepare(wf_tape *tape, struct step *step, struct activity *activity)
{
    uint64_t active = 0;
    bool is_connected = false;
    for (int k = 0; k < step->operand_count; k++) {
        struct operand *operand = &step->operands[k];
        struct slot *slot = operand->slot = tape_slot(tape, operand->array->storage);
        if (!slot)
            return WF_ERROR_MEMORY;
        if (range_is_empty(operand->read))
            continue;
        if (slot->is_set_while_paused)
            tape->forbids_replay = PAUSED_WRITE;
        note_read(slot, operand->read);
        is_connected |= slot->is_connected;
        active |= carries_gradient(operand, operand->read) ? bit(k) : 0;
    }
    *activity = (struct activity){find_gains(step, active), is_connected};
    if (step->type->meet)
        TRY(step->type->meet(tape->context, step, activity));
    return save_for_adjoint(tape, step);
}

void weft_tape_commit(struct step *step, const struct activity *activity)
{
    for (int k = 0; k < step->operand_count; k++) {
        const struct operand *operand = &step->operands[k];
        struct slot *slot = operand->slot;
        if (range_is_empty(operand->write))
            continue;
        // Nothing can depend on a marked array that is replaced before it is read.
        if (operand_replaces_all(operand)) {
            slot->is_connected &= !range_is_empty(slot->input) || slot->is_computed;
            slot->is_pinned = false;
        }
        slot->is_computed = true;
        slot->is_connected |= activity->is_connected;
        if (operand->flags & OPERAND_SOLID) {
            slot->written = range_join(slot->written, operand->write);
            slot->active = range_without(slot->active, operand->write);
        }
        if (activity->gains & bit(k))
            slot->active = range_hull(slot->active, operand->write);
    }
}

wf_status weft_tape_append(wf_tape *tape, struct step *step)
{
    tape_link(tape, step);
    for (int k = 0; k < step->operand_count; k++)
        step->operands[k].slot->last_step = step;
    tape->stats.steps++;
    tape->stats.launches += step->is_launch;
    return tape_keep_budget(tape, step);
}

// ---- While paused

wf_status weft_refuse_paused_write(const wf_tape *tape, const struct step *step, const struct operand *operand)
{
    return weft_fail(tape->context, WF_ERROR_TAPE,
                     "%s: '%s' carries a gradient, so while the tape is paused it may be overwritten whole, but not "
                     "updated or partly overwritten",
                     step->name, operand->name);
}

wf_status weft_tape_check_paused(wf_tape *tape, struct step *step)
{
    for (int k = 0; k < step->operand_count; k++) {
        struct operand *operand = &step->operands[k];
        operand->slot = tape_find_slot(tape, operand->array->storage);
        if (!range_is_empty(operand->write))
            TRY(weft_tape_note_unrecorded_write(tape, operand->slot));
        if (!operand->slot || !carries_gradient(operand, operand->write))
            continue;
        if (!(operand->flags & OPERAND_SOLID) || !range_is_empty(operand->read) ||
            !range_contains(operand->write, operand->slot->active))
            return weft_refuse_paused_write(tape, step, operand);
    }
    return WF_OK;
}

// It has neither a run, since the tape cannot be replayed, nor an adjoint, since its operand is solid.
static const struct step_type cut_type = {0};

static wf_status record_cut(wf_tape *tape, const struct step *paused, const struct operand *overwritten)
{
    struct step *cut = weft_step_create(tape->context, &cut_type, paused->name, sizeof *cut, 1);
    if (!cut)
        return WF_ERROR_MEMORY;
    struct operand *operand = step_use(cut, 0, overwritten->name, overwritten->array);
    operand->write = overwritten->write;
    operand->flags = OPERAND_SOLID;
    operand->slot = overwritten->slot;
    cut->targets = bit(0);
    cut->runs_once = true;
    weft_tape_commit(cut, &(struct activity){0});
    return weft_tape_append(tape, cut);
}

static bool is_result(const struct slot *slot)
{
    return slot && (slot->is_computed || slot->is_marked || slot->is_set_while_paused);
}

static wf_status note_paused_write(wf_tape *tape, const struct step *step, const struct operand *operand,
                                   bool is_derived)
{
    struct slot *known = operand->slot;
    if (known && (known->last_step || known->is_marked)) {
        tape->forbids_replay = PAUSED_WRITE;
        known->is_disturbed = true;
    }
    if (known && carries_gradient(operand, operand->write))
        TRY(record_cut(tape, step, operand));
    if (!is_derived)
        return WF_OK;
    struct slot *slot = tape_slot(tape, operand->array->storage);
    if (!slot)
        return WF_ERROR_MEMORY;
    slot->is_set_while_paused = true;
    return WF_OK;
}

wf_status weft_tape_note_paused(wf_tape *tape, const struct step *step)
{
    bool is_derived = step->type->meet != NULL;
    for (int k = 0; k < step->operand_count; k++)
        is_derived |= step->operands[k].slot && !range_is_empty(step->operands[k].read);
    for (int k = 0; k < step->operand_count; k++) {
        if (!range_is_empty(step->operands[k].write) &&
            note_paused_write(tape, step, &step->operands[k], is_derived) != WF_OK) {
            tape->is_spoiled = true;
            return WF_ERROR_MEMORY;
        }
    }
    return WF_OK;
}

// ---- The host

wf_status weft_check_not_capturing(const char *function, wf_context *context)
{
    if (!context->tape || !context->tape->capturer)
        return WF_OK;
    return weft_fail(context, WF_ERROR_TAPE,
                     "%s: the operator of %s runs without the host, which cannot see an array's contents there",
                     function, context->tape->capturer);
}

bool weft_tape_follows(const wf_tape *tape, const wf_array *array)
{
    const struct slot *slot = tape_find_slot(tape, array->storage);
    return slot && array->is_real && range_meets(slot->active, array->range);
}

void weft_tape_note_host_write(wf_tape *tape, int64_t bytes)
{
    tape->budget.written_bytes += bytes;
    tape->budget.base -= tape->context->remote ? 0 : bytes;
}

void weft_tape_note_map(wf_tape *tape, const wf_array *array)
{
    struct slot *slot = tape_find_slot(tape, array->storage);
    if (slot)
        note_overwrite(slot, array->range);
}

void weft_tape_note_look(wf_tape *tape, const wf_array *array)
{
    if (is_result(tape_find_slot(tape, array->storage)))
        tape->forbids_replay = "the host looked at results during the recording, so its decisions may be stale";
}
