// Finds the interior of a row: the threads that pass the checks on indices made from their point, and that are clear of
// the edges which the kernel tests for. Whole vectors there run a second copy of the code, with no such test or mask.
#include "emit/lanes.h"
#include "optimize/core.h"

#include <inttypes.h>

enum { MAX_LENGTH = 400, MAX_DEPTH = 8 };

// What holds of a comparison or a check in the interior.
struct settlement {
    ir_value *moving; // an integer made from the point; NULL if nothing is settled
    ir_value *bound;  // the same in all lanes
    usual_side usual;
};

bool is_of_point(const emitter *self, const ir_value *value, int depth)
{
    if (ir_is_constant(value))
        return true;
    const ir_instruction *definition = value->definition;
    if (value->is_parameter || definition->parent->owner || !ir_is_pure(definition) || is_varying(self, value) ||
        depth == MAX_DEPTH)
        return false;
    for (int k = 0; k < definition->operands.count; k++)
        if (!is_of_point(self, definition->operands.items[k], depth + 1))
            return false;
    return true;
}

// Only in 32 bits does a step from lane to lane hold along the whole row, wrapping aside.
static bool can_bound(const emitter *self, const ir_value *moving, const ir_value *bound)
{
    variance kind = shape_of(self->shapes, moving).variance;
    return (moving->type == WF_SCALAR_I32 || moving->type == WF_SCALAR_U32) && (kind == UNIFORM || kind == LINEAR) &&
           shape_of(self->shapes, bound).variance == INVARIANT && is_of_point(self, moving, 0) &&
           is_of_point(self, bound, 0);
}

static struct settlement settle_comparison(const emitter *self, const ir_instruction *comparison)
{
    ir_value *const *operands = comparison->operands.items;
    for (int side = 0; side < 2; side++)
        if (can_bound(self, operands[side], operands[!side]))
            return (struct settlement){operands[side], operands[!side], guess_side(comparison, side)};
    return (struct settlement){0};
}

void find_interior(emitter *self)
{
    if (self->general || self->is_core || self->parts > 1 || self->function->instruction_count > MAX_LENGTH)
        return;
    struct settlement *found = ARENA_NEW(self->arena, struct settlement, self->function->instruction_count);
    IR_WALK (instruction, self->function) {
        ir_value *const *operands = instruction->operands.items;
        if (instruction->opcode == IR_LOOP || (ir_is_access(instruction) && is_indirect(self, instruction)))
            return;
        if (instruction->opcode == IR_CHECK && can_bound(self, operands[0], operands[1]))
            found[instruction->id] = (struct settlement){operands[0], operands[1], {.outcome = true}};
        else if (instruction->opcode == IR_PRIMITIVE && instruction->primitive >= OP_EQ &&
                 instruction->primitive <= OP_GE)
            found[instruction->id] = settle_comparison(self, instruction);
    }
    self->settlements = found;
}

void define_early(emitter *self, const ir_value *value, bool *is_defined)
{
    if (ir_is_constant(value) || is_defined[value->id])
        return;
    is_defined[value->id] = true;
    const ir_instruction *definition = value->definition;
    for (int k = 0; k < definition->operands.count; k++)
        define_early(self, definition->operands.items[k], is_defined);
    if (definition->opcode == IR_CHECK)
        define_scalar(self, value, value_text(self->arena, definition->operands.items[0]));
    else
        emit_instruction(self, definition);
}

static void narrow_interior(emitter *self, const ir_instruction *instruction)
{
    const struct settlement *settled = &self->settlements[instruction->id];
    bool is_signed = settled->moving->type == WF_SCALAR_I32;
    const char *least = is_signed ? "INT32_MIN" : "0", *most = is_signed ? "INT32_MAX" : "UINT32_MAX";
    const char *bound = TEXT(self, "(wf_i64)%s", value_text(self->arena, settled->bound));
    if (instruction->opcode == IR_CHECK) {
        least = "0";
        most = TEXT(self, "wf_fmin_i64(wf_not_negative(%s) - 1, INT32_MAX)", bound);
    } else {
        usual_side usual = settled->usual;
        *(usual.is_above ? &least : &most) = TEXT(self, "%s + %d", bound, usual.is_above ? usual.gap : -usual.gap);
    }
    write_line(self, "wf_confine(&interior, first, (wf_i32)%s, %" PRId64 ", %s, %s);",
               value_text(self->arena, settled->moving), shape_of(self->shapes, settled->moving).step, least, most);
}

void emit_interior(emitter *self)
{
    bool *is_defined = ARENA_NEW(self->arena, bool, self->function->value_count);
    int shared = self->shared.count;
    write_line(self, "wf_span interior = {first, end};");
    open_block(self, "");
    write_line(self, "const wf_i64 thread%d = first;", self->compiled->rank - 1);
    IR_WALK (instruction, self->function) {
        const struct settlement *settled = &self->settlements[instruction->id];
        if (!settled->moving)
            continue;
        define_early(self, settled->moving, is_defined);
        define_early(self, settled->bound, is_defined);
        narrow_interior(self, instruction);
    }
    close_block(self);
    self->shared.count = shared;
}

bool emit_settled(emitter *self, const ir_instruction *instruction)
{
    if (!self->is_interior || !self->settlements[instruction->id].moving)
        return false;
    const ir_value *result = instruction->results.items[0];
    const char *outcome = self->settlements[instruction->id].usual.outcome ? "true" : "false";
    if (instruction->opcode == IR_CHECK)
        define_scalar(self, result, value_text(self->arena, instruction->operands.items[0]));
    else if (is_varying(self, result))
        write_line(self, "const wf_boolv %s = wf_splat_boolv(%s);", lanes_of(self, result, 0), outcome);
    else
        define_scalar(self, result, outcome);
    return true;
}
