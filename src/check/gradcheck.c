// wf_gradcheck: the hand-written rules one at a time, then the gradient by each marked array, then the products.
#include "check/check.h"

#include <string.h>

static wf_array *oldest_handle(wf_context *context, const struct storage *storage)
{
    for (struct link *link = context->arrays.next; link != &context->arrays; link = link->next)
        if (LINKED(link, wf_array, link)->storage == storage)
            return LINKED(link, wf_array, link);
    return NULL;
}

static int64_t comparisons_of(const struct input *input)
{
    const wf_gradcheck_options *options = &input->check->options;
    return input->claim.count <= options->most_entries ? input->claim.count : options->directions;
}

static void check_input(struct input *input)
{
    const struct check *check = input->check;
    for (int64_t k = 0; k < comparisons_of(input) && check->report.verdict != WF_VERDICT_WRONG; k++) {
        if (input->claim.count <= check->options.most_entries)
            weft_check_entry(input, k);
        else
            weft_check_direction(input);
    }
}

static void check_inputs(struct check *check, const char *stage, struct input *inputs, int64_t count)
{
    int64_t comparisons = 0;
    check->largest = 0;
    for (int64_t k = 0; k < count; k++) {
        check->largest = fmax(check->largest, largest_finite(inputs[k].claim.gradient, inputs[k].claim.count));
        comparisons += comparisons_of(&inputs[k]) * (inputs[k].derivative == WF_DERIVATIVE_HVP ? 3 : 1);
    }
    progress_stage(&check->reference.progress, stage, (double)comparisons * check->reference.work);
    for (int64_t k = 0; k < count; k++)
        check_input(&inputs[k]);
}

// Copies of the inputs for a further derivative, or NULL if that is not to be checked.
static struct input *go_on(struct check *check, bool is_wanted, const struct input *inputs, int64_t count)
{
    if (!is_wanted || check->report.verdict != WF_VERDICT_AGREES || check->reference.context->status != WF_OK)
        return NULL;
    struct input *copies = reference_allocate(&check->reference, count, sizeof *copies);
    return copies ? memcpy(copies, inputs, (size_t)count * sizeof *copies) : NULL;
}

static void check_products(struct check *check, const struct input *inputs, int64_t count)
{
    struct input *copies = go_on(check, check->options.jvp, inputs, count);
    if (copies) {
        weft_claim_jvp(copies, count);
        check_inputs(check, "comparing tangents", copies, count);
    }
    copies = go_on(check, check->options.hvp, inputs, count);
    if (copies && weft_claim_hvp(check, copies, count) == WF_OK)
        check_inputs(check, "comparing second derivatives", copies, count);
}

static wf_status check_gradients(struct check *check)
{
    struct reference *reference = &check->reference;
    struct input *inputs = reference_allocate(reference, reference->holding_count, sizeof *inputs);
    struct wanted *wanted = reference_allocate(reference, reference->holding_count, sizeof *wanted);
    int64_t count = 0;
    for (const struct slot *slot = reference->tape->slots; slot && inputs && wanted; slot = slot->next) {
        const struct storage *storage = slot->storage;
        if (!slot->is_marked || !storage->gradient)
            continue;
        TRY(weft_input_open(check, &inputs[count], storage, &storage->root,
                            oldest_handle(reference->context, storage)));
        wanted[count] = (struct wanted){storage, &storage->root, inputs[count].claim.gradient};
        count++;
    }
    TRY(weft_pull_back(&check->pullback, wanted, count, NULL));
    if (weft_isolate_launches(check, true, WF_VERDICT_WRONG))
        return WF_OK;
    check_inputs(check, "comparing gradients", inputs, count);
    if (count > 0)
        check_products(check, inputs, count);
    return WF_OK;
}

wf_status wf_gradcheck(wf_tape *tape, wf_array *loss, const wf_gradcheck_options *options, wf_gradcheck_report *report)
{
    if (report)
        *report = NO_REPORT;
    TRY(weft_check_tape_and("wf_gradcheck", tape, "the loss", loss));
    if (layout_scalars(&loss->layout) != 1)
        return weft_fail(tape->context, WF_ERROR_ARGUMENT,
                         "wf_gradcheck: the loss must be one number: use wf_gradcheck_jacobian");
    struct check check;
    if (weft_check_open(&check, (struct pullback){"wf_gradcheck", tape, loss, 0}, options) == WF_OK)
        check_gradients(&check);
    return weft_check_close(&check, report);
}
