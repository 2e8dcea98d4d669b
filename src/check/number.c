// The reference's floating-point primitives: the MPFR column of the table, and the conventions at kinks.
#include "check/number.h"

#include <math.h>
#include <string.h>

struct definition {
    int arity;
    primitive_signature signature;
    int (*of1)(mpfr_ptr, mpfr_srcptr, mpfr_rnd_t);
    int (*of2)(mpfr_ptr, mpfr_srcptr, mpfr_srcptr, mpfr_rnd_t);
    int (*of3)(mpfr_ptr, mpfr_srcptr, mpfr_srcptr, mpfr_srcptr, mpfr_rnd_t);
};

#define none NULL
#define OPERATION(id, name, arity, kind, function, ...) [OP_##id] = {arity, SIGNATURE_##kind, .of##arity = (function)},
#define FUNCTION(id, name, arity, sleef, limit, function, ...) OPERATION(id, name, arity, REALS, function, )
static const struct definition definitions[OP_COUNT] = {
#include "ir/primitives.def"
};

void weft_number_start(struct number *number, wf_scalar type)
{
    number->type = type;
    number->is_moved = false;
    number->integer = number->contest = 0;
    mpfr_custom_init_set(number->value, MPFR_ZERO_KIND, 0, NUMBER_BITS, number->limbs[0]);
    mpfr_custom_init_set(number->moved, MPFR_ZERO_KIND, 0, NUMBER_BITS, number->limbs[1]);
}

void weft_arithmetic_start(struct arithmetic *arithmetic, uint64_t rounding)
{
    arithmetic->rounding = rounding;
    arithmetic->draws = rounding << 48U;
    arithmetic->coarsest = WF_SCALAR_F64;
    for (int k = 0; k <= MAX_ARITY; k++)
        weft_number_start(&arithmetic->scratch[k], WF_SCALAR_F64);
}

double weft_number_move(const struct number *number)
{
    if (!number->is_moved)
        return 0;
    MPFR_DECL_INIT(move, 64);
    mpfr_sub(move, number->moved, number->value, MPFR_RNDN);
    return mpfr_get_d(move, MPFR_RNDN);
}

// ---- Memory

union scalar {
    uint8_t byte;
    uint16_t half;
    uint32_t word;
    uint64_t wide;
    float single;
    double real;
};

static double from_half(unsigned bits)
{
    unsigned exponent = bits >> 10U & 31U, fraction = bits & 1023U;
    double size = exponent == 0    ? ldexp(fraction, -24)
                  : exponent == 31 ? (fraction ? NAN : INFINITY)
                                   : ldexp(fraction + 1024, (int)exponent - 25);
    return bits >> 15U ? -size : size;
}

void weft_number_load(struct number *number, wf_scalar scalar, const void *bytes)
{
    union scalar held = {.wide = 0};
    size_t size = wf_scalar_size(scalar);
    memcpy(&held, bytes, size);
    number->is_moved = false;
    number->contest = 0;
    number->type = scalar == WF_SCALAR_F16                ? WF_SCALAR_F32
                   : scalar != WF_SCALAR_BOOL && size < 4 ? WF_SCALAR_I32
                                                          : scalar;
    if (ir_is_real(scalar))
        mpfr_set_d(number->value, size == 2 ? from_half(held.half) : size == 4 ? held.single : held.real, MPFR_RNDN);
    else
        number->integer = weft_integer_wrap((int64_t)(size == 1   ? held.byte
                                                      : size == 2 ? held.half
                                                      : size == 4 ? held.word
                                                                  : held.wide),
                                            scalar);
}

void weft_number_store(const struct number *number, wf_scalar scalar, void *bytes)
{
    size_t size = wf_scalar_size(scalar);
    uint64_t bits = (uint64_t)weft_integer_wrap(number->integer, scalar);
    union scalar held = size == 1   ? (union scalar){.byte = (uint8_t)bits}
                        : size == 2 ? (union scalar){.half = (uint16_t)bits}
                        : size == 4 ? (union scalar){.word = (uint32_t)bits}
                                    : (union scalar){.wide = bits};
    memcpy(bytes, &held, size);
}

// ---- Rounding as a processor would

static int digits_of(wf_scalar scalar)
{
    return scalar == WF_SCALAR_F16 ? 11 : scalar == WF_SCALAR_F32 ? 24 : 53;
}

