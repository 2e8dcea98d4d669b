// What repeating steps takes: a pass forwards gives them their positions, and one backwards finds the rest.
#include "tape/tape.h"

// About the part of its range that a sparse write saves.
#define SPARSE_PARTS 32

static void place_step(const wf_context *context, struct step *step)
{
    step->position = position_of(step->previous) + 1 + (int64_t)step->notes.size;
    for (uint64_t rest = step_needed(step); rest; rest &= rest - 1) {
        struct slot *slot = step->operands[lowest(rest)].slot;
        int64_t size = slot->storage->size;
        step->position += 2 * slot->unsaved >= size ? device_block_size(context, size) : slot->unsaved;
        slot->unsaved = 0;
    }
    for (uint64_t rest = step_used(step, !step->runs_once); rest; rest &= rest - 1)
        step->operands[lowest(rest)].slot->used_at = step->position;
    for (const struct operand *operand = step->operands; operand < step->operands + step->operand_count; operand++) {
        struct slot *slot = operand->slot;
        if (range_is_empty(operand->write))
            continue;
        int64_t bytes = range_size(operand->write) / (operand->flags & OPERAND_SPARSE ? SPARSE_PARTS : 1);
        slot->unsaved = smaller(slot->unsaved + bytes, slot->storage->size);
        slot->written_at = step->position;
        if (step->runs_once)
            slot->used_at = slot->unsaved = 0;
    }
}

void weft_place_steps(wf_tape *tape)
{
    for (struct budget *budget = &tape->budget; budget->placed != budget->latest; budget->steps++) {
        budget->placed = budget->placed ? budget->placed->next : tape->first_step;
        place_step(tape->context, budget->placed);
    }
}

// ---- Backwards

struct tally {
    int64_t now, peak;
};

struct survey_state {
    wf_tape *tape;
    uint64_t serial;
    struct tally gradients, copies;
    int64_t results;  // the most that one step saves of what it updates
    int64_t changing; // the wanted bytes that a checkpoint would have to keep for itself
};

static void count(struct tally *tally, int64_t bytes)
{
    tally->now += bytes;
    tally->peak = larger(tally->peak, tally->now);
}

static struct outlook *outlook_of(const struct survey_state *survey, struct slot *slot)
{
    if (slot->outlook.serial != survey->serial)
        slot->outlook = (struct outlook){.serial = survey->serial};
    return &slot->outlook;
}

static void set_wanted(struct survey_state *survey, struct outlook *outlook, struct range wanted)
{
    if (outlook->is_changing)
        survey->changing += range_size(wanted) - range_size(outlook->wanted);
    outlook->wanted = wanted;
}

// Nothing before this point can reach the array's later contents.
static void close_outlook(struct survey_state *survey, struct slot *slot)
{
    struct outlook *outlook = outlook_of(survey, slot);
    set_wanted(survey, outlook, NO_RANGE);
    if (!range_is_empty(outlook->used) && slot->written_at)
        count(&survey->copies, -device_block_size(survey->tape->context, slot->storage->size));
    outlook->used = NO_RANGE;
}

static bool must_run(const struct survey_state *survey, const struct step *step)
{
    if (step->runs_once)
        return false;
    // A remote device may repeat a sum in another order, and an adjoint relies on its launch to have checked its
    // indices.
    if (step->saves_as_it_runs || (survey->tape->context->remote && step->is_launch && step_needed(step)))
        return true;
    for (int k = 0; k < step->operand_count; k++)
        if (range_meets(outlook_of(survey, step->operands[k].slot)->wanted, step->operands[k].write))
            return true;
    return false;
}

