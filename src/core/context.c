// Opening and closing contexts, and reporting their errors.
#include "core/context.h"

#include "array/lease.h"
#include "tape/tape.h"

#include <inttypes.h>
#include <math.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static void print_error(wf_status status, const char *message, void *user)
{
    (void)status;
    (void)user;
    fprintf(stderr, "weft: %s\n", message);
}

void weft_report(wf_context *context, wf_status status, const char *format, ...)
{
    if (context->status != WF_OK)
        return;
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(context->message, sizeof context->message, format, arguments);
    va_end(arguments);
    context->status = status;
    if (context->peers)
        context->peers->alarm(context->peers);
    if (context->handler)
        context->handler(status, context->message, context->handler_user);
}

struct tuple_text weft_tuple_text(int count, const int64_t *numbers)
{
    struct tuple_text tuple = {"("};
    size_t used = 1;
    for (int i = 0; i < count; i++)
        used += (size_t)snprintf(tuple.text + used, sizeof tuple.text - used, "%s%" PRId64, i ? ", " : "", numbers[i]);
    tuple.text[used] = ')';
    return tuple;
}

struct tuple_text weft_point_text(int rank, const int64_t *extent, int64_t position)
{
    int64_t point[WF_MAX_RANK];
    for (int a = rank - 1; a >= 0; a--) {
        point[a] = position % extent[a];
        position /= extent[a];
    }
    return weft_tuple_text(rank, point);
}

struct real_text weft_real_text(double value, wf_scalar type)
{
    struct real_text real = {"nan"};
    for (int digits = 6; digits <= 17 && !isnan(value); digits++) {
        snprintf(real.text, sizeof real.text, "%.*g", digits, value);
        if ((type == WF_SCALAR_F64 ? strtod(real.text, NULL) : strtof(real.text, NULL)) == value)
            break;
    }
    return real;
}

static void open_device(wf_context *context, const char *name)
{
    if (weft_inspection_from_environment(context) != WF_OK || weft_cpu_device.open(context) != WF_OK)
        return;
    context->device = &weft_cpu_device;
    if (weft_open_remote(context, name) == WF_OK)
        return;
    weft_cpu_device.close(context);
    context->device = NULL;
}

wf_context *wf_context_create(const char *device)
{
    wf_context *context = weft_system_allocate(sizeof *context);
    if (!context) {
        print_error(WF_ERROR_MEMORY, wf_error(NULL), NULL);
        return NULL;
    }
    const char *room = getenv("WEFT_TAPE_ROOM");
    *context = (wf_context){.handler = print_error, .tape_room = room ? larger(strtoll(room, NULL, 10), 0) : 0};
    list_clear(&context->arrays);
    list_clear(&context->tapes);
    list_clear(&context->marked);
    list_clear(&context->wrappings);
    const char *report_path = getenv("WEFT_REPORT");
    bool is_reported = report_path && *report_path;
    context->report_path = is_reported ? strdup(report_path) : NULL;
    if (is_reported && !context->report_path)
        weft_report(context, WF_ERROR_MEMORY, "WEFT_REPORT: out of memory");
    open_device(context, device);
    return context;
}

void wf_context_destroy(wf_context *context)
{
    if (!context)
        return;
    if (context->peers)
        context->peers->leave(context->peers);
    while (!list_is_empty(&context->tapes))
        wf_tape_destroy(LINKED(context->tapes.next, wf_tape, link));
    while (!list_is_empty(&context->arrays))
        wf_release(LINKED(context->arrays.next, wf_array, link));
    if (__atomic_load_n(&context->leases, __ATOMIC_RELAXED) > 0)
        wf_context_trim(context);
    weft_context_let_go(context);
}

void weft_context_let_go(wf_context *context)
{
    if (__atomic_fetch_sub(&context->leases, 1, __ATOMIC_ACQ_REL) > 0)
        return;
    weft_collect_leases(context);
    if (context->remote)
        context->device->close(context);
    if (context->device)
        context->device->close(context);
    wf_context_trim(context);
    free(context->report_path);
    free(context);
}

wf_status wf_sync(wf_context *context)
{
    if (context && context->remote)
        context->remote->wait(context);
    return context_status(context);
}

const char *wf_error(const wf_context *context)
{
    return context ? context->message : "the context is NULL, as it is when there is no memory to create one";
}

void wf_clear_error(wf_context *context)
{
    if (!context || !context->device)
        return;
    context->status = WF_OK;
    context->message[0] = '\0';
}

void wf_set_error_handler(wf_context *context, wf_error_handler handler, void *user)
{
    if (!context)
        return;
    context->handler = handler;
    context->handler_user = user;
}

wf_memory_stats wf_context_memory(const wf_context *context)
{
    if (!context)
        return (wf_memory_stats){0};
    wf_memory_stats host = context->pool.stats, remote = context->remote_stats;
    return (wf_memory_stats){host.used_bytes + remote.used_bytes, host.peak_bytes + remote.peak_bytes,
                             host.idle_bytes + remote.idle_bytes};
}
