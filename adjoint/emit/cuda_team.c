// Shares the trips of a long loop in an adjoint among a team of lanes, which keeps a GPU busy when threads are few.
//
// The loop must count down to zero, carry nothing else but sums, and write memory only by sums. Its trips may then run
// in any order. Outside it, all members compute the same, and the first alone writes.
#include "emit/cuda.h"

// For each value in a loop, the carried sum that it is the running total of; 0 for none.
static int total_in(const int *totals, const ir_value *value)
{
    return ir_is_constant(value) ? 0 : totals[value->id];
}

static bool may_accumulate(const ir_instruction *instruction, int operand)
{
    primitive_id id = instruction->primitive;
    return instruction->opcode == IR_PRIMITIVE &&
           (id == OP_ADD || (id == OP_SUB && operand == 0) || (id == OP_SCALE_ADD && operand == 2));
}

static bool only_sums(const ir_block *block, int *totals)
{
    IR_EACH (instruction, block) {
        ir_block *const *blocks = instruction->blocks;
        if (instruction->opcode == IR_STORE || (blocks[0] && !only_sums(blocks[0], totals)) ||
            (blocks[1] && !only_sums(blocks[1], totals)))
            return false;
        for (int k = 0; k < instruction->operands.count; k++) {
            int total = total_in(totals, instruction->operands.items[k]);
            if (total && (!may_accumulate(instruction, k) || totals[instruction->results.items[0]->id]))
                return false;
            if (total)
                totals[instruction->results.items[0]->id] = total;
        }
        for (int k = 0; blocks[0] && k < instruction->results.count; k++) {
            int total = totals[instruction->results.items[k]->id] = total_in(totals, blocks[0]->yields.items[k]);
            if (total != (blocks[1] ? total_in(totals, blocks[1]->yields.items[k]) : 0))
                return false;
        }
    }
    return true;
}

static bool can_be_shared(const ir_function *function, const ir_instruction *loop)
{
    const ir_block *body = loop->blocks[0];
    int count = loop->results.count;
    const ir_value *step =
        count && ir_made_by(loop->operands.items[0], IR_LANE_MAX) ? ir_induction_step(loop, 0) : NULL;
    if (!step || !ir_is_constant(step) || step->integer != -1)
        return false;
    int *totals = ARENA_NEW(function->kernel->arena, int, function->value_count);
    for (int k = 1; k < count; k++)
        totals[body->parameters.items[k]->id] = k;
    bool is_fit = only_sums(body, totals);
    for (int k = 1; k < count; k++)
        is_fit &= ir_is_real(body->parameters.items[k]->type) && total_in(totals, body->yields.items[k]) == k;
    return is_fit;
}

const ir_instruction *find_shared_loop(const ir_function *adjoint)
{
    const ir_instruction *found = NULL;
    IR_WALK (instruction, adjoint) {
        ir_opcode opcode = instruction->opcode;
        if (opcode == IR_PUSH || opcode == IR_PRINT || opcode == IR_CHECK || opcode == IR_REQUIRE ||
            instruction->journaled || (ir_is_access(instruction) && instruction->memory->space == IR_LOCAL))
            return NULL;
        if (!found && opcode == IR_LOOP && can_be_shared(adjoint, instruction))
            found = instruction;
    }
    return found;
}

bool is_in_shared_loop(const cuda_emitter *self, const ir_instruction *instruction)
{
    return self->shared_loop && ir_contains(self->shared_loop->blocks[0], instruction->parent);
}

void emit_shared_loop(cuda_emitter *self, const ir_instruction *loop)
{
    emitter *text = &self->text;
    const ir_block *body = loop->blocks[0];
    ir_values parameters = body->parameters;
    for (int k = 1; k < parameters.count; k++)
        write_line(text, "wf_%s total%d_%d = self.member() ? 0 : %s;", ir_type_name(parameters.items[k]->type),
                   loop->id, k, value_text(text->arena, loop->operands.items[k]));
    const char *left = value_text(text->arena, parameters.items[0]);
    open_block(text, TEXT(text, "for (wf_i64 %s = %s - self.member(); %s > 0; %s -= WF_CUDA_TEAM)", left,
                          value_text(text->arena, loop->operands.items[0]), left, left));
    for (int k = 1; k < parameters.count; k++)
        define_scalar(text, parameters.items[k], TEXT(text, "total%d_%d", loop->id, k));
    emit_block(text, body);
    for (int k = 1; k < parameters.count; k++)
        write_line(text, "total%d_%d = %s;", loop->id, k, value_text(text->arena, body->yields.items[k]));
    close_block(text);
    for (int k = 0; k < parameters.count; k++)
        define_scalar(text, loop->results.items[k], k ? TEXT(text, "self.sum_team(total%d_%d)", loop->id, k) : "0");
}
