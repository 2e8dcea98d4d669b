// Translates one kernel: its parameters, then its body.
#include "front/lower.h"

enum { MAX_VALUE_SCALARS = 4096, MAX_REPETITIONS = 16 };

static ir_parameter describe_array(source_file *source, ir_kernel *kernel, syntax *parameter, c_variable *variable)
{
    CXType declared = clang_getCursorType(parameter->cursor), pointee = pointee_of(declared);
    const c_type *whole = type_of(source, parameter);
    bool is_pointer = whole->kind == TYPE_POINTER;
    if (is_pointer)
        whole = array_type(source->arena, translate_type(source, pointee, parameter->position), 0);
    ir_memory description = {.space = IR_ARRAY, .name = variable->name};
    const c_type *element = whole;
    for (; element->kind == TYPE_ARRAY; element = element->element) {
        if (description.rank == WF_MAX_RANK)
            fail_at(parameter->position, "an array has at most %d axes", WF_MAX_RANK);
        description.extent[description.rank++] = element->count;
    }
    if (element->kind == TYPE_VOID)
        fail_at(parameter->position, "an array needs the type of its elements, not void");
    if (kernel->arrays.count == WF_MAX_ARRAYS)
        fail_at(parameter->position, "a kernel takes at most %d arrays", WF_MAX_ARRAYS);
    description.element_size = (int)element->size;
    description.element_scalars = (int)element->slots;
    description.is_real = holds_real(element);
    variable->type = whole;
    variable->is_constant = is_constant_type(is_pointer ? pointee : declared);
    variable->array = ir_add_memory(kernel, description);
    return (ir_parameter){variable->name, element, parameter->position, .array = variable->array};
}

// Fills in the parameters, and one variable for each array.
static void describe_parameters(source_file *source, syntax *function, ir_kernel *kernel, c_variable *arrays)
{
    int64_t size = 0, scalars = 0;
    int alignment = 1;
    for (int k = 0; k < parameter_count(function); k++) {
        syntax *node = parameter_of(source, function, k);
        ir_parameter parameter = {name_of(source, node), decayed_type(source, node), node->position, .array = NULL};
        if (!*parameter.name)
            fail_at(node->position, "a kernel's parameter needs a name");
        if (parameter.type->kind == TYPE_POINTER) {
            arrays[k].name = parameter.name;
            parameter = describe_array(source, kernel, node, &arrays[k]);
        } else {
            parameter.offset = aligned(size, parameter.type->alignment);
            size = parameter.offset + parameter.type->size;
            scalars += parameter.type->slots;
            alignment = parameter.type->alignment > alignment ? parameter.type->alignment : alignment;
        }
        if (parameter.type->has_pointer)
            fail_at(node->position, "'%s' holds a pointer, which cannot be passed to a kernel", parameter.name);
        if (scalars > MAX_VALUE_SCALARS)
            fail_at(node->position, "a kernel takes at most %d scalars by value; pass an array", MAX_VALUE_SCALARS);
        LIST_ADD(source->arena, kernel->parameters, parameter);
    }
    kernel->values_size = (int)aligned(size, alignment);
}

static c_value argument_value(lowering *state, const ir_parameter *parameter)
{
    c_value value = new_value(state, parameter->type);
    for (int64_t k = 0; k < value.type->slots; k++) {
        c_slot slot = slot_of(value.type, k);
        ir_instruction pattern = {
            .opcode = IR_ARGUMENT, .scalar = slot.type->scalar, .offset = parameter->offset + slot.offset};
        value.items[k].scalar = *ir_emit(state->builder, &pattern, NULL, 0, ir_value_type(pattern.scalar), 1);
    }
    return value;
}

static void refuse_impure_extents(lowering *state, const ir_instruction *last_before)
{
    const ir_block *body = state->builder->function->body;
    for (const ir_instruction *added = last_before ? last_before->next : body->first; added;
         added = ir_following(added))
        if (added->opcode == IR_THREAD || added->opcode == IR_LOOP || added->opcode == IR_PRINT ||
            added->opcode == IR_CUSTOM || (ir_is_access(added) && added->memory->space == IR_ARRAY))
            REFUSE(state, "an extent must be computed from the kernel's scalar parameters alone");
}

static c_value array_value(lowering *state, syntax *parameter, c_variable *array)
{
    ir_builder *builder = state->builder;
    const ir_instruction *last_before = builder->block->last;
    declared_bounds(state, parameter, true, array->extents);
    refuse_impure_extents(state, last_before);
    for (int axis = 0; axis < array->array->rank; axis++) {
        ir_instruction pattern = {.opcode = IR_DECLARE, .memory = array->array, .axis = axis};
        if (array->extents[axis]) {
            ir_emit(builder, &pattern, &array->extents[axis], 1, WF_SCALAR_I64, 0);
        } else {
            pattern.opcode = IR_EXTENT;
            array->extents[axis] = *ir_emit(builder, &pattern, NULL, 0, WF_SCALAR_I64, 1);
        }
    }
    return pointer_value(state, pointer_into(state, place_of_variable(state, array)));
}

static void lower_once(lowering *state, syntax *function, const ir_kernel *kernel, c_variable *arrays)
{
    for (int k = 0; k < kernel->parameters.count; k++) {
        syntax *node = parameter_of(state->source, function, k);
        source_position outer = enter_node(state, node);
        const ir_parameter *parameter = &kernel->parameters.items[k];
        c_value value = parameter->array ? array_value(state, node, &arrays[k]) : argument_value(state, parameter);
        store(state, place_of_variable(state, declare(state, node, value.type)), value);
        leave_node(state, outer);
    }
    function->is_inlining = true;
    lower_body(state, function);
    function->is_inlining = false;
}

ir_kernel *lower_kernel(source_file *source, syntax *function, const front_options *options)
{
    const char *name = name_of(source, function);
    if (result_type_of(source, function, function->position)->kind != TYPE_VOID)
        fail_at(function->position, "a kernel returns void; write its results to an array");
    if (parameter_count(function) && clang_Cursor_isVariadic(function->cursor))
        fail_at(function->position, "a kernel takes a fixed number of arguments");
    if (functions_named(source, name).count > 1 && has_attribute(source, function, "overloadable"))
        fail_at(function->position, "a kernel cannot be overloaded");
    ir_kernel *kernel = ARENA_NEW(source->arena, ir_kernel, 1);
    *kernel = (ir_kernel){.arena = source->arena,
                          .name = name,
                          .symbol = arena_format(source->arena, "wf_kernel_%s_%s", options->module, name),
                          .position = function->position};
    c_variable *arrays = ARENA_NEW(source->arena, c_variable, parameter_count(function));
    describe_parameters(source, function, kernel, arrays);

    c_frame frame = {.result_type = &void_type};
    ir_builder builder;
    lowering state = {
        .source = source, .arena = source->arena, .builder = &builder, .frame = &frame, .order = 1 + options->tangents};
    for (int repetition = 0; repetition < MAX_REPETITIONS; repetition++) {
        builder = ir_begin(kernel);
        state.must_repeat = false;
        lower_once(&state, function, kernel, arrays);
        kernel->source = builder.function;
        if (!state.must_repeat)
            return kernel;
    }
    fail_at(function->position, "a loop in this kernel passes a pointer along more than %d variables", MAX_REPETITIONS);
}
