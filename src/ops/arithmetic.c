// The public arithmetic: checks, and the copies that keep an operation's operands apart.
#include "ops/operation.h"

#include <math.h>
#include <string.h>

#define REFUSE(array, ...) weft_fail((array)->context, WF_ERROR_ARGUMENT, __VA_ARGS__)

struct request {
    const char *function;
    struct recipe recipe;
    int count;
    wf_array *arrays[3];
    const char *names[3];
};

static wf_status check_present(const struct request *request)
{
    const wf_array *known = NULL;
    for (int k = request->count - 1; k >= 0; k--)
        known = request->arrays[k] ? request->arrays[k] : known;
    if (!known)
        return WF_ERROR_ARGUMENT;
    TRY(known->context->status);
    for (int k = 0; k < request->count; k++)
        if (!request->arrays[k] || request->arrays[k]->context != known->context)
            return REFUSE(known, "%s: '%s' %s", request->function, request->names[k],
                          request->arrays[k] ? "belongs to another context" : "is NULL");
    return WF_OK;
}

static wf_status check_target_shape(const struct request *request, wf_shape wanted)
{
    const wf_array *target = request->arrays[0];
    if (target->shape.rank == wanted.rank &&
        memcmp(target->shape.extent, wanted.extent, (size_t)wanted.rank * sizeof *wanted.extent) == 0)
        return WF_OK;
    return REFUSE(target, "%s: '%s' must have shape %s, not %s", request->function, request->names[0],
                  weft_tuple_text(wanted.rank, wanted.extent).text,
                  weft_tuple_text(target->shape.rank, target->shape.extent).text);
}

static wf_status check_target_dtype(const struct request *request)
{
    const wf_array *target = request->arrays[0];
    wf_dtype to = target->layout.dtype, from = request->arrays[1]->layout.dtype;
    const char *function = request->function;
    if (request->recipe.term == TERM_PRODUCT) {
        if (uniform_width(from) == 0)
            return REFUSE(target, "%s: %s mixes types of scalar: take its members with wf_field", function, from->name);
        return uniform_width(to) == 1
                   ? WF_OK
                   : REFUSE(target, "%s: the result must be of scalars, not of %s", function, to->name);
    }
    if (weft_dtypes_match(to, from))
        return WF_OK;
    if (fold_is_extreme(request->recipe.fold))
        return REFUSE(target, "%s: the dtypes differ: %s and %s", function, to->name, from->name);
    if (uniform_width(from) == 0 || uniform_width(from) != uniform_width(to))
        return REFUSE(target, "%s: %s does not convert to %s: each needs equally many scalars, all of one type",
                      function, from->name, to->name);
    return WF_OK;
}

static wf_status submit(const struct request *request, wf_array *const *arrays)
{
    wf_context *context = arrays[0]->context;
    struct operation *operation =
        weft_step_create(context, &weft_operation_type, request->function, sizeof *operation, request->count);
    if (!operation)
        return WF_ERROR_MEMORY;
    operation->recipe = request->recipe;
    struct operand *target = step_overwrite(&operation->step, 0, request->names[0], arrays[0]);
    if (request->recipe.adds) {
        target->read = arrays[0]->range;
        target->flags = OPERAND_ACCUMULATES;
    }
    for (int k = 1; k < request->count; k++) {
        struct operand *source = step_use(&operation->step, k, request->names[k], arrays[k]);
        source->read = arrays[k]->range;
        source->needed_for = fold_is_extreme(request->recipe.fold) ? bit(k) : request->count == 3 ? bit(3 - k) : 0;
        target->depends_on |= request->recipe.term == TERM_EQUAL ? 0 : bit(k);
    }
    return weft_step_submit(context, &operation->step);
}

// A source that the target may overlap is copied first, and a sum into repeated elements goes by way of a new array.
static wf_status perform(const struct request *request)
{
    wf_array *target = request->arrays[0];
    wf_context *context = target->context;
    TRY(weft_check_writable(request->function, request->names[0], target, request->recipe.adds));
    if (target->count == 0)
        return WF_OK;
    if (request->arrays[1]->count == 0)
        return wf_zero(target);
    wf_array *arrays[3];
    for (int k = 0; k < request->count; k++) {
        wf_array *array = request->arrays[k];
        bool is_staged = k == 0 ? target->layout.may_repeat : arrays_meet(array, target);
        arrays[k] = is_staged ? weft_stand_in(request->function, array, k > 0) : array;
    }
    if (context->status == WF_OK && submit(request, arrays) == WF_OK && arrays[0] != target)
        weft_array_copy(request->function, target, arrays[0], true);
    for (int k = 0; k < request->count; k++)
        if (arrays[k] != request->arrays[k])
            wf_release(arrays[k]);
    return context->status;
}

wf_status weft_operate(const char *function, struct recipe recipe, int count, wf_array *const *arrays)
{
    struct request request = {function, recipe, count, .names = {"result", "first", "second"}};
    memcpy((void *)request.arrays, (const void *)arrays, (size_t)count * sizeof *arrays);
    TRY(check_present(&request));
    return perform(&request);
}

wf_status wf_cast(wf_array *target, wf_array *source)
{
    struct request request = {"wf_cast", {.axis = WF_ALL_AXES}, 2, {target, source}, {"target", "source"}};
    TRY(check_present(&request));
    TRY(check_target_dtype(&request));
    TRY(check_target_shape(&request, source->shape));
    return perform(&request);
}

// ---- Axpy

