// Functions whose adjoint is written by hand, with WF_ADJOINT.
//
// The adjoint takes the function's arguments, the adjoint of its result, and a pointer for the adjoint of each
// argument that holds a floating-point number.
#include "front/lower.h"

static bool holds_real(const c_type *type)
{
    for (int k = 0; k < type->fields.count; k++)
        if (holds_real(type->fields.items[k].type))
            return true;
    return type->element ? holds_real(type->element) : type->kind == TYPE_SCALAR && ir_is_real(type->scalar);
}

static bool points_to(source_file *source, syntax *parameter, const c_type *type)
{
    return decayed_type(source, parameter)->kind == TYPE_POINTER &&
           same_type(type,
                     translate_type(source, pointee_of(clang_getCursorType(parameter->cursor)), parameter->position));
}

static bool is_adjoint_of(source_file *source, syntax *adjoint, syntax *function)
{
    int count = parameter_count(function), next = count + 1, available = parameter_count(adjoint);
    if (available < next || !same_type(decayed_type(source, parameter_of(source, adjoint, count)),
                                       result_type_of(source, function, adjoint->position)))
        return false;
    for (int k = 0; k < count; k++) {
        const c_type *type = decayed_type(source, parameter_of(source, function, k));
        if (!same_type(type, decayed_type(source, parameter_of(source, adjoint, k))))
            return false;
        if (holds_real(type) && (next == available || !points_to(source, parameter_of(source, adjoint, next), type)))
            return false;
        next += holds_real(type);
    }
    return next == available;
}

static bool uses_pointers(source_file *source, syntax *function)
{
    for (int k = 0; k < parameter_count(function); k++)
        if (decayed_type(source, parameter_of(source, function, k))->has_pointer)
            return true;
    const c_type *result = result_type_of(source, function, function->position);
    return result->has_pointer || !result->slots;
}

static syntax *first_declaration(source_file *source, const syntax *function)
{
    return syntax_of(source, clang_getCanonicalCursor(function->cursor));
}

static void attach_adjoint(source_file *source, syntax *adjoint, const char *name)
{
    syntax_list candidates = functions_named(source, name);
    if (!candidates.count)
        fail_at(adjoint->position, "WF_ADJOINT names '%s', but this file declares no such function", name);
    for (int k = 0; k < candidates.count; k++) {
        syntax *function = first_declaration(source, candidates.items[k]);
        if (uses_pointers(source, function) || !is_adjoint_of(source, adjoint, function))
            continue;
        if (function->adjoint)
            fail_at(adjoint->position, "'%s' already has an adjoint", name);
        function->adjoint = adjoint;
        return;
    }
    if (uses_pointers(source, candidates.items[0]))
        fail_at(adjoint->position, "'%s' can have a WF_ADJOINT only if it takes values and returns one", name);
    fail_at(adjoint->position,
            "the adjoint of '%s' must take its parameters, the adjoint of its result, and then a pointer for each "
            "parameter that holds a floating-point number",
            name);
}

void attach_adjoints(source_file *source)
{
    for (int k = 0; k < source->top_level.count; k++) {
        syntax *node = source->top_level.items[k];
        const char *name = node->kind == CXCursor_FunctionDecl ? annotation_of(source, node, "wf_adjoint:") : NULL;
        if (name && body_of(source, node))
            attach_adjoint(source, node, name);
        else if (name && clang_Cursor_isNull(clang_getCursorDefinition(node->cursor)))
            fail_at(node->position, "the adjoint of '%s' has no body", name);
    }
}

syntax *adjoint_of(source_file *source, syntax *function)
{
    syntax *adjoint = first_declaration(source, function)->adjoint;
    return adjoint && !adjoint->is_inlining ? adjoint : NULL;
}

static void add_reals(lowering *state, ir_values *list, c_value value)
{
    for (int64_t k = 0; k < value.type->slots; k++)
        if (ir_is_real(value.items[k].scalar->type))
            LIST_ADD(state->arena, *list, value.items[k].scalar);
}

static c_value value_from(lowering *state, const c_type *type, ir_value *const *scalars)
{
    c_value value = new_value(state, type);
    for (int64_t k = 0; k < type->slots; k++)
        value.items[k].scalar = scalars[k];
    return value;
}

// Returns the adjoints of the floating-point scalars of the arguments.
static ir_values call_adjoint(lowering *state, syntax *site, syntax *function, const c_value *arguments, c_value seed)
{
    syntax *adjoint = adjoint_of(state->source, function);
    int count = parameter_count(function), next = count + 1;
    c_value *all = ARENA_NEW(state->arena, c_value, 2 * count + 1);
    c_place *sums = ARENA_NEW(state->arena, c_place, count);
    all[count] = seed;
    for (int k = 0; k < count; k++) {
        all[k] = arguments[k];
        sums[k] = place_of_value(state, zero_value(state, arguments[k].type));
        if (holds_real(arguments[k].type))
            all[next++] = pointer_value(state, pointer_to(state, sums[k]));
    }
    // The call's first child stands for this second call at the same site.
    call_plainly(state, child_of(state->source, site, 0), adjoint, all);
    ir_values adjoints = {0};
    for (int k = 0; k < count; k++)
        add_reals(state, &adjoints, load(state, sums[k]));
    return adjoints;
}

c_value call_with_adjoint(lowering *state, syntax *site, syntax *function, const c_value *arguments)
{
    ir_builder *builder = state->builder;
    ir_values inputs = {0}, outputs = {0};
    for (int k = 0; k < parameter_count(function); k++)
        add_reals(state, &inputs, arguments[k]);
    ir_instruction *custom = open_control(state, IR_CUSTOM, inputs.items, inputs.count);
    ir_enter(builder, custom, 0);
    c_value result = call_plainly(state, site, function, arguments);
    for (int64_t k = 0; k < result.type->slots; k++)
        LIST_ADD(state->arena, outputs, result.items[k].scalar);
    ir_leave(builder, outputs.items, outputs.count);

    c_value seed = value_from(state, result.type, ir_enter(builder, custom, 1)->parameters.items);
    ir_values adjoints = call_adjoint(state, site, function, arguments, seed);
    ir_leave(builder, adjoints.items, adjoints.count);
    return value_from(state, result.type, ir_close(builder, custom));
}
