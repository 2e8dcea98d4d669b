// An operation and its adjoint, as formulas for the device. A struct of mixed scalars is taken a member at a time.
#include "ops/operation.h"

#define MOST_OPERANDS 3

// Scalars of one type in each operand's elements. All the layouts have the rank of the first source, with extents of 1
// where the operand has no such axis.
struct part {
    wf_context *context;
    const struct operation *operation;
    struct step_call *call;
    wf_status (*visit)(struct part *part);
    wf_status status;
    bool is_whole;
    int axis;
    wf_type types[MOST_OPERANDS];
    struct layout layouts[MOST_OPERANDS];
};

static wf_type row_type(wf_scalar scalar, int width)
{
    return (wf_type){"", wf_scalar_size(scalar) * (size_t)width, scalar, 1, width, 0, NULL};
}

void weft_restore_axes(struct layout *layout, int rank, int axis)
{
    struct layout given = *layout;
    bool is_single = axis == WF_ALL_AXES || rank == 1;
    for (int a = 0; is_single && a < given.rank; a++)
        layout->offset += axis_offset(given.axes[a], 0);
    layout->rank = rank;
    for (int a = 0; a < rank; a++)
        layout->axes[a] = is_single || a == axis ? (struct axis){1, 0, NULL} : given.axes[a - (a > axis)];
}

// Only a scan over all axes depends on their order. An inner product needs its axis beside the elements' scalars.
static void order_axes(struct part *part)
{
    const struct recipe *recipe = &part->operation->recipe;
    struct layout *layouts[] = {&part->layouts[1], &part->layouts[0], &part->layouts[2]};
    int count = part->operation->step.operand_count;
    if (part->axis == WF_ALL_AXES && recipe->fold >= FOLD_INCLUSIVE_SCAN)
        return;
    weft_layouts_order(layouts, count, &part->axis);
    if (recipe->fold == FOLD_SUM && recipe->term != TERM_FIRST && part->types[1].columns > 1)
        for (; part->axis < layouts[0]->rank - 1; part->axis++)
            weft_layouts_exchange(layouts, count, part->axis);
}

static void visit_leaf(void *state, struct leaf leaf)
{
    struct part *part = state;
    const struct step *step = &part->operation->step;
    const struct recipe *recipe = &part->operation->recipe;
    int rank = step->operands[1].array->layout.rank;
    for (int k = 0; k < step->operand_count; k++) {
        struct layout *layout = &part->layouts[k];
        *layout = step->operands[k].array->layout;
        wf_dtype dtype = layout->dtype;
        bool is_factor = k == 2 && recipe_is_axpy(recipe);
        if (part->is_whole || is_factor) {
            part->types[k] = row_type(dtype->rows ? dtype->scalar : weft_dtype_scalar(dtype), uniform_width(dtype));
        } else {
            part->types[k] = row_type(leaf.scalar, leaf.count);
            layout->offset += (int64_t)leaf.offset;
        }
        layout->dtype = &part->types[k];
        if (is_factor || (k == 0 && fold_reduces(recipe->fold)))
            weft_restore_axes(layout, rank, is_factor ? WF_ALL_AXES : recipe->axis);
    }
    part->axis = recipe->axis;
    order_axes(part);
    if (part->status == WF_OK)
        part->status = part->visit(part);
}

static wf_status each_part(wf_context *context, struct step *step, struct step_call *call,
                           wf_status (*visit)(struct part *part))
{
    wf_dtype dtype = step->operands[1].array->layout.dtype;
    struct part part;
    part.context = context;
    part.operation = (const struct operation *)step;
    part.call = call;
    part.visit = visit;
    part.status = WF_OK;
    part.is_whole = uniform_width(dtype) > 0;
    if (part.is_whole)
        visit_leaf(&part, (struct leaf){0});
    else
        weft_each_leaf(dtype, 0, visit_leaf, &part);
    return part.status;
}

// ---- Formulas

struct layout weft_spread(const struct layout *layout, const struct layout *like)
{
    struct layout spread = *layout;
    for (int a = 0; a < spread.rank; a++) {
        if (spread.axes[a].extent == like->axes[a].extent)
            continue;
        spread.offset += axis_offset(spread.axes[a], 0);
        spread.axes[a] = (struct axis){like->axes[a].extent, 0, NULL};
    }
    return spread;
}