static double nearest(double value, wf_scalar scalar)
{
    if (scalar != WF_SCALAR_F16)
        return scalar == WF_SCALAR_F32 ? (float)value : value;
    int exponent = 0;
    frexp(value, &exponent);
    exponent = (exponent < -13 ? -13 : exponent) - digits_of(scalar);
    value = ldexp(rint(ldexp(value, -exponent)), exponent);
    return fabs(value) > 65504 ? copysign(INFINITY, value) : value;
}

// Exact results get no error, and equal results get equal errors, so true ties stay ties.
void weft_number_settle(struct arithmetic *arithmetic, struct number *number, wf_scalar scalar)
{
    if (number->is_moved && scalar < arithmetic->coarsest)
        arithmetic->coarsest = scalar;
    if (!arithmetic->rounding || !mpfr_regular_p(number->value))
        return;
    union scalar rounded = {.real = nearest(mpfr_get_d(number->value, MPFR_RNDN), scalar)};
    if (mpfr_cmp_d(number->value, rounded.real) == 0)
        return;
    if (arithmetic->rounding > 1) {
        double error = ldexp(scrambled(rounded.wide + (arithmetic->rounding << 32U)), 2 - digits_of(scalar));
        rounded.real = nearest(rounded.real + rounded.real * error, scalar);
    }
    if (number->is_moved) {
        mpfr_sub(number->moved, number->moved, number->value, MPFR_RNDN);
        mpfr_add_d(number->moved, number->moved, rounded.real, MPFR_RNDN);
    }
    mpfr_set_d(number->value, rounded.real, MPFR_RNDN);
}

// An operand's moved value, with the error that an adjoint makes in passing a gradient on to it.
static mpfr_srcptr moved_operand(struct arithmetic *arithmetic, const struct number *operand, int k)
{
    if (!arithmetic->rounding || !operand->is_moved || !mpfr_number_p(operand->value))
        return number_moved(operand);
    mpfr_ptr error = arithmetic->scratch[k].moved;
    mpfr_sub(error, operand->moved, operand->value, MPFR_RNDN);
    mpfr_mul_d(error, error, ldexp(scrambled(++arithmetic->draws), 2 - digits_of(operand->type)), MPFR_RNDN);
    mpfr_add(error, error, operand->moved, MPFR_RNDN);
    return error;
}

// ---- Primitives

static void evaluate(const struct definition *definition, mpfr_ptr result, const mpfr_srcptr *operands)
{
    if (definition == &definitions[OP_CHAIN] && (mpfr_zero_p(operands[0]) || mpfr_zero_p(operands[1])))
        mpfr_set_zero(result, 1);
    else if (definition->of1)
        definition->of1(result, operands[0], MPFR_RNDN);
    else if (definition->of2)
        definition->of2(result, operands[0], operands[1], MPFR_RNDN);
    else
        definition->of3(result, operands[0], operands[1], operands[2], MPFR_RNDN);
}

// Sets the moved result, given the result, on the piece of the function that the operands are on. Returns false if
// that piece is flat.
static bool move(primitive_id operation, struct number *result, const mpfr_srcptr *values, const mpfr_srcptr *moved)
{
    switch (operation) {
    case OP_FLOOR:
    case OP_CEIL:
    case OP_TRUNC:
    case OP_ROUND:
    case OP_RINT:
    case OP_STOP_GRADIENT:
        return false;
    case OP_ABS:
    case OP_COPYSIGN:
        mpfr_mul_si(result->moved, moved[0], mpfr_equal_p(result->value, values[0]) ? 1 : -1, MPFR_RNDN);
        return !mpfr_zero_p(values[0]);
    case OP_MIN:
    case OP_MAX:
        mpfr_add(result->moved, moved[!mpfr_equal_p(result->value, values[0])],
                 moved[mpfr_equal_p(result->value, values[1]) != 0], MPFR_RNDN);
        mpfr_div_2ui(result->moved, result->moved, 1, MPFR_RNDN);
        return true;
    case OP_FMOD:
        mpfr_sub(result->moved, result->value, values[0], MPFR_RNDN);
        mpfr_div(result->moved, result->moved, values[1], MPFR_RNDN);
        mpfr_fma(result->moved, result->moved, moved[1], moved[0], MPFR_RNDN);
        return true;
    case OP_HYPOT:
    case OP_ATAN2:
        evaluate(&definitions[operation], result->moved, moved);
        return !mpfr_zero_p(values[0]) || !mpfr_zero_p(values[1]);
    default:
        evaluate(&definitions[operation], result->moved, moved);
        return true;
    }
}

