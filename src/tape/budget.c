// What a tape drops as it records, not knowing how many steps will come.
//
// At first the oldest steps lose what they saved, and a segment ends when it alone fills the memory. So each segment
// needs repeating just once. When checkpoints have taken all the room, each new one
// displaces the one whose loss adds least to the binomial cost.
#include "core/available.h"
#include "tape/tape.h"

#include <inttypes.h>
#include <math.h>

// A tape that needs less than this never asks the system how much memory there is.
#define LEAST_DEFAULT ((int64_t)32 << 20)

// Steps that cannot be repeated may take one part in this many of the budget.
#define UNREPEATABLE_PARTS 16

// Saving as it records spares one budget's worth of repeats at most, and keeps the steps out of the cache. So it stops
// after this many.
#define SAVING_BUDGETS 5

// Once steps save nothing, a checkpoint is tried about this often in the length of an average segment.
#define TRIES_PER_SEGMENT 16
#define MOST_SEGMENTS 4096

// A budget that is too small is refused when the run ends and its whole need is known, or else after this many steps.
#define PATIENT_STEPS 1024

static int64_t kept_bytes(const wf_tape *tape)
{
    return tape->context->kept_bytes - tape->budget.base;
}

// Whether $WEFT_TAPE_ROOM stands for the budget, with nothing reserved and nothing refused.
static bool is_squeezed(const wf_tape *tape)
{
    return tape->context->tape_room && !tape->options.memory_budget;
}

// Until the steps have been surveyed, any array may need a gradient.
static int64_t reserve(const wf_tape *tape)
{
    const struct budget *budget = &tape->budget;
    if (is_squeezed(tape))
        return 0;
    if (!budget->surveyed_steps)
        return budget->storage_bytes;
    return budget->demand.gradients + (budget->has_dropped ? budget->demand.copies : 0);
}

int64_t weft_budget_room(const wf_tape *tape)
{
    return tape->budget.bytes - reserve(tape) - kept_bytes(tape);
}

static void set_alarm(wf_tape *tape)
{
    struct budget *budget = &tape->budget;
    if (segment_count(budget) > 0)
        return;
    int64_t bytes = budget->bytes ? budget->bytes : LEAST_DEFAULT;
    budget->alarm = bytes - reserve(tape);
    if (budget->is_interrupted)
        budget->alarm = smaller(budget->alarm, bytes / (budget->bytes ? UNREPEATABLE_PARTS : 1));
}

void weft_budget_start(wf_tape *tape)
{
    struct budget *budget = &tape->budget;
    size_t given = is_squeezed(tape) ? (size_t)tape->context->tape_room : tape->options.memory_budget;
    *budget = (struct budget){.bytes = given ? (int64_t)(given < POOL_LARGEST ? given : POOL_LARGEST) : budget->bytes,
                              .base = tape->context->kept_bytes - (tape->context->remote ? 0 : budget->written_bytes),
                              .storage_bytes = budget->storage_bytes,
                              .written_bytes = budget->written_bytes,
                              .is_saving = true};
    set_alarm(tape);
}

wf_status weft_budget_interrupt(wf_tape *tape)
{
    struct budget *budget = &tape->budget;
    if (segment_count(budget) > 0 || budget->is_interrupted)
        return WF_OK;
    if (budget->latest && budget->bytes && kept_bytes(tape) > budget->bytes / UNREPEATABLE_PARTS)
        return weft_begin_segments(tape);
    budget->is_interrupted = true;
    set_alarm(tape);
    return WF_OK;
}

// ---- Making room

// The length of the segments from `first` up to `end`, in checkpoints' worth.
static double length_of(const struct budget *budget, int64_t first, int64_t end)
{
    const struct step *last = end < segment_count(budget) ? segment_at(budget, end)->after : budget->latest;
    return (double)(position_of(last) - position_of(segment_at(budget, first)->after)) /
           (double)budget->demand.checkpoint;
}

// A segment is reversed with the checkpoints that those before it leave. So a join gives one more to each that follows.
static int64_t cheapest_join(const wf_tape *tape)
{
    const struct budget *budget = &tape->budget;
    int64_t count = segment_count(budget), cheapest = count - 1;
    double total = (double)(count - 1) + fmax((double)weft_budget_room(tape) / (double)budget->demand.checkpoint, 0);
    double before = 0, least = INFINITY;
    for (int64_t k = 1; k < count; k++) {
        double left = total - (double)(k - 1), previous = length_of(budget, k - 1, k);
        before -= weft_binomial_cost(length_of(budget, k, k + 1), left);
        double cost = before + weft_binomial_cost(length_of(budget, k - 1, k + 1), left);
        cheapest = cost < least ? k : cheapest;
        least = fmin(cost, least);
        before += weft_binomial_cost(previous, left);
    }
    return cheapest;
}

static void drop_oldest(wf_tape *tape)
{
    struct budget *budget = &tape->budget;
    struct step *oldest = budget->saved_from;
    budget->saved_from = oldest == budget->latest ? NULL : oldest->next;
    weft_drop_saved(tape, oldest);
}

void weft_budget_shed(wf_tape *tape)
{
    struct budget *budget = &tape->budget;
    while (weft_budget_room(tape) < 0 && budget->saved_from)
        drop_oldest(tape);
    while (segment_count(budget) > (weft_budget_room(tape) < 0 ? 1 : MOST_SEGMENTS))
        weft_join_segment(tape, cheapest_join(tape));
}

