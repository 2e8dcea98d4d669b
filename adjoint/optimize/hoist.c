// Moves instructions to the outermost block in which they are safe and cost nothing.
#include "optimize/optimize.h"

// A loop's block runs at least once, so even a check or a load may leave it. A branch's may not run at all.
static bool may_leave(const ir_instruction *instruction, const ir_instruction *construct, const bool *written)
{
    if (construct->opcode == IR_LOOP)
        return ir_is_pure(instruction) || (instruction->opcode == IR_LOAD && !written[instruction->memory->id]);
    if (instruction->opcode != IR_PRIMITIVE)
        return ir_is_pure(instruction) && instruction->opcode != IR_CHECK;
    return !ir_is_real(instruction->results.items[0]->type) && instruction->primitive != OP_DIV &&
           instruction->primitive != OP_REM;
}

static int depth_of_operands(const ir_instruction *instruction)
{
    int depth = 0;
    for (int k = 0; k < instruction->operands.count; k++) {
        const ir_block *home = ir_home(instruction->operands.items[k]);
        depth = home && home->depth > depth ? home->depth : depth;
    }
    return depth;
}

void hoist(ir_function *function)
{
    const bool *written = ir_written_memories(function);
    for (ir_instruction *instruction = function->body->first, *next; instruction; instruction = next) {
        next = ir_following(instruction);
        int depth = depth_of_operands(instruction);
        ir_instruction *before = instruction;
        while (before->parent->depth > depth && may_leave(instruction, before->parent->owner, written))
            before = before->parent->owner;
        if (before != instruction) {
            ir_remove(instruction);
            ir_insert(before->parent, before, instruction);
        }
    }
}
