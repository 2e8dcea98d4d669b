// The driver's side of the stand-in. Work waits in one queue until somebody must see its result, and device memory is
// unreadable except while that work runs.
#include "stand_in.h"
#include <driver.h>

#include <dlfcn.h>
#include <sanitizer/asan_interface.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>

#define MEMORY_BYTES ((size_t)512 << 20)
#define ADDRESS_SPACE ((size_t)64 << 30)
#define SCRAMBLED_BYTES ((size_t)64 << 10)

enum { MULTIPROCESSORS = 2, ALIGNMENT = 256, MOST_BLOCKS = 1 << 16, MOST_PARAMETER_BYTES = 32764 };

// A launch, or with no kernel a copy of `bytes`.
struct task {
    struct task *next;
    const struct stand_in_kernel *kernel;
    unsigned blocks, threads;
    void *target;
    size_t size;
    _Alignas(16) char bytes[];
};

struct CUgraph_st {
    struct task *first, *last;
};

struct CUstream_st {
    struct CUgraph_st *capture;
};

struct block {
    char *begin;
    size_t size;
    enum { DEVICE, PINNED, MANAGED } kind;
};

struct stand_in_counts stand_in_counts;

static struct CUgraph_st queue;
static struct block blocks[MOST_BLOCKS];
static size_t block_count, used_bytes, next_address;
static char *memory;
static int depth; // of the stack of current contexts

#define NEED_CONTEXT() \
    if (depth == 0)    \
    return CUDA_ERROR_INVALID_CONTEXT

static void *address_of(CUdeviceptr pointer)
{
    return (void *)pointer; // NOLINT(performance-no-int-to-ptr): the driver's addresses are integers
}

static size_t padded(size_t bytes)
{
    return (bytes + 15) / 16 * 16;
}

static void expose(bool is_exposed)
{
    mprotect(memory, next_address, is_exposed ? PROT_READ | PROT_WRITE : PROT_NONE);
}

static struct task *add_task(CUgraph graph, struct task head)
{
    struct task *task = malloc(sizeof *task + head.size);
    *task = head;
    task->next = NULL;
    *(graph->first ? &graph->last->next : &graph->first) = task;
    return graph->last = task;
}

static void copy_tasks(CUgraph target, CUgraph source)
{
    for (const struct task *task = source->first; task; task = task->next)
        memcpy(add_task(target, *task)->bytes, task->bytes, task->size);
}

static CUgraph create_graph(void)
{
    return calloc(1, sizeof queue);
}

static void clear(CUgraph graph)
{
    for (struct task *next; graph->first; graph->first = next) {
        next = graph->first->next;
        free(graph->first);
    }
}

static void drain(void)
{
    if (!queue.first)
        return;
    expose(true);
    for (struct task *task = queue.first; task; task = task->next) {
        void *parameters[STAND_IN_PARAMETERS];
        for (size_t k = 0, at = 0; task->kernel && k < STAND_IN_PARAMETERS; at += padded(task->kernel->sizes[k++]))
            parameters[k] = task->bytes + at;
        if (task->kernel)
            stand_in_run(task->kernel, parameters, task->blocks, task->threads);
        else
            memcpy(task->target, task->bytes, task->size);
    }
    clear(&queue);
    expose(false);
}

static CUgraph work_of(CUstream stream)
{
    return stream && stream->capture ? stream->capture : &queue;
}

// ---- The device

