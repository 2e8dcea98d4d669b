// Derivatives that a kernel's source speaks of: WF_ADJOINT, WF_TANGENT and wf_gradient.
//
// An adjoint takes the function's arguments, the adjoint of its result, and a pointer for the adjoint of each
// argument that holds a floating-point number. A tangent takes the arguments, and the tangent of each such one.
#include "derive/derive.h"
#include "front/lower.h"

bool holds_real(const c_type *type)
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

static bool is_tangent_of(source_file *source, syntax *tangent, syntax *function)
{
    int count = parameter_count(function), next = count, available = parameter_count(tangent);
    for (int k = 0; k < count; k++) {
        const c_type *type = decayed_type(source, parameter_of(source, function, k));
        if (next + holds_real(type) > available ||
            !same_type(type, decayed_type(source, parameter_of(source, tangent, k))) ||
            (holds_real(type) && !same_type(type, decayed_type(source, parameter_of(source, tangent, next)))))
            return false;
        next += holds_real(type);
    }
    return next == available && same_type(result_type_of(source, tangent, tangent->position),
                                          result_type_of(source, function, tangent->position));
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

// Without an adjoint too, forward and reverse mode would disagree.
static void attach_tangent(source_file *source, syntax *tangent, const char *name)
{
    syntax_list candidates = functions_named(source, name);
    bool has_adjoint = false;
    for (int k = 0; k < candidates.count; k++) {
        syntax *function = first_declaration(source, candidates.items[k]);
        has_adjoint |= function->adjoint != NULL;
        if (!function->adjoint || !is_tangent_of(source, tangent, function))
            continue;
        if (function->tangent)
            fail_at(tangent->position, "'%s' already has a tangent", name);
        function->tangent = tangent;
        return;
    }
    if (!has_adjoint)
        fail_at(tangent->position, "WF_TANGENT names '%s', but no such function has a WF_ADJOINT", name);
    fail_at(tangent->position,
            "the tangent of '%s' must take its parameters, and then again each that holds a floating-point number, "
            "and must return what it does",
            name);
}

static void attach_all(source_file *source, const char *kind, void (*attach)(source_file *, syntax *, const char *))
{
    const char *prefix = arena_format(source->arena, "wf_%s:", kind);
    for (int k = 0; k < source->top_level.count; k++) {
        syntax *node = source->top_level.items[k];
        const char *name = node->kind == CXCursor_FunctionDecl ? annotation_of(source, node, prefix) : NULL;
        if (name && body_of(source, node))
            attach(source, node, name);
        else if (name && clang_Cursor_isNull(clang_getCursorDefinition(node->cursor)))
            fail_at(node->position, "the %s of '%s' has no body", kind, name);
    }
}

void attach_rules(source_file *source)
{
    attach_all(source, "adjoint", attach_adjoint);
    attach_all(source, "tangent", attach_tangent);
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

// The value, with its floating-point scalars replaced by the next of `reals`.
static c_value with_reals(lowering *state, c_value value, ir_value *const **reals)
{
    c_value result = new_value(state, value.type);
    for (int64_t k = 0; k < value.type->slots; k++)
        result.items[k].scalar = ir_is_real(value.items[k].scalar->type) ? *(*reals)++ : value.items[k].scalar;
    return result;
}

static void leave_with(lowering *state, c_value result)
{
    ir_values outputs = {0};
    for (int64_t k = 0; k < result.type->slots; k++)
        LIST_ADD(state->arena, outputs, result.items[k].scalar);
    ir_leave(state->builder, outputs.items, outputs.count);
}

static c_value call_tangent(lowering *state, syntax *site, syntax *function, const c_value *arguments,
                            ir_value *const *tangents)
{
    int count = parameter_count(function), next = count;
    c_value *all = ARENA_NEW(state->arena, c_value, 2 * count);
    for (int k = 0; k < count; k++) {
        all[k] = arguments[k];
        if (holds_real(arguments[k].type))
            all[next++] = with_reals(state, zero_value(state, arguments[k].type), &tangents);
    }
    // The callee's name stands for this third call at the same site.
    syntax *name = stripped(state->source, child_of(state->source, site, 0));
    return call_plainly(state, name, first_declaration(state->source, function)->tangent, all);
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
    ir_values inputs = {0};
    for (int k = 0; k < parameter_count(function); k++)
        add_reals(state, &inputs, arguments[k]);
    ir_instruction *custom = open_control(state, IR_CUSTOM, inputs.items, inputs.count);
    ir_enter(builder, custom, 0);
    c_value result = call_plainly(state, site, function, arguments);
    leave_with(state, result);

    c_value seed = value_from(state, result.type, ir_enter(builder, custom, 1)->parameters.items);
    ir_values adjoints = call_adjoint(state, site, function, arguments, seed);
    ir_leave(builder, adjoints.items, adjoints.count);

    const syntax *tangent = first_declaration(state->source, function)->tangent;
    if (tangent && !tangent->is_inlining && inputs.count)
        leave_with(state,
                   call_tangent(state, site, function, arguments, ir_enter(builder, custom, 2)->parameters.items));
    return value_from(state, result.type, ir_close(builder, custom));
}

// An IR_SLOPES cannot change a variable outside it.
static void refuse_outputs(lowering *state, syntax *function)
{
    source_file *source = state->source;
    for (int k = 0; k < parameter_count(function); k++) {
        syntax *parameter = parameter_of(source, function, k);
        const c_type *type = decayed_type(source, parameter);
        CXType pointee = pointee_of(clang_getCursorType(parameter->cursor));
        if (type->has_pointer && (type->kind != TYPE_POINTER || !is_constant_type(pointee) ||
                                  translate_type(source, pointee, parameter->position)->has_pointer))
            REFUSE(state, "the function given to wf_gradient may take only values, and pointers to const values");
    }
}

c_value differentiate_call(lowering *state, syntax *call)
{
    ir_builder *builder = state->builder;
    const c_type *result = decayed_type(state->source, call);
    if (call->kind != CXCursor_CallExpr || result->kind != TYPE_SCALAR || !ir_is_real(result->scalar))
        REFUSE(state, "wf_gradient takes a function that returns one floating-point number");
    syntax *function = callee_of(state, call);
    refuse_outputs(state, function);
    c_value *arguments = evaluate_arguments(state, call, function), point = arguments[0];
    ir_values inputs = {0};
    if (!point.type->has_pointer)
        add_reals(state, &inputs, point);
    if (!inputs.count || inputs.count > MAX_DIRECTIONS)
        REFUSE(state, "wf_gradient differentiates by a value that holds 1 to %d floating-point numbers",
               MAX_DIRECTIONS);
    ir_instruction *slopes = open_control(state, IR_SLOPES, inputs.items, inputs.count);
    ir_value *const *reals = ir_enter(builder, slopes, 0)->parameters.items;
    arguments[0] = with_reals(state, point, &reals);
    state->order++;
    leave_with(state, call_function(state, call, function, arguments));
    state->order--;
    reals = ir_close(builder, slopes);
    return with_reals(state, zero_value(state, point.type), &reals);
}
