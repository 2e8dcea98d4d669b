// Builds a function, instruction by instruction.
#include "ir/builder.h"

#include "ir/fold.h"

#include <string.h>

// The pure instructions built so far, in an open hash table. One whose block is closed is out of scope.
struct ir_known {
    ir_instruction **slots;
    size_t count, capacity;
};

static uint64_t mix(uint64_t hash, uint64_t word)
{
    hash = (hash ^ word ^ (word >> 32U)) * 0x9e3779b97f4a7c15U; // a double may differ in its top bits alone
    return hash ^ (hash >> 29U);
}

static ir_instruction **find_slot(const struct ir_known *known, const ir_instruction *key, wf_scalar type, int count)
{
    uint64_t hash = mix(mix(key->opcode, key->primitive), (uint64_t)key->offset);
    hash = mix(hash, key->memory ? (uint64_t)key->memory->id : 0);
    for (int k = 0; k < key->operands.count; k++) {
        const ir_value *operand = key->operands.items[k];
        hash = mix(hash, ir_is_constant(operand) ? ~(uint64_t)operand->integer : (uint64_t)operand->id);
    }
    for (;; hash++) {
        ir_instruction **slot = &known->slots[hash & (known->capacity - 1)];
        const ir_instruction *other = *slot;
        if (!other)
            return slot;
        bool same = other->opcode == key->opcode && other->primitive == key->primitive &&
                    other->memory == key->memory && other->scalar == key->scalar && other->offset == key->offset &&
                    other->results.count == count && other->results.items[0]->type == type &&
                    (other->axis == key->axis || key->opcode == IR_CHECK);
        for (int k = 0; same && k < key->operands.count; k++)
            same = ir_same(other->operands.items[k], key->operands.items[k]);
        if (same)
            return slot;
    }
}

static ir_instruction **slot_of(const struct ir_known *known, const ir_instruction *instruction)
{
    return find_slot(known, instruction, instruction->results.items[0]->type, instruction->results.count);
}

static void remember(ir_builder *builder, ir_instruction *instruction)
{
    struct ir_known *known = builder->known;
    ir_instruction **slot = slot_of(known, instruction);
    known->count += !*slot;
    *slot = instruction;
    if (2 * known->count < known->capacity)
        return;
    struct ir_known old = *known;
    known->capacity *= 4;
    known->slots = ARENA_NEW(builder->arena, ir_instruction *, known->capacity);
    for (size_t k = 0; k < old.capacity; k++)
        if (old.slots[k])
            *slot_of(known, old.slots[k]) = old.slots[k];
}

ir_builder ir_begin(ir_kernel *kernel)
{
    ir_builder builder = {.arena = kernel->arena, .position = kernel->position};
    builder.block = ARENA_NEW(builder.arena, ir_block, 1);
    builder.function = ARENA_NEW(builder.arena, ir_function, 1);
    *builder.function = (ir_function){.kernel = kernel, .body = builder.block};
    builder.known = ARENA_NEW(builder.arena, struct ir_known, 1);
    builder.known->capacity = 256;
    builder.known->slots = ARENA_NEW(builder.arena, ir_instruction *, builder.known->capacity);
    return builder;
}

static ir_value *new_constant(ir_builder *builder, wf_scalar type)
{
    ir_value *constant = ARENA_NEW(builder->arena, ir_value, 1);
    *constant = (ir_value){.type = type, .id = -1};
    return constant;
}

ir_value *ir_integer(ir_builder *builder, wf_scalar type, int64_t value)
{
    ir_value *constant = new_constant(builder, type);
    if (type == WF_SCALAR_BOOL)
        value = value != 0;
    else if (type == WF_SCALAR_I32)
        value = (int32_t)value;
    else if (type == WF_SCALAR_U32)
        value = (uint32_t)value;
    constant->integer = value;
    return constant;
}

ir_value *ir_real(ir_builder *builder, wf_scalar type, double value)
{
    ir_value *constant = new_constant(builder, type);
    constant->real = type == WF_SCALAR_F32 ? (float)value : value;
    return constant;
}

