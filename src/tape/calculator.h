// How a step that is no launch says what it computes, so that the reference device can run it: as operations on a stack
// of numbers. An operand is taken as the row-major sequence of its scalars.
#ifndef WEFT_TAPE_CALCULATOR_H
#define WEFT_TAPE_CALCULATOR_H

#include <stdbool.h>
#include <stdint.h>

#define CALCULATOR_DEPTH 8

// Integers stay integers, and wrap, until they meet a floating-point number.
enum combination { COMBINE_ADD, COMBINE_MULTIPLY, COMBINE_MIN, COMBINE_MAX };

struct calculator {
    // The number of scalars in an operand.
    int64_t (*length)(struct calculator *self, int operand);
    // These two push a number. A whole constant counts as an integer.
    void (*read)(struct calculator *self, int operand, int64_t scalar);
    void (*constant)(struct calculator *self, double number);
    // Replaces the top two numbers. The numbers that tie in a run of minima or maxima share the derivative equally.
    void (*combine)(struct calculator *self, enum combination combination);
    // Converts the top number to the scalar's type, and writes it. It stays on the stack if `keeps` is set.
    void (*write)(struct calculator *self, int operand, int64_t scalar, bool keeps);
    // Sets one element from the host, or to zero if `bytes` is NULL.
    void (*put)(struct calculator *self, int operand, int64_t element, const char *bytes);
    void (*drop)(struct calculator *self);
    bool (*is_real)(struct calculator *self, int operand, int64_t scalar);
};

#endif
