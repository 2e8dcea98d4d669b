// Calls. A function with a body is inlined; one from <math.h> is a primitive, or is written in the library.
#include "front/lower.h"

#include <string.h>

enum { MAX_CALL_DEPTH = 100 };

int parameter_count(const syntax *function)
{
    return clang_Cursor_getNumArguments(function->cursor);
}

syntax *parameter_of(source_file *source, syntax *function, int index)
{
    return syntax_of(source, clang_Cursor_getArgument(function->cursor, (unsigned)index));
}

const c_type *result_type_of(source_file *source, syntax *function, source_position position)
{
    return translate_type(source, clang_getCursorResultType(function->cursor), position);
}

static c_value inline_function(lowering *state, syntax *site, syntax *function, const c_value *arguments)
{
    source_file *source = state->source;
    if (function->is_inlining)
        REFUSE(state, "'%s' calls itself, and recursion is not part of the kernel language", name_of(source, function));
    if (++state->call_depth > MAX_CALL_DEPTH)
        REFUSE(state, "calls nest more than %d deep here", MAX_CALL_DEPTH);
    spend(state, 8);
    c_frame *caller = state->frame, *frame = find_instance(state, caller, site);
    if (!frame) {
        frame = ARENA_NEW(state->arena, c_frame, 1);
        frame->result_type = result_type_of(source, function, state->builder->position);
        add_instance(state, caller, site, frame);
    }
    state->frame = frame;
    function->is_inlining = true;
    for (int k = 0; k < parameter_count(function); k++) {
        syntax *parameter = parameter_of(source, function, k);
        c_value value = convert(state, arguments[k], decayed_type(source, parameter));
        check_declared_pointee(state, parameter, value);
        store(state, place_of_variable(state, declare(state, parameter, value.type)), value);
    }
    c_value result = lower_body(state, function);
    function->is_inlining = false;
    state->frame = caller;
    state->call_depth--;
    return result;
}

// Whether the function is the system's, Clang's or Weft's, and not one that the user has only declared.
static bool is_standard(source_file *source, syntax *function)
{
    CXCursor first = clang_getCanonicalCursor(function->cursor);
    return function->in_library || strncmp(name_of(source, function), "__builtin_", 10) == 0 ||
           clang_Location_isInSystemHeader(clang_getCursorLocation(function->cursor)) ||
           clang_Location_isInSystemHeader(clang_getCursorLocation(first));
}

static bool takes(lowering *state, syntax *function, const c_value *arguments, int count)
{
    bool matches = parameter_count(function) == count && body_of(state->source, function);
    for (int k = 0; matches && k < count; k++) {
        syntax *parameter = parameter_of(state->source, function, k);
        matches = same_type(decayed_type(state->source, parameter), arguments[k].type);
        if (matches && arguments[k].type->kind == TYPE_POINTER && arguments[k].items[0].pointer->options.count) {
            CXType pointee = pointee_of(clang_getCursorType(parameter->cursor));
            matches = same_type(translate_type(state->source, pointee, parameter->position),
                                arguments[k].items[0].pointer->options.items[0].base.type->element);
        }
    }
    return matches;
}

static bool apply_primitive(lowering *state, const char *name, const c_value *arguments, int count, c_value *result)
{
    primitive_id primitive = primitive_named(name, strlen(name));
    if (primitive == OP_COUNT || count != primitives[primitive].arity)
        return false;
    ir_value *operands[MAX_ARITY] = {0};
    for (int k = 0; k < count; k++) {
        if (arguments[k].type != arguments[0].type || arguments[k].type->scalar < WF_SCALAR_F32)
            return false;
        operands[k] = arguments[k].items[0].scalar;
    }
    *result = scalar_value(state, arguments[0].type,
                           ir_apply(state->builder, primitive, operands[0], operands[1], operands[2]));
    return true;
}

static bool call_by_name(lowering *state, syntax *site, const char *name, const c_value *arguments, int count,
                         c_value *result)
{
    if (apply_primitive(state, name, arguments, count, result))
        return true;
    syntax_list candidates = functions_named(state->source, arena_format(state->arena, "wf_standard_%s", name));
    for (int k = 0; k < candidates.count; k++) {
        if (takes(state, candidates.items[k], arguments, count)) {
            *result = inline_function(state, site, candidates.items[k], arguments);
            return true;
        }
    }
    return false;
}

