// What device code needs of the GPU beyond CUDA's built-in functions.
#ifndef WEFT_CUDA_HARDWARE_CUH
#define WEFT_CUDA_HARDWARE_CUH

#include <stdint.h>

#define WF_METHOD __device__ __forceinline__
#define WF_INLINE static __device__ __forceinline__ __attribute__((unused))
#define WF_COLD static __device__ __noinline__ __attribute__((unused))
#define WF_UNROLL _Pragma("unroll")
#define WF_UNROLL_SOME _Pragma("unroll 8")
#define WF_PARAMETER const __grid_constant__
#define WF_ENTRY(name, ...) extern "C" __global__ void __launch_bounds__(WF_CUDA_BLOCK) name(__VA_ARGS__)

WF_INLINE float wf_widen_half(uint16_t bits)
{
    float value;
    asm("cvt.f32.f16 %0, %1;" : "=f"(value) : "h"(bits));
    return value;
}

WF_INLINE uint16_t wf_half_bits(float value)
{
    uint16_t bits;
    asm("cvt.rn.f16.f32 %0, %1;" : "=h"(bits) : "f"(value));
    return bits;
}

WF_INLINE uint16_t wf_half_bits(double value)
{
    uint16_t bits;
    asm("cvt.rn.f16.f64 %0, %1;" : "=h"(bits) : "d"(value));
    return bits;
}

// Adds to 1, 2 or 4 floats that are aligned to their whole size, and waits for no answer.
template <int count> WF_INLINE void wf_add_floats(float *target, const float *terms)
{
#if __CUDA_ARCH__ >= 900
    if constexpr (count == 4)
        atomicAdd((float4 *)target, make_float4(terms[0], terms[1], terms[2], terms[3]));
    else if constexpr (count == 2)
        atomicAdd((float2 *)target, make_float2(terms[0], terms[1]));
    else
#endif
        for (int k = 0; k < count; k++)
            atomicAdd(target + k, terms[k]);
}

// A hint, which is harmless at any address.
WF_INLINE void wf_prefetch(const void *address)
{
    asm volatile("prefetch.global.L1 [%0];" ::"l"(address));
}

#endif
