// The backward pass: seeds, the steps' adjoints in reverse, and the results.
#include "inspect/finite.h"
#include "tape/tape.h"

#define MOST_SPARES 8

struct pass {
    wf_context *context;
    wf_tape *tape;
    const wf_seed *seeds; // NULL weights stand for the number 1
    int seed_count;
    wf_path path;
    struct buffer *displaced;
    // Gradient buffers that adjoints have left full of zeros.
    struct buffer *spares[MOST_SPARES];
    int spare_count;
};

static struct buffer *gradient_of(struct pass *pass, struct slot *slot)
{
    for (int i = pass->spare_count - 1; i >= 0 && !slot->gradient; i--) {
        if (pass->spares[i]->size == slot->storage->size) {
            slot->gradient = pass->spares[i];
            pass->spares[i] = pass->spares[--pass->spare_count];
        }
    }
    if (!slot->gradient)
        slot->gradient = weft_buffer_create(pass->context, slot->storage->size, NULL);
    return slot->gradient;
}

static void drop_gradient(struct pass *pass, struct slot *slot)
{
    struct buffer *gradient = slot->gradient;
    if (gradient && !gradient->is_blank && range_is_empty(slot->live) && pass->spare_count < MOST_SPARES)
        pass->spares[pass->spare_count++] = gradient;
    else
        weft_buffer_retire(pass->context, gradient);
    slot->gradient = NULL;
    slot->live = NO_RANGE;
}

static void drop_gradients(struct pass *pass)
{
    for (struct slot *slot = pass->tape->slots; slot; slot = slot->next)
        drop_gradient(pass, slot);
    while (pass->spare_count > 0)
        weft_buffer_retire(pass->context, pass->spares[--pass->spare_count]);
}

static void cut(struct pass *pass, struct slot *slot, struct range overwritten)
{
    if (range_contains(overwritten, slot->live))
        drop_gradient(pass, slot);
    else if (!slot->gradient->is_blank)
        weft_transfer_bytes(pass->context, slot->gradient->bytes, NULL, range_common(overwritten, slot->live));
}

static struct buffer *seek(struct pass *pass, struct pin pin)
{
    struct buffer *buffer = pin.buffer;
    if (!buffer || buffer->patches.size == 0)
        return buffer;
    weft_buffer_seek(buffer, pin.version);
    if (!buffer->is_displaced && !buffer->is_retired) {
        buffer->is_displaced = true;
        buffer->next_displaced = pass->displaced;
        pass->displaced = buffer;
    }
    return buffer;
}

static wf_status run_adjoint(struct pass *pass, struct step *step, uint64_t gradients)
{
    struct step_call call;
    call.gradients = gradients;
    call.path = pass->path;
    for (int k = 0; k < step->operand_count; k++) {
        struct binding *binding = &call.bindings[k];
        binding->data = binding->source = seek(pass, step->operands[k].saved);
        if (!(gradients & bit(k)))
            continue;
        binding->gradient = gradient_of(pass, step->operands[k].slot);
        if (!binding->gradient)
            return WF_ERROR_MEMORY;
    }
    pass->tape->stats.adjoints++;
    return (pass->context->inspection.search ? weft_search_adjoint : step->type->adjoint)(pass->context, step, &call);
}

