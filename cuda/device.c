// Opening and closing a GPU, and its settings.
#include "gpu.h"

#include <stdlib.h>
#include <string.h>

enum { MOST_GPUS = 64 };

static void close_gpu(wf_context *context)
{
    struct gpu *gpu = gpu_of(context);
    if (gpu->alert)
        weft_gpu_wait(context);
    weft_gpu_close_queue(context);
    weft_gpu_forget_tables(context, NULL, SIZE_MAX);
    weft_gpu_close_pool(context);
    if (gpu->status)
        QUIETLY(gpu, MemFree, (CUdeviceptr)gpu->status);
    if (gpu->alert)
        QUIETLY(gpu, MemFreeHost, (void *)gpu->alert);
    if (gpu->own_stream)
        QUIETLY(gpu, StreamDestroy, gpu->own_stream);
    if (gpu->capturing_stream)
        QUIETLY(gpu, StreamDestroy, gpu->capturing_stream);
    if (gpu->primary)
        gpu->driver.DevicePrimaryCtxRelease(gpu->device);
    weft_free(context, gpu, sizeof *gpu);
    context->remote_state = NULL;
    context->remote = NULL;
    context->zeroes_at_once = false;
    context->device = &weft_cpu_device;
}

// Products in adjoints are always careful about zero, so no backward pass has to be run again.
static bool finds_nan(wf_context *context, struct place place)
{
    (void)context, (void)place;
    return false;
}

static int64_t available(wf_context *context)
{
    struct gpu *gpu = gpu_of(context);
    size_t unused = 0, total = 0;
    if (weft_gpu_is_captured(context) || QUIETLY(gpu, MemGetInfo, &unused, &total) != CUDA_SUCCESS)
        unused = gpu->description.memory_bytes - context->remote_stats.used_bytes - context->remote_stats.idle_bytes;
    return (int64_t)unused;
}

static const struct device device = {.close = close_gpu,
                                     .transfer = weft_gpu_transfer,
                                     .finds_nan = finds_nan,
                                     .share_ties = weft_gpu_share_ties,
                                     .launch = weft_gpu_launch,
                                     .evaluate = weft_gpu_evaluate,
                                     .call = weft_gpu_call};

static const struct remote remote = {.allocate = weft_gpu_allocate,
                                     .free = weft_gpu_free,
                                     .trim = weft_gpu_trim,
                                     .available = available,
                                     .wait = weft_gpu_wait,
                                     .begin_batch = weft_gpu_begin_batch,
                                     .end_batch = weft_gpu_end_batch,
                                     .reaches = weft_gpu_reaches,
                                     .unwrap = weft_gpu_unwrap,
                                     .forget_tables = weft_gpu_forget_tables,
                                     .recall = weft_gpu_recall,
                                     .patch = weft_gpu_patch,
                                     .descend = weft_gpu_descend};

static wf_status choose_gpu(wf_context *context, const char *name)
{
    struct gpu *gpu = gpu_of(context);
    const char *number = name + strlen("cuda");
    number += number[0] == ':' && number[1];
    if (number[strspn(number, "0123456789")] || (*number && number[-1] != ':'))
        return weft_fail(context, WF_ERROR_DEVICE,
                         "the device '%s' is unknown: a GPU is 'cuda', or 'cuda:' and a number", name);
    const char *reason = weft_driver_load(&gpu->driver);
    if (reason)
        return weft_fail(context, WF_ERROR_DEVICE, "the device '%s' is not available: %s", name, reason);
    wf_cuda_device devices[MOST_GPUS];
    long ordinal = strtol(number, NULL, 10), count = smaller(wf_cuda_devices(devices, MOST_GPUS), MOST_GPUS);
    if (ordinal >= count)
        return weft_fail(context, WF_ERROR_DEVICE, "the device '%s' is not available: the driver finds %ld GPU%s", name,
                         count, count == 1 ? "" : "s");
    gpu->description = devices[ordinal];
    context->remote_number = (int)ordinal;
    TRY(weft_gpu_check(context, "cuDeviceGet", gpu->driver.DeviceGet(&gpu->device, (int)ordinal)));
    return weft_gpu_check(context, "cuDevicePrimaryCtxRetain",
                          gpu->driver.DevicePrimaryCtxRetain(&gpu->primary, gpu->device));
}

// The stream is a blocking one, so that it waits for a program's plain cudaMemcpy into memory that it wraps.
static wf_status start_gpu(wf_context *context)
{
    struct gpu *gpu = gpu_of(context);
    TRY(DRIVER(context, StreamCreate, &gpu->own_stream, CU_STREAM_DEFAULT));
    gpu->stream = gpu->own_stream;
    TRY(DRIVER(context, StreamCreate, &gpu->capturing_stream, CU_STREAM_NON_BLOCKING));
    TRY(DRIVER(context, MemAlloc, (CUdeviceptr *)&gpu->status,
               sizeof *gpu->status + WF_CUDA_PRINT_WORDS * sizeof(uint64_t)));
    TRY(DRIVER(context, MemHostAlloc, (void **)&gpu->alert, sizeof *gpu->alert, CU_MEMHOSTALLOC_DEVICEMAP));
    *gpu->alert = 0;
    weft_gpu_zero(context, (char *[]){(char *)gpu->status, NULL}, &(int64_t){sizeof *gpu->status});
    return context->status;
}

wf_status weft_cuda_open(wf_context *context, const char *name)
{
    struct gpu *gpu = context->remote_state = weft_allocate(context, sizeof *gpu);
    if (!gpu)
        return WF_ERROR_MEMORY;
    memset(gpu, 0, sizeof *gpu);
    list_clear(&gpu->mirrors);
    if (choose_gpu(context, name) != WF_OK || start_gpu(context) != WF_OK) {
        close_gpu(context);
        return context->status;
    }
    context->device = &device;
    context->remote = &remote;
    return WF_OK;
}

wf_status weft_gpu_require(wf_context *context, const char *function)
{
    TRY(context_status(context));
    return context->remote ? WF_OK : weft_fail(context, WF_ERROR_DEVICE, "%s: the context is not on a GPU", function);
}

// Once the caller has the stream it may capture it, and a graph can repeat only the work that was queued.
void *wf_cuda_stream(wf_context *context)
{
    if (!context || !context->remote)
        return NULL;
    weft_zero_at_once(context);
    return gpu_of(context)->stream;
}

wf_status wf_cuda_set_stream(wf_context *context, void *stream)
{
    TRY(weft_gpu_require(context, "wf_cuda_set_stream"));
    weft_zero_at_once(context);
    if (stream != gpu_of(context)->stream)
        weft_gpu_wait(context);
    gpu_of(context)->stream = stream;
    return context->status;
}

wf_status wf_cuda_set_options(wf_context *context, const wf_cuda_options *options)
{
    TRY(weft_gpu_require(context, "wf_cuda_set_options"));
    if (options && options->max_blocks < 0)
        return weft_fail(context, WF_ERROR_ARGUMENT, "wf_cuda_set_options: max_blocks is %d, which is negative",
                         options->max_blocks);
    gpu_of(context)->options = options ? *options : (wf_cuda_options){0};
    return WF_OK;
}
