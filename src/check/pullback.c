// Lends each marked storage another gradient for the time of a backward pass.
#include "check/pullback.h"

#include "core/heap.h"

wf_status weft_check_tape_and(const char *function, const wf_tape *tape, const char *name, const wf_array *array)
{
    if (!tape && array)
        weft_report(array->context, WF_ERROR_ARGUMENT, "%s: the tape is NULL", function);
    if (!tape)
        return array ? array->context->status : WF_ERROR_ARGUMENT;
    TRY(weft_tape_check_idle(function, tape));
    TRY(check_one_rank(function, tape));
    return weft_check_real(function, name, tape, array);
}

// NULL stands for the number 1, or leaves an error on the context.
static wf_array *create_weights(const struct pullback *pullback, struct heap *heap)
{
    const wf_array *output = pullback->output;
    struct layout packed = weft_packed_layout(output->layout.dtype, output->shape);
    char *bytes =
        layout_scalars(&packed) > 1 ? weft_heap_allocate(output->context, heap, array_bytes(output), 1) : NULL;
    if (!bytes)
        return NULL;
    weft_write_real(bytes, weft_spot_in_layout(&packed, pullback->row), 1);
    return wf_from_host(output->context, packed.dtype, output->shape, bytes);
}

static void read_gradient(wf_context *context, struct heap *heap, const struct wanted *wanted)
{
    const struct storage *storage = wanted->storage;
    char *bytes = context->status == WF_OK ? weft_heap_allocate(context, heap, (size_t)storage->size, 1) : NULL;
    if (!bytes)
        return;
    weft_copy_region(context, bytes, storage_contents(context, storage->gradient), &storage->root);
    for (int64_t k = 0, count = layout_scalars(wanted->layout); k < count; k++)
        wanted->gradient[k] = weft_read_real(bytes, weft_spot_in_layout(wanted->layout, k));
}

struct lending {
    struct storage *marked, *own_gradient;
    struct lending *next;
};

wf_status weft_pull_back(const struct pullback *pullback, const struct wanted *wanted, int64_t count,
                         struct observer *observer)
{
    wf_tape *tape = pullback->tape;
    wf_context *context = tape->context;
    struct heap heap = {0};
    struct lending *lendings = NULL;
    for (const struct slot *slot = tape->slots; slot; slot = slot->next) {
        struct storage *storage = slot->storage;
        struct lending *lending =
            slot->is_marked && storage->gradient ? weft_heap_allocate(context, &heap, 1, sizeof *lending) : NULL;
        struct storage *lent = lending ? weft_storage_create(context, &storage->root, NULL) : NULL;
        if (!lent)
            continue;
        *lending = (struct lending){storage, storage->gradient, lendings};
        lendings = lending;
        storage->gradient = lent;
    }
    wf_seed seed = {pullback->output, create_weights(pullback, &heap)};
    wf_tape_statistics stats = tape->stats;
    struct observer *observers = tape->observers;
    bool was_silent = context->inspection.is_silent;
    tape->observers = observer;
    context->inspection.is_silent = true;
    if (context->status == WF_OK)
        weft_differentiate(pullback->function, tape, &seed, 1, false);
    context->inspection.is_silent = was_silent;
    tape->observers = observers;
    tape->stats = stats;
    wf_release(seed.weights);
    for (int64_t k = 0; k < count; k++)
        read_gradient(context, &heap, &wanted[k]);
    for (; lendings; lendings = lendings->next) {
        weft_storage_drop_handle(context, lendings->marked->gradient);
        weft_storage_unreference(context, lendings->marked->gradient);
        lendings->marked->gradient = lendings->own_gradient;
    }
    weft_heap_clear(context, &heap);
    return context->status;
}
