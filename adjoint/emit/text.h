// Pieces of C text that every back end needs.
#ifndef WEFTC_TEXT_H
#define WEFTC_TEXT_H

#include "ir/ir.h"

#define TEXT(self, ...) arena_format((self)->arena, __VA_ARGS__)

// A string literal that holds exactly `text`.
const char *quoted(arena *memory, const char *text);
// A constant's literal, or a variable's name: the user's where there is one, made unique.
const char *value_text(arena *memory, const ir_value *value);
// "WF_SCALAR_F32" and its like.
const char *scalar_constant(arena *memory, wf_scalar scalar);
// The value of a `scalar` at an address.
const char *scalar_at(arena *memory, wf_scalar scalar, const char *address);
// A call of an OPERATION of <weft/scalar.h> on the instruction's operands, or a cast.
const char *scalar_operation(arena *memory, const ir_instruction *instruction);

// The spaces before a line at this depth. They stop growing, so that a file's size follows the number of its lines.
static inline int indentation(int depth)
{
    return 4 * (depth < 16 ? depth : 16);
}

#endif