ir_value *ir_zero(ir_builder *builder, wf_scalar type)
{
    return new_constant(builder, type);
}

ir_value *ir_add_value(ir_function *function, ir_instruction *definition, ir_values *list, wf_scalar type)
{
    ir_value *value = ARENA_NEW(function->kernel->arena, ir_value, 1);
    *value = (ir_value){.type = type,
                        .id = function->value_count++,
                        .definition = definition,
                        .index = list->count,
                        .is_parameter = list != &definition->results};
    LIST_ADD(function->kernel->arena, *list, value);
    return value;
}

static ir_values copy_values(ir_builder *builder, ir_value *const *values, int count)
{
    ir_values copy = {ARENA_NEW(builder->arena, ir_value *, count), count, count};
    for (int k = 0; k < count; k++)
        copy.items[k] = values[k];
    return copy;
}

static ir_instruction *new_instruction(ir_builder *builder, const ir_instruction *pattern, ir_value *const *operands,
                                       int operand_count)
{
    ir_instruction *instruction = ARENA_NEW(builder->arena, ir_instruction, 1);
    memcpy(instruction, pattern, offsetof(ir_instruction, position));
    instruction->position = builder->position;
    instruction->id = builder->function->instruction_count++;
    instruction->operands = copy_values(builder, operands, operand_count);
    instruction->parent = builder->block;
    return instruction;
}

static bool is_commutative(primitive_id primitive)
{
    return primitive == OP_ADD || primitive == OP_MUL || primitive == OP_AND || primitive == OP_OR ||
           primitive == OP_XOR || primitive == OP_EQ || primitive == OP_NE;
}

// Puts the operands of a commutative primitive in one order, a constant last.
static void order_operands(primitive_id primitive, ir_value **operands)
{
    if (is_commutative(primitive) && (unsigned)operands[0]->id > (unsigned)operands[1]->id) {
        ir_value *first = operands[0];
        operands[0] = operands[1];
        operands[1] = first;
    }
}

// The single result of an instruction, if it is known without running it.
static ir_value *known_result(ir_builder *builder, const ir_instruction *key, wf_scalar type)
{
    ir_value **operands = key->operands.items;
    if (key->opcode == IR_PRIMITIVE)
        return ir_fold(builder, key->primitive, type, operands);
    if (key->opcode == IR_EXTENT && key->memory->extent[key->axis])
        return ir_integer(builder, type, key->memory->extent[key->axis]);
    if (!key->operands.count || !ir_is_constant(operands[0]) || operands[0]->integer < 0)
        return NULL;
    int64_t index = operands[0]->integer;
    if (key->opcode == IR_CHECK && ir_is_constant(operands[1]) && index < operands[1]->integer)
        return operands[0];
    if (key->opcode == IR_LOAD && key->memory->space == IR_TABLE && index < key->memory->extent[0])
        return key->memory->contents[index];
    return NULL;
}

static bool can_be_reused(const ir_builder *builder, const ir_instruction *instruction)
{
    if (instruction->opcode != IR_LOAD)
        return ir_is_pure(instruction);
    return instruction->memory->id < builder->memory_count && !builder->written[instruction->memory->id];
}

ir_value **ir_emit(ir_builder *builder, const ir_instruction *pattern, ir_value *const *operands, int operand_count,
                   wf_scalar type, int result_count)
{
    if (pattern->opcode == IR_REQUIRE && ir_equals(operands[0], 1))
        return NULL;
    ir_instruction key = *pattern;
    key.operands = copy_values(builder, operands, operand_count);
    if (key.opcode == IR_PRIMITIVE && operand_count == 2)
        order_operands(key.primitive, key.operands.items);
    ir_value *known = result_count == 1 ? known_result(builder, &key, type) : NULL;
    if (known)
        return copy_values(builder, &known, 1).items;
    bool reusable = result_count && can_be_reused(builder, &key);
    const ir_instruction *earlier = reusable ? *find_slot(builder->known, &key, type, result_count) : NULL;
    if (earlier && !earlier->parent->is_closed)
        return copy_values(builder, earlier->results.items, result_count).items;

    ir_instruction *instruction = new_instruction(builder, pattern, NULL, 0);
    instruction->operands = key.operands;
    for (int k = 0; k < result_count; k++)
        ir_add_value(builder->function, instruction, &instruction->results, type);
    ir_insert(builder->block, NULL, instruction);
    if (reusable)
        remember(builder, instruction);
    return copy_values(builder, instruction->results.items, result_count).items;
}

