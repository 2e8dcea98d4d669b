// Arrays to and from DLPack tensors.
#include "array/lease.h"
#include "io/npy.h"

#include <string.h>
#include <weft/dlpack.h>

// kDLBool, which the header has only from version 0.8 on.
#define BOOL_CODE 6

static DLDataType type_of(wf_scalar scalar)
{
    bool is_signed =
        scalar == WF_SCALAR_I8 || scalar == WF_SCALAR_I16 || scalar == WF_SCALAR_I32 || scalar == WF_SCALAR_I64;
    int code = scalar == WF_SCALAR_BOOL ? BOOL_CODE : scalar_is_real(scalar) ? kDLFloat : is_signed ? kDLInt : kDLUInt;
    return (DLDataType){(uint8_t)code, (uint8_t)(8 * wf_scalar_size(scalar)), 1};
}

// ---- Export

struct offer {
    struct lease lease;
    DLManagedTensor managed;
    int64_t extents[NPY_MAX_RANK], strides[NPY_MAX_RANK];
};

static void give_back(DLManagedTensor *managed)
{
    weft_lease_return(managed->manager_ctx);
}

DLManagedTensor *wf_to_dlpack(wf_array *array)
{
    if (array_status(array) != WF_OK)
        return NULL;
    wf_context *context = array->context;
    const struct layout *layout = &array->layout;
    wf_scalar scalar = weft_dtype_scalar(layout->dtype);
    if (scalar == WF_SCALAR_COUNT) {
        weft_report(context, WF_ERROR_ARGUMENT,
                    "wf_to_dlpack: %s mixes types of scalar: take its members with wf_field", layout->dtype->name);
        return NULL;
    }
    struct offer *offer = weft_lease_begin("wf_to_dlpack", array, sizeof *offer);
    if (!offer)
        return NULL;
    for (int a = 0; a < layout->rank; a++) {
        offer->extents[a] = layout->axes[a].extent;
        offer->strides[a] = layout->axes[a].stride / (int64_t)wf_scalar_size(scalar);
    }
    int rank = layout->rank + weft_npy_element_axes(layout->dtype, offer->extents + layout->rank);
    for (int a = layout->rank; a < rank; a++)
        offer->strides[a] = a + 1 < rank ? offer->extents[a + 1] : 1;
    const struct wrapping *wrapping = array->storage->wrapping;
    DLDevice device =
        wrapping_is_on_device(context, wrapping) ? (DLDevice){kDLCUDA, context->remote_number} : (DLDevice){kDLCPU, 0};
    DLTensor tensor = {
        wrapping->memory + layout->offset, device, rank, type_of(scalar), offer->extents, offer->strides, 0};
    offer->managed = (DLManagedTensor){tensor, offer, give_back};
    return &offer->managed;
}

// ---- Import

struct import {
    wf_context *context;
    const DLTensor *tensor;
    wf_dtype dtype;
    wf_shape shape;
    wf_shape distinct; // without the repeats along axes of stride zero
    wf_wrap_options options;
};

#define REFUSE(import, format, ...) \
    weft_fail((import)->context, WF_ERROR_ARGUMENT, "wf_from_dlpack: " format, __VA_ARGS__)

static wf_status match_device(const struct import *import)
{
    DLDevice device = import->tensor->device;
    const wf_context *context = import->context;
    if (device.device_type == kDLCPU || device.device_type == kDLCUDAHost || device.device_type == kDLCUDAManaged)
        return WF_OK;
    if (device.device_type != kDLCUDA)
        return REFUSE(import, "the tensor is on a device of type %d, which is neither the CPU nor CUDA",
                      (int)device.device_type);
    if (!context->remote || context->remote_number != device.device_id)
        return REFUSE(import, "the tensor is on cuda:%d, and the context is not", (int)device.device_id);
    return WF_OK;
}

