// Fuses a product into the sum that uses it, and a square root into its reciprocal.
#include "ir/copier.h"
#include "ir/fold.h"
#include "optimize/optimize.h"

typedef struct fuser {
    ir_copier copier;
    primitive_id product, fused;
    int *uses; // by value
} fuser;

static void count_uses(int *uses, ir_values values)
{
    for (int k = 0; k < values.count; k++)
        if (!ir_is_constant(values.items[k]))
            uses[values.items[k]->id]++;
}

// The instruction that makes the k-th operand of `user`, if it is that primitive and serves nothing else.
static const ir_instruction *feeding(const fuser *self, const ir_instruction *user, int k, primitive_id primitive)
{
    const ir_value *operand = user->operands.items[k];
    const ir_instruction *definition = ir_made_by_primitive(operand, primitive);
    return definition && definition->parent == user->parent && self->uses[operand->id] == 1 ? definition : NULL;
}

static ir_value *fuse_sum(fuser *self, const ir_instruction *sum)
{
    ir_builder *builder = &self->copier.builder;
    for (int side = 1; side >= 0; side--) {
        const ir_instruction *product = feeding(self, sum, side, self->product);
        if (!product)
            continue;
        ir_value **factors = ir_mapped_all(&self->copier, product->operands);
        ir_value *term = ir_mapped(&self->copier, sum->operands.items[!side]);
        if (sum->primitive == OP_SUB && side)
            factors[1] = ir_unary(builder, OP_NEG, factors[1]);
        else if (sum->primitive == OP_SUB)
            term = ir_unary(builder, OP_NEG, term);
        return ir_apply(builder, self->fused, factors[0], factors[1], term);
    }
    return NULL;
}

static ir_value *fuse_quotient(fuser *self, const ir_instruction *quotient)
{
    const ir_instruction *root = feeding(self, quotient, 1, OP_SQRT);
    if (!root || self->product != OP_MUL || !ir_equals(quotient->operands.items[0], 1))
        return NULL;
    return ir_unary(&self->copier.builder, OP_RSQRT, ir_mapped(&self->copier, root->operands.items[0]));
}

static bool rewrite(ir_copier *copier, const ir_instruction *instruction)
{
    if (instruction->opcode != IR_PRIMITIVE || !ir_is_real(instruction->results.items[0]->type))
        return false;
    ir_value *fused = NULL;
    if (instruction->primitive == OP_ADD || instruction->primitive == OP_SUB)
        fused = fuse_sum((fuser *)copier, instruction);
    else if (instruction->primitive == OP_DIV)
        fused = fuse_quotient((fuser *)copier, instruction);
    if (fused)
        ir_bind(copier, instruction->results.items[0], fused);
    return fused;
}

static ir_function *fuse_products(ir_function *function, primitive_id product, primitive_id fused)
{
    fuser self = {ir_begin_copy(function, rewrite), product, fused,
                  ARENA_NEW(function->kernel->arena, int, function->value_count)};
    IR_WALK (instruction, function) {
        count_uses(self.uses, instruction->operands);
        for (int b = 0; b < ir_block_count(instruction); b++)
            count_uses(self.uses, instruction->blocks[b]->yields);
    }
    function = ir_copy_function(&self.copier, function);
    remove_dead_code(function);
    return function;
}

ir_function *fuse(ir_function *function)
{
    return fuse_products(function, OP_MUL, OP_MULADD);
}

ir_function *fuse_adjoints(ir_function *function)
{
    return fuse_products(function, OP_SCALE, OP_SCALE_ADD);
}