void ir_assume(ir_builder *builder, primitive_id primitive, ir_value *const *operands, ir_value *result)
{
    ir_instruction pattern = {.opcode = IR_PRIMITIVE, .primitive = primitive};
    ir_instruction *ghost = new_instruction(builder, &pattern, operands, primitives[primitive].arity);
    ghost->results = copy_values(builder, &result, 1);
    remember(builder, ghost);
}

ir_value *ir_apply(ir_builder *builder, primitive_id primitive, ir_value *a, ir_value *b, ir_value *c)
{
    primitive_signature signature = primitives[primitive].signature;
    wf_scalar type = signature == SIGNATURE_SELECTS && b ? b->type : a->type;
    return *ir_emit(builder, &(ir_instruction){.opcode = IR_PRIMITIVE, .primitive = primitive}, (ir_value *[]){a, b, c},
                    primitives[primitive].arity, signature == SIGNATURE_COMPARES ? WF_SCALAR_BOOL : type, 1);
}

ir_value *ir_unary(ir_builder *builder, primitive_id primitive, ir_value *a)
{
    return ir_apply(builder, primitive, a, a, a);
}

ir_value *ir_binary(ir_builder *builder, primitive_id primitive, ir_value *a, ir_value *b)
{
    return ir_apply(builder, primitive, a, b, b);
}

ir_value *ir_convert(ir_builder *builder, ir_value *value, wf_scalar type)
{
    if (value->type == type)
        return value;
    if (type == WF_SCALAR_BOOL)
        return ir_binary(builder, OP_NE, value, ir_zero(builder, value->type));
    if (value->type == WF_SCALAR_BOOL) {
        ir_value *one = ir_is_real(type) ? ir_real(builder, type, 1) : ir_integer(builder, type, 1);
        return ir_apply(builder, OP_SELECT, value, one, ir_zero(builder, type));
    }
    return *ir_emit(builder, &(ir_instruction){.opcode = IR_PRIMITIVE, .primitive = OP_CONVERT}, &value, 1, type, 1);
}

ir_value *ir_narrow(ir_builder *builder, ir_value *value, wf_scalar scalar)
{
    if (scalar == value->type)
        return value;
    if (scalar == WF_SCALAR_F16)
        return ir_unary(builder, OP_ROUND_TO_HALF, value);
    int bits = 8 * (int)wf_scalar_size(scalar);
    if (scalar == WF_SCALAR_U8 || scalar == WF_SCALAR_U16)
        return ir_binary(builder, OP_AND, value, ir_integer(builder, value->type, (1 << bits) - 1));
    ir_value *spare = ir_integer(builder, value->type, 32 - bits);
    return ir_binary(builder, OP_SHR, ir_binary(builder, OP_SHL, value, spare), spare);
}

ir_value *ir_check(ir_builder *builder, ir_value *index, ir_value *extent, const char *name, int axis)
{
    wf_scalar type = index->type <= WF_SCALAR_I32 ? WF_SCALAR_I32 : WF_SCALAR_I64;
    ir_value *operands[2];
    operands[0] = ir_convert(builder, index, type);
    operands[1] = ir_convert(builder, extent, WF_SCALAR_I64);
    return *ir_emit(builder, &(ir_instruction){.opcode = IR_CHECK, .text = name, .axis = axis}, operands, 2, type, 1);
}

ir_value **ir_load(ir_builder *builder, ir_memory *memory, ir_value *const *address, wf_scalar scalar, int count)
{
    return ir_emit(builder, &(ir_instruction){.opcode = IR_LOAD, .memory = memory, .scalar = scalar}, address,
                   memory->rank + 1, ir_value_type(scalar), count);
}

