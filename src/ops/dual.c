// An operation with tangents, as further operations.
#include "ops/operation.h"

// The tangent of a product is a sum of two, in which a zero factor wins over infinity.
static void differentiate_product(const struct operation *operation, wf_array *const *values, wf_array *const *tangents)
{
    const struct step *step = &operation->step;
    struct recipe term = operation->recipe;
    if (!term.adds)
        wf_zero(tangents[0]);
    term.term = TERM_CHAIN;
    term.adds = true;
    for (int k = 1; k < step->operand_count; k++) {
        wf_array *arrays[] = {tangents[0], values[1], step->operand_count > 2 ? values[2] : NULL};
        arrays[k] = tangents[k];
        if (tangents[k])
            weft_operate(step->name, term, step->operand_count, arrays);
    }
}

// The mean of the tangents of the values that tie with the result.
static void differentiate_extreme(const struct operation *operation, wf_array *const *values, wf_array *const *tangents)
{
    const char *name = operation->step.name;
    struct layout repeated = values[0]->layout;
    weft_restore_axes(&repeated, values[1]->shape.rank, operation->recipe.axis);
    repeated = weft_spread(&repeated, &values[1]->layout);
    repeated.may_repeat = true;
    wf_array *best = weft_view_create(values[0], &repeated), *counts = weft_stand_in(name, values[0], false);
    wf_array *marks = weft_stand_in(name, values[1], false), *terms = weft_stand_in(name, values[1], false);
    struct recipe sum = {.fold = FOLD_SUM, .axis = operation->recipe.axis};
    weft_operate(name, (struct recipe){.term = TERM_EQUAL, .axis = WF_ALL_AXES}, 3,
                 (wf_array *[]){marks, values[1], best});
    weft_operate(name, (struct recipe){.term = TERM_CHAIN, .axis = WF_ALL_AXES}, 3,
                 (wf_array *[]){terms, tangents[1], marks});
    weft_operate(name, sum, 2, (wf_array *[]){counts, marks});
    weft_operate(name, sum, 2, (wf_array *[]){tangents[0], terms});
    weft_operate(name, (struct recipe){.term = TERM_QUOTIENT, .axis = WF_ALL_AXES}, 3,
                 (wf_array *[]){tangents[0], tangents[0], counts});
    wf_release(best);
    wf_release(counts);
    wf_release(marks);
    wf_release(terms);
}

wf_status weft_operation_dual(wf_context *context, const struct step *step, wf_array *const *values,
                              wf_array *const *tangents)
{
    const struct operation *operation = (const struct operation *)step;
    TRY(weft_operate(step->name, operation->recipe, step->operand_count, values));
    if (!tangents || !tangents[0])
        return WF_OK;
    if (operation->recipe.term != TERM_FIRST)
        differentiate_product(operation, values, tangents);
    else if (fold_is_extreme(operation->recipe.fold))
        differentiate_extreme(operation, values, tangents);
    else if (tangents[1])
        weft_operate(step->name, operation->recipe, 2, tangents);
    else
        wf_zero(tangents[0]);
    return context->status;
}
