// Evaluates expressions, from left to right.
#include "front/lower.h"

typedef struct binary_operator {
    primitive_id primitive;
    bool is_arithmetic, assigns;
} binary_operator;

static binary_operator operator_of(const syntax *node)
{
#define COMPARISON(name, id) [CXBinaryOperator_##name] = {OP_##id, true, false}
#define ARITHMETIC(name, id) COMPARISON(name, id), [CXBinaryOperator_##name##Assign] = {OP_##id, true, true}
    static const binary_operator operators[CXBinaryOperator_Comma + 1] = {
        ARITHMETIC(Mul, MUL),
        ARITHMETIC(Div, DIV),
        ARITHMETIC(Rem, REM),
        ARITHMETIC(Add, ADD),
        ARITHMETIC(Sub, SUB),
        ARITHMETIC(Shl, SHL),
        ARITHMETIC(Shr, SHR),
        ARITHMETIC(And, AND),
        ARITHMETIC(Xor, XOR),
        ARITHMETIC(Or, OR),
        COMPARISON(LT, LT),
        COMPARISON(GT, GT),
        COMPARISON(LE, LE),
        COMPARISON(GE, GE),
        COMPARISON(EQ, EQ),
        COMPARISON(NE, NE),
        [CXBinaryOperator_Assign] = {.assigns = true}};
#undef ARITHMETIC
#undef COMPARISON
    return operators[clang_getCursorBinaryOperatorKind(node->cursor)];
}

static bool is_step(enum CXUnaryOperatorKind kind)
{
    return kind >= CXUnaryOperator_PostInc && kind <= CXUnaryOperator_PreDec;
}

static bool is_declared_by(lowering *state, syntax *node, syntax *owner)
{
    node = stripped(state->source, node);
    if (!owner || owner->kind != CXCursor_DeclStmt || node->kind != CXCursor_DeclRefExpr)
        return false;
    syntax_list declarations = children_of(state->source, owner);
    for (int k = 0; k < declarations.count; k++)
        if (declarations.items[k] == referenced_by(state->source, node))
            return true;
    return false;
}

static bool is_harmless_itself(lowering *state, syntax *node, syntax *owner)
{
    source_file *source = state->source;
    switch (node->kind) {
    case CXCursor_IntegerLiteral:
    case CXCursor_FloatingLiteral:
    case CXCursor_CharacterLiteral:
    case CXCursor_ParenExpr:
    case CXCursor_CStyleCastExpr:
    case CXCursor_TypeRef:
    case CXCursor_DeclRefExpr:
    case CXCursor_MemberRefExpr:
        return true;
    case CXCursor_UnaryOperator:
        return !is_step(clang_getCursorUnaryOperatorKind(node->cursor)) ||
               is_declared_by(state, child_of(source, node, 0), owner);
    case CXCursor_BinaryOperator:
    case CXCursor_CompoundAssignOperator: {
        binary_operator binary = operator_of(node);
        bool divides = binary.is_arithmetic && (binary.primitive == OP_DIV || binary.primitive == OP_REM);
        syntax *right = stripped(source, child_of(source, node, 1));
        if (divides && (right->kind != CXCursor_IntegerLiteral || !evaluate_integer(state, right)->integer))
            return false;
        return !binary.assigns || is_declared_by(state, child_of(source, node, 0), owner);
    }
    default:
        return is_implicit_conversion(source, node) || is_swizzle(source, node);
    }
}

bool is_harmless(lowering *state, syntax *node, syntax *owner)
{
    spend(state, 1);
    if (!is_harmless_itself(state, node, owner))
        return false;
    type_kind kind = type_of(state->source, node)->kind;
    if (kind == TYPE_POINTER || kind == TYPE_ARRAY)
        return false;
    syntax_list children = children_of(state->source, node);
    for (int k = 0; k < children.count; k++)
        if (!is_harmless(state, children.items[k], owner))
            return false;
    return true;
}

