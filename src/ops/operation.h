// Array arithmetic as a step. Operand 0 is the target, and 1 and perhaps 2 are the sources, which it does not overlap.
#ifndef WEFT_OPS_OPERATION_H
#define WEFT_OPS_OPERATION_H

#include "tape/step.h"

// A product with FOLD_SUM is an inner product. One that adds with FOLD_NONE is an axpy, whose factor is operand 2 or
// `constant`. Only tangents use the terms after TERM_PRODUCT. TERM_EQUAL passes no gradient, nor does a divisor.
struct recipe {
    enum term term;
    enum fold fold;
    int axis; // of a fold; may be WF_ALL_AXES
    double constant;
    bool adds; // to the target
};

struct operation {
    struct step step;
    struct recipe recipe;
};

static inline bool recipe_is_axpy(const struct recipe *recipe)
{
    return recipe->adds && recipe->fold == FOLD_NONE;
}

static inline bool fold_is_extreme(enum fold fold)
{
    return fold == FOLD_MIN || fold == FOLD_MAX;
}

static inline bool fold_reduces(enum fold fold)
{
    return fold == FOLD_SUM || fold_is_extreme(fold);
}

// The scalars in an element if they are all of one type and have no padding, else 0.
static inline int uniform_width(wf_dtype dtype)
{
    if (dtype->rows)
        return dtype->rows * dtype->columns;
    wf_scalar scalar = weft_dtype_scalar(dtype);
    return scalar == WF_SCALAR_COUNT ? 0 : (int)(dtype->size / wf_scalar_size(scalar));
}

extern const struct step_type weft_operation_type;

// Submits an operation on arrays that are known to suit it, but may overlap. They may be NULL after an error.
wf_status weft_operate(const char *function, struct recipe recipe, int count, wf_array *const *arrays);

// Gives the layout of a result or a factor the first source's rank.
void weft_restore_axes(struct layout *layout, int rank, int axis);

// The layout, repeated along its axes of extent 1 to the shape of another.
struct layout weft_spread(const struct layout *layout, const struct layout *like);

wf_status weft_operation_dual(wf_context *context, const struct step *step, wf_array *const *values,
                              wf_array *const *tangents);

void weft_define_operation(const struct step *step, struct calculator *calculator);

#endif
