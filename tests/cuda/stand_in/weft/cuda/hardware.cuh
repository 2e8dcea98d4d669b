// Takes the place of the real header, and of CUDA's built-in functions, when device code is compiled for the host.
#ifndef WEFT_CUDA_HARDWARE_CUH
#define WEFT_CUDA_HARDWARE_CUH

#include "stand_in.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <utility>

#define __device__
#define __shared__ static
#define WF_METHOD inline
#define WF_INLINE static inline
#define WF_COLD static inline
#define WF_UNROLL
#define WF_UNROLL_SOME
#define WF_PARAMETER const

#define threadIdx stand_in_here.thread
#define blockIdx stand_in_here.block
#define blockDim stand_in_here.threads
#define gridDim stand_in_here.blocks

template <auto body> struct stand_in_entry;
template <class... Parameter, void (*body)(Parameter...)> struct stand_in_entry<body> {
    template <size_t... k> static void call(void **parameters, std::index_sequence<k...>)
    {
        body(*(Parameter *)parameters[k]...);
    }
    static void run(void **parameters)
    {
        call(parameters, std::index_sequence_for<Parameter...>());
    }
    static constexpr stand_in_kernel kernel = {run, {sizeof(Parameter)...}};
};

#define WF_ENTRY(name, ...)                                                      \
    static void name##_body(__VA_ARGS__);                                        \
    extern "C" const stand_in_kernel name = stand_in_entry<name##_body>::kernel; \
    static void name##_body(__VA_ARGS__)

struct alignas(16) uint4 {
    unsigned x, y, z, w;
};

// A fibre runs until it meets others, so every update is atomic.
// clang-format off
template <class T, class U> T atomicExch(T *at, U value) { T old = *at; *at = value; return old; }
template <class T, class U> T atomicAdd(T *at, U value) { return atomicExch(at, *at + value); }
template <class T> T atomicOr(T *at, T value) { return atomicExch(at, *at | value); }
template <class T> T atomicMax(T *at, T value) { return atomicExch(at, *at > value ? *at : value); }
template <class T> T atomicInc(T *at, T most) { return atomicExch(at, *at >= most ? 0 : *at + 1); }
template <class T, class U> T atomicCAS(T *at, U old, T value) { return atomicExch(at, *at == (T)old ? value : *at); }
template <class T> T __ldg(const T *at) { return *at; }

inline void __threadfence() {}
inline void __syncthreads() { stand_in_barrier(0); }
inline int __syncthreads_or(int vote) { return stand_in_barrier(vote); }
#define __activemask stand_in_active_lanes
#define __popc __builtin_popcount
#define __ffs __builtin_ffs
inline unsigned __umulhi(unsigned a, unsigned b) { return (uint64_t)a * b >> 32; }
inline float rsqrtf(float a) { return 1 / sqrtf(a); }
#define rsqrt(a) (1 / sqrt(a))
// clang-format on

// A lane outside the warp stands for the caller's own.
template <class T> T __shfl_sync(unsigned lanes, T value, unsigned lane)
{
    uint64_t bits = 0;
    memcpy(&bits, &value, sizeof value);
    const uint64_t *all = stand_in_exchange(lanes, bits);
    if (lane < STAND_IN_LANES)
        memcpy(&value, &all[lane], sizeof value);
    return value;
}

#define __shfl_up_sync(mask, value, distance) __shfl_sync(mask, value, threadIdx.x % STAND_IN_LANES - (distance))
#define __shfl_down_sync(mask, value, distance) __shfl_sync(mask, value, threadIdx.x % STAND_IN_LANES + (distance))
#define __shfl_xor_sync(mask, value, bits) __shfl_sync(mask, value, threadIdx.x % STAND_IN_LANES ^ (bits))

#define __syncwarp(lanes) stand_in_exchange(lanes, 0)

inline unsigned __ballot_sync(unsigned lanes, bool vote)
{
    const uint64_t *all = stand_in_exchange(lanes, vote);
    unsigned mask = 0;
    for (unsigned lane = 0; lane < STAND_IN_LANES; lane++)
        mask |= (unsigned)(all[lane] != 0) << lane;
    return mask & lanes;
}

inline float wf_widen_half(uint16_t bits)
{
    _Float16 half;
    memcpy(&half, &bits, sizeof bits);
    return half;
}

template <class T> uint16_t wf_half_bits(T value)
{
    _Float16 half = (_Float16)value;
    uint16_t bits;
    memcpy(&bits, &half, sizeof bits);
    return bits;
}

template <int count> void wf_add_floats(float *target, const float *terms)
{
    if ((uintptr_t)target % (count * sizeof *target))
        abort();
    for (int k = 0; k < count; k++)
        target[k] += terms[k];
}

inline void wf_prefetch(const void *)
{
}

#endif
