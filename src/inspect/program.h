// One of the functions that a kernel's descriptor carries as text, read back with a cell for each value. What a cell
// holds is up to the interpreter.
#ifndef WEFT_INSPECT_PROGRAM_H
#define WEFT_INSPECT_PROGRAM_H

#include "core/heap.h"
#include "ir/encoding.h"

struct cell_type {
    size_t size;
    // Gives a cell its type and its value. `bits` are a double's if the type is floating-point.
    void (*set)(void *cell, wf_scalar type, uint64_t bits);
};

struct registers {
    void **items;
    int count;
};

struct variable {
    ir_space space;
    int array, rank; // of one of the kernel's arrays, or its gradient or result
    wf_scalar type;  // the rest are of a local or a table
    int64_t length;
    void *cells;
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
    source_position position;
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

// `text` is one of the kernel's. NULL leaves an error on the context.
struct program *weft_program_read(wf_context *context, struct heap *heap, const wf_kernel *kernel, const char *text,
                                  struct cell_type cell);

// The primitives on integers and booleans of one type.
int64_t weft_integer_apply(primitive_id operation, wf_scalar type, int64_t a, int64_t b);

// What is left of an integer in a narrower type.
int64_t weft_integer_wrap(int64_t integer, wf_scalar type);

// From -1 to 1, and the same for the same key.
static inline double scrambled(uint64_t key)
{
    for (int round = 0; round < 3; round++)
        key = (key ^ (key >> 31U)) * 0x9e3779b97f4a7c15U + 1;
    return (double)(key >> 11U) * 0x1p-52 - 1;
}

#endif
