// From a launcher's call to steps: checks, what each array's reach means, and the staging of views.
#include "launch/launch.h"
#include "tape/tape.h"

#include <inttypes.h>
#include <string.h>

struct request {
    wf_context *context;
    const wf_kernel *kernel;
    wf_shape grid;
    const void *values;
    int64_t threads;
    double cost;
    wf_reach reach[WF_MAX_ARRAYS];
};

static wf_status check_array(const struct request *request, int index, const wf_array *array)
{
    wf_context *context = request->context;
    const char *kernel = request->kernel->name;
    const wf_array_parameter *parameter = &request->kernel->arrays[index];
    if (!array)
        return weft_check_argument(context, kernel, parameter->name, parameter->dtype, NULL);
    const struct layout *layout = &array->layout;
    if (array->context != context || layout->dtype != parameter->dtype)
        TRY(weft_check_argument(context, kernel, parameter->name, parameter->dtype, array));
    if (layout->rank != parameter->rank)
        return weft_fail(context, WF_ERROR_ARGUMENT, "%s: '%s' must have rank %d, but has shape %s", kernel,
                         parameter->name, parameter->rank,
                         weft_tuple_text(layout->rank, wf_array_shape(array).extent).text);
    for (int a = 0; a < layout->rank; a++) {
        int64_t declared = request->reach[index].declared[a];
        if (declared != WF_ANY_EXTENT && declared != layout->axes[a].extent)
            return weft_fail(
                context, WF_ERROR_ARGUMENT, "%s: '%s' is declared with extent %" PRId64 " on axis %d, but has shape %s",
                kernel, parameter->name, declared, a, weft_tuple_text(layout->rank, wf_array_shape(array).extent).text);
    }
    return WF_OK;
}

// Whether the threads only add, and do not look at the running total.
static bool only_adds(const wf_kernel *kernel, int index)
{
    const wf_array_parameter *parameter = &kernel->arrays[index];
    return parameter->usage == WF_USE_ADD && !(parameter->traits & WF_ARRAY_SHARED) &&
           !(kernel->traits & WF_KERNEL_ORDERED);
}

static wf_status check_output(const struct request *request, wf_array *const *arrays, int index)
{
    const wf_kernel *kernel = request->kernel;
    wf_array *array = arrays[index];
    if (array->layout.may_repeat)
        TRY(weft_check_writable(kernel->name, kernel->arrays[index].name, array, only_adds(kernel, index)));
    for (int k = 0; k < index; k++)
        if (arrays[k]->storage == array->storage && kernel->arrays[k].usage != WF_USE_READ)
            TRY(weft_check_outputs_apart(kernel->name, kernel->arrays[k].name, arrays[k], kernel->arrays[index].name,
                                         array));
    return WF_OK;
}

static wf_status check_request(struct request *request, wf_array *const *arrays)
{
    wf_context *context = request->context;
    const wf_kernel *kernel = request->kernel;
    wf_shape *grid = &request->grid;
    TRY(weft_check_shape(context, kernel->name, grid, 1));
    if (grid->rank < kernel->rank)
        return weft_fail(context, WF_ERROR_ARGUMENT, "%s: the kernel uses wf_tid(%d), but the grid %s has rank %d",
                         kernel->name, kernel->rank - 1, weft_tuple_text(grid->rank, grid->extent).text, grid->rank);
    request->threads = 1;
    for (int g = 0; g < WF_MAX_RANK; g++) {
        if (g >= grid->rank)
            grid->extent[g] = 1;
        if (g < kernel->rank && grid->extent[g] > INT32_MAX)
            return weft_fail(
                context, WF_ERROR_ARGUMENT,
                "%s: axis %d of the grid %s is too long for wf_tid, which is an int: divide it among more axes",
                kernel->name, g, weft_tuple_text(grid->rank, grid->extent).text);
        request->threads *= grid->extent[g];
    }
    request->cost = kernel->describe(request->values, grid->extent, request->reach);
    for (int k = 0; k < kernel->array_count; k++) {
        TRY(check_array(request, k, arrays[k]));
        if (kernel->arrays[k].usage != WF_USE_READ)
            TRY(check_output(request, arrays, k));
    }
    return WF_OK;
}

static struct range bytes_of(const wf_array *array, struct range elements)
{
    int64_t size = (int64_t)array->layout.dtype->size;
    return (struct range){array->layout.offset + elements.begin * size, array->layout.offset + elements.end * size};
}

