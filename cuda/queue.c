// Putting kernels on the stream: at once, or gathered into a batch that runs as a graph.
//
// The host goes through a replay's steps every time, and a graph is used again only if they come to the very same
// launches. So a graph can never be stale.
#include "gpu.h"

#include <stdlib.h>
#include <string.h>

// Its parameters follow it, each padded to its alignment.
struct command {
    _Alignas(16) CUfunction function;
    uint32_t blocks, block;
    uint32_t sizes[MOST_PARAMETERS];
};

static size_t padded(size_t bytes)
{
    return (bytes + _Alignof(struct command) - 1) & ~(_Alignof(struct command) - 1);
}

// NOLINTBEGIN(performance-no-int-to-ptr): a map holds integers
static CUmodule load_module(wf_context *context, const void *image)
{
    struct gpu *gpu = gpu_of(context);
    CUmodule module = (CUmodule)weft_map_find(&gpu->modules, (intptr_t)image);
    if (module)
        return module;
    CUresult result = QUIETLY(gpu, ModuleLoadData, &module, image);
    if (result == CUDA_ERROR_NO_BINARY_FOR_GPU)
        weft_report(context, WF_ERROR_DEVICE, "no code was built for the %s: add %d to CMAKE_CUDA_ARCHITECTURES",
                    gpu->description.name, gpu->description.architecture);
    if (weft_gpu_check(context, "cuModuleLoadData", result) != WF_OK)
        return NULL;
    int64_t *entry = weft_map_enter(context, &gpu->modules, (intptr_t)image);
    if (!entry) {
        QUIETLY(gpu, ModuleUnload, module);
        return NULL;
    }
    *entry = (intptr_t)module;
    return module;
}

const struct function *weft_gpu_function(wf_context *context, const void *image, const char *name)
{
    struct gpu *gpu = gpu_of(context);
    struct function *function = (struct function *)weft_map_find(&gpu->functions, (intptr_t)name), found = {0};
    if (function)
        return function;
    CUmodule module = load_module(context, image);
    if (!module || DRIVER(context, ModuleGetFunction, &found.handle, module, name) != WF_OK ||
        DRIVER(context, OccupancyMaxActiveBlocksPerMultiprocessor, &found.resident_blocks, found.handle, WF_CUDA_BLOCK,
               0) != WF_OK)
        return NULL;
    found.resident_blocks *= gpu->description.multiprocessors;
    function = malloc(sizeof *function); // not from the pool, whose figures are those of arrays and tapes
    int64_t *entry = function ? weft_map_enter(context, &gpu->functions, (intptr_t)name) : NULL;
    if (!entry) {
        free(function);
        weft_report(context, WF_ERROR_MEMORY, "out of memory");
        return NULL;
    }
    *function = found;
    *entry = (intptr_t)function;
    return function;
}

static void unload(wf_context *context)
{
    struct gpu *gpu = gpu_of(context);
    for (size_t k = 0; k < gpu->modules.capacity; k++)
        if (gpu->modules.entries[k].value)
            QUIETLY(gpu, ModuleUnload, (CUmodule)gpu->modules.entries[k].value);
    for (size_t k = 0; k < gpu->functions.capacity; k++)
        free((void *)gpu->functions.entries[k].value);
    weft_map_clear(context, &gpu->modules);
    weft_map_clear(context, &gpu->functions);
}
// NOLINTEND(performance-no-int-to-ptr)

static wf_status launch(wf_context *context, CUstream stream, const struct command *command, void **parameters)
{
    return DRIVER(context, LaunchKernel, command->function, command->blocks, 1, 1, command->block, 1, 1, 0, stream,
                  parameters, NULL);
}

static wf_status launch_gathered(wf_context *context, CUstream stream)
{
    const struct vector *commands = &gpu_of(context)->commands;
    for (size_t at = 0; at < commands->size;) {
        const struct command *command = (const struct command *)(commands->bytes + at);
        void *parameters[MOST_PARAMETERS];
        at += sizeof *command;
        for (int k = 0; k < MOST_PARAMETERS; at += padded(command->sizes[k++]))
            parameters[k] = commands->bytes + at;
        TRY(launch(context, stream, command, parameters));
    }
    return WF_OK;
}

static wf_status gather(wf_context *context, const struct command *command, const struct parameter *parameters)
{
    size_t size = sizeof *command;
    for (int k = 0; k < MOST_PARAMETERS; k++)
        size += padded(parameters[k].size);
    char *bytes = weft_vector_extend(context, &gpu_of(context)->commands, size);
    if (!bytes)
        return WF_ERROR_MEMORY;
    memset(bytes, 0, size);
    memcpy(bytes, command, offsetof(struct command, sizes) + sizeof command->sizes);
    bytes += sizeof *command;
    for (int k = 0; k < MOST_PARAMETERS && parameters[k].size; bytes += padded(parameters[k++].size))
        memcpy(bytes, parameters[k].bytes, parameters[k].size);
    return WF_OK;
}