wf_status wf_axpy(wf_array *y, double factor, wf_array *x)
{
    struct request request = {"wf_axpy", {TERM_PRODUCT, FOLD_NONE, WF_ALL_AXES, factor, true}, 2, {y, x}, {"y", "x"}};
    TRY(check_present(&request));
    TRY(weft_check_alike("wf_axpy", y, x));
    if (!y->is_real && !(factor == trunc(factor) && fabs(factor) < 0x1p63))
        return REFUSE(y, "wf_axpy: an array of %s needs a whole factor that fits 64 bits, not %g",
                      y->layout.dtype->name, factor);
    return perform(&request);
}

wf_status wf_axpy_array(wf_array *y, wf_array *factor, wf_array *x)
{
    struct request request = {
        "wf_axpy_array", {TERM_PRODUCT, FOLD_NONE, WF_ALL_AXES, 0, true}, 3, {y, x, factor}, {"y", "x", "factor"}};
    TRY(check_present(&request));
    TRY(weft_check_alike("wf_axpy_array", y, x));
    if (factor->count != 1 || uniform_width(factor->layout.dtype) != 1)
        return REFUSE(y, "wf_axpy_array: the factor must be one number, not a %s array of shape %s",
                      factor->layout.dtype->name, weft_tuple_text(factor->shape.rank, factor->shape.extent).text);
    if (!y->is_real && factor->is_real)
        return REFUSE(y, "wf_axpy_array: an array of %s needs an integer factor, not %s", y->layout.dtype->name,
                      factor->layout.dtype->name);
    return perform(&request);
}

// ---- Folds

static wf_shape shape_without(wf_shape shape, int axis)
{
    if (axis == WF_ALL_AXES || shape.rank == 1)
        return WF_SHAPE(1);
    memmove(&shape.extent[axis], &shape.extent[axis + 1], (size_t)(--shape.rank - axis) * sizeof *shape.extent);
    return shape;
}

static wf_status perform_fold(const struct request *request)
{
    TRY(check_present(request));
    const wf_array *array = request->arrays[1];
    int axis = request->recipe.axis;
    enum fold fold = request->recipe.fold;
    if (axis != WF_ALL_AXES && (axis < 0 || axis >= array->shape.rank))
        return REFUSE(array, "%s: there is no axis %d in an array of rank %d; WF_ALL_AXES means all", request->function,
                      axis, array->shape.rank);
    if (request->count == 3)
        TRY(weft_check_alike(request->function, array, request->arrays[2]));
    TRY(check_target_dtype(request));
    TRY(check_target_shape(request, fold_reduces(fold) ? shape_without(array->shape, axis) : array->shape));
    if (fold_is_extreme(fold) && array->count == 0 && request->arrays[0]->count > 0)
        return REFUSE(array, "%s: there are no elements to choose from in the shape %s", request->function,
                      weft_tuple_text(array->shape.rank, array->shape.extent).text);
    return perform(request);
}

static wf_status fold_array(const char *function, enum fold fold, wf_array *result, wf_array *array, int axis)
{
    return perform_fold(
        &(struct request){function, {TERM_FIRST, fold, axis, 0, false}, 2, {result, array}, {"result", "array"}});
}

wf_status wf_sum(wf_array *result, wf_array *array, int axis)
{
    return fold_array("wf_sum", FOLD_SUM, result, array, axis);
}

wf_status wf_inner(wf_array *result, wf_array *first, wf_array *second, int axis)
{
    return perform_fold(&(struct request){"wf_inner",
                                          {TERM_PRODUCT, FOLD_SUM, axis, 0, false},
                                          3,
                                          {result, first, second},
                                          {"result", "first", "second"}});
}

wf_status wf_minimum(wf_array *result, wf_array *array, int axis)
{
    return fold_array("wf_minimum", FOLD_MIN, result, array, axis);
}

wf_status wf_maximum(wf_array *result, wf_array *array, int axis)
{
    return fold_array("wf_maximum", FOLD_MAX, result, array, axis);
}

wf_status wf_inclusive_scan(wf_array *result, wf_array *array, int axis)
{
    return fold_array("wf_inclusive_scan", FOLD_INCLUSIVE_SCAN, result, array, axis);
}

wf_status wf_exclusive_scan(wf_array *result, wf_array *array, int axis)
{
    return fold_array("wf_exclusive_scan", FOLD_EXCLUSIVE_SCAN, result, array, axis);
}

// ---- Filling with a scalar

struct filling {
    char *element;
    double value;
};

static void fill_leaf(void *state, struct leaf leaf)
{
    const struct filling *filling = state;
    _Alignas(double) char scalar[sizeof(double)];
    size_t size = wf_scalar_size(leaf.scalar);
    weft_convert(leaf.scalar, scalar, WF_SCALAR_F64, &filling->value);
    for (size_t c = 0; c < (size_t)leaf.count; c++)
        memcpy(filling->element + leaf.offset + c * size, scalar, size);
}

wf_status wf_fill_scalar(wf_array *array, double value)
{
    TRY(array_status(array));
    TRY(weft_check_writable("wf_fill_scalar", "array", array, false));
    wf_dtype dtype = array->layout.dtype;
    struct filling filling = {weft_allocate(array->context, dtype->size), value};
    if (!filling.element)
        return WF_ERROR_MEMORY;
    memset(filling.element, 0, dtype->size);
    weft_each_leaf(dtype, 0, fill_leaf, &filling);
    wf_status status = wf_fill(array, filling.element);
    weft_free(array->context, filling.element, dtype->size);
    return status;
}
