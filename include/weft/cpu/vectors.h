// The vector types of generated code, one kernel thread to a lane. WF_LANES and WF_BYTES come from the instruction set.
#ifndef WEFT_CPU_VECTORS_H
#define WEFT_CPU_VECTORS_H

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

#define WF_UNROLLED(k, count) _Pragma("GCC unroll 32") for (int(k) = 0, k##_end = (count); (k) < k##_end; (k)++)
#define WF_EACH_LANE(lane, bits)                                                                          \
    for (unsigned lane##s_left = (bits), lane; lane##s_left && ((lane) = __builtin_ctz(lane##s_left), 1); \
         lane##s_left &= lane##s_left - 1)
#define WF_OUTLINE static __attribute__((noinline, unused))
#define WF_UNLIKELY(condition) __builtin_expect(!!(condition), 0)

#endif
