// Interprets a launch or its adjoint in the kernel's own precision, one thread at a time, on copies of its arrays. Each
// NaN or infinity carries the operation that made it, until one is written to an array.
#ifndef WEFT_INSPECT_TRACER_H
#define WEFT_INSPECT_TRACER_H

#include "inspect/program.h"
#include "launch/launch.h"

// What an operation did, or a load found, to make a NaN or an infinity.
struct blame {
    const struct instruction *instruction; // NULL for none, as for an infinity that the kernel was given
    primitive_id operation;                // OP_COUNT if it only moved the value
    wf_scalar type;
    int64_t element; // that an access went to
    double operands[MAX_ARITY], result;
};

// A copy of some bytes of a packed array. `bytes` is NULL if there is none: it reads as zeros, and takes no writes.
struct excerpt {
    char *bytes;
    struct range range;
};

struct tracer {
    wf_context *context;
    const struct launch_call *call;
    const struct program *program;
    struct excerpt data[WF_MAX_ARRAYS], gradients[WF_MAX_ARRAYS], results[WF_MAX_ARRAYS];
    uint64_t suspects; // the arrays, or their gradients, in which the launch left a NaN or an infinity
    // If not 0, it varies the last bits of what devices round in their own ways.
    uint64_t jitter;

    // What it found.
    struct blame blame;
    int64_t thread, element;
    int array;
};

// NULL leaves an error on the context.
const struct program *weft_tracer_read(wf_context *context, struct heap *heap, const struct launch_call *call);

// Returns true if it stopped at a write to one of the suspects.
bool weft_trace(struct tracer *tracer);

#endif
