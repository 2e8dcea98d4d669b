// Hand-written steps on a GPU. One with no CUDA function runs on the host, on copies of its arrays.
#include "gpu.h"

#include <string.h>

// Device memory that views lie in, and its copy. Views that overlap share one.
struct visit {
    char *begin, *end, *copy;
    bool is_written;
};

struct visits {
    struct visit at[2 * WF_MAX_ARRAYS];
    int count;
};

static void add_visit(struct visits *visits, char *begin, size_t bytes, bool is_written)
{
    if (!begin || !bytes)
        return;
    struct visit added = {begin, begin + bytes, NULL, is_written};
    for (int k = visits->count - 1; k >= 0; k--) {
        struct visit other = visits->at[k];
        if (other.begin >= added.end || added.begin >= other.end)
            continue;
        added =
            (struct visit){other.begin < added.begin ? other.begin : added.begin,
                           other.end > added.end ? other.end : added.end, NULL, other.is_written || added.is_written};
        visits->at[k] = visits->at[--visits->count];
    }
    visits->at[visits->count++] = added;
}

static void *copy_of(const struct visits *visits, char *address)
{
    for (const struct visit *visit = visits->at; visit < visits->at + visits->count; visit++)
        if (address >= visit->begin && address < visit->end)
            return visit->copy + (address - visit->begin);
    return address;
}

static wf_status call_on_copies(wf_context *context, const wf_step *step, bool is_adjoint, wf_call call,
                                struct visits *visits)
{
    weft_gpu_wait(context);
    TRY(context->status);
    for (struct visit *visit = visits->at; visit < visits->at + visits->count; visit++) {
        visit->copy = weft_allocate(context, (size_t)(visit->end - visit->begin));
        TRY(context->status);
        TRY(weft_gpu_copy(context, visit->copy, visit->begin, (size_t)(visit->end - visit->begin), true));
    }
    wf_view views[WF_MAX_ARRAYS];
    for (int k = 0; k < step->array_count; k++) {
        views[k] = call.arrays[k];
        views[k].data = copy_of(visits, views[k].data);
        views[k].gradient = copy_of(visits, views[k].gradient);
    }
    call.arrays = views;
    TRY(weft_cpu_device.call(context, step, is_adjoint, &call));
    for (const struct visit *visit = visits->at; visit < visits->at + visits->count; visit++)
        if (visit->is_written)
            TRY(weft_gpu_upload(context, visit->begin, visit->copy, (size_t)(visit->end - visit->begin)));
    return WF_OK;
}

static wf_status call_on_host(wf_context *context, const wf_step *step, bool is_adjoint, const wf_call *call)
{
    struct visits visits = {0};
    for (int k = 0; k < step->array_count; k++) {
        const wf_view *view = &call->arrays[k];
        size_t bytes = step->arrays[k].dtype->size;
        for (int a = 0; a < view->rank; a++)
            bytes *= (size_t)view->extent[a];
        add_visit(&visits, view->data, bytes, !is_adjoint && step->arrays[k].role != WF_READS);
        add_visit(&visits, view->gradient, bytes, true);
    }
    wf_status status = call_on_copies(context, step, is_adjoint, *call, &visits);
    for (int k = 0; k < visits.count; k++)
        weft_free(context, visits.at[k].copy, (size_t)(visits.at[k].end - visits.at[k].begin));
    return status;
}

wf_status weft_gpu_call(wf_context *context, const wf_step *step, bool is_adjoint, const wf_call *call)
{
    struct gpu *gpu = gpu_of(context);
    wf_step_function function = is_adjoint ? step->cuda_adjoint : step->cuda_forward;
    if (!function)
        return call_on_host(context, step, is_adjoint, call);
    weft_gpu_flush(context);
    wf_call queued = *call;
    queued.stream = gpu->stream;
    gpu->driver.CtxPushCurrent(gpu->primary);
    bool has_worked = function(&queued);
    gpu_leave(gpu, CUDA_SUCCESS);
    return has_worked ? WF_OK : WF_ERROR_KERNEL;
}
