// All that the generated code for the CPU needs, for the instruction set that WF_FOR_<SET> names.
#ifndef WEFT_CPU_LANES_H
#define WEFT_CPU_LANES_H

#if defined(__FAST_MATH__) || __FINITE_MATH_ONLY__
#error "Kernels cannot be compiled with -ffast-math: an adjoint must recompute its kernel's values exactly"
#endif

// GCC reads these twice as slowly after its pragma.
#if defined(WF_FOR_AVX512) || defined(WF_FOR_AVX2)
#include <immintrin.h>
#include <sleef.h>
#endif

// So that a build by hand is right even without the flags that say the same.
#ifdef __clang__
#pragma clang fp contract(off)
#else
#pragma GCC optimize("fp-contract=off", "no-strict-aliasing", "wrapv")
#endif

#include <weft/cpu/general.h>

#if defined(WF_FOR_AVX512)
#include <weft/cpu/avx512.h>
#elif defined(WF_FOR_AVX2)
#include <weft/cpu/avx2.h>
#else
#include <weft/cpu/baseline.h>
#endif

#include <weft/cpu/arithmetic.h>
#include <weft/cpu/functions.h>
#include <weft/cpu/memory.h>
#include <weft/cpu/narrow.h>
#include <weft/cpu/scattered.h>
#include <weft/cpu/window.h>

#include <weft/cpu/backlog.h>
#include <weft/cpu/core.h>
#include <weft/cpu/spread.h>

#define WF_JOIN(a, b) a##_##b
#define WF_JOIN_EXPANDED(a, b) WF_JOIN(a, b)
// The name of a kernel's wf_cpu_code for this instruction set.
#define WF_CODE(symbol) WF_JOIN_EXPANDED(symbol, WF_ISA)

// The vectors of threads that go through one stage of a kernel before the next.
#define WF_BATCH (96 / WF_LANES)

#define WF_EACH_THREAD(k) \
    for (wf_i64 thread##k = work->begin[k], end##k = work->end[k]; thread##k < end##k; thread##k++)

// The wf_group of the lanes in `mask`, within a generated loop over threads whose lanes run along `axis`.
#define WF_GROUP_THREAD(k, axis, part) (thread##k + ((axis) == (k) ? (part) * WF_LANES : 0))
#define WF_GROUP(axis, part, mask)                                                       \
    (&(const wf_group){work,                                                             \
                       {WF_GROUP_THREAD(0, axis, part), WF_GROUP_THREAD(1, axis, part),  \
                        WF_GROUP_THREAD(2, axis, part), WF_GROUP_THREAD(3, axis, part)}, \
                       axis,                                                             \
                       WF_LANES,                                                         \
                       wf_bits(mask)})

typedef union wf_wide {
    wf_i64v integer;
    wf_f64v real;
} wf_wide;

// The lanes whose thread, counted from `first`, comes before `end`.
WF_INLINE wf_boolv wf_lanes_before(int64_t first, int64_t end)
{
    return wf_lt_i32v(WF_IOTA, wf_splat_i32v((int32_t)(end - first)));
}

WF_INLINE bool wf_outside(int64_t index, int64_t extent)
{
    return (uint64_t)index >= (uint64_t)wf_not_negative(extent);
}

WF_INLINE wf_boolv wf_outside_i32v(wf_i32v index, int64_t extent)
{
    const int64_t most = (int64_t)INT32_MAX + 1;
    return wf_ge_u32v((wf_u32v)index,
                      wf_splat_u32v((uint32_t)(most - wf_not_negative(most - wf_not_negative(extent)))));
}

WF_INLINE wf_boolv wf_outside_i64v(wf_i64v index, int64_t extent)
{
    return wf_ge_u64v(wf_u64_of_i64v(index), wf_splat_u64v((uint64_t)wf_not_negative(extent)));
}

// Whether a lane is below `begin`, or not below `end`. Both fit 32 bits.
WF_INLINE bool wf_any_beyond(wf_i32v index, wf_boolv mask, int64_t begin, int64_t end)
{
    wf_u32v room = wf_splat_u32v((uint32_t)wf_not_negative(end - begin));
    return (wf_bits(wf_ge_u32v((wf_u32v)index - (uint32_t)begin, room)) & wf_bits(mask)) != 0;
}

// The same for all numbers from `first` to `first + rise`.
WF_INLINE bool wf_ramp_goes_beyond(int64_t first, int64_t rise, int64_t begin, int64_t end)
{
    return wf_outside(first + (rise < 0 ? rise : 0) - begin, end - begin - (rise < 0 ? -rise : rise));
}

// Threads on the lane axis.
typedef struct wf_span {
    int64_t begin, end;
} wf_span;

// Keeps the threads in which a number lies from `least` to `most`. It is `value` in thread `first`, and goes up by
// `step`.
WF_INLINE void wf_confine(wf_span *span, int64_t first, int64_t value, int64_t step, int64_t least, int64_t most)
{
    int64_t behind = step < 0 ? value - most : least - value, ahead = step < 0 ? value - least : most - value;
    int64_t pace = step < 0 ? -step : step;
    if (pace == 0) {
        span->end = behind > 0 || ahead < 0 ? first : span->end;
        return;
    }
    span->begin = wf_fmax_i64(span->begin, first + (wf_not_negative(behind) + pace - 1) / pace);
    span->end = wf_fmin_i64(span->end, first + wf_not_negative(ahead + pace) / pace);
}

WF_INLINE int64_t wf_most(wf_i64v counts, wf_boolv mask)
{
    counts = wf_select_i64v(mask, counts, wf_splat_i64v(0));
    wf_i64h half = wf_fmax_i64h(counts.low, counts.high);
    int64_t most = 0;
    WF_UNROLLED (k, WF_HALF)
        most = wf_fmax_i64(most, half[k]);
    return most;
}

// Whether 32-bit offsets reach all of an array, and the few rows before it that a shifted index may start from.
WF_INLINE bool wf_is_within_reach(int64_t rows, int64_t row_bytes)
{
    return (double)(rows + 64) * (double)row_bytes < 0x1.8p32;
}

// Keeps the C compiler from working out, and spilling, a pointer for each member.
WF_INLINE void *wf_opaque(void *pointer)
{
    __asm__("" : "+r"(pointer));
    return pointer;
}

WF_INLINE bool wf_reserve(wf_work *work, wf_scratch *scratch, size_t bytes)
{
    return !WF_UNLIKELY(bytes > scratch->capacity) || work->grow(work, scratch, bytes);
}

#endif
