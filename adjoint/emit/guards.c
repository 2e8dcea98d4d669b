// An adjoint does only what the gradients at hand need. What serves the same few of them goes to the end of its block
// as one *group*, under one test. Any other access has a test of its own.
#include "emit/lanes.h"
#include "ir/flow.h"

#include <inttypes.h>

static const char *test_of(const emitter *self, uint64_t gradients)
{
    return gradients == ALL_ARRAYS || gradients == self->group ? NULL
                                                               : TEXT(self, "gradients & %#" PRIx64 "U", gradients);
}

const char *guard_of(const emitter *self, const ir_instruction *access)
{
    if (!self->guards)
        return NULL;
    const ir_memory *memory = access->memory;
    uint64_t need = self->guards[access->id];
    const char *needed = self->group && !(self->group & ~need) ? NULL : test_of(self, need);
    if (memory->space != IR_GRADIENT && memory->space != IR_RESULT)
        return needed;
    const char *present = test_of(self, ir_array_bit(memory));
    if (!needed || (need & ir_array_bit(memory)))
        return present;
    return present ? TEXT(self, "(%s) && (%s)", needed, present) : needed;
}

typedef enum edge { BEFORE_GROUP, ENDING_GROUP, AFTER_GROUP } edge;

typedef struct grouper {
    emitter *emitter;
    uint64_t *wanted; // by value: the one group of its own block that uses it; 0 for none, ALL_ARRAYS for other uses
} grouper;

static void note_use(grouper *self, const ir_value *value, const ir_block *block, uint64_t group)
{
    if (ir_is_constant(value))
        return;
    uint64_t *wanted = &self->wanted[value->id];
    *wanted = group && ir_home(value) == block && (!*wanted || *wanted == group) ? group : ALL_ARRAYS;
}

static uint64_t choose_group(const grouper *self, const ir_instruction *instruction)
{
    const ir_memory *memory = instruction->memory;
    if (instruction->opcode == IR_UPDATE)
        return memory->space == IR_GRADIENT && !self->emitter->observed[memory->id] ? ir_array_bit(memory) : 0;
    bool is_paired = instruction->primitive == OP_SIN || instruction->primitive == OP_COS; // with one in another group
    bool can_move = instruction->opcode == IR_LOAD
                        ? !self->emitter->written[memory->id]
                        : instruction->opcode == IR_PRIMITIVE && ir_is_pure(instruction) && !is_paired;
    uint64_t group = 0;
    for (int k = 0; can_move && k < instruction->results.count; k++) {
        const ir_value *result = instruction->results.items[k];
        uint64_t wanted = self->wanted[result->id];
        can_move = ir_is_real(result->type) && (!group || !wanted || wanted == group);
        group = wanted ? wanted : group;
    }
    return can_move && group != ALL_ARRAYS && !is_in_first_stage(self->emitter, instruction) ? group : 0;
}

static void group_block(grouper *self, const ir_block *block)
{
    const emitter *text = self->emitter;
    for (int k = 0; k < block->yields.count; k++) {
        const ir_value *yielded = block->yields.items[k];
        uint64_t need = ir_is_constant(yielded) ? 0 : text->guards[yielded->definition->id];
        note_use(self, yielded, block, need);
    }
    IR_EACH_REVERSED (instruction, block) {
        uint64_t group = text->group_of[instruction->id] = choose_group(self, instruction);
        for (int k = 0; k < instruction->operands.count; k++)
            note_use(self, instruction->operands.items[k], block, group);
        for (int b = 0; b < ir_block_count(instruction); b++)
            group_block(self, instruction->blocks[b]);
    }
}

void find_groups(emitter *self)
{
    if (!self->guards || self->general)
        return;
    self->group_of = ARENA_NEW(self->arena, uint64_t, self->function->instruction_count);
    grouper finder = {self, ARENA_NEW(self->arena, uint64_t, self->function->value_count)};
    group_block(&finder, self->function->body);
}

bool is_grouped(const emitter *self, const ir_instruction *instruction)
{
    return self->group_of && self->group_of[instruction->id];
}

// A value that the block yields leaves its group through a variable, and is zero if the group did not run.
static void pass_yields(emitter *self, const ir_block *block, edge when)
{
    for (int k = 0; k < block->yields.count; k++) {
        const ir_value *value = block->yields.items[k];
        bool is_new =
            ir_home(value) == block && !value->is_parameter && self->group_of[value->definition->id] == self->group;
        for (int earlier = 0; is_new && earlier < k; earlier++)
            is_new = block->yields.items[earlier] != value;
        for (int part = 0; is_new && part < parts_of(self, value); part++) {
            const char *type = variable_type(self, value);
            const char *name = is_varying(self, value) ? lanes_of(self, value, part) : value_text(self->arena, value);
            if (when == BEFORE_GROUP)
                write_line(self, "%s %s_out = {0};", type, name);
            else if (when == ENDING_GROUP)
                write_line(self, "%s_out = %s;", name, name);
            else
                write_line(self, "const %s %s = %s_out;", type, name, name);
        }
    }
}

static void emit_group(emitter *self, const ir_instruction *first)
{
    int shared = self->shared.count;
    const char *test = test_of(self, self->group_of[first->id]);
    self->group = self->group_of[first->id];
    pass_yields(self, first->parent, BEFORE_GROUP);
    open_block(self, TEXT(self, "if (WF_LIKELY(%s))", test));
    for (const ir_instruction *member = first; member; member = member->next) {
        self->position = member->position;
        if (self->group_of[member->id] == self->group)
            emit_instruction(self, member);
    }
    pass_yields(self, first->parent, ENDING_GROUP);
    close_block(self);
    pass_yields(self, first->parent, AFTER_GROUP);
    self->group = 0;
    self->shared.count = shared;
}

void emit_groups(emitter *self, const ir_block *block)
{
    LIST(uint64_t) done = {0};
    IR_EACH (first, block) {
        bool is_new = is_grouped(self, first);
        for (int k = 0; is_new && k < done.count; k++)
            is_new = done.items[k] != self->group_of[first->id];
        if (!is_new)
            continue;
        LIST_ADD(self->arena, done, self->group_of[first->id]);
        emit_group(self, first);
    }
}
