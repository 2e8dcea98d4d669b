// The way back over a tape that has dropped what its steps saved. The last segment runs again from its entries, and is
// cut at the binomial places, until the steps that end it fit in memory.
//
// The steps run on buffers that stand in for their arrays' own, so the program sees nothing of it.
#include "tape/tape.h"

#include <math.h>

// A checkpoint may wait this many steps for a place where it is smaller.
#define LOOK_AHEAD 16

// A window keeps the alignment of its array.
#define WINDOW_UNIT 256

struct repetition {
    wf_tape *tape;
    struct step *last;
    struct slot *lent;
    double checkpoint;         // its typical size
    double cut_at, save_after; // positions
};

// ---- Stand-in buffers

static void drop_stand_in(wf_context *context, struct slot *slot)
{
    if (slot->storage->buffer != slot->loan.borrowed)
        weft_buffer_retire(context, slot->storage->buffer);
    weft_buffer_let_go(context, slot->loan.borrowed);
    slot->storage->buffer = slot->loan.borrowed = NULL;
}

static void lend(struct repetition *repetition, struct slot *slot)
{
    if (slot->loan.is_lent)
        return;
    slot->loan = (struct buffer_loan){true, slot->storage->buffer, .next = repetition->lent};
    repetition->lent = slot;
    slot->storage->buffer = NULL;
}

static void give_back(struct repetition *repetition)
{
    for (struct slot *slot = repetition->lent; slot; slot = slot->loan.next) {
        drop_stand_in(repetition->tape->context, slot);
        slot->storage->buffer = slot->loan.own;
        slot->loan.is_lent = false;
    }
}

static void borrow(struct repetition *repetition, const struct entry *entry)
{
    struct slot *slot = entry->slot;
    lend(repetition, slot);
    drop_stand_in(repetition->tape->context, slot);
    slot->used_at = entry->step->position;
    if (!entry->buffer || range_is_empty(entry->window))
        return;
    slot->storage->buffer = slot->loan.borrowed = buffer_hold(entry->buffer);
    slot->loan.window = (struct range){entry->window.begin / WINDOW_UNIT * WINDOW_UNIT, entry->window.end};
    weft_buffer_seek(entry->buffer, buffer_version(entry->buffer));
}

// An array that has no buffer yet holds zeros, or nothing that will be read.
static wf_status provide(struct repetition *repetition, const struct step *step, struct slot *slot)
{
    lend(repetition, slot);
    if (slot->storage->buffer)
        return WF_OK;
    slot->used_at = step->position;
    slot->storage->buffer = weft_buffer_create(repetition->tape->context, slot->storage->size, NULL);
    return slot->storage->buffer ? WF_OK : WF_ERROR_MEMORY;
}

// A borrowed buffer is never written. One that the program has left can be replaced as any pinned one is.
static wf_status make_writable(wf_context *context, const struct operand *operand)
{
    struct slot *slot = operand->slot;
    struct buffer *borrowed = slot->loan.borrowed;
    if (!borrowed || range_is_empty(operand->write) || (borrowed->is_retired && operand_starts_afresh(operand)))
        return WF_OK;
    struct buffer *copy = weft_storage_copy(context, slot->storage, borrowed, slot->loan.window);
    if (!copy)
        return WF_ERROR_MEMORY;
    drop_stand_in(context, slot);
    slot->storage->buffer = copy;
    return WF_OK;
}

// ---- One step

static wf_status run_again(wf_tape *tape, struct step *step)
{
    wf_context *context = tape->context;
    for (int k = 0; k < step->operand_count; k++)
        TRY(make_writable(context, &step->operands[k]));
    context->threads = step->threads;
    tape->stats.repeated += step->is_launch;
    return weft_step_repeat(context, step);
}

static wf_status repeat_step(struct repetition *repetition, struct step *step, bool saves)
{
    wf_tape *tape = repetition->tape;
    uint64_t used = step_used(step, step->is_wanted);
    for (const struct entry *entry = step->entries; entry; entry = entry->next_of_step)
        borrow(repetition, entry);
    for (uint64_t rest = used; rest; rest &= rest - 1)
        TRY(provide(repetition, step, step->operands[lowest(rest)].slot));
    TRY(weft_take_entries(tape, step, used));
    for (uint64_t rest = saves ? step_used(step, false) : 0; rest; rest &= rest - 1)
        operand_pin(&step->operands[lowest(rest)]);
    if (step->is_wanted)
        TRY(run_again(tape, step));
    if (!saves)
        weft_drop_saved(tape, step);
    for (; used; used &= used - 1) {
        const struct operand *operand = &step->operands[lowest(used)];
        struct slot *slot = operand->slot;
        slot->used_at = step->position;
        if (slot->storage->buffer != slot->loan.borrowed) {
            weft_buffer_let_go(tape->context, slot->loan.borrowed);
            slot->loan.borrowed = NULL;
        }
        if (operand->flags & OPERAND_ENDS_USE)
            drop_stand_in(tape->context, slot);
    }
    return WF_OK;
}

// ---- The plan

