// Lvalues: variables, elements, members, components and what pointers point to.
#include "front/lower.h"

#include <string.h>

static bool is_unary(const syntax *node, enum CXUnaryOperatorKind kind)
{
    return node->kind == CXCursor_UnaryOperator && clang_getCursorUnaryOperatorKind(node->cursor) == kind;
}

bool is_place(lowering *state, syntax *node)
{
    source_file *source = state->source;
    switch (node->kind) {
    case CXCursor_ParenExpr:
        return is_place(state, child_of(source, node, 0));
    case CXCursor_DeclRefExpr:
        return referenced_by(source, node)->kind != CXCursor_EnumConstantDecl;
    case CXCursor_ArraySubscriptExpr:
    case CXCursor_MemberRefExpr:
    case CXCursor_CompoundLiteralExpr:
        return true;
    default:
        return is_unary(node, CXUnaryOperator_Deref) || is_swizzle(source, node) || is_matrix_subscript(source, node);
    }
}

static c_place pointed_at(lowering *state, const c_pointer *pointer, CXType pointee)
{
    c_place place = dereference(state, pointer);
    if (!place.type)
        place.type = translate_type(state->source, pointee, place.position);
    return place;
}

// What a member or a swizzle is taken from, with either `.` or `->`.
static c_place evaluate_owner(lowering *state, syntax *node)
{
    syntax *owner = child_of(state->source, node, 0);
    type_kind kind = type_of(state->source, owner)->kind;
    if (kind != TYPE_POINTER && kind != TYPE_ARRAY)
        return evaluate_place(state, owner);
    return pointed_at(state, evaluate(state, owner).items[0].pointer, pointee_of(clang_getCursorType(owner->cursor)));
}

static c_place evaluate_member(lowering *state, syntax *node)
{
    c_place place = evaluate_owner(state, node);
    const c_field *field = &place.type->fields.items[referenced_by(state->source, node)->field];
    place.type = field->type;
    for (int k = 0; k < place.options.count; k++) {
        c_location *location = &place.options.items[k].base;
        location->type = field->type;
        location->name = arena_format(state->arena, "%s.%s", location->name, field->name);
        if (location->variable->array)
            location->offset = ir_binary(state->builder, OP_ADD, location->offset, int_constant(state, field->offset));
        else
            location->leaf += field->first_leaf;
    }
    return place;
}

static c_place with_components(lowering *state, c_place place, const int *components, int count)
{
    c_place part = place;
    wf_scalar scalar = place.type->scalar;
    part.type = count == 1 ? scalar_type(scalar) : vector_type(state->arena, scalar, count);
    part.component_count = count;
    for (int k = 0; k < count; k++)
        part.components[k] = place.component_count ? place.components[components[k]] : components[k];
    return part;
}

static c_place evaluate_swizzle(lowering *state, syntax *node)
{
    c_place vector = evaluate_owner(state, node);
    token letters = token_after(token_following(state->source, child_of(state->source, node, 0)));
    if (token_is(letters, ">"))
        letters = token_after(letters);
    static const char names[] = "xyzwrgba";
    int components[4];
    if (vector.type->kind != TYPE_VECTOR || letters.length > 4 || (int)strspn(letters.text, names) != letters.length)
        REFUSE(state, "a swizzle is made of up to four of the letters x, y, z and w");
    for (int k = 0; k < letters.length; k++)
        components[k] = (int)(strchr(names, letters.text[k]) - names) % 4;
    return with_components(state, vector, components, letters.length);
}

// One scalar of a vector or a matrix, counted row by row.
static c_place component_at(lowering *state, c_place whole, ir_value *index)
{
    if (ir_is_constant(index) && index->integer >= 0 && index->integer < whole.type->count)
        return with_components(state, whole, (int[]){(int)index->integer}, 1);
    if (whole.component_count)
        REFUSE(state, "a swizzle takes only a constant index");
    c_place place = dereference(state, advance(state, pointer_into(state, whole), index, false));
    place.type = whole.type->element;
    return place;
}

static c_place evaluate_matrix_subscript(lowering *state, syntax *node)
{
    ir_builder *builder = state->builder;
    c_place matrix = evaluate_place(state, child_of(state->source, node, 0));
    const char *name = matrix.options.count ? matrix.options.items[0].base.name : "matrix";
    int extents[2] = {matrix.type->rows, matrix.type->columns};
    ir_value *flat = int_constant(state, 0);
    for (int axis = 0; axis < 2; axis++) {
        // Clang widens the indices to 64 bits, for which there is no need.
        ir_value *index = evaluate_integer(state, stripped(state->source, child_of(state->source, node, axis + 1)));
        index = ir_check(builder, index, ir_integer(builder, WF_SCALAR_I64, extents[axis]), name, axis);
        flat = ir_binary(builder, OP_MUL, flat, int_constant(state, extents[axis]));
        flat = ir_binary(builder, OP_ADD, flat, ir_convert(builder, index, WF_SCALAR_I32));
    }
    return component_at(state, matrix, flat);
}

static bool is_vector_subscript(lowering *state, syntax *node)
{
    return type_of(state->source, child_of(state->source, node, 0))->kind == TYPE_VECTOR;
}

static const c_pointer *subscript_address(lowering *state, syntax *node)
{
    c_value base = evaluate(state, child_of(state->source, node, 0));
    c_value index = evaluate(state, child_of(state->source, node, 1));
    return apply_operator(state, OP_ADD, base, index).items[0].pointer;
}

static c_place evaluate_subscript(lowering *state, syntax *node)
{
    if (!is_vector_subscript(state, node))
        return pointed_at(state, subscript_address(state, node), clang_getCursorType(node->cursor));
    c_place vector = evaluate_place(state, child_of(state->source, node, 0));
    return component_at(state, vector, evaluate_integer(state, child_of(state->source, node, 1)));
}

static c_place evaluate_lvalue(lowering *state, syntax *node)
{
    switch (node->kind) {
    case CXCursor_ParenExpr:
        return evaluate_place(state, child_of(state->source, node, 0));
    case CXCursor_DeclRefExpr:
        return place_of_variable(state, variable_named(state, node));
    case CXCursor_ArraySubscriptExpr:
        return evaluate_subscript(state, node);
    case CXCursor_MemberRefExpr:
        return evaluate_member(state, node);
    case CXCursor_CompoundLiteralExpr:
        return lower_compound_literal(state, node);
    case CXCursor_UnaryOperator:
        return pointed_at(state, evaluate(state, child_of(state->source, node, 0)).items[0].pointer,
                          clang_getCursorType(node->cursor));
    default:
        return is_swizzle(state->source, node) ? evaluate_swizzle(state, node) : evaluate_matrix_subscript(state, node);
    }
}

c_place evaluate_place(lowering *state, syntax *node)
{
    source_position outer = enter_node(state, node);
    c_place place = is_place(state, node) ? evaluate_lvalue(state, node) : place_of_value(state, evaluate(state, node));
    leave_node(state, outer);
    return place;
}

// `&a[i]` is `a + i`: it may move along the array, and is not checked until it is used.
const c_pointer *evaluate_address(lowering *state, syntax *node)
{
    node = stripped(state->source, node);
    if (node->kind == CXCursor_ArraySubscriptExpr && !is_vector_subscript(state, node))
        return subscript_address(state, node);
    if (is_unary(node, CXUnaryOperator_Deref))
        return evaluate(state, child_of(state->source, node, 0)).items[0].pointer;
    return pointer_to(state, evaluate_place(state, node));
}
