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
    bool failed_midway; // set by `run` if it failed after it had begun to write
    uint64_t journaled; // forward: the sparse operands for which it must call weft_buffer_save
    uint64_t gradients; // adjoint: the others count as zero
    wf_path path;
    struct binding bindings[WF_MAX_ARRAYS];
};

struct step;
struct calculator;

struct step_type {
    wf_status (*run)(wf_context *context, struct step *step, struct step_call *call);
    // Adds to the gradients of what was read, and zeroes those of what was overwritten. Unless `cuts_solids` is set,
    // it leaves the zeroing of OPERAND_SOLID operands to the tape.
    wf_status (*adjoint)(wf_context *context, struct step *step, struct step_call *call);
    bool cuts_solids;
    bool only_moves; // it computes nothing, so no NaN or infinity is its fault
    // Narrows the operand's layout to the elements that may be written, or to those touched at all. May be NULL.
    void (*narrow)(const struct step *step, int operand, bool written, struct layout *region);
    // Says what it computes, as tape/calculator.h describes. Without it or the next, wf_gradcheck refuses it.
    void (*define)(const struct step *step, struct calculator *calculator);
    // Runs it on packed copies of its operands in host memory, to be differenced. A failure leaves no error.
    bool (*run_on_copies)(wf_context *context, const struct step *step, char *const *copies);
    // Does a recorded step again, on `values` in place of its operands' arrays, and does to `tangents` what its
    // derivative does. An operand with no floating-point part has a NULL tangent, and `tangents` is itself NULL if the
    // step changes none. It works by submitting steps, since wf_hvp records them and takes their adjoints. Without it,
    // wf_jvp and wf_hvp refuse the step.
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
    bool observes; // its adjoint must run just once, so on the general path

    // What the tape found in the last run.
    bool has_adjoint;    // without one, it at most cuts the gradients of solid operands
    uint64_t sources;    // the operands whose gradient it passes on
    uint64_t targets;    // the written operands that carry a gradient before or after it
    uint64_t starts;     // the targets whose storage carried none before
    struct vector notes; // what `run` keeps for `adjoint`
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

// Whether it overwrites the whole storage.
static inline bool operand_replaces_all(const struct operand *operand)
{
    return (operand->flags & OPERAND_SOLID) && range_size(operand->write) == operand->array->storage->size;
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

// Marks bytes as unreadable, and spoils the context's tape.
void weft_ruin(wf_array *array, struct range range);

// Drops what was kept for the adjoint.
void weft_step_forget(wf_context *context, struct step *step);

void weft_step_destroy(wf_context *context, struct step *step);

#endif
