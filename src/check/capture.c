// Copies gradients around the adjoints of chosen steps.
//
// An adjoint adds to the gradients of what it only reads. Those are set aside meanwhile, so that its own part is not
// lost in the rounding of a larger sum.
#include "check/capture.h"

struct range weft_touched_range(const struct step *step, int operand)
{
    struct range touched = NO_RANGE;
    for (const struct operand *other = step->operands; other < step->operands + step->operand_count; other++)
        if (other->slot == step->operands[operand].slot)
            touched = range_hull(touched, range_hull(other->read, other->write));
    return touched;
}

// The operands on the same storage as this one, and those of them that are written.
static uint64_t find_sharers(const struct step *step, int operand, uint64_t *written)
{
    uint64_t sharers = *written = 0;
    for (int k = 0; k < step->operand_count; k++) {
        if (step->operands[k].slot != step->operands[operand].slot)
            continue;
        sharers |= bit(k);
        *written |= range_is_empty(step->operands[k].write) ? 0 : bit(k);
    }
    return sharers;
}

static const char *old_extremes(const struct step *step, int operand)
{
    const struct operand *used = &step->operands[operand];
    bool is_whole = step->is_launch && used->write.begin == used->read.begin && used->write.end == used->read.end;
    return is_whole ? weft_launch_old_extremes((const struct launch *)step, operand) : NULL;
}

static char *make_room(struct captures *captures, struct range range)
{
    captures->bytes += (size_t)range_size(range);
    return weft_heap_allocate(captures->reference->context, &captures->heap, (size_t)range_size(range), 1);
}

wf_status weft_captures_add(struct captures *captures, const struct step *step)
{
    wf_context *context = captures->reference->context;
    struct captured_operand *operands =
        weft_heap_allocate(context, &captures->heap, (size_t)step->operand_count, sizeof *operands);
    int64_t *entry = operands ? weft_map_enter(context, &captures->steps, (intptr_t)step) : NULL;
    if (!entry)
        return WF_ERROR_MEMORY;
    *entry = (intptr_t)operands;
    for (int k = 0; k < step->operand_count; k++) {
        const struct operand *operand = &step->operands[k];
        uint64_t written;
        find_sharers(step, k, &written);
        if (written && k == lowest(written))
            operands[k].taken = make_room(captures, weft_touched_range(step, k));
        if (step->sources & bit(k))
            operands[k].given = make_room(captures, operand->read);
        if (!range_is_empty(operand->read) && (operand->needed_for || old_extremes(step, k)))
            operands[k].contents = make_room(captures, operand->read);
    }
    return context->status;
}

struct captured_operand *weft_captures_find(const struct captures *captures, const struct step *step)
{
    // NOLINTNEXTLINE(performance-no-int-to-ptr): a map holds only integers
    return (struct captured_operand *)(intptr_t)weft_map_find(&captures->steps, (intptr_t)step);
}

static void before_adjoint(struct captures *captures, const struct step *step, struct captured_operand *captured)
{
    wf_context *context = captures->reference->context;
    for (int k = 0; k < step->operand_count; k++) {
        const struct operand *operand = &step->operands[k];
        if (captured[k].contents && old_extremes(step, k))
            weft_transfer_bytes(context, captured[k].contents, old_extremes(step, k),
                                (struct range){0, range_size(operand->read)});
        else if (captured[k].contents && operand->saved.buffer)
            weft_fetch_pinned(context, captured[k].contents, operand->saved, operand->read);
        else
            captured[k].contents = NULL;
        if (captured[k].taken)
            weft_fetch_buffer(context, captured[k].taken, operand->slot->gradient, weft_touched_range(step, k));
        uint64_t written, sharers = find_sharers(step, k, &written);
        if (!written && k == lowest(sharers)) {
            captures->set_aside[k] = operand->slot->gradient;
            operand->slot->gradient = NULL;
        }
    }
}

static void after_adjoint(struct captures *captures, const struct step *step, const struct captured_operand *captured)
{
    wf_context *context = captures->reference->context;
    for (int k = 0; k < step->operand_count; k++)
        if (captured[k].given)
            weft_fetch_buffer(context, captured[k].given, step->operands[k].slot->gradient, step->operands[k].read);
    for (int k = 0; k < step->operand_count; k++) {
        struct slot *slot = step->operands[k].slot;
        struct buffer *sum = captures->set_aside[k];
        if (!sum)
            continue;
        const struct layout *root = &slot->storage->root;
        if (slot->gradient)
            context->device->transfer(context, TRANSFER_ADD_REAL, (struct place){buffer_contents(context, sum), root},
                                      (struct place){buffer_contents(context, slot->gradient), root});
        weft_buffer_retire(context, slot->gradient);
        slot->gradient = sum;
        captures->set_aside[k] = NULL;
    }
}

static void notice(struct observer *observer, enum event event, const struct step *step)
{
    struct captures *captures = (struct captures *)observer;
    struct captured_operand *captured = step ? weft_captures_find(captures, step) : NULL;
    if (captured && event == EVENT_BEFORE_ADJOINT)
        before_adjoint(captures, step, captured);
    if (captured && event == EVENT_AFTER_ADJOINT)
        after_adjoint(captures, step, captured);
    // An adjoint that failed has left these.
    for (int k = 0; (event == EVENT_SEEDED || event == EVENT_PASS_ENDED) && k < WF_MAX_ARRAYS; k++) {
        weft_buffer_retire(captures->reference->context, captures->set_aside[k]);
        captures->set_aside[k] = NULL;
    }
}

wf_status weft_captures_fill(struct captures *captures, const struct pullback *pullback)
{
    captures->observer.notice = notice;
    return weft_pull_back(pullback, NULL, 0, &captures->observer);
}

void weft_captures_clear(struct captures *captures)
{
    weft_map_clear(captures->reference->context, &captures->steps);
    weft_heap_clear(captures->reference->context, &captures->heap);
    captures->bytes = 0;
}
