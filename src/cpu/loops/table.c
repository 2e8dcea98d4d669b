// The inner loops for one instruction set, under the name LOOPS.
#include "cpu/loops/moves.h"

// ---- Domains

// Rows of fewer scalars are folded several at a time.
#define NARROW_ROW 32

// GCC's own widening to 512 bits goes by halves.
#ifdef WF_FOR_AVX512
#define WIDEN(items)                                                                                       \
    (sizeof(ITEM) == 8              ? (wide_vector)_mm512_loadu_si512(items)                               \
     : ITEM_SCALAR == WF_SCALAR_F32 ? (wide_vector)_mm512_cvtps_pd(_mm256_loadu_ps((const void *)(items))) \
                                    : (wide_vector)_mm512_cvtepi32_epi64(_mm256_loadu_si256((const void *)(items))))
#else
#define WIDEN(items) __builtin_convertvector(*(const item_vector *)(items), wide_vector)
#endif

#define NAME(name) name##_F32
#define ITEM float
#define TOTAL double
#define ITEM_SCALAR WF_SCALAR_F32
#define TOTAL_SCALAR WF_SCALAR_F64
#define NO_MINIMUM NAN
#define NO_MAXIMUM NAN
#include "cpu/loops/domain.h"

#define NAME(name) name##_F64
#define ITEM double
#define TOTAL double
#define ITEM_SCALAR WF_SCALAR_F64
#define TOTAL_SCALAR WF_SCALAR_F64
#define NO_MINIMUM NAN
#define NO_MAXIMUM NAN
#include "cpu/loops/domain.h" // NOLINT(readability-duplicate-include)

#define NAME(name) name##_I32
#define ITEM int32_t
#define TOTAL int64_t
#define ITEM_SCALAR WF_SCALAR_I32
#define TOTAL_SCALAR WF_SCALAR_I64
#define NO_MINIMUM INT64_MAX
#define NO_MAXIMUM INT64_MIN
#include "cpu/loops/domain.h" // NOLINT(readability-duplicate-include)

#define NAME(name) name##_I64
#define ITEM int64_t
#define TOTAL int64_t
#define ITEM_SCALAR WF_SCALAR_I64
#define TOTAL_SCALAR WF_SCALAR_I64
#define NO_MINIMUM INT64_MAX
#define NO_MAXIMUM INT64_MIN
#include "cpu/loops/domain.h" // NOLINT(readability-duplicate-include)

#define NAME(name) name##_U64
#define ITEM uint64_t
#define TOTAL uint64_t
#define ITEM_SCALAR WF_SCALAR_U64
#define TOTAL_SCALAR WF_SCALAR_U64
#define NO_MINIMUM UINT64_MAX
#define NO_MAXIMUM 0
#include "cpu/loops/domain.h" // NOLINT(readability-duplicate-include)

// ---- Conversions

// NOLINTBEGIN(bugprone-macro-parentheses, bugprone-signed-char-misuse): the arguments are types, and int8_t is a number
#define DEFINE_CONVERSION(name, to, from, value)                                        \
    static void name(void *restrict target, const void *restrict source, int64_t count) \
    {                                                                                   \
        for (int64_t i = 0; i < count; i++) {                                           \
            from x = ((const from *)source)[i];                                         \
            ((to *)target)[i] = (to)(value);                                            \
        }                                                                               \
    }

