// Choosing a context's device, and moving all that it holds to another.
#include "array/lease.h"
#include "tape/tape.h"

#include <stdlib.h>
#include <string.h>

wf_status weft_open_remote(wf_context *context, const char *name)
{
    name = name ? name : getenv("WEFT_DEVICE");
    if (!name || !*name || strcmp(name, "cpu") == 0)
        return WF_OK;
    if (strncmp(name, "cuda", strlen("cuda")) == 0)
        return weft_cuda_open(context, name);
    return weft_fail(context, WF_ERROR_DEVICE,
                     "the device '%s' is unknown: choose 'cpu', 'cuda', or 'cuda:' and a number", name);
}

// A buffer, and where its bytes are going.
struct cargo {
    struct buffer *buffer;
    char *bytes;
};

static void list_buffer(wf_context *context, const struct storage *storage, struct vector *list)
{
    struct buffer *buffer = storage ? storage->buffer : NULL;
    if (!buffer || buffer->is_foreign || buffer->counted == context->serial)
        return;
    buffer->counted = context->serial;
    struct cargo *cargo = weft_vector_extend(context, list, sizeof *cargo);
    if (cargo)
        *cargo = (struct cargo){buffer, NULL};
}

static wf_status list_buffers(wf_context *context, struct vector *list)
{
    context->serial++;
    for (struct link *link = context->arrays.next; link != &context->arrays; link = link->next) {
        list_buffer(context, LINKED(link, wf_array, link)->storage, list);
        list_buffer(context, LINKED(link, wf_array, link)->storage->gradient, list);
    }
    for (struct link *link = context->tapes.next; link != &context->tapes; link = link->next)
        for (const struct slot *slot = LINKED(link, wf_tape, link)->slots; slot; slot = slot->next)
            list_buffer(context, slot->storage, list);
    return context->status;
}

// Between the host and the context's remote device: all the buffers, or on failure none.
static wf_status carry(wf_context *context, const struct vector *list, bool to_host)
{
    struct cargo *first = (struct cargo *)list->bytes;
    size_t count = list->size / sizeof *first;
    for (size_t k = 0; k < count && context->status == WF_OK; k++) {
        const struct buffer *buffer = first[k].buffer;
        first[k].bytes = (to_host ? weft_allocate : context->remote->allocate)(context, (size_t)buffer->size);
        if (first[k].bytes && !buffer->is_blank)
            weft_transfer_bytes(context, first[k].bytes, buffer->bytes, (struct range){0, buffer->size});
    }
    bool has_arrived = context->status == WF_OK;
    for (size_t k = 0; k < count; k++) {
        struct buffer *buffer = first[k].buffer;
        (to_host == has_arrived ? context->remote->free : weft_free)(
            context, has_arrived ? buffer->bytes : first[k].bytes, (size_t)buffer->size);
        buffer->bytes = has_arrived ? first[k].bytes : buffer->bytes;
        first[k].bytes = NULL;
    }
    return context->status;
}

static wf_status check_move(wf_context *context)
{
    TRY(wf_sync(context));
    if (context->tape)
        return weft_fail(context, WF_ERROR_TAPE, "wf_context_move: a tape is recording: call wf_tape_end first");
    bool is_lent = __atomic_load_n(&context->leases, __ATOMIC_ACQUIRE) > 0;
    weft_collect_leases(context);
    if (is_lent)
        return weft_fail(context, WF_ERROR_ARGUMENT, "wf_context_move: a tensor from wf_to_dlpack is still in use");
    for (struct link *link = context->arrays.next; link != &context->arrays; link = link->next) {
        const struct storage *storage = LINKED(link, wf_array, link)->storage;
        if (storage->mapped || (storage->gradient && storage->gradient->mapped))
            return weft_fail(context, WF_ERROR_ARGUMENT, "wf_context_move: an array is mapped: call wf_unmap first");
    }
    for (struct link *link = context->wrappings.next; link != &context->wrappings; link = link->next)
        if (wrapping_is_on_device(context, LINKED(link, struct wrapping, link)))
            return weft_fail(
                context, WF_ERROR_ARGUMENT,
                "wf_context_move: an array lies in pinned or managed memory, or wraps the GPU's: release it first");
    return WF_OK;
}

static wf_status move_buffers(wf_context *context, const char *device, struct vector *list)
{
    TRY(list_buffers(context, list));
    if (context->remote) {
        TRY(carry(context, list, true));
        context->device->close(context);
    }
    TRY(weft_open_remote(context, device));
    if (context->remote && carry(context, list, false) != WF_OK)
        context->device->close(context);
    return context->status;
}

// Opens the device for a moment, so that a refusal loses nothing.
static wf_status try_device(wf_context *context, const char *device)
{
    wf_context *trial = wf_context_create("cpu");
    wf_set_error_handler(trial, NULL, NULL);
    if (context_status(trial) != WF_OK || weft_open_remote(trial, device) != WF_OK)
        weft_report(context, trial ? trial->status : WF_ERROR_MEMORY, "wf_context_move: %s", wf_error(trial));
    wf_context_destroy(trial);
    return context->status;
}

wf_status wf_context_move(wf_context *context, const char *device)
{
    TRY(check_move(context));
    TRY(try_device(context, device));
    for (struct link *link = context->tapes.next; link != &context->tapes; link = link->next) {
        weft_tape_forget_run(LINKED(link, wf_tape, link));
        LINKED(link, wf_tape, link)->budget.bytes = 0;
        LINKED(link, wf_tape, link)->needs_replay = "the tape has moved to another device: call wf_replay first";
    }
    struct vector list = {0};
    wf_status status = move_buffers(context, device, &list);
    vector_clear(context, &list);
    for (struct link *link = context->wrappings.next; link != &context->wrappings; link = link->next)
        LINKED(link, struct wrapping, link)->is_out_of_reach = context->remote;
    return status;
}
