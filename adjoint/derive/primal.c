// The two forms of a kernel's own computation: as it is launched, and as an adjoint runs it again.
#include "derive/derive.h"
#include "ir/copier.h"
#include "optimize/optimize.h"

static bool drop_custom_adjoint(ir_copier *copier, const ir_instruction *instruction)
{
    if (instruction->opcode == IR_CUSTOM)
        ir_bind_all(copier, instruction->results, ir_copy_contents(copier, instruction->blocks[0]));
    return instruction->opcode == IR_CUSTOM;
}

ir_function *derive_forward(const ir_function *primal)
{
    ir_copier copier = ir_begin_copy(primal, drop_custom_adjoint);
    ir_function *forward = ir_copy_function(&copier, primal);
    remove_dead_code(forward);
    return forward;
}

typedef struct repeater {
    ir_copier copier;
    ir_memory *recalled; // how many old values the thread has taken from integer atomics
} repeater;

// The launch never ran a custom adjoint, so its checks are still to be made.
static bool is_in_custom_adjoint(const ir_instruction *instruction)
{
    for (const ir_block *block = instruction->parent; block->owner; block = block->owner->parent)
        if (block->owner->opcode == IR_CUSTOM && block == block->owner->blocks[1])
            return true;
    return false;
}

static void recall(repeater *self, const ir_instruction *update)
{
    ir_builder *builder = &self->copier.builder;
    for (int k = 0; k < update->results.count; k++) {
        ir_value *count = ir_get(builder, self->recalled, NULL);
        ir_value *old = *ir_emit(builder, &(ir_instruction){.opcode = IR_RECALL}, &count, 1, WF_SCALAR_I64, 1);
        ir_bind(&self->copier, update->results.items[k], ir_convert(builder, old, update->results.items[k]->type));
        ir_set(builder, self->recalled, NULL, ir_binary(builder, OP_ADD, count, ir_integer(builder, count->type, 1)));
    }
}

static bool repeat(ir_copier *copier, const ir_instruction *instruction)
{
    ir_opcode opcode = instruction->opcode;
    if (opcode == IR_UPDATE && !ir_is_real(instruction->scalar)) {
        recall((repeater *)copier, instruction);
        return true;
    }
    if ((opcode != IR_CHECK && opcode != IR_REQUIRE && opcode != IR_DECLARE) || is_in_custom_adjoint(instruction))
        return false;
    ir_bind_all(copier, instruction->results, ir_mapped_all(copier, instruction->operands));
    return true;
}

ir_function *derive_repeat(const ir_function *primal)
{
    repeater self = {ir_begin_copy(primal, repeat), ir_add_local(primal->kernel, "recalled", WF_SCALAR_I64, 1)};
    return simplify(ir_copy_function(&self.copier, primal));
}
