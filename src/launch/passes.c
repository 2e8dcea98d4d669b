// A launch's forward run and its adjoint, as calls to the device.
#include "inspect/finite.h"
#include "launch/launch.h"

#include <inttypes.h>
#include <stdio.h>
#include <string.h>

void weft_launch_narrow(const struct step *step, int array, bool written, struct layout *region)
{
    const struct launch *launch = (const struct launch *)step;
    const wf_array_parameter *parameter = &launch->kernel->arrays[array];
    wf_reach reach[WF_MAX_ARRAYS];
    launch->kernel->describe(launch->values, launch->grid, reach);
    struct box threads = launch_threads(launch);
    for (int a = 0; a < region->rank; a++) {
        struct range span = NO_RANGE;
        int64_t extent = region->axes[a].extent;
        if (parameter->usage != WF_USE_READ)
            span = index_span(&reach[array].write[a], &threads, launch->grid_rank, extent);
        if (!written && (parameter->traits & WF_ARRAY_READS))
            span = range_hull(span, index_span(&reach[array].read[a], &threads, launch->grid_rank, extent));
        weft_layout_slice(region, a, span.begin, range_size(span), 1);
    }
}

wf_status weft_launch_save(wf_context *context, const struct launch *launch, int array, int64_t element)
{
    const wf_array *written = launch->step.operands[array].array;
    int64_t size = (int64_t)written->layout.dtype->size;
    return weft_buffer_save(context, written->storage->buffer, written->layout.offset + element * size, size);
}

static void format_value(char *text, size_t size, const wf_fault *fault, int index)
{
    wf_scalar type = fault->site->value_type;
    if (scalar_is_real(type))
        snprintf(text, size, "%.*g", type == WF_SCALAR_F64 ? 17 : 9, fault->values[index].real);
    else if (type == WF_SCALAR_U64)
        snprintf(text, size, "%" PRIu64, (uint64_t)fault->values[index].integer);
    else
        snprintf(text, size, "%" PRId64, fault->values[index].integer);
}

wf_status weft_launch_fault(wf_context *context, const struct launch *launch, const wf_fault *fault)
{
    const wf_site *site = fault->site;
    const char *kernel = launch->kernel->name;
    if (!site)
        return weft_fail(context, WF_ERROR_MEMORY, "%s: out of memory for the threads' own variables and stacks",
                         kernel);
    int count = site->kind == WF_SITE_INDEX ? 2 : site->value_count;
    char values[WF_MAX_REPORTED][32] = {""};
    for (int i = 0; i < count; i++)
        format_value(values[i], sizeof values[i], fault, i);
    struct tuple_text thread = weft_tuple_text(launch->grid_rank, fault->thread);
    if (site->kind == WF_SITE_INDEX)
        return weft_fail(context, WF_ERROR_KERNEL,
                         "%s:%d: %s: index %s is out of range for axis %d of '%s', of extent %s, in thread %s",
                         site->file, site->line, kernel, values[0], site->axis, site->text, values[1], thread.text);
    return weft_fail(context, WF_ERROR_KERNEL, "%s:%d: %s: %s%s%s%s%s, in thread %s", site->file, site->line, kernel,
                     site->text, count > 0 ? ": " : "", values[0], count > 1 ? " and " : "", values[1], thread.text);
}

// Member by member, for the same reason as in step_use.
static void start_call(struct launch_call *call, const struct launch *launch, enum launch_pass pass,
                       wf_argument *arguments)
{
    call->launch = launch;
    call->pass = pass;
    call->path = WF_PATH_FAST;
    call->arguments = arguments;
    call->gradients = call->sums = call->blank = call->aliased = call->checked = call->journaled = 0;
    call->is_serial = call->has_begun = false;
    call->memory = NULL;
    call->remembered = NULL;
}

void weft_launch_race(wf_context *context, const struct launch *launch, const struct race *race)
{
    const wf_array_parameter *parameter = &launch->kernel->arrays[race->array];
    bool knows_other = race->first != race->thread;
    weft_report(context, WF_ERROR_RACE, "%s:%d: %s: a race: thread %s %s element %s of '%s', which %s%s %s",
                race->site->file, race->site->line, launch->kernel->name,
                weft_point_text(launch->grid_rank, launch->grid, race->thread).text, race->writes ? "writes" : "reads",
                weft_point_text(parameter->rank, race->extent, race->element).text, parameter->name,
                knows_other ? "thread " : "another thread",
                knows_other ? weft_point_text(launch->grid_rank, launch->grid, race->first).text : "",
                race->writes ? "also uses" : "writes");
}