static wf_status reverse_step(struct pass *pass, struct step *step)
{
    notify(pass->tape->observers, EVENT_BEFORE_ADJOINT, step);
    // What a thread writes and reads back passes a gradient on, even if the array has none before or after the step.
    uint64_t reached = 0, fed = 0, feeding = step->sources;
    for (uint64_t rest = step->targets; rest; rest &= rest - 1)
        feeding |= step->operands[lowest(rest)].flags & OPERAND_REWRITES ? bit(lowest(rest)) : 0;
    for (uint64_t rest = step->targets; rest; rest &= rest - 1) {
        const struct operand *operand = &step->operands[lowest(rest)];
        if (range_meets(operand->slot->live, operand->write)) {
            reached |= bit(lowest(rest));
            fed |= operand->depends_on & feeding;
        }
    }
    uint64_t gradients = step->type->meet ? step_gradients(step) : step->has_adjoint ? reached | fed : 0;
    if (gradients)
        TRY(run_adjoint(pass, step, gradients));
    for (uint64_t rest = reached; rest; rest &= rest - 1) {
        const struct operand *operand = &step->operands[lowest(rest)];
        if (!(operand->flags & OPERAND_SOLID))
            continue;
        if (!gradients || !step->type->cuts_solids)
            cut(pass, operand->slot, operand->write);
        operand->slot->live = range_without(operand->slot->live, operand->write);
    }
    for (uint64_t rest = gradients; rest; rest &= rest - 1) {
        const struct operand *operand = &step->operands[lowest(rest)];
        if (range_is_empty(operand->read) || (operand->flags & OPERAND_ACCUMULATES))
            continue;
        if (!gradient_of(pass, operand->slot))
            return WF_ERROR_MEMORY;
        operand->slot->live = range_hull(operand->slot->live, operand->read);
    }
    for (uint64_t rest = step->starts; rest; rest &= rest - 1)
        drop_gradient(pass, step->operands[lowest(rest)].slot);
    notify(pass->tape->observers, EVENT_AFTER_ADJOINT, step);
    return WF_OK;
}

static wf_status reverse_all(struct pass *pass)
{
    for (struct step *step = pass->tape->last_step; step; step = step->previous) {
        if (step->targets && pass->tape->budget.has_dropped)
            TRY(weft_recall_step(pass->tape, step));
        if (step->targets | step->sources)
            TRY(reverse_step(pass, step));
    }
    return WF_OK;
}

static wf_status reverse_with_repeats(struct pass *pass)
{
    weft_recall_begin(pass->tape);
    wf_status status = reverse_all(pass);
    weft_recall_end(pass->tape);
    return status;
}

static wf_status plant(struct pass *pass, const wf_seed *seed)
{
    wf_context *context = pass->context;
    const wf_array *output = seed->output;
    // All ranks have the same loss, and it counts once.
    if (!weft_tape_follows(pass->tape, output) || (!seed->weights && pass->tape->peers && pass->tape->peers->rank > 0))
        return WF_OK;
    struct slot *slot = output->storage->slot;
    if (!gradient_of(pass, slot))
        return WF_ERROR_MEMORY;
    union {
        wf_half half;
        float single;
        double real;
    } one = {.real = 1};
    if (output->layout.dtype->scalar == WF_SCALAR_F16)
        one.half.bits = 0x3C00;
    else if (output->layout.dtype->scalar == WF_SCALAR_F32)
        one.single = 1;
    struct layout single = weft_packed_layout(output->layout.dtype, wf_array_shape(output));
    struct place weights = {(char *)&one, &single};
    if (seed->weights)
        weights = (struct place){storage_contents(context, seed->weights->storage), &seed->weights->layout};
    context->device->transfer(context, TRANSFER_ADD_REAL,
                              (struct place){buffer_contents(context, slot->gradient), &output->layout}, weights);
    slot->live = range_hull(slot->live, output->range);
    return WF_OK;
}

static wf_status sweep(struct pass *pass)
{
    wf_status status = WF_OK;
    pass->tape->stats.adjoints = pass->tape->stats.repeated = 0;
    for (int i = 0; i < pass->seed_count && status == WF_OK; i++)
        status = plant(pass, &pass->seeds[i]);
    notify(pass->tape->observers, EVENT_SEEDED, NULL);
    if (status == WF_OK)
        status = pass->tape->budget.has_dropped ? reverse_with_repeats(pass) : reverse_all(pass);
    for (; pass->displaced; pass->displaced = pass->displaced->next_displaced) {
        weft_buffer_seek(pass->displaced, buffer_version(pass->displaced));
        pass->displaced->is_displaced = false;
    }
    return status;
}

// On the general path, which takes zero times infinity as zero in every product.
static void sweep_again(void *state)
{
    struct pass *pass = state;
    drop_gradients(pass);
    pass->path = WF_PATH_GENERAL;
    sweep(pass);
}

