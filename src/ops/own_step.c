// The program's own steps. Their functions see packed arrays, so other views go by way of recorded copies.
#include "tape/tape.h"

#include <string.h>

struct own_step {
    struct step step;
    const wf_step *definition;
    int64_t grid[WF_MAX_RANK], points;
    _Alignas(16) char values[];
};

static wf_view view_of(const wf_array *array, void *data, void *gradient)
{
    wf_view view = {.data = data, .gradient = gradient, .rank = array->shape.rank};
    struct layout packed = weft_packed_layout(array->layout.dtype, array->shape);
    for (int a = 0; a < WF_MAX_RANK; a++) {
        view.extent[a] = array->shape.extent[a];
        view.stride[a] = packed.axes[a].stride;
    }
    return view;
}

static wf_call whole_call(const struct own_step *own, const wf_view *views)
{
    wf_call call = {.arrays = views, .values = own->values, .end = own->points};
    memcpy(call.grid, own->grid, sizeof call.grid);
    return call;
}

static wf_status call_function(wf_context *context, const struct own_step *own, bool is_adjoint, const wf_view *views)
{
    wf_call call = whole_call(own, views);
    wf_status status = context->device->call(context, own->definition, is_adjoint, &call);
    if (status != WF_OK)
        weft_report(context, status, "%s: the step's %s function failed", own->step.name,
                    is_adjoint ? "adjoint" : "forward");
    return status;
}

// Keeps a result for the adjoint, at the start of a buffer. Part of a storage is copied, since one buffer cannot show
// the adjoint both its old contents and its new.
static wf_status keep_result(wf_context *context, struct operand *operand, struct buffer *written)
{
    struct range bytes = {0, range_size(operand->write)};
    bool is_whole = operand_replaces_all(operand);
    struct buffer *kept = is_whole ? written : weft_buffer_create(context, bytes.end, NULL);
    if (!kept)
        return WF_ERROR_MEMORY;
    operand->saved = buffer_pin(kept, bytes);
    if (!is_whole) {
        weft_transfer_bytes(context, kept->bytes, written->bytes + operand->write.begin, bytes);
        kept->is_blank = false;
        weft_buffer_retire(context, kept);
    }
    return WF_OK;
}

static wf_status run(wf_context *context, struct step *step, struct step_call *call)
{
    const struct own_step *own = (const struct own_step *)step;
    wf_view views[WF_MAX_ARRAYS];
    for (int k = 0; k < step->operand_count; k++) {
        const wf_array *array = step->operands[k].array;
        views[k] = view_of(array, buffer_contents(context, call->bindings[k].data) + array->layout.offset, NULL);
    }
    wf_status status = call_function(context, own, false, views);
    for (int k = 0; status == WF_OK && call->is_recorded && step->has_adjoint && k < step->operand_count; k++) {
        const wf_step_array *parameter = &own->definition->arrays[k];
        if (parameter->role == WF_WRITES && !parameter->is_unread_by_adjoint && step->operands[k].array->count > 0)
            status = keep_result(context, &step->operands[k], call->bindings[k].data);
    }
    call->failed_midway = status != WF_OK;
    return status;
}

static wf_status adjoint(wf_context *context, struct step *step, struct step_call *call)
{
    const struct own_step *own = (const struct own_step *)step;
    const wf_step_array *parameters = own->definition->arrays;
    if (!own->definition->adjoint)
        return weft_fail(context, WF_ERROR_TAPE, "%s: the gradient passes through this step, which has no adjoint",
                         step->name);
    wf_view views[WF_MAX_ARRAYS];
    for (int k = 0; k < step->operand_count; k++) {
        const wf_array *array = step->operands[k].array;
        const struct binding *binding = &call->bindings[k];
        int64_t offset = array->layout.offset, data_offset = parameters[k].role == WF_WRITES ? 0 : offset;
        views[k] = view_of(array, binding->data ? buffer_contents(context, binding->data) + data_offset : NULL,
                           call->gradients & bit(k) ? buffer_contents(context, binding->gradient) + offset : NULL);
    }
    TRY(call_function(context, own, true, views));
    for (uint64_t rest = call->gradients; rest; rest &= rest - 1)
        if (parameters[lowest(rest)].role == WF_WRITES)
            weft_transfer_bytes(context, call->bindings[lowest(rest)].gradient->bytes, NULL,
                                step->operands[lowest(rest)].write);
    return WF_OK;
}

