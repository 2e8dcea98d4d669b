// The CUDA device, as its files share it.
#ifndef WEFT_CUDA_GPU_H
#define WEFT_CUDA_GPU_H

#include "core/map.h"
#include "driver.h"
#include "kernels/parameters.h"
#include "launch/launch.h"

#include <weft/cuda.h>

#define MOST_GRAPHS 16

// In the stamp of a launch that a graph may repeat, the rest of which counts within its batch.
#define BATCHED ((uint64_t)1 << 63)

// The blocks of one size class. The idle ones are a heap, lowest address first.
struct shelf {
    struct vector heap; // it has room for all the blocks
    size_t idle;
};

struct graph {
    struct vector commands;
    CUgraphExec executable;
};

struct gpu {
    struct driver driver;
    CUdevice device;
    CUcontext primary;
    wf_cuda_device description;
    wf_cuda_options options;

    CUstream stream, own_stream, capturing_stream;
    wf_cuda_status *status;
    volatile uint32_t *alert; // in host memory: a kernel has failed or printed
    uint64_t printing_launches;

    struct shelf shelves[POOL_CLASSES];
    struct vector parked; // of void *: blocks that a graph of the caller's may use
    struct vector owned;  // of struct owned
    struct link mirrors;

    struct map modules, functions; // by image, and by name

    bool is_batching, is_interrupted;
    struct vector commands;
    uint64_t batched_launches;
    uint64_t first_batched_at;        // the clock at the first batch since the last wait, or 0
    struct graph graphs[MOST_GRAPHS]; // the latest first
};

static inline struct gpu *gpu_of(const wf_context *context)
{
    return context->remote_state;
}

// Calls the driver with the GPU current, and reports a failure. Its value is a wf_status.
#define DRIVER(context, function, ...) \
    weft_gpu_check(context, "cu" #function, QUIETLY(gpu_of(context), function, __VA_ARGS__))
// The same, but its value is the CUresult.
#define QUIETLY(gpu, function, ...) \
    ((gpu)->driver.CtxPushCurrent((gpu)->primary), gpu_leave(gpu, (gpu)->driver.function(__VA_ARGS__)))

static inline CUresult gpu_leave(const struct gpu *gpu, CUresult result)
{
    gpu->driver.CtxPopCurrent(&(CUcontext){NULL});
    return result;
}

// device.c
wf_status weft_gpu_require(wf_context *context, const char *function);

// status.c
wf_status weft_gpu_check(wf_context *context, const char *function, CUresult result);
void weft_gpu_wait(wf_context *context);
// Copies between any two kinds of memory, after all work so far. With `waits`, it has finished when it returns.
wf_status weft_gpu_copy(wf_context *context, void *target, const void *source, size_t bytes, bool waits);

// pool.c
void *weft_gpu_allocate(wf_context *context, size_t bytes);
void weft_gpu_free(wf_context *context, void *block, size_t bytes);
void weft_gpu_trim(wf_context *context);
void weft_gpu_close_pool(wf_context *context);
void weft_gpu_unwrap(wf_context *context, void *memory);

// queue.c
struct function {
    CUfunction handle;
    int resident_blocks; // of WF_CUDA_BLOCK threads, on the whole GPU
};

struct parameter {
    const void *bytes;
    size_t size; // 0 past the last
};

enum { MOST_PARAMETERS = 3 };

// `name` is a string that lasts. NULL leaves an error on the context.
const struct function *weft_gpu_function(wf_context *context, const void *image, const char *name);
// Runs a function on enough blocks for that many threads, or on `most_blocks` if that is not 0.
wf_status weft_gpu_run(wf_context *context, const struct function *function, int64_t threads, int block,
                       int most_blocks, const struct parameter parameters[MOST_PARAMETERS]);
// Runs one of libweft's own kernels.
wf_status weft_gpu_run_own(wf_context *context, const void *image, const char *name, int64_t threads, const void *job,
                           size_t size);
bool weft_gpu_is_captured(wf_context *context);
void weft_gpu_begin_batch(wf_context *context);
void weft_gpu_end_batch(wf_context *context);
// Puts what a batch has gathered on the stream, so that other work can follow it.
void weft_gpu_flush(wf_context *context);
void weft_gpu_close_queue(wf_context *context);

// spans.c
// Describes two places of one shape, in which `bytes` of each element are cut into items. Returns their size, or 0:
// `item` if the addresses allow, else `fallback`, or if that is 0 the widest that they allow.
int weft_gpu_describe(wf_context *context, struct move *move, struct place target, struct place source, size_t bytes,
                      int item, int fallback);
void weft_gpu_forget_tables(wf_context *context, const void *tables, size_t bytes);

// transfer.c
bool weft_gpu_reaches(wf_context *context, const void *memory);
// Whether only the host can use a place.
bool weft_gpu_is_on_host(wf_context *context, struct place place);
wf_status weft_gpu_upload(wf_context *context, void *target, const void *source, size_t bytes);
void weft_gpu_transfer(wf_context *context, enum transfer transfer, struct place target, struct place source);
void weft_gpu_move(wf_context *context, const struct move *move);
// Zeroes up to MOST_ZEROED ranges, which end with NULL, at once.
void weft_gpu_zero(wf_context *context, char *const *targets, const int64_t *bytes);
void weft_gpu_share_ties(wf_context *context, const struct ties *ties);

// patch.c
wf_status weft_gpu_patch(wf_context *context, struct buffer *buffer, const struct layout *region);

// Saving the few elements that a launch writes, whichever they turn out to be.
struct sparse_save {
    struct patch_on_gpu *patch;
    struct range range; // of the buffer
    char *before;       // a copy of that
};

// Returns the list in which the launch notes offsets from the array's start, or NULL with an error on the context.
int64_t *weft_gpu_begin_sparse_save(wf_context *context, struct sparse_save *save, const struct operand *operand,
                                    int64_t count);
void weft_gpu_end_sparse_save(wf_context *context, const struct sparse_save *save);

// launch.c, recall.c, evaluate.c and steps.c
wf_status weft_gpu_recall(wf_context *context, const void *notes, size_t bytes, int64_t threads,
                          struct vector *recalled);
wf_status weft_gpu_launch(wf_context *context, struct launch_call *call);
wf_status weft_gpu_evaluate(wf_context *context, const struct formula *formula);
void weft_gpu_descend(wf_context *context, const struct descent *descent);
wf_status weft_gpu_call(wf_context *context, const wf_step *step, bool is_adjoint, const wf_call *call);

#endif