wf_status weft_gpu_run(wf_context *context, const struct function *function, int64_t threads, int block,
                       int most_blocks, const struct parameter parameters[MOST_PARAMETERS])
{
    struct gpu *gpu = gpu_of(context);
    if (threads == 0)
        return WF_OK;
    int64_t blocks = smaller((threads + block - 1) / block, most_blocks ? most_blocks : INT32_MAX);
    struct command command = {function->handle,
                              (uint32_t)smaller(blocks, gpu->options.max_blocks ? gpu->options.max_blocks : blocks),
                              (uint32_t)block,
                              {0}};
    void *addresses[MOST_PARAMETERS];
    for (int k = 0; k < MOST_PARAMETERS; k++) {
        addresses[k] = (void *)parameters[k].bytes;
        command.sizes[k] = (uint32_t)parameters[k].size;
    }
    return gpu->is_batching && !gpu->is_interrupted ? gather(context, &command, parameters)
                                                    : launch(context, gpu->stream, &command, addresses);
}

wf_status weft_gpu_run_own(wf_context *context, const void *image, const char *name, int64_t threads, const void *job,
                           size_t size)
{
    const struct function *function = weft_gpu_function(context, image, name);
    if (!function)
        return WF_ERROR_DEVICE;
    int block = threads <= WF_CUDA_WARP ? WF_CUDA_WARP : WF_CUDA_BLOCK;
    return weft_gpu_run(context, function, threads, block, 0, (struct parameter[MOST_PARAMETERS]){{job, size}});
}

bool weft_gpu_is_captured(wf_context *context)
{
    struct gpu *gpu = gpu_of(context);
    CUstreamCaptureStatus status = CU_STREAM_CAPTURE_STATUS_NONE;
    if (context->zeroes_at_once)
        QUIETLY(gpu, StreamIsCapturing, gpu->stream, &status);
    return status != CU_STREAM_CAPTURE_STATUS_NONE;
}

void weft_gpu_begin_batch(wf_context *context)
{
    struct gpu *gpu = gpu_of(context);
    gpu->is_batching = true;
    gpu->is_interrupted = weft_gpu_is_captured(context);
    gpu->batched_launches = 0;
    if (!gpu->first_batched_at)
        gpu->first_batched_at = context->clock + 1;
}

void weft_gpu_flush(wf_context *context)
{
    struct gpu *gpu = gpu_of(context);
    launch_gathered(context, gpu->stream);
    gpu->commands.size = 0;
    gpu->is_interrupted = true;
}

static void drop_graph(wf_context *context, struct graph *graph)
{
    if (graph->executable)
        QUIETLY(gpu_of(context), GraphExecDestroy, graph->executable);
    graph->executable = NULL;
    vector_clear(context, &graph->commands);
}

static wf_status build_graph(wf_context *context, struct graph *graph)
{
    struct gpu *gpu = gpu_of(context);
    CUgraph captured = NULL;
    drop_graph(context, graph);
    TRY(DRIVER(context, StreamBeginCapture, gpu->capturing_stream, CU_STREAM_CAPTURE_MODE_RELAXED));
    launch_gathered(context, gpu->capturing_stream);
    TRY(DRIVER(context, StreamEndCapture, gpu->capturing_stream, &captured));
    if (context->status == WF_OK)
        DRIVER(context, GraphInstantiateWithFlags, &graph->executable, captured, 0);
    QUIETLY(gpu, GraphDestroy, captured);
    TRY(context->status);
    graph->commands = gpu->commands;
    gpu->commands = (struct vector){0};
    return WF_OK;
}

static bool is_graph_of(const struct graph *graph, const struct vector *commands)
{
    return graph->commands.size == commands->size &&
           memcmp(graph->commands.bytes, commands->bytes, commands->size) == 0;
}

void weft_gpu_end_batch(wf_context *context)
{
    struct gpu *gpu = gpu_of(context);
    gpu->is_batching = false;
    if (gpu->commands.size == 0 || context->status != WF_OK) {
        weft_gpu_flush(context);
        return;
    }
    int found = 0;
    while (found < MOST_GRAPHS - 1 && !is_graph_of(&gpu->graphs[found], &gpu->commands))
        found++;
    struct graph graph = gpu->graphs[found];
    if (is_graph_of(&graph, &gpu->commands) || build_graph(context, &graph) == WF_OK)
        DRIVER(context, GraphLaunch, graph.executable, gpu->stream);
    memmove(gpu->graphs + 1, gpu->graphs, (size_t)found * sizeof graph);
    gpu->graphs[0] = graph;
    gpu->commands.size = 0;
}

void weft_gpu_close_queue(wf_context *context)
{
    struct gpu *gpu = gpu_of(context);
    for (int k = 0; k < MOST_GRAPHS; k++)
        drop_graph(context, &gpu->graphs[k]);
    vector_clear(context, &gpu->commands);
    unload(context);
}