c_value evaluate_literal(lowering *state, syntax *node)
{
    const c_type *type = type_of(state->source, node);
    CXEvalResult result = type->kind == TYPE_SCALAR ? clang_Cursor_Evaluate(node->cursor) : NULL;
    if (!result)
        REFUSE(state, "this is not a constant");
    wf_scalar scalar = ir_value_type(type->scalar);
    ir_value *constant = ir_is_real(scalar)
                             ? ir_real(state->builder, scalar, clang_EvalResult_getAsDouble(result))
                             : ir_integer(state->builder, scalar, clang_EvalResult_getAsLongLong(result));
    clang_EvalResult_dispose(result);
    return scalar_value(state, type, constant);
}

// Evaluates only the side that the condition picks.
static c_value choose(lowering *state, ir_value *condition, syntax *sides[2], const c_type *type)
{
    if (ir_is_constant(condition))
        return convert(state, evaluate(state, sides[!condition->integer]), type);
    c_place result = {0};
    if (type->kind != TYPE_VOID)
        result = place_of_variable(state, new_variable(state, "choice", type, false));
    ir_instruction *branch = begin_if(state, condition);
    for (int side = 0; side < 2; side++) {
        if (side)
            begin_else(state, branch);
        c_value value = convert(state, evaluate(state, sides[side]), type);
        if (result.type)
            store(state, result, value);
    }
    end_if(state, branch);
    return result.type ? load(state, result) : new_value(state, type);
}

static ir_value *evaluate_logical(lowering *state, syntax *node, bool is_and)
{
    ir_builder *builder = state->builder;
    ir_value *left = evaluate_condition(state, child_of(state->source, node, 0));
    syntax *right = child_of(state->source, node, 1);
    if (ir_is_constant(left))
        return left->integer == is_and ? evaluate_condition(state, right) : left;
    if (is_harmless(state, right, NULL))
        return ir_binary(builder, is_and ? OP_AND : OP_OR, left, evaluate_condition(state, right));
    ir_instruction *branch = open_control(state, IR_IF, &left, 1);
    for (int side = 0; side < 2; side++) {
        ir_enter(builder, branch, side);
        ir_value *result = side == !is_and ? evaluate_condition(state, right) : bool_constant(state, !is_and);
        ir_leave(builder, &result, 1);
    }
    return ir_close(builder, branch)[0];
}

static bool is_in_kernel_array(const c_place *place)
{
    for (int k = 0; k < place->options.count; k++)
        if (!place->options.items[k].base.variable->array)
            return false;
    return true;
}

// The type in which `place op= operand` is computed. Clang has converted the operand to it, except for a shift.
static const c_type *computation_type(primitive_id primitive, const c_type *place, const c_type *operand)
{
    if (place->kind != TYPE_SCALAR)
        return place;
    if (primitive != OP_SHL && primitive != OP_SHR)
        return operand;
    return place->scalar < WF_SCALAR_I32 ? scalar_type(WF_SCALAR_I32) : place;
}

// Does `place op= operand`, and returns the value before or after.
static c_value modify(lowering *state, primitive_id primitive, c_place place, c_value operand, bool gives_old)
{
    const c_type *type = place.type, *wide = computation_type(primitive, type, operand.type);
    bool is_sum = (primitive == OP_ADD || primitive == OP_SUB) && is_arithmetic(type) &&
                  type->scalar != WF_SCALAR_BOOL && ir_is_real(type->scalar) == ir_is_real(wide->scalar);
    if (is_sum && is_in_kernel_array(&place)) {
        c_value change = convert(state, operand, type);
        if (primitive == OP_SUB)
            change = apply_unary(state, OP_NEG, change);
        c_value old = update(state, IR_COMPOUND, place, change);
        return gives_old ? old : apply_operator(state, OP_ADD, old, change);
    }
    c_value old = load(state, place);
    c_value changed = convert(state, apply_operator(state, primitive, convert(state, old, wide), operand), type);
    store(state, place, changed);
    return gives_old ? old : changed;
}

