// A tape is a list of steps, and a slot for each storage that they use.
#ifndef WEFT_TAPE_TAPE_H
#define WEFT_TAPE_TAPE_H

#include "tape/budget.h"
#include "tape/observer.h"

// What the steps after some point do with a storage, as the survey with this serial has found.
struct outlook {
    uint64_t serial;
    struct range wanted, used; // of its present contents, and of its present buffer
    bool is_changing, has_gradient;
};

// While steps are repeated, their storages have other buffers.
struct buffer_loan {
    bool is_lent;
    struct buffer *own;
    struct buffer *borrowed; // an entry's, which the storage has until it is written
    struct range window;     // to copy then
    struct slot *next;
};

// What stands for a storage while its tape runs again with tangents. Each is NULL until it is needed.
struct twin {
    wf_array *values, *tangents;
    int directions; // that name the storage
    bool is_kept;   // past the storage's last step
};

// What one tape knows of one storage. Ranges are bytes of the storage.
struct slot {
    struct storage *storage;
    struct slot *next;
    struct step *last_step;
    struct range input;   // it holds all that was read before the tape had set it
    struct range changed; // it holds all of `input` that was overwritten later
    bool is_set_while_paused;
    bool is_disturbed; // it was written, unrecorded, after the tape had begun to use it
    uint64_t writes;   // the storage's count when the last run ended

    // In the present run.
    bool is_marked;
    bool is_connected;    // it was at some time computed from a marked array, though perhaps with no gradient
    bool is_computed;     // a step wrote it
    struct range active;  // it holds all that carries a gradient
    struct range written; // all of this has been overwritten
    struct range kept;    // `first` has all of this
    struct pin first;     // the first contents of `changed`
    struct pin last;      // of wrapped memory that it read: what the run left
    bool is_pinned;       // with no budget, its buffer would be
    int64_t unsaved;      // the bytes written since an adjoint last needed it
    int64_t written_at;   // the position of the last step that wrote it, or 0
    int64_t used_at; // of the last that a repetition would provide it for; 0 if something else has written it since

    // In a backward pass.
    struct buffer *gradient; // NULL means zero
    struct range live;       // the gradient is zero outside it
    struct outlook outlook;
    struct buffer_loan loan;

    struct twin twin;
};

struct wf_tape {
    wf_context *context;
    struct link link;
    uint64_t serial;
    wf_tape_options options;
    struct step *first_step, *last_step;
    struct slot *slots;
    int pauses;
    const char *capturer; // the solve whose operator is submitting steps, which are kept but not run
    bool is_replaying;
    bool is_spoiled;            // it lacks something that happened
    const char *needs_replay;   // why it has no run to differentiate, if so
    uint64_t ran_at;            // on the context's clock, when its last run ended
    bool observes;              // some step does
    const char *forbids_replay; // the reason, if there is one
    wf_tape_statistics stats;
    struct budget budget;
    struct observer *observers;
    struct peers *peers;       // set if it is one of a tape on each rank
    struct heat_map *heat_map; // of the last check of a Jacobian

    struct link incoming, outgoing; // copies between contexts that carry a gradient
    uint64_t bridge_time;
    wf_tape *next_reached; // by a backward pass over them
};

#define REPLAY_FAILED "the tape is spoiled, since its last replay failed"

static inline bool context_records(const wf_context *context)
{
    return context->tape && context->tape->pauses == 0;
}

// Whether a condition holds here, or for the tape of any other rank. All of them must ask.
static inline bool on_any_rank(const wf_tape *tape, bool condition)
{
    return tape->peers ? tape->peers->on_any(tape->peers, condition) : condition;
}

static inline wf_status check_one_rank(const char *function, const wf_tape *tape)
{
    if (!tape->peers)
        return WF_OK;
    return weft_fail(tape->context, WF_ERROR_TAPE,
                     "%s: a tape from wf_mpi_tape_begin has only wf_replay, wf_backward and wf_vjp", function);
}

// These two need the tape to be the last one given to weft_tape_claim_slots, or the one that records.
static inline struct slot *tape_find_slot(const wf_tape *tape, const struct storage *storage)
{
    return storage->slot_serial == tape->serial ? storage->slot : NULL;
}

struct slot *weft_tape_add_slot(wf_tape *tape, struct storage *storage);

// NULL leaves an error on the context.
static inline struct slot *tape_slot(wf_tape *tape, struct storage *storage)
{
    return storage->slot_serial == tape->serial ? storage->slot : weft_tape_add_slot(tape, storage);
}

