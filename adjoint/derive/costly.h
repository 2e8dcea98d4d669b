// The maths functions that a loop calls, whose values and slopes go on the stack so that its adjoint need not find
// them again, nor their operands. They pass through locals, since they may be in a branch.
#ifndef WEFTC_COSTLY_H
#define WEFTC_COSTLY_H

#include "ir/copier.h"

typedef struct costly {
    struct call *calls; // by instruction
} costly;

costly begin_costly(const ir_function *function);

// Around the block of a loop that is being recorded. The second adds to what a trip pushes.
void begin_keeping(costly *self, ir_builder *builder, const ir_instruction *loop);
void push_costly(costly *self, ir_builder *builder, const ir_instruction *loop, ir_values *pushed);

// Around the adjoint of a trip, given what that added.
void begin_reusing(costly *self, const ir_instruction *loop, ir_value *const *popped);
void end_reusing(costly *self, const ir_instruction *loop);

// Returns false, and does nothing, unless the primitive is being kept or reused.
bool recompute_costly(costly *self, ir_copier *copier, const ir_instruction *primitive);

// Its slope by an operand if that was popped, else NULL.
ir_value *kept_slope(const costly *self, const ir_instruction *primitive, int k);

#endif
