// Checks that a function is well formed: scopes, operand counts and types.
#include "ir/ir.h"

#include <stdlib.h>

typedef struct verifier {
    const ir_function *function;
    const char *pass;
    const ir_value **visible; // by id
    source_position position;
} verifier;

static void expect(const verifier *self, bool condition, const char *what)
{
    if (!condition)
        fail_at(self->position, "internal error after the pass '%s' of '%s': %s; please report this", self->pass,
                self->function->kernel->name, what);
}

static void expect_visible(const verifier *self, ir_values values)
{
    for (int k = 0; k < values.count; k++) {
        const ir_value *value = values.items[k];
        expect(self, value->type == ir_value_type(value->type), "a value has a type that only memory may have");
        expect(self,
               ir_is_constant(value) || (value->id < self->function->value_count && self->visible[value->id] == value),
               "a value is used out of its scope");
    }
}

static void show(verifier *self, ir_values values, bool visible)
{
    for (int k = 0; k < values.count; k++) {
        expect(self, values.items[k]->index == k, "a value has the wrong index");
        self->visible[values.items[k]->id] = visible ? values.items[k] : NULL;
    }
}

// `b` may have `extra` more values at its end.
static void expect_alike(const verifier *self, ir_values a, ir_values b, int extra)
{
    expect(self, a.count + extra == b.count, "two lists of values differ in length");
    for (int k = 0; k < a.count; k++)
        expect(self, a.items[k]->type == b.items[k]->type, "two lists of values differ in type");
}

static bool is_index(const ir_value *value)
{
    return value->type == WF_SCALAR_I32 || value->type == WF_SCALAR_I64;
}

static void verify_primitive(const verifier *self, const ir_instruction *instruction)
{
    const primitive *row = &primitives[instruction->primitive];
    expect(self, instruction->operands.count == row->arity && instruction->results.count == 1, "wrong arity");
    ir_value **operands = instruction->operands.items;
    wf_scalar type = operands[row->arity - 1]->type, result = instruction->results.items[0]->type;
    for (int k = 0; k < row->arity; k++)
        expect(self, operands[k]->type == (row->signature == SIGNATURE_SELECTS && !k ? WF_SCALAR_BOOL : type),
               "a primitive's operands differ in type");
    bool real = ir_is_real(type), number = type != WF_SCALAR_BOOL;
    const bool fits[] = {
        [SIGNATURE_REALS] = real && result == type,
        [SIGNATURE_INTEGERS] = number && !real && result == type,
        [SIGNATURE_NUMBERS] = number && result == type,
        [SIGNATURE_BITS] = !real && result == type,
        [SIGNATURE_COMPARES] = number && result == WF_SCALAR_BOOL,
        [SIGNATURE_SELECTS] = result == type,
        [SIGNATURE_CONVERTS] = number && result != WF_SCALAR_BOOL && result != type,
    };
    expect(self, fits[row->signature], "a primitive is applied to the wrong type");
}

static void verify_access(const verifier *self, const ir_instruction *access)
{
    int length = ir_address_length(access);
    expect(self, access->operands.count >= length && ir_access_width(access) > 0, "an access moves nothing");
    for (int k = 0; k < access->operands.count; k++)
        expect(self,
               k < length ? is_index(access->operands.items[k])
                          : access->operands.items[k]->type == ir_value_type(access->scalar),
               "an access has an operand of the wrong type");
    if (access->memory->space == IR_LOCAL || access->memory->space == IR_TABLE)
        expect(self, access->scalar == access->memory->type && ir_access_width(access) == 1, "a wide local access");
}

static void verify_types(const verifier *self, const ir_instruction *instruction)
{
    ir_values operands = instruction->operands, results = instruction->results;
    ir_block *const *blocks = instruction->blocks;
    bool has_condition = operands.count && operands.items[0]->type == WF_SCALAR_BOOL;
    switch (instruction->opcode) {
    case IR_PRIMITIVE:
        verify_primitive(self, instruction);
        break;
    case IR_LOAD:
    case IR_STORE:
    case IR_UPDATE:
        verify_access(self, instruction);
        break;
    case IR_CHECK:
        expect(self, is_index(operands.items[0]) && operands.items[1]->type == WF_SCALAR_I64, "a malformed check");
        break;
    case IR_REQUIRE:
        expect(self, has_condition && operands.count <= 1 + WF_MAX_REPORTED, "a malformed requirement");
        break;
    case IR_IF:
        expect(self, has_condition && operands.count == 1 && blocks[0] && blocks[1], "a malformed if");
        expect_alike(self, results, blocks[0]->yields, 0);
        expect_alike(self, results, blocks[1]->yields, 0);
        break;
    case IR_LOOP:
        expect_alike(self, results, operands, 0);
        expect_alike(self, results, blocks[0]->parameters, 0);
        expect_alike(self, results, blocks[0]->yields, 1);
        expect(self, blocks[0]->yields.items[results.count]->type == WF_SCALAR_BOOL, "a loop has no condition");
        break;
    case IR_CUSTOM:
        expect_alike(self, results, blocks[0]->yields, 0);
        expect_alike(self, results, blocks[1]->parameters, 0);
        expect_alike(self, operands, blocks[1]->yields, 0);
        if (blocks[2])
            expect_alike(self, results, blocks[2]->yields, 0);
        break;
    case IR_POP:
        expect_alike(self, results, instruction->partner->operands, 0);
        break;
    default:
        break;
    }
}

static void verify_block(verifier *self, const ir_block *block)
{
    show(self, block->parameters, true);
    IR_EACH (instruction, block) {
        self->position = instruction->position;
        expect(self, instruction->parent == block, "an instruction has the wrong parent");
        expect_visible(self, instruction->operands);
        verify_types(self, instruction);
        for (int b = 0; b < ir_block_count(instruction); b++)
            verify_block(self, instruction->blocks[b]);
        show(self, instruction->results, true);
    }
    expect_visible(self, block->yields);
    show(self, block->parameters, false);
    IR_EACH (instruction, block)
        show(self, instruction->results, false);
}

void ir_verify(const ir_function *function, const char *pass)
{
    verifier self = {function, pass, ARENA_NEW(function->kernel->arena, const ir_value *, function->value_count),
                     function->kernel->position};
    verify_block(&self, function->body);
}