// Returns false for a race that is certain.
static bool describe_write(const struct request *request, struct launch *launch, int index, const struct box *threads,
                           struct footprint written)
{
    const wf_array_parameter *parameter = &request->kernel->arrays[index];
    struct operand *operand = &launch->step.operands[index];
    operand->write = bytes_of(operand->array, written.elements);
    if ((double)request->threads * (request->cost + 1) < (double)written.count)
        operand->flags |= OPERAND_SPARSE;
    if (parameter->usage == WF_USE_ADD)
        operand->flags |= OPERAND_ACCUMULATES;
    if (parameter->usage != WF_USE_WRITE)
        return true;
    enum ownership ownership = weft_ownership(parameter, &request->reach[index], threads, launch->grid_rank);
    launch->unproved |= ownership == OWNERSHIP_UNKNOWN ? bit(index) : 0;
    launch->exclusive |= ownership == OWNERSHIP_EXCLUSIVE ? bit(index) : 0;
    if ((parameter->traits & WF_ARRAY_ALWAYS_WRITES) && ownership != OWNERSHIP_UNKNOWN &&
        written.count == request->threads)
        operand->flags |= OPERAND_COMPLETE | (written.count == range_size(written.elements) ? OPERAND_SOLID : 0);
    operand->flags |= parameter->traits & WF_ARRAY_STREAMS ? OPERAND_STREAMS : 0;
    operand->flags |= parameter->traits & WF_ARRAY_REWRITES ? OPERAND_REWRITES : 0;
    return ownership != OWNERSHIP_SHARED;
}

// Treats each array as if it were packed. Returns the arrays with a certain race.
static uint64_t describe_operands(const struct request *request, struct launch *launch, wf_array *const *arrays)
{
    struct box threads = launch_threads(launch);
    uint64_t raced = 0;
    for (int k = 0; k < request->kernel->array_count; k++) {
        const wf_array_parameter *parameter = &request->kernel->arrays[k];
        const wf_reach *reach = &request->reach[k];
        struct operand *operand = step_use(&launch->step, k, parameter->name, arrays[k]);
        operand->depends_on = parameter->depends_on;
        operand->needed_for = parameter->needed_for;
        const int64_t *extent = arrays[k]->shape.extent;
        if (parameter->traits & WF_ARRAY_READS)
            operand->read = bytes_of(
                arrays[k], footprint_of(reach->read, parameter->rank, extent, &threads, launch->grid_rank).elements);
        if (parameter->usage != WF_USE_READ &&
            !describe_write(request, launch, k, &threads,
                            footprint_of(reach->write, parameter->rank, extent, &threads, launch->grid_rank)))
            raced |= bit(k);
    }
    return raced;
}

static struct launch *create_launch(const struct request *request, wf_array *const *arrays)
{
    const wf_kernel *kernel = request->kernel;
    struct launch *launch = weft_step_create(request->context, &weft_launch_type, kernel->name,
                                             sizeof *launch + kernel->values_size, kernel->array_count);
    if (!launch)
        return NULL;
    launch->step.is_launch = true;
    launch->step.observes = kernel->traits & WF_KERNEL_OBSERVES;
    launch->step.is_ordered = kernel->traits & (WF_KERNEL_REMEMBERS | WF_KERNEL_ORDERED);
    launch->kernel = kernel;
    launch->grid_rank = request->grid.rank;
    memcpy(launch->grid, request->grid.extent, sizeof launch->grid);
    launch->threads = request->threads;
    launch->cost = request->cost;
    launch->unproved = launch->exclusive = 0;
    if (kernel->values_size > 0)
        memcpy(launch->values, request->values, kernel->values_size);
    uint64_t raced = describe_operands(request, launch, arrays);
    if (!raced)
        return launch;
    weft_report(request->context, WF_ERROR_RACE,
                "%s:%d: %s: a race: several threads of the grid %s write the same element of '%s'", kernel->file,
                kernel->line, kernel->name, weft_tuple_text(launch->grid_rank, launch->grid).text,
                kernel->arrays[lowest(raced)].name);
    weft_step_destroy(request->context, &launch->step);
    return NULL;
}

// ---- Staging

// The arrays that are not packed, and the inputs that the launch would overwrite.
static uint64_t find_staged(const struct launch *launch)
{
    const struct operand *operands = launch->step.operands;
    uint64_t staged = 0;
    for (int k = 0; k < launch->step.operand_count; k++) {
        const wf_array *array = operands[k].array;
        if (!array->is_packed) {
            staged |= bit(k);
            continue;
        }
        for (int input = 0; !range_is_empty(operands[k].write) && input < launch->step.operand_count; input++)
            if (input != k && operands[input].array->storage == array->storage &&
                range_meets(operands[input].read, operands[k].write))
                staged |= bit(input);
    }
    return staged;
}

wf_array *weft_launch_view(const struct launch *launch, int index, bool written, wf_array *array)
{
    struct layout region = array->layout;
    weft_launch_narrow(&launch->step, index, written, &region);
    return weft_view_create(array, &region);
}