static wf_status call_device(wf_context *context, struct launch_call *call)
{
    return context->inspection.search ? weft_launch_traced(context, call) : context->device->launch(context, call);
}

static void set_extents(wf_argument *argument, const wf_array *array)
{
    memcpy(argument->extent, array->shape.extent, sizeof argument->extent);
}

// Whether the device can be left to zero a blank buffer, which it does on the threads that will use it.
static bool fills_buffer(const wf_array *array, const struct buffer *buffer)
{
    return buffer->is_blank && array->layout.offset == 0 && array->range.end == buffer->size;
}

// ---- Min and max. A step's notes hold the written range of each such target before and after, then what it remembers.

static uint64_t extreme_targets(const struct launch *launch)
{
    uint64_t extremes = 0;
    for (uint64_t rest = launch->step.has_adjoint ? launch->step.targets : 0; rest; rest &= rest - 1)
        if (launch->kernel->arrays[lowest(rest)].usage >= WF_USE_MIN)
            extremes |= bit(lowest(rest));
    return extremes;
}

static size_t snapshot_size(const struct operand *operand)
{
    return ((size_t)range_size(operand->write) + POOL_ALIGNMENT - 1) / POOL_ALIGNMENT * POOL_ALIGNMENT;
}

// Where the snapshots of an array begin, or with WF_MAX_ARRAYS where all end.
static size_t snapshots_at(const struct launch *launch, uint64_t extremes, int array)
{
    size_t offset = 0;
    for (; extremes && lowest(extremes) < array; extremes &= extremes - 1)
        offset += 2 * snapshot_size(&launch->step.operands[lowest(extremes)]);
    return offset;
}

static char *snapshot(const struct launch *launch, uint64_t extremes, int array, bool is_after)
{
    return launch->step.notes.bytes + snapshots_at(launch, extremes, array) +
           (is_after ? snapshot_size(&launch->step.operands[array]) : 0);
}

const char *weft_launch_old_extremes(const struct launch *launch, int array)
{
    uint64_t extremes = extreme_targets(launch);
    return (extremes & bit(array)) && launch->step.notes.bytes ? snapshot(launch, extremes, array, false) : NULL;
}

static const int64_t *remembered_by(const struct launch *launch, int64_t *count)
{
    const struct vector *notes = &launch->step.notes;
    size_t snapshots = snapshots_at(launch, extreme_targets(launch), WF_MAX_ARRAYS);
    if (notes->size <= snapshots)
        return NULL;
    *count = (int64_t)((notes->size - snapshots) / sizeof(int64_t)) - launch->threads;
    return (const int64_t *)(notes->bytes + snapshots);
}

const int64_t *weft_launch_recall(wf_context *context, const struct launch *launch, struct vector *fetched,
                                  int64_t *count)
{
    const int64_t *starts = launch->kernel->traits & WF_KERNEL_REMEMBERS ? remembered_by(launch, count) : NULL;
    if (!starts || !context->remote)
        return starts;
    context->remote->recall(context, starts, (size_t)(*count + launch->threads) * sizeof *starts, launch->threads,
                            fetched);
    *count = (int64_t)(fetched->size / sizeof *starts) - launch->threads;
    return (const int64_t *)fetched->bytes;
}

static void take_snapshots(wf_context *context, const struct launch *launch, uint64_t extremes,
                           const struct step_call *call, bool is_after)
{
    for (uint64_t rest = extremes; rest; rest &= rest - 1) {
        struct range write = launch->step.operands[lowest(rest)].write;
        weft_transfer_bytes(context, snapshot(launch, extremes, lowest(rest), is_after),
                            call->bindings[lowest(rest)].data->bytes + write.begin,
                            (struct range){0, range_size(write)});
    }
}

