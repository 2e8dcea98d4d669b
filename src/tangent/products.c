// wf_jvp runs a tape's duals. wf_hvp records that run on a tape of its own, and takes the gradient of the loss's
// tangent: the Hessian is symmetric, so that is the tangent of the gradient.
#include "tangent/run.h"

struct pairs {
    const wf_tangent *items;
    int count;
};

struct product {
    const char *function;
    wf_tape *tape;
    wf_array *loss; // NULL for wf_jvp
    struct pairs directions, results;
};

// The tape must have its slots claimed.
static struct slot *slot_of(const struct product *product, const wf_array *array)
{
    return tape_find_slot(product->tape, array->storage);
}

static wf_status check_pairs(const struct product *product, struct pairs pairs, const char *what, bool are_marked)
{
    const char *function = product->function;
    wf_context *context = product->tape->context;
    if (!pairs.items || pairs.count < 1)
        return weft_fail(context, WF_ERROR_ARGUMENT, "%s: there are no %s", function, what);
    for (const wf_tangent *pair = pairs.items; pair < pairs.items + pairs.count; pair++) {
        TRY(weft_check_real(function, "an array", product->tape, pair->array));
        TRY(weft_check_alike(function, pair->array, pair->tangent));
        const struct slot *slot = slot_of(product, pair->array);
        if (are_marked && !(slot && slot->is_marked))
            return weft_fail(
                context, WF_ERROR_TAPE,
                "%s: the array of item %d of the %s was not given to wf_require_grad before the tape began", function,
                (int)(pair - pairs.items), what);
    }
    return WF_OK;
}

static wf_status check_product(const struct product *product)
{
    const char *function = product->function;
    wf_tape *tape = product->tape;
    TRY(check_one_rank(function, tape));
    TRY(weft_tape_check_run(function, tape));
    if (!list_is_empty(&tape->incoming))
        return weft_fail(tape->context, WF_ERROR_TAPE, "%s: tangents do not follow a copy from another context",
                         function);
    TRY(weft_check_rerun(function, tape));
    TRY(check_pairs(product, product->directions, "directions", true));
    TRY(check_pairs(product, product->results, "results", product->loss != NULL));
    for (int i = 0; i < product->directions.count; i++) {
        const wf_array *tangent = product->directions.items[i].tangent;
        TRY(weft_check_usable(function, "direction", tangent, tangent->range));
    }
    bool is_connected = false;
    for (int i = 0; i < product->results.count; i++) {
        const wf_tangent *result = &product->results.items[i];
        TRY(weft_check_usable(function, "result", result->tangent, NO_RANGE));
        TRY(weft_check_writable(function, "result", result->tangent, false));
        const struct slot *slot = slot_of(product, product->loss ? product->loss : result->array);
        is_connected |= slot && slot->is_connected;
    }
    return is_connected ? WF_OK : weft_refuse_unconnected(function, tape, product->loss != NULL);
}

static void start_twins(const struct product *product)
{
    weft_tape_claim_slots(product->tape);
    for (int i = 0; i < product->results.count; i++) {
        struct slot *slot = slot_of(product, product->results.items[i].array);
        if (slot)
            slot->twin.is_kept = true;
    }
    struct pairs directions = product->directions;
    for (int i = 0; i < directions.count; i++)
        slot_of(product, directions.items[i].array)->twin.directions++;
    for (int i = 0; i < directions.count; i++) {
        struct slot *slot = slot_of(product, directions.items[i].array);
        weft_add_direction(slot, &directions.items[i],
                           slot->twin.directions == 1 && (product->loss || !slot->twin.is_kept));
    }
}

// An inner tape that leaves the program's marked arrays alone, and has the twins of the results marked.
static wf_tape *begin_inner_tape(const struct product *product)
{
    wf_context *context = product->tape->context;
    struct pairs results = product->results;
    for (int i = 0; i < results.count; i++)
        wf_require_grad(weft_twin_values(context, slot_of(product, results.items[i].array)));
    struct link marked = context->marked;
    list_clear(&context->marked);
    wf_tape *inner = weft_tape_begin(context, &product->tape->options);
    context->marked = marked;
    for (int i = 0; inner && i < results.count; i++)
        weft_tape_mark(inner, slot_of(product, results.items[i].array)->twin.values->storage);
    return inner;
}

