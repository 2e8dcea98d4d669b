// Constant folding, and the identities that change no bit of a result.
//
// An adjoint must recompute exactly what its kernel computed, and may know more constants than the kernel did. So only
// operations that every back end rounds alike are folded.
#include "ir/fold.h"

#include <math.h>
#include <weft/scalar.h>

static bool is_unsigned(wf_scalar type)
{
    return type == WF_SCALAR_U32 || type == WF_SCALAR_U64;
}

bool ir_equals(const ir_value *value, double number)
{
    if (!ir_is_constant(value))
        return false;
    if (ir_is_real(value->type))
        return value->real == number && !signbit(value->real) == !signbit(number);
    return value->integer == (int64_t)number;
}

static ir_value *fold_comparison(ir_builder *builder, primitive_id primitive, const ir_value *a, const ir_value *b)
{
    bool real = ir_is_real(a->type), wide = a->type == WF_SCALAR_U64;
    bool equal = real ? a->real == b->real : a->integer == b->integer;
    bool less = real ? a->real < b->real : wide ? (uint64_t)a->integer < (uint64_t)b->integer : a->integer < b->integer;
    bool greater = real ? a->real > b->real : !less && !equal;
    const bool outcomes[] = {equal, !equal, less, less || equal, greater, greater || equal};
    return ir_integer(builder, WF_SCALAR_BOOL, outcomes[primitive - OP_EQ]);
}

static ir_value *fold_conversion(ir_builder *builder, const ir_value *a, wf_scalar type)
{
    if (ir_is_real(a->type)) {
        if (ir_is_real(type))
            return ir_real(builder, type, a->real);
        bool fits = a->real > (is_unsigned(type) ? -1.0 : -0x1p31) && a->real < 0x1p31;
        return fits ? ir_integer(builder, type, (int64_t)a->real) : NULL;
    }
    if (!ir_is_real(type))
        return ir_integer(builder, type, a->integer);
    if (a->type == WF_SCALAR_U64)
        return ir_real(builder, type,
                       type == WF_SCALAR_F32 ? (float)(uint64_t)a->integer : (double)(uint64_t)a->integer);
    return ir_real(builder, type, type == WF_SCALAR_F32 ? (float)a->integer : (double)a->integer);
}

// For these operations, rounding a double result to float gives the correctly rounded float.
static ir_value *fold_reals(ir_builder *builder, primitive_id primitive, wf_scalar type, double a, double b)
{
    switch (primitive) {
    case OP_ADD:
        return ir_real(builder, type, a + b);
    case OP_SUB:
        return ir_real(builder, type, a - b);
    case OP_MUL:
        return ir_real(builder, type, a * b);
    case OP_DIV:
        return ir_real(builder, type, a / b);
    case OP_NEG:
        return ir_real(builder, type, -a);
    case OP_ABS:
        return ir_real(builder, type, fabs(a));
    case OP_SQRT:
        return ir_real(builder, type, sqrt(a));
    case OP_STOP_GRADIENT:
        return ir_real(builder, type, a);
    default:
        return NULL;
    }
}

static ir_value *fold_integers(ir_builder *builder, primitive_id primitive, wf_scalar type, int64_t a, int64_t b)
{
    uint64_t x = (uint64_t)a, y = (uint64_t)b, shift = y & (8 * wf_scalar_size(type) - 1);
    bool plain = is_unsigned(type);
    switch (primitive) {
    case OP_ADD:
        return ir_integer(builder, type, (int64_t)(x + y));
    case OP_SUB:
        return ir_integer(builder, type, (int64_t)(x - y));
    case OP_MUL:
        return ir_integer(builder, type, (int64_t)(x * y));
    case OP_DIV:
        return ir_integer(builder, type, plain ? (int64_t)wf_div_u64(x, y) : wf_div_i64(a, b));
    case OP_REM:
        return ir_integer(builder, type, plain ? (int64_t)wf_rem_u64(x, y) : wf_rem_i64(a, b));
    case OP_NEG:
        return ir_integer(builder, type, (int64_t)-x);
    case OP_MIN:
    case OP_MAX:
        return ir_integer(builder, type, (plain ? x < y : a < b) == (primitive == OP_MIN) ? a : b);
    case OP_SHL:
        return ir_integer(builder, type, (int64_t)(x << shift));
    case OP_SHR:
        return ir_integer(builder, type, plain ? (int64_t)(x >> shift) : a >> shift);
    case OP_AND:
        return ir_integer(builder, type, (int64_t)(x & y));
    case OP_OR:
        return ir_integer(builder, type, (int64_t)(x | y));
    case OP_XOR:
        return ir_integer(builder, type, (int64_t)(x ^ y));
    case OP_NOT:
        return ir_integer(builder, type, type == WF_SCALAR_BOOL ? !a : (int64_t)~x);
    default:
        return NULL;
    }
}

