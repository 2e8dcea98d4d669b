// What takes the place of the CUDA device in a build without the toolkit.
#include "core/context.h"

#include <weft/cuda.h>

static wf_status refuse(wf_context *context, const char *function)
{
    TRY(context_status(context));
    return weft_fail(context, WF_ERROR_DEVICE, "%s: the context is not on a GPU", function);
}

wf_status weft_cuda_open(wf_context *context, const char *name)
{
    return weft_fail(context, WF_ERROR_DEVICE,
                     "the device '%s' is not available: Weft was built without the CUDA Toolkit", name);
}

int wf_cuda_devices(wf_cuda_device *devices, int capacity)
{
    (void)devices, (void)capacity;
    return 0;
}

void *wf_cuda_stream(wf_context *context)
{
    (void)context;
    return NULL;
}

wf_status wf_cuda_set_stream(wf_context *context, void *stream)
{
    (void)stream;
    return refuse(context, "wf_cuda_set_stream");
}

wf_status wf_cuda_set_options(wf_context *context, const wf_cuda_options *options)
{
    (void)options;
    return refuse(context, "wf_cuda_set_options");
}

wf_array *wf_cuda_zeros(wf_context *context, wf_cuda_memory_kind kind, wf_dtype dtype, wf_shape shape)
{
    (void)kind, (void)dtype, (void)shape;
    refuse(context, "wf_cuda_zeros");
    return NULL;
}
