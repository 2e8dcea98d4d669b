// A GPU's memory. All work is on one stream, so a block can be handed out again as soon as it is freed.
//
// The idle block with the lowest address goes first. So a replay soon meets the addresses of an earlier one, whatever
// the order in which blocks came back, and can use its graph.
#include "gpu.h"

#include <string.h>

// Pinned or managed memory that an array wraps.
struct owned {
    void *memory;
    bool is_pinned;
};

static int class_for(size_t bytes)
{
    return weft_size_class(bytes > REMOTE_LEAST_BLOCK ? bytes : REMOTE_LEAST_BLOCK);
}

static void shelve(struct shelf *shelf, uintptr_t block)
{
    uintptr_t *heap = (uintptr_t *)shelf->heap.bytes;
    size_t at = shelf->idle++;
    for (; at > 0 && heap[(at - 1) / 2] > block; at = (at - 1) / 2)
        heap[at] = heap[(at - 1) / 2];
    heap[at] = block;
}

static uintptr_t take_lowest(struct shelf *shelf)
{
    uintptr_t *heap = (uintptr_t *)shelf->heap.bytes, lowest = heap[0], last = heap[--shelf->idle];
    size_t at = 0;
    for (size_t child = 1; child < shelf->idle; at = child, child = 2 * at + 1) {
        child += child + 1 < shelf->idle && heap[child + 1] < heap[child];
        if (heap[child] > last)
            break;
        heap[at] = heap[child];
    }
    heap[at] = last;
    return lowest;
}

void weft_gpu_trim(wf_context *context)
{
    struct gpu *gpu = gpu_of(context);
    if (context->remote_stats.idle_bytes == 0 || weft_gpu_is_captured(context))
        return;
    weft_gpu_flush(context);
    QUIETLY(gpu, StreamSynchronize, gpu->stream);
    for (struct shelf *shelf = gpu->shelves; shelf < gpu->shelves + POOL_CLASSES; shelf++)
        for (; shelf->idle > 0; shelf->heap.size -= sizeof(uintptr_t))
            QUIETLY(gpu, MemFree, take_lowest(shelf));
    context->remote_stats.idle_bytes = 0;
}

// A capture of the caller's would otherwise forbid it.
static CUresult allocate_anew(struct gpu *gpu, CUdeviceptr *block, size_t size)
{
    CUstreamCaptureMode mode = CU_STREAM_CAPTURE_MODE_RELAXED;
    gpu->driver.ThreadExchangeStreamCaptureMode(&mode);
    CUresult result = QUIETLY(gpu, MemAlloc, block, size);
    gpu->driver.ThreadExchangeStreamCaptureMode(&mode);
    return result;
}

static CUdeviceptr miss(wf_context *context, size_t bytes)
{
    struct gpu *gpu = gpu_of(context);
    CUdeviceptr block = 0;
    CUresult result = CUDA_ERROR_OUT_OF_MEMORY;
    for (int tries = 0; tries < 2 && result == CUDA_ERROR_OUT_OF_MEMORY && bytes <= gpu->description.memory_bytes;
         tries++) {
        if (tries > 0)
            weft_gpu_trim(context);
        result = allocate_anew(gpu, &block, weft_class_size(class_for(bytes)));
    }
    if (result == CUDA_ERROR_OUT_OF_MEMORY)
        weft_report(context, WF_ERROR_MEMORY,
                    "out of memory on the GPU: cannot allocate %zu bytes, with %zu of its %zu in use", bytes,
                    context->remote_stats.used_bytes, gpu->description.memory_bytes);
    if (weft_gpu_check(context, "cuMemAlloc", result) != WF_OK)
        return 0;
    if (weft_vector_extend(context, &gpu->shelves[class_for(bytes)].heap, sizeof(uintptr_t)))
        return block;
    QUIETLY(gpu, MemFree, block);
    return 0;
}

void *weft_gpu_allocate(wf_context *context, size_t bytes)
{
    struct gpu *gpu = gpu_of(context);
    wf_memory_stats *stats = &context->remote_stats;
    struct shelf *shelf = bytes <= gpu->description.memory_bytes ? &gpu->shelves[class_for(bytes)] : NULL;
    bool is_at_hand = shelf && shelf->idle > 0;
    CUdeviceptr block = is_at_hand ? take_lowest(shelf) : miss(context, bytes);
    if (!block)
        return NULL;
    size_t size = weft_class_size(class_for(bytes));
    stats->idle_bytes -= is_at_hand ? size : 0;
    stats->used_bytes += size;
    stats->peak_bytes = stats->used_bytes > stats->peak_bytes ? stats->used_bytes : stats->peak_bytes;
    return (void *)block; // NOLINT(performance-no-int-to-ptr): the driver's addresses are integers
}