static void apply_to_reals(struct arithmetic *arithmetic, primitive_id operation, struct number *result,
                           const struct number *const *operands)
{
    const struct definition *definition = &definitions[operation];
    struct number *found = &arithmetic->scratch[MAX_ARITY];
    mpfr_srcptr values[MAX_ARITY], moved[MAX_ARITY];
    bool is_moved = false;
    for (int k = 0; k < MAX_ARITY; k++) {
        // NOLINTNEXTLINE(clang-analyzer-core.uninitialized.Assign): the analyser does not read the table's arities
        const struct number *operand = operands[k < definition->arity ? k : 0];
        values[k] = operand->value;
        moved[k] = k < definition->arity ? moved_operand(arithmetic, operand, k) : operand->value;
        is_moved |= operand->is_moved;
    }
    evaluate(definition, found->value, values);
    found->type = result->type;
    found->is_moved = is_moved && move(operation, found, values, moved);
    weft_number_settle(arithmetic, found, operation == OP_ROUND_TO_HALF ? WF_SCALAR_F16 : result->type);
    weft_number_copy(result, found);
}

static bool compare_reals(primitive_id operation, mpfr_srcptr a, mpfr_srcptr b)
{
    if (mpfr_unordered_p(a, b))
        return operation == OP_NE;
    return weft_integer_apply(operation, WF_SCALAR_I32, mpfr_cmp(a, b), 0) != 0;
}

// Out of range it saturates, and a NaN becomes 0.
static int64_t truncated(mpfr_srcptr value, wf_scalar type)
{
    if (type == WF_SCALAR_BOOL)
        return !mpfr_zero_p(value);
    if (type == WF_SCALAR_U64)
        return (int64_t)mpfr_get_uj(value, MPFR_RNDZ);
    int64_t whole = mpfr_get_sj(value, MPFR_RNDZ), greatest = weft_integer_wrap(-1, type), least = 0;
    if (greatest < 0) {
        greatest = (int64_t)(UINT64_MAX >> (65 - 8 * wf_scalar_size(type)));
        least = -greatest - 1;
    }
    return whole < least ? least : whole > greatest ? greatest : whole;
}

void weft_number_apply(struct arithmetic *arithmetic, primitive_id operation, struct number *result,
                       const struct number *const *operands)
{
    const struct number *first = operands[0], *last = operands[definitions[operation].arity - 1];
    if (operation == OP_SELECT) {
        weft_number_copy(result, first->integer ? operands[1] : last);
    } else if (!ir_is_real(result->type)) {
        int64_t integer = !ir_is_real(first->type)
                              ? weft_integer_apply(operation, first->type, first->integer, last->integer)
                          : operation == OP_CONVERT ? truncated(first->value, result->type)
                                                    : compare_reals(operation, first->value, last->value);
        result->integer = weft_integer_wrap(integer, result->type);
    } else if (ir_is_real(first->type)) {
        apply_to_reals(arithmetic, operation, result, operands);
    } else {
        if (first->type == WF_SCALAR_U64)
            mpfr_set_uj(result->value, (uint64_t)first->integer, MPFR_RNDN);
        else
            mpfr_set_sj(result->value, first->integer, MPFR_RNDN);
        result->is_moved = false;
        weft_number_settle(arithmetic, result, result->type);
    }
}

void weft_number_compete(struct arithmetic *arithmetic, primitive_id operation, struct number *best,
                         const struct number *rival, int64_t contest)
{
    int64_t ties = best->contest == contest ? best->ties : 1;
    if (!ir_is_real(best->type) || !mpfr_equal_p(best->value, rival->value)) {
        bool wins =
            ir_is_real(best->type) &&
            (mpfr_nan_p(best->value) || compare_reals(operation == OP_MIN ? OP_LT : OP_GT, rival->value, best->value));
        weft_number_apply(arithmetic, operation, best, (const struct number *[]){best, rival});
        best->ties = wins ? 1 : ties;
    } else {
        mpfr_mul_si(best->moved, number_moved(best), (long)ties, MPFR_RNDN);
        mpfr_add(best->moved, best->moved, number_moved(rival), MPFR_RNDN);
        mpfr_div_si(best->moved, best->moved, (long)ties + 1, MPFR_RNDN);
        best->is_moved |= rival->is_moved;
        best->ties = ties + 1;
    }
    best->contest = contest;
}
