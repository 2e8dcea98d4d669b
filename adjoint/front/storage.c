// Makes variables, and reads and writes places: those in locals, in tables and in the kernel's arrays.
#include "front/lower.h"

enum { MAX_LOCAL_SCALARS = 1 << 16, MAX_ARRAY_SCALARS = 1 << 18, MAX_UNROLLED_CLEAR = 64 };

// Makes the leaves for `count` instances of `type`.
static void describe_leaves(lowering *state, ir_memory description, const c_type *type, int64_t count, c_leaf *leaves)
{
    const c_type *whole = count == 1 && is_arithmetic(type) ? type : &void_type;
    for (; type->element; type = type->element)
        count *= type->count;
    if (type->kind == TYPE_STRUCT) {
        const char *name = description.name;
        for (int k = 0; k < type->fields.count; k++) {
            const c_field *field = &type->fields.items[k];
            description.name = name ? arena_format(state->arena, "%s_%s", name, field->name) : NULL;
            describe_leaves(state, description, field->type, count, leaves + field->first_leaf);
        }
        return;
    }
    ir_kernel *kernel = state->builder->function->kernel;
    wf_scalar scalar = type->kind == TYPE_POINTER ? WF_SCALAR_I32 : ir_value_type(type->scalar);
    leaves->memory = ir_add_local(kernel, description.name, scalar, count);
    leaves->memory->space = description.space;
    leaves->memory->rows = whole->rows;
    leaves->memory->columns = whole->columns;
    if (description.space == IR_TABLE)
        leaves->memory->contents = ARENA_NEW(state->arena, ir_value *, count);
}

static c_variable *make_variable(lowering *state, const char *name, const c_type *type, ir_space space, bool is_users)
{
    spend(state, 8 * (int64_t)type->leaves);
    c_variable *variable = ARENA_NEW(state->arena, c_variable, 1);
    *variable = (c_variable){.name = name,
                             .type = type,
                             .is_constant = space == IR_TABLE,
                             .loop_depth = state->loop_depth,
                             .leaves = ARENA_NEW(state->arena, c_leaf, type->leaves)};
    describe_leaves(state, (ir_memory){.space = space, .name = is_users ? name : NULL}, type, 1, variable->leaves);
    return variable;
}

c_variable *new_variable(lowering *state, const char *name, const c_type *type, bool is_users)
{
    if (type->slots > MAX_LOCAL_SCALARS)
        REFUSE(state, "'%s' is too large for a local variable: the limit is %d scalars", name, MAX_LOCAL_SCALARS);
    state->array_scalars += type->slots > MAX_UNROLLED_CLEAR ? type->slots : 0;
    if (state->array_scalars > MAX_ARRAY_SCALARS)
        REFUSE(state, "the kernel's local arrays are too large together: the limit is %d scalars", MAX_ARRAY_SCALARS);
    return make_variable(state, name, type, IR_LOCAL, is_users);
}

c_variable *new_table(lowering *state, const char *name, c_value contents)
{
    c_variable *variable = make_variable(state, name, contents.type, IR_TABLE, true);
    for (int64_t k = 0; k < contents.type->slots; k++) {
        c_slot slot = slot_of(contents.type, k);
        variable->leaves[slot.leaf].memory->contents[slot.index] = contents.items[k].scalar;
    }
    return variable;
}

c_place place_of_variable(lowering *state, c_variable *variable)
{
    c_place place = {.type = variable->type, .position = state->builder->position};
    c_location whole = {
        .variable = variable, .type = variable->type, .name = variable->name, .offset = int_constant(state, 0)};
    place.options.items = ARENA_NEW(state->arena, c_option, 1);
    place.options.items[place.options.count++].base = whole;
    return place;
}

c_place place_of_value(lowering *state, c_value value)
{
    c_place place = place_of_variable(state, new_variable(state, "temporary", value.type, false));
    store(state, place, value);
    return place;
}

typedef enum access_kind { ACCESS_LOAD, ACCESS_STORE, ACCESS_UPDATE } access_kind;

// An access to some consecutive slots at one location.
typedef struct c_access {
    access_kind kind;
    ir_update update;
    const c_location *location;
    int64_t first, count;
    const c_item *written; // for each of those slots
    c_item *read;
} c_access;

static ir_value *plus_constant(lowering *state, ir_value *value, int64_t constant)
{
    return ir_binary(state->builder, OP_ADD, value, int_constant(state, constant));
}

static void access_leaf(lowering *state, const c_access *access, int64_t k)
{
    static const primitive_id combiners[] = {
        [IR_ADD] = OP_ADD, [IR_MIN] = OP_MIN, [IR_MAX] = OP_MAX, [IR_COMPOUND] = OP_ADD};
    ir_builder *builder = state->builder;
    const c_location *location = access->location;
    c_slot slot = slot_of(location->type, access->first + k);
    c_leaf *leaf = &location->variable->leaves[location->leaf + slot.leaf];
    ir_value *index = ir_binary(builder, OP_MUL, location->offset, int_constant(state, slot.leaf_length));
    index = plus_constant(state, index, slot.index);
    if (slot.type->kind == TYPE_POINTER) {
        if (access->kind == ACCESS_LOAD)
            access->read[k].pointer = read_pointer(state, leaf, index);
        else
            write_pointer(state, location->variable, leaf, index, access->written[k].pointer);
        return;
    }
    if (access->kind != ACCESS_STORE)
        access->read[k].scalar = ir_get(builder, leaf->memory, index);
    if (access->kind == ACCESS_LOAD)
        return;
    ir_value *value = access->written[k].scalar;
    if (access->kind == ACCESS_UPDATE) {
        value = ir_binary(builder, combiners[access->update], access->read[k].scalar, value);
        value = convert_scalar(state, value, slot.type->scalar);
    }
    ir_set(builder, leaf->memory, index, value);
}

