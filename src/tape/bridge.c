// Copies between contexts, and so between devices, and the gradients that go back over them.
//
// The tape that sends keeps a copy of what it sent, as an output to seed later. The tape that receives treats what
// arrived as a marked array. Derivatives are linear in their seeds, so each bridge adds its part, latest first.
#include "tape/tape.h"

struct bridge {
    struct link incoming, outgoing;
    wf_tape *from; // NULL once it is destroyed
    wf_array *sent, *received;
    uint64_t time; // later than that of every bridge which either tape had
    bool is_crossed;
};

// A failure in `other` is one of `context` too.
static wf_status take_error(wf_context *context, const wf_context *other)
{
    if (other->status != WF_OK)
        weft_report(context, other->status, "%s", other->message);
    return context->status;
}

// A new array in `context` that holds the elements of another context's, and that no tape has heard of.
static wf_array *ferry(wf_context *context, wf_array *source)
{
    struct layout packed = weft_packed_layout(source->layout.dtype, source->shape);
    wf_array *copy = weft_array_create(context, &packed, NULL);
    char *elements = copy ? weft_allocate(context, array_bytes(source)) : NULL;
    if (elements && wf_sync(source->context) == WF_OK &&
        weft_check_usable("wf_copy", "source", source, source->range) == WF_OK) {
        weft_array_fetch(source, elements);
        weft_transfer_bytes(context, copy->storage->buffer->bytes, elements, (struct range){0, copy->storage->size});
        copy->storage->buffer->is_blank = false;
    }
    weft_free(context, elements, array_bytes(source));
    if (take_error(context, source->context) == WF_OK)
        return copy;
    wf_release(copy);
    return NULL;
}

// Takes over `received`.
static wf_status build_bridge(wf_tape *from, wf_tape *to, wf_array *received, wf_array *source)
{
    wf_context *context = received->context;
    struct bridge *bridge = weft_allocate(context, sizeof *bridge);
    if (!bridge) {
        wf_release(received);
        return WF_ERROR_MEMORY;
    }
    from->bridge_time = to->bridge_time = 1 + (uint64_t)larger((int64_t)from->bridge_time, (int64_t)to->bridge_time);
    *bridge = (struct bridge){.from = from, .received = received, .time = to->bridge_time};
    list_append(&to->incoming, &bridge->incoming);
    list_append(&from->outgoing, &bridge->outgoing);
    from->forbids_replay = "it copies to another context";
    bridge->sent = wf_zeros(source->context, source->layout.dtype, source->shape);
    wf_copy(bridge->sent, source);
    TRY(take_error(context, source->context));
    context->tape = NULL;
    weft_array_mark(received, NULL);
    context->tape = to;
    TRY(context->status);
    return weft_tape_mark(to, received->storage);
}

wf_status weft_copy_between_contexts(wf_array *target, wf_array *source)
{
    wf_context *context = target->context, *other = source->context;
    weft_check_not_capturing("wf_copy", context);
    weft_check_not_capturing("wf_copy", other);
    TRY(take_error(context, other));
    wf_tape *from = other->tape, *to = context->tape;
    bool is_followed = context_records(other) && weft_tape_follows(from, source);
    if (context_records(context) ? !from && source->storage->gradient : is_followed)
        return weft_fail(context, WF_ERROR_TAPE,
                         "wf_copy: the source carries a gradient, which follows it to another context only while tapes "
                         "record in both");
    if (is_followed && from->peers)
        return weft_fail(context, WF_ERROR_TAPE,
                         "wf_copy: a gradient cannot go back from another context to a tape from wf_mpi_tape_begin");
    wf_array *received = ferry(context, source);
    if (!received)
        return context->status;
    if (from && !is_followed)
        weft_tape_note_look(from, source);
    if (to)
        to->forbids_replay = "it copies from another context";
    if (is_followed)
        TRY(build_bridge(from, to, received, source));
    weft_array_copy("wf_copy", target, received, false);
    wf_release(is_followed ? NULL : received);
    return context->status;
}

static void let_go_of_sender(struct bridge *bridge)
{
    if (!bridge->from)
        return;
    list_remove(&bridge->outgoing);
    wf_release(bridge->sent);
    bridge->from = NULL;
}

void weft_tape_drop_bridges(wf_tape *tape)
{
    while (!list_is_empty(&tape->outgoing))
        let_go_of_sender(LINKED(tape->outgoing.next, struct bridge, outgoing));
    while (!list_is_empty(&tape->incoming)) {
        struct bridge *bridge = LINKED(tape->incoming.next, struct bridge, incoming);
        let_go_of_sender(bridge);
        list_remove(&bridge->incoming);
        wf_release(bridge->received);
        weft_free(tape->context, bridge, sizeof *bridge);
    }
}

// ---- The way back

// Adds a tape to those that the pass has reached. Returns whether it was among them.
static bool reach(wf_tape **first, wf_tape *tape)
{
    for (const wf_tape *known = *first; known; known = known->next_reached)
        if (known == tape)
            return true;
    tape->next_reached = *first;
    *first = tape;
    for (struct link *link = tape->incoming.next; link != &tape->incoming; link = link->next) {
        LINKED(link, struct bridge, incoming)->is_crossed = false;
        wf_zero(wf_grad(LINKED(link, struct bridge, incoming)->received));
    }
    return false;
}

static struct bridge *latest_uncrossed(wf_tape *first)
{
    struct bridge *latest = NULL;
    for (wf_tape *tape = first; tape; tape = tape->next_reached) {
        for (struct link *link = tape->incoming.next; link != &tape->incoming; link = link->next) {
            struct bridge *bridge = LINKED(link, struct bridge, incoming);
            latest = !bridge->is_crossed && (!latest || bridge->time > latest->time) ? bridge : latest;
        }
    }
    return latest;
}

static wf_status cross(const char *function, wf_tape **reached, struct bridge *bridge, bool accumulate)
{
    wf_context *context = bridge->from->context;
    bridge->is_crossed = true;
    TRY(weft_tape_check_idle(function, bridge->from));
    accumulate |= reach(reached, bridge->from);
    wf_array *gradient = wf_grad(bridge->received), *weights = gradient ? ferry(context, gradient) : NULL;
    if (weights)
        weft_differentiate(function, bridge->from, &(wf_seed){bridge->sent, weights}, 1, accumulate);
    wf_release(weights);
    return take_error(context, bridge->received->context);
}

wf_status weft_differentiate_across(const char *function, wf_tape *tape, const wf_seed *seeds, int seed_count,
                                    bool accumulate)
{
    wf_tape *reached = NULL;
    reach(&reached, tape);
    TRY(weft_differentiate(function, tape, seeds, seed_count, accumulate));
    for (struct bridge *bridge; (bridge = latest_uncrossed(reached));) {
        if (!bridge->from)
            return weft_fail(tape->context, WF_ERROR_TAPE,
                             "%s: the gradient goes back to a tape of another context, which was destroyed", function);
        cross(function, &reached, bridge, accumulate);
        TRY(take_error(tape->context, bridge->from->context));
    }
    return WF_OK;
}
