// Differentiation, as passes from IR to IR.
#ifndef WEFTC_DERIVE_H
#define WEFTC_DERIVE_H

#include "compile.h"
#include "ir/builder.h"
#include "ir/flow.h"

// Whether a gradient can pass from a primitive's result to its k-th operand.
bool has_slope(const ir_instruction *instruction, int k);
// The slope of a primitive by its k-th operand.
ir_value *find_slope(ir_builder *builder, primitive_id primitive, int k, ir_value *const *operands, ir_value *result);
// `weight` times that.
ir_value *weigh_slope(ir_builder *builder, primitive_id primitive, int k, ir_value *slope, ir_value *weight);
// Both for a tangent, in a form that can be differentiated even where the tangent is zero.
ir_value *push_slope(ir_builder *builder, primitive_id primitive, int k, ir_value *const *operands, ir_value *result,
                     ir_value *tangent);
// Whether a primitive multiplies a value by itself, so that one slope serves for its first two operands.
bool is_square(const ir_instruction *instruction);

// For each value and each memory, the arrays from which a gradient can flow into it.
flow find_dependence(const ir_function *function);
// Likewise, the inputs of the innermost IR_SLOPES around it.
flow find_directions(const ir_function *function);
bool is_innermost_gradient(const ir_instruction *instruction);

enum { MAX_DIRECTIONS = 64 };

// Some functions of the library freeze their input, and then restore only so many derivatives by hand.
static inline bool is_frozen(const ir_instruction *instruction)
{
    return instruction->opcode == IR_PRIMITIVE && instruction->primitive == OP_STOP_GRADIENT && instruction->offset;
}

// Whether those have all been taken.
static inline bool is_spent(const ir_instruction *instruction)
{
    return is_frozen(instruction) && instruction->offset == 1;
}

// Adds arrays to a gap, which keeps its first reason.
void widen_gap(gap *missing, uint64_t arrays, source_position position, const char *reason);
void note_spent(gap *missing, const flow *dependence, const ir_instruction *spent);
// The arrays by which one more derivative of the function would not be exact.
gap find_spent(const ir_function *function, const flow *dependence);

// Leaves no IR_SLOPES in a simplified function.
ir_function *expand_gradients(ir_function *function);
// A function of a new kernel, or NULL if that would have too many arrays. `missing` is set to what has no tangent.
ir_function *derive_dual(const compiled_kernel *compiled, const ir_function *primal, gap *missing);

// The kernel as it is launched: custom adjoints are left out.
ir_function *derive_forward(const ir_function *primal);
// The kernel as an adjoint runs it again: with no checks, and recalling what integer atomics returned.
ir_function *derive_repeat(const ir_function *primal);

// These take the result of derive_repeat. See wf_cpu_code for what each does.
ir_function *derive_adjoint(const ir_function *repeat, const wf_array_parameter *arrays);
ir_function *derive_tie_count(const ir_function *repeat, const wf_array_parameter *arrays);

#endif
