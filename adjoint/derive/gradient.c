// Replaces each wf_gradient by forward mode, with a direction for each of its inputs. What that leaves is ordinary
// code, with no stack, and so can be differentiated again.
#include "derive/tangent.h"
#include "optimize/optimize.h"

static void expand(differentiator *self, const ir_instruction *slopes)
{
    ir_copier *copier = &self->copier;
    const ir_block *body = slopes->blocks[0];
    self->directions = slopes->operands.count;
    ir_bind_all(copier, body->parameters, ir_mapped_all(copier, slopes->operands));
    for (int d = 0; d < self->directions; d++)
        set_tangent(self, body->parameters.items[d], d, ir_real(&copier->builder, body->parameters.items[d]->type, 1));
    ir_copy_contents(copier, body);
    if (self->gap.arrays)
        fail_at(self->gap.position, "wf_gradient cannot pass through this line: %s", self->gap.reason);
    for (int d = 0; d < self->directions; d++) {
        const ir_value *result = slopes->results.items[d];
        ir_bind(copier, result, ir_convert(&copier->builder, tangent_of(self, body->yields.items[0], d), result->type));
    }
    self->directions = 0;
}

static bool expand_innermost(ir_copier *copier, const ir_instruction *instruction)
{
    differentiator *self = (differentiator *)copier;
    if (self->directions && ir_is_access(instruction) && instruction->opcode != IR_LOAD &&
        instruction->memory->space == IR_ARRAY)
        fail_at(instruction->position, "the function given to wf_gradient cannot write '%s'",
                instruction->memory->name);
    if (copier->builder.function->instruction_count > MAX_INSTRUCTIONS)
        fail_at(instruction->position, "wf_gradient makes the kernel '%s' too large: the limit is %d operations",
                copier->builder.function->kernel->name, MAX_INSTRUCTIONS);
    if (is_innermost_gradient(instruction))
        expand(self, instruction);
    else
        copy_with_tangents(self, instruction);
    return true;
}

// These products are now the kernel's own values, which must have the same bits on every path.
static bool make_plain(ir_copier *copier, const ir_instruction *instruction)
{
    if (instruction->opcode != IR_PRIMITIVE || instruction->primitive != OP_SCALE)
        return false;
    ir_instruction product = *instruction;
    product.primitive = OP_MUL;
    ir_copy_instruction(copier, &product);
    return true;
}

static bool has_gradient(const ir_function *function)
{
    IR_WALK (instruction, function)
        if (instruction->opcode == IR_SLOPES)
            return true;
    return false;
}

ir_function *expand_gradients(ir_function *function)
{
    while (has_gradient(function)) {
        differentiator self = begin_tangents(function, expand_innermost, find_directions(function));
        self.first_direction = 1;
        function = ir_copy_function(&self.copier, function);
        ir_copier copier = ir_begin_copy(function, make_plain);
        function = simplify(ir_copy_function(&copier, function));
    }
    return function;
}