static c_value evaluate_binary(lowering *state, syntax *node)
{
    syntax *left = child_of(state->source, node, 0), *right = child_of(state->source, node, 1);
    binary_operator binary = operator_of(node);
    if (binary.assigns) {
        c_place place = evaluate_place(state, left);
        c_value value = evaluate(state, right);
        if (binary.is_arithmetic)
            return modify(state, binary.primitive, place, value, false);
        value = convert(state, value, place.type);
        store(state, place, value);
        return value;
    }
    if (binary.is_arithmetic) {
        c_value first = evaluate(state, left);
        return apply_operator(state, binary.primitive, first, evaluate(state, right));
    }
    enum CXBinaryOperatorKind kind = clang_getCursorBinaryOperatorKind(node->cursor);
    if (kind != CXBinaryOperator_Comma)
        return scalar_value(state, scalar_type(WF_SCALAR_BOOL),
                            evaluate_logical(state, node, kind == CXBinaryOperator_LAnd));
    evaluate(state, left);
    return evaluate(state, right);
}

static c_value evaluate_step(lowering *state, syntax *operand, enum CXUnaryOperatorKind kind)
{
    c_place place = evaluate_place(state, operand);
    c_value one = scalar_value(state, scalar_type(WF_SCALAR_I32), int_constant(state, 1));
    if (is_arithmetic(place.type) && place.type->scalar > WF_SCALAR_I32)
        one = convert(state, one, scalar_type(place.type->scalar));
    bool rises = kind == CXUnaryOperator_PostInc || kind == CXUnaryOperator_PreInc;
    return modify(state, rises ? OP_ADD : OP_SUB, place, one, kind <= CXUnaryOperator_PostDec);
}

static c_value evaluate_unary(lowering *state, syntax *node)
{
    syntax *operand = child_of(state->source, node, 0);
    enum CXUnaryOperatorKind kind = clang_getCursorUnaryOperatorKind(node->cursor);
    if (is_step(kind))
        return evaluate_step(state, operand, kind);
    switch (kind) {
    case CXUnaryOperator_AddrOf:
        return pointer_value(state, evaluate_address(state, operand));
    case CXUnaryOperator_Plus:
    case CXUnaryOperator_Extension:
        return evaluate(state, operand);
    case CXUnaryOperator_Minus:
        return apply_unary(state, OP_NEG, evaluate(state, operand));
    case CXUnaryOperator_Not:
        return apply_unary(state, OP_NOT, evaluate(state, operand));
    case CXUnaryOperator_LNot:
        return scalar_value(state, scalar_type(WF_SCALAR_BOOL),
                            ir_unary(state->builder, OP_NOT, evaluate_condition(state, operand)));
    default:
        REFUSE(state, "this operator is not part of the kernel language");
    }
}

static c_value evaluate_cast(lowering *state, syntax *node)
{
    const c_type *type = decayed_type(state->source, node);
    c_value value = evaluate(state, last_child_of(state->source, node));
    value = convert(state, value, type);
    if (type->kind == TYPE_POINTER && value.items[0].pointer->options.count) {
        CXType pointee = pointee_of(clang_getCursorType(node->cursor));
        check_pointee(state, value.items[0].pointer, translate_type(state->source, pointee, state->builder->position),
                      NULL);
    }
    return value;
}

static c_value evaluate_sizeof(lowering *state, syntax *node)
{
    if (!token_is(token_at(node->position.token), "sizeof"))
        REFUSE(state, "_Alignof is not part of the kernel language");
    syntax *operand = last_child_of(state->source, node), *inner = stripped(state->source, operand);
    const c_type *type = type_of(state->source, operand);
    if (type->kind == TYPE_ARRAY && inner->kind == CXCursor_DeclRefExpr)
        type = variable_named(state, inner)->type;
    if (!type->size)
        REFUSE(state, "sizeof needs a type whose size is a constant");
    return scalar_value(state, scalar_type(WF_SCALAR_U64), ir_integer(state->builder, WF_SCALAR_U64, type->size));
}

