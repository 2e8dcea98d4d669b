// Builds a function as a copy of another.
#include "ir/copier.h"

ir_copier ir_begin_copy(const ir_function *source, ir_rewrite rewrite)
{
    ir_kernel *kernel = source->kernel;
    ir_copier copier = {ir_begin(kernel), rewrite, ARENA_NEW(kernel->arena, ir_value *, source->value_count),
                        ARENA_NEW(kernel->arena, ir_instruction *, source->instruction_count)};
    copier.builder.written = ir_written_memories(source);
    copier.builder.memory_count = kernel->memories.count;
    return copier;
}

ir_value *ir_mapped(const ir_copier *copier, ir_value *value)
{
    return ir_is_constant(value) ? value : copier->values[value->id];
}

ir_value **ir_mapped_all(const ir_copier *copier, ir_values values)
{
    ir_value **copies = ARENA_NEW(copier->builder.arena, ir_value *, values.count);
    for (int k = 0; k < values.count; k++)
        copies[k] = ir_mapped(copier, values.items[k]);
    return copies;
}

void ir_bind(ir_copier *copier, const ir_value *original, ir_value *copy)
{
    copier->values[original->id] = copy;
    if (!copy->name && !ir_is_constant(copy))
        copy->name = original->name;
}

void ir_bind_all(ir_copier *copier, ir_values originals, ir_value *const *copies)
{
    for (int k = 0; k < originals.count; k++)
        ir_bind(copier, originals.items[k], copies[k]);
}

static ir_value **copy_construct(ir_copier *copier, const ir_instruction *original, ir_value **operands)
{
    ir_builder *builder = &copier->builder;
    ir_instruction *copy = ir_open(builder, original->opcode, operands, original->operands.count);
    for (int b = 0; b < ir_block_count(original); b++) {
        const ir_block *block = original->blocks[b];
        ir_bind_all(copier, block->parameters, ir_enter(builder, copy, b)->parameters.items);
        ir_leave(builder, ir_copy_contents(copier, block), block->yields.count);
    }
    return ir_close(builder, copy);
}

static ir_value **copy_pop(ir_copier *copier, const ir_instruction *pop)
{
    return ir_pop(&copier->builder, copier->pushes[pop->partner->id]);
}

void ir_copy_instruction(ir_copier *copier, const ir_instruction *instruction)
{
    ir_value **operands = ir_mapped_all(copier, instruction->operands), **results = NULL;
    ir_values originals = instruction->results;
    if (instruction->blocks[0])
        results = copy_construct(copier, instruction, operands);
    else if (instruction->opcode == IR_POP)
        results = copy_pop(copier, instruction);
    else
        results = ir_emit(&copier->builder, instruction, operands, instruction->operands.count,
                          originals.count ? originals.items[0]->type : WF_SCALAR_BOOL, originals.count);
    if (instruction->opcode == IR_PUSH)
        copier->pushes[instruction->id] = copier->builder.block->last;
    ir_bind_all(copier, originals, results);
}

ir_value **ir_copy_contents(ir_copier *copier, const ir_block *block)
{
    IR_EACH (instruction, block) {
        copier->builder.position = instruction->position;
        if (!copier->rewrite(copier, instruction))
            ir_copy_instruction(copier, instruction);
    }
    return ir_mapped_all(copier, block->yields);
}

ir_function *ir_copy_function(ir_copier *copier, const ir_function *source)
{
    ir_copy_contents(copier, source->body);
    return copier->builder.function;
}
