// A step is one thing done to arrays: a launch, a fill, a copy. It declares what it reads and writes, and from that
// alone it gets overwrite safety, a place on the tape, and replay.
#ifndef WEFT_TAPE_STEP_H
#define WEFT_TAPE_STEP_H

#include "array/array.h"

enum operand_flag {
    OPERAND_SOLID = 1,       // every element within `write` is overwritten
    OPERAND_COMPLETE = 2,    // every element of the written region is overwritten
    OPERAND_STREAMS = 4,     // the old contents may be read from another buffer than the one written
    OPERAND_ACCUMULATES = 8, // it is only added to, so its gradient passes through
    OPERAND_REWRITES = 16,   // the adjoint needs the old contents of `write` too
    OPERAND_SPARSE = 32,     // little of the region is written, and the step can save each element as it goes
    OPERAND_ENDS_USE = 64,   // a repetition has no more use for the contents that the step leaves
};

struct operand {
    wf_array *array;
    const char *name;
    struct range read, write; // bytes of the storage
    unsigned flags;
    uint64_t depends_on; // the operands from which a gradient can flow into what is written
    uint64_t needed_for; // the adjoint reads the old contents if one of these operands has a gradient

    struct slot *slot;
    struct pin saved;
};

// The buffers that one call of a step uses for an operand. They may be blank.
struct binding {
    struct buffer *data;     // forward: where to write. Adjoint: the old contents, or NULL if they are not needed
    struct buffer *source;   // forward: where to read, which differs only for OPERAND_STREAMS
    struct buffer *gradient; // adjoint: set for the operands in `gradients`
};

struct step_call {
    bool is_recorded;
    bool is_repeated;   // it has run before on the same contents, and must give the same bits
    bool is_in_order;   // it must take its slots from counters as it would on every other run
    bool failed_midway; // set by `run` if it failed after it had begun to write
    uint64_t journaled; // forward: the sparse operands for which it must call weft_buffer_save
    uint64_t gradients; // adjoint: the others count as zero
    wf_path path;
    struct binding bindings[WF_MAX_ARRAYS];
};

struct step;
struct activity;
struct calculator;

struct step_type {
    wf_status (*run)(wf_context *context, struct step *step, struct step_call *call);
    // Adds to the gradients of what was read, and zeroes those of what was overwritten. Unless `cuts_solids` is set,
    // it leaves the zeroing of OPERAND_SOLID operands to the tape.
    wf_status (*adjoint)(wf_context *context, struct step *step, struct step_call *call);
    bool cuts_solids;
    // For a step through which a gradient passes to or from another process: amends its masks before a recorded run.
    // If it then has an adjoint, every backward pass runs that. May be NULL.
    wf_status (*meet)(wf_context *context, struct step *step, struct activity *activity);
    // Frees what the step owns beside its notes. May be NULL.
    void (*destroy)(wf_context *context, struct step *step);
    bool only_moves; // it computes nothing, so no NaN or infinity is its fault
    // Narrows the operand's layout to the elements that may be written, or to those touched at all. May be NULL.
    void (*narrow)(const struct step *step, int operand, bool written, struct layout *region);
    // Says what it computes, as tape/calculator.h describes. Without it or the next, wf_gradcheck refuses it.
    void (*define)(const struct step *step, struct calculator *calculator);
    // Runs it on packed copies of its operands in host memory, to be differenced. A failure leaves no error.
    bool (*run_on_copies)(wf_context *context, const struct step *step, char *const *copies);
    // Does a recorded step again, on `values` in place of its operands' arrays, and does to `tangents` what its
    // derivative does. An operand with no floating-point part has a NULL tangent, and `tangents` is itself NULL if the
    // step changes none, and neither observes, is ordered, nor has effects. It works by submitting steps, since wf_hvp
    // records them and takes their adjoints. Without it, wf_jvp and wf_hvp refuse the step.
    wf_status (*dual)(wf_context *context, const struct step *step, wf_array *const *values, wf_array *const *tangents);
};

// It begins a larger struct of its type's own.
struct step {
    const struct step_type *type;
    const char *name;
    size_t size; // with the operands, which come last
    struct step *previous, *next;
    struct operand *operands;
    int operand_count;
    bool is_launch;
    bool observes;    // its adjoint must run just once, so on the general path
    bool has_effects; // beyond its operands, so it runs only when the program asks
    bool is_ordered;  // its results depend on the order of its threads

    // What the tape found in the last run.
    bool has_adjoint;    // without one, it at most cuts the gradients of solid operands
    bool may_journal;    // a sparse write meets what the tape has pinned, or would have without a budget
    uint64_t sources;    // the operands whose gradient it passes on
    uint64_t targets;    // the written operands that carry a gradient before or after it
    uint64_t starts;     // the targets whose storage carried none before
    struct vector notes; // what `run` keeps for `adjoint`

    // For the memory budget.
    int64_t position;
    struct entry *entries;
    float checkpoint_bytes; // that a segment which began with it would keep
    uint16_t threads;       // that the context had
    bool runs_once : 1;
    bool saves_as_it_runs : 1; // it makes notes, or keeps a result
    bool is_wanted : 1;        // by the repetition that is under way
};