// An empty tape that the context does not know of. NULL leaves an error on the context.
wf_tape *weft_tape_create(wf_context *context, const wf_tape_options *options);

// As wf_tape_begin, for a tape of Weft's own, which $WEFT_REPORT leaves out.
wf_tape *weft_tape_begin(wf_context *context, const wf_tape_options *options);

// Refuses to let the host see an array while an operator's steps are being kept.
wf_status weft_check_not_capturing(const char *function, wf_context *context);

// Points the storages at this tape's slots.
void weft_tape_claim_slots(wf_tape *tape);

// Checks that the tape has ended and is whole, and that no other records.
wf_status weft_tape_check_idle(const char *function, const wf_tape *tape);

void weft_spoil_tapes(wf_context *context);

// Lets go of all that the last run saved.
void weft_tape_forget_run(wf_tape *tape);

// Makes the run that is under way find the gradient by a marked storage.
wf_status weft_tape_mark(wf_tape *tape, struct storage *storage);

// Checks that the tape has a run to differentiate, and claims its slots.
wf_status weft_tape_check_run(const char *function, wf_tape *tape);

// Checks that an array is of the tape's context and has a floating-point part.
wf_status weft_check_real(const char *function, const char *name, const wf_tape *tape, const wf_array *array);

// Checks that the tape, which may be NULL, is idle, and that the loss is one number.
wf_status weft_check_loss(const char *function, const wf_tape *tape, const wf_array *loss);

wf_status weft_refuse_unconnected(const char *function, const wf_tape *tape, bool is_loss);

// The backward pass of one tape, and of it with all the tapes of other contexts that it has copied from.
wf_status weft_differentiate(const char *function, wf_tape *tape, const wf_seed *seeds, int seed_count,
                             bool accumulate);
wf_status weft_differentiate_across(const char *function, wf_tape *tape, const wf_seed *seeds, int seed_count,
                                    bool accumulate);

wf_status weft_copy_between_contexts(wf_array *target, wf_array *source);
void weft_tape_drop_bridges(wf_tape *tape);

// How a step changes what carries a gradient.
struct activity {
    uint64_t gains; // the operands into which one flows
    bool is_connected;
};

// Before a recorded step runs: finds what its adjoint must do, and pins what that will read.
wf_status weft_tape_prepare(wf_tape *tape, struct step *step, struct activity *activity);

// After it has run.
void weft_tape_commit(struct step *step, const struct activity *activity);

// After that, once the step is on the tape.
static inline wf_status tape_keep_budget(wf_tape *tape, struct step *step)
{
    tape->budget.latest = step;
    return tape->context->kept_bytes - tape->budget.base > tape->budget.alarm ? weft_budget_review(tape) : WF_OK;
}

static inline void tape_link(wf_tape *tape, struct step *step)
{
    step->previous = tape->last_step;
    step->next = NULL;
    *(tape->last_step ? &tape->last_step->next : &tape->first_step) = step;
    tape->last_step = step;
    tape->observes |= step->observes;
}

// The step is the tape's even if this fails.
wf_status weft_tape_append(wf_tape *tape, struct step *step);

// Before a storage is written by anything but a step that can be repeated. The slot may be NULL.
wf_status weft_tape_note_unrecorded_write(wf_tape *tape, struct slot *slot);

// A step keeps this many bytes from the host.
void weft_tape_note_host_write(wf_tape *tape, int64_t bytes);

// The host is about to write the array directly.
void weft_tape_note_map(wf_tape *tape, const wf_array *array);

// Before and after a step that runs while the tape is paused.
wf_status weft_tape_check_paused(wf_tape *tape, struct step *step);
wf_status weft_tape_note_paused(wf_tape *tape, const struct step *step);

wf_status weft_refuse_paused_write(const wf_tape *tape, const struct step *step, const struct operand *operand);

// The slot's first use by one of the program's own steps, or else by any. NULL if there is none.
const struct operand *weft_first_use(const wf_tape *tape, const struct slot *slot, const struct step **user);

// What that use calls the array, or "". One that is only copied takes the name of its copy.
const char *weft_slot_name(const wf_tape *tape, const struct slot *slot);

// What is kept for a step, but for what has been counted under this serial already.
size_t weft_step_saved_bytes(const struct step *step, uint64_t serial);

// Whether the array carries a gradient.
bool weft_tape_follows(const wf_tape *tape, const wf_array *array);

// The host is about to see the array.
void weft_tape_note_look(wf_tape *tape, const wf_array *array);

#endif
