// The operations of kernels on one scalar, as wf_<operation>_<type>. Generated code includes it; programs need not.
//
// Each gives the same bits as its version on vector lanes, and none has undefined behaviour.
#ifndef WEFT_SCALAR_H
#define WEFT_SCALAR_H

#include <math.h>
#include <stdbool.h>
#include <stdint.h>
#include <string.h>

#ifndef WF_INLINE
#ifdef __OPTIMIZE__
#define WF_INLINE static inline __attribute__((always_inline, unused))
#else // nothing would fold, so inlining would only make the build slow
#define WF_INLINE static inline __attribute__((unused))
#endif
#endif

typedef bool wf_bool;
typedef int8_t wf_i8;
typedef uint8_t wf_u8;
typedef int16_t wf_i16;
typedef uint16_t wf_u16;
typedef int32_t wf_i32;
typedef uint32_t wf_u32;
typedef int64_t wf_i64;
typedef uint64_t wf_u64;
#if defined(__FLT16_MAX__) && !defined(WEFT_CUDA_ARITHMETIC_CUH)
typedef _Float16 wf_f16;
#endif
typedef float wf_f32;
typedef double wf_f64;

// clang-format off
#define WF_DEFINE1(name, T, value) WF_INLINE wf_##T wf_##name##_##T(wf_##T a) { return value; }
#define WF_DEFINE2(name, T, value) WF_INLINE wf_##T wf_##name##_##T(wf_##T a, wf_##T b) { return value; }
#define WF_DEFINE3(name, T, value) WF_INLINE wf_##T wf_##name##_##T(wf_##T a, wf_##T b, wf_##T c) { return value; }
#define WF_DEFINE_TEST(name, T, B, value) WF_INLINE wf_##B wf_##name##_##T(wf_##T a, wf_##T b) { return value; }
#define WF_DEFINE_SELECT(T, B, value) WF_INLINE wf_##T wf_select_##T(wf_##B a, wf_##T b, wf_##T c) { return value; }

#define WF_SCALAR_NUMBER(T)              \
    WF_DEFINE_TEST(eq, T, bool, a == b)  \
    WF_DEFINE_TEST(ne, T, bool, a != b)  \
    WF_DEFINE_TEST(lt, T, bool, a < b)   \
    WF_DEFINE_TEST(le, T, bool, a <= b)  \
    WF_DEFINE_TEST(gt, T, bool, a > b)   \
    WF_DEFINE_TEST(ge, T, bool, a >= b)  \
    WF_DEFINE_SELECT(T, bool, a ? b : c)

// `U` is the unsigned type of the same width.
#define WF_SCALAR_INTEGER(T, U, is_signed)                                                           \
    WF_SCALAR_NUMBER(T)                                                                      \
    WF_DEFINE2(add, T, (wf_##T)((wf_##U)a + (wf_##U)b))                                      \
    WF_DEFINE2(sub, T, (wf_##T)((wf_##U)a - (wf_##U)b))                                      \
    WF_DEFINE2(mul, T, (wf_##T)((wf_##U)a * (wf_##U)b))                                      \
    WF_DEFINE1(neg, T, (wf_##T)(0 - (wf_##U)a))                                              \
    WF_DEFINE2(div, T, !b ? 0 : (is_signed) && b == (wf_##T)-1 ? wf_neg_##T(a) : a / b)            \
    WF_DEFINE2(rem, T, wf_sub_##T(a, wf_mul_##T(wf_div_##T(a, b), b)))                       \
    WF_DEFINE2(fmin, T, a < b ? a : b)                                                       \
    WF_DEFINE2(fmax, T, a > b ? a : b)                                                       \
    WF_DEFINE2(shl, T, (wf_##T)((wf_##U)a << ((wf_##U)b % (8 * sizeof a))))                  \
    WF_DEFINE2(shr, T, a >> ((wf_##U)b % (8 * sizeof a)))                                    \
    WF_DEFINE2(and, T, a & b)                                                                \
    WF_DEFINE2(or, T, a | b)                                                                 \
    WF_DEFINE2(xor, T, a ^ b)                                                                \
    WF_DEFINE1(not, T, ~a)

// `f` is the suffix that <math.h> gives the type.
#define WF_SCALAR_REAL(T, f)                            \
    WF_SCALAR_NUMBER(T)                                 \
    WF_DEFINE2(add, T, a + b)                           \
    WF_DEFINE2(sub, T, a - b)                           \
    WF_DEFINE2(mul, T, a * b)                           \
    WF_DEFINE2(div, T, a / b)                           \
    WF_DEFINE1(neg, T, -a)                              \
    WF_DEFINE1(fabs, T, fabs##f(a))                     \
    WF_DEFINE2(fmin, T, b < a || a != a ? b : a)        \
    WF_DEFINE2(fmax, T, b > a || a != a ? b : a)        \
    WF_DEFINE2(copysign, T, copysign##f(a, b))          \
    WF_DEFINE3(fma, T, fma##f(a, b, c))                 \
    WF_DEFINE3(muladd, T, WF_MULADD(T, a, b, c))        \
    WF_DEFINE1(sqrt, T, sqrt##f(a))                     \
    WF_DEFINE1(floor, T, floor##f(a))                   \
    WF_DEFINE1(ceil, T, ceil##f(a))                     \
    WF_DEFINE1(trunc, T, trunc##f(a))                   \
    WF_DEFINE1(round, T, round##f(a))                   \
    WF_DEFINE1(rint, T, rint##f(a))

// Fused only where the hardware does it: in software it would take twenty times as long.
#if defined(__FMA__) || defined(__ARM_FEATURE_FMA) || defined(__FP_FAST_FMA) || defined(WEFT_CUDA_ARITHMETIC_CUH)
#define WF_MULADD(T, a, b, c) wf_fma_##T(a, b, c)
#else
#define WF_MULADD(T, a, b, c) wf_add_##T(wf_mul_##T(a, b), c)
#endif

WF_SCALAR_INTEGER(i32, u32, true)
WF_SCALAR_INTEGER(u32, u32, false)
WF_SCALAR_INTEGER(i64, u64, true)
WF_SCALAR_INTEGER(u64, u64, false)
WF_SCALAR_REAL(f32, f)
WF_SCALAR_REAL(f64, )

WF_INLINE bool wf_and_bool(bool a, bool b) { return a && b; }
WF_INLINE bool wf_or_bool(bool a, bool b) { return a || b; }
WF_INLINE bool wf_xor_bool(bool a, bool b) { return a != b; }
WF_INLINE bool wf_not_bool(bool a) { return !a; }
WF_INLINE bool wf_select_bool(bool a, bool b, bool c) { return a ? b : c; }
// clang-format on

#endif