static wf_status match_type(struct import *import)
{
    DLDataType given = import->tensor->dtype;
    for (wf_scalar scalar = WF_SCALAR_BOOL; scalar < WF_SCALAR_COUNT; scalar++) {
        if (given.code != type_of(scalar).code || given.bits != type_of(scalar).bits || given.lanes != 1)
            continue;
        import->dtype = import->dtype ? import->dtype : weft_scalar_dtype(scalar);
        if (weft_dtype_scalar(import->dtype) == scalar)
            return WF_OK;
        return REFUSE(import, "the tensor holds %s, not %s", weft_scalar_dtype(scalar)->name, import->dtype->name);
    }
    return REFUSE(import, "Weft has no scalar of type code %d, %d bits and %d lanes", given.code, given.bits,
                  given.lanes);
}

static wf_status match_shape(struct import *import)
{
    const DLTensor *tensor = import->tensor;
    int64_t inner[2], packed = 1;
    int inner_rank = weft_npy_element_axes(import->dtype, inner);
    if (tensor->ndim < inner_rank || tensor->ndim - inner_rank > WF_MAX_RANK || (tensor->ndim > 0 && !tensor->shape))
        return REFUSE(import, "the tensor has %d axes, but an array of %s takes %d to %d", (int)tensor->ndim,
                      import->dtype->name, inner_rank, inner_rank + WF_MAX_RANK);
    int rank = tensor->ndim - inner_rank;
    import->shape = wf_make_shape(rank > 0 ? rank : 1, 1, 1, 1, 1);
    bool is_empty = false;
    for (int a = 0; a < rank; a++)
        is_empty |= (import->shape.extent[a] = tensor->shape[a]) == 0;
    for (int a = inner_rank - 1; a >= 0; packed *= inner[a--])
        if (tensor->shape[rank + a] != inner[a] ||
            (tensor->strides && !is_empty && tensor->strides[rank + a] != packed))
            return REFUSE(import, "the tensor does not end in the packed axes %s of a %s",
                          weft_tuple_text(inner_rank, inner).text, import->dtype->name);
    import->distinct = import->shape;
    for (int a = 0; tensor->strides && a < rank; a++) {
        if (tensor->shape[a] > 1 && tensor->strides[a] == 0)
            import->distinct.extent[a] = 1;
        else if (tensor->shape[a] > 1 &&
                 __builtin_mul_overflow(tensor->strides[a], tensor->dtype.bits / 8, &import->options.strides[a]))
            return REFUSE(import, "the stride of axis %d overflows", a);
    }
    return weft_check_new_array(import->context, "wf_from_dlpack", import->dtype, &import->shape);
}

static void call_deleter(void *owner)
{
    DLManagedTensor *managed = owner;
    if (managed->deleter)
        managed->deleter(managed);
}

static wf_array *wrap(const struct import *import)
{
    char *elements = import->tensor->data ? (char *)import->tensor->data + import->tensor->byte_offset : NULL;
    wf_array *array = wf_wrap(import->context, import->dtype, import->distinct, elements, &import->options);
    if (memcmp(import->distinct.extent, import->shape.extent, sizeof import->shape.extent) == 0)
        return array;
    wf_array *repeated = wf_broadcast(array, import->shape);
    wf_release(array);
    return repeated;
}

wf_array *wf_from_dlpack(wf_context *context, wf_dtype dtype, DLManagedTensor *tensor)
{
    if (context && !tensor)
        weft_report(context, WF_ERROR_ARGUMENT, "wf_from_dlpack: the tensor is NULL");
    if (context_status(context) != WF_OK || !tensor)
        return NULL;
    weft_collect_leases(context);
    struct import import = {context, &tensor->dl_tensor, .dtype = dtype};
    if (match_device(&import) != WF_OK || match_type(&import) != WF_OK || match_shape(&import) != WF_OK)
        return NULL;
    // An empty tensor need have no memory.
    struct layout packed = weft_packed_layout(import.dtype, import.shape);
    wf_array *array = weft_layout_count(&packed) > 0 ? wrap(&import) : wf_zeros(context, import.dtype, import.shape);
    if (array && array->storage->wrapping) {
        array->storage->wrapping->let_go = call_deleter;
        array->storage->wrapping->owner = tensor;
    } else if (array) {
        call_deleter(tensor);
    }
    return array;
}