// Completes a formula whose first source has the shape of its terms, and gives it to the device.
static wf_status evaluate(const struct part *part, int axis, struct formula *formula)
{
    const struct layout *terms = formula->first.layout;
    int width = part->types[1].columns;
    formula->first_repeats = width / terms->dtype->columns;
    formula->second_repeats = formula->second.layout ? width / formula->second.layout->dtype->columns : 1;
    formula->outer = formula->length = formula->inner = 1;
    for (int a = 0; a < terms->rank; a++)
        *(axis == WF_ALL_AXES || a == axis ? &formula->length
          : a < axis                       ? &formula->outer
                                           : &formula->inner) *= terms->axes[a].extent;
    *(formula->target.layout->dtype->columns < width ? &formula->length : &formula->inner) *= width;
    return part->context->device->evaluate(part->context, formula);
}

static struct place contents_of(const struct part *part, int operand, const struct layout *layout)
{
    return (struct place){buffer_contents(part->context, part->call->bindings[operand].source), layout};
}

static wf_status run_part(struct part *part)
{
    const struct step *step = &part->operation->step;
    const struct recipe *recipe = &part->operation->recipe;
    if (recipe->term != TERM_FIRST && step->operands[0].array->is_real && !scalar_is_real(part->types[0].scalar))
        return WF_OK;
    struct formula formula = {.term = recipe->term,
                              .fold = recipe->fold,
                              .adds = recipe->adds,
                              .first = contents_of(part, 1, &part->layouts[1]),
                              .constant = recipe->constant};
    struct layout second;
    if (step->operand_count > 2) {
        second = weft_spread(&part->layouts[2], &part->layouts[1]);
        formula.second = contents_of(part, 2, &second);
    }
    struct buffer *target = part->call->bindings[0].data;
    formula.target = (struct place){part->is_whole ? overwritten_bytes(part->context, &step->operands[0], target)
                                                   : buffer_contents(part->context, target),
                                    &part->layouts[0]};
    return evaluate(part, part->axis, &formula);
}

static wf_status run(wf_context *context, struct step *step, struct step_call *call)
{
    return each_part(context, step, call, run_part);
}

// ---- The adjoint

// Packed memory for results on the way.
struct scratch {
    struct buffer *buffer;
    struct layout layout;
    struct place place;
};

static wf_status take_scratch(wf_context *context, struct scratch *scratch, wf_dtype dtype, const struct layout *like)
{
    scratch->layout = weft_packed_layout(dtype, weft_layout_shape(like));
    scratch->buffer = weft_buffer_create(context, weft_layout_range(&scratch->layout).end, NULL);
    scratch->place = (struct place){scratch->buffer ? scratch->buffer->bytes : NULL, &scratch->layout};
    return scratch->buffer ? WF_OK : WF_ERROR_MEMORY;
}

// Adds what the formula gives to the gradient of an operand.
static wf_status add_gradient(const struct part *part, int operand, int axis, struct formula *formula)
{
    wf_context *context = part->context;
    const wf_array *array = part->operation->step.operands[operand].array;
    const struct layout *layout = &part->layouts[operand];
    struct buffer *sum = part->call->bindings[operand].gradient;
    if (!layout->may_repeat) {
        formula->adds = !(sum->is_blank && part->is_whole && (int64_t)array_bytes(array) == sum->size);
        sum->is_blank &= formula->adds;
        formula->target = (struct place){buffer_contents(context, sum), layout};
        return evaluate(part, axis, formula);
    }
    struct scratch apart;
    TRY(take_scratch(context, &apart, layout->dtype, layout));
    formula->target = apart.place;
    wf_status status = evaluate(part, axis, formula);
    if (status == WF_OK)
        context->device->transfer(context, TRANSFER_ADD_REAL, (struct place){buffer_contents(context, sum), layout},
                                  apart.place);
    weft_buffer_retire(context, apart.buffer);
    return status;
}

static wf_status product_adjoint(const struct part *part, struct place weights)
{
    const struct recipe *recipe = &part->operation->recipe;
    struct formula formula = {.term = recipe->term == TERM_QUOTIENT ? TERM_QUOTIENT : TERM_CHAIN,
                              .first = weights,
                              .constant = recipe->constant};
    if (part->call->gradients & bit(1)) {
        struct formula by_first = formula;
        struct layout second;
        if (part->operation->step.operand_count > 2) {
            second = weft_spread(&part->layouts[2], &part->layouts[1]);
            by_first.second = contents_of(part, 2, &second);
        }
        TRY(add_gradient(part, 1, WF_ALL_AXES, &by_first));
    }
    if (!(part->call->gradients & bit(2)))
        return WF_OK;
    formula.fold = recipe_is_axpy(recipe) ? FOLD_SUM : FOLD_NONE;
    formula.second = contents_of(part, 1, &part->layouts[1]);
    return add_gradient(part, 2, WF_ALL_AXES, &formula);
}

