// Casts, products, sums, extremes and scans. `T` is double or int64_t. Each piece of a line goes to a thread, or to a
// block if its terms lie close together. The order of additions depends only on the shape.
#include "array/convert.h"
#include "core/formula.h"
#include "walk.cuh"

#include "core/descent.h"

#include <cub/block/block_reduce.cuh>
#include <cub/block/block_scan.cuh>

#define TERMS_AT_ONCE 4 // for each thread of a block

WF_INLINE char *scalar_at(const sequence &scalars, int64_t position)
{
    position = scalars.repeats > 1 ? quotient_of(position, scalars.repeats) : position;
    if (scalars.walk.rank == 1 && !scalars.span.table[0])
        return scalars.span.bytes + position * scalars.span.stride[0];
    int64_t offsets[2];
    locate(scalars.walk, scalars.span, scalars.span, position, offsets);
    return scalars.span.bytes + offsets[0];
}

template <class T> WF_COLD T load_any(int scalar, const char *address)
{
    switch (scalar) {
#define LOAD(NAME, S, U)   \
    case WF_SCALAR_##NAME: \
        return (T)(wf_##U) * (const wf_##S *)address;
        EACH_SCALAR(LOAD)
    }
    return 0;
}

template <class T> WF_INLINE T load(int scalar, const char *address)
{
    return scalar == WF_SCALAR_F32 ? (T) * (const float *)address : load_any<T>(scalar, address);
}

template <class T> WF_COLD void store_any(int scalar, char *address, T value, bool is_unsigned)
{
    switch (scalar) {
#define STORE(NAME, S, least, greatest)                                                  \
    case WF_SCALAR_##NAME:                                                               \
        *(S *)address = wf_is_real<T> ? SATURATED(S, least, greatest, value) : (S)value; \
        break;
        EACH_INTEGER_SCALAR(STORE)
    case WF_SCALAR_BOOL:
        *(bool *)address = value != 0;
        break;
    case WF_SCALAR_F16:
        *(wf_f16 *)address = wf_f16(is_unsigned ? (double)(uint64_t)value : (double)value);
        break;
    case WF_SCALAR_F32:
        *(float *)address = is_unsigned ? (float)(uint64_t)value : (float)value;
        break;
    default:
        *(double *)address = is_unsigned ? (double)(uint64_t)value : (double)value;
    }
}

template <class T> WF_INLINE void put(const folding &job, int64_t position, T value)
{
    char *address = scalar_at(job.target, position);
    if (job.adds)
        value = wf_sum::of(value, load<T>(job.target.scalar, address));
    if (wf_is_real<T> && job.target.scalar == WF_SCALAR_F32)
        *(float *)address = (float)value;
    else
        store_any(job.target.scalar, address, value, job.is_unsigned);
}

template <class T> WF_INLINE T term_at(const folding &job, int64_t position)
{
    T a = load<T>(job.first.scalar, scalar_at(job.first, position));
    if (job.term == TERM_FIRST)
        return a;
    T b = job.second.span.bytes ? load<T>(job.second.scalar, scalar_at(job.second, position)) : (T)job.constant;
    if (job.term == TERM_EQUAL)
        return a == b;
    if constexpr (wf_is_real<T>)
        return job.term == TERM_QUOTIENT ? a / b : job.term == TERM_CHAIN ? wf_scale_f64(a, b) : a * b;
    else
        return wf_mul_i64(a, b);
}

template <class T> struct folder {
    int fold;
    bool is_unsigned;

    WF_METHOD T operator()(T a, T b) const
    {
        if (fold != FOLD_MIN && fold != FOLD_MAX)
            return wf_sum::of(a, b);
        if (is_unsigned)
            return ((uint64_t)a < (uint64_t)b) == (fold == FOLD_MIN) ? a : b;
        return fold == FOLD_MIN ? wf_least::of(a, b) : wf_most::of(a, b);
    }
};

// One piece of one line. Its k-th term is at position `start + k * inner`.
struct piece {
    int64_t start, length, result;

    WF_METHOD piece(const folding &job, int64_t index)
    {
        int64_t row = quotient_of(index, job.inner), outer = quotient_of(row, job.pieces);
        int64_t inner = index - row * job.inner, first = (row - outer * job.pieces) * job.piece_length;
        start = (outer * job.length + first) * job.inner + inner;
        length = wf_fmin_i64(job.piece_length, job.length - first);
        result = outer * job.inner + inner;
    }
};

template <class T> WF_INLINE void reduce(const folding &job)
{
    __shared__ typename cub::BlockReduce<T, WF_CUDA_BLOCK>::TempStorage room;
    folder<T> combine = {job.fold, job.is_unsigned};
    int team = job.by_blocks ? WF_CUDA_BLOCK : 1, member = job.by_blocks ? threadIdx.x : 0;
    EACH_ITEM (worker, job.outer * job.pieces * job.inner * team) {
        int64_t index = job.by_blocks ? worker / WF_CUDA_BLOCK : worker;
        piece mine(job, index);
        T total = job.fold == FOLD_SUM ? 0 : term_at<T>(job, mine.start);
        for (int64_t k = member; k < mine.length; k += TERMS_AT_ONCE * team) {
            T terms[TERMS_AT_ONCE];
            WF_UNROLL
            for (int j = 0; j < TERMS_AT_ONCE; j++)
                terms[j] = term_at<T>(job, mine.start + (k + j * team < mine.length ? k + j * team : k) * job.inner);
            WF_UNROLL
            for (int j = 0; j < TERMS_AT_ONCE; j++)
                total = k + j * team < mine.length ? combine(total, terms[j]) : total;
        }
        if (job.by_blocks) {
            total = cub::BlockReduce<T, WF_CUDA_BLOCK>(room).Reduce(total, combine);
            __syncthreads();
        }
        if (member == 0 && job.partial)
            ((T *)job.partial)[index] = total;
        else if (member == 0)
            put(job, mine.result, total);
    }
}

template <class T> WF_INLINE void scan(const folding &job)
{
    __shared__ typename cub::BlockScan<T, WF_CUDA_BLOCK>::TempStorage room;
    int team = job.by_blocks ? WF_CUDA_BLOCK : 1, member = job.by_blocks ? threadIdx.x : 0;
    EACH_ITEM (worker, job.outer * job.pieces * job.inner * team) {
        int64_t index = job.by_blocks ? worker / WF_CUDA_BLOCK : worker;
        piece mine(job, index);
        T carried = job.partial ? ((const T *)job.partial)[index] : 0;
        for (int64_t round = 0; round < mine.length; round += TERMS_AT_ONCE * team) {
            int64_t k = round + TERMS_AT_ONCE * member;
            T sums[TERMS_AT_ONCE + 1] = {}, before = carried;
            WF_UNROLL
            for (int j = 0; j < TERMS_AT_ONCE; j++)
                sums[j + 1] =
                    wf_sum::of(sums[j], k + j < mine.length ? term_at<T>(job, mine.start + (k + j) * job.inner) : 0);
            T all = sums[TERMS_AT_ONCE];
            if (job.by_blocks) {
                cub::BlockScan<T, WF_CUDA_BLOCK>(room).ExclusiveScan(sums[TERMS_AT_ONCE], before, carried,
                                                                     folder<T>{FOLD_SUM, false}, all);
                __syncthreads();
            }
            carried = wf_sum::of(carried, all);
            WF_UNROLL
            for (int j = 0; j < TERMS_AT_ONCE; j++)
                if (k + j < mine.length)
                    put(job, mine.start + (k + j) * job.inner,
                        wf_sum::of(before, job.fold == FOLD_INCLUSIVE_SCAN ? sums[j + 1] : sums[j]));
        }
    }
}

template <class T> WF_INLINE void map(const folding &job)
{
    EACH_ITEM (position, job.outer * job.length * job.inner)
        put(job, position, term_at<T>(job, position));
}

#define FOR_BOTH_TYPES(name)                        \
    WF_ENTRY(weft_##name, WF_PARAMETER folding job) \
    {                                               \
        if (job.is_real)                            \
            name<double>(job);                      \
        else                                        \
            name<int64_t>(job);                     \
    }
FOR_BOTH_TYPES(map)
FOR_BOTH_TYPES(reduce)
FOR_BOTH_TYPES(scan)

WF_ENTRY(weft_descend, WF_PARAMETER descent job)
{
    EACH_ITEM (position, job.count * job.width) {
        int64_t element = quotient_of(position, job.width);
        int64_t size = job.scalar == WF_SCALAR_F16 ? 2 : job.scalar == WF_SCALAR_F32 ? 4 : 8;
        int64_t offset = element * job.stride + (position - element * job.width) * size;
        double value = load<double>(job.scalar, job.values + offset);
        double gradient = load<double>(job.scalar, job.gradients + offset);
        store_any(job.scalar, job.values + offset, descended(&job, position, value, gradient), false);
    }
}