static CUresult Init(unsigned flags)
{
    (void)flags;
    if (!memory)
        memory = mmap(NULL, ADDRESS_SPACE, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    return CUDA_SUCCESS;
}

static CUresult GetErrorString(CUresult result, const char **text)
{
    static char message[32];
    snprintf(message, sizeof message, "error %d", (int)result);
    *text = message;
    return CUDA_SUCCESS;
}

// Each of these sets its first argument.
// NOLINTBEGIN(bugprone-macro-parentheses, misc-unused-parameters, readability-non-const-parameter)
#pragma GCC diagnostic push
#pragma GCC diagnostic ignored "-Wunused-parameter"
#define ANSWER(name, action, ...)     \
    static CUresult name(__VA_ARGS__) \
    {                                 \
        action;                       \
        return CUDA_SUCCESS;          \
    }
ANSWER(DeviceGetCount, *count = 1, int *count)
ANSWER(DeviceGet, *device = ordinal, CUdevice *device, int ordinal)
ANSWER(DeviceGetName, snprintf(name, (size_t)size, "stand-in"), char *name, int size, CUdevice device)
ANSWER(DeviceGetPCIBusId, snprintf(name, (size_t)size, "0000:00:00.0"), char *name, int size, CUdevice device)
ANSWER(DeviceGetUuid, memcpy(uuid, "0123456789abcdef", sizeof *uuid), CUuuid *uuid, CUdevice device)
ANSWER(DeviceTotalMem, *bytes = MEMORY_BYTES, size_t *bytes, CUdevice device)
ANSWER(DeviceGetAttribute,
       *value = which == CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT
                    ? MULTIPROCESSORS
                    : 9 * (which == CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR),
       int *value, CUdevice_attribute which, CUdevice device)
ANSWER(DevicePrimaryCtxRetain, *context = (CUcontext)&depth, CUcontext *context, CUdevice device)
ANSWER(DevicePrimaryCtxRelease, drain(), CUdevice device)
ANSWER(CtxPushCurrent, depth++, CUcontext context)
ANSWER(CtxPopCurrent, depth--, CUcontext *context)
ANSWER(ThreadExchangeStreamCaptureMode, , CUstreamCaptureMode *mode)
ANSWER(OccupancyMaxActiveBlocksPerMultiprocessor, *count = 1, int *count, CUfunction function, int block, size_t shared)
ANSWER(StreamCreate, *stream = calloc(1, sizeof **stream), CUstream *stream, unsigned flags)
ANSWER(StreamDestroy, free(stream), CUstream stream)
ANSWER(StreamIsCapturing, *status = work_of(stream) != &queue, CUstream stream, CUstreamCaptureStatus *status)
ANSWER(StreamBeginCapture, stream->capture = create_graph(), CUstream stream, CUstreamCaptureMode mode)
ANSWER(StreamEndCapture, (*graph = stream->capture, stream->capture = NULL), CUstream stream, CUgraph *graph)
ANSWER(GraphDestroy, (clear(graph), free(graph)), CUgraph graph)
ANSWER(GraphExecDestroy, GraphDestroy((CUgraph)graph), CUgraphExec graph)
ANSWER(GraphInstantiateWithFlags,
       (*made = (CUgraphExec)create_graph(), copy_tasks((CUgraph)*made, graph), stand_in_counts.graphs_built++),
       CUgraphExec *made, CUgraph graph, unsigned long long flags)
ANSWER(GraphLaunch, (copy_tasks(work_of(stream), (CUgraph)graph), stand_in_counts.graph_launches++), CUgraphExec graph,
       CUstream stream)
ANSWER(ModuleLoadData, (*module = (CUmodule)image, stand_in_counts.modules++), CUmodule *module, const void *image)
ANSWER(ModuleUnload, drain(), CUmodule module)

// The variable names the library of a test's kernels, which is linked with this one, and so finds libweft's too.
static CUresult ModuleGetFunction(CUfunction *function, CUmodule module, const char *name)
{
    void *library = dlopen(getenv("STAND_IN_KERNELS"), RTLD_NOW);
    *function = library ? dlsym(library, name) : NULL;
    if (!*function)
        fprintf(stderr, "stand-in: %s\n", dlerror());
    return *function ? CUDA_SUCCESS : CUDA_ERROR_NOT_FOUND;
}

static CUresult LaunchKernel(CUfunction function, unsigned grid, unsigned grid_y, unsigned grid_z, unsigned block,
                             unsigned block_y, unsigned block_z, unsigned shared, CUstream stream, void **parameters,
                             void **extra)
{
    NEED_CONTEXT();
    const struct stand_in_kernel *kernel = (const struct stand_in_kernel *)function;
    struct task head = {.kernel = kernel, .blocks = grid, .threads = block};
    for (int k = 0; k < STAND_IN_PARAMETERS; k++)
        head.size += padded(kernel->sizes[k]);
    if (!grid || grid > INT32_MAX || !block || block > STAND_IN_BLOCK || block % STAND_IN_LANES ||
        head.size > MOST_PARAMETER_BYTES)
        return CUDA_ERROR_INVALID_VALUE;
    char *bytes = add_task(work_of(stream), head)->bytes;
    for (int k = 0; k < STAND_IN_PARAMETERS && kernel->sizes[k]; bytes += padded(kernel->sizes[k++]))
        memcpy(bytes, parameters[k], kernel->sizes[k]);
    stand_in_counts.launches += work_of(stream) == &queue;
    stand_in_counts.last_blocks = grid;
    return CUDA_SUCCESS;
}

static CUresult StreamSynchronize(CUstream stream)
{
    NEED_CONTEXT();
    if (work_of(stream) != &queue)
        return CUDA_ERROR_STREAM_CAPTURE_UNSUPPORTED;
    stand_in_counts.waits++;
    drain();
    return CUDA_SUCCESS;
}

// ---- Memory

static struct block *block_at(CUdeviceptr pointer)
{
    for (struct block *block = blocks; block < blocks + block_count; block++)
        if (pointer - (uintptr_t)block->begin < block->size)
            return block;
    return NULL;
}

static size_t span_of(const struct block *block)
{
    return (block->size / ALIGNMENT + 2) * ALIGNMENT;
}

static CUresult allocate(void *result, struct block block)
{
    NEED_CONTEXT();
    size_t span = span_of(&block);
    if (!block.size)
        return CUDA_ERROR_INVALID_VALUE;
    if (block.size > MEMORY_BYTES - used_bytes || block_count == MOST_BLOCKS || next_address + span > ADDRESS_SPACE)
        return CUDA_ERROR_OUT_OF_MEMORY;
    block.begin = block.kind == DEVICE ? memory + next_address : malloc(block.size);
    if (block.kind == DEVICE) {
        next_address += span;
        ASAN_POISON_MEMORY_REGION(block.begin + block.size, span - block.size);
    }
    expose(true);
    memset(block.begin, 0xFF, block.size < SCRAMBLED_BYTES ? block.size : SCRAMBLED_BYTES);
    expose(false);
    used_bytes += block.size;
    blocks[block_count++] = block;
    stand_in_counts.allocations++;
    memcpy(result, (void *)&block.begin, sizeof block.begin);
    return CUDA_SUCCESS;
}

static CUresult MemFree(CUdeviceptr pointer)
{
    NEED_CONTEXT();
    struct block *block = block_at(pointer);
    if (!block || block->begin != address_of(pointer))
        abort();
    drain();
    if (block->kind == DEVICE)
        ASAN_UNPOISON_MEMORY_REGION(block->begin + block->size, span_of(block) - block->size);
    else
        free(block->begin);
    used_bytes -= block->size;
    *block = blocks[--block_count];
    next_address = 0;
    for (block = blocks; block < blocks + block_count; block++)
        if (block->kind == DEVICE && block->begin >= memory + next_address)
            next_address = (size_t)(block->begin - memory) + span_of(block);
    return CUDA_SUCCESS;
}

ANSWER(MemGetInfo, *unused = (*total = MEMORY_BYTES) - used_bytes, size_t *unused, size_t *total)
ANSWER(MemAlloc, return allocate(pointer, (struct block){NULL, size, DEVICE}), CUdeviceptr *pointer, size_t size)
ANSWER(MemAllocManaged, return allocate(pointer, (struct block){NULL, size, MANAGED}), CUdeviceptr *pointer,
       size_t size, unsigned flags)
ANSWER(MemHostAlloc, return allocate(pointer, (struct block){NULL, size, PINNED}), void **pointer, size_t size,
       unsigned flags)
ANSWER(MemFreeHost, return MemFree((CUdeviceptr)pointer), void *pointer)

static CUresult PointerGetAttributes(unsigned count, CUpointer_attribute *wanted, void **answers, CUdeviceptr pointer)
{
    const struct block *block = block_at(pointer);
    for (unsigned k = 0; k < count; k++)
        *(unsigned *)answers[k] = !block                                         ? 0
                                  : wanted[k] == CU_POINTER_ATTRIBUTE_IS_MANAGED ? block->kind == MANAGED
                                  : block->kind == PINNED                        ? CU_MEMORYTYPE_HOST
                                                                                 : CU_MEMORYTYPE_DEVICE;
    return CUDA_SUCCESS;
}
#pragma GCC diagnostic pop
// NOLINTEND(bugprone-macro-parentheses, misc-unused-parameters, readability-non-const-parameter)

// Plain host memory is read at once, as the driver does.
static CUresult MemcpyAsync(CUdeviceptr target, CUdeviceptr source, size_t size, CUstream stream)
{
    NEED_CONTEXT();
    if (!block_at(source)) {
        memcpy(add_task(work_of(stream), (struct task){.target = address_of(target), .size = size})->bytes,
               address_of(source), size);
        return CUDA_SUCCESS;
    }
    CUresult result = StreamSynchronize(stream);
    expose(true);
    memcpy(address_of(target), address_of(source), size);
    expose(false);
    return result;
}

CUresult cuGetProcAddress(const char *symbol, void **function, int version, cuuint64_t flags,
                          CUdriverProcAddressQueryResult *status)
{
    (void)flags;
    const struct {
        const char *name;
        int version;
        void *function;
    } known[] = {
#define OFFER(name, since) {"cu" #name, since, (void *)(PFN_cu##name##_v##since){name}},
        EACH_DRIVER_FUNCTION(OFFER)};
    *function = NULL;
    for (size_t k = 0; k < sizeof known / sizeof *known; k++)
        if (strcmp(symbol, known[k].name) == 0 && version >= known[k].version)
            *function = known[k].function;
    if (status)
        *status = *function ? CU_GET_PROC_ADDRESS_SUCCESS : CU_GET_PROC_ADDRESS_SYMBOL_NOT_FOUND;
    return CUDA_SUCCESS;
}