static wf_status dual(wf_context *context, const struct step *step, wf_array *const *values, wf_array *const *tangents)
{
    const struct own_step *own = (const struct own_step *)step;
    const wf_step *definition = tangents ? own->definition->dual : own->definition;
    if (!definition)
        return weft_fail(
            context, WF_ERROR_TAPE,
            "%s: the step has no dual. It needs one unless it is_repeatable, and no tangent passes through it",
            step->name);
    wf_array *arrays[2 * WF_MAX_ARRAYS] = {0};
    int count = step->operand_count;
    for (int k = 0; k < step->operand_count; k++) {
        arrays[k] = values[k];
        if (tangents && tangents[k])
            arrays[count++] = tangents[k];
    }
    if (definition->array_count != count || definition->values_size != own->definition->values_size)
        return weft_fail(context, WF_ERROR_ARGUMENT,
                         "%s: its dual must take the same values, and %d arrays: the step's, then their tangents",
                         step->name, count);
    wf_shape grid = wf_make_shape(WF_MAX_RANK, own->grid[0], own->grid[1], own->grid[2], own->grid[3]);
    return wf_run_step(context, definition, grid, arrays, own->values);
}

static bool run_on_copies(wf_context *context, const struct step *step, char *const *copies)
{
    const struct own_step *own = (const struct own_step *)step;
    wf_view views[WF_MAX_ARRAYS];
    for (int k = 0; k < step->operand_count; k++)
        views[k] = view_of(step->operands[k].array, copies[k], NULL);
    wf_call call = whole_call(own, views);
    return weft_cpu_device.call(context, own->definition, false, &call) == WF_OK;
}

static const struct step_type own_type = {
    .run = run, .adjoint = adjoint, .run_on_copies = run_on_copies, .cuts_solids = true, .dual = dual};

static wf_status submit(wf_context *context, const wf_step *definition, wf_shape grid, wf_array *const *arrays,
                        const void *values)
{
    struct own_step *own = weft_step_create(context, &own_type, definition->name, sizeof *own + definition->values_size,
                                            definition->array_count);
    if (!own)
        return WF_ERROR_MEMORY;
    own->definition = definition;
    own->step.has_effects = !definition->is_repeatable;
    own->points = 1;
    for (int g = 0; g < WF_MAX_RANK; g++)
        own->points *= own->grid[g] = g < grid.rank ? grid.extent[g] : 1;
    if (definition->values_size > 0)
        memcpy(own->values, values, definition->values_size);
    uint64_t inputs = 0;
    for (int k = 0; k < definition->array_count; k++)
        inputs |= definition->arrays[k].role == WF_READS || definition->arrays[k].role == WF_UPDATES ? bit(k) : 0;
    for (int k = 0; k < definition->array_count; k++) {
        const wf_step_array *parameter = &definition->arrays[k];
        wf_role role = parameter->role;
        struct operand *operand =
            (role == WF_WRITES ? step_overwrite : step_use)(&own->step, k, parameter->name, arrays[k]);
        operand->read = role == WF_WRITES ? NO_RANGE : arrays[k]->range;
        operand->write = role == WF_READS ? NO_RANGE : arrays[k]->range;
        operand->flags |= role == WF_ADDS ? OPERAND_ACCUMULATES : 0;
        operand->depends_on = role == WF_READS || definition->stops_gradient ? 0 : inputs;
        operand->needed_for = (inputs & bit(k)) && !parameter->is_unread_by_adjoint ? UINT64_MAX : 0;
    }
    return weft_step_submit(context, &own->step);
}

// ---- Checks and staging

