// Declares variables, and finds them again by name.
#include "front/lower.h"

enum { MAX_CLEARED_UNASKED = 64 };

void *find_instance(lowering *state, const c_frame *frame, const syntax *node)
{
    const table_entry *entry = table_find(&state->instances, (uintptr_t)frame, (uintptr_t)node);
    return entry ? entry->item : NULL;
}

void add_instance(lowering *state, const c_frame *frame, const syntax *node, void *instance)
{
    table_entry *entry = table_find(&state->instances, (uintptr_t)frame, (uintptr_t)node);
    if (entry)
        entry->item = instance;
    else
        table_add(state->arena, &state->instances, (uintptr_t)frame, (uintptr_t)node, instance);
}

static const char *variable_name(lowering *state, syntax *node)
{
    const char *name = clang_isDeclaration(node->kind) ? name_of(state->source, node) : "";
    return *name ? name : "unnamed";
}

// A declaration that is translated again keeps its variable, and with it the targets that its pointers were seen to
// have.
c_variable *declare(lowering *state, syntax *node, const c_type *type)
{
    c_variable *variable = find_instance(state, state->frame, node);
    if (!variable || variable->is_constant) {
        variable =
            new_variable(state, variable_name(state, node), type, !node->in_library && clang_isDeclaration(node->kind));
        add_instance(state, state->frame, node, variable);
    }
    variable->loop_depth = state->loop_depth;
    for (int k = 0; k < type->leaves; k++)
        variable->leaves[k].was_read = false;
    return variable;
}

// The expressions between a declarator's brackets, outermost first.
static syntax_list bounds_of(lowering *state, syntax *declaration)
{
    syntax_list children = children_of(state->source, declaration), bounds = {0};
    for (int k = children.count - 1 - (initializer_of(state->source, declaration) != NULL); k >= 0; k--)
        if (clang_isExpression(children.items[k]->kind))
            LIST_ADD(state->arena, bounds, children.items[k]);
    return bounds;
}

static ir_value *evaluate_bound(lowering *state, syntax_list bounds, int index)
{
    if (index >= bounds.count)
        REFUSE(state, "an extent that is not a constant must be written in the declaration itself");
    return ir_convert(state->builder, evaluate_integer(state, bounds.items[index]), WF_SCALAR_I64);
}

void declared_bounds(lowering *state, syntax *declaration, bool with_first, ir_value *bounds[WF_MAX_RANK])
{
    syntax_list written = bounds_of(state, declaration);
    CXType type = clang_getCanonicalType(clang_getCursorType(declaration->cursor));
    for (int axis = 0, used = 0; axis < WF_MAX_RANK; axis++) {
        bool is_variable = type.kind == CXType_VariableArray, is_constant = type.kind == CXType_ConstantArray;
        bounds[axis] = NULL;
        if (is_constant)
            bounds[axis] = ir_integer(state->builder, WF_SCALAR_I64, clang_getArraySize(type));
        else if (is_variable && (axis || with_first))
            bounds[axis] = evaluate_bound(state, written, used);
        used += is_variable || is_constant;
        type = axis && type.kind == CXType_Pointer ? (CXType){.kind = CXType_Invalid} : pointee_of(type);
    }
}

void check_declared_pointee(lowering *state, syntax *declaration, c_value value)
{
    if (value.type->kind != TYPE_POINTER)
        return;
    CXType type = pointee_of(clang_getCursorType(declaration->cursor));
    const c_type *pointee = translate_type(state->source, type, state->builder->position);
    ir_value *bounds[WF_MAX_RANK] = {0};
    if (pointee->kind == TYPE_ARRAY)
        declared_bounds(state, declaration, false, bounds);
    check_pointee(state, value.items[0].pointer, pointee, bounds);
}

// To C, an array whose size is a const variable has a variable length. Here the size only has to be known.
static const c_type *with_fixed_size(lowering *state, const c_type *type, syntax_list bounds, int axis)
{
    if (type->kind != TYPE_ARRAY || type->slots)
        return type;
    const ir_value *count = evaluate_bound(state, bounds, axis);
    if (!ir_is_constant(count) || count->integer <= 0)
        REFUSE(state, "a local array needs a constant size above zero");
    return array_type(state->arena, with_fixed_size(state, type->element, bounds, axis + 1), count->integer);
}

