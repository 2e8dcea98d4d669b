// Pointers. Each is confined to the innermost array, or the lone object, that it was made to point into.
#include "front/lower.h"

#include <string.h>

enum { MAX_TARGETS = 64 };

static bool is_along_axis(const c_location *location)
{
    return location->variable->array && location->depth < location->variable->array->rank;
}

// The run-time parts of an option.
static int parts_of(c_option *option, ir_value **parts[WF_MAX_RANK + 2])
{
    int count = 0;
    for (int axis = 0; axis < option->base.depth; axis++)
        parts[count++] = &option->base.indices[axis];
    parts[count++] = &option->base.offset;
    parts[count++] = &option->index;
    return count;
}

// Whether the options can point into the same sequence.
static bool may_meet(const c_option *a, const c_option *b)
{
    return a->base.variable == b->base.variable && a->base.leaf == b->base.leaf && a->base.depth == b->base.depth &&
           same_type(a->base.type->element, b->base.type->element);
}

static bool same_target(c_option *a, c_option *b)
{
    if (!may_meet(a, b) || a->base.type->count != b->base.type->count || strcmp(a->base.name, b->base.name) != 0)
        return false;
    ir_value **first[WF_MAX_RANK + 2], **second[WF_MAX_RANK + 2];
    parts_of(a, first);
    for (int k = parts_of(b, second) - 1; k >= 0; k--)
        if ((*first[k])->type != (*second[k])->type)
            return false;
    return true;
}

static int find_target(lowering *state, c_option *option)
{
    uintptr_t variable = (uintptr_t)option->base.variable, name = hash_text(option->base.name);
    for (table_entry *entry = table_find(&state->targets, variable, name); entry; entry = table_next(entry))
        if (same_target(entry->item, option))
            return ((c_option *)entry->item)->target;
    c_option *kept = ARENA_NEW(state->arena, c_option, 1);
    *kept = *option;
    kept->target = ++state->target_count;
    table_add(state->arena, &state->targets, variable, name, kept);
    return kept->target;
}

ir_value *is_selected(lowering *state, ir_value *selector, int target)
{
    return ir_binary(state->builder, OP_EQ, selector, int_constant(state, target));
}

static c_pointer *new_pointer(lowering *state, ir_value *selector, bool may_be_null)
{
    spend(state, 8);
    c_pointer *pointer = ARENA_NEW(state->arena, c_pointer, 1);
    *pointer = (c_pointer){.selector = selector, .may_be_null = may_be_null};
    return pointer;
}

const c_pointer *null_pointer(lowering *state)
{
    return new_pointer(state, int_constant(state, 0), true);
}

// Adds an option to a pointer that is being built, to hold where `holds` does. Options that have come to share a
// target are merged.
static void add_option(lowering *state, c_pointer *pointer, c_option option, ir_value *holds)
{
    ir_builder *builder = state->builder;
    option.target = find_target(state, &option);
    pointer->selector = ir_apply(builder, OP_SELECT, holds, int_constant(state, option.target), pointer->selector);
    for (int k = 0; k < pointer->options.count; k++) {
        if (pointer->options.items[k].target != option.target)
            continue;
        ir_value **old[WF_MAX_RANK + 2], **added[WF_MAX_RANK + 2];
        parts_of(&option, added);
        for (int part = parts_of(&pointer->options.items[k], old) - 1; part >= 0; part--)
            *old[part] = ir_apply(builder, OP_SELECT, holds, *added[part], *old[part]);
        return;
    }
    LIST_ADD(state->arena, pointer->options, option);
}

static ir_value *holds_in_place(lowering *state, const c_place *place, int option)
{
    return place->options.count == 1 ? bool_constant(state, true)
                                     : is_selected(state, place->selector, place->options.items[option].target);
}

const c_pointer *pointer_into(lowering *state, c_place sequence)
{
    c_pointer *pointer = new_pointer(state, int_constant(state, 0), false);
    for (int k = 0; k < sequence.options.count; k++) {
        c_option option = {.base = sequence.options.items[k].base, .index = int_constant(state, 0)};
        add_option(state, pointer, option, holds_in_place(state, &sequence, k));
    }
    return pointer;
}

const c_pointer *pointer_to(lowering *state, c_place place)
{
    c_pointer *pointer = new_pointer(state, int_constant(state, 0), false);
    for (int k = 0; k < place.options.count; k++) {
        c_option option = {.base = place.options.items[k].base, .index = int_constant(state, 0)};
        if (is_along_axis(&option.base) || place.component_count)
            REFUSE(state, "the address of this cannot be taken in a kernel");
        option.base.type = array_type(state->arena, option.base.type, 1);
        add_option(state, pointer, option, holds_in_place(state, &place, k));
    }
    return pointer;
}

