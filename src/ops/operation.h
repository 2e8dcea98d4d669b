// Array arithmetic as a step. Operand 0 is the target, and 1 and perhaps 2 are the sources, which it does not overlap.
#ifndef WEFT_OPS_OPERATION_H
#define WEFT_OPS_OPERATION_H

#include "tape/step.h"

// A product with FOLD_SUM is an inner product. One with FOLD_NONE is an axpy, whose factor is operand 2 or `constant`.
struct recipe {
    enum term term; // TERM_FIRST or TERM_PRODUCT
    enum fold fold;
    int axis; // of a fold; may be WF_ALL_AXES
    double constant;
};

struct operation {
    struct step step;
    struct recipe recipe;
};

static inline bool recipe_adds(const struct recipe *recipe)
{
    return recipe->term == TERM_PRODUCT && recipe->fold == FOLD_NONE;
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

void weft_define_operation(const struct step *step, struct calculator *calculator);

#endif
