// Segments and their entries: taking them, joining them, and dropping them.
//
// An entry holds a buffer, but protects only the bytes that are read from it. Others may be overwritten in place. That
// does no harm, since a repetition makes the same writes again before it reads them.
#include "tape/tape.h"

#include <string.h>

static bool stays(const struct budget *budget, const struct entry *entry)
{
    return entry->since <= position_of(segment_at(budget, 0)->after);
}

static wf_status add_entry(wf_tape *tape, struct step *step, struct slot *slot, struct buffer *buffer, int64_t since)
{
    struct entry *entry = weft_allocate(tape->context, sizeof *entry);
    if (!entry)
        return WF_ERROR_MEMORY;
    *entry = (struct entry){slot, .since = since, .step = step, .next_of_step = step->entries};
    if (!buffer->is_blank || stays(&tape->budget, entry))
        entry->buffer = buffer_hold(buffer);
    step->entries = entry;
    return WF_OK;
}

static void drop_entry(wf_context *context, struct entry *entry)
{
    struct entry **link = &entry->step->entries;
    while (*link != entry)
        link = &(*link)->next_of_step;
    *link = entry->next_of_step;
    weft_buffer_let_go(context, entry->buffer);
    weft_free(context, entry, sizeof *entry);
}

void weft_drop_step_entries(wf_context *context, struct step *step)
{
    while (step->entries)
        drop_entry(context, step->entries);
}

static bool has_entry(const struct step *step, const struct slot *slot)
{
    const struct entry *entry = step->entries;
    while (entry && entry->slot != slot)
        entry = entry->next_of_step;
    return entry;
}

wf_status weft_take_entries(wf_tape *tape, struct step *step, uint64_t operands)
{
    int64_t begin = position_of(last_segment(&tape->budget)->after);
    for (; operands; operands &= operands - 1) {
        const struct operand *operand = &step->operands[lowest(operands)];
        struct slot *slot = operand->slot;
        struct buffer *buffer = slot->storage->buffer;
        if (slot->used_at <= begin && !operand_starts_over(operand) && !has_entry(step, slot))
            TRY(add_entry(tape, step, slot, buffer, slot->used_at));
        if (buffer->holds > 0)
            buffer->pinned = range_hull(buffer->pinned, operand_old_range(operand));
    }
    return WF_OK;
}

static void list_entry(struct segment *segment, struct entry *entry)
{
    entry->next_of_segment = segment->entries;
    segment->entries = entry;
}

void weft_list_entries(struct budget *budget, const struct step *step)
{
    for (struct entry *entry = step->entries; entry; entry = entry->next_of_step)
        if (!stays(budget, entry))
            list_entry(last_segment(budget), entry);
}

wf_status weft_cut_segment(wf_tape *tape, struct step *after)
{
    struct segment *segment = weft_vector_extend(tape->context, &tape->budget.segments, sizeof *segment);
    if (!segment)
        return WF_ERROR_MEMORY;
    *segment = (struct segment){after, NULL};
    return WF_OK;
}

void weft_join_segment(wf_tape *tape, int64_t index)
{
    struct budget *budget = &tape->budget;
    struct segment *segment = segment_at(budget, index), *joined = segment - 1;
    for (struct entry *entry = segment->entries, *next; entry; entry = next) {
        next = entry->next_of_segment;
        if (entry->since > position_of(joined->after))
            drop_entry(tape->context, entry);
        else
            list_entry(joined, entry);
    }
    budget->segments.size -= sizeof *segment;
    memmove(segment, segment + 1, (size_t)(segment_count(budget) - index) * sizeof *segment);
}

void weft_drop_entries_after(wf_tape *tape, int64_t position)
{
    for (struct entry **link = &last_segment(&tape->budget)->entries; *link;) {
        struct entry *entry = *link;
        if (entry->step->position <= position) {
            link = &entry->next_of_segment;
            continue;
        }
        *link = entry->next_of_segment;
        drop_entry(tape->context, entry);
    }
}

void weft_drop_segments(wf_tape *tape)
{
    if (segment_count(&tape->budget) == 0)
        return;
    for (struct step *step = tape->first_step; step; step = step->next)
        weft_drop_step_entries(tape->context, step);
    vector_clear(tape->context, &tape->budget.segments);
}

void weft_drop_saved(wf_tape *tape, struct step *step)
{
    if (step_keeps_saved(step))
        return;
    for (int k = 0; k < step->operand_count; k++) {
        struct operand *operand = &step->operands[k];
        step->saves_as_it_runs |= operand->saved.buffer && !operand->needed_for;
        if (operand->needed_for)
            weft_unpin(tape->context, &operand->saved);
    }
    step->saves_as_it_runs |= step->notes.bytes != NULL;
    if (!step->runs_once)
        weft_step_forget(tape->context, step);
}

// ---- The first segment

// A pin on an old version would keep all the patches since, so the first contents move to a buffer of their own.
static wf_status flatten_first(wf_context *context, struct slot *slot)
{
    struct buffer *old = slot->first.buffer;
    if (!old || (old->is_retired && slot->first.version == buffer_version(old)))
        return WF_OK;
    weft_buffer_seek(old, slot->first.version);
    struct buffer *copy = weft_storage_copy(context, slot->storage, old, buffer_range(old));
    weft_buffer_seek(old, buffer_version(old));
    if (!copy)
        return WF_ERROR_MEMORY;
    weft_unpin(context, &slot->first);
    slot->first = buffer_pin(copy, slot->changed);
    weft_buffer_retire(context, copy);
    return WF_OK;
}

static wf_status take_first_entry(wf_tape *tape, struct slot *slot)
{
    struct buffer *buffer = slot->first.buffer ? slot->first.buffer : slot->storage->buffer;
    if (!slot->used_at || !buffer || (range_is_empty(slot->input) && range_size(slot->written) == buffer->size))
        return WF_OK;
    buffer->pinned = range_hull(buffer->pinned, slot->input);
    return add_entry(tape, tape->first_step, slot, buffer, 0);
}

wf_status weft_begin_segments(wf_tape *tape)
{
    struct budget *budget = &tape->budget;
    weft_place_steps(tape);
    TRY(weft_cut_segment(tape, budget->is_interrupted ? budget->latest : NULL));
    budget->alarm = INT64_MIN / 2;
    if (budget->is_interrupted)
        return WF_OK;
    budget->saved_from = tape->first_step;
    for (struct slot *slot = tape->slots; slot; slot = slot->next) {
        if (flatten_first(tape->context, slot) != WF_OK || take_first_entry(tape, slot) != WF_OK) {
            tape->is_spoiled = true;
            return WF_ERROR_MEMORY;
        }
    }
    return WF_OK;
}