static void differentiate_duals(const struct product *product)
{
    struct slot *slot = slot_of(product, product->loss);
    slot->twin.is_kept = true;
    wf_tape *inner = begin_inner_tape(product);
    if (inner) {
        weft_run_duals(product->function, product->tape);
        wf_tape_end(inner);
    }
    wf_array *tangents = product->tape->context->status == WF_OK ? slot->twin.tangents : NULL;
    wf_array *slope = tangents ? weft_view_over(product->loss, tangents->storage, &product->loss->layout) : NULL;
    if (slope && weft_tape_follows(inner, slope))
        weft_differentiate(product->function, inner, &(wf_seed){slope, NULL}, 1, false);
    wf_release(slope);
    wf_tape_destroy(inner);
    weft_tape_claim_slots(product->tape);
}

// Where the k-th result is, in the layout of its array; NULL stands for zeros.
static struct storage *found(const struct product *product, int k)
{
    const struct slot *slot = slot_of(product, product->results.items[k].array);
    if (product->loss)
        return slot->twin.values->storage->gradient;
    return slot && slot->twin.tangents ? slot->twin.tangents->storage : NULL;
}

// Returns whether it ended in NaN.
static bool attempt(const struct product *product)
{
    wf_context *context = product->tape->context;
    start_twins(product);
    if (product->loss)
        differentiate_duals(product);
    else
        weft_run_duals(product->function, product->tape);
    for (int k = 0; k < product->results.count && context->status == WF_OK; k++) {
        struct storage *storage = found(product, k);
        if (storage && !context->has_careful_duals &&
            context->device->finds_nan(context, (struct place){storage_contents(context, storage), &storage->root}))
            return true;
    }
    return false;
}

static void hand_over(const struct product *product, int k)
{
    const wf_tangent *result = &product->results.items[k];
    struct storage *storage = found(product, k);
    wf_array *source = storage ? weft_view_over(result->array, storage, &result->array->layout) : NULL;
    if (source)
        weft_array_copy(product->function, result->tangent, source, false);
    else
        wf_zero(result->tangent);
    wf_release(source);
}

// As in a backward pass, the general path takes zero times infinity as zero in every product.
static wf_status multiply(const struct product *product)
{
    wf_context *context = product->tape->context;
    TRY(check_product(product));
    context->has_careful_duals =
        context->path == WF_PATH_GENERAL || product->tape->observes || (context->inspection.checks & WF_CHECK_FINITE);
    if (attempt(product)) {
        weft_release_twins(product->tape);
        context->has_careful_duals = true;
        attempt(product);
    }
    context->has_careful_duals = false;
    for (int k = 0; k < product->results.count && context->status == WF_OK; k++)
        hand_over(product, k);
    weft_release_twins(product->tape);
    return context->status;
}

wf_status wf_jvp(wf_tape *tape, const wf_tangent *directions, int direction_count, const wf_tangent *results,
                 int result_count)
{
    TRY(weft_tape_check_idle("wf_jvp", tape));
    return multiply(&(struct product){"wf_jvp", tape, NULL, {directions, direction_count}, {results, result_count}});
}

wf_status weft_hvp(const char *function, wf_tape *tape, wf_array *loss, const wf_tangent *directions,
                   int direction_count, const wf_tangent *results, int result_count)
{
    TRY(weft_check_loss(function, tape, loss));
    return multiply(&(struct product){function, tape, loss, {directions, direction_count}, {results, result_count}});
}

wf_status wf_hvp(wf_tape *tape, wf_array *loss, const wf_tangent *directions, int direction_count,
                 const wf_tangent *results, int result_count)
{
    return weft_hvp("wf_hvp", tape, loss, directions, direction_count, results, result_count);
}
