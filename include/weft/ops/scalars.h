// What <weft/ops.h> is made of: addresses in views, and operations on runs of floating-point scalars. Every call has a
// constant type and count, so each folds to a few instructions.
#ifndef WEFT_OPS_SCALARS_H
#define WEFT_OPS_SCALARS_H

#include <assert.h>
#include <math.h>
#include <stdio.h>
#include <string.h>
#include <weft/types.h>
#include <weft/view.h>

#ifdef __CUDACC__
#define WF_OP static inline __host__ __device__ __attribute__((unused))
#else
#define WF_OP static inline __attribute__((unused))
#endif

// The value of a half.
WF_OP double wf_half_value(wf_half half)
{
    int exponent = half.bits >> 10 & 31, fraction = half.bits & 1023;
    double size = exponent == 31 ? (double)(fraction ? NAN : INFINITY)
                  : exponent     ? ldexp(1024.0 + fraction, exponent - 25)
                                 : ldexp((double)fraction, -24);
    return half.bits >> 15 ? -size : size;
}

// The nearest half, or the even one of two.
WF_OP wf_half wf_nearest_half(double value)
{
    double size = fabs(value);
    int exponent = -13, bits = size >= 65520 ? 0x7C00 : 0x7E00;
    if (size >= 1.0 / 16384)
        (void)frexp(size, &exponent);
    if (size < 65520)
        bits = (exponent + 13) * 1024 + (int)rint(ldexp(size, 11 - exponent));
    wf_half half = {(uint16_t)(bits | (copysign(1.0, value) < 0 ? 0x8000 : 0))};
    return half;
}

// NULL for the gradient of a view that has none.
WF_OP void *wf_ops_locate(const wf_view *view, bool in_gradient, size_t size, int rank, const int64_t *index)
{
    int64_t offset = 0;
    assert(rank == view->rank);
    for (int a = 0; a < rank; a++) {
        assert(index[a] >= 0 && index[a] < view->extent[a]);
        offset += (view->indices[a] ? view->indices[a][index[a]] : index[a]) * (view->buckets ? 1 : view->stride[a]);
    }
    void *base = in_gradient ? view->gradient : view->data;
    if (view->buckets) {
        // The last bucket that starts no later is not empty.
        int64_t low = 0, high = view->bucket_count;
        while (high - low > 1) {
            int64_t middle = (low + high) / 2;
            *(view->bucket_starts[middle] <= offset ? &low : &high) = middle;
        }
        base = in_gradient ? view->buckets[low].gradient : view->buckets[low].elements;
        offset = (offset - view->bucket_starts[low]) * (int64_t)size;
    }
    return base ? (char *)base + offset : NULL;
}

// Scalars of 2, 4 or 8 bytes.
typedef struct wf_ops_type {
    int scalar_size, count;
} wf_ops_type;

typedef union wf_ops_scalar {
    uint64_t bits64;
    uint32_t bits32;
    uint16_t bits16;
    wf_half half;
    float single;
    double real;
} wf_ops_scalar;

WF_OP double wf_ops_get(wf_ops_type type, const void *element, int k)
{
    wf_ops_scalar scalar = {0};
    memcpy(&scalar, (const char *)element + (ptrdiff_t)k * type.scalar_size, (size_t)type.scalar_size);
    return type.scalar_size == 8 ? scalar.real : type.scalar_size == 4 ? scalar.single : wf_half_value(scalar.half);
}

WF_OP void wf_ops_set(wf_ops_type type, void *element, int k, double value)
{
    wf_ops_scalar scalar = {0};
    if (type.scalar_size == 8)
        scalar.real = value;
    else if (type.scalar_size == 4)
        scalar.single = (float)value;
    else
        scalar.half = wf_nearest_half(value);
    memcpy((char *)element + (ptrdiff_t)k * type.scalar_size, &scalar, (size_t)type.scalar_size);
}

// Stores `next` if the scalar holds `expected`. Returns what it held.
WF_OP wf_ops_scalar wf_ops_exchange(int size, void *address, wf_ops_scalar expected, wf_ops_scalar next)
{
#ifdef __CUDA_ARCH__
#define WF_OPS_EXCHANGE(type, bits) atomicCAS((type *)address, (type)expected.bits, (type)next.bits)
#else
#define WF_OPS_EXCHANGE(type, bits) __sync_val_compare_and_swap((type *)address, (type)expected.bits, (type)next.bits)
#endif
    if (size == 8)
        expected.bits64 = WF_OPS_EXCHANGE(unsigned long long, bits64);
    else if (size == 4)
        expected.bits32 = WF_OPS_EXCHANGE(unsigned, bits32);
    else
        expected.bits16 = WF_OPS_EXCHANGE(unsigned short, bits16);
#undef WF_OPS_EXCHANGE
    return expected;
}

// With `is_extreme` it keeps the greater value for a sign of 1 and the lesser for -1. Else it adds sign * value.
WF_OP double wf_ops_update_scalar(wf_ops_type type, void *address, bool is_extreme, double sign, double value)
{
#ifdef __CUDA_ARCH__
    if (!is_extreme && type.scalar_size == 4)
        return atomicAdd((float *)address, (float)(sign * value));
    if (!is_extreme && type.scalar_size == 8)
        return atomicAdd((double *)address, sign * value);
#endif
    wf_ops_scalar expected = {0}, next = {0};
    memcpy(&expected, address, (size_t)type.scalar_size); // only a guess, which the exchange confirms
    for (;;) {
        double old = wf_ops_get(type, &expected, 0);
        wf_ops_set(type, &next, 0, !is_extreme ? old + sign * value : sign > 0 ? fmax(old, value) : fmin(old, value));
        wf_ops_scalar found = wf_ops_exchange(type.scalar_size, address, expected, next);
        if (found.bits64 == expected.bits64)
            return old;
        expected = found;
    }
}

// Updates each scalar atomically, and leaves what was there in `value`.
WF_OP void wf_ops_update(wf_ops_type type, void *element, bool is_extreme, double sign, void *value)
{
    for (int k = 0; element && k < type.count; k++)
        wf_ops_set(type, value, k,
                   wf_ops_update_scalar(type, (char *)element + (ptrdiff_t)k * type.scalar_size, is_extreme, sign,
                                        wf_ops_get(type, value, k)));
}

WF_OP void wf_ops_pass(wf_ops_type type, void *adjoint, double sign, const void *gradient)
{
    for (int k = 0; gradient && k < type.count; k++)
        wf_ops_set(type, adjoint, k, wf_ops_get(type, adjoint, k) + sign * wf_ops_get(type, gradient, k));
}

WF_OP void wf_ops_count_tie(wf_ops_type type, void *ties, const void *result, void *value)
{
    for (int k = 0; k < type.count; k++)
        wf_ops_set(type, value, k, wf_ops_get(type, value, k) == wf_ops_get(type, result, k));
    wf_ops_update(type, ties, false, 1, value);
}

WF_OP void wf_ops_share(wf_ops_type type, void *adjoint, const void *gradient, const void *ties, const void *result,
                        const void *value)
{
    for (int k = 0; gradient && k < type.count; k++)
        if (wf_ops_get(type, value, k) == wf_ops_get(type, result, k))
            wf_ops_set(type, adjoint, k,
                       wf_ops_get(type, adjoint, k) + wf_ops_get(type, gradient, k) / wf_ops_get(type, ties, k));
}

#endif
