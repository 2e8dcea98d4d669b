// Runs a function that has indirect accesses in two stages. The first finds and checks the addresses for a batch of
// vectors, and the second does the rest. Run whole, a vector is one long chain from its indices to its sums, and the
// processor cannot see past it to the next.
#include "emit/address.h"

#include <string.h>

enum { MAX_LENGTH = 3000, MAX_KEPT = 32 };

struct stages {
    bool *can_lead, *leads; // by instruction outside any construct: it could be in the first stage, and it is
    bool *has_offsets;      // likewise: an access whose offsets are passed
    bool *is_passed;        // by value: from the first stage to the second
    LIST(const ir_value *) passed;
    LIST(const ir_instruction *) addressed; // one access for each of those offsets
};

// Adds the values that the code names for an operand.
static void note_operand(const emitter *self, ir_values *used, const ir_instruction *user, int k)
{
    ir_value *operand = user->operands.items[k];
    LIST_ADD(self->arena, *used, operand);
    if (ir_is_access(user) ? k > user->memory->rank : user->opcode != IR_CHECK || k > 0)
        return;
    LIST_ADD(self->arena, *used, ir_unchecked(operand));
    LIST_ADD(self->arena, *used, ir_split_index(operand, &(int64_t){0}));
}

static ir_values from_outside(const emitter *self, ir_values used, const ir_instruction *outer)
{
    ir_values inputs = {0};
    for (int k = 0; k < used.count; k++)
        if (used.items[k] && ir_home(used.items[k]) == self->function->body && used.items[k]->definition != outer)
            LIST_ADD(self->arena, inputs, used.items[k]);
    return inputs;
}

// The values from outside an instruction that its code names.
static ir_values inputs_of(const emitter *self, const ir_instruction *outer)
{
    ir_values used = {0};
    IR_WALK_FROM (inner, outer) {
        for (int k = 0; k < inner->operands.count; k++)
            note_operand(self, &used, inner, k);
        LIST_ADD(self->arena, used, inner->opcode == IR_PRIMITIVE ? wrapped_by(inner) : NULL);
        for (int b = 0; b < ir_block_count(inner); b++)
            for (int k = 0; k < inner->blocks[b]->yields.count; k++)
                LIST_ADD(self->arena, used, inner->blocks[b]->yields.items[k]);
    }
    return from_outside(self, used, outer);
}

static bool is_gathered(const emitter *self, const ir_instruction *access)
{
    return ir_is_access(access) && route_of(self, access) == ROUTE_SCATTERED && !regular_step(self, access);
}

static bool suits_stages(const emitter *self)
{
    int gathers = 0;
    IR_WALK (instruction, self->function) {
        if (instruction->opcode == IR_LOOP || instruction->opcode == IR_PRINT || instruction->opcode >= IR_PUSH)
            return false;
        if (ir_is_access(instruction) && (instruction->memory->space == IR_LOCAL || instruction->journaled ||
                                          route_of(self, instruction) == ROUTE_GENERAL))
            return false;
        gathers += is_gathered(self, instruction);
    }
    return gathers > 1 && self->function->instruction_count <= MAX_LENGTH;
}

// A load may not pass a write to its memory. Nor may anything pass a requirement, which has the better message.
static void find_leaders(const emitter *self, struct stages *stages)
{
    bool *is_written = ARENA_NEW(self->arena, bool, self->compiled->kernel->memories.count), is_required = false;
    IR_EACH (outer, self->function->body) {
        bool can = !is_required, has_requirement = false;
        IR_WALK_FROM (inner, outer) {
            has_requirement |= inner->opcode == IR_REQUIRE;
            if (!ir_is_access(inner))
                continue;
            is_written[inner->memory->id] |= inner->opcode != IR_LOAD;
            can &= !is_written[inner->memory->id] && inner->memory->space != IR_GRADIENT && !is_gathered(self, inner);
        }
        ir_values inputs = inputs_of(self, outer);
        for (int k = 0; k < inputs.count; k++)
            can &= stages->can_lead[inputs.items[k]->definition->id];
        stages->can_lead[outer->id] = can;
        is_required |= has_requirement && !can;
    }
}

static bool has_early_address(const emitter *self, const struct stages *stages, const ir_instruction *access)
{
    bool is_early = is_gathered(self, access);
    for (int axis = 0; is_early && axis <= access->memory->rank; axis++) {
        const ir_value *index = access->operands.items[axis];
        is_early = ir_is_constant(index) || stages->can_lead[index->definition->id];
    }
    return is_early;
}

static void lead(struct stages *stages, ir_values values)
{
    for (int k = 0; k < values.count; k++)
        if (!ir_is_constant(values.items[k]))
            stages->leads[values.items[k]->definition->id] = true;
}

// The position of an access's offsets among those passed, or the count of those.
static int find_alike(const emitter *self, const struct stages *stages, const ir_instruction *access)
{
    const char *key = offsets_key(self, access);
    int k = 0;
    while (k < stages->addressed.count && strcmp(offsets_key(self, stages->addressed.items[k]), key) != 0)
        k++;
    return k;
}

static void pass_offsets(const emitter *self, struct stages *stages, const ir_instruction *access)
{
    lead(stages, (ir_values){access->operands.items, ir_address_length(access), 0});
    stages->has_offsets[access->id] = true;
    if (find_alike(self, stages, access) == stages->addressed.count)
        LIST_ADD(self->arena, stages->addressed, access);
}

