// C's conversions and operators, applied to values.
#include "front/lower.h"

// A narrow integer is an I32 that is kept in its range, and a half an F32 that is kept rounded.
ir_value *convert_scalar(lowering *state, ir_value *value, wf_scalar scalar)
{
    ir_builder *builder = state->builder;
    value = ir_convert(builder, value, ir_value_type(scalar));
    int bits = 8 * (int)wf_scalar_size(scalar);
    switch (scalar) {
    case WF_SCALAR_U8:
    case WF_SCALAR_U16:
        return ir_binary(builder, OP_AND, value, int_constant(state, (1 << bits) - 1));
    case WF_SCALAR_I8:
    case WF_SCALAR_I16:
        value = ir_binary(builder, OP_SHL, value, int_constant(state, 32 - bits));
        return ir_binary(builder, OP_SHR, value, int_constant(state, 32 - bits));
    case WF_SCALAR_F16:
        return ir_unary(builder, OP_ROUND_TO_HALF, value);
    default:
        return value;
    }
}

static c_value convert_pointer(lowering *state, c_value value, const c_type *type)
{
    if (value.type->kind == TYPE_SCALAR && type->kind == TYPE_POINTER) {
        const ir_value *number = value.items[0].scalar;
        if (ir_is_constant(number) && !number->integer)
            return pointer_value(state, null_pointer(state));
    } else if (type == scalar_type(WF_SCALAR_BOOL)) {
        return scalar_value(state, type, ir_convert(state->builder, value.items[0].pointer->selector, WF_SCALAR_BOOL));
    }
    REFUSE(state, "pointer casts are not part of the kernel language");
}

c_value convert(lowering *state, c_value value, const c_type *type)
{
    if (type->kind == TYPE_VOID)
        return new_value(state, type);
    if (same_type(value.type, type))
        return value;
    if (value.type->kind == TYPE_POINTER || type->kind == TYPE_POINTER)
        return convert_pointer(state, value, type);
    bool spreads = value.type->kind == TYPE_SCALAR && is_arithmetic(type);
    bool converts_matrix = value.type->kind == TYPE_MATRIX && type->kind == TYPE_MATRIX;
    if (!spreads && !converts_matrix && value.type->kind == TYPE_VECTOR)
        REFUSE(state,
               "this would reinterpret the bits of a vector; convert with wf_to_float, wf_to_double or wf_to_int");
    if (!spreads && !converts_matrix)
        REFUSE(state, "this conversion is not part of the kernel language");
    c_value result = new_value(state, type);
    for (int k = 0; k < type->slots; k++)
        result.items[k].scalar = convert_scalar(state, value.items[spreads ? 0 : k].scalar, type->scalar);
    return result;
}

static c_value apply_to_pointers(lowering *state, primitive_id primitive, c_value a, c_value b)
{
    if (primitives[primitive].signature == SIGNATURE_COMPARES) {
        a = convert(state, a, &pointer_type);
        b = convert(state, b, &pointer_type);
        return scalar_value(state, scalar_type(WF_SCALAR_BOOL),
                            compare_pointers(state, primitive, a.items[0].pointer, b.items[0].pointer));
    }
    if (a.type->kind != TYPE_POINTER)
        return apply_to_pointers(state, primitive, b, a);
    if (b.type->kind == TYPE_POINTER)
        return scalar_value(state, scalar_type(WF_SCALAR_I64),
                            pointer_difference(state, a.items[0].pointer, b.items[0].pointer));
    return pointer_value(state, advance(state, a.items[0].pointer, b.items[0].scalar, primitive == OP_SUB));
}

static c_value multiply_matrices(lowering *state, c_value a, c_value b)
{
    int size = a.type->rows;
    if (size != a.type->columns || !same_type(a.type, b.type))
        REFUSE(state, "only square matrices can be multiplied");
    c_value product = new_value(state, a.type);
    for (int entry = 0; entry < size * size; entry++) {
        int row = entry / size, column = entry % size;
        ir_value *sum = NULL;
        for (int k = 0; k < size; k++) {
            ir_value *term =
                ir_binary(state->builder, OP_MUL, a.items[row * size + k].scalar, b.items[k * size + column].scalar);
            sum = sum ? ir_binary(state->builder, OP_ADD, sum, term) : term;
        }
        product.items[entry].scalar = convert_scalar(state, sum, a.type->scalar);
    }
    return product;
}

// Clang has brought the operands to one scalar type, except for the count of a shift. A comparison gives a bool.
c_value apply_operator(lowering *state, primitive_id primitive, c_value a, c_value b)
{
    ir_builder *builder = state->builder;
    if (a.type->kind == TYPE_POINTER || b.type->kind == TYPE_POINTER)
        return apply_to_pointers(state, primitive, a, b);
    if (primitive == OP_MUL && a.type->kind == TYPE_MATRIX && b.type->kind == TYPE_MATRIX)
        return multiply_matrices(state, a, b);
    const c_type *type = a.type->kind == TYPE_SCALAR && b.type->kind != TYPE_SCALAR ? b.type : a.type;
    a = convert(state, a, type);
    b = convert(state, b, type);
    if (primitives[primitive].signature == SIGNATURE_COMPARES) {
        if (type->kind != TYPE_SCALAR)
            REFUSE(state, "vectors cannot be compared as a whole; compare their components");
        return scalar_value(state, scalar_type(WF_SCALAR_BOOL),
                            ir_binary(builder, primitive, a.items[0].scalar, b.items[0].scalar));
    }
    c_value result = new_value(state, type);
    for (int k = 0; k < type->slots; k++) {
        ir_value *left = a.items[k].scalar, *right = b.items[k].scalar;
        if ((primitive == OP_DIV || primitive == OP_REM) && !ir_is_real(type->scalar))
            require(state, ir_convert(builder, right, WF_SCALAR_BOOL), "integer division by zero", NULL, NULL);
        result.items[k].scalar = convert_scalar(state, ir_binary(builder, primitive, left, right), type->scalar);
    }
    return result;
}

c_value apply_unary(lowering *state, primitive_id primitive, c_value value)
{
    c_value result = new_value(state, value.type);
    for (int k = 0; k < value.type->slots; k++) {
        ir_value *scalar = ir_unary(state->builder, primitive, value.items[k].scalar);
        result.items[k].scalar = convert_scalar(state, scalar, value.type->scalar);
    }
    return result;
}