#define DEFINE_INTEGER(scalar, type, least, greatest)        \
    DEFINE_CONVERSION(widen_##scalar, int64_t, type, x)      \
    DEFINE_CONVERSION(wrap_##scalar, type, uint64_t, x)      \
    DEFINE_CONVERSION(double_from_##scalar, double, type, x) \
    DEFINE_CONVERSION(saturate_##scalar, type, double, SATURATED(type, least, greatest, x))

#define EACH_REAL_SCALAR(X) X(F16, _Float16) X(F32, float) X(F64, double)

#define DEFINE_REAL(scalar, type)                              \
    DEFINE_CONVERSION(double_from_##scalar, double, type, x)   \
    DEFINE_CONVERSION(round_double_##scalar, type, double, x)  \
    DEFINE_CONVERSION(round_signed_##scalar, type, int64_t, x) \
    DEFINE_CONVERSION(round_unsigned_##scalar, type, uint64_t, x)

EACH_INTEGER_SCALAR(DEFINE_INTEGER)
EACH_REAL_SCALAR(DEFINE_REAL)
DEFINE_CONVERSION(widen_BOOL, int64_t, uint8_t, x != 0)
DEFINE_CONVERSION(double_from_BOOL, double, uint8_t, x != 0)
DEFINE_CONVERSION(test_integer, uint8_t, uint64_t, x != 0)
DEFINE_CONVERSION(test_double, uint8_t, double, x != 0)
DEFINE_CONVERSION(float_from_each_half, float, _Float16, x)
DEFINE_CONVERSION(half_from_each_float, _Float16, float, x)
// NOLINTEND(bugprone-macro-parentheses, bugprone-signed-char-misuse)

// Compilers do not find the vector forms of these two.
static void float_from_half(void *target, const void *source, int64_t count)
{
    float *to = target;
    const _Float16 *from = source;
#ifdef __F16C__
    for (; count >= 8; count -= 8, to += 8, from += 8)
        _mm256_storeu_ps(to, _mm256_cvtph_ps(_mm_loadu_si128((const void *)from)));
#endif
    float_from_each_half(to, from, count);
}

static void half_from_float(void *target, const void *source, int64_t count)
{
    _Float16 *to = target;
    const float *from = source;
#ifdef __F16C__
    for (; count >= 8; count -= 8, to += 8, from += 8)
        _mm_storeu_si128((void *)to, _mm256_cvtps_ph(_mm256_loadu_ps(from), _MM_FROUND_TO_NEAREST_INT));
#endif
    half_from_each_float(to, from, count);
}

// The three wide types convert among themselves in both of two rows, which agree.
#pragma GCC diagnostic ignored "-Woverride-init"

#define TO_AND_FROM(to, from, loop) [WF_SCALAR_##to][WF_SCALAR_##from] = (loop),
#define WHOLE_ROWS(scalar, from_integer, from_double) \
    TO_AND_FROM(I64, scalar, widen_##scalar)          \
    TO_AND_FROM(F64, scalar, double_from_##scalar)    \
    TO_AND_FROM(scalar, I64, from_integer)            \
    TO_AND_FROM(scalar, U64, from_integer)            \
    TO_AND_FROM(scalar, F64, from_double)
#define INTEGER_ROWS(scalar, type, least, greatest) WHOLE_ROWS(scalar, wrap_##scalar, saturate_##scalar)
#define REAL_ROWS(scalar, type)                     \
    TO_AND_FROM(F64, scalar, double_from_##scalar)  \
    TO_AND_FROM(scalar, F64, round_double_##scalar) \
    TO_AND_FROM(scalar, I64, round_signed_##scalar) \
    TO_AND_FROM(scalar, U64, round_unsigned_##scalar)

const struct loops LOOPS = {
    .domains = {[WF_SCALAR_I32] = &domain_I32,
                [WF_SCALAR_I64] = &domain_I64,
                [WF_SCALAR_U64] = &domain_U64,
                [WF_SCALAR_F32] = &domain_F32,
                [WF_SCALAR_F64] = &domain_F64},
    // clang-format off
    .convert = {EACH_INTEGER_SCALAR(INTEGER_ROWS)
                EACH_REAL_SCALAR(REAL_ROWS)
                WHOLE_ROWS(BOOL, test_integer, test_double)
                TO_AND_FROM(F32, F16, float_from_half)
                TO_AND_FROM(F16, F32, half_from_float)},
    // clang-format on
    .fill = fill,
    .copy_spaced = copy_spaced,
    .transpose = transpose,
};