static c_value evaluate_enumerator(lowering *state, syntax *node)
{
    const c_type *type = type_of(state->source, node);
    int64_t value = clang_getEnumConstantDeclValue(referenced_by(state->source, node)->cursor);
    return scalar_value(state, type, ir_integer(state->builder, ir_value_type(type->scalar), value));
}

static c_value evaluate_conditional(lowering *state, syntax *node)
{
    ir_value *condition = evaluate_condition(state, child_of(state->source, node, 0));
    syntax *sides[2] = {child_of(state->source, node, 1), child_of(state->source, node, 2)};
    return choose(state, condition, sides, decayed_type(state->source, node));
}

static c_value evaluate_kind(lowering *state, syntax *node)
{
    switch (node->kind) {
    case CXCursor_IntegerLiteral:
    case CXCursor_FloatingLiteral:
    case CXCursor_CharacterLiteral:
        return evaluate_literal(state, node);
    case CXCursor_DeclRefExpr:
        return evaluate_enumerator(state, node);
    case CXCursor_BinaryOperator:
    case CXCursor_CompoundAssignOperator:
        return evaluate_binary(state, node);
    case CXCursor_UnaryOperator:
        return evaluate_unary(state, node);
    case CXCursor_ConditionalOperator:
        return evaluate_conditional(state, node);
    case CXCursor_CStyleCastExpr:
        return evaluate_cast(state, node);
    case CXCursor_UnaryExpr:
        return evaluate_sizeof(state, node);
    case CXCursor_CallExpr:
        return evaluate_call(state, node);
    case CXCursor_StmtExpr:
        return lower_statement_expression(state, node);
    case CXCursor_StringLiteral:
        REFUSE(state, "a string can only be given to wf_print or printf");
    case CXCursor_GenericSelectionExpr:
        REFUSE(state, "in a kernel, the choices of a _Generic must differ in type");
    default:
        if (!is_implicit_conversion(state->source, node))
            REFUSE(state, "this expression is not part of the kernel language");
        return evaluate_cast(state, node);
    }
}

// As `evaluate`, but a comparison or a logical operator gives a bool, where C has an int.
static c_value evaluate_loosely(lowering *state, syntax *node)
{
    while (node->kind == CXCursor_ParenExpr)
        node = child_of(state->source, node, 0);
    source_position outer = enter_node(state, node);
    c_value value;
    if (node->kind == CXCursor_CompoundLiteralExpr && type_of(state->source, node)->kind != TYPE_ARRAY) {
        value = evaluate_initializer(state, last_child_of(state->source, node), type_of(state->source, node));
        value = with_zeros(state, value);
    } else if (is_place(state, node)) {
        c_place place = evaluate_place(state, node);
        value = place.type->kind == TYPE_ARRAY ? pointer_value(state, pointer_into(state, place)) : load(state, place);
    } else {
        value = evaluate_kind(state, node);
    }
    leave_node(state, outer);
    return value;
}

c_value evaluate(lowering *state, syntax *node)
{
    c_value value = evaluate_loosely(state, node);
    return value.type == scalar_type(WF_SCALAR_BOOL) ? convert(state, value, type_of(state->source, node)) : value;
}

ir_value *evaluate_condition(lowering *state, syntax *node)
{
    if (stripped(state->source, node)->kind == CXCursor_StringLiteral) // as in assert(n > 0 && "why")
        return bool_constant(state, true);
    source_position outer = enter_node(state, node);
    c_value value = evaluate_loosely(state, node);
    if (value.type->kind == TYPE_VECTOR)
        REFUSE(state, "a vector cannot be a condition");
    ir_value *condition = convert(state, value, scalar_type(WF_SCALAR_BOOL)).items[0].scalar;
    leave_node(state, outer);
    return condition;
}

ir_value *evaluate_integer(lowering *state, syntax *node)
{
    ir_value *value = evaluate(state, node).items[0].scalar;
    return value->type == WF_SCALAR_BOOL ? ir_convert(state->builder, value, WF_SCALAR_I32) : value;
}