// Moves the longest run of adjacent scalars of one type from slot `start` of the access on, and returns its length.
static int access_run(lowering *state, const c_access *access, int64_t start)
{
    const c_location *location = access->location;
    ir_memory *array = location->variable->array;
    c_slot first = slot_of(location->type, access->first + start);
    int count = 1;
    for (; start + count < access->count; count++) {
        c_slot next = slot_of(location->type, access->first + start + count);
        if (next.type != first.type || next.offset != first.offset + count * first.type->size)
            break;
    }
    ir_value *address[WF_MAX_RANK + 1];
    for (int axis = 0; axis < array->rank; axis++)
        address[axis] =
            ir_check(state->builder, location->indices[axis], location->variable->extents[axis], array->name, axis);
    address[array->rank] = plus_constant(state, location->offset, first.offset);

    ir_value **values = ARENA_NEW(state->arena, ir_value *, count);
    for (int k = 0; k < count && access->kind != ACCESS_LOAD; k++)
        values[k] = access->written[start + k].scalar;
    if (access->kind == ACCESS_LOAD)
        values = ir_load(state->builder, array, address, first.type->scalar, count);
    else if (access->kind == ACCESS_STORE)
        ir_store(state->builder, array, address, first.type->scalar, values, count);
    else
        values = ir_update_memory(state->builder, access->update, array, address, first.type->scalar, values, count);
    for (int k = 0; k < count && access->kind != ACCESS_STORE; k++)
        access->read[start + k].scalar = values[k];
    return count;
}

static void access_slots(lowering *state, const c_access *access)
{
    const c_variable *variable = access->location->variable;
    if (access->kind != ACCESS_LOAD && variable->is_constant)
        REFUSE(state, "'%s' is const, so it cannot be written", variable->name);
    for (int64_t k = 0; k < access->count;) {
        spend(state, 1);
        if (variable->array) {
            k += access_run(state, access, k);
            continue;
        }
        if (access->kind == ACCESS_LOAD || access->written[k].scalar)
            access_leaf(state, access, k);
        k++;
    }
}

static void access_option(lowering *state, const c_place *place, c_access access)
{
    access.count = access.location->type->slots;
    if (!place->component_count) {
        access_slots(state, &access);
        return;
    }
    c_item *read = access.read;
    if (access.kind == ACCESS_LOAD && access.location->variable->array) {
        // One wide load serves every component that the kernel goes on to read.
        access.read = new_value(state, access.location->type).items;
        access_slots(state, &access);
        for (int k = 0; k < place->component_count; k++)
            read[k] = access.read[place->components[k]];
        return;
    }
    const c_item *written = access.written;
    for (int k = 0; k < place->component_count; k++) {
        access.first = place->components[k];
        access.count = 1;
        access.read = read + k;
        access.written = written ? written + k : NULL;
        access_slots(state, &access);
    }
}

// With several options, each is accessed in a branch of its own, and what is read meets in a variable.
static c_value access_place(lowering *state, const c_place *place, c_access access)
{
    source_position outer = state->builder->position;
    state->builder->position = place->position;
    c_value result = new_value(state, place->type);
    access.read = result.items;
    if (place->options.count == 1) {
        access.location = &place->options.items[0].base;
        access_option(state, place, access);
    } else {
        c_place merged = place_of_value(state, zero_value(state, place->type));
        for (int k = 0; k < place->options.count; k++) {
            const c_option *option = &place->options.items[k];
            ir_instruction *branch = begin_if(state, is_selected(state, place->selector, option->target));
            access.location = &option->base;
            access_option(state, place, access);
            store(state, merged, result);
            end_if(state, branch);
        }
        result = load(state, merged);
    }
    state->builder->position = outer;
    return result;
}

c_value load(lowering *state, c_place place)
{
    return access_place(state, &place, (c_access){.kind = ACCESS_LOAD});
}

void store(lowering *state, c_place place, c_value value)
{
    access_place(state, &place, (c_access){.kind = ACCESS_STORE, .written = value.items});
}

c_value update(lowering *state, ir_update kind, c_place place, c_value value)
{
    return access_place(state, &place, (c_access){.kind = ACCESS_UPDATE, .update = kind, .written = value.items});
}

static void clear_by_loop(lowering *state, ir_memory *local)
{
    ir_builder *builder = state->builder;
    ir_instruction *loop = open_control(state, IR_LOOP, (ir_value *[]){int_constant(state, 0)}, 1);
    ir_value *index = ir_enter(builder, loop, 0)->parameters.items[0];
    ir_set(builder, local, index, ir_zero(builder, local->type));
    ir_value *next = plus_constant(state, index, 1);
    ir_leave(builder, (ir_value *[]){next, ir_binary(builder, OP_LT, next, int_constant(state, local->extent[0]))}, 2);
    ir_close(builder, loop);
}

void clear(lowering *state, c_variable *variable)
{
    const c_type *type = variable->type;
    // A local is zero when its thread starts, and outside loops a declaration is reached only once.
    if (type->kind == TYPE_ARRAY && !type->has_pointer && !state->loop_depth)
        return;
    if (type->slots <= MAX_UNROLLED_CLEAR || type->has_pointer) {
        store(state, place_of_variable(state, variable), zero_value(state, type));
        return;
    }
    for (int k = 0; k < type->leaves; k++)
        clear_by_loop(state, variable->leaves[k].memory);
}