// An index stays 32 bits wide while it can, since that fills twice as many vector lanes.
static ir_value *moved_index(lowering *state, ir_value *index, ir_value *count, bool backwards)
{
    ir_builder *builder = state->builder;
    bool is_start = ir_is_constant(index) && index->integer == 0;
    if (is_start && !backwards && count->type != WF_SCALAR_BOOL)
        return count;
    bool is_small = ir_is_constant(count) && count->integer >= INT32_MIN && count->integer <= INT32_MAX;
    bool is_narrow = index->type == WF_SCALAR_I32 && (count->type == WF_SCALAR_I32 || is_small);
    wf_scalar type = is_narrow ? WF_SCALAR_I32 : WF_SCALAR_I64;
    return ir_binary(builder, backwards ? OP_SUB : OP_ADD, ir_convert(builder, index, type),
                     ir_convert(builder, count, type));
}

const c_pointer *advance(lowering *state, const c_pointer *pointer, ir_value *count, bool backwards)
{
    c_pointer *moved = new_pointer(state, int_constant(state, 0), pointer->may_be_null);
    for (int k = 0; k < pointer->options.count; k++) {
        c_option option = pointer->options.items[k];
        option.index = moved_index(state, option.index, count, backwards);
        add_option(state, moved, option, is_selected(state, pointer->selector, option.target));
    }
    return moved;
}

static c_location element_at(lowering *state, const c_option *option, ir_value *holds)
{
    ir_builder *builder = state->builder;
    c_location location = option->base;
    const c_type *sequence = location.type;
    location.type = sequence->element;
    if (is_along_axis(&option->base)) {
        location.indices[location.depth++] = option->index;
        return location;
    }
    ir_value *index = ir_apply(builder, OP_SELECT, holds, option->index, ir_zero(builder, option->index->type));
    ir_value *count = ir_integer(builder, WF_SCALAR_I64, sequence->count);
    index = ir_convert(builder, ir_check(builder, index, count, location.name, 0), WF_SCALAR_I32);
    if (location.variable->array)
        index = ir_binary(builder, OP_MUL, index, int_constant(state, location.type->size));
    else
        location.offset = ir_binary(builder, OP_MUL, location.offset, int_constant(state, sequence->count));
    location.offset = ir_binary(builder, OP_ADD, location.offset, index);
    return location;
}

// A pointer that can only be null gives a place with no options, and no type.
c_place dereference(lowering *state, const c_pointer *pointer)
{
    c_place place = {.position = state->builder->position, .selector = pointer->selector};
    if (pointer->may_be_null)
        require(state, ir_convert(state->builder, pointer->selector, WF_SCALAR_BOOL), "a null pointer was dereferenced",
                NULL, NULL);
    for (int k = 0; k < pointer->options.count; k++)
        LIST_ADD(state->arena, place.options, pointer->options.items[k]);
    for (int k = 0; k < place.options.count; k++) {
        c_option *option = &place.options.items[k];
        option->base = element_at(state, option, holds_in_place(state, &place, k));
        place.type = option->base.type;
    }
    return place;
}

static ir_value *apply_widened(lowering *state, primitive_id primitive, ir_value *a, ir_value *b)
{
    ir_builder *builder = state->builder;
    wf_scalar type = a->type == WF_SCALAR_I32 && b->type == WF_SCALAR_I32 ? WF_SCALAR_I32 : WF_SCALAR_I64;
    return ir_binary(builder, primitive, ir_convert(builder, a, type), ir_convert(builder, b, type));
}

// Applies `primitive` to the indices of two pointers, and says in `together` whether they are in one sequence.
static ir_value *relate(lowering *state, primitive_id primitive, const c_pointer *a, const c_pointer *b,
                        ir_value **together)
{
    ir_builder *builder = state->builder;
    ir_value *result = apply_widened(state, primitive, int_constant(state, 0), int_constant(state, 0));
    result = ir_convert(builder, result, primitive == OP_SUB ? WF_SCALAR_I64 : WF_SCALAR_BOOL);
    *together = is_selected(state, ir_binary(builder, OP_OR, a->selector, b->selector), 0);
    for (int pair = 0; pair < a->options.count * b->options.count; pair++) {
        c_option first = a->options.items[pair / b->options.count], second = b->options.items[pair % b->options.count];
        if (!may_meet(&first, &second))
            continue;
        ir_value *same = ir_binary(builder, OP_AND, is_selected(state, a->selector, first.target),
                                   is_selected(state, b->selector, second.target));
        ir_value **left[WF_MAX_RANK + 2], **right[WF_MAX_RANK + 2];
        parts_of(&first, left);
        for (int part = parts_of(&second, right) - 2; part >= 0; part--)
            same = ir_binary(builder, OP_AND, same, apply_widened(state, OP_EQ, *left[part], *right[part]));
        ir_value *related = apply_widened(state, primitive, first.index, second.index);
        result = ir_apply(builder, OP_SELECT, same, ir_convert(builder, related, result->type), result);
        *together = ir_binary(builder, OP_OR, *together, same);
    }
    return result;
}

