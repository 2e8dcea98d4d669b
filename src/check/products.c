// What wf_jvp and wf_hvp claim about the loss, and the second differences that test the Hessian.
#include "check/check.h"

// A second difference has two steps to divide by, so each is this much longer than that of a first difference.
#define LONGER_STEP 0x1p48

// All of an input, and a packed array like it. The caller releases both.
static wf_tangent pair_for(const struct input *input)
{
    wf_array *all = weft_view_create(input->array, input->probe.layout);
    return (wf_tangent){all, all ? weft_stand_in("wf_gradcheck", all, false) : NULL};
}

static void release_pair(wf_tangent pair)
{
    wf_release(pair.array);
    wf_release(pair.tangent);
}

// Sets a packed array to some of the numbers, with zeros around them, if `writes`. Else sets those from the array.
static void exchange(wf_array *array, double *numbers, struct range scalars, bool writes)
{
    if (!numbers || array_status(array) != WF_OK)
        return;
    struct heap heap = {0};
    char *bytes = weft_heap_allocate(array->context, &heap, array_bytes(array), 1);
    if (!writes)
        wf_read(array, bytes, array_bytes(array));
    for (int64_t k = scalars.begin; bytes && k < scalars.end; k++) {
        if (writes)
            weft_write_real(bytes, weft_spot_in_layout(&array->layout, k), numbers[k]);
        else
            numbers[k] = weft_read_real(bytes, weft_spot_in_layout(&array->layout, k));
    }
    if (writes)
        wf_write(array, bytes, array_bytes(array));
    weft_heap_clear(array->context, &heap);
}

static double push_forward(const struct claim *claim, struct range scalars)
{
    const struct input *input = (const struct input *)claim;
    const struct pullback *pullback = &input->check->pullback;
    wf_tangent direction = pair_for(input),
               result = {pullback->output, weft_stand_in("wf_gradcheck", pullback->output, false)};
    double slope = NAN;
    exchange(direction.tangent, claim->direction, scalars, true);
    wf_jvp(pullback->tape, &direction, 1, &result, 1);
    exchange(result.tangent, &slope, (struct range){0, 1}, false);
    release_pair(direction);
    wf_release(result.tangent);
    return slope;
}

void weft_claim_jvp(struct input *inputs, int64_t count)
{
    for (int64_t k = 0; k < count; k++) {
        inputs[k].derivative = WF_DERIVATIVE_JVP;
        inputs[k].claim.project = push_forward;
    }
}

// ---- Second derivatives

// How far the loss moves under a step of the input, the bends, or both. A step that is left out is one of length zero,
// so that a run with rounding makes the same errors each time.
static void find_move(const struct input *input, struct range scalars, struct manner manner, bool steps, bool bends,
                      struct number *loss)
{
    struct check *check = input->check;
    struct reference *reference = &check->reference;
    struct probe probe = input->probe;
    weft_reference_rewind(reference);
    weft_arithmetic_start(&reference->arithmetic, manner.rounding);
    probe.step *= steps ? LONGER_STEP : 0;
    weft_reference_move(reference, &probe, scalars, manner);
    for (int64_t k = 0; k < check->bend_count; k++) {
        probe = check->bends[k];
        probe.step *= bends;
        weft_reference_move(reference, &probe, (struct range){0, layout_scalars(probe.layout)}, manner);
    }
    weft_reference_finish(reference);
    weft_reference_output(reference, 0, loss);
    mpfr_sub(loss->moved, number_moved(loss), loss->value, MPFR_RNDN);
}

static double measure_curvature(struct claim *claim, struct range scalars, struct manner manner)
{
    const struct input *input = (const struct input *)claim;
    struct number both, one;
    find_move(input, scalars, manner, true, true, &both);
    for (int bends = 0; bends < 2; bends++) {
        find_move(input, scalars, manner, !bends, bends, &one);
        mpfr_sub(both.moved, both.moved, one.moved, MPFR_RNDN);
    }
    return mpfr_get_d(both.moved, MPFR_RNDN) / (input->probe.step * LONGER_STEP) / input->check->bends->step;
}

// A random direction, of about the size of the input's numbers, and exactly as its dtype holds it.
static wf_tangent add_bend(struct check *check, const struct input *input)
{
    struct range all = {0, input->claim.count};
    double *direction = reference_allocate(&check->reference, all.end, sizeof *direction);
    for (int64_t k = 0; direction && k < all.end; k++)
        direction[k] = random_weight(&check->options.seed) * ldexp(input->probe.step, -STEP_EXPONENT);
    wf_tangent pair = pair_for(input);
    exchange(pair.tangent, direction, all, true);
    exchange(pair.tangent, direction, all, false);
    check->bends[check->bend_count++] =
        (struct probe){input->probe.storage, input->probe.layout, direction, ldexp(LONGER_STEP, STEP_EXPONENT)};
    return pair;
}

wf_status weft_claim_hvp(struct check *check, struct input *inputs, int64_t count)
{
    struct reference *reference = &check->reference;
    if (reference->has_opaque_steps)
        return weft_fail(reference->context, WF_ERROR_TAPE,
                         "wf_gradcheck: wf_hvp cannot be checked through a hand-written step");
    wf_tangent *pairs = reference_allocate(reference, count, sizeof *pairs);
    check->bends = reference_allocate(reference, count, sizeof *check->bends);
    if (!pairs || !check->bends)
        return WF_ERROR_MEMORY;
    for (int64_t k = 0; k < count; k++)
        pairs[k] = add_bend(check, &inputs[k]);
    wf_hvp(check->pullback.tape, check->pullback.output, pairs, (int)count, pairs, (int)count);
    for (int64_t k = 0; k < count; k++) {
        struct claim *claim = &inputs[k].claim;
        inputs[k].derivative = WF_DERIVATIVE_HVP;
        claim->measure = measure_curvature;
        claim->gradient = reference_allocate(reference, claim->count, sizeof *claim->gradient);
        exchange(pairs[k].tangent, claim->gradient, (struct range){0, claim->count}, false);
        release_pair(pairs[k]);
    }
    return reference->context->status;
}
