// Writes a kernel's unoptimised IR as a string literal, in the form that ir/encoding.h describes.
#include "emit/emit.h"
#include "ir/encoding.h"
#include "optimize/optimize.h"

enum { LINE_LENGTH = 108 };

typedef struct encoder {
    FILE *out;
    int column;
    flow needs;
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
    if (instruction->opcode != IR_UPDATE)
        return instruction->axis;
    bool is_used = false;
    for (int k = 0; k < instruction->results.count; k++)
        is_used |= flow_mask(&self->needs, instruction->results.items[k]) != 0;
    bool is_atomic = instruction->update != IR_COMPOUND;
    return instruction->update + (is_used && is_atomic && !ir_is_real(instruction->scalar) ? ENCODED_REMEMBERS : 0);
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
        put_uses(self, instruction->operands);
        put_definitions(self, instruction->results);
        for (int b = 0; b < encoded_block_count(instruction->opcode); b++)
            put_block(self, instruction->blocks[b]);
    }
    put_uses(self, block->yields);
}

static void put_memories(encoder *self, const ir_kernel *kernel)
{
    int count = 0;
    IR_WALK (instruction, kernel->source)
        if (instruction->memory && instruction->memory->id >= count)
            count = instruction->memory->id + 1;
    put(self, (uint64_t)count);
    for (int k = 0; k < count; k++) {
        const ir_memory *memory = kernel->memories.items[k];
        put(self, memory->space);
        put(self, (uint64_t)memory->array);
        put(self, (uint64_t)memory->rank);
        if (memory->space == IR_ARRAY)
            continue;
        put(self, memory->type);
        put(self, (uint64_t)memory->extent[0]);
        for (int64_t c = 0; memory->space == IR_TABLE && c < memory->extent[0]; c++)
            put(self, (uint64_t)memory->contents[c]->integer);
    }
}

void emit_reference(FILE *out, const ir_kernel *kernel)
{
    encoder self = {.out = out, .needs = find_needs(kernel->source)};
    fputs("        \"", out);
    put(&self, ENCODING_VERSION);
    put(&self, (uint64_t)kernel->source->value_count);
    put_memories(&self, kernel);
    put_block(&self, kernel->source->body);
    fputc('"', out);
}
