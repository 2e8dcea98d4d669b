// What an operation computes, one scalar at a time, for the reference device.
#include "ops/operation.h"
#include "tape/calculator.h"

static void define_elementwise(const struct operation *operation, struct calculator *calculator)
{
    const struct step *step = &operation->step;
    const wf_array *target = step->operands[0].array;
    for (int64_t k = 0, length = calculator->length(calculator, 0); k < length; k++) {
        if (operation->recipe.adds && target->is_real && !calculator->is_real(calculator, 0, k))
            continue;
        calculator->read(calculator, 1, k);
        if (operation->recipe.adds) {
            if (step->operand_count > 2)
                calculator->read(calculator, 2, 0);
            else
                calculator->constant(calculator, operation->recipe.constant);
            calculator->combine(calculator, COMBINE_MULTIPLY);
            calculator->read(calculator, 0, k);
            calculator->combine(calculator, COMBINE_ADD);
        }
        calculator->write(calculator, 0, k, false);
    }
}

// The scalars that go into one total: `length` groups, `stride` apart, of `width` each.
struct line {
    int64_t first, length, stride, width;
};

// Leaves the total on the stack.
static void define_line(const struct recipe *recipe, struct line line, struct calculator *calculator)
{
    enum fold fold = recipe->fold;
    if (!fold_is_extreme(fold))
        calculator->constant(calculator, 0);
    for (int64_t i = 0; i < line.length * line.width; i++) {
        int64_t k = line.first + i / line.width * line.stride + i % line.width;
        if (fold == FOLD_EXCLUSIVE_SCAN)
            calculator->write(calculator, 0, k, true);
        calculator->read(calculator, 1, k);
        if (recipe->term == TERM_PRODUCT) {
            calculator->read(calculator, 2, k);
            calculator->combine(calculator, COMBINE_MULTIPLY);
        }
        if (i > 0 || !fold_is_extreme(fold))
            calculator->combine(calculator, fold == FOLD_MIN   ? COMBINE_MIN
                                            : fold == FOLD_MAX ? COMBINE_MAX
                                                               : COMBINE_ADD);
        if (fold == FOLD_INCLUSIVE_SCAN)
            calculator->write(calculator, 0, k, true);
    }
}

void weft_define_operation(const struct step *step, struct calculator *calculator)
{
    const struct operation *operation = (const struct operation *)step;
    const struct recipe *recipe = &operation->recipe;
    if (recipe->fold == FOLD_NONE) {
        define_elementwise(operation, calculator);
        return;
    }
    const wf_array *array = step->operands[1].array;
    int64_t scalars = calculator->length(calculator, 1), stride = scalars / array->count;
    struct line line = {.length = recipe->axis == WF_ALL_AXES ? array->count : array->shape.extent[recipe->axis],
                        .width = recipe->term == TERM_PRODUCT ? stride : 1};
    for (int a = array->shape.rank - 1; a > recipe->axis; a--)
        stride *= array->shape.extent[a];
    line.stride = stride;
    for (int64_t slab = 0, total = 0; slab < scalars; slab += line.length * stride) {
        for (line.first = slab; line.first < slab + stride; line.first += line.width) {
            define_line(recipe, line, calculator);
            if (fold_reduces(recipe->fold))
                calculator->write(calculator, 0, total++, false);
            else
                calculator->drop(calculator);
        }
    }
}