ir_value *compare_pointers(lowering *state, primitive_id comparison, const c_pointer *a, const c_pointer *b)
{
    if (comparison == OP_NE)
        return ir_unary(state->builder, OP_NOT, compare_pointers(state, OP_EQ, a, b));
    ir_value *together, *result = relate(state, comparison, a, b, &together);
    if (comparison == OP_EQ)
        return ir_binary(state->builder, OP_AND, together, result);
    require(state, together, "these pointers do not point into the same array", NULL, NULL);
    return result;
}

ir_value *pointer_difference(lowering *state, const c_pointer *a, const c_pointer *b)
{
    return compare_pointers(state, OP_SUB, a, b);
}

static void check_extents(lowering *state, const c_option *option, ir_value *holds, const c_type *declared,
                          ir_value *const *bounds)
{
    ir_builder *builder = state->builder;
    const c_type *actual = option->base.type->element;
    for (int k = 1; actual->kind == TYPE_ARRAY; k++, actual = actual->element, declared = declared->element) {
        ir_value *wanted = declared->count ? ir_integer(builder, WF_SCALAR_I64, declared->count) : NULL;
        if (!wanted && bounds && k < WF_MAX_RANK)
            wanted = bounds[k];
        if (!wanted)
            continue;
        ir_value *extent = actual->count ? ir_integer(builder, WF_SCALAR_I64, actual->count)
                                         : option->base.variable->extents[option->base.depth + k];
        ir_value *agrees = apply_widened(state, OP_EQ, wanted, extent);
        require(state, ir_binary(builder, OP_OR, agrees, ir_unary(builder, OP_NOT, holds)),
                arena_format(state->arena, "this declares an extent that '%s' does not have", option->base.name),
                wanted, ir_convert(builder, extent, WF_SCALAR_I64));
    }
}

void check_pointee(lowering *state, const c_pointer *pointer, const c_type *pointee, ir_value *const *bounds)
{
    for (int k = 0; k < pointer->options.count; k++) {
        const c_option *option = &pointer->options.items[k];
        if (!same_type(option->base.type->element, pointee))
            REFUSE(state, "pointer casts are not part of the kernel language: this points into '%s', as another type",
                   option->base.name);
        check_extents(state, option, is_selected(state, pointer->selector, option->target), pointee, bounds);
    }
}

const c_pointer *read_pointer(lowering *state, c_leaf *leaf, ir_value *index)
{
    leaf->was_read = true;
    // A leaf that nothing has written yet is zero, which is null.
    bool may_be_null = leaf->may_be_null || !leaf->options.count;
    bool is_certain = leaf->options.count == 1 && !may_be_null;
    ir_value *selector = is_certain ? int_constant(state, leaf->options.items[0].shape.target)
                                    : ir_get(state->builder, leaf->memory, index);
    c_pointer *pointer = new_pointer(state, selector, may_be_null);
    for (int k = 0; k < leaf->options.count; k++) {
        const kept_option *kept = &leaf->options.items[k];
        c_option option = kept->shape;
        ir_value **parts[WF_MAX_RANK + 2];
        for (int part = parts_of(&option, parts) - 1; part >= 0; part--)
            if (kept->parts[part])
                *parts[part] = ir_get(state->builder, kept->parts[part], index);
        LIST_ADD(state->arena, pointer->options, option);
    }
    return pointer;
}

static const kept_option *keep_option(lowering *state, c_leaf *leaf, c_option *option)
{
    for (int k = 0; k < leaf->options.count; k++)
        if (leaf->options.items[k].shape.target == option->target)
            return &leaf->options.items[k];
    if (leaf->options.count == MAX_TARGETS)
        REFUSE(state, "this pointer may point at more than %d different things", MAX_TARGETS);
    kept_option kept = {.shape = *option};
    ir_value **parts[WF_MAX_RANK + 2];
    for (int part = parts_of(option, parts) - 1; part >= 0; part--) {
        bool is_always_zero = parts[part] == &option->base.offset && is_along_axis(&option->base);
        if (!is_always_zero)
            kept.parts[part] = ir_add_local(state->builder->function->kernel, leaf->memory->name, (*parts[part])->type,
                                            leaf->memory->extent[0]);
    }
    LIST_ADD(state->arena, leaf->options, kept);
    return &leaf->options.items[leaf->options.count - 1];
}

void write_pointer(lowering *state, c_variable *variable, c_leaf *leaf, ir_value *index, const c_pointer *pointer)
{
    int known = leaf->options.count + leaf->may_be_null;
    leaf->may_be_null |= pointer->may_be_null;
    ir_set(state->builder, leaf->memory, index, pointer->selector);
    for (int k = 0; k < pointer->options.count; k++) {
        c_option option = pointer->options.items[k];
        const kept_option *kept = keep_option(state, leaf, &option);
        ir_value **parts[WF_MAX_RANK + 2];
        for (int part = parts_of(&option, parts) - 1; part >= 0; part--)
            if (kept->parts[part])
                ir_set(state->builder, kept->parts[part], index, *parts[part]);
    }
    bool has_grown = leaf->options.count + leaf->may_be_null > known;
    if (has_grown && leaf->was_read && state->loop_depth > variable->loop_depth)
        state->must_repeat = true;
}
