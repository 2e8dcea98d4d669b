// A kernel's unoptimised IR, read back from its descriptor, with a register for each value.
#ifndef WEFT_CHECK_PROGRAM_H
#define WEFT_CHECK_PROGRAM_H

#include "check/heap.h"
#include "check/number.h"

struct registers {
    struct number **items;
    int count;
};

struct variable {
    ir_space space;
    int array, rank; // of one of the kernel's arrays
    wf_scalar type;  // the rest are of a local or a table
    int64_t length;
    struct number *scalars;
};

struct block {
    struct registers parameters, yields;
    struct instruction *instructions;
    int length;
};

struct instruction {
    ir_opcode opcode;
    int64_t variant; // see ir/encoding.h
    wf_scalar scalar;
    const struct variable *variable;
    struct registers operands, results;
    struct block *blocks;
};

struct program {
    const wf_kernel *kernel;
    struct program *next;
    struct variable *variables;
    int variable_count;
    struct block body;
};

// NULL leaves an error on the context.
struct program *weft_program_read(wf_context *context, struct heap *heap, const wf_kernel *kernel);

#endif
