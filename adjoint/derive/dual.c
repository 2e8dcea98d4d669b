// The dual of a kernel: an ordinary kernel that computes the same values, and their tangents in arrays of their own.
// wf_kernel.dual in abi.h lists its arrays.
#include "derive/tangent.h"
#include "optimize/optimize.h"

// What the dual has beside one of the kernel's arrays.
typedef struct companions {
    ir_memory *tangent, *extremes, *ties;
    bool has_blind_update; // of an integer, whose old value nobody takes
} companions;

typedef struct dualizer {
    differentiator differentiator;
    companions arrays[WF_MAX_ARRAYS];
    ir_memory *starts, *recalled, *audit;
    ir_memory *taken; // how many old values the thread has taken from integer atomics
} dualizer;

static ir_memory *add_like(ir_kernel *dual, const ir_memory *array, const char *prefix)
{
    ir_memory description = *array;
    description.name = arena_format(dual->arena, "%s_%s", prefix, array->name);
    return ir_add_memory(dual, description);
}

static ir_memory *add_integers(ir_kernel *dual, const char *name, int rank)
{
    return ir_add_memory(dual, (ir_memory){.space = IR_ARRAY,
                                           .name = name,
                                           .rank = rank,
                                           .element_size = sizeof(int64_t),
                                           .element_scalars = 1,
                                           .dtype = "WF_I64"});
}

static void add_arrays(dualizer *self, ir_kernel *dual, const compiled_kernel *compiled)
{
    const ir_kernel *kernel = compiled->kernel;
    for (int k = 0; k < kernel->arrays.count; k++) {
        const ir_memory *array = kernel->arrays.items[k];
        if (!array->is_real)
            continue;
        self->arrays[k].tangent = add_like(dual, array, "tan");
        if (compiled->arrays[k].usage >= WF_USE_MIN) {
            self->arrays[k].extremes = add_like(dual, array, "best");
            self->arrays[k].ties = add_like(dual, array, "ties");
        }
    }
    if (compiled->traits & WF_KERNEL_REMEMBERS) {
        self->starts = add_integers(dual, "starts", compiled->rank);
        self->recalled = add_integers(dual, "recalled", 1);
        self->audit = add_integers(dual, "audit", 1);
        self->taken = ir_add_local(dual, "taken", WF_SCALAR_I64, 1);
    }
}

// A contribution that ties with the result adds its tangent, and counts itself.
static void share_extreme(dualizer *self, const ir_instruction *update)
{
    ir_copier *copier = &self->differentiator.copier;
    ir_builder *builder = &copier->builder;
    const companions *beside = &self->arrays[update->memory->array];
    int length = ir_address_length(update), width = ir_access_width(update);
    ir_value **address = ir_mapped_all(copier, update->operands), **tangents = address + length;
    ir_value **ties = ir_load(builder, beside->extremes, address, update->scalar, width);
    for (int k = 0; k < width; k++) {
        ir_value *is_tied = ir_binary(builder, OP_EQ, address[length + k], ties[k]);
        ir_value *tangent = tangent_of(&self->differentiator, update->operands.items[length + k], 0);
        tangents[k] = ir_apply(builder, OP_SELECT, is_tied, tangent, ir_zero(builder, tangent->type));
        ties[k] = ir_convert(builder, is_tied, tangent->type);
    }
    ir_update_memory(builder, IR_ADD, beside->tangent, address, update->scalar, tangents, width);
    ir_update_memory(builder, IR_ADD, beside->ties, address, update->scalar, ties, width);
}

// ---- Slot counters

static ir_value *integer(ir_builder *builder, int64_t value)
{
    return ir_integer(builder, WF_SCALAR_I64, value);
}

// A thread that takes more values than were recorded gets wrong ones, which the audit then shows.
static ir_value *recall(dualizer *self)
{
    ir_builder *builder = &self->differentiator.copier.builder;
    ir_value *address[WF_MAX_RANK + 1], *start = ir_zero(builder, WF_SCALAR_I32);
    for (int axis = 0; axis < self->starts->rank; axis++)
        address[axis] =
            *ir_emit(builder, &(ir_instruction){.opcode = IR_THREAD, .axis = axis}, NULL, 0, start->type, 1);
    address[self->starts->rank] = start;
    ir_value *taken = ir_get(builder, self->taken, NULL);
    ir_set(builder, self->taken, NULL, ir_binary(builder, OP_ADD, taken, integer(builder, 1)));
    ir_value *place = ir_binary(builder, OP_ADD, *ir_load(builder, self->starts, address, WF_SCALAR_I64, 1), taken);
    ir_value *count =
        *ir_emit(builder, &(ir_instruction){.opcode = IR_EXTENT, .memory = self->recalled}, NULL, 0, WF_SCALAR_I64, 1);
    place = ir_binary(builder, OP_MIN, place, ir_binary(builder, OP_SUB, count, integer(builder, 1)));
    return *ir_load(builder, self->recalled, (ir_value *[]){place, start}, WF_SCALAR_I64, 1);
}