static wf_status copy_reach(const struct launch *launch, int index, bool is_back, wf_array *target, wf_array *source)
{
    wf_context *context = target->context;
    target = weft_launch_view(launch, index, is_back, target);
    source = weft_launch_view(launch, index, is_back, source);
    if (target && source)
        weft_array_copy(launch->kernel->name, target, source, is_back && only_adds(launch->kernel, index));
    wf_release(target);
    wf_release(source);
    return context->status;
}

wf_array *weft_launch_stand_in(const struct launch *launch, int index, wf_array *source)
{
    const wf_array *array = launch->step.operands[index].array;
    struct layout layout = weft_packed_layout(array->layout.dtype, wf_array_shape(array)), region = layout;
    weft_launch_narrow(&launch->step, index, false, &region);
    struct range reached = weft_layout_range(&region);
    wf_array *memory =
        wf_zeros(array->context, layout.dtype, WF_SHAPE(range_size(reached) / (int64_t)layout.dtype->size));
    layout.offset = -reached.begin;
    wf_array *stand_in = memory ? weft_view_create(memory, &layout) : NULL;
    wf_release(memory);
    if (stand_in && source)
        copy_reach(launch, index, false, stand_in, source);
    return stand_in;
}

static wf_status stage_in(const struct launch *launch, int index, wf_array **stand_in)
{
    const struct operand *operand = &launch->step.operands[index];
    bool is_overwritten = range_is_empty(operand->read) && (operand->flags & OPERAND_COMPLETE);
    *stand_in =
        weft_launch_stand_in(launch, index, is_overwritten || only_adds(launch->kernel, index) ? NULL : operand->array);
    return operand->array->context->status;
}

// Refuses now what a copy back would refuse later, when other outputs have changed.
static wf_status check_staged(const struct launch *launch, int index)
{
    const struct operand *operand = &launch->step.operands[index];
    wf_tape *tape = operand->array->context->tape;
    TRY(weft_check_usable(launch->kernel->name, operand->name, operand->array,
                          range_is_empty(operand->read) ? NO_RANGE : operand->array->range));
    if (tape && tape->pauses > 0 && !range_is_empty(operand->write) && weft_tape_follows(tape, operand->array))
        return weft_refuse_paused_write(tape, &launch->step, operand);
    return WF_OK;
}

static wf_status stage_all(const struct launch *launch, uint64_t staged, wf_array **arrays)
{
    for (int k = 0; k < launch->kernel->array_count; k++) {
        if (staged & bit(k)) {
            TRY(check_staged(launch, k));
            TRY(stage_in(launch, k, &arrays[k]));
        } else {
            arrays[k] = launch->step.operands[k].array;
        }
    }
    return WF_OK;
}

// `launch` is on the caller's arrays, and only describes the one that runs.
static void launch_staged(const struct request *request, const struct launch *launch, uint64_t staged)
{
    wf_context *context = request->context;
    const struct operand *operands = launch->step.operands;
    wf_array *arrays[WF_MAX_ARRAYS] = {0};
    struct launch *packed = stage_all(launch, staged, arrays) == WF_OK ? create_launch(request, arrays) : NULL;
    bool has_run = packed && weft_step_submit(context, &packed->step) == WF_OK;
    for (; staged; staged &= staged - 1) {
        int k = lowest(staged);
        if (!arrays[k])
            continue;
        if (!range_is_empty(operands[k].write)) {
            bool is_lost =
                has_run ? context->status != WF_OK || copy_reach(launch, k, true, operands[k].array, arrays[k]) != WF_OK
                        : !range_is_empty(arrays[k]->storage->ruined);
            if (is_lost)
                weft_ruin(operands[k].array, operands[k].array->range);
        }
        wf_release(arrays[k]);
    }
}

struct launch *weft_launch_like(const struct launch *launch, wf_array *const *arrays)
{
    struct request request = {arrays[0]->context, launch->kernel, launch_grid(launch, launch->grid_rank),
                              .values = launch->values};
    return check_request(&request, arrays) == WF_OK ? create_launch(&request, arrays) : NULL;
}

wf_status wf_launch(wf_context *context, const wf_kernel *kernel, wf_shape grid, wf_array *const *arrays,
                    const void *values)
{
    TRY(context_status(context));
    if (!kernel || (!arrays && kernel->array_count > 0) || (!values && kernel->values_size > 0))
        return weft_fail(context, WF_ERROR_ARGUMENT, "wf_launch: the kernel, its arrays or its values are NULL");
    struct request request;
    request.context = context;
    request.kernel = kernel;
    request.grid = grid;
    request.values = values;
    TRY(check_request(&request, arrays));
    if (request.threads == 0)
        return WF_OK;
    struct launch *launch = create_launch(&request, arrays);
    if (!launch)
        return context->status;
    uint64_t staged = find_staged(launch);
    if (!staged)
        return weft_step_submit(context, &launch->step);
    launch_staged(&request, launch, staged);
    weft_step_destroy(context, &launch->step);
    return context->status;
}
