// Builds a function, instruction by instruction. It folds constants, applies the identities that change no bit of any
// result, and reuses a pure instruction that is already in scope.
#ifndef WEFTC_BUILDER_H
#define WEFTC_BUILDER_H

#include "ir/ir.h"

typedef struct ir_builder {
    arena *arena;
    ir_function *function;
    ir_block *block;          // instructions are added at its end
    source_position position; // and get this position
    // If set, loads from those of the first `memory_count` memories that are not written count as pure.
    const bool *written;
    int memory_count;
    struct ir_known *known;
} ir_builder;

// Starts an empty function of `kernel`.
ir_builder ir_begin(ir_kernel *kernel);

ir_value *ir_integer(ir_builder *builder, wf_scalar type, int64_t value); // also a BOOL
ir_value *ir_real(ir_builder *builder, wf_scalar type, double value);
ir_value *ir_zero(ir_builder *builder, wf_scalar type);

// The result of any primitive but OP_CONVERT. Operands past its arity are ignored.
ir_value *ir_apply(ir_builder *builder, primitive_id primitive, ir_value *a, ir_value *b, ir_value *c);
ir_value *ir_unary(ir_builder *builder, primitive_id primitive, ir_value *a);
ir_value *ir_binary(ir_builder *builder, primitive_id primitive, ir_value *a, ir_value *b);
// Between any two value types, BOOL included, as in C.
ir_value *ir_convert(ir_builder *builder, ir_value *value, wf_scalar type);

// What a value becomes if it is stored as a `scalar` and loaded again.
ir_value *ir_narrow(ir_builder *builder, ir_value *value, wf_scalar scalar);

// Adds an instruction that has no blocks, with the attributes of `pattern`, and `result_count` results of one type.
// Returns the results.
ir_value **ir_emit(ir_builder *builder, const ir_instruction *pattern, ir_value *const *operands, int operand_count,
                   wf_scalar type, int result_count);

// Checks an index of any integer type against an extent. Returns it as I32 or I64, for use in an address.
ir_value *ir_check(ir_builder *builder, ir_value *index, ir_value *extent, const char *name, int axis);

// `address` is as ir.h says.
ir_value **ir_load(ir_builder *builder, ir_memory *memory, ir_value *const *address, wf_scalar scalar, int count);
void ir_store(ir_builder *builder, ir_memory *memory, ir_value *const *address, wf_scalar scalar,
              ir_value *const *values, int count);
// Returns the old values.
ir_value **ir_update_memory(ir_builder *builder, ir_update update, ir_memory *memory, ir_value *const *address,
                            wf_scalar scalar, ir_value *const *values, int count);

// One scalar of a local or a table. A NULL index is 0. Locals with constant indices later become SSA values.
ir_value *ir_get(ir_builder *builder, ir_memory *local, ir_value *index);
void ir_set(ir_builder *builder, ir_memory *local, ir_value *index, ir_value *value);

// Control flow. ir_open adds an IR_IF, IR_LOOP, IR_CUSTOM or IR_SLOPES. Each of its blocks is then
// entered, built and left, in order. ir_close makes the results from the yields, and returns them.
ir_instruction *ir_open(ir_builder *builder, ir_opcode opcode, ir_value *const *operands, int operand_count);
ir_block *ir_enter(ir_builder *builder, ir_instruction *instruction, int block);
void ir_leave(ir_builder *builder, ir_value *const *yields, int yield_count);
ir_value **ir_close(ir_builder *builder, ir_instruction *instruction);

// Pops what `push` pushed.
ir_value **ir_pop(ir_builder *builder, ir_instruction *push);

// From here to the end of the block, `primitive` of these operands is taken to be `result`.
void ir_assume(ir_builder *builder, primitive_id primitive, ir_value *const *operands, ir_value *result);

// A new value for an instruction's results or a block's parameters, added to `list`.
ir_value *ir_add_value(ir_function *function, ir_instruction *definition, ir_values *list, wf_scalar type);

#endif