static void note_want_of_room(wf_tape *tape)
{
    if (tape->budget.has_dropped || weft_budget_room(tape) >= 0)
        return;
    tape->budget.has_dropped = true;
    tape->context->pool.is_tight = true;
}

static void stop_saving(wf_tape *tape)
{
    while (tape->budget.saved_from)
        drop_oldest(tape);
    tape->budget.is_saving = false;
}

// Whether what the last segment's steps save would fill the memory.
static bool is_segment_full(wf_tape *tape)
{
    struct budget *budget = &tape->budget;
    int64_t begin = position_of(last_segment(budget)->after), position = budget->latest->position;
    while (budget->saved_from && weft_budget_room(tape) < 0 && budget->saved_from->position <= begin)
        drop_oldest(tape);
    if (budget->is_saving)
        return weft_budget_room(tape) < 0;
    return position >= larger(budget->next_cut, begin + weft_budget_room(tape) + budget->demand.checkpoint);
}

static wf_status make_room(wf_tape *tape)
{
    struct budget *budget = &tape->budget;
    note_want_of_room(tape);
    if (!budget->is_saving || (budget->has_dropped && budget->latest->position / SAVING_BUDGETS > budget->bytes))
        stop_saving(tape);
    bool is_full = is_segment_full(tape);
    int64_t count = segment_count(budget);
    weft_budget_shed(tape);
    if (segment_count(budget) < count || count == MOST_SEGMENTS || weft_budget_room(tape) < 0)
        stop_saving(tape);
    if (!is_full || last_segment(budget)->after == budget->latest)
        return WF_OK;
    budget->next_cut = budget->latest->position + larger(budget->demand.checkpoint * 3 / 4,
                                                         budget->latest->position / (TRIES_PER_SEGMENT * count));
    return weft_cut_segment(tape, budget->latest);
}

// ---- Reviews

// Whether the tape may be near its budget. The default is found only now, since that takes time.
static bool is_alarming(wf_tape *tape)
{
    struct budget *budget = &tape->budget;
    if (!budget->bytes && kept_bytes(tape) > budget->alarm) {
        budget->bytes = larger((weft_available_memory(tape->context) + kept_bytes(tape)) / 2, LEAST_DEFAULT);
        set_alarm(tape);
    }
    return kept_bytes(tape) > budget->alarm;
}

static void survey_all(wf_tape *tape)
{
    struct budget *budget = &tape->budget;
    weft_place_steps(tape);
    budget->demand = weft_survey_steps(tape, NULL, budget->latest, true);
    budget->surveyed_steps = budget->steps;
}

// The figure has a margin for what depends on the budget itself, and for the steps that end a program.
static wf_status refuse(const char *function, wf_tape *tape)
{
    struct budget *budget = &tape->budget;
    int64_t needed = kept_bytes(tape) + reserve(tape);
    if (is_squeezed(tape))
        return WF_OK;
    tape->is_spoiled = true;
    return weft_fail(tape->context, WF_ERROR_MEMORY,
                     "%s: the memory budget of %" PRId64 " bytes%s is too small: %" PRId64 " are needed, for gradients "
                     "(%" PRId64 "), for repeating a step (%" PRId64 ") and for what cannot be computed again (%" PRId64
                     "). Raise memory_budget",
                     function, budget->bytes, tape->options.memory_budget ? "" : ", half of what was available,",
                     needed + needed / 8, budget->demand.gradients, budget->demand.copies, kept_bytes(tape));
}

wf_status weft_budget_review(wf_tape *tape)
{
    struct budget *budget = &tape->budget;
    if (!is_alarming(tape))
        return WF_OK;
    weft_place_steps(tape);
    if (segment_count(budget) > 0) {
        weft_list_entries(budget, budget->latest);
        budget->saved_from = budget->saved_from ? budget->saved_from : budget->latest;
    }
    if (budget->steps >= 2 * budget->surveyed_steps)
        survey_all(tape);
    set_alarm(tape);
    if (segment_count(budget) == 0) {
        if (kept_bytes(tape) <= budget->alarm)
            return WF_OK;
        TRY(weft_begin_segments(tape));
    }
    TRY(make_room(tape));
    bool is_hopeless = budget->steps > PATIENT_STEPS || kept_bytes(tape) > budget->bytes + reserve(tape);
    return weft_budget_room(tape) < 0 && is_hopeless ? refuse(budget->latest->name, tape) : WF_OK;
}

wf_status weft_budget_finish(const char *function, wf_tape *tape)
{
    struct budget *budget = &tape->budget;
    wf_context *context = tape->context;
    if (tape->is_spoiled || context->status != WF_OK)
        return context->status;
    for (struct link *link = context->wrappings.next; link != &context->wrappings; link = link->next)
        if (LINKED(link, struct wrapping, link)->foreign)
            budget->base -= device_block_size(tape->context, LINKED(link, struct wrapping, link)->storage->size);
    if (budget->latest && (budget->surveyed_steps || is_alarming(tape))) {
        survey_all(tape);
        note_want_of_room(tape);
    }
    if (!budget->has_dropped) {
        weft_drop_segments(tape);
        return WF_OK;
    }
    if (segment_count(budget) == 0)
        TRY(weft_begin_segments(tape));
    weft_budget_shed(tape);
    budget->kept_at_rest = kept_bytes(tape);
    return weft_budget_room(tape) < 0 ? refuse(function, tape) : WF_OK;
}