static ir_value *mix(ir_builder *builder, ir_value *hash, ir_value *word)
{
    hash = ir_binary(builder, OP_ADD, hash, ir_convert(builder, word, WF_SCALAR_I64));
    hash = ir_binary(builder, OP_MUL, hash, integer(builder, 0x1e3779b97f4a7c15));
    return ir_binary(builder, OP_XOR, hash, ir_binary(builder, OP_SHR, hash, integer(builder, 29)));
}

// The hash of a counter after the k-th value of an update, less that before it. Over all the updates of a launch, in
// any order that could happen, these add up to the same.
static ir_value *progress(ir_copier *copier, const ir_instruction *update, int k, ir_value *old)
{
    static const primitive_id combinations[] = {[IR_ADD] = OP_ADD, [IR_MIN] = OP_MIN, [IR_MAX] = OP_MAX};
    ir_builder *builder = &copier->builder;
    ir_value **operands = ir_mapped_all(copier, update->operands);
    int length = ir_address_length(update);
    ir_value *hash = integer(builder, update->memory->array + 1);
    for (int axis = 0; axis < length - 1; axis++)
        hash = mix(builder, mix(builder, hash, operands[axis]), integer(builder, 1));
    ir_value *skipped = ir_integer(builder, WF_SCALAR_I32, k * (int64_t)wf_scalar_size(update->scalar));
    hash = mix(builder, hash, ir_binary(builder, OP_ADD, operands[length - 1], skipped));
    ir_value *next = ir_binary(builder, combinations[update->update], old, operands[length + k]);
    return ir_binary(builder, OP_SUB, mix(builder, hash, ir_narrow(builder, next, update->scalar)),
                     mix(builder, hash, old));
}

// The counter moves as before, but the thread goes on with the old values that it took when the tape ran.
static void recall_old_values(dualizer *self, const ir_instruction *update)
{
    ir_copier *copier = &self->differentiator.copier;
    ir_builder *builder = &copier->builder;
    ir_value *zero = ir_zero(builder, WF_SCALAR_I32);
    for (int k = 0; k < update->results.count; k++) {
        ir_value *result = update->results.items[k], *recalled = ir_convert(builder, recall(self), result->type);
        ir_value *difference = ir_binary(builder, OP_SUB, progress(copier, update, k, recalled),
                                         progress(copier, update, k, ir_mapped(copier, result)));
        if (!self->arrays[update->memory->array].has_blind_update)
            ir_update_memory(builder, IR_ADD, self->audit, (ir_value *[]){zero, zero}, WF_SCALAR_I64, &difference, 1);
        ir_bind(copier, result, recalled);
    }
}

static bool rewrite(ir_copier *copier, const ir_instruction *instruction)
{
    dualizer *self = (dualizer *)copier;
    if (instruction->opcode != IR_PRINT)
        copy_with_tangents(&self->differentiator, instruction);
    if (!instruction->memory || instruction->memory->space != IR_ARRAY)
        return true;
    ir_instruction beside = *instruction;
    beside.memory = self->arrays[instruction->memory->array].tangent;
    if (instruction->opcode == IR_DECLARE && beside.memory)
        ir_copy_instruction(copier, &beside);
    else if (instruction->opcode == IR_UPDATE && !ir_is_real(instruction->scalar))
        recall_old_values(self, instruction);
    else if (instruction->opcode == IR_UPDATE && instruction->update != IR_ADD)
        share_extreme(self, instruction);
    else if (ir_is_access(instruction) && ir_is_real(instruction->scalar))
        access_tangents(&self->differentiator, instruction, beside.memory, 0);
    return true;
}

ir_function *derive_dual(const compiled_kernel *compiled, const ir_function *primal, gap *missing)
{
    const ir_kernel *kernel = compiled->kernel;
    ir_kernel *dual = ARENA_NEW(kernel->arena, ir_kernel, 1);
    *dual = *kernel;
    dual->symbol = arena_format(kernel->arena, "wf_dual_of_%s", kernel->symbol);
    dual->name = arena_format(kernel->arena, "the tangent of %s", kernel->name);
    dual->source = NULL;
    // The two share their memories so far. A full list moves when it grows.
    dual->memories.capacity = dual->memories.count;
    dual->arrays.capacity = dual->arrays.count;
    dualizer self = {0};
    add_arrays(&self, dual, compiled);
    if (dual->arrays.count > WF_MAX_ARRAYS)
        return NULL;
    IR_WALK (update, primal)
        if (update->opcode == IR_UPDATE && !ir_is_real(update->scalar) && !update->results.count)
            self.arrays[update->memory->array].has_blind_update = true;
    ir_function source = *primal;
    source.kernel = dual;
    self.differentiator = begin_tangents(&source, rewrite, find_dependence(primal));
    // The source writes none of the new memories, but the dual does, so their loads must not be merged.
    self.differentiator.copier.builder.memory_count = kernel->memories.count;
    self.differentiator.first_direction = ALL_ARRAYS;
    self.differentiator.directions = 1;
    ir_function *function = ir_copy_function(&self.differentiator.copier, &source);
    *missing = self.differentiator.gap;
    return fuse_adjoints(simplify(function));
}
