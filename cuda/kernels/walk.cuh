// What libweft's own kernels share.
#ifndef WEFT_CUDA_WALK_CUH
#define WEFT_CUDA_WALK_CUH

#include "parameters.h"

#include <weft/cuda/memory.cuh>

#define EACH_ITEM(position, count)                                                              \
    for (int64_t position = (int64_t)blockIdx.x * blockDim.x + threadIdx.x; position < (count); \
         position += (int64_t)gridDim.x * blockDim.x)

// clang-format off
#define EACH_SCALAR(X)                                                                                     \
    X(BOOL, bool, i32) X(I8, i8, i32) X(U8, u8, i32) X(I16, i16, i32) X(U16, u16, i32) X(I32, i32, i32) \
    X(U32, u32, u32) X(I64, i64, i64) X(U64, u64, u64) X(F16, f16, f32) X(F32, f32, f32) X(F64, f64, f64)
// clang-format on

WF_INLINE int64_t quotient_of(int64_t dividend, int64_t divisor)
{
    return (dividend | divisor) >> 32 ? dividend / divisor : (uint32_t)dividend / (uint32_t)divisor;
}

// The offsets of an item in two spans.
WF_INLINE void locate(const walk &axes, const span &first, const span &second, int64_t position, int64_t offsets[2])
{
    offsets[0] = offsets[1] = 0;
    for (int a = 0; a < axes.rank; a++) {
        int64_t rest = a + 1 < axes.rank ? quotient_of(position, axes.extent[a]) : 0;
        int64_t index = position - rest * axes.extent[a];
        offsets[0] += first.table[a] ? first.table[a][index] : index * first.stride[a];
        offsets[1] += second.table[a] ? second.table[a][index] : index * second.stride[a];
        position = rest;
    }
}

#endif