static bool has_result(const struct slot *slot)
{
    return slot->is_marked && slot->storage->gradient;
}

static bool ended_in_nan(const struct pass *pass)
{
    wf_context *context = pass->context;
    for (const struct slot *slot = pass->tape->slots; slot; slot = slot->next)
        if (has_result(slot) && !range_is_empty(slot->live) && !slot->gradient->is_blank &&
            context->device->finds_nan(context, (struct place){slot->gradient->bytes, &slot->storage->root}))
            return true;
    return false;
}

static void hand_over(wf_context *context, struct slot *slot, bool accumulate)
{
    struct storage *result = slot->storage->gradient;
    struct buffer *found = slot->gradient;
    if (accumulate && !result->buffer->is_blank)
        context->device->transfer(context, TRANSFER_ADD_REAL,
                                  (struct place){buffer_contents(context, found), &result->root},
                                  (struct place){storage_contents(context, result), &result->root});
    result->rewritten = (struct range){0, result->size};
    result->writes++;
    storage_note_write(context, result, result->rewritten);
    if (!accumulate)
        result->ruined = NO_RANGE;
    if (result->wrapping) {
        weft_copy_region(context, result->wrapping->memory, buffer_contents(context, found), &result->root);
        if (result->wrapping->buckets)
            weft_buckets_scatter(result->wrapping->buckets, &result->root);
        found->is_blank = true; // so that it is not taken for a spare
        return;
    }
    if (context->zeroes_at_once)
        buffer_contents(context, found);
    weft_buffer_retire(context, result->buffer);
    result->buffer = found;
    slot->gradient = NULL;
}

// All that can fail comes first, so that the gradients change together or not at all.
static wf_status hand_over_results(struct pass *pass, bool accumulate)
{
    for (struct slot *slot = pass->tape->slots; slot; slot = slot->next) {
        if (!has_result(slot))
            continue;
        struct storage *result = slot->storage->gradient;
        if (!gradient_of(pass, slot))
            return WF_ERROR_MEMORY;
        if (result->wrapping)
            TRY(weft_storage_protect(pass->context, result, &result->root));
    }
    for (struct slot *slot = pass->tape->slots; slot; slot = slot->next)
        if (has_result(slot))
            hand_over(pass->context, slot, accumulate);
    return WF_OK;
}

wf_status weft_tape_check_run(const char *function, wf_tape *tape)
{
    wf_context *context = tape->context;
    if (tape->needs_replay)
        return weft_fail(context, WF_ERROR_TAPE, "%s: %s", function, tape->needs_replay);
    for (const struct slot *slot = tape->slots; slot; slot = slot->next) {
        const struct storage *result = slot->storage->gradient;
        if (result && !slot->is_marked && !range_is_empty(slot->input))
            return weft_fail(
                context, WF_ERROR_TAPE,
                "%s: an array that the tape read was given to wf_require_grad after the tape began: record "
                "or replay it again",
                function);
        if (result && result->mapped)
            return weft_fail(context, WF_ERROR_ARGUMENT, "%s: a gradient is mapped: call wf_unmap first", function);
    }
    weft_tape_claim_slots(tape);
    return WF_OK;
}

wf_status weft_refuse_unconnected(const char *function, const wf_tape *tape, bool is_loss)
{
    return weft_fail(tape->context, WF_ERROR_TAPE, "%s: on this tape, %s on no array that was given to wf_require_grad",
                     function, is_loss ? "the loss depends" : "the outputs depend");
}

static wf_status check_tape(const char *function, wf_tape *tape, const wf_seed *seeds, int seed_count)
{
    TRY(weft_tape_check_run(function, tape));
    bool is_loss = seed_count == 1 && !seeds->weights, is_connected = false;
    if (tape->peers)
        TRY(tape->peers->begin_pass(tape->peers, function, tape, is_loss ? seeds->output : NULL));
    for (int i = 0; i < seed_count; i++) {
        const struct slot *slot = tape_find_slot(tape, seeds[i].output->storage);
        is_connected |= slot && slot->is_connected;
    }
    if (!on_any_rank(tape, is_connected))
        weft_refuse_unconnected(function, tape, is_loss);
    return tape->context->status;
}

