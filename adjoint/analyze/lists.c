// Recognises a loop over a list: it counts between two integers from memory, and carries nothing else but sums. Its
// trips then depend on each other only in the order of those sums' terms.
#include "analyze/analyze.h"

enum { MAX_SUMS = 64 };

typedef struct follower {
    list_loop *list;
    const ir_instruction *loop;
    const bool *written;
    arena *arena;
    LIST(const ir_value *) partial; // every value that a sum has had
} follower;

static bool is_from_memory(const ir_value *value)
{
    const ir_instruction *sum = ir_made_by_primitive(value, OP_ADD);
    return ir_made_by(value, IR_LOAD) ||
           (sum && (ir_made_by(sum->operands.items[0], IR_LOAD) || ir_made_by(sum->operands.items[1], IR_LOAD)));
}

static bool find_counter(const ir_instruction *loop, list_loop *list)
{
    const ir_block *body = loop->blocks[0];
    const ir_instruction *test = ir_made_by_primitive(body->yields.items[loop->results.count], OP_LT);
    for (int k = 0; test && k < loop->results.count; k++) {
        const ir_value *step = ir_induction_step(loop, k);
        if (test->operands.items[0] != body->yields.items[k] || !step || !ir_is_constant(step) || step->integer != 1)
            continue;
        const ir_instruction *spread = ir_made_by(test->operands.items[1], IR_SPREAD);
        list->counter = k;
        list->end = spread ? spread->operands.items[0] : test->operands.items[1];
        return step->type == WF_SCALAR_I32 && !ir_contains(body, ir_home(list->end)) &&
               is_from_memory(loop->operands.items[k]) && is_from_memory(list->end);
    }
    return false;
}

static bool is_partial(const follower *self, const ir_value *value)
{
    for (int k = 0; k < self->partial.count; k++)
        if (self->partial.items[k] == value)
            return true;
    return false;
}

static bool is_harmless(const follower *self, const ir_instruction *instruction)
{
    if (instruction->opcode == IR_LOAD)
        return !self->written[instruction->memory->id] && instruction->memory->space != IR_LOCAL;
    if (instruction->opcode == IR_UPDATE)
        return instruction->update == IR_ADD && !instruction->results.count && instruction->memory->space != IR_LOCAL;
    return ir_is_pure(instruction) || instruction->opcode == IR_IF || instruction->opcode == IR_REQUIRE ||
           instruction->opcode == IR_SPREAD;
}

// Takes an instruction whose k-th operand is the latest value of a sum as a term of it, if it is one.
static bool add_term(follower *self, const ir_instruction *instruction, int k, const ir_value **latest)
{
    primitive_id id = instruction->opcode == IR_PRIMITIVE ? instruction->primitive : OP_COUNT;
    if (id != OP_ADD && !(id == OP_SUB && k == 0) && !((id == OP_MULADD || id == OP_SCALE_ADD) && k == 2))
        return false;
    for (int sum = 0; sum < self->loop->results.count; sum++) {
        if (latest[sum] != instruction->operands.items[k])
            continue;
        latest[sum] = instruction->results.items[0];
        LIST_ADD(self->arena, self->partial, latest[sum]);
        LIST_ADD(self->arena, self->list->terms, (list_term){instruction, sum, k});
        return self->partial.count < 4 * MAX_SUMS;
    }
    return false;
}

static bool follow_block(follower *self, const ir_block *block, const ir_value **latest);

// Each sum that an arm adds to must be a result of the branch.
static bool follow_branch(follower *self, const ir_instruction *branch, const ir_value **latest)
{
    int count = self->loop->results.count;
    const ir_value *arms[2][MAX_SUMS];
    for (int b = 0; b < 2; b++) {
        for (int sum = 0; sum < count; sum++)
            arms[b][sum] = latest[sum];
        if (!follow_block(self, branch->blocks[b], arms[b]))
            return false;
    }
    for (int k = 0; k < branch->results.count; k++) {
        const ir_value *yes = branch->blocks[0]->yields.items[k], *no = branch->blocks[1]->yields.items[k];
        if (!is_partial(self, yes) && !is_partial(self, no))
            continue;
        int sum = 0;
        while (sum < count && (arms[0][sum] != yes || arms[1][sum] != no))
            sum++;
        if (sum == count)
            return false;
        latest[sum] = arms[0][sum] = arms[1][sum] = branch->results.items[k];
        LIST_ADD(self->arena, self->partial, latest[sum]);
    }
    for (int sum = 0; sum < count; sum++)
        if (arms[0][sum] != latest[sum] || arms[1][sum] != latest[sum])
            return false;
    return true;
}

static bool follow_block(follower *self, const ir_block *block, const ir_value **latest)
{
    IR_EACH (instruction, block) {
        int uses = 0, operand = 0;
        for (int k = 0; k < instruction->operands.count; k++) {
            if (is_partial(self, instruction->operands.items[k])) {
                uses++;
                operand = k;
            }
        }
        if (!is_harmless(self, instruction) || uses > 1 || (uses && !add_term(self, instruction, operand, latest)) ||
            (instruction->opcode == IR_IF && !follow_branch(self, instruction, latest)))
            return false;
    }
    return true;
}

bool find_list_loop(const ir_instruction *loop, const bool *written, arena *memory, list_loop *list)
{
    *list = (list_loop){0};
    const ir_block *body = loop->blocks[0];
    if (loop->results.count > MAX_SUMS || !find_counter(loop, list))
        return false;
    follower self = {.list = list, .loop = loop, .written = written, .arena = memory};
    const ir_value *latest[MAX_SUMS] = {0};
    for (int sum = 0; sum < loop->results.count; sum++) {
        if (sum == list->counter)
            continue;
        latest[sum] = body->parameters.items[sum];
        LIST_ADD(memory, self.partial, latest[sum]);
    }
    if (!follow_block(&self, body, latest))
        return false;
    for (int sum = 0; sum < loop->results.count; sum++)
        if (sum != list->counter && latest[sum] != body->yields.items[sum])
            return false;
    return true;
}
