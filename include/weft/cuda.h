// What is particular to NVIDIA GPUs. It needs no CUDA header: a stream is a CUstream or a cudaStream_t, as a void *.
#ifndef WEFT_CUDA_H
#define WEFT_CUDA_H

#include <weft/weft.h>

#ifdef __cplusplus
extern "C" {
#endif

typedef struct wf_cuda_device {
    char name[256];
    int architecture; // 90 for sm_90
    int multiprocessors;
    size_t memory_bytes;
    char uuid[41];         // as nvidia-smi shows it: "GPU-", then 8-4-4-4-12 hexadecimal digits
    char pci_address[16];  // domain:bus:device.function
    bool has_memory_pools; // the driver's own, for cudaMallocAsync
} wf_cuda_device;

// Describes up to `capacity` GPUs, of which the k-th is "cuda:k". Returns how many there are: 0 without a driver.
int wf_cuda_devices(wf_cuda_device *devices, int capacity);

// The stream that the context's work goes on, or NULL if the context is not on a GPU.
void *wf_cuda_stream(wf_context *context);

// Puts later work on the caller's stream, after the work so far. NULL is CUDA's default stream. The stream belongs to
// the GPU's primary context, and lasts until the next call or the end of the context.
wf_status wf_cuda_set_stream(wf_context *context, void *stream);

// A zeroed struct means the defaults.
typedef struct wf_cuda_options {
    int max_blocks;     // the most blocks that a launch takes, whatever its grid
    size_t stack_bytes; // for the stacks of all threads of an adjoint; by default from 256 MB to an eighth of the GPU
} wf_cuda_options;

// `options` may be NULL.
wf_status wf_cuda_set_options(wf_context *context, const wf_cuda_options *options);

typedef enum wf_cuda_memory_kind {
    WF_CUDA_DEVICE,  // what wf_zeros gives
    WF_CUDA_PINNED,  // host memory that kernels reach over the bus
    WF_CUDA_MANAGED, // it moves to whichever side touches it
} wf_cuda_memory_kind;

// A new array of zeros in that kind of memory. wf_map gives pinned or managed memory itself, with no copy.
wf_array *wf_cuda_zeros(wf_context *context, wf_cuda_memory_kind kind, wf_dtype dtype, wf_shape shape);

#ifdef __cplusplus
}
#endif

#endif