wf_status weft_differentiate(const char *function, wf_tape *tape, const wf_seed *seeds, int seed_count, bool accumulate)
{
    TRY(check_tape(function, tape, seeds, seed_count));
    wf_context *context = tape->context;
    bool is_general = on_any_rank(tape, tape->observes || context->path == WF_PATH_GENERAL);
    TRY(context->status);
    struct pass pass = {.context = context,
                        .tape = tape,
                        .seeds = seeds,
                        .seed_count = seed_count,
                        .path = is_general ? WF_PATH_GENERAL : context->path};
    bool is_batch = context->remote && tape->is_replaying && !tape->observers;
    if (is_batch)
        context->remote->begin_batch(context);
    context->clock++;
    wf_status status = sweep(&pass);
    if (status == WF_OK && pass.path == WF_PATH_FAST && on_any_rank(tape, ended_in_nan(&pass)))
        sweep_again(&pass);
    if (context->status == WF_OK && on_any_rank(tape, context->inspection.checks & WF_CHECK_FINITE))
        weft_check_gradients_finite(function, tape, sweep_again, &pass);
    on_any_rank(tape, false); // so that all fail if one has
    if (context->status == WF_OK)
        hand_over_results(&pass, accumulate);
    if (is_batch)
        context->remote->end_batch(context);
    drop_gradients(&pass);
    notify(tape->observers, EVENT_PASS_ENDED, NULL);
    return context->status;
}

wf_status weft_check_real(const char *function, const char *name, const wf_tape *tape, const wf_array *array)
{
    if (!array || array->context != tape->context)
        return weft_fail(tape->context, WF_ERROR_ARGUMENT, "%s: %s %s", function, name,
                         array ? "belongs to another context" : "is NULL");
    if (!array->is_real)
        return weft_fail(tape->context, WF_ERROR_ARGUMENT, "%s: %s is of %s, which has no floating-point part",
                         function, name, array->layout.dtype->name);
    return WF_OK;
}

wf_status weft_check_loss(const char *function, const wf_tape *tape, const wf_array *loss)
{
    if (!tape && loss)
        weft_report(loss->context, WF_ERROR_ARGUMENT, "%s: the tape is NULL", function);
    if (!tape)
        return array_status(loss);
    TRY(weft_tape_check_idle(function, tape));
    TRY(weft_check_real(function, "the loss", tape, loss));
    wf_dtype dtype = loss->layout.dtype;
    if (loss->count != 1 || dtype->rows * dtype->columns != 1)
        return weft_fail(tape->context, WF_ERROR_ARGUMENT,
                         "%s: the loss must be one number, not a %s array of shape %s: reduce it, or use wf_vjp",
                         function, dtype->name, weft_tuple_text(loss->layout.rank, loss->shape.extent).text);
    return WF_OK;
}

wf_status wf_backward(wf_tape *tape, wf_array *loss)
{
    TRY(weft_check_loss("wf_backward", tape, loss));
    return weft_differentiate_across("wf_backward", tape, &(wf_seed){loss, NULL}, 1, false);
}

wf_status wf_vjp(wf_tape *tape, const wf_seed *seeds, int seed_count, bool accumulate)
{
    TRY(weft_tape_check_idle("wf_vjp", tape));
    if ((!seeds || seed_count < 1) && !(tape->peers && seed_count == 0))
        return weft_fail(tape->context, WF_ERROR_ARGUMENT, "wf_vjp: there are no seeds");
    for (int i = 0; i < seed_count; i++) {
        TRY(weft_check_real("wf_vjp", "an output", tape, seeds[i].output));
        TRY(weft_check_alike("wf_vjp", seeds[i].output, seeds[i].weights));
        TRY(weft_check_usable("wf_vjp", "weights", seeds[i].weights, seeds[i].weights->range));
    }
    return weft_differentiate_across("wf_vjp", tape, seeds, seed_count, accumulate);
}
