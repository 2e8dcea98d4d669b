// The functions that cannot be written in the kernel language.
#include "front/lower.h"

#include <string.h>

enum { ANY_ARITY = -1 };

typedef struct builtin_call {
    syntax *node;
    syntax *const *arguments;
    int variant;
} builtin_call;

static c_value thread_index(lowering *state, builtin_call call)
{
    const ir_value *axis = evaluate_integer(state, call.arguments[0]);
    if (!ir_is_constant(axis) || axis->integer < 0 || axis->integer >= WF_MAX_RANK)
        REFUSE(state, "the axis of wf_tid must be a constant from 0 to %d", WF_MAX_RANK - 1);
    ir_instruction pattern = {.opcode = IR_THREAD, .axis = (int)axis->integer};
    return scalar_value(state, scalar_type(WF_SCALAR_I32),
                        *ir_emit(state->builder, &pattern, NULL, 0, WF_SCALAR_I32, 1));
}

enum { SUBTRACTS = -1 };

static c_value atomic(lowering *state, builtin_call call)
{
    const c_type *type = type_of(state->source, call.node);
    if (!is_arithmetic(type) || type->scalar == WF_SCALAR_BOOL)
        REFUSE(state, "an atomic works on a number, a vector or a matrix");
    const c_pointer *pointer = evaluate(state, call.arguments[0]).items[0].pointer;
    c_value value = convert(state, evaluate(state, call.arguments[1]), type);
    c_place place = dereference(state, pointer);
    place.type = type;
    if (call.variant == SUBTRACTS)
        return update(state, IR_ADD, place, apply_unary(state, OP_NEG, value));
    return update(state, (ir_update)call.variant, place, value);
}

// An argument as it was written, before the promotions of a variadic call.
static c_value evaluate_unpromoted(lowering *state, syntax *argument)
{
    argument = stripped(state->source, argument);
    return is_place(state, argument) ? load(state, evaluate_place(state, argument)) : evaluate(state, argument);
}

static c_value component(lowering *state, builtin_call call)
{
    c_value whole = evaluate(state, call.arguments[0]);
    c_place place = dereference(state, whole.items[0].pointer);
    const c_pointer *first = pointer_into(state, place);
    return pointer_value(state, advance(state, first, evaluate_integer(state, call.arguments[1]), false));
}

// The variant is the instruction's `offset`.
static c_value stop_gradient(lowering *state, builtin_call call)
{
    static const char *const limits[] = {[2] = "wf_svd, wf_eigen and wf_recompose can be differentiated only once",
                                         [3] = "wf_erfinv and wf_erfcinv can be differentiated only twice"};
    ir_instruction pattern = {
        .opcode = IR_PRIMITIVE, .primitive = OP_STOP_GRADIENT, .offset = call.variant, .text = limits[call.variant]};
    c_value value = evaluate(state, call.arguments[0]);
    if (value.type->has_pointer)
        REFUSE(state, "wf_stop_gradient takes a value, not a pointer");
    c_value result = new_value(state, value.type);
    for (int64_t k = 0; k < value.type->slots; k++) {
        ir_value *scalar = value.items[k].scalar;
        result.items[k].scalar =
            ir_is_real(scalar->type) ? *ir_emit(state->builder, &pattern, &scalar, 1, scalar->type, 1) : scalar;
    }
    return result;
}

static c_value gradient(lowering *state, builtin_call call)
{
    return convert(state, differentiate_call(state, stripped(state->source, call.arguments[0])),
                   type_of(state->source, call.node));
}

static c_value order(lowering *state, builtin_call call)
{
    (void)call;
    return scalar_value(state, scalar_type(WF_SCALAR_I32), int_constant(state, state->order));
}

const char *string_of(lowering *state, syntax *argument)
{
    argument = stripped(state->source, argument);
    if (argument->kind != CXCursor_StringLiteral)
        return NULL;
    const char *spelling = name_of(state->source, argument);
    if (*spelling != '"' && strncmp(spelling, "u8", 2) != 0)
        REFUSE(state, "wide strings are not part of the kernel language");
    return unquoted(state->arena, token_at(strchr(spelling, '"')));
}

static c_value print(lowering *state, builtin_call call)
{
    lower_print(state, call.arguments[0]);
    return new_value(state, &void_type);
}

static c_value print_formatted(lowering *state, builtin_call call)
{
    lower_printf(state, call.arguments, call.node->children.count - 1);
    return zero_value(state, scalar_type(WF_SCALAR_I32));
}

