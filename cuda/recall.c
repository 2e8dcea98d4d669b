// The old values that a launch took from integer atomics, brought to the host.
#include "gpu.h"

wf_status weft_gpu_recall(wf_context *context, const void *notes, size_t bytes, int64_t threads,
                          struct vector *recalled)
{
    wf_cuda_memory *memory = weft_allocate(context, bytes);
    if (!memory)
        return WF_ERROR_MEMORY;
    if (weft_gpu_copy(context, memory, notes, bytes, true) == WF_OK)
        weft_vector_extend(context, recalled, (size_t)threads * sizeof(int64_t));
    for (int64_t thread = 0; thread < threads && context->status == WF_OK; thread++) {
        ((int64_t *)recalled->bytes)[thread] = (int64_t)(recalled->size / sizeof(int64_t)) - threads;
        for (int64_t at = memory[thread + 1].previous ? thread + 1 : 0; at && context->status == WF_OK;
             at = memory[at].next) {
            int64_t *value = weft_vector_extend(context, recalled, sizeof *value);
            if (value)
                *value = memory[at].value;
        }
    }
    weft_free(context, memory, bytes);
    return context->status;
}