static ir_value *fold_constants(ir_builder *builder, primitive_id primitive, wf_scalar type, ir_value *const *operands)
{
    int arity = primitives[primitive].arity;
    for (int k = 0; k < arity; k++)
        if (!ir_is_constant(operands[k]))
            return NULL;
    const ir_value *a = operands[0], *b = operands[arity > 1];
    if (primitives[primitive].signature == SIGNATURE_COMPARES)
        return fold_comparison(builder, primitive, a, b);
    if (primitive == OP_CONVERT)
        return fold_conversion(builder, a, type);
    if (ir_is_real(type))
        return fold_reals(builder, primitive, type, a->real, b->real);
    return fold_integers(builder, primitive, type, a->integer, b->integer);
}

// The operand of `value` if it is made by that unary primitive, else NULL.
static ir_value *inside(const ir_value *value, primitive_id primitive)
{
    ir_instruction *definition = ir_made_by_primitive(value, primitive);
    return definition ? definition->operands.items[0] : NULL;
}

// Whether `value` is a choice between two constants, or, unless `both`, one that has a constant on either side.
static bool chooses_constants(const ir_value *value, bool both)
{
    ir_instruction *choice = ir_made_by_primitive(value, OP_SELECT);
    return choice && ir_is_constant(choice->operands.items[1]) + ir_is_constant(choice->operands.items[2]) > both;
}

static ir_value *fold_select(ir_builder *builder, ir_value *condition, ir_value *yes, ir_value *no)
{
    if (ir_is_constant(condition))
        return condition->integer ? yes : no;
    if (ir_same(yes, no))
        return yes;
    if (inside(condition, OP_NOT))
        return ir_apply(builder, OP_SELECT, inside(condition, OP_NOT), no, yes);
    if (yes->type != WF_SCALAR_BOOL)
        return NULL;
    if (ir_is_constant(no))
        return no->integer ? ir_binary(builder, OP_OR, ir_unary(builder, OP_NOT, condition), yes)
                           : ir_binary(builder, OP_AND, condition, yes);
    if (ir_is_constant(yes))
        return yes->integer ? ir_binary(builder, OP_OR, condition, no)
                            : ir_binary(builder, OP_AND, ir_unary(builder, OP_NOT, condition), no);
    return NULL;
}

static ir_value *fold_scale(ir_builder *builder, ir_value *adjoint, ir_value *slope)
{
    if ((ir_is_constant(adjoint) && adjoint->real == 0) || (ir_is_constant(slope) && slope->real == 0))
        return ir_real(builder, slope->type, -0.0);
    if (ir_equals(slope, 1) || ir_equals(slope, -1))
        return ir_binary(builder, OP_MUL, adjoint, slope);
    if (!chooses_constants(slope, false))
        return NULL;
    ir_value **choice = slope->definition->operands.items;
    ir_value *yes = ir_binary(builder, OP_SCALE, adjoint, choice[1]);
    return ir_apply(builder, OP_SELECT, choice[0], yes, ir_binary(builder, OP_SCALE, adjoint, choice[2]));
}

static bool is_power_of_two(const ir_value *value)
{
    int exponent = 0;
    return ir_is_constant(value) && fabs(frexp(value->real, &exponent)) == 0.5 && exponent > -100 && exponent < 100;
}

static ir_value *real_identity(ir_builder *builder, primitive_id primitive, ir_value *a, ir_value *b)
{
    switch (primitive) {
    case OP_ADD:
        if (inside(b, OP_NEG))
            return ir_binary(builder, OP_SUB, a, inside(b, OP_NEG));
        if (inside(a, OP_NEG))
            return ir_binary(builder, OP_SUB, b, inside(a, OP_NEG));
        return ir_equals(b, -0.0) ? a : NULL;
    case OP_SUB:
        if (ir_equals(a, -0.0))
            return ir_unary(builder, OP_NEG, b);
        if (inside(b, OP_NEG))
            return ir_binary(builder, OP_ADD, a, inside(b, OP_NEG));
        return ir_equals(b, 0) ? a : NULL;
    case OP_MUL:
        return ir_equals(b, 1) ? a : ir_equals(b, -1) ? ir_unary(builder, OP_NEG, a) : NULL;
    case OP_DIV:
        return is_power_of_two(b) ? ir_binary(builder, OP_MUL, a, ir_real(builder, b->type, 1 / b->real)) : NULL;
    case OP_SCALE:
        return fold_scale(builder, a, b);
    default:
        return NULL;
    }
}