void weft_gpu_free(wf_context *context, void *block, size_t bytes)
{
    if (!block)
        return;
    struct gpu *gpu = gpu_of(context);
    if (weft_gpu_is_captured(context)) {
        void **parked = (void **)weft_vector_extend(context, &gpu->parked, sizeof block);
        if (parked)
            *parked = block;
        return;
    }
    shelve(&gpu->shelves[class_for(bytes)], (uintptr_t)block);
    context->remote_stats.used_bytes -= weft_class_size(class_for(bytes));
    context->remote_stats.idle_bytes += weft_class_size(class_for(bytes));
}

void weft_gpu_close_pool(wf_context *context)
{
    struct gpu *gpu = gpu_of(context);
    weft_gpu_trim(context);
    for (size_t k = 0; k < gpu->parked.size / sizeof(void *); k++)
        QUIETLY(gpu, MemFree, ((CUdeviceptr *)gpu->parked.bytes)[k]);
    for (int k = 0; k < POOL_CLASSES; k++)
        vector_clear(context, &gpu->shelves[k].heap);
    vector_clear(context, &gpu->parked);
    vector_clear(context, &gpu->owned);
    context->remote_stats = (wf_memory_stats){0};
}

// ---- Pinned and managed memory

void weft_gpu_unwrap(wf_context *context, void *memory)
{
    struct gpu *gpu = gpu_of(context);
    if (!weft_gpu_is_captured(context))
        weft_gpu_wait(context);
    struct owned *owned = (struct owned *)gpu->owned.bytes;
    for (size_t k = 0, count = gpu->owned.size / sizeof *owned; k < count; k++) {
        if (owned[k].memory != memory)
            continue;
        if (owned[k].is_pinned)
            QUIETLY(gpu, MemFreeHost, memory);
        else
            QUIETLY(gpu, MemFree, (CUdeviceptr)memory);
        owned[k] = owned[count - 1];
        gpu->owned.size -= sizeof *owned;
        return;
    }
}

static void *allocate_shared(wf_context *context, bool is_pinned, size_t bytes)
{
    struct gpu *gpu = gpu_of(context);
    struct owned *owned = weft_vector_extend(context, &gpu->owned, sizeof *owned);
    if (!owned)
        return NULL;
    *owned = (struct owned){NULL, is_pinned};
    if ((is_pinned
             ? DRIVER(context, MemHostAlloc, &owned->memory, bytes, CU_MEMHOSTALLOC_DEVICEMAP)
             : DRIVER(context, MemAllocManaged, (CUdeviceptr *)&owned->memory, bytes, CU_MEM_ATTACH_GLOBAL)) == WF_OK)
        return owned->memory;
    gpu->owned.size -= sizeof *owned;
    return NULL;
}

wf_array *wf_cuda_zeros(wf_context *context, wf_cuda_memory_kind kind, wf_dtype dtype, wf_shape shape)
{
    if (weft_gpu_require(context, "wf_cuda_zeros") != WF_OK ||
        weft_check_new_array(context, "wf_cuda_zeros", dtype, &shape) != WF_OK)
        return NULL;
    if (kind == WF_CUDA_DEVICE)
        return wf_zeros(context, dtype, shape);
    if (kind != WF_CUDA_PINNED && kind != WF_CUDA_MANAGED) {
        weft_report(context, WF_ERROR_ARGUMENT, "wf_cuda_zeros: %d is no kind of memory", (int)kind);
        return NULL;
    }
    struct layout layout = weft_packed_layout(dtype, shape);
    // An update of a narrow scalar swaps the whole word around it.
    void *memory =
        allocate_shared(context, kind == WF_CUDA_PINNED, (size_t)weft_layout_range(&layout).end + sizeof(int32_t));
    wf_array *array =
        memory ? wf_wrap(context, dtype, shape, memory, &(wf_wrap_options){.writes_only_when_mapped = true}) : NULL;
    if (array && wf_zero(array) == WF_OK)
        return array;
    if (array)
        wf_release(array);
    else if (memory)
        weft_gpu_unwrap(context, memory);
    return NULL;
}
