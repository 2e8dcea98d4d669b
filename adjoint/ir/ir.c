// Questions about the IR, and edits of it in place.
#include "ir/ir.h"

wf_scalar ir_value_type(wf_scalar scalar)
{
    if (scalar == WF_SCALAR_F16)
        return WF_SCALAR_F32;
    return scalar != WF_SCALAR_BOOL && scalar < WF_SCALAR_I32 ? WF_SCALAR_I32 : scalar;
}

const char *ir_type_name(wf_scalar type)
{
    static const char *const names[WF_SCALAR_COUNT] = {"bool", "i8",  "u8",  "i16", "u16", "i32",
                                                       "u32",  "i64", "u64", "f16", "f32", "f64"};
    return names[type];
}

ir_instruction *ir_made_by(const ir_value *value, ir_opcode opcode)
{
    return value->definition && !value->is_parameter && value->definition->opcode == opcode ? value->definition : NULL;
}

ir_instruction *ir_made_by_primitive(const ir_value *value, primitive_id primitive)
{
    ir_instruction *definition = ir_made_by(value, IR_PRIMITIVE);
    return definition && definition->primitive == primitive ? definition : NULL;
}

bool ir_same(const ir_value *a, const ir_value *b)
{
    return a == b || (ir_is_constant(a) && ir_is_constant(b) && a->type == b->type && a->integer == b->integer);
}

ir_block *ir_home(const ir_value *value)
{
    if (ir_is_constant(value))
        return NULL;
    if (!value->is_parameter)
        return value->definition->parent;
    ir_block *const *blocks = value->definition->blocks;
    if (blocks[2] && value->index < blocks[2]->parameters.count && blocks[2]->parameters.items[value->index] == value)
        return blocks[2];
    return blocks[value->definition->opcode == IR_CUSTOM];
}

bool ir_contains(const ir_block *outer, const ir_block *inner)
{
    while (inner && inner->depth > outer->depth)
        inner = inner->owner->parent;
    return inner == outer;
}

ir_value *ir_unchecked(ir_value *index)
{
    while (ir_made_by(index, IR_CHECK))
        index = index->definition->operands.items[0];
    return index;
}

static bool is_small_constant(const ir_value *value)
{
    return ir_is_constant(value) && value->integer >= INT16_MIN && value->integer <= INT16_MAX;
}

ir_value *ir_split_index(ir_value *index, int64_t *constant)
{
    index = ir_unchecked(index);
    const ir_instruction *sum = ir_made_by_primitive(index, OP_ADD);
    const ir_value *term = sum ? sum->operands.items[1] : index;
    *constant = is_small_constant(term) ? term->integer : 0;
    return !is_small_constant(term) ? index : sum ? sum->operands.items[0] : NULL;
}

bool ir_moves_element(const ir_instruction *access)
{
    return ir_is_constant(access->operands.items[access->memory->rank]) &&
           ir_access_width(access) * (int)wf_scalar_size(access->scalar) == access->memory->element_size;
}

bool ir_in_one_row(const ir_instruction *a, const ir_instruction *b)
{
    int last = a->memory->rank - 1;
    if (a->memory != b->memory)
        return false;
    for (int axis = 0; axis < last; axis++)
        if (!ir_same(ir_unchecked(a->operands.items[axis]), ir_unchecked(b->operands.items[axis])))
            return false;
    int64_t constant = 0;
    return ir_split_index(a->operands.items[last], &constant) == ir_split_index(b->operands.items[last], &constant);
}

int64_t ir_place_in_row(const ir_instruction *access)
{
    int64_t constant = 0;
    ir_split_index(access->operands.items[access->memory->rank - 1], &constant);
    return constant;
}

bool ir_is_pure(const ir_instruction *instruction)
{
    ir_opcode opcode = instruction->opcode;
    return (opcode == IR_PRIMITIVE && !instruction->is_distinct) || opcode == IR_THREAD || opcode == IR_ARGUMENT ||
           opcode == IR_EXTENT || opcode == IR_CHECK;
}