static ir_value *division_identity(ir_builder *builder, primitive_id primitive, ir_value *a, const ir_value *b)
{
    uint64_t divisor = (uint64_t)b->integer;
    if (__builtin_popcountll(divisor) != 1 || (divisor > 1 && !is_unsigned(b->type)))
        return NULL;
    if (primitive == OP_DIV)
        return ir_binary(builder, OP_SHR, a, ir_integer(builder, b->type, __builtin_ctzll(divisor)));
    return ir_binary(builder, OP_AND, a, ir_integer(builder, b->type, (int64_t)(divisor - 1)));
}

static ir_value *integer_identity(ir_builder *builder, primitive_id primitive, ir_value *a, ir_value *b)
{
    if (!ir_is_constant(b)) {
        bool idempotent = primitive == OP_AND || primitive == OP_OR || primitive == OP_MIN || primitive == OP_MAX;
        return a == b && idempotent ? a : NULL;
    }
    bool all_ones = ir_same(b, ir_integer(builder, b->type, -1));

    ir_instruction *sum = ir_made_by_primitive(a, OP_ADD);
    switch (primitive) {
    case OP_ADD:
        if (sum && ir_is_constant(sum->operands.items[1]))
            return ir_binary(builder, OP_ADD, sum->operands.items[0],
                             ir_binary(builder, OP_ADD, sum->operands.items[1], b));
        return b->integer ? NULL : a;
    case OP_SUB:
        return ir_binary(builder, OP_ADD, a, ir_unary(builder, OP_NEG, b));
    case OP_MUL:
        return b->integer == 1 ? a : b->integer ? NULL : b;
    case OP_DIV:
    case OP_REM:
        return division_identity(builder, primitive, a, b);
    case OP_AND:
        return all_ones ? a : b->integer ? NULL : b;
    case OP_OR:
        return all_ones ? b : b->integer ? NULL : a;
    case OP_XOR:
    case OP_SHL:
    case OP_SHR:
        return b->integer ? NULL : a;
    default:
        return NULL;
    }
}

static ir_value *conversion_identity(ir_builder *builder, ir_value *a, wf_scalar type)
{
    ir_value *origin = inside(a, OP_CONVERT);
    if (!origin || ir_is_real(origin->type) || ir_is_real(a->type) || ir_is_real(type))
        return NULL;
    // The middle type does not matter if the last one is no wider, or if the value is a small natural number.
    bool skips = wf_scalar_size(type) <= wf_scalar_size(a->type) || ir_made_by(origin, IR_THREAD);
    return skips ? ir_convert(builder, origin, type) : NULL;
}

ir_value *ir_fold(ir_builder *builder, primitive_id primitive, wf_scalar type, ir_value *const *operands)
{
    if (primitive == OP_SELECT)
        return fold_select(builder, operands[0], operands[1], operands[2]);
    ir_value *constant = fold_constants(builder, primitive, type, operands), *a = operands[0];
    if (constant)
        return constant;
    if (primitive == OP_NEG || primitive == OP_NOT)
        return inside(a, primitive);
    if (primitive == OP_CONVERT)
        return conversion_identity(builder, a, type);
    if (primitives[primitive].arity != 2)
        return NULL;
    ir_value *b = operands[1];
    if (primitives[primitive].signature != SIGNATURE_COMPARES)
        return ir_is_real(type) ? real_identity(builder, primitive, a, b) : integer_identity(builder, primitive, a, b);
    if (!ir_is_constant(b) || !chooses_constants(a, true))
        return NULL;
    ir_value **choice = a->definition->operands.items; // as when C makes an int of a comparison, and then tests it
    ir_value *yes = ir_binary(builder, primitive, choice[1], b);
    return ir_apply(builder, OP_SELECT, choice[0], yes, ir_binary(builder, primitive, choice[2], b));
}
