// Reads the text that ir/encoding.h describes.
#include "inspect/program.h"

struct reader {
    wf_context *context;
    struct heap *heap;
    const char *next;
    struct cell_type cell;
    char *values;
    const char **files;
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

static void *take_use(struct reader *reader)
{
    uint64_t id = take(reader);
    if (id)
        return reader->values + (id - 1) * reader->cell.size;
    void *constant = allocate(reader, 1, reader->cell.size);
    wf_scalar type = (wf_scalar)take(reader);
    if (constant)
        reader->cell.set(constant, type, take(reader));
    return constant;
}

static void *take_definition(struct reader *reader)
{
    void *value = reader->values + take(reader) * reader->cell.size;
    reader->cell.set(value, (wf_scalar)take(reader), 0);
    return value;
}

// These return false if there is no memory.

static bool take_list(struct reader *reader, struct registers *list, void *(*take_item)(struct reader *))
{
    list->count = (int)take(reader);
    list->items = (void **)allocate(reader, list->count, sizeof *list->items);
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
        next->position.file = reader->files[take(reader)];
        next->position.line = (int)take(reader);
        next->position.reversed = (int)take(reader);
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
    if (!encodes_contents(variable->space))
        return true;
    variable->type = (wf_scalar)take(reader);
    variable->length = (int64_t)take(reader);
    char *cells = variable->cells = allocate(reader, variable->length, reader->cell.size);
    for (int64_t k = 0; cells && variable->space == IR_TABLE && k < variable->length; k++)
        reader->cell.set(cells + (size_t)k * reader->cell.size, variable->type, take(reader));
    return cells != NULL;
}

static bool take_files(struct reader *reader)
{
    int64_t count = (int64_t)take(reader);
    reader->files = (const char **)allocate(reader, count, sizeof *reader->files);
    for (int64_t k = 0; reader->files && k < count; k++) {
        int64_t length = (int64_t)take(reader);
        char *name = allocate(reader, length + 1, 1);
        if (!name)
            return false;
        for (int64_t c = 0; c < length; c++)
            name[c] = (char)take(reader);
        reader->files[k] = name;
    }
    return reader->files != NULL;
}

struct program *weft_program_read(wf_context *context, struct heap *heap, const wf_kernel *kernel, const char *text,
                                  struct cell_type cell)
{
    struct reader reader = {.context = context, .heap = heap, .next = text, .cell = cell};
    if (!text || take(&reader) != ENCODING_VERSION) {
        weft_report(context, WF_ERROR_TAPE, "%s was not made by this version of weftc", kernel->name);
        return NULL;
    }
    struct program *program = allocate(&reader, 1, sizeof *program);
    reader.values = allocate(&reader, (int64_t)take(&reader), cell.size);
    int count = (int)take(&reader);
    reader.variables = allocate(&reader, count, sizeof *reader.variables);
    if (!program || !reader.values || !reader.variables)
        return NULL;
    *program = (struct program){.kernel = kernel, .variables = reader.variables, .variable_count = count};
    for (int k = 0; k < count; k++)
        if (!take_variable(&reader, &reader.variables[k]))
            return NULL;
    return take_files(&reader) && take_block(&reader, &program->body) ? program : NULL;
}