bool *ir_written_memories(const ir_function *function)
{
    bool *written = ARENA_NEW(function->kernel->arena, bool, function->kernel->memories.count);
    IR_WALK (instruction, function)
        if (instruction->opcode == IR_STORE || instruction->opcode == IR_UPDATE)
            written[instruction->memory->id] = true;
    return written;
}

bool *ir_observed_memories(const ir_function *function)
{
    bool *observed = ARENA_NEW(function->kernel->arena, bool, function->kernel->memories.count);
    IR_WALK (access, function)
        if (ir_is_access(access) && (access->opcode != IR_UPDATE || access->update != IR_ADD || access->results.count))
            observed[access->memory->id] = true;
    return observed;
}

bool ir_is_in_loop(const ir_instruction *instruction)
{
    for (const ir_instruction *outer = instruction->parent->owner; outer; outer = outer->parent->owner)
        if (outer->opcode == IR_LOOP)
            return true;
    return false;
}

ir_value *ir_induction_step(const ir_instruction *loop, int k)
{
    const ir_block *body = loop->blocks[0];
    const ir_value *parameter = body->parameters.items[k];
    const ir_instruction *sum = ir_made_by_primitive(body->yields.items[k], OP_ADD);
    if (!sum || ir_is_real(parameter->type))
        return NULL;
    for (int side = 0; side < 2; side++)
        if (sum->operands.items[side] == parameter && !ir_contains(body, ir_home(sum->operands.items[!side])))
            return sum->operands.items[!side];
    return NULL;
}

void ir_remove(ir_instruction *instruction)
{
    *(instruction->previous ? &instruction->previous->next : &instruction->parent->first) = instruction->next;
    *(instruction->next ? &instruction->next->previous : &instruction->parent->last) = instruction->previous;
}

void ir_insert(ir_block *block, ir_instruction *before, ir_instruction *instruction)
{
    instruction->parent = block;
    instruction->next = before;
    instruction->previous = before ? before->previous : block->last;
    *(instruction->previous ? &instruction->previous->next : &block->first) = instruction;
    *(before ? &before->previous : &block->last) = instruction;
}

ir_instruction *ir_following(const ir_instruction *instruction)
{
    for (int b = 0; b < ir_block_count(instruction); b++)
        if (instruction->blocks[b]->first)
            return instruction->blocks[b]->first;
    return ir_past(instruction);
}

ir_instruction *ir_past(const ir_instruction *instruction)
{
    while (!instruction->next) {
        const ir_block *finished = instruction->parent;
        instruction = finished->owner;
        if (!instruction)
            return NULL;
        bool is_later = false;
        for (int b = 0; b < ir_block_count(instruction); b++) {
            if (is_later && instruction->blocks[b]->first)
                return instruction->blocks[b]->first;
            is_later |= instruction->blocks[b] == finished;
        }
    }
    return instruction->next;
}

ir_memory *ir_add_memory(ir_kernel *kernel, ir_memory description)
{
    ir_memory *memory = ARENA_NEW(kernel->arena, ir_memory, 1);
    *memory = description;
    memory->id = kernel->memories.count;
    LIST_ADD(kernel->arena, kernel->memories, memory);
    if (memory->space == IR_ARRAY) {
        memory->array = kernel->arrays.count;
        LIST_ADD(kernel->arena, kernel->arrays, memory);
    }
    return memory;
}

ir_memory *ir_add_local(ir_kernel *kernel, const char *name, wf_scalar type, int64_t count)
{
    return ir_add_memory(kernel, (ir_memory){.space = IR_LOCAL,
                                             .name = name,
                                             .rank = 1,
                                             .extent = {count},
                                             .element_size = (int)wf_scalar_size(type),
                                             .element_scalars = 1,
                                             .type = type});
}