// Each tied contribution gets an equal share, and the old value's stays in the gradient.
static wf_status run_with_ties(wf_context *context, struct launch_call *adjoint, uint64_t extremes,
                               struct buffer *shares)
{
    const struct launch *launch = adjoint->launch;
    struct launch_call count;
    start_call(&count, launch, PASS_COUNT_TIES, adjoint->arguments);
    count.remembered = adjoint->remembered;
    count.gradients = count.sums = extremes & adjoint->gradients;
    count.is_serial = adjoint->is_serial;
    struct ties ties[WF_MAX_ARRAYS];
    for (uint64_t rest = count.sums; rest; rest &= rest - 1) {
        int k = lowest(rest);
        const struct operand *operand = &launch->step.operands[k];
        wf_argument *argument = &adjoint->arguments[k];
        int64_t skipped = operand->write.begin - operand->array->layout.offset;
        wf_dtype dtype = operand->array->layout.dtype;
        ties[k] = (struct ties){dtype,
                                range_size(operand->write) / (int64_t)dtype->size,
                                snapshot(launch, extremes, k, false),
                                snapshot(launch, extremes, k, true),
                                argument->gradient + skipped,
                                buffer_contents(context, shares) + snapshots_at(launch, extremes, k) / 2};
        argument->result = ties[k].after - skipped;
        argument->gradient = argument->gradient_sum = ties[k].shares - skipped;
    }
    TRY(context->device->launch(context, &count));
    for (uint64_t rest = count.sums; rest; rest &= rest - 1)
        context->device->share_ties(context, &ties[lowest(rest)]);
    return call_device(context, adjoint);
}

// ---- Forward

// Returns the arrays whose blank buffers the launch itself fills.
static uint64_t bind_forward(wf_context *context, struct launch_call *forward, const struct step_call *call)
{
    const struct launch *launch = forward->launch;
    uint64_t filled = 0;
    for (int k = 0; k < launch->step.operand_count; k++) {
        const wf_array_parameter *parameter = &launch->kernel->arrays[k];
        const struct operand *operand = &launch->step.operands[k];
        const struct binding *binding = &call->bindings[k];
        if (parameter->usage >= WF_USE_ADD && !(parameter->traits & WF_ARRAY_SHARED))
            forward->sums |= bit(k);
        if (parameter->usage == WF_USE_ADD && (forward->sums & bit(k)) && fills_buffer(operand->array, binding->data) &&
            range_size(operand->write) == binding->data->size)
            forward->blank |= bit(k);
        else if (!range_is_empty(operand->read) || !operand_replaces_all(operand))
            buffer_contents(context, binding->source);
        filled |= binding->data->is_blank ? bit(k) : 0;
        int64_t offset = operand->array->layout.offset;
        forward->arguments[k].data = binding->data->bytes + offset;
        forward->arguments[k].source = binding->source->bytes + offset;
        set_extents(&forward->arguments[k], operand->array);
    }
    return filled;
}

static wf_status run_forward(wf_context *context, struct step *step, struct step_call *call)
{
    const struct launch *launch = (const struct launch *)step;
    wf_argument arguments[WF_MAX_ARRAYS];
    struct launch_call forward;
    start_call(&forward, launch, PASS_FORWARD, arguments);
    forward.journaled = call->journaled;
    bool is_checked = (call->is_recorded || (context->inspection.checks & WF_CHECK_RACES)) && !call->is_repeated;
    forward.checked = is_checked ? launch->unproved : 0;
    bool is_watched = forward.checked || forward.journaled ||
                      (call->is_recorded && (launch->unproved || step->may_journal) && step_minds_order(step));
    bool is_careful = context->has_careful_duals && (launch->kernel->traits & WF_KERNEL_DUAL);
    forward.path = is_watched || is_careful ? WF_PATH_GENERAL : context->path;
    forward.is_serial = is_watched || (launch->kernel->traits & WF_KERNEL_ORDERED) || call->is_in_order;
    if ((launch->kernel->traits & WF_KERNEL_REMEMBERS) ? call->is_recorded : step->has_adjoint && context->remote)
        forward.memory = &step->notes;
    uint64_t filled = bind_forward(context, &forward, call), extremes = extreme_targets(launch);
    if (extremes) {
        if (!weft_notes_extend(context, &step->notes, snapshots_at(launch, extremes, WF_MAX_ARRAYS)))
            return WF_ERROR_MEMORY;
        take_snapshots(context, launch, extremes, call, false);
    }
    wf_status status = call_device(context, &forward);
    for (; forward.has_begun && filled; filled &= filled - 1)
        call->bindings[lowest(filled)].data->is_blank = false;
    call->failed_midway = status != WF_OK && forward.has_begun;
    if (status == WF_OK && extremes)
        take_snapshots(context, launch, extremes, call, true);
    return status;
}