static wf_status check_array(wf_context *context, const wf_step *step, wf_array *const *arrays, int index)
{
    const wf_step_array *parameter = &step->arrays[index];
    wf_array *array = arrays[index];
    if (!parameter->name || !parameter->dtype || (unsigned)parameter->role > WF_ADDS)
        return weft_fail(context, WF_ERROR_ARGUMENT, "%s: array %d needs a name, a dtype and a role", step->name,
                         index);
    TRY(weft_check_argument(context, step->name, parameter->name, parameter->dtype, array));
    TRY(weft_check_usable(step->name, parameter->name, array, parameter->role == WF_WRITES ? NO_RANGE : array->range));
    if (parameter->role == WF_READS)
        return WF_OK;
    TRY(weft_check_writable(step->name, parameter->name, array, parameter->role == WF_ADDS));
    for (int k = 0; k < index; k++)
        if (step->arrays[k].role != WF_READS)
            TRY(weft_check_outputs_apart(step->name, step->arrays[k].name, arrays[k], parameter->name, array));
    return WF_OK;
}

static wf_status check_step(wf_context *context, const wf_step *step, wf_shape *grid, wf_array *const *arrays,
                            const void *values)
{
    TRY(context_status(context));
    if (!step || !step->name || !step->forward || step->array_count < 1 || step->array_count > WF_MAX_ARRAYS ||
        !step->arrays)
        return weft_fail(context, WF_ERROR_ARGUMENT,
                         "wf_run_step: a step needs a name, a forward function, and 1 to %d arrays", WF_MAX_ARRAYS);
    if (!arrays || (!values && step->values_size > 0))
        return weft_fail(context, WF_ERROR_ARGUMENT, "%s: the arrays or the values are NULL", step->name);
    TRY(weft_check_shape(context, step->name, grid, 1));
    for (int k = 0; k < step->array_count; k++)
        TRY(check_array(context, step, arrays, k));
    return WF_OK;
}

static bool needs_stand_in(const wf_step *step, wf_array *const *arrays, int index)
{
    bool is_overwritten = false;
    for (int k = 0; k < step->array_count && step->arrays[index].role == WF_READS; k++)
        is_overwritten |= step->arrays[k].role != WF_READS && arrays_meet(arrays[k], arrays[index]);
    return is_overwritten || !arrays[index]->is_packed;
}

static wf_array *stage(const wf_step *step, wf_array *array, int index)
{
    const wf_step_array *parameter = &step->arrays[index];
    wf_tape *tape = array->context->tape;
    // The copy back would be refused too, but after other outputs had changed.
    if (tape && tape->pauses > 0 && parameter->role != WF_READS && weft_tape_follows(tape, array))
        weft_refuse_paused_write(tape, &(struct step){.name = step->name}, &(struct operand){.name = parameter->name});
    return weft_stand_in(step->name, array, parameter->role == WF_READS || parameter->role == WF_UPDATES);
}

wf_status wf_run_step(wf_context *context, const wf_step *step, wf_shape grid, wf_array *const *arrays,
                      const void *values)
{
    TRY(check_step(context, step, &grid, arrays, values));
    for (int g = 0; g < grid.rank; g++)
        if (grid.extent[g] == 0)
            return WF_OK;
    wf_array *packed[WF_MAX_ARRAYS] = {0};
    const int count = step->array_count;
    for (int k = 0; k < count; k++)
        packed[k] = needs_stand_in(step, arrays, k) ? stage(step, arrays[k], k) : arrays[k];
    bool has_run = context->status == WF_OK && submit(context, step, grid, packed, values) == WF_OK;
    for (int k = 0; k < count; k++) {
        wf_role role = step->arrays[k].role;
        if (packed[k] == arrays[k])
            continue;
        bool is_lost = packed[k] && !range_is_empty(packed[k]->storage->ruined);
        if (has_run && role != WF_READS)
            is_lost =
                context->status != WF_OK || weft_array_copy(step->name, arrays[k], packed[k], role == WF_ADDS) != WF_OK;
        if (is_lost)
            weft_ruin(arrays[k], arrays[k]->range);
        wf_release(packed[k]);
    }
    return context->status;
}
