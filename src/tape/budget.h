// Keeping a tape within its memory budget, by dropping what steps saved and repeating them on the way back.
//
// A tape that outgrows its budget is cut into segments. A segment has an *entry* for each array that it uses and does
// not first overwrite: the array's contents before that use. A segment's entries are its checkpoint. They are taken as
// the arrays turn up, so nothing need be known of the steps to come. What no repetition can make again, such as an
// input or the result of a step that runs only once, is an entry that stays.
//
// Places on the tape are *positions*. A step's position exceeds its predecessor's by about the bytes that it saves.
#ifndef WEFT_TAPE_BUDGET_H
#define WEFT_TAPE_BUDGET_H

#include "tape/step.h"

struct entry {
    struct slot *slot;
    struct buffer *buffer; // held; NULL stands for zeros
    int64_t since;         // a segment that begins before this position makes the contents itself
    struct range window;   // the bytes that a repetition will use of them
    struct step *step;
    struct entry *next_of_step, *next_of_segment;
};

struct segment {
    struct step *after;    // the step before its first, or NULL
    struct entry *entries; // but for those that stay
};

// What a backward pass over some steps needs beside what they saved, in bytes.
struct demand {
    int64_t gradients;
    int64_t copies;     // of the arrays that a repetition writes, and of what one step updates
    int64_t checkpoint; // of a typical one
};

struct budget {
    int64_t bytes; // 0 while a default has not been needed
    int64_t base;  // the context's `kept_bytes`, less the tape's
    int64_t alarm; // it reviews a step after which it keeps more than this
    int64_t kept_at_rest;
    int64_t storage_bytes, written_bytes; // of its slots, and of what the host wrote
    struct step *latest;                  // in the present run or backward pass
    struct step *placed;                  // the last that has a position
    int64_t steps;                        // up to that one

    struct demand demand;
    int64_t surveyed_steps; // as many as there were when `demand` was found

    bool is_interrupted; // the steps before the first segment cannot be repeated
    bool has_dropped;    // some step lacks what it saved
    bool is_suspended;
    bool is_saving;          // for the steps that run now
    struct vector segments;  // empty while the tape is far from its budget
    struct step *saved_from; // the steps from this one to `latest` have what they saved; NULL if none has
    int64_t next_cut;        // the position at which a segment ends, unless steps are saving
};

static inline int64_t position_of(const struct step *step)
{
    return step ? step->position : 0;
}

static inline int64_t segment_count(const struct budget *budget)
{
    return (int64_t)(budget->segments.size / sizeof(struct segment));
}

static inline struct segment *segment_at(const struct budget *budget, int64_t index)
{
    return (struct segment *)budget->segments.bytes + index;
}

static inline struct segment *last_segment(const struct budget *budget)
{
    return segment_at(budget, segment_count(budget) - 1);
}

// ---- budget.c

void weft_budget_start(wf_tape *tape);

// Drops what it must, once `latest` has run and is on the tape.
wf_status weft_budget_review(wf_tape *tape);

// At the end of a run, while wrapped memory still has its shadows: makes room for the backward pass, or refuses.
wf_status weft_budget_finish(const char *function, wf_tape *tape);

// Before an array that the tape has used gets contents that no repetition could give it.
wf_status weft_budget_interrupt(wf_tape *tape);

// The bytes that the tape may still keep.
int64_t weft_budget_room(const wf_tape *tape);

// Drops what the oldest steps have saved, and then checkpoints, until there is room.
void weft_budget_shed(wf_tape *tape);

// ---- checkpoint.c

// Makes the first segment: of all the steps so far, or if they cannot be repeated of those to come.
wf_status weft_begin_segments(wf_tape *tape);

// Begins a segment after a step.
wf_status weft_cut_segment(wf_tape *tape, struct step *after);

// Joins a segment to the one before it.
void weft_join_segment(wf_tape *tape, int64_t index);

// Before a step of the last segment runs: takes the entries for some of its operands.
wf_status weft_take_entries(wf_tape *tape, struct step *step, uint64_t operands);

// After it has run.
void weft_list_entries(struct budget *budget, const struct step *step);

// Drops the last segment's entries that are past a position, but for those that stay.
void weft_drop_entries_after(wf_tape *tape, int64_t position);

void weft_drop_step_entries(wf_context *context, struct step *step);
void weft_drop_segments(wf_tape *tape);

// Drops what a step saved, as far as repeating it would bring that back.
void weft_drop_saved(wf_tape *tape, struct step *step);

// ---- survey.c

// Gives positions to the steps up to `latest`. A tape that is far from its budget is spared this.
void weft_place_steps(wf_tape *tape);

// Goes back from `last` to just after `after`, and finds the steps that their adjoints need run, the operands with
// which an array's use ends, and each entry's window. With `is_whole` the entries are ignored, since they may go.
struct demand weft_survey_steps(wf_tape *tape, const struct step *after, struct step *last, bool is_whole);

// ---- repeat.c

// A backward pass over a tape that has dropped something calls these: before, for each step, and after. In between,
// a step has what it saved, and later ones do not.
void weft_recall_begin(wf_tape *tape);
wf_status weft_recall_step(wf_tape *tape, struct step *step);
void weft_recall_end(wf_tape *tape);

// Gives every step what it saved, whatever the budget, until the budget is resumed.
wf_status weft_suspend_budget(wf_tape *tape);
void weft_resume_budget(wf_tape *tape);

// ---- binomial.c

// Lengths are in checkpoints' worth of saved bytes. `checkpoints` counts the one at the start, and is at least 1.

// The length that is repeated in all, at best.
double weft_binomial_cost(double length, double checkpoints);

// Where the second checkpoint then goes.
double weft_binomial_cut(double length, double checkpoints);

#endif
