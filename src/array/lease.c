// Weft's own memory becomes wrapped memory for the time of its leases, since it may then change unseen and must not
// move.
#include "array/lease.h"

static wf_status hold_in_place(wf_context *context, struct storage *storage)
{
    if (storage->buffer->pins > 0)
        TRY(weft_storage_rename(context, storage));
    char *memory = buffer_contents(context, storage->buffer);
    TRY(wf_sync(context));
    struct wrapping *wrapping = weft_allocate(context, sizeof *wrapping);
    if (!wrapping)
        return WF_ERROR_MEMORY;
    *wrapping = (struct wrapping){.storage = storage, .memory = memory, .is_own = true};
    list_append(&context->wrappings, &wrapping->link);
    storage->wrapping = wrapping;
    storage->buffer->is_foreign = true;
    storage->writes++; // an earlier tape can no longer be sure of its input
    return WF_OK;
}

static wf_status prepare_lease(const char *function, wf_array *array)
{
    wf_context *context = array->context;
    if (context->tape)
        return weft_fail(context, WF_ERROR_TAPE,
                         "%s: a tape is recording: call it before the tape begins, or after it ends", function);
    weft_collect_leases(context);
    TRY(weft_array_expose(function, array, false));
    const struct wrapping *wrapping = array->storage->wrapping;
    if (weft_layout_has_table(&array->layout) || (wrapping && wrapping->buckets))
        return weft_fail(context, WF_ERROR_ARGUMENT, "%s: an indexed or bucketed array has no strides: copy it first",
                         function);
    return wrapping ? WF_OK : hold_in_place(context, array->storage);
}

static void free_of_leases(wf_context *context, struct storage *storage)
{
    struct wrapping *wrapping = storage->wrapping;
    if (!wrapping || !wrapping->is_own || wrapping->leases > 0)
        return;
    storage->buffer->is_foreign = false;
    storage->wrapping = NULL;
    list_remove(&wrapping->link);
    weft_free(context, wrapping, sizeof *wrapping);
}

void *weft_lease_begin(const char *function, wf_array *array, size_t size)
{
    wf_context *context = array->context;
    struct lease *lease = prepare_lease(function, array) == WF_OK ? weft_allocate(context, size) : NULL;
    wf_array *view = lease ? weft_view_create(array, &array->layout) : NULL;
    if (!view) {
        weft_free(context, lease, size);
        free_of_leases(context, array->storage);
        return NULL;
    }
    // It outlasts the arrays that the program holds.
    list_remove(&view->link);
    list_clear(&view->link);
    *lease = (struct lease){view, size, NULL};
    view->storage->wrapping->leases++;
    __atomic_fetch_add(&context->leases, 1, __ATOMIC_RELAXED);
    return lease;
}

void weft_lease_return(struct lease *lease)
{
    wf_context *context = lease->view->context;
    lease->next = __atomic_load_n(&context->returned, __ATOMIC_RELAXED);
    while (
        !__atomic_compare_exchange_n(&context->returned, &lease->next, lease, true, __ATOMIC_RELEASE, __ATOMIC_RELAXED))
        continue;
    weft_context_let_go(context);
}

void weft_collect_leases(wf_context *context)
{
    struct lease *lease = context->tape ? NULL : __atomic_exchange_n(&context->returned, NULL, __ATOMIC_ACQUIRE);
    for (struct lease *next; lease; lease = next) {
        next = lease->next;
        lease->view->storage->wrapping->leases--;
        free_of_leases(context, lease->view->storage);
        wf_release(lease->view);
        weft_free(context, lease, lease->size);
    }
}
