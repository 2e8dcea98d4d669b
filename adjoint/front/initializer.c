// Initialiser lists. libclang gives them as written, so designators and omitted braces are worked out here.
#include "front/lower.h"

#include <string.h>

enum { MAX_LEVELS = 66 };

// The member of an aggregate that comes next.
typedef struct level {
    const c_type *type;
    c_item *items;
    int64_t position;
} level;

// The path from a list's own braces down to the next thing to be initialised.
typedef struct list_cursor {
    level levels[MAX_LEVELS];
    int depth;
} list_cursor;

static int64_t member_count(const c_type *type)
{
    return type->kind == TYPE_STRUCT ? type->fields.count : type->count;
}

static c_value current_member(lowering *state, const list_cursor *cursor)
{
    const level *inner = &cursor->levels[cursor->depth];
    if (inner->position < 0 || inner->position >= member_count(inner->type))
        REFUSE(state, "there are too many initialisers");
    if (inner->type->kind != TYPE_STRUCT)
        return (c_value){inner->type->element, inner->items + inner->position * inner->type->element->slots};
    const c_field *field = &inner->type->fields.items[inner->position];
    return (c_value){field->type, inner->items + field->first_slot};
}

static void descend(lowering *state, list_cursor *cursor)
{
    c_value member = current_member(state, cursor);
    cursor->levels[++cursor->depth] = (level){member.type, member.items, 0};
}

static void move_on(list_cursor *cursor)
{
    while (++cursor->levels[cursor->depth].position >= member_count(cursor->levels[cursor->depth].type) &&
           cursor->depth)
        cursor->depth--;
}

static bool is_designated(const syntax *node)
{
    return node->kind == CXCursor_UnexposedExpr && clang_getCursorType(node->cursor).kind == CXType_Void;
}

// Moves the cursor to what the designators name, and returns the initialiser after them.
static syntax *follow_designators(lowering *state, list_cursor *cursor, syntax *node)
{
    syntax_list parts = children_of(state->source, node);
    cursor->depth = 0;
    for (int k = 0; k < parts.count - 1; k++) {
        syntax *designator = parts.items[k];
        if (k)
            descend(state, cursor);
        level *inner = &cursor->levels[cursor->depth];
        if (designator->kind == CXCursor_MemberRef)
            inner->position = referenced_by(state->source, designator)->field;
        else if (token_is(token_following(state->source, designator), "]"))
            inner->position = evaluate_integer(state, designator)->integer;
        else
            REFUSE(state, "a range of indices in a designator is not part of the kernel language");
    }
    return last_child_of(state->source, node);
}

static void copy_into(c_value target, c_value value)
{
    memcpy(target.items, value.items, (size_t)target.type->slots * sizeof(c_item));
}

static void initialize_next(lowering *state, list_cursor *cursor, syntax *node)
{
    if (is_designated(node))
        node = follow_designators(state, cursor, node);
    c_value member = current_member(state, cursor);
    if (node->kind == CXCursor_InitListExpr) {
        copy_into(member, evaluate_initializer(state, node, member.type));
        return;
    }
    // As in Clang, a scalar that meets a vector without braces goes into each of its components.
    c_value value = evaluate(state, node);
    while (member.type->kind == TYPE_ARRAY || (member.type->kind == TYPE_STRUCT && member.type != value.type)) {
        descend(state, cursor);
        member = current_member(state, cursor);
    }
    copy_into(member, convert(state, value, member.type));
}

static c_value evaluate_list(lowering *state, syntax *node, const c_type *type)
{
    syntax_list parts = children_of(state->source, node);
    bool wraps_whole = parts.count == 1 && type->kind == TYPE_VECTOR && parts.items[0]->kind != CXCursor_InitListExpr &&
                       type_of(state->source, parts.items[0])->kind == TYPE_VECTOR;
    if (wraps_whole || (parts.count && (!member_count(type) || type->kind == TYPE_MATRIX)))
        return evaluate_initializer(state, parts.items[0], type);
    c_value value = new_value(state, type);
    list_cursor cursor = {.levels = {{type, value.items, 0}}};
    for (int k = 0; k < parts.count; k++) {
        initialize_next(state, &cursor, parts.items[k]);
        move_on(&cursor);
    }
    return value;
}

c_value evaluate_initializer(lowering *state, syntax *node, const c_type *type)
{
    source_position outer = enter_node(state, node);
    if (type->slots > MAX_SLOTS)
        REFUSE(state, "this array is too large: the limit is %d scalars", MAX_SLOTS);
    c_value value = node->kind == CXCursor_InitListExpr ? evaluate_list(state, node, type)
                                                        : convert(state, evaluate(state, node), type);
    leave_node(state, outer);
    return value;
}

c_value with_zeros(lowering *state, c_value value)
{
    for (int64_t k = 0; k < value.type->slots; k++) {
        if (value.items[k].scalar)
            continue;
        const c_type *type = slot_of(value.type, k).type;
        if (type->kind == TYPE_POINTER)
            value.items[k].pointer = null_pointer(state);
        else
            value.items[k].scalar = ir_zero(state->builder, ir_value_type(type->scalar));
    }
    return value;
}
