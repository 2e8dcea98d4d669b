// Settles how a kernel uses each array: plainly, by sums, by minima or by maxima.
#include "ir/copier.h"
#include "optimize/optimize.h"

typedef struct uses {
    const ir_instruction *plain, *atomic; // the first of each kind
    bool writes;
} uses;

typedef struct classifier {
    ir_copier copier;
    uses *arrays;
} classifier;

static const char *describe_use(const ir_instruction *access)
{
    if (access->opcode != IR_UPDATE)
        return access->opcode == IR_LOAD ? "a plain read" : "a plain write";
    static const char *const names[] = {"an atomic sum", "an atomic minimum", "an atomic maximum", "+= or -="};
    return access->update == IR_COMPOUND && access->results.count ? "a plain read" : names[access->update];
}

static _Noreturn void refuse_mixture(const ir_instruction *first, const ir_instruction *second)
{
    fail_at(second->position,
            "'%s' is used by %s here and by %s on line %d; in one kernel an array is used plainly, or by add and sub, "
            "or by min, or by max",
            second->memory->name, describe_use(second), describe_use(first), first->position.line);
}

static void note_access(uses *array, const ir_instruction *access, const ir_instruction **compound)
{
    array->writes |= access->opcode != IR_LOAD;
    if (access->opcode == IR_UPDATE && access->update != IR_COMPOUND) {
        if (array->atomic && array->atomic->update != access->update)
            refuse_mixture(array->atomic, access);
        if (access->scalar == WF_SCALAR_BOOL || (access->scalar == WF_SCALAR_F16 && access->update != IR_ADD))
            fail_at(access->position, "this atomic is not available for the elements of '%s'", access->memory->name);
        array->atomic = array->atomic ? array->atomic : access;
    } else if (access->opcode == IR_UPDATE && !access->results.count) {
        *compound = access;
    } else if (!array->plain) {
        array->plain = access;
    }
    if (array->plain && array->atomic)
        refuse_mixture(array->plain == access ? array->atomic : array->plain, access);
    if (*compound && array->atomic && array->atomic->update != IR_ADD)
        refuse_mixture(*compound == access ? array->atomic : *compound, access);
}

static bool rewrite(ir_copier *copier, const ir_instruction *update)
{
    if (update->opcode != IR_UPDATE || update->update != IR_COMPOUND)
        return false;
    if (!((classifier *)copier)->arrays[update->memory->array].plain) {
        ir_instruction sum = *update;
        sum.update = IR_ADD;
        ir_copy_instruction(copier, &sum);
        return true;
    }
    ir_builder *builder = &copier->builder;
    ir_value **address = ir_mapped_all(copier, update->operands), **values = address + ir_address_length(update);
    int width = ir_access_width(update);
    ir_value **old = ir_load(builder, update->memory, address, update->scalar, width);
    for (int k = 0; k < width; k++)
        values[k] = ir_narrow(builder, ir_binary(builder, OP_ADD, old[k], values[k]), update->scalar);
    ir_store(builder, update->memory, address, update->scalar, values, width);
    ir_bind_all(copier, update->results, old);
    return true;
}

ir_function *classify_arrays(ir_function *function, wf_array_parameter *arrays)
{
    ir_kernel *kernel = function->kernel;
    classifier self = {ir_begin_copy(function, rewrite), ARENA_NEW(kernel->arena, uses, kernel->arrays.count)};
    const ir_instruction *compounds[WF_MAX_ARRAYS] = {0};
    IR_WALK (access, function)
        if (ir_is_access(access) && access->memory->space == IR_ARRAY)
            note_access(&self.arrays[access->memory->array], access, &compounds[access->memory->array]);
    for (int k = 0; k < kernel->arrays.count; k++) {
        const uses *array = &self.arrays[k];
        if (array->atomic)
            arrays[k].usage = (wf_usage)(WF_USE_ADD + array->atomic->update);
        else
            arrays[k].usage = !array->writes ? WF_USE_READ : array->plain ? WF_USE_WRITE : WF_USE_ADD;
    }
    return ir_copy_function(&self.copier, function);
}
