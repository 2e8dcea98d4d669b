// Differentiation, as passes from IR to IR.
#ifndef WEFTC_DERIVE_H
#define WEFTC_DERIVE_H

#include "ir/builder.h"
#include "ir/flow.h"

// Whether a gradient can pass from a primitive's result to its k-th operand.
bool has_slope(const ir_instruction *instruction, int k);
// `weight` times the slope of a primitive by its k-th operand, in the type of `weight`.
ir_value *apply_slope(ir_builder *builder, primitive_id primitive, int k, ir_value *const *operands, ir_value *result,
                      ir_value *weight);

// For each value and each memory, the arrays from which a gradient can flow into it.
flow find_dependence(const ir_function *function);

// The kernel as it is launched: custom adjoints are left out.
ir_function *derive_forward(const ir_function *primal);
// The kernel as an adjoint runs it again: with no checks, and recalling what integer atomics returned.
ir_function *derive_repeat(const ir_function *primal);

// These take the result of derive_repeat. See wf_cpu_code for what each does.
ir_function *derive_adjoint(const ir_function *repeat, const wf_array_parameter *arrays);
ir_function *derive_tie_count(const ir_function *repeat, const wf_array_parameter *arrays);

#endif