static ir_value *is_near(ir_builder *builder, ir_value *a, ir_value *b, ir_value *tolerance)
{
    ir_value *distance =
        ir_binary(builder, OP_SUB, ir_convert(builder, a, WF_SCALAR_F64), ir_convert(builder, b, WF_SCALAR_F64));
    return ir_binary(builder, OP_LE, ir_unary(builder, OP_ABS, distance), tolerance);
}

// The variant says whether there is a tolerance.
static c_value expect(lowering *state, builtin_call call)
{
    ir_builder *builder = state->builder;
    const char *name = call.variant ? "wf_expect_near" : "wf_expect_eq";
    c_value a = evaluate_unpromoted(state, call.arguments[0]);
    c_value b = evaluate_unpromoted(state, call.arguments[1]);
    bool are_scalars = a.type->kind == TYPE_SCALAR && b.type->kind == TYPE_SCALAR;
    if (a.type->has_pointer || !a.type->slots || (!are_scalars && !same_type(a.type, b.type)))
        REFUSE(state, "%s compares two numbers, or two values of one type", name);
    ir_value *tolerance = NULL;
    if (call.variant)
        tolerance = convert(state, evaluate(state, call.arguments[2]), scalar_type(WF_SCALAR_F64)).items[0].scalar;
    for (int64_t k = 0; k < a.type->slots; k++) {
        ir_value *left = a.items[k].scalar, *right = b.items[k].scalar;
        wf_scalar common = left->type > right->type ? left->type : right->type;
        common = common == WF_SCALAR_BOOL ? WF_SCALAR_I32 : common;
        left = ir_convert(builder, left, common);
        right = ir_convert(builder, right, common);
        ir_value *holds = ir_binary(builder, OP_EQ, left, right);
        if (tolerance)
            holds = ir_binary(builder, OP_OR, holds, is_near(builder, left, right, tolerance));
        require(state, holds,
                are_scalars ? arena_format(state->arena, "%s failed", name)
                            : arena_format(state->arena, "%s failed in component %d", name, (int)k),
                left, right);
    }
    return new_value(state, &void_type);
}

// What the system's `assert` calls when it fails. The variant is the argument that holds the condition's text.
static c_value fail_assertion(lowering *state, builtin_call call)
{
    const char *text = string_of(state, call.arguments[call.variant]);
    require(state, bool_constant(state, false), arena_format(state->arena, "assertion failed: %s", text ? text : ""),
            NULL, NULL);
    return new_value(state, &void_type);
}

static c_value constant(lowering *state, builtin_call call)
{
    return evaluate_literal(state, call.node);
}

bool evaluate_builtin(lowering *state, const char *name, syntax *call, c_value *result)
{
    static const struct {
        const char *name;
        c_value (*evaluate)(lowering *state, builtin_call call);
        int arity, variant;
    } builtins[] = {
        {"wf_tid", thread_index, 1, 0},
        {"wf_builtin_atomic_add", atomic, 2, IR_ADD},
        {"wf_builtin_atomic_sub", atomic, 2, SUBTRACTS},
        {"wf_builtin_atomic_min", atomic, 2, IR_MIN},
        {"wf_builtin_atomic_max", atomic, 2, IR_MAX},
        {"wf_builtin_stop_gradient", stop_gradient, 1, 0},
        {"wf_builtin_freeze_once", stop_gradient, 1, 2},
        {"wf_builtin_freeze_twice", stop_gradient, 1, 3},
        {"wf_builtin_gradient", gradient, 1, 0},
        {"wf_builtin_order", order, 0, 0},
        {"wf_component", component, 2, 0},
        {"wf_print", print, 1, 0},
        {"printf", print_formatted, ANY_ARITY, 0},
        {"wf_expect_eq", expect, 2, false},
        {"wf_expect_near", expect, 3, true},
        {"__assert_fail", fail_assertion, 4, 0},
        {"__assert_rtn", fail_assertion, 4, 3},
        {"__builtin_inf", constant, 0, 0},
        {"__builtin_inff", constant, 0, 0},
        {"__builtin_huge_val", constant, 0, 0},
        {"__builtin_huge_valf", constant, 0, 0},
        {"__builtin_nan", constant, 1, 0},
        {"__builtin_nanf", constant, 1, 0},
    };
    for (size_t k = 0; k < sizeof builtins / sizeof *builtins; k++) {
        if (strcmp(name, builtins[k].name) != 0)
            continue;
        if (builtins[k].arity != ANY_ARITY && call->children.count != builtins[k].arity + 1)
            REFUSE(state, "%s takes %d argument%s", name, builtins[k].arity, builtins[k].arity == 1 ? "" : "s");
        *result = builtins[k].evaluate(state, (builtin_call){call, call->children.items + 1, builtins[k].variant});
        return true;
    }
    return false;
}