static ir_value **write_memory(ir_builder *builder, const ir_instruction *pattern, ir_value *const *address,
                               ir_value *const *values, int count)
{
    int length = ir_address_length(pattern);
    ir_value **operands = ARENA_NEW(builder->arena, ir_value *, length + count);
    memcpy((void *)operands, (const void *)address, (size_t)length * sizeof *operands);
    memcpy((void *)(operands + length), (const void *)values, (size_t)count * sizeof *operands);
    return ir_emit(builder, pattern, operands, length + count, ir_value_type(pattern->scalar),
                   pattern->opcode == IR_UPDATE ? count : 0);
}

void ir_store(ir_builder *builder, ir_memory *memory, ir_value *const *address, wf_scalar scalar,
              ir_value *const *values, int count)
{
    write_memory(builder, &(ir_instruction){.opcode = IR_STORE, .memory = memory, .scalar = scalar}, address, values,
                 count);
}

ir_value **ir_update_memory(ir_builder *builder, ir_update update, ir_memory *memory, ir_value *const *address,
                            wf_scalar scalar, ir_value *const *values, int count)
{
    return write_memory(builder,
                        &(ir_instruction){.opcode = IR_UPDATE, .update = update, .memory = memory, .scalar = scalar},
                        address, values, count);
}

ir_value *ir_get(ir_builder *builder, ir_memory *local, ir_value *index)
{
    ir_value *zero = ir_zero(builder, WF_SCALAR_I32);
    return *ir_load(builder, local, (ir_value *[]){index ? index : zero, zero}, local->type, 1);
}

void ir_set(ir_builder *builder, ir_memory *local, ir_value *index, ir_value *value)
{
    ir_value *zero = ir_zero(builder, WF_SCALAR_I32);
    ir_store(builder, local, (ir_value *[]){index ? index : zero, zero}, local->type, &value, 1);
}

ir_value **ir_pop(ir_builder *builder, ir_instruction *push)
{
    ir_instruction *pop = ir_open(builder, IR_POP, NULL, 0);
    pop->partner = push;
    for (int k = 0; k < push->operands.count; k++)
        ir_add_value(builder->function, pop, &pop->results, push->operands.items[k]->type);
    return copy_values(builder, pop->results.items, pop->results.count).items;
}

ir_instruction *ir_open(ir_builder *builder, ir_opcode opcode, ir_value *const *operands, int operand_count)
{
    ir_instruction *instruction =
        new_instruction(builder, &(ir_instruction){.opcode = opcode}, operands, operand_count);
    ir_insert(builder->block, NULL, instruction);
    return instruction;
}

ir_block *ir_enter(ir_builder *builder, ir_instruction *instruction, int block)
{
    ir_block *inner = instruction->blocks[block] = ARENA_NEW(builder->arena, ir_block, 1);
    inner->owner = instruction;
    inner->depth = builder->block->depth + 1;
    ir_values like = {0};
    if (instruction->opcode == IR_LOOP || instruction->opcode == IR_SLOPES || block == 2)
        like = instruction->operands;
    else if (instruction->opcode == IR_CUSTOM && block == 1)
        like = instruction->blocks[0]->yields;
    for (int k = 0; k < like.count; k++)
        ir_add_value(builder->function, instruction, &inner->parameters, like.items[k]->type);
    return builder->block = inner;
}

void ir_leave(ir_builder *builder, ir_value *const *yields, int yield_count)
{
    builder->block->yields = copy_values(builder, yields, yield_count);
    builder->block->is_closed = true;
    builder->block = builder->block->owner->parent;
}

ir_value **ir_close(ir_builder *builder, ir_instruction *instruction)
{
    ir_values yields = instruction->opcode == IR_SLOPES ? instruction->operands : instruction->blocks[0]->yields;
    for (int k = 0; k < yields.count - (instruction->opcode == IR_LOOP); k++)
        ir_add_value(builder->function, instruction, &instruction->results, yields.items[k]->type);
    return copy_values(builder, instruction->results.items, instruction->results.count).items;
}