static bool is_all_constant(c_value value)
{
    for (int64_t k = 0; k < value.type->slots; k++)
        if (value.type->has_pointer || (value.items[k].scalar && !ir_is_constant(value.items[k].scalar)))
            return false;
    return true;
}

static void initialize(lowering *state, c_variable *variable, c_value value)
{
    for (int64_t k = 0; k < value.type->slots; k++) {
        if (!value.items[k].scalar) {
            clear(state, variable);
            break;
        }
    }
    store(state, place_of_variable(state, variable), value);
}

static c_variable *static_variable(lowering *state, syntax *declaration)
{
    c_variable *variable = find_instance(state, NULL, declaration);
    if (variable)
        return variable;
    const char *name = name_of(state->source, declaration);
    const c_type *type = type_of(state->source, declaration);
    syntax *initializer = initializer_of(state->source, declaration);
    if (type->has_pointer)
        REFUSE(state, "'%s' is global or static, so it cannot hold a pointer", name);
    if (!is_constant_type(clang_getCursorType(declaration->cursor)))
        REFUSE(state, "'%s' is global or static, so it must be const; pass what changes as a parameter", name);
    if (!initializer || !type->slots || declaration->is_inlining)
        REFUSE(state, "'%s' has no value in this file", name);
    declaration->is_inlining = true;
    c_value value = with_zeros(state, evaluate_initializer(state, initializer, type));
    declaration->is_inlining = false;
    if (!is_all_constant(value))
        REFUSE(state, "the value of '%s' is not a constant", name);
    variable = new_table(state, name, value);
    add_instance(state, NULL, declaration, variable);
    return variable;
}

static bool is_static(const syntax *declaration)
{
    return declaration->kind == CXCursor_VarDecl && clang_Cursor_hasVarDeclGlobalStorage(declaration->cursor);
}

static void lower_variable(lowering *state, syntax *node, bool is_reached)
{
    const c_type *type = type_of(state->source, node);
    if (!type->slots)
        type = with_fixed_size(state, type, bounds_of(state, node), 0);
    if (has_attribute(state->source, node, "cleanup"))
        REFUSE(state, "the cleanup attribute is not part of the kernel language");
    syntax *initializer = is_reached ? initializer_of(state->source, node) : NULL;
    bool may_be_table = initializer && !type->has_pointer && is_constant_type(clang_getCursorType(node->cursor));
    c_variable *variable = may_be_table ? NULL : declare(state, node, type);
    if (!initializer) {
        // This ends the life of what an earlier trip of a loop left in it.
        if (type->slots <= MAX_CLEARED_UNASKED || type->has_pointer)
            clear(state, variable);
        return;
    }
    c_value value = evaluate_initializer(state, initializer, type);
    if (value.items[0].scalar)
        check_declared_pointee(state, node, value);
    if (may_be_table && is_all_constant(value))
        add_instance(state, state->frame, node, new_table(state, variable_name(state, node), with_zeros(state, value)));
    else
        initialize(state, variable ? variable : declare(state, node, type), value);
}

void lower_declaration(lowering *state, syntax *node, bool is_reached)
{
    syntax_list declarations = children_of(state->source, node);
    for (int k = 0; k < declarations.count; k++) {
        syntax *declaration = declarations.items[k];
        if (declaration->kind != CXCursor_VarDecl || is_static(declaration))
            continue;
        source_position outer = enter_node(state, declaration);
        lower_variable(state, declaration, is_reached);
        leave_node(state, outer);
    }
}

c_place lower_compound_literal(lowering *state, syntax *node)
{
    const c_type *type = type_of(state->source, node);
    c_value value = evaluate_initializer(state, last_child_of(state->source, node), type);
    if (!type->slots)
        REFUSE(state, "a local array needs a constant size above zero");
    c_variable *variable = declare(state, node, type);
    initialize(state, variable, value);
    return place_of_variable(state, variable);
}

c_variable *variable_named(lowering *state, syntax *reference)
{
    syntax *declaration = referenced_by(state->source, reference);
    if (declaration->kind == CXCursor_FunctionDecl)
        REFUSE(state, "function pointers are not part of the kernel language");
    c_variable *variable = find_instance(state, state->frame, declaration);
    if (!variable && is_static(declaration))
        return static_variable(state, declaration);
    if (!variable)
        REFUSE(state, "'%s' is used before it has a value", name_of(state->source, declaration));
    return variable;
}