// For the steps from the start of the last segment on. `owed` is what its checkpoint has yet to take.
static void plan(struct repetition *repetition, double owed)
{
    const wf_tape *tape = repetition->tape;
    double size = repetition->checkpoint, room = fmax((double)weft_budget_room(tape) - owed, 0);
    double begin = (double)position_of(last_segment(&tape->budget)->after), end = (double)repetition->last->position;
    // The last step's values lie in the stand-ins, and the first's in the checkpoint.
    repetition->save_after = end - room - size;
    repetition->cut_at = INFINITY;
    if (repetition->save_after - size <= begin)
        repetition->save_after = begin;
    else if (room >= size)
        repetition->cut_at = begin + size * weft_binomial_cut((end - begin) / size, floor(room / size) + 1);
}

static bool cuts_before(const struct repetition *repetition, const struct step *step)
{
    double begin = (double)position_of(step->previous);
    if ((begin + (double)step->position) / 2 <= repetition->cut_at ||
        step->previous == last_segment(&repetition->tape->budget)->after)
        return false;
    const struct step *later = step;
    for (int k = 0; k < LOOK_AHEAD && later != repetition->last; k++) {
        if ((double)later->position > repetition->cut_at + 2 * repetition->checkpoint)
            break;
        later = later->next;
        if (later->checkpoint_bytes < 0.9F * step->checkpoint_bytes)
            return false;
    }
    return true;
}

static wf_status run_segment(struct repetition *repetition, struct step *step)
{
    wf_tape *tape = repetition->tape;
    struct budget *budget = &tape->budget;
    for (plan(repetition, 0);; step = step->next) {
        double middle = (double)(position_of(step->previous) + step->position) / 2;
        if (middle <= repetition->save_after && step != repetition->last && cuts_before(repetition, step)) {
            TRY(weft_cut_segment(tape, step->previous));
            plan(repetition, step->checkpoint_bytes);
        }
        bool saves = budget->saved_from || middle > repetition->save_after || step == repetition->last;
        if (saves && !budget->saved_from)
            budget->saved_from = step;
        budget->latest = step;
        wf_status status = repeat_step(repetition, step, saves);
        weft_list_entries(budget, step);
        TRY(status);
        if (step == repetition->last)
            return WF_OK;
        weft_budget_shed(tape);
    }
}

static wf_status repeat_up_to(wf_tape *tape, struct step *last)
{
    wf_context *context = tape->context;
    struct segment *segment = last_segment(&tape->budget);
    struct step *first = segment->after ? segment->after->next : tape->first_step;
    weft_drop_entries_after(tape, last->position);
    segment->entries = NULL; // each is listed again as its step comes up
    struct repetition repetition = {
        tape, last, .checkpoint = (double)weft_survey_steps(tape, segment->after, last, false).checkpoint};
    int threads = context->threads;
    bool was_silent = context->inspection.is_silent;
    context->inspection.is_silent = true;
    wf_status status = run_segment(&repetition, first);
    context->inspection.is_silent = was_silent;
    context->threads = threads;
    give_back(&repetition);
    tape->needs_replay = status == WF_OK ? NULL : "the tape is spoiled, since repeating its steps failed";
    return status;
}

// ---- The backward pass

void weft_recall_begin(wf_tape *tape)
{
    tape->budget.base = tape->context->kept_bytes - tape->budget.kept_at_rest;
    tape->budget.latest = tape->last_step;
}

// Drops all that is kept for the steps past a position, but for what a later pass could not make again.
static void retreat_to(wf_tape *tape, int64_t position)
{
    struct budget *budget = &tape->budget;
    while (budget->saved_from && budget->latest->position > position) {
        weft_drop_saved(tape, budget->latest);
        budget->saved_from = budget->saved_from == budget->latest ? NULL : budget->saved_from;
        budget->latest = budget->latest->previous;
    }
    while (segment_count(budget) > 1 && position_of(last_segment(budget)->after) >= position) {
        weft_drop_entries_after(tape, 0);
        budget->segments.size -= sizeof(struct segment);
    }
}

wf_status weft_recall_step(wf_tape *tape, struct step *step)
{
    const struct budget *budget = &tape->budget;
    retreat_to(tape, step->position);
    bool lacks = !budget->saved_from && step->position > position_of(segment_at(budget, 0)->after) &&
                 !step_keeps_saved(step) && (step_needed(step) || (step->saves_as_it_runs && !step->runs_once));
    return lacks ? repeat_up_to(tape, step) : WF_OK;
}

void weft_recall_end(wf_tape *tape)
{
    retreat_to(tape, 0);
    tape->budget.kept_at_rest = tape->context->kept_bytes - tape->budget.base;
}

wf_status weft_suspend_budget(wf_tape *tape)
{
    struct budget *budget = &tape->budget;
    if (!budget->has_dropped)
        return WF_OK;
    weft_recall_begin(tape);
    weft_recall_end(tape);
    wf_tape_statistics stats = tape->stats;
    int64_t bytes = budget->bytes;
    budget->bytes = POOL_LARGEST;
    wf_status status = segment_at(budget, 0)->after == tape->last_step ? WF_OK : repeat_up_to(tape, tape->last_step);
    tape->stats = stats;
    budget->bytes = bytes;
    budget->has_dropped = false;
    budget->is_suspended = true;
    return status;
}

void weft_resume_budget(wf_tape *tape)
{
    if (!tape->budget.is_suspended)
        return;
    tape->budget.has_dropped = true;
    tape->budget.is_suspended = false;
    retreat_to(tape, 0);
}
