// Reads the text that ir/encoding.h describes.
#include "check/program.h"

#include "ir/encoding.h"

struct reader {
    wf_context *context;
    struct heap *heap;
    const char *next;
    struct number *values;
    struct variable *variables;
};

static uint64_t take(struct reader *reader)
{
    uint64_t number = 0, weight = 1;
    for (; *reader->next >= 'a'; weight *= ENCODING_BASE)
        number += weight * (uint64_t)(*reader->next++ - 'a');
    return number + weight * (uint64_t)(*reader->next++ - 'A');
}

static void *allocate(const struct reader *reader, int64_t count, size_t size)
{
    return weft_heap_allocate(reader->context, reader->heap, (size_t)count, size);
}

static void take_constant(struct reader *reader, struct number *constant, wf_scalar type)
{
    uint64_t bits = take(reader);
    weft_number_start(constant, type);
    weft_number_load(constant, ir_is_real(type) ? WF_SCALAR_F64 : WF_SCALAR_I64, &bits);
    constant->type = type;
}

static struct number *take_use(struct reader *reader)
{
    uint64_t id = take(reader);
    if (id)
        return &reader->values[id - 1];
    struct number *constant = allocate(reader, 1, sizeof *constant);
    if (constant)
        take_constant(reader, constant, (wf_scalar)take(reader));
    return constant;
}

static struct number *take_definition(struct reader *reader)
{
    struct number *value = &reader->values[take(reader)];
    weft_number_start(value, (wf_scalar)take(reader));
    return value;
}

// These three return false if there is no memory.

static bool take_list(struct reader *reader, struct registers *list, struct number *(*take_item)(struct reader *))
{
    list->count = (int)take(reader);
    list->items = (struct number **)allocate(reader, list->count, sizeof *list->items);
    for (int k = 0; k < list->count && reader->context->status == WF_OK; k++)
        list->items[k] = take_item(reader);
    return reader->context->status == WF_OK;
}

static bool take_block(struct reader *reader, struct block *block)
{
    if (!block || !take_list(reader, &block->parameters, take_definition))
        return false;
    block->length = (int)take(reader);
    block->instructions = allocate(reader, block->length, sizeof *block->instructions);
    if (!block->instructions)
        return false;
    for (struct instruction *next = block->instructions; next < block->instructions + block->length; next++) {
        next->opcode = (ir_opcode)take(reader);
        next->variant = (int64_t)take(reader);
        next->scalar = (wf_scalar)take(reader);
        next->variable = &reader->variables[take(reader)];
        if (!take_list(reader, &next->operands, take_use) || !take_list(reader, &next->results, take_definition))
            return false;
        int count = encoded_block_count(next->opcode);
        next->blocks = allocate(reader, count, sizeof *next->blocks);
        for (int b = 0; b < count; b++)
            if (!take_block(reader, next->blocks ? &next->blocks[b] : NULL))
                return false;
    }
    return take_list(reader, &block->yields, take_use);
}

static bool take_variable(struct reader *reader, struct variable *variable)
{
    variable->space = (ir_space)take(reader);
    variable->array = (int)take(reader);
    variable->rank = (int)take(reader);
    if (variable->space == IR_ARRAY)
        return true;
    variable->type = (wf_scalar)take(reader);
    variable->length = (int64_t)take(reader);
    variable->scalars = allocate(reader, variable->length, sizeof *variable->scalars);
    for (int64_t k = 0; variable->scalars && variable->space == IR_TABLE && k < variable->length; k++)
        take_constant(reader, &variable->scalars[k], variable->type);
    return variable->scalars != NULL;
}

struct program *weft_program_read(wf_context *context, struct heap *heap, const wf_kernel *kernel)
{
    struct reader reader = {context, heap, kernel->source, NULL, NULL};
    if (!kernel->source || take(&reader) != ENCODING_VERSION) {
        weft_report(context, WF_ERROR_TAPE, "wf_gradcheck: %s was not made by this version of weftc", kernel->name);
        return NULL;
    }
    struct program *program = allocate(&reader, 1, sizeof *program);
    reader.values = allocate(&reader, (int64_t)take(&reader), sizeof *reader.values);
    int count = (int)take(&reader);
    reader.variables = allocate(&reader, count, sizeof *reader.variables);
    if (!program || !reader.values || !reader.variables)
        return NULL;
    *program = (struct program){.kernel = kernel, .variables = reader.variables, .variable_count = count};
    for (int k = 0; k < count; k++)
        if (!take_variable(&reader, &reader.variables[k]))
            return NULL;
    return take_block(&reader, &program->body) ? program : NULL;
}
