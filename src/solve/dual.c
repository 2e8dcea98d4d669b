// A solve with tangents, as two solves: for the solution, and then with the operator's derivative there for its
// tangent.
#include "solve/solve.h"

// What stands for a cell.
struct pair {
    wf_array *values, *tangents;
    bool is_active; // the tangents may not be zero
};

struct dual {
    const struct solve *solve;
    wf_array *const *values;
    wf_array *const *tangents; // of the operands; NULL holds the parameters still
    wf_array *point;           // at which the derivative is taken; NULL asks for the operator itself
};

// A new array for a cell, with the contents of `source` or with zeros.
static wf_array *create_for(const struct cell *cell, wf_array *source)
{
    wf_array *array = weft_array_create(cell->array->context, &cell->array->layout, NULL);
    if (array && source)
        weft_array_copy(cell->name, array, source, false);
    else
        wf_zero(array);
    return array;
}

static wf_array *share(wf_array *array)
{
    return weft_view_create(array, &array->layout);
}

static wf_array *stand_for(const struct cell *cell, wf_array *given)
{
    return given && !cell->is_written ? share(given) : create_for(cell, given);
}

static struct pair create_pair(const struct dual *self, int index, wf_array *result, wf_array *x)
{
    const struct cell *cell = cell_at(&self->solve->operation, index);
    if (index < FIXED_CELLS) {
        wf_array *own = share(index == CELL_X ? x : result);
        return self->point ? (struct pair){stand_for(cell, index == CELL_X ? self->point : NULL), own, index == CELL_X}
                           : (struct pair){.values = own};
    }
    bool is_active = cell->operand && self->tangents && (self->solve->step.sources & bit(cell->operand));
    return (struct pair){stand_for(cell, cell->operand ? self->values[cell->operand] : NULL),
                         self->point ? stand_for(cell, is_active ? self->tangents[cell->operand] : NULL) : NULL,
                         is_active};
}

static wf_array *view_in(wf_array *base, const struct cell *cell, wf_array *array)
{
    struct layout layout = array->layout;
    layout.offset += base->layout.offset - cell->array->layout.offset;
    return weft_view_over(array, base->storage, &layout);
}

// Returns whether the step has to do with tangents. Its dual looks at `sources` to refuse what has none.
static bool spread_activity(const struct captured_operator *operation, struct step *step, struct pair *pairs)
{
    bool is_active = false;
    step->sources = 0;
    for (int k = 0; k < step->operand_count; k++) {
        if (!step->operands[k].array->is_real || !pairs[cell_of(operation, step->operands[k].array)].is_active)
            continue;
        is_active = true;
        step->sources |= range_is_empty(step->operands[k].read) ? 0 : bit(k);
    }
    for (int k = 0; k < step->operand_count; k++)
        pairs[cell_of(operation, step->operands[k].array)].is_active |=
            (step->operands[k].depends_on & step->sources) != 0;
    return is_active;
}

static void submit_dual(const struct dual *self, struct step *step, struct pair *pairs)
{
    const struct captured_operator *operation = &self->solve->operation;
    wf_context *context = operation->tape->context;
    wf_array *values[WF_MAX_ARRAYS], *tangents[WF_MAX_ARRAYS];
    int count = step->operand_count;
    bool is_active = spread_activity(operation, step, pairs);
    for (int k = 0; k < count; k++) {
        wf_array *array = step->operands[k].array;
        int index = cell_of(operation, array);
        values[k] = view_in(pairs[index].values, cell_at(operation, index), array);
        tangents[k] =
            is_active && array->is_real ? view_in(pairs[index].tangents, cell_at(operation, index), array) : NULL;
    }
    if (context->status == WF_OK)
        step->type->dual(context, step, values, is_active ? tangents : NULL);
    for (int k = 0; k < count; k++) {
        wf_release(values[k]);
        wf_release(tangents[k]);
    }
}

static wf_status apply(wf_array *result, wf_array *x, void *user)
{
    const struct dual *self = user;
    const struct captured_operator *operation = &self->solve->operation;
    wf_context *context = operation->tape->context;
    size_t bytes = (size_t)cell_count(operation) * sizeof(struct pair);
    struct pair *pairs = context->status == WF_OK ? weft_allocate(context, bytes) : NULL;
    if (!pairs)
        return context->status;
    wf_zero(result);
    for (int index = 0; index < cell_count(operation); index++)
        pairs[index] = create_pair(self, index, result, x);
    for (struct step *step = operation->tape->first_step; step && context->status == WF_OK; step = step->next)
        submit_dual(self, step, pairs);
    for (int index = 0; index < cell_count(operation); index++) {
        wf_release(pairs[index].values);
        wf_release(pairs[index].tangents);
    }
    weft_free(context, pairs, bytes);
    return context->status;
}

static void solve_for_tangent(struct dual *self, wf_array *tangent)
{
    const struct solve *solve = self->solve;
    const char *name = solve->step.name;
    wf_array *b = solve->is_linear ? weft_stand_in(name, self->tangents[1], true) : NULL;
    if (b) {
        wf_array *by_parameters = weft_stand_in(name, b, false);
        apply(by_parameters, tangent, self);
        wf_axpy(b, -1, by_parameters);
        wf_release(by_parameters);
        self->tangents = NULL;
    }
    weft_solve(name, tangent, b, apply, self, &solve->options, NULL);
    wf_release(b);
}

wf_status weft_solve_dual(wf_context *context, const struct step *step, wf_array *const *values,
                          wf_array *const *tangents)
{
    const struct solve *solve = (const struct solve *)step;
    for (const struct step *inner = solve->operation.tape->first_step; inner; inner = inner->next)
        if (!inner->type->dual || inner->is_ordered || inner->has_effects)
            return weft_fail(context, WF_ERROR_TAPE,
                             "%s has no tangent: %s in its operator uses the old value of an atomic, or is a "
                             "hand-written step that is not repeatable",
                             step->name, inner->name);
    bool was_silent = context->inspection.is_silent;
    context->inspection.is_silent = true;
    // The old contents of x may be b or a parameter, so they stay to the end.
    struct dual self = {solve, values, .tangents = NULL};
    wf_array *solution = weft_stand_in(step->name, values[0], true);
    weft_solve(step->name, solution, solve->is_linear ? values[1] : NULL, apply, &self, &solve->options, NULL);
    wf_array *tangent = tangents ? weft_stand_in(step->name, values[0], false) : NULL;
    if (tangent) {
        solve_for_tangent(&(struct dual){solve, values, tangents, solution}, tangent);
        wf_copy(tangents[0], tangent);
    }
    wf_copy(values[0], solution);
    wf_release(tangent);
    wf_release(solution);
    context->inspection.is_silent = was_silent;
    return context->status;
}