// The names by which a standard function may be known: its own, and that without the `f` of the float version.
static void standard_names(lowering *state, syntax *function, const char *names[2])
{
    names[0] = name_of(state->source, function);
    if (strncmp(names[0], "__builtin_", 10) == 0)
        names[0] += 10;
    int length = (int)strlen(names[0]);
    names[1] = arena_format(state->arena, "%.*s", length - (length && names[0][length - 1] == 'f'), names[0]);
}

static _Noreturn void refuse_call(lowering *state, syntax *function)
{
    const char *name = name_of(state->source, function);
    if (is_standard(state->source, function))
        REFUSE(state, "'%s' is not part of the kernel language", name);
    REFUSE(state, "'%s' has no body in this file; a kernel can call only what it can inline", name);
}

static c_value call_standard(lowering *state, syntax *site, syntax *function, const c_value *arguments, int count)
{
    const char *names[2];
    standard_names(state, function, names);
    c_value result;
    for (int k = 0; k < 2; k++)
        if (call_by_name(state, site, names[k], arguments, count, &result))
            return result;
    refuse_call(state, function);
}

c_value call_plainly(lowering *state, syntax *site, syntax *function, const c_value *arguments)
{
    if (body_of(state->source, function))
        return inline_function(state, site, function, arguments);
    return call_standard(state, site, function, arguments, parameter_count(function));
}

static bool has_implementation(lowering *state, syntax *function)
{
    const char *names[2];
    standard_names(state, function, names);
    for (int k = 0; k < 2 && is_standard(state->source, function); k++)
        if (primitive_named(names[k], strlen(names[k])) != OP_COUNT ||
            functions_named(state->source, arena_format(state->arena, "wf_standard_%s", names[k])).count)
            return true;
    return false;
}

// The library's generic macros cast one of its built-in functions to the type that they need.
syntax *callee_of(lowering *state, syntax *call)
{
    source_file *source = state->source;
    syntax *callee = stripped(source, child_of(source, call, 0));
    bool is_cast = callee->kind == CXCursor_CStyleCastExpr;
    if (is_cast)
        callee = stripped(source, last_child_of(source, callee));
    syntax *function = callee->kind == CXCursor_DeclRefExpr ? referenced_by(source, callee) : NULL;
    if (!function || function->kind != CXCursor_FunctionDecl ||
        (is_cast && strncmp(name_of(source, function), "wf_builtin_", 11) != 0))
        REFUSE(state, "function pointers are not part of the kernel language");
    return function;
}

c_value *evaluate_arguments(lowering *state, syntax *call, syntax *function)
{
    bool has_body = body_of(state->source, function);
    int count = children_of(state->source, call).count - 1;
    if (!has_body && !has_implementation(state, function))
        refuse_call(state, function);
    if (has_body && (count != parameter_count(function) || clang_Cursor_isVariadic(function->cursor)))
        REFUSE(state, "a function in a kernel takes a fixed number of arguments");
    c_value *arguments = ARENA_NEW(state->arena, c_value, count);
    for (int k = 0; k < count; k++)
        arguments[k] = evaluate(state, call->children.items[k + 1]);
    return arguments;
}

c_value call_function(lowering *state, syntax *call, syntax *function, const c_value *arguments)
{
    c_value result;
    if (adjoint_of(state->source, function))
        result = call_with_adjoint(state, call, function, arguments);
    else if (body_of(state->source, function))
        result = inline_function(state, call, function, arguments);
    else
        result = call_standard(state, call, function, arguments, call->children.count - 1);
    return convert(state, result, decayed_type(state->source, call));
}

c_value evaluate_call(lowering *state, syntax *node)
{
    source_file *source = state->source;
    syntax *function = callee_of(state, node);
    c_value result;
    if (!body_of(source, function) && is_standard(source, function) &&
        evaluate_builtin(state, name_of(source, function), node, &result))
        return result;
    return call_function(state, node, function, evaluate_arguments(state, node, function));
}
