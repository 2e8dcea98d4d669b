// What arrays and tapes do differently when their device works behind the host's back.
#include "tape/tape.h"

static void visit_storages(wf_context *context, void (*visit)(wf_context *, struct storage *, uint64_t), uint64_t clock)
{
    for (struct link *link = context->arrays.next; link != &context->arrays; link = link->next) {
        struct storage *storage = LINKED(link, wf_array, link)->storage;
        visit(context, storage, clock);
        if (storage->gradient)
            visit(context, storage->gradient, clock);
    }
}

static void ruin_if_written(wf_context *context, struct storage *storage, uint64_t clock)
{
    (void)context;
    if (storage->written_at >= clock)
        storage->ruined = range_hull(storage->ruined, storage->unsettled);
}

void weft_fail_since(wf_context *context, uint64_t clock)
{
    visit_storages(context, ruin_if_written, clock);
    for (struct link *link = context->tapes.next; link != &context->tapes; link = link->next) {
        wf_tape *tape = LINKED(link, wf_tape, link);
        if (tape != context->tape && tape->ran_at < clock)
            continue;
        if (tape->is_replaying)
            tape->needs_replay = REPLAY_FAILED;
        else
            tape->is_spoiled = true;
    }
}

static void zero_if_blank(wf_context *context, struct storage *storage, uint64_t clock)
{
    (void)clock;
    buffer_contents(context, storage->buffer);
}

void weft_zero_at_once(wf_context *context)
{
    if (!context->zeroes_at_once)
        visit_storages(context, zero_if_blank, 0);
    context->zeroes_at_once = true;
}
