// The text in which a descriptor carries a function of its kernel: emit/encode.c writes it, and libweft's
// inspect/program.c reads it.
//
// It is a sequence of 64-bit numbers in base 26, lowest digit first. A number's last digit is a capital letter, and the
// others are small ones.
//
//   function:    ENCODING_VERSION, the count of values, a list of memories, a list of files, a block
//   memory:      space, position among the arrays, rank; of a local or a table, type and length; a table's constants
//   file:        a list of the bytes of its name
//   block:       a list of parameters, a list of instructions, a list of yields
//   instruction: opcode, variant, scalar, memory, position, a list of operands, a list of results; the blocks it runs
//   position:    file, line, and `reversed`
//   list:        its length, then the items
//   parameter, result: id, type
//   operand, yield:    id + 1; or 0, the type and the bits of a constant, which are a double's if it is floating-point
//
// The variant is the primitive, the axis, the argument's offset, the update plus ENCODED_REMEMBERS, or whether a
// store is journaled. A local or a table that the function does not use has a length of 0.
#ifndef WEFTC_ENCODING_H
#define WEFTC_ENCODING_H

#include "ir/ir.h"

enum {
    ENCODING_BASE = 26,
    ENCODING_VERSION = (2 * 100 + IR_OPCODE_COUNT) * 1000 + OP_COUNT,
    ENCODED_REMEMBERS = 4, // the old values of an integer update are used, so a recorded launch may have kept them
};

static inline bool encodes_contents(ir_space space)
{
    return space == IR_LOCAL || space == IR_TABLE;
}

// A custom adjoint is left out.
static inline int encoded_block_count(ir_opcode opcode)
{
    return opcode == IR_IF ? 2 : opcode == IR_LOOP || opcode == IR_CUSTOM;
}

#endif