// ---- Backward

// Whether an input's gradient is also summed into through an output, or through an earlier input.
static bool is_aliased(const struct launch_call *adjoint, int input)
{
    const struct launch *launch = adjoint->launch;
    const struct operand *operands = launch->step.operands;
    for (uint64_t rest = adjoint->gradients & ~bit(input); rest; rest &= rest - 1) {
        int k = lowest(rest);
        if (operands[k].slot == operands[input].slot && range_meets(operands[k].read, operands[input].read) &&
            (k < input || launch->kernel->arrays[k].usage != WF_USE_READ))
            return true;
    }
    return false;
}

static void bind_gradient(wf_context *context, struct launch_call *adjoint, int index, struct buffer *gradient)
{
    const struct launch *launch = adjoint->launch;
    const wf_array_parameter *parameter = &launch->kernel->arrays[index];
    const wf_array *array = launch->step.operands[index].array;
    if (parameter->usage <= WF_USE_WRITE && (parameter->traits & WF_ARRAY_READS)) {
        // Threads may share what none of them writes, and no proof says which elements those are.
        adjoint->is_serial |= (launch->unproved & bit(index)) != 0;
        adjoint->sums |= bit(index) & ~launch->exclusive;
    }
    if (parameter->usage == WF_USE_READ && is_aliased(adjoint, index)) {
        adjoint->aliased |= bit(index);
    } else if (parameter->usage == WF_USE_READ && fills_buffer(array, gradient)) {
        adjoint->blank |= bit(index);
        gradient->is_blank = false;
    }
    adjoint->arguments[index].gradient = adjoint->arguments[index].gradient_sum =
        gradient->bytes + array->layout.offset;
    buffer_contents(context, gradient);
}

static wf_status run_adjoint(wf_context *context, struct step *step, struct step_call *call)
{
    const struct launch *launch = (const struct launch *)step;
    const wf_kernel *kernel = launch->kernel;
    const wf_gap *gap = &kernel->adjoint_gap;
    if (gap->arrays & call->gradients)
        return weft_fail(context, WF_ERROR_TAPE, "%s:%d: %s has no adjoint: %s", gap->file, gap->line, kernel->name,
                         gap->reason);
    wf_argument arguments[WF_MAX_ARRAYS];
    struct launch_call adjoint;
    start_call(&adjoint, launch, PASS_ADJOINT, arguments);
    adjoint.path = call->path;
    adjoint.gradients = call->gradients;
    for (int k = 0; k < step->operand_count; k++) {
        const wf_array *array = step->operands[k].array;
        struct buffer *old = call->bindings[k].data;
        arguments[k].source = arguments[k].data = old ? buffer_contents(context, old) + array->layout.offset : NULL;
        arguments[k].result = arguments[k].gradient = arguments[k].gradient_sum = NULL;
        set_extents(&arguments[k], array);
        if (call->gradients & bit(k))
            bind_gradient(context, &adjoint, k, call->bindings[k].gradient);
    }
    uint64_t extremes = extreme_targets(launch);
    size_t snapshots = snapshots_at(launch, extremes, WF_MAX_ARRAYS);
    adjoint.remembered = remembered_by(launch, &(int64_t){0});
    if (!(extremes & call->gradients))
        return call_device(context, &adjoint);
    struct buffer *shares = weft_buffer_create(context, (int64_t)snapshots / 2, NULL);
    wf_status status = shares ? run_with_ties(context, &adjoint, extremes, shares) : WF_ERROR_MEMORY;
    weft_buffer_retire(context, shares);
    return status;
}

const struct step_type weft_launch_type = {.run = run_forward,
                                           .adjoint = run_adjoint,
                                           .cuts_solids = true,
                                           .narrow = weft_launch_narrow,
                                           .dual = weft_launch_dual};
