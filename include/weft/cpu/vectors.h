// The vector types of generated code, one kernel thread to a lane. WF_LANES and WF_BYTES come from the instruction set.
#ifndef WEFT_CPU_VECTORS_H
#define WEFT_CPU_VECTORS_H

#include <stddef.h>
#include <weft/scalar.h>

#define WF_BYTES (4 * WF_LANES)
#define WF_HALF (WF_LANES / 2)

// A 32-bit value takes one register. A 64-bit one takes two, each with half of the lanes.
typedef wf_f32 wf_f32v __attribute__((vector_size(WF_BYTES)));
typedef wf_i32 wf_i32v __attribute__((vector_size(WF_BYTES)));
typedef wf_u32 wf_u32v __attribute__((vector_size(WF_BYTES)));
typedef wf_f64 wf_f64h __attribute__((vector_size(WF_BYTES)));
typedef wf_i64 wf_i64h __attribute__((vector_size(WF_BYTES)));
typedef wf_u64 wf_u64h __attribute__((vector_size(WF_BYTES)));

#define WF_PAIR(T)             \
    typedef struct wf_##T##v { \
        wf_##T##h low, high;   \
    } wf_##T##v;
WF_PAIR(f64)
WF_PAIR(i64)
WF_PAIR(u64)

typedef wf_i32v wf_unaligned __attribute__((aligned(4), may_alias));

// The bits of a 16-bit float for each lane.
typedef wf_u16 wf_halves __attribute__((vector_size(2 * WF_LANES)));

// Four floats: the unit within which shuffles are cheapest.
typedef wf_f32 wf_quad __attribute__((vector_size(16)));
typedef wf_f64 wf_pair __attribute__((vector_size(16)));

// Where each lane's scalars are, in 32-bit words from some base. An idle lane has the offset of one that is not, so it
// is safe to load from.
typedef struct wf_offsets {
    wf_i32v lanes;
    int step;           // if not 0, a constant that stands for them: the words from each lane to the next
    const wf_i32 *kept; // if not NULL, they have long been in memory there
} wf_offsets;

// In bytes, for a constant lane. Two lanes come out of the register at once, which beats waiting for a store.
WF_INLINE ptrdiff_t wf_offset(wf_offsets offsets, int lane)
{
    if (offsets.kept)
        return 4 * (ptrdiff_t)offsets.kept[lane];
    int64_t pair = ((wf_i64h)offsets.lanes)[lane / 2];
    return 4 * (ptrdiff_t)(offsets.step ? (int64_t)lane * offsets.step : lane % 2 ? pair >> 32 : (int32_t)pair);
}

// The clamps here have no branch, which would keep the C compiler from moving them out of the loop over threads.
WF_INLINE int64_t wf_not_negative(int64_t number)
{
    return number & ~(number >> 63);
}

WF_INLINE int64_t wf_least(int64_t a, int64_t b)
{
    return a - wf_not_negative(a - b);
}

#define WF_UNROLLED(k, count) _Pragma("GCC unroll 32") for (int(k) = 0, k##_end = (count); (k) < k##_end; (k)++)
#define WF_EACH_LANE(lane, bits)                                                                          \
    for (unsigned lane##s_left = (bits), lane; lane##s_left && ((lane) = __builtin_ctz(lane##s_left), 1); \
         lane##s_left &= lane##s_left - 1)
#define WF_OUTLINE static __attribute__((noinline, unused))
#define WF_LIKELY(condition) __builtin_expect(!!(condition), 1)
#define WF_UNLIKELY(condition) __builtin_expect(!!(condition), 0)

#endif
