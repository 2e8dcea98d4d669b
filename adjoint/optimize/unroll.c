// Decides which loops to unroll, by running their integer control on constants.
#include "optimize/unroll.h"

#include "ir/fold.h"

enum {
    MAX_TRIPS = 16,
    MAX_UNROLLED_SIZE = 1500,  // instructions that one loop may become, if that turns a local array into values
    MAX_PLAIN_SIZE = 400,      // and if it only saves counting
    MAX_FUNCTION_SIZE = 20000, // past which nothing more is unrolled
    MAX_EXPRESSION_DEPTH = 6,
};

typedef struct simulation {
    ir_copier *copier;
    const ir_instruction *outermost; // values from outside this loop have been copied already
    const ir_block *body;
    ir_value **parameters; // NULL where not a constant
} simulation;

static ir_value *evaluate(const simulation *self, ir_value *value, int depth)
{
    if (ir_is_constant(value))
        return value;
    if (!ir_contains(self->outermost->blocks[0], ir_home(value))) {
        value = ir_mapped(self->copier, value);
        return ir_is_constant(value) ? value : NULL;
    }
    if (value->is_parameter)
        return self->parameters && ir_home(value) == self->body ? self->parameters[value->index] : NULL;
    const ir_instruction *definition = ir_made_by(value, IR_PRIMITIVE);
    if (!definition || depth == MAX_EXPRESSION_DEPTH || ir_is_real(value->type))
        return NULL;
    ir_value *operands[MAX_ARITY] = {0};
    for (int k = 0; k < definition->operands.count; k++) {
        operands[k] = evaluate(self, definition->operands.items[k], depth + 1);
        if (!operands[k])
            return NULL;
    }
    return ir_fold(&self->copier->builder, definition->primitive, value->type, operands);
}

static ir_value **evaluate_all(const simulation *self, ir_values values)
{
    ir_value **constants = ARENA_NEW(self->copier->builder.arena, ir_value *, values.count);
    for (int k = 0; k < values.count; k++)
        constants[k] = evaluate(self, values.items[k], 0);
    return constants;
}

static int count_trips(ir_copier *copier, const ir_instruction *outermost, const ir_instruction *loop)
{
    simulation self = {copier, outermost, loop->blocks[0], NULL};
    self.parameters = evaluate_all(&self, loop->operands);
    for (int trips = 1; trips <= MAX_TRIPS; trips++) {
        self.parameters = evaluate_all(&self, self.body->yields);
        const ir_value *goes_on = self.parameters[loop->results.count];
        if (!goes_on || !goes_on->integer)
            return goes_on ? trips : 0;
    }
    return 0;
}

// The size of a block once its own loops are unrolled; more than MAX_UNROLLED_SIZE if it is too large or has a stack.
static int unrolled_size(ir_copier *copier, const ir_instruction *outermost, const ir_block *block)
{
    int size = 0;
    IR_EACH (instruction, block) {
        int trips = instruction->opcode == IR_LOOP ? count_trips(copier, outermost, instruction) : 1;
        for (int b = 0; b < ir_block_count(instruction); b++)
            size += unrolled_size(copier, outermost, instruction->blocks[b]) * (trips ? trips : 1);
        if (++size > MAX_UNROLLED_SIZE || instruction->opcode == IR_PUSH || instruction->opcode == IR_POP)
            return MAX_UNROLLED_SIZE + 1;
    }
    return size;
}

static bool is_counted_by(const ir_value *index, const ir_instruction *loop, int depth)
{
    if (ir_is_constant(index) || index->is_parameter || depth == MAX_EXPRESSION_DEPTH)
        return index->definition == loop;
    for (int k = 0; k < index->definition->operands.count; k++)
        if (is_counted_by(index->definition->operands.items[k], loop, depth + 1))
            return true;
    return false;
}

static bool indexes_locals(const ir_instruction *loop)
{
    IR_WALK_WITHIN (access, loop)
        if (ir_is_access(access) && (access->memory->space == IR_LOCAL || access->memory->space == IR_TABLE) &&
            is_counted_by(access->operands.items[0], loop, 0))
            return true;
    return false;
}

int unrolled_trips(ir_copier *copier, const ir_instruction *loop)
{
    int trips = count_trips(copier, loop, loop);
    if (!trips || copier->builder.function->instruction_count > MAX_FUNCTION_SIZE)
        return 0;
    int size = trips * unrolled_size(copier, loop, loop->blocks[0]);
    return size <= MAX_PLAIN_SIZE || (size <= MAX_UNROLLED_SIZE && (trips <= 4 || indexes_locals(loop))) ? trips : 0;
}