static void pass_use(struct survey_state *survey, const struct step *step, struct operand *operand)
{
    struct slot *slot = operand->slot;
    struct outlook *outlook = outlook_of(survey, slot);
    struct range used = range_hull(operand->read, operand->write);
    operand->flags &= ~(unsigned)OPERAND_ENDS_USE;
    if (range_is_empty(outlook->used)) {
        operand->flags |= OPERAND_ENDS_USE;
        // Checkpoints share an array that was last written long ago.
        outlook->is_changing = slot->written_at && slot->written_at > step->position - survey->tape->budget.bytes;
        if (slot->written_at && !range_is_empty(used))
            count(&survey->copies, device_block_size(survey->tape->context, slot->storage->size));
    }
    outlook->used = range_hull(outlook->used, used);
}

static void pass_values(struct survey_state *survey, struct step *step)
{
    step->is_wanted = must_run(survey, step);
    uint64_t used = step_used(step, step->is_wanted);
    for (int k = 0; step->runs_once && k < step->operand_count; k++)
        if (!range_is_empty(step->operands[k].write))
            close_outlook(survey, step->operands[k].slot);
    int64_t results = 0;
    for (uint64_t rest = used; rest; rest &= rest - 1) {
        struct operand *operand = &step->operands[lowest(rest)];
        struct outlook *outlook = &operand->slot->outlook;
        pass_use(survey, step, operand);
        if (operand->flags & OPERAND_SOLID)
            set_wanted(survey, outlook, range_without(outlook->wanted, operand->write));
        if (!range_is_empty(operand->write) && !operand_starts_over(operand))
            results += device_block_size(survey->tape->context,
                                         smaller(2 * range_size(operand->write), operand->slot->storage->size));
    }
    survey->results = larger(survey->results, results);
    for (uint64_t rest = used; rest; rest &= rest - 1) {
        const struct operand *operand = &step->operands[lowest(rest)];
        struct outlook *outlook = &operand->slot->outlook;
        set_wanted(survey, outlook, range_hull(outlook->wanted, operand_old_range(operand)));
    }
    for (uint64_t rest = used; rest; rest &= rest - 1) {
        const struct operand *operand = &step->operands[lowest(rest)];
        if (operand_starts_over(operand) && range_is_empty(operand->slot->outlook.wanted))
            close_outlook(survey, operand->slot);
    }
}

static void set_gradient(struct survey_state *survey, struct slot *slot, bool has_gradient)
{
    struct outlook *outlook = outlook_of(survey, slot);
    count(&survey->gradients,
          (has_gradient - outlook->has_gradient) * device_block_size(survey->tape->context, slot->storage->size));
    outlook->has_gradient = has_gradient;
}

static void pass_gradients(struct survey_state *survey, const struct step *step)
{
    for (uint64_t rest = step->sources; rest; rest &= rest - 1)
        set_gradient(survey, step->operands[lowest(rest)].slot, true);
    for (uint64_t rest = step->starts; rest; rest &= rest - 1)
        set_gradient(survey, step->operands[lowest(rest)].slot, false);
}

struct demand weft_survey_steps(wf_tape *tape, const struct step *after, struct step *last, bool is_whole)
{
    struct survey_state survey = {tape, .serial = ++tape->context->serial};
    double weighted = 0, length = (double)(position_of(last) - position_of(after));
    int64_t steps = 0;
    for (struct step *step = last; step != after; step = step->previous, steps++) {
        pass_values(&survey, step);
        step->checkpoint_bytes = (float)survey.changing;
        weighted += (double)survey.changing * (double)(step->position - position_of(step->previous));
        if (is_whole)
            pass_gradients(&survey, step);
        for (struct entry *entry = is_whole ? NULL : step->entries; entry; entry = entry->next_of_step) {
            entry->window = outlook_of(&survey, entry->slot)->used;
            close_outlook(&survey, entry->slot);
        }
    }
    for (struct slot *slot = is_whole ? tape->slots : NULL; slot; slot = slot->next)
        if (slot->is_marked)
            set_gradient(&survey, slot, true);
    int64_t checkpoint = steps ? larger((int64_t)(weighted / length), (int64_t)length / steps) : 1;
    return (struct demand){survey.gradients.peak, survey.copies.peak + survey.results,
                           device_block_size(tape->context, checkpoint)};
}
