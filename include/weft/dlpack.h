// Sharing memory with NumPy, PyTorch, JAX and others through DLPack, with no copy. libweft has these two functions if
// <dlpack/dlpack.h> was found when it was built.
//
// The last axes of a tensor make up a vector, a matrix or a quaternion, as in a NumPy file.
#ifndef WEFT_DLPACK_H
#define WEFT_DLPACK_H

#include <dlpack/dlpack.h>
#include <weft/weft.h>

#ifdef __cplusplus
extern "C" {
#endif

// An array over the tensor's memory, under the rules of wf_wrap. A NULL dtype takes the tensor's scalar type. Weft
// calls the tensor's deleter once the array and its views are released. On failure the tensor is still the caller's.
wf_array *wf_from_dlpack(wf_context *context, wf_dtype dtype, DLManagedTensor *tensor);

// A tensor over the array's memory, which stays in place under the rules of wf_wrap until the tensor's deleter is
// called. Any thread may call that, even after wf_context_destroy. No tape may be recording. It waits for a GPU.
DLManagedTensor *wf_to_dlpack(wf_array *array);

#ifdef __cplusplus
}
#endif

#endif
