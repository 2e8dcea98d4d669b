// The primitives that <weft/scalar.h> leaves to each back end, and scalars as memory holds them.
#ifndef WEFT_CUDA_ARITHMETIC_CUH
#define WEFT_CUDA_ARITHMETIC_CUH

#include <weft/cuda/abi.h>
#include <weft/cuda/hardware.cuh>
#include <weft/scalar.h>

typedef unsigned long long wf_u64_atomic; // the one spelling that CUDA's atomics take

struct wf_f16 {
    uint16_t bits;
    wf_f16() = default;
    WF_METHOD explicit wf_f16(float value) : bits(wf_half_bits(value))
    {
    }
    WF_METHOD explicit wf_f16(double value) : bits(wf_half_bits(value))
    {
    }
    WF_METHOD operator float() const
    {
        return wf_widen_half(bits);
    }
};

// In a product of an adjoint and a slope, a zero factor wins over infinity and NaN.
// clang-format off
#define WF_DEVICE_REAL(T, f)                                                \
    WF_DEFINE1(rsqrt, T, rsqrt##f(a))                                       \
    WF_DEFINE1(round_to_half, T, (float)wf_f16(a))                          \
    WF_DEFINE2(scale, T, (a != 0) & (b != 0) ? a * b : 0)                   \
    WF_DEFINE2(careful_mul, T, wf_scale_##T(a, b)) \
    WF_DEFINE3(scale_add, T, (a != 0) & (b != 0) ? fma##f(a, b, c) : c)
WF_DEVICE_REAL(f32, f)
WF_DEVICE_REAL(f64, )
// clang-format on

template <class T> inline constexpr bool wf_is_real = (T)0.5f != 0 && (T)2 != (T)1;
template <> inline constexpr bool wf_is_real<wf_f16> = true;

template <class To, class From> WF_INLINE To wf_bit_cast(From value)
{
    To result;
    memcpy(&result, &value, sizeof result);
    return result;
}

// Each combines two values of a type that kernels compute with.
#define WF_COMBINER(name, operation)                                                                                \
    struct name {                                                                                                   \
        WF_COMBINE(operation, i32)                                                                                  \
        WF_COMBINE(operation, u32)                                                                                  \
        WF_COMBINE(operation, i64) WF_COMBINE(operation, u64) WF_COMBINE(operation, f32) WF_COMBINE(operation, f64) \
    };
#define WF_COMBINE(operation, T)                   \
    static WF_METHOD wf_##T of(wf_##T a, wf_##T b) \
    {                                              \
        return wf_##operation##_##T(a, b);         \
    }
WF_COMBINER(wf_sum, add)
WF_COMBINER(wf_least, fmin)
WF_COMBINER(wf_most, fmax)

#endif
