// Finds how each value varies over the lanes, which decides whether it is a scalar or a vector, and how memory is
// reached through it. Shapes start out as hopeful as can be, and rise until they hold.
#include "analyze/analyze.h"

enum { MAX_STEP = 1 << 16, MAX_WIDENED_STEP = 64 };

// A value whose shape was found from another's.
typedef struct reader {
    const ir_value *value;
    struct reader *next;
} reader;

typedef struct analysis {
    arena *arena;
    shape *shapes;
    bool *is_known;
    const bool *written;
    int axis;
    bool general;
    reader **readers;             // by value
    const ir_value *reading;      // the value that is being looked at for the first time, or NULL
    LIST(const ir_value *) risen; // those whose readers must be looked at again
} analysis;

static const shape varying = {VARYING, 0}, uniform = {UNIFORM, 0};

static shape of(const analysis *self, const ir_value *value)
{
    if (self->reading && !ir_is_constant(value)) {
        reader *added = ARENA_NEW(self->arena, reader, 1);
        *added = (reader){self->reading, self->readers[value->id]};
        self->readers[value->id] = added;
    }
    return shape_of(self->shapes, value);
}

static shape join(shape a, shape b)
{
    if (a.step != b.step)
        return varying;
    return a.variance > b.variance ? a : b;
}

// What depends on the path that a thread takes is not the same in all of them.
static shape at_best_uniform(shape value)
{
    return value.variance == INVARIANT ? uniform : value;
}

static void raise_to(analysis *self, const ir_value *value, shape least)
{
    shape *present = &self->shapes[value->id], next = self->is_known[value->id] ? join(*present, least) : least;
    if (self->is_known[value->id] && next.variance != present->variance)
        LIST_ADD(self->arena, self->risen, value);
    self->is_known[value->id] = true;
    *present = next;
}

static shape linear(int64_t step)
{
    return !step ? uniform : step > -MAX_STEP && step < MAX_STEP ? (shape){LINEAR, step} : varying;
}

// A wider integer is linear only if the narrow one does not wrap between the lanes. With a small step, a signed one
// that did would have overflowed.
static shape of_conversion(const ir_instruction *conversion, shape operand)
{
    wf_scalar from = conversion->operands.items[0]->type, to = conversion->results.items[0]->type;
    bool is_safe = from == WF_SCALAR_I32 && operand.step > -MAX_WIDENED_STEP && operand.step < MAX_WIDENED_STEP;
    return !ir_is_real(to) && (wf_scalar_size(to) <= wf_scalar_size(from) || is_safe) ? operand : varying;
}

static shape of_primitive(const analysis *self, const ir_instruction *instruction)
{
    ir_value *const *operands = instruction->operands.items;
    variance most = INVARIANT;
    for (int k = 0; k < instruction->operands.count; k++)
        most = of(self, operands[k]).variance > most ? of(self, operands[k]).variance : most;
    if (most != LINEAR)
        return (shape){most, 0};
    const ir_value *last = operands[instruction->operands.count - 1];
    int64_t a = of(self, operands[0]).step, b = of(self, last).step;
    bool is_small = ir_is_constant(last) && last->integer > -MAX_STEP && last->integer < MAX_STEP;
    switch (instruction->primitive) {
    case OP_ADD:
        return linear(a + b);
    case OP_SUB:
        return linear(a - b);
    case OP_NEG:
        return linear(-a);
    case OP_MUL:
        return is_small ? linear(a * last->integer) : varying;
    case OP_SHL:
        return is_small && last->integer >= 0 && last->integer < 16 ? linear(a * (1 << last->integer)) : varying;
    case OP_CONVERT:
        return of_conversion(instruction, of(self, operands[0]));
    default:
        return varying;
    }
}

static shape of_load(const analysis *self, const ir_instruction *load)
{
    if (self->general || load->memory->space == IR_LOCAL || wf_scalar_size(load->scalar) < 4)
        return varying;
    shape result = {self->written[load->memory->id] ? UNIFORM : INVARIANT, 0};
    for (int k = 0; k < load->operands.count; k++)
        result = join(result, of(self, load->operands.items[k]));
    return result;
}

static shape of_result(const analysis *self, const ir_instruction *instruction, int k)
{
    ir_value *const *operands = instruction->operands.items;
    ir_block *const *blocks = instruction->blocks;
    switch (instruction->opcode) {
    case IR_PRIMITIVE:
        return of_primitive(self, instruction);
    case IR_THREAD:
        return instruction->axis != self->axis ? uniform : self->general ? varying : linear(1);
    case IR_ARGUMENT:
    case IR_EXTENT:
        return (shape){INVARIANT, 0};
    case IR_CHECK:
        return of(self, operands[0]);
    case IR_LOAD:
        return of_load(self, instruction);
    case IR_IF:
        if (of(self, operands[0]).variance == VARYING)
            return varying;
        return at_best_uniform(join(of(self, blocks[0]->yields.items[k]), of(self, blocks[1]->yields.items[k])));
    case IR_LOOP:
        if (of(self, blocks[0]->yields.items[instruction->results.count]).variance == VARYING)
            return varying;
        return of(self, blocks[0]->parameters.items[k]);
    case IR_POP:
        return of(self, instruction->partner->operands.items[k]);
    case IR_LANE_MAX:
    case IR_MARK:
        return uniform;
    default:
        return varying;
    }
}

static void carry(analysis *self, ir_values parameters, ir_values values)
{
    for (int k = 0; k < parameters.count; k++) {
        self->reading = parameters.items[k];
        raise_to(self, parameters.items[k], at_best_uniform(of(self, values.items[k])));
    }
}

static void look_again(analysis *self, const ir_value *value)
{
    const ir_instruction *definition = value->definition;
    if (!value->is_parameter) {
        raise_to(self, value, of_result(self, definition, value->index));
        return;
    }
    shape first = of(self, definition->operands.items[value->index]);
    raise_to(self, value, at_best_uniform(join(first, of(self, definition->blocks[0]->yields.items[value->index]))));
}

static void analyze_block(analysis *self, const ir_block *block)
{
    IR_EACH (instruction, block) {
        ir_block *const *blocks = instruction->blocks;
        if (instruction->opcode == IR_LOOP)
            carry(self, blocks[0]->parameters, instruction->operands);
        for (int b = 0; b < ir_block_count(instruction); b++)
            analyze_block(self, blocks[b]);
        if (instruction->opcode == IR_LOOP)
            carry(self, blocks[0]->parameters, blocks[0]->yields);
        for (int k = 0; k < instruction->results.count; k++) {
            self->reading = instruction->results.items[k];
            raise_to(self, self->reading, of_result(self, instruction, k));
        }
    }
}

shape *find_shapes(const ir_function *function, int axis, bool general)
{
    arena *memory = function->kernel->arena;
    analysis self = {.arena = memory,
                     .shapes = ARENA_NEW(memory, shape, function->value_count),
                     .is_known = ARENA_NEW(memory, bool, function->value_count),
                     .written = ir_written_memories(function),
                     .axis = axis,
                     .general = general,
                     .readers = ARENA_NEW(memory, reader *, function->value_count)};
    analyze_block(&self, function->body);
    self.reading = NULL;
    while (self.risen.count > 0)
        for (const reader *next = self.readers[self.risen.items[--self.risen.count]->id]; next; next = next->next)
            look_again(&self, next->value);
    return self.shapes;
}
