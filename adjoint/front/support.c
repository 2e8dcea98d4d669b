// Small steps that every part of the translation takes, and the limits on a kernel's size.
#include "front/lower.h"

enum { MAX_WORK = 16000000, MAX_RECURSION = 30000, MAX_NESTING = 200 };

void spend(lowering *state, int64_t work)
{
    state->work += work;
    if (state->work > MAX_WORK || state->builder->function->instruction_count > MAX_INSTRUCTIONS)
        REFUSE(state, "the kernel '%s' is too large once its calls are inlined: the limit is %d operations",
               state->builder->function->kernel->name, MAX_INSTRUCTIONS);
}

source_position enter_node(lowering *state, const syntax *node)
{
    source_position outer = state->builder->position;
    if (!node->in_library)
        state->builder->position = node->position;
    spend(state, 2);
    if (++state->recursion > MAX_RECURSION)
        REFUSE(state, "expressions nest too deeply here once calls are inlined");
    return outer;
}

void leave_node(lowering *state, source_position outer)
{
    state->recursion--;
    state->builder->position = outer;
}

ir_value *int_constant(lowering *state, int64_t value)
{
    return ir_integer(state->builder, WF_SCALAR_I32, value);
}

ir_value *bool_constant(lowering *state, bool value)
{
    return ir_integer(state->builder, WF_SCALAR_BOOL, value);
}

void require(lowering *state, ir_value *condition, const char *message, ir_value *a, ir_value *b)
{
    ir_emit(state->builder, &(ir_instruction){.opcode = IR_REQUIRE, .text = message}, (ir_value *[]){condition, a, b},
            a ? 3 : 1, WF_SCALAR_BOOL, 0);
}

ir_instruction *open_control(lowering *state, ir_opcode opcode, ir_value *const *operands, int count)
{
    if (state->builder->block->depth >= MAX_NESTING)
        REFUSE(state, "branches and loops nest more than %d deep here, counting those of the callers", MAX_NESTING);
    return ir_open(state->builder, opcode, operands, count);
}

ir_instruction *begin_if(lowering *state, ir_value *condition)
{
    ir_instruction *branch = open_control(state, IR_IF, &condition, 1);
    ir_enter(state->builder, branch, 0);
    return branch;
}

void begin_else(lowering *state, ir_instruction *branch)
{
    ir_leave(state->builder, NULL, 0);
    ir_enter(state->builder, branch, 1);
}

void end_if(lowering *state, ir_instruction *branch)
{
    if (state->builder->block == branch->blocks[0])
        begin_else(state, branch);
    ir_leave(state->builder, NULL, 0);
    ir_close(state->builder, branch);
}

c_value new_value(lowering *state, const c_type *type)
{
    spend(state, type->slots);
    return (c_value){type, ARENA_NEW(state->arena, c_item, type->slots)};
}

c_value zero_value(lowering *state, const c_type *type)
{
    return with_zeros(state, new_value(state, type));
}

c_value scalar_value(lowering *state, const c_type *type, ir_value *scalar)
{
    c_value value = new_value(state, type);
    value.items[0].scalar = scalar;
    return value;
}

c_value pointer_value(lowering *state, const c_pointer *pointer)
{
    c_value value = new_value(state, &pointer_type);
    value.items[0].pointer = pointer;
    return value;
}