static void fill_first_stage(const emitter *self, struct stages *stages)
{
    IR_EACH_REVERSED (outer, self->function->body) {
        bool can_fail = outer->opcode == IR_CHECK;
        IR_WALK_FROM (inner, outer)
            can_fail |= inner->opcode == IR_REQUIRE;
        stages->leads[outer->id] |= can_fail && stages->can_lead[outer->id];
        if (stages->addressed.count < MAX_KEPT && has_early_address(self, stages, outer))
            pass_offsets(self, stages, outer);
        if (stages->leads[outer->id])
            lead(stages, inputs_of(self, outer));
    }
}

// The same for the second stage, which has no use for the indices that went into passed offsets.
static ir_values later_inputs_of(const emitter *self, const struct stages *stages, const ir_instruction *outer)
{
    if (!stages->has_offsets[outer->id])
        return inputs_of(self, outer);
    ir_values used = {0};
    for (int k = 0; k < outer->operands.count; k++)
        if (k > outer->memory->rank || !is_varying(self, outer->operands.items[k]))
            note_operand(self, &used, outer, k);
    return from_outside(self, used, outer);
}

static void find_passed(const emitter *self, struct stages *stages)
{
    IR_EACH (instruction, self->function->body) {
        ir_values inputs = later_inputs_of(self, stages, instruction);
        for (int k = 0; !stages->leads[instruction->id] && k < inputs.count; k++) {
            const ir_value *input = inputs.items[k];
            if (!stages->leads[input->definition->id] || stages->is_passed[input->id] || is_of_point(self, input, 0))
                continue;
            stages->is_passed[input->id] = true;
            LIST_ADD(self->arena, stages->passed, input);
        }
    }
}

void find_stages(emitter *self)
{
    if (self->general || !suits_stages(self))
        return;
    struct stages *stages = ARENA_NEW(self->arena, struct stages, 1);
    stages->can_lead = ARENA_NEW(self->arena, bool, self->function->instruction_count);
    stages->leads = ARENA_NEW(self->arena, bool, self->function->instruction_count);
    stages->has_offsets = ARENA_NEW(self->arena, bool, self->function->instruction_count);
    stages->is_passed = ARENA_NEW(self->arena, bool, self->function->value_count);
    find_leaders(self, stages);
    fill_first_stage(self, stages);
    find_passed(self, stages);
    bool waits = false; // for a load, before it has its addresses
    IR_EACH (load, self->function->body)
        waits |= load->opcode == IR_LOAD && stages->leads[load->id];
    if (waits && stages->addressed.count && stages->addressed.count + stages->passed.count < 4 * MAX_KEPT)
        self->stages = stages;
}

bool is_in_first_stage(const emitter *self, const ir_instruction *instruction)
{
    return self->stages && self->stages->leads[instruction->id];
}

const char *passed_offsets(const emitter *self, const ir_instruction *access)
{
    if (!self->stages || !self->stages->has_offsets[access->id])
        return NULL;
    return TEXT(self, "wf_kept_offsets(&kept->offsets[%d])", find_alike(self, self->stages, access));
}

void declare_passed(emitter *self)
{
    const struct stages *stages = self->stages;
    open_block(self, "struct kept");
    for (int k = 0; k < stages->passed.count; k++)
        write_line(self, "%s %s;", variable_type(self, stages->passed.items[k]),
                   value_text(self->arena, stages->passed.items[k]));
    write_line(self, "wf_i32v offsets[%d];", stages->addressed.count);
    self->indent--;
    write_line(self, "} passed[WF_BATCH];");
}

static void fetch_inputs(emitter *self, const ir_instruction *instruction, bool *is_defined)
{
    ir_values inputs = later_inputs_of(self, self->stages, instruction);
    for (int k = 0; k < inputs.count; k++) {
        const ir_value *input = inputs.items[k];
        const char *name = value_text(self->arena, input);
        if (!self->stages->leads[input->definition->id])
            continue;
        if (!self->stages->is_passed[input->id])
            define_early(self, input, is_defined);
        else if (!is_defined[input->id])
            write_line(self, "const %s %s = kept->%s;", variable_type(self, input), name, name);
        is_defined[input->id] = true;
    }
}

void emit_stage(emitter *self, bool is_first)
{
    const struct stages *stages = self->stages;
    bool *is_defined = ARENA_NEW(self->arena, bool, self->function->value_count);
    int shared = self->shared.count;
    source_position position = self->position;
    write_line(self, "struct kept *const kept = wf_opaque(&passed[slot]);");
    IR_EACH (instruction, self->function->body) {
        if (stages->leads[instruction->id] != is_first)
            continue;
        self->position = instruction->position;
        if (!is_first)
            fetch_inputs(self, instruction, is_defined);
        if (!is_grouped(self, instruction))
            emit_instruction(self, instruction);
    }
    if (!is_first)
        emit_groups(self, self->function->body);
    for (int k = 0; is_first && k < stages->passed.count; k++) {
        const char *name = value_text(self->arena, stages->passed.items[k]);
        write_line(self, "kept->%s = %s;", name, name);
    }
    for (int k = 0; is_first && k < stages->addressed.count; k++)
        write_line(self, "kept->offsets[%d] = wf_offsets_of(%s).lanes;", k,
                   offsets_key(self, stages->addressed.items[k]));
    self->shared.count = shared;
    self->position = position;
}
