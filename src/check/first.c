// Finds what a storage held when a tape began.
//
// The tape keeps the first contents of what it overwrites itself. What the program has overwritten since can be had
// only where some adjoint needed it, from that step's pin.
#include "check/reference.h"

#include <string.h>

// What is known of a byte's first contents, on a walk along the tape.
enum knowledge { UNSEEN, WANTED, KNOWN };

void weft_fetch_buffer(wf_context *context, char *bytes, const struct buffer *buffer, struct range range)
{
    if (!buffer || buffer->is_blank || range_is_empty(range))
        memset(bytes, 0, (size_t)range_size(range));
    else
        weft_transfer_bytes(context, bytes, buffer->bytes + range.begin, (struct range){0, range_size(range)});
}

void weft_fetch_pinned(wf_context *context, char *bytes, struct pin pin, struct range range)
{
    size_t present = buffer_version(pin.buffer) - pin.buffer->undone;
    weft_buffer_seek(pin.buffer, pin.version);
    weft_fetch_buffer(context, bytes, pin.buffer, range);
    weft_buffer_seek(pin.buffer, present);
}

struct recovery {
    wf_context *context;
    const struct slot *slot;
    char *first, *knowledge;
    char *pinned, *kept; // room for one pin's contents; the tape's own first contents
};

static void learn_from_read(const struct recovery *recovery, const struct operand *operand)
{
    struct range read = range_common(operand->read, recovery->slot->input);
    bool is_fetched = false;
    for (int64_t b = read.begin; b < read.end; b++) {
        if (recovery->knowledge[b] == KNOWN)
            continue;
        recovery->knowledge[b] = operand->saved.buffer ? KNOWN : WANTED;
        if (!operand->saved.buffer)
            continue;
        if (!is_fetched)
            weft_fetch_pinned(recovery->context, recovery->pinned + read.begin, operand->saved, read);
        is_fetched = true;
        recovery->first[b] = recovery->pinned[b];
    }
}

static void learn_from_write(const struct recovery *recovery, const struct operand *operand)
{
    for (int64_t b = operand->write.begin; b < operand->write.end; b++) {
        if (recovery->knowledge[b] == WANTED)
            recovery->first[b] = recovery->kept[b];
        if (recovery->knowledge[b] == WANTED || (operand->flags & OPERAND_SOLID))
            recovery->knowledge[b] = KNOWN;
    }
}

// Returns whether all that the tape read was found.
static bool recover(const wf_tape *tape, const struct recovery *recovery)
{
    for (const struct step *step = tape->first_step; step; step = step->next) {
        for (int k = 0; k < step->operand_count; k++)
            if (step->operands[k].slot == recovery->slot)
                learn_from_read(recovery, &step->operands[k]);
        for (int k = 0; k < step->operand_count; k++)
            if (step->operands[k].slot == recovery->slot)
                learn_from_write(recovery, &step->operands[k]);
    }
    return !memchr(recovery->knowledge, WANTED, (size_t)recovery->slot->storage->size);
}

static wf_status refuse(const struct reference *reference, const struct slot *slot, const char *when)
{
    const struct step *step = NULL;
    const struct operand *use = weft_first_use(reference->tape, slot, &step);
    return weft_fail(reference->context, WF_ERROR_TAPE, "%s: the tape cannot be run again: '%s' of %s was written %s",
                     reference->function, use ? use->name : "", use ? step->name : "no step", when);
}

static wf_status recover_overwritten(struct reference *reference, struct holding *holding)
{
    const struct slot *slot = holding->slot;
    size_t size = (size_t)slot->storage->size;
    struct heap heap = {0};
    char *room = weft_heap_allocate(reference->context, &heap, 3, size);
    if (!room)
        return WF_ERROR_MEMORY;
    struct recovery recovery = {reference->context, slot, holding->first, room, room + size, room + 2 * size};
    memcpy(recovery.kept, holding->first, size);
    bool is_whole = recover(reference->tape, &recovery);
    weft_heap_clear(reference->context, &heap);
    if (is_whole || slot->writes == slot->storage->writes)
        return WF_OK;
    return refuse(reference, slot,
                  "after it ended, and no adjoint had needed its contents: check before writing it, or replay first");
}

wf_status weft_fetch_first_contents(struct reference *reference, struct holding *holding)
{
    wf_context *context = reference->context;
    const struct slot *slot = holding->slot;
    const struct storage *storage = slot->storage;
    if (slot->is_disturbed)
        return refuse(reference, slot, "unrecorded during the recording");
    if (range_is_empty(slot->input) && !slot->is_marked)
        return WF_OK;
    holding->first = reference_allocate(reference, storage->size, 1);
    if (!holding->first)
        return WF_ERROR_MEMORY;
    if (storage->wrapping)
        weft_copy_region(context, holding->first, wrapped_memory(storage->wrapping, &storage->root), &storage->root);
    else
        weft_fetch_buffer(context, holding->first, storage->buffer, (struct range){0, storage->size});
    if (slot->first.buffer)
        weft_fetch_pinned(context, holding->first + slot->changed.begin, slot->first, slot->changed);
    bool may_have_changed = slot->writes != storage->writes || storage_needs_shadow(storage);
    return may_have_changed && !range_contains(slot->kept, slot->input) ? recover_overwritten(reference, holding)
                                                                        : WF_OK;
}
