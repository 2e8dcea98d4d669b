// Writes a function's IR as a string literal, in the form that ir/encoding.h describes.
#include "emit/emit.h"
#include "ir/encoding.h"
#include "optimize/optimize.h"

#include <string.h>

enum { LINE_LENGTH = 108 };

typedef struct encoder {
    FILE *out;
    int column;
    flow needs;
    LIST(const char *) files;
} encoder;

static void put(encoder *self, uint64_t number)
{
    if (self->column >= LINE_LENGTH) {
        fputs("\"\n        \"", self->out);
        self->column = 0;
    }
    for (; number >= ENCODING_BASE; number /= ENCODING_BASE, self->column++)
        fputc('a' + (int)(number % ENCODING_BASE), self->out);
    fputc('A' + (int)number, self->out);
    self->column++;
}

static void put_uses(encoder *self, ir_values values)
{
    put(self, (uint64_t)values.count);
    for (int k = 0; k < values.count; k++) {
        const ir_value *value = values.items[k];
        put(self, ir_is_constant(value) ? 0 : (uint64_t)value->id + 1);
        if (ir_is_constant(value)) {
            put(self, value->type);
            put(self, (uint64_t)value->integer);
        }
    }
}

static void put_definitions(encoder *self, ir_values values)
{
    put(self, (uint64_t)values.count);
    for (int k = 0; k < values.count; k++) {
        put(self, (uint64_t)values.items[k]->id);
        put(self, values.items[k]->type);
    }
}

static int64_t variant_of(const encoder *self, const ir_instruction *instruction)
{
    if (instruction->opcode == IR_PRIMITIVE)
        return instruction->primitive;
    if (instruction->opcode == IR_ARGUMENT)
        return instruction->offset;
    if (instruction->opcode == IR_STORE)
        return instruction->journaled;
    if (instruction->opcode != IR_UPDATE)
        return instruction->axis;
    bool is_used = false;
    for (int k = 0; k < instruction->results.count; k++)
        is_used |= flow_mask(&self->needs, instruction->results.items[k]) != 0;
    bool is_atomic = instruction->update != IR_COMPOUND;
    return instruction->update + (is_used && is_atomic && !ir_is_real(instruction->scalar) ? ENCODED_REMEMBERS : 0);
}

// The count of files if it is not among them.
static int find_file(const encoder *self, const char *file)
{
    int k = 0;
    while (k < self->files.count && self->files.items[k] != file && strcmp(self->files.items[k], file) != 0)
        k++;
    return k;
}

static void put_block(encoder *self, const ir_block *block)
{
    put_definitions(self, block->parameters);
    uint64_t length = 0;
    IR_EACH (instruction, block)
        length++;
    put(self, length);
    IR_EACH (instruction, block) {
        put(self, instruction->opcode);
        put(self, (uint64_t)variant_of(self, instruction));
        put(self, instruction->scalar);
        put(self, instruction->memory ? (uint64_t)instruction->memory->id : 0);
        put(self, (uint64_t)find_file(self, instruction->position.file));
        put(self, (uint64_t)instruction->position.line);
        put(self, (uint64_t)instruction->position.reversed);
        put_uses(self, instruction->operands);
        put_definitions(self, instruction->results);
        for (int b = 0; b < encoded_block_count(instruction->opcode); b++)
            put_block(self, instruction->blocks[b]);
    }
    put_uses(self, block->yields);
}

static void put_memories(encoder *self, const ir_function *function)
{
    const ir_kernel *kernel = function->kernel;
    bool *is_used = ARENA_NEW(kernel->arena, bool, kernel->memories.count);
    int count = 0;
    IR_WALK (instruction, function) {
        if (!instruction->memory)
            continue;
        is_used[instruction->memory->id] = true;
        count = instruction->memory->id >= count ? instruction->memory->id + 1 : count;
    }
    put(self, (uint64_t)count);
    for (int k = 0; k < count; k++) {
        const ir_memory *memory = kernel->memories.items[k];
        int64_t length = is_used[k] ? memory->extent[0] : 0;
        put(self, memory->space);
        put(self, (uint64_t)memory->array);
        put(self, (uint64_t)memory->rank);
        if (!encodes_contents(memory->space))
            continue;
        put(self, memory->type);
        put(self, (uint64_t)length);
        for (int64_t c = 0; memory->space == IR_TABLE && c < length; c++)
            put(self, (uint64_t)memory->contents[c]->integer);
    }
}

static void put_files(encoder *self, const ir_function *function)
{
    IR_WALK (instruction, function)
        if (find_file(self, instruction->position.file) == self->files.count)
            LIST_ADD(function->kernel->arena, self->files, instruction->position.file);
    put(self, (uint64_t)self->files.count);
    for (int k = 0; k < self->files.count; k++) {
        put(self, strlen(self->files.items[k]));
        for (const char *letter = self->files.items[k]; *letter; letter++)
            put(self, (unsigned char)*letter);
    }
}

void emit_encoded(FILE *out, const ir_function *function)
{
    encoder self = {.out = out, .needs = find_needs(function)};
    fputs("        \"", out);
    put(&self, ENCODING_VERSION);
    put(&self, (uint64_t)function->value_count);
    put_memories(&self, function);
    put_files(&self, function);
    put_block(&self, function->body);
    fputc('"', out);
}
