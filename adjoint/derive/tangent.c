// Forward mode: the tangent of each instruction, in one or several directions at once.
#include "derive/tangent.h"

differentiator begin_tangents(const ir_function *function, ir_rewrite rewrite, flow dependence)
{
    ir_kernel *kernel = function->kernel;
    return (differentiator){.copier = ir_begin_copy(function, rewrite),
                            .dependence = dependence,
                            .tangents = ARENA_NEW(kernel->arena, ir_value **, function->value_count),
                            .twins = ARENA_NEW(kernel->arena, ir_memory **, kernel->memories.count)};
}

static bool reaches(const differentiator *self, uint64_t mask, int direction)
{
    return mask & (self->first_direction << (unsigned)direction);
}

static bool is_active(const differentiator *self, const ir_value *value, int direction)
{
    return reaches(self, flow_mask(&self->dependence, value), direction);
}

ir_value *tangent_of(differentiator *self, const ir_value *value, int direction)
{
    return is_active(self, value, direction) ? self->tangents[value->id][direction]
                                             : ir_zero(&self->copier.builder, value->type);
}

void set_tangent(differentiator *self, const ir_value *value, int direction, ir_value *tangent)
{
    arena *memory = self->copier.builder.arena;
    if (!self->tangents[value->id])
        self->tangents[value->id] = ARENA_NEW(memory, ir_value *, self->directions);
    self->tangents[value->id][direction] = tangent;
    if (value->name && !tangent->name && !ir_is_constant(tangent))
        tangent->name = arena_format(memory, "tan_%s", value->name);
}

// Returns false if it is a constant that the library froze, and no more derivatives are exact.
static bool spend_order(differentiator *self, const ir_instruction *frozen)
{
    ir_instruction copy = *frozen;
    uint64_t mask = flow_mask(&self->dependence, frozen->operands.items[0]);
    copy.offset -= mask && !is_spent(frozen);
    ir_copy_instruction(&self->copier, &copy);
    return !is_spent(frozen);
}

// The x of a value that is x + x, or NULL.
static ir_value *half_of(const ir_value *value)
{
    const ir_instruction *sum = ir_made_by_primitive(value, OP_ADD);
    return sum && sum->operands.items[0] == sum->operands.items[1] ? sum->operands.items[0] : NULL;
}

// The tangent of a sum of squares is doubled just once.
static ir_value *add_terms(ir_builder *builder, ir_value *a, ir_value *b)
{
    if (!half_of(a) || !half_of(b))
        return ir_binary(builder, OP_ADD, a, b);
    ir_value *half = ir_binary(builder, OP_ADD, half_of(a), half_of(b));
    return ir_binary(builder, OP_ADD, half, half);
}

static void differentiate_primitive(differentiator *self, const ir_instruction *instruction, int direction)
{
    ir_builder *builder = &self->copier.builder;
    ir_value *const *originals = instruction->operands.items, *result = instruction->results.items[0];
    ir_value **operands = ir_mapped_all(&self->copier, instruction->operands);
    primitive_id id = instruction->primitive;
    if (id == OP_SELECT) {
        set_tangent(self, result, direction,
                    ir_apply(builder, id, operands[0], tangent_of(self, originals[1], direction),
                             tangent_of(self, originals[2], direction)));
        return;
    }
    // An addend comes first, and then the factors in the order in which they are ready, so that each product is fused.
    ir_value *sum = ir_real(builder, result->type, -0.0);
    for (int turn = 0, count = instruction->operands.count; turn < count; turn++) {
        int k = count == 3 ? (turn + 2) % 3 : turn;
        if (!is_active(self, originals[k], direction) || !has_slope(instruction, k) || (is_square(instruction) && !k))
            continue;
        ir_value *weight = ir_convert(builder, tangent_of(self, originals[k], direction), result->type);
        ir_value *term = push_slope(builder, id, k, operands, ir_mapped(&self->copier, result), weight);
        sum = add_terms(builder, sum, is_square(instruction) && k == 1 ? ir_binary(builder, OP_ADD, term, term) : term);
    }
    set_tangent(self, result, direction, sum);
}

void access_tangents(differentiator *self, const ir_instruction *access, ir_memory *twin, int direction)
{
    ir_instruction pattern = *access;
    pattern.memory = twin;
    ir_value **operands = ir_mapped_all(&self->copier, access->operands);
    for (int k = ir_address_length(access); k < access->operands.count; k++)
        operands[k] = tangent_of(self, access->operands.items[k], direction);
    ir_value **tangents = ir_emit(&self->copier.builder, &pattern, operands, access->operands.count,
                                  ir_value_type(access->scalar), access->results.count);
    for (int k = 0; k < access->results.count; k++)
        set_tangent(self, access->results.items[k], direction, tangents[k]);
}

