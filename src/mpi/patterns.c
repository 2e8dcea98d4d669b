// The public calls that move arrays. All are made of sends, receipts and array ops, and so need no adjoint of their
// own.
#include "mpi/group.h"

#include <inttypes.h>

static wf_status check_call(wf_context *context, const char *function, wf_array *array)
{
    TRY(weft_mpi_check_open(context, function));
    TRY(weft_check_argument(context, function, "array", wf_array_dtype(array), array));
    if (context->tape && context->tape->capturer)
        return weft_fail(context, WF_ERROR_TAPE, "%s: %s works within one rank, so its operator cannot use messages",
                         function, context->tape->capturer);
    if (context_records(context) && !context->tape->peers)
        return weft_fail(context, WF_ERROR_TAPE, "%s: to record messages, begin the tape with wf_mpi_tape_begin",
                         function);
    return WF_OK;
}

static wf_status check_rank(wf_context *context, const char *function, int rank, bool may_be_null)
{
    int size = group_of(context)->size;
    if ((rank >= 0 && rank < size) || (may_be_null && rank == MPI_PROC_NULL))
        return WF_OK;
    return weft_fail(context, WF_ERROR_ARGUMENT, "%s: there is no rank %d among %d", function, rank, size);
}

// ---- Between two ranks

#define PAIRWISE "a send or a halo"

wf_status wf_mpi_send(wf_context *context, wf_array *array, int rank)
{
    struct errand errand = {"wf_mpi_send", PAIRWISE};
    TRY(check_call(context, errand.function, array));
    TRY(check_rank(context, errand.function, rank, true));
    return weft_mpi_send(errand, array, rank);
}

wf_status wf_mpi_receive(wf_context *context, wf_array *array, int rank)
{
    struct errand errand = {"wf_mpi_receive", PAIRWISE};
    TRY(check_call(context, errand.function, array));
    TRY(check_rank(context, errand.function, rank, true));
    TRY(weft_check_writable(errand.function, "array", array, false));
    return weft_mpi_receive(errand, array, rank);
}

wf_status wf_mpi_exchange_halos(wf_context *context, wf_array *array, int axis, int64_t width, int lower, int upper)
{
    struct errand errand = {"wf_mpi_exchange_halos", PAIRWISE};
    TRY(check_call(context, errand.function, array));
    TRY(check_rank(context, errand.function, lower, true));
    TRY(check_rank(context, errand.function, upper, true));
    TRY(weft_check_writable(errand.function, "array", array, false));
    if (axis < 0 || axis >= array->shape.rank || width < 0 || width > array->shape.extent[axis] / 3)
        return weft_fail(context, WF_ERROR_ARGUMENT,
                         "%s: axis %d of the shape %s has no room for two halos of width %" PRId64
                         " and as much between",
                         errand.function, axis, weft_tuple_text(array->shape.rank, array->shape.extent).text, width);
    // If both neighbours are one rank, the first that it sends is for the upper halo.
    int64_t end = array->shape.extent[axis], starts[] = {width, end - 2 * width, end - width, 0};
    int ranks[] = {lower, upper, upper, lower};
    for (int k = 0; k < 4; k++) {
        wf_array *layer = wf_slice(array, axis, starts[k], starts[k] + width, 1);
        (k < 2 ? weft_mpi_send : weft_mpi_receive)(errand, layer, ranks[k]);
        wf_release(layer);
    }
    return context->status;
}

// ---- Among all

// Down a binomial tree, the largest branch first.
static void spread(const struct group *group, struct errand errand, wf_array *array, int root)
{
    int64_t size = group->size;
    int place = (int)((group->peers.rank - root + size) % size);
    if (place > 0)
        weft_mpi_receive(errand, array, (int)((tree_parent(place) + (int64_t)root) % size));
    for (int64_t distance = 1 << 30; distance > 0; distance /= 2)
        if (distance < tree_span(place, group->size))
            weft_mpi_send(errand, array, (int)((group->peers.rank + distance) % size));
}

wf_status wf_mpi_broadcast(wf_context *context, wf_array *array, int root)
{
    struct errand errand = {"wf_mpi_broadcast", "a broadcast"};
    TRY(check_call(context, errand.function, array));
    TRY(check_rank(context, errand.function, root, false));
    if (context->peers->rank != root)
        TRY(weft_check_writable(errand.function, "array", array, false));
    spread(group_of(context), errand, array, root);
    return weft_mpi_note_common(errand.function, array);
}

// These two leave the result in the packed `total` of rank 0.

static void gather_sum(const struct group *group, struct errand errand, wf_array *total)
{
    int rank = group->peers.rank;
    for (int64_t distance = 1; distance < tree_span(rank, group->size); distance *= 2) {
        wf_array *part = weft_stand_in(errand.function, total, false);
        if (weft_mpi_receive(errand, part, rank + (int)distance) == WF_OK)
            weft_array_copy(errand.function, total, part, true);
        wf_release(part);
    }
    if (rank > 0)
        weft_mpi_send(errand, total, tree_parent(rank));
}

// In one fold, since a tree would not share the gradient equally among ties.
static void gather_extreme(const struct group *group, struct errand errand, wf_array *total, bool is_least)
{
    if (group->peers.rank > 0) {
        weft_mpi_send(errand, total, 0);
        return;
    }
    wf_array *all = wf_zeros(group->context, total->layout.dtype, WF_SHAPE(group->size, total->count));
    for (int rank = 0; rank < group->size; rank++) {
        wf_array *row = wf_select(all, 0, rank), *part = wf_reshape(row, total->shape);
        if (rank > 0)
            weft_mpi_receive(errand, part, rank);
        else
            wf_copy(part, total);
        wf_release(part);
        wf_release(row);
    }
    wf_array *flat = wf_reshape(total, WF_SHAPE(total->count));
    (is_least ? wf_minimum : wf_maximum)(flat, all, 0);
    wf_release(flat);
    wf_release(all);
}

wf_status wf_mpi_all_reduce(wf_context *context, wf_array *result, wf_array *array, MPI_Op operation)
{
    struct errand errand = {"wf_mpi_all_reduce", operation == MPI_SUM   ? "a sum"
                                                 : operation == MPI_MIN ? "a minimum"
                                                 : operation == MPI_MAX ? "a maximum"
                                                                        : NULL};
    TRY(check_call(context, errand.function, array));
    TRY(weft_check_alike(errand.function, array, result));
    TRY(weft_check_writable(errand.function, "result", result, false));
    if (!errand.purpose)
        return weft_fail(context, WF_ERROR_ARGUMENT, "%s: the operation must be MPI_SUM, MPI_MIN or MPI_MAX",
                         errand.function);
    const struct group *group = group_of(context);
    wf_array *total = weft_stand_in(errand.function, array, true);
    if (total && operation == MPI_SUM)
        gather_sum(group, errand, total);
    else if (total)
        gather_extreme(group, errand, total, operation == MPI_MIN);
    spread(group, errand, total, 0);
    if (context->status == WF_OK)
        weft_array_copy(errand.function, result, total, false);
    wf_release(total);
    return weft_mpi_note_common(errand.function, result);
}
