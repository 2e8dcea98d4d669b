// Builds the slopes that the table of primitives writes as formulas.
#include "derive/derive.h"

#include <ctype.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

typedef struct formula {
    ir_builder *builder;
    const char *next;
    ir_value *const *operands;
    ir_value *result;
} formula;

static bool accept(formula *self, char symbol)
{
    self->next += strspn(self->next, " ");
    if (*self->next != symbol)
        return false;
    self->next++;
    return true;
}

static ir_value *read_sum(formula *self);

static ir_value *read_call(formula *self, primitive_id primitive)
{
    ir_value *operands[MAX_ARITY] = {0};
    for (int k = 0; accept(self, k ? ',' : '(') && k < MAX_ARITY; k++)
        operands[k] = read_sum(self);
    accept(self, ')');
    return ir_apply(self->builder, primitive, operands[0], operands[1], operands[2]);
}

static ir_value *read_factor(formula *self)
{
    if (accept(self, '-'))
        return ir_unary(self->builder, OP_NEG, read_factor(self));
    if (accept(self, '(')) {
        ir_value *inner = read_sum(self);
        accept(self, ')');
        return inner;
    }
    const char *word = self->next;
    if (isdigit((unsigned char)*word))
        return ir_real(self->builder, self->result->type, strtod(word, (char **)&self->next));
    while (isalnum((unsigned char)*self->next) || *self->next == '_')
        self->next++;
    if (self->next - word > 1)
        return read_call(self, primitive_named(word, (size_t)(self->next - word)));
    return *word == 'r' ? self->result : self->operands[*word - 'a'];
}

static ir_value *read_product(formula *self)
{
    ir_value *value = read_factor(self);
    for (bool times; (times = accept(self, '*')) || accept(self, '/');)
        value = ir_binary(self->builder, times ? OP_MUL : OP_DIV, value, read_factor(self));
    return value;
}

static ir_value *read_sum(formula *self)
{
    ir_value *value = read_product(self);
    for (bool plus; (plus = accept(self, '+')) || accept(self, '-');)
        value = ir_binary(self->builder, plus ? OP_ADD : OP_SUB, value, read_product(self));
    return value;
}

bool has_slope(const ir_instruction *instruction, int k)
{
    return ir_is_real(instruction->results.items[0]->type) && ir_is_real(instruction->operands.items[k]->type) &&
           strcmp(primitives[instruction->primitive].slopes[k], "0") != 0;
}

bool is_square(const ir_instruction *instruction)
{
    return (instruction->primitive == OP_MUL || instruction->primitive == OP_MULADD) &&
           instruction->operands.items[0] == instruction->operands.items[1];
}

ir_value *find_slope(ir_builder *builder, primitive_id primitive, int k, ir_value *const *operands, ir_value *result)
{
    formula self = {builder, primitives[primitive].slopes[k], operands, result};
    accept(&self, '!');
    return read_sum(&self);
}

static bool can_be_infinite(primitive_id primitive, int k)
{
    return *primitives[primitive].slopes[k] == '!';
}

ir_value *push_slope(ir_builder *builder, primitive_id primitive, int k, ir_value *const *operands, ir_value *result,
                     ir_value *tangent)
{
    ir_value *slope = find_slope(builder, primitive, k, operands, result);
    bool is_plain =
        !can_be_infinite(primitive, k) || ir_is_constant(tangent) || (ir_is_constant(slope) && isfinite(slope->real));
    return ir_binary(builder, is_plain ? OP_SCALE : OP_CHAIN, tangent, slope);
}

ir_value *weigh_slope(ir_builder *builder, primitive_id primitive, int k, ir_value *slope, ir_value *weight)
{
    if (can_be_infinite(primitive, k) && !ir_is_constant(slope)) {
        ir_value *zero = ir_zero(builder, weight->type);
        slope = ir_apply(builder, OP_SELECT, ir_binary(builder, OP_NE, weight, zero), slope, zero);
    }
    return ir_binary(builder, OP_SCALE, weight, slope);
}