static void differentiate_local(differentiator *self, const ir_instruction *access, int direction)
{
    ir_kernel *kernel = self->copier.builder.function->kernel;
    const ir_memory *local = access->memory;
    ir_memory ***twins = &self->twins[local->id];
    *twins = *twins ? *twins : ARENA_NEW(kernel->arena, ir_memory *, MAX_DIRECTIONS);
    if (!(*twins)[direction])
        (*twins)[direction] = ir_add_memory(kernel, *local);
    access_tangents(self, access, (*twins)[direction], direction);
}

// A branch or a loop has one more result for each tangent of one of its own. These two go through them in one order.

static void add_tangents(differentiator *self, ir_values results, ir_value *const *values, ir_values *list)
{
    for (int k = 0; k < results.count; k++)
        for (int d = 0; d < self->directions; d++)
            if (is_active(self, results.items[k], d))
                LIST_ADD(self->copier.builder.arena, *list, tangent_of(self, values[k], d));
}

static void bind_with_tangents(differentiator *self, ir_values originals, ir_value *const *copies)
{
    ir_bind_all(&self->copier, originals, copies);
    copies += originals.count;
    for (int k = 0; k < originals.count; k++)
        for (int d = 0; d < self->directions; d++)
            if (is_active(self, originals.items[k], d))
                set_tangent(self, originals.items[k], d, *copies++);
}

static void differentiate_construct(differentiator *self, const ir_instruction *original)
{
    ir_copier *copier = &self->copier;
    ir_builder *builder = &copier->builder;
    bool is_loop = original->opcode == IR_LOOP;
    int count = original->results.count;
    ir_values first = {ir_mapped_all(copier, original->operands), original->operands.count, original->operands.count};
    if (is_loop)
        add_tangents(self, original->results, original->operands.items, &first);
    ir_instruction *copy = ir_open(builder, original->opcode, first.items, first.count);
    for (int b = 0; b < ir_block_count(original); b++) {
        const ir_block *block = original->blocks[b];
        ir_values parameters = ir_enter(builder, copy, b)->parameters;
        if (parameters.count)
            bind_with_tangents(self, block->parameters, parameters.items);
        ir_values yields = {ir_copy_contents(copier, block), count, count};
        add_tangents(self, original->results, block->yields.items, &yields);
        if (is_loop)
            LIST_ADD(builder->arena, yields, ir_mapped(copier, block->yields.items[count]));
        ir_leave(builder, yields.items, yields.count);
    }
    ir_value **results = ir_close(builder, copy);
    if (count)
        bind_with_tangents(self, original->results, results);
}

// The function keeps its custom adjoint, and its tangent is ordinary code after it.
static void differentiate_custom(differentiator *self, const ir_instruction *custom)
{
    const ir_block *rule = custom->blocks[2];
    uint64_t mask = self->dependence.instructions[custom->id].mask;
    int directions = self->directions;
    self->directions = 0;
    ir_copy_instruction(&self->copier, custom);
    if (!rule)
        widen_gap(&self->gap, mask, custom->position, "a function has a WF_ADJOINT but no WF_TANGENT");
    for (int d = 0; d < directions; d++) {
        if (!reaches(self, mask, d))
            continue;
        for (int k = 0; rule && k < custom->operands.count; k++)
            ir_bind(&self->copier, rule->parameters.items[k], tangent_of(self, custom->operands.items[k], d));
        self->directions = 0;
        ir_value **tangents = rule ? ir_copy_contents(&self->copier, rule) : NULL;
        self->directions = directions;
        for (int k = 0; k < custom->results.count; k++) {
            const ir_value *result = custom->results.items[k];
            set_tangent(self, result, d, tangents ? tangents[k] : ir_zero(&self->copier.builder, result->type));
        }
    }
    self->directions = directions;
}

void copy_with_tangents(differentiator *self, const ir_instruction *instruction)
{
    ir_opcode opcode = instruction->opcode;
    if (self->directions && instruction->blocks[0]) {
        (opcode == IR_CUSTOM ? differentiate_custom : differentiate_construct)(self, instruction);
        return;
    }
    if (!self->directions || !is_frozen(instruction))
        ir_copy_instruction(&self->copier, instruction);
    else if (!spend_order(self, instruction))
        note_spent(&self->gap, &self->dependence, instruction);
    for (int d = 0; d < self->directions; d++) {
        if (opcode == IR_PRIMITIVE && is_active(self, instruction->results.items[0], d))
            differentiate_primitive(self, instruction, d);
        else if (ir_is_access(instruction) && instruction->memory->space == IR_LOCAL &&
                 reaches(self, self->dependence.memories[instruction->memory->id].mask, d))
            differentiate_local(self, instruction, d);
    }
}
