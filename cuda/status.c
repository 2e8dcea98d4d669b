// Waiting for the GPU, and what it has to say: errors of the driver, failures of threads, and printed lines.
#include "gpu.h"
#include "inspect/lines.h"

#include <inttypes.h>
#include <stdio.h>
#include <string.h>

wf_status weft_gpu_check(wf_context *context, const char *function, CUresult result)
{
    if (result == CUDA_SUCCESS)
        return WF_OK;
    return weft_fail(context, result == CUDA_ERROR_OUT_OF_MEMORY ? WF_ERROR_MEMORY : WF_ERROR_DEVICE,
                     "the GPU failed in %s: %s", function, weft_driver_message(&gpu_of(context)->driver, result));
}

wf_status weft_gpu_copy(wf_context *context, void *target, const void *source, size_t bytes, bool waits)
{
    struct gpu *gpu = gpu_of(context);
    weft_gpu_flush(context);
    TRY(DRIVER(context, MemcpyAsync, (CUdeviceptr)target, (CUdeviceptr)source, bytes, gpu->stream));
    return waits ? DRIVER(context, StreamSynchronize, gpu->stream) : WF_OK;
}

// ---- Printing

static void print_all(wf_context *context, const wf_cuda_status *status)
{
    size_t count = (size_t)smaller((int64_t)status->printed, WF_CUDA_PRINT_WORDS);
    uint64_t *words = count ? weft_allocate(context, count * sizeof *words) : NULL;
    struct vector list = {0};
    if (words && weft_gpu_copy(context, words, gpu_of(context)->status + 1, count * sizeof *words, true) == WF_OK)
        weft_list_lines(context, &list, words, count);
    weft_print_lines(context, &list);
    weft_free(context, words, count * sizeof *words);
    if (status->lost)
        printf("weft: %" PRIu64 " more lines did not fit in the GPU's buffer: call wf_sync more often\n", status->lost);
}

// ---- Failures

static void report_fault(wf_context *context, const wf_cuda_fault *found)
{
    struct launch launch = {.kernel = found->kernel, .grid_rank = found->grid_rank};
    memcpy(launch.grid, found->grid, sizeof launch.grid);
    if (!found->site) {
        weft_report(
            context, WF_ERROR_MEMORY,
            "%s: out of memory for what its threads keep for the adjoint: raise stack_bytes with wf_cuda_set_options",
            found->kernel->name);
    } else if (found->site->kind == WF_SITE_ACCESS) {
        weft_launch_race(context, &launch,
                         &(struct race){found->site, found->site->axis, found->extent, found->values[0], found->thread,
                                        found->values[1] / 2, found->values[1] % 2});
    } else {
        wf_fault fault = {found->site, {0}, {{found->values[0]}, {found->values[1]}}};
        for (int64_t rest = found->thread, a = WF_MAX_RANK - 1; a >= 0; rest /= found->grid[a--])
            fault.thread[a] = rest % found->grid[a];
        weft_launch_fault(context, &launch, &fault);
    }
}

void weft_gpu_wait(wf_context *context)
{
    struct gpu *gpu = gpu_of(context);
    if (weft_gpu_is_captured(context)) {
        weft_report(context, WF_ERROR_DEVICE, "the host cannot wait for the GPU while its stream is being captured");
        return;
    }
    weft_gpu_flush(context);
    wf_cuda_status status;
    if (DRIVER(context, StreamSynchronize, gpu->stream) != WF_OK) {
        weft_fail_since(context, context->settled_at + 1);
    } else if (*gpu->alert && weft_gpu_copy(context, &status, gpu->status, sizeof status, true) == WF_OK) {
        *gpu->alert = 0;
        print_all(context, &status);
        weft_gpu_zero(context, (char *[]){(char *)gpu->status, NULL}, &(int64_t){sizeof status});
        if (status.failed) {
            weft_fail_since(context, status.failed & BATCHED ? gpu->first_batched_at : status.failed);
            report_fault(context, &status.fault);
        }
    }
    context->settled_at = context->clock;
    gpu->first_batched_at = 0;
}