// Finds the extremes again, marks the values that tie with them, and gives each mark its share.
static wf_status share_among_ties(const struct part *part, struct place weights, const struct scratch *extremes,
                                  const struct scratch *marks, const struct scratch *counts)
{
    struct place values = contents_of(part, 1, &part->layouts[1]);
    struct layout for_each_value = weft_spread(&extremes->layout, &part->layouts[1]);
    struct place repeated = {extremes->place.bytes, &for_each_value}, shares = extremes->place;
    TRY(evaluate(part, part->axis,
                 &(struct formula){.fold = part->operation->recipe.fold, .target = extremes->place, .first = values}));
    TRY(evaluate(part, WF_ALL_AXES,
                 &(struct formula){.term = TERM_EQUAL, .target = marks->place, .first = values, .second = repeated}));
    TRY(evaluate(part, part->axis,
                 &(struct formula){.fold = FOLD_SUM, .target = counts->place, .first = marks->place}));
    TRY(evaluate(
        part, WF_ALL_AXES,
        &(struct formula){.term = TERM_QUOTIENT, .target = shares, .first = weights, .second = counts->place}));
    return add_gradient(part, 1, WF_ALL_AXES,
                        &(struct formula){.term = TERM_CHAIN, .first = marks->place, .second = repeated});
}

static wf_status extreme_adjoint(const struct part *part, struct place weights)
{
    wf_context *context = part->context;
    wf_type count_type = row_type(WF_SCALAR_F64, part->types[0].columns);
    struct scratch extremes = {0}, marks = {0}, counts = {0};
    wf_status status = WF_ERROR_MEMORY;
    if (take_scratch(context, &extremes, &part->types[0], &part->layouts[0]) == WF_OK &&
        take_scratch(context, &marks, &part->types[1], &part->layouts[1]) == WF_OK &&
        take_scratch(context, &counts, &count_type, &part->layouts[0]) == WF_OK)
        status = share_among_ties(part, weights, &extremes, &marks, &counts);
    weft_buffer_retire(context, counts.buffer);
    weft_buffer_retire(context, marks.buffer);
    weft_buffer_retire(context, extremes.buffer);
    return status;
}

// The adjoint of a scan is the same scan from the other end.
static void reverse_axis(struct part *part)
{
    for (int a = 0; a < part->layouts[1].rank; a++) {
        int64_t extent = part->layouts[1].axes[a].extent;
        for (int k = 0; k < 2 && (part->axis == WF_ALL_AXES || part->axis == a); k++)
            weft_layout_slice(&part->layouts[k], a, extent - 1, extent, -1);
    }
}

static wf_status part_adjoint(struct part *part)
{
    const struct recipe *recipe = &part->operation->recipe;
    if (!scalar_is_real(part->types[0].scalar)) // NOLINT(clang-analyzer-core.CallAndMessage): there is an operand 0
        return WF_OK;
    bool scans = recipe->fold >= FOLD_INCLUSIVE_SCAN;
    if (scans)
        reverse_axis(part);
    char *gradient = buffer_contents(part->context, part->call->bindings[0].gradient);
    if (fold_is_extreme(recipe->fold))
        return extreme_adjoint(part, (struct place){gradient, &part->layouts[0]});
    struct layout for_each_term = weft_spread(&part->layouts[0], &part->layouts[1]);
    struct place weights = {gradient, &for_each_term};
    if (recipe->term != TERM_FIRST)
        return product_adjoint(part, weights);
    return add_gradient(part, 1, part->axis,
                        &(struct formula){.fold = scans ? recipe->fold : FOLD_NONE, .first = weights});
}

static wf_status adjoint(wf_context *context, struct step *step, struct step_call *call)
{
    if (call->gradients & ~bit(0))
        TRY(each_part(context, step, call, part_adjoint));
    return weft_cut_target(context, step, call);
}

const struct step_type weft_operation_type = {
    .run = run, .adjoint = adjoint, .define = weft_define_operation, .dual = weft_operation_dual};