// A step at the start of `size` bytes, of which only the step is initialised. NULL leaves an error on the context.
void *weft_step_create(wf_context *context, const struct step_type *type, const char *name, size_t size,
                       int operand_count);

// Sets an operand that is so far neither read nor written. Every operand must be set.
static inline struct operand *step_use(struct step *step, int index, const char *name, wf_array *array)
{
    array->references++;
    // Member by member, since GCC clears a struct of this size with a string instruction that is slow to start.
    struct operand *operand = &step->operands[index];
    operand->array = array;
    operand->name = name;
    operand->read = operand->write = NO_RANGE;
    operand->flags = 0;
    operand->depends_on = operand->needed_for = 0;
    operand->saved.buffer = NULL;
    return operand;
}

// Sets an operand of which every element is overwritten.
static inline struct operand *step_overwrite(struct step *step, int index, const char *name, wf_array *array)
{
    struct operand *operand = step_use(step, index, name, array);
    operand->write = array->range;
    operand->flags = OPERAND_COMPLETE | (array->is_solid ? OPERAND_SOLID : 0);
    return operand;
}

// Whether the program wrote it, and so chose the names in it.
static inline bool step_is_programs(const struct step *step)
{
    return step->is_launch || step->type->run_on_copies;
}

// Operand 0 is then the target, and 1 the source.
static inline bool step_is_copy(const struct step *step)
{
    return step->type->only_moves && step->operand_count == 2;
}

// Whether it overwrites the whole storage.
static inline bool operand_replaces_all(const struct operand *operand)
{
    return (operand->flags & OPERAND_SOLID) && range_size(operand->write) == operand->array->storage->size;
}

// Whether the old contents of the storage are of no account.
static inline bool operand_starts_over(const struct operand *operand)
{
    return range_is_empty(operand->read) && operand_replaces_all(operand);
}

// Whether it can write into a new buffer without the old contents being copied there.
static inline bool operand_starts_afresh(const struct operand *operand)
{
    return operand_replaces_all(operand) && !operand->array->storage->buffer->is_foreign &&
           (range_is_empty(operand->read) || (operand->flags & OPERAND_STREAMS));
}

// The bytes whose old contents the step or its adjoint may read.
static inline struct range operand_old_range(const struct operand *operand)
{
    return range_hull(operand->read, operand->flags & OPERAND_REWRITES ? operand->write : NO_RANGE);
}

static inline void operand_pin(struct operand *operand)
{
    operand->saved = buffer_pin(operand->array->storage->buffer, operand_old_range(operand));
}

// The operands for which its adjoint may be given gradients.
static inline uint64_t step_gradients(const struct step *step)
{
    return step->has_adjoint ? step->sources | step->targets : 0;
}

// Those whose old contents it may read.
static inline uint64_t step_needed(const struct step *step)
{
    uint64_t gradients = step_gradients(step), needed = 0;
    for (int k = 0; gradients && k < step->operand_count; k++)
        needed |= step->operands[k].needed_for & gradients ? bit(k) : 0;
    return needed;
}

// Slots that a launch took fit only the values that it saw, so one that cannot be repeated keeps those.
static inline bool step_keeps_saved(const struct step *step)
{
    return step->runs_once && step->is_launch;
}

// The operands that a repetition must provide.
static inline uint64_t step_used(const struct step *step, bool runs)
{
    if (runs)
        return step->operand_count ? UINT64_MAX >> (64 - step->operand_count) : 0;
    return step_keeps_saved(step) ? 0 : step_needed(step);
}

// Whether a gradient can flow from anything that it reads into anything that it writes.
static inline bool step_has_slopes(const struct step *step)
{
    for (int k = 0; k < step->operand_count; k++)
        if (step->operands[k].depends_on)
            return true;
    return false;
}

// Whether its bits may depend on how its threads are run.
static inline bool step_minds_order(const struct step *step)
{
    for (int k = 0; k < step->operand_count; k++)
        if ((step->operands[k].flags & OPERAND_ACCUMULATES) && step->operands[k].array->is_real)
            return true;
    return step->is_ordered;
}

// The bytes of a buffer that the operand is about to overwrite.
static inline char *overwritten_bytes(wf_context *context, const struct operand *target, struct buffer *buffer)
{
    if (operand_replaces_all(target))
        buffer->is_blank = false;
    return buffer_contents(context, buffer);
}

// The elements of an operand that the step may write, or may touch at all.
struct layout weft_step_region(const struct step *step, int index, bool written);

// The adjoint of overwriting operand 0: it cuts the gradient, unless the tape does that itself for a solid range.
wf_status weft_cut_target(wf_context *context, struct step *step, struct step_call *call);

// Runs the step, and then gives it to the recording tape or destroys it.
wf_status weft_step_submit(wf_context *context, struct step *step);

// Runs the step, under the context's tape if it has one.
wf_status weft_step_run(wf_context *context, struct step *step);

// Runs a recorded step again on the buffers that its storages have now, with no check and no word to the tape.
wf_status weft_step_repeat(wf_context *context, struct step *step);

// Marks bytes as unreadable, and spoils the context's tape.
void weft_ruin(wf_array *array, struct range range);

// Drops what was kept for the adjoint.
void weft_step_forget(wf_context *context, struct step *step);

void weft_step_destroy(wf_context *context, struct step *step);

#endif
