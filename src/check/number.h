// The reference's numbers, and the primitives on them.
//
// A floating-point number is held twice, at 256 bits: as it is, and as it is once the inputs have moved by a tiny step.
// Every decision looks at the first alone, so their difference is that of the path which ran.
#ifndef WEFT_CHECK_NUMBER_H
#define WEFT_CHECK_NUMBER_H

#include "inspect/program.h"

#include <mpfr.h>

#define NUMBER_BITS 256
#define NUMBER_LIMBS (NUMBER_BITS / GMP_NUMB_BITS)

// It points into itself, so it is copied only by weft_number_copy.
struct number {
    wf_scalar type;      // one of the IR's value types
    wf_scalar stored_as; // in an image
    bool is_moved;       // else `moved` is not set, and stands for `value`
    int64_t integer;     // sign-extended or zero-extended, as its type says
    int64_t contest;     // the last run of minima or maxima that it was the best of
    int64_t ties;        // how many numbers were as good then
    mpfr_t value, moved;
    mp_limb_t limbs[2][NUMBER_LIMBS];
};

struct arithmetic {
    // 0 is exact. Any other rounds each result to its type, as a processor would: 1 to nearest, and each later one
    // within two units in the last place. Differences then get errors of that size too.
    uint64_t rounding;
    uint64_t draws;
    wf_scalar coarsest; // of the floating-point types in which a moved number was held
    struct number scratch[MAX_ARITY + 1];
};

void weft_arithmetic_start(struct arithmetic *arithmetic, uint64_t rounding);

// Makes it a zero of that type.
void weft_number_start(struct number *number, wf_scalar type);

// Most of what an unoptimised kernel does is copy, and mpfr_set would spend that time on rounding.
static inline void copy_digits(mpfr_ptr target, mp_limb_t *limbs, mpfr_srcptr source)
{
    const mp_limb_t *digits = mpfr_custom_get_significand(source);
    for (int k = 0; k < NUMBER_LIMBS; k++)
        limbs[k] = digits[k];
    int kind = mpfr_custom_get_kind(source);
    mpfr_custom_init_set(target, kind, mpfr_custom_get_exp(source), NUMBER_BITS, limbs);
}

// Takes the source's type too.
static inline void weft_number_copy(struct number *target, const struct number *source)
{
    target->type = source->type;
    target->integer = source->integer;
    target->is_moved = source->is_moved;
    target->contest = 0;
    if (ir_is_real(source->type))
        copy_digits(target->value, target->limbs[0], source->value);
    if (source->is_moved)
        copy_digits(target->moved, target->limbs[1], source->moved);
}

// From a scalar in memory, and the other way for an integer. The number gets the scalar's value type.
void weft_number_load(struct number *number, wf_scalar scalar, const void *bytes);
void weft_number_store(const struct number *number, wf_scalar scalar, void *bytes);

// `result` has its type already, and may be one of the operands.
void weft_number_apply(struct arithmetic *arithmetic, primitive_id operation, struct number *result,
                       const struct number *const *operands);

// Makes `best` the OP_MIN or OP_MAX of both. The numbers that tie within one contest, which is not 0, move as their
// mean.
void weft_number_compete(struct arithmetic *arithmetic, primitive_id operation, struct number *best,
                         const struct number *rival, int64_t contest);

// Notes that the number is held as a floating-point `scalar`, and rounds it to that unless the arithmetic is exact.
void weft_number_settle(struct arithmetic *arithmetic, struct number *number, wf_scalar scalar);

// How far it has moved.
double weft_number_move(const struct number *number);

static inline mpfr_srcptr number_moved(const struct number *number)
{
    return number->is_moved ? number->moved : number->value;
}

#endif
