// Joining and leaving the ranks, and the votes by which they all take one decision.
#include "mpi/group.h"

#include <stdlib.h>
#include <string.h>

// ---- Votes

enum topic { TOPIC_SYNC, TOPIC_PASS, TOPIC_CONDITION };

struct ballot {
    uint64_t topic, subject; // they must be the same on all ranks
    uint64_t sum;
};

static wf_status pass_ballot(struct group *group, const struct ballot *ballot, int rank)
{
    struct parcel *parcel = weft_parcel_create(group->context, sizeof *ballot);
    if (!parcel)
        return WF_ERROR_MEMORY;
    memcpy(parcel->bytes, ballot, sizeof *ballot);
    return weft_parcel_post(group, parcel, rank, TAG_VOTE);
}

static wf_status count_ballot(struct group *group, const char *function, struct ballot *ballot, int rank)
{
    struct parcel *parcel = weft_parcel_await(group, function, rank, TAG_VOTE);
    if (!parcel)
        return group->context->status;
    struct ballot other = *(const struct ballot *)parcel->bytes;
    weft_parcel_destroy(group->context, parcel);
    if (other.topic != ballot->topic || other.subject != ballot->subject)
        return weft_fail(group->context, WF_ERROR_RANK, "%s: rank %d %s", function, rank,
                         other.topic != ballot->topic ? "has made another call" : "differentiates another loss");
    ballot->sum += other.sum;
    return WF_OK;
}

// Up the tree and down again.
static wf_status add_up(struct group *group, const char *function, struct ballot *ballot)
{
    int rank = group->peers.rank;
    int64_t span = tree_span(rank, group->size);
    for (int64_t distance = 1; distance < span; distance *= 2)
        TRY(count_ballot(group, function, ballot, rank + (int)distance));
    if (rank > 0) {
        TRY(pass_ballot(group, ballot, tree_parent(rank)));
        ballot->sum = 0;
        TRY(count_ballot(group, function, ballot, tree_parent(rank)));
    }
    for (int64_t distance = 1; distance < span; distance *= 2)
        TRY(pass_ballot(group, ballot, rank + (int)distance));
    return WF_OK;
}

static wf_status vote(wf_context *context, const char *function, struct ballot *ballot)
{
    wf_sync(context);
    TRY(weft_mpi_check_open(context, function));
    struct group *group = group_of(context);
    group->is_voting = true;
    wf_status status = add_up(group, function, ballot);
    group->is_voting = false;
    group->votes++;
    return status;
}

static bool on_any(struct peers *peers, bool condition)
{
    struct ballot ballot = {TOPIC_CONDITION, .sum = condition};
    return vote(((struct group *)peers)->context, "the backward pass", &ballot) == WF_OK && ballot.sum > 0;
}

static wf_status begin_pass(struct peers *peers, const char *function, const wf_tape *tape, const wf_array *loss)
{
    wf_context *context = ((struct group *)peers)->context;
    struct ballot ballot = {TOPIC_PASS, loss ? weft_mpi_identify(tape, loss) : 0, weft_mpi_balance(tape)};
    if (loss && !ballot.subject)
        return weft_fail(context, WF_ERROR_TAPE,
                         "%s: the ranks must have one loss, so set it last by wf_mpi_all_reduce or wf_mpi_broadcast "
                         "within the recording, or use wf_vjp",
                         function);
    TRY(vote(context, function, &ballot));
    if (ballot.sum != 0)
        return weft_fail(context, WF_ERROR_TAPE,
                         "%s: the ranks' tapes do not belong together: not all that they sent was received on them, in "
                         "the same run",
                         function);
    return WF_OK;
}

wf_status wf_mpi_sync(wf_context *context)
{
    return vote(context, "wf_mpi_sync", &(struct ballot){.topic = TOPIC_SYNC});
}

// ---- Joining and leaving

// MPI calls it when the attribute is deleted, as MPI_Finalize does before all else.
static int let_go_of_mpi(MPI_Comm self, int key, void *value, void *unused)
{
    (void)self, (void)key, (void)unused;
    struct group *group = value;
    weft_mpi_part(group, TAG_LEAVING);
    MPI_Type_free(&group->unit);
    MPI_Comm_free(&group->communicator);
    group->has_left = true;
    return MPI_SUCCESS;
}

static void leave(struct peers *peers)
{
    struct group *group = (struct group *)peers;
    if (!group->has_left) {
        MPI_Comm_delete_attr(MPI_COMM_SELF, group->key);
        MPI_Comm_free_keyval(&group->key);
    }
    group->context->peers = NULL;
    free(group);
}

static wf_status check_join(wf_context *context, MPI_Comm communicator)
{
    int has_begun = 0, has_ended = 0, is_between = 0;
    MPI_Initialized(&has_begun);
    MPI_Finalized(&has_ended);
    if (!has_begun || has_ended)
        return weft_fail(context, WF_ERROR_ARGUMENT, "wf_mpi_join: call it between MPI_Init and MPI_Finalize");
    if (communicator == MPI_COMM_NULL || MPI_Comm_test_inter(communicator, &is_between) != MPI_SUCCESS || is_between)
        return weft_fail(context, WF_ERROR_ARGUMENT, "wf_mpi_join: the communicator is null, or joins two groups");
    return context->peers ? weft_fail(context, WF_ERROR_ARGUMENT, "wf_mpi_join: the context has joined already")
                          : WF_OK;
}

// A context that holds an error joins too, so that the others hear of it.
wf_status wf_mpi_join(wf_context *context, MPI_Comm communicator)
{
    if (!context)
        return WF_ERROR_ARGUMENT;
    TRY(check_join(context, communicator));
    int size = 0;
    MPI_Comm own;
    TRY(weft_mpi_check(context, MPI_Comm_dup(communicator, &own)));
    MPI_Comm_set_errhandler(own, MPI_ERRORS_RETURN);
    MPI_Comm_size(own, &size);
    struct group *group =
        aligned_alloc(UNIT, sizeof *group + ((size_t)size * 2 * sizeof(MPI_Request) / UNIT + 1) * UNIT);
    int all_have_memory = group != NULL;
    MPI_Allreduce(MPI_IN_PLACE, &all_have_memory, 1, MPI_INT, MPI_LAND, own);
    if (!group || !all_have_memory) {
        free(group);
        MPI_Comm_free(&own);
        return weft_fail(context, WF_ERROR_MEMORY, "wf_mpi_join: a rank is out of memory");
    }
    *group = (struct group){{0, weft_mpi_raise_alarm, leave, begin_pass, on_any}, context, own, .size = size};
    MPI_Comm_rank(own, &group->peers.rank);
    MPI_Type_contiguous(UNIT, MPI_BYTE, &group->unit);
    MPI_Type_commit(&group->unit);
    MPI_Comm_create_keyval(MPI_COMM_NULL_COPY_FN, let_go_of_mpi, &group->key, NULL);
    MPI_Comm_set_attr(MPI_COMM_SELF, group->key, group);
    context->peers = &group->peers;
    if (context->status != WF_OK)
        weft_mpi_raise_alarm(context->peers);
    return vote(context, "wf_mpi_join", &(struct ballot){.topic = TOPIC_SYNC});
}

wf_status wf_mpi_recover(wf_context *context)
{
    if (!context)
        return WF_ERROR_ARGUMENT;
    if (context->peers) {
        wf_sync(context);
        weft_mpi_part(group_of(context), TAG_RECOVERING);
        wf_clear_error(context);
        if (context->status != WF_OK)
            weft_mpi_raise_alarm(context->peers);
    }
    return vote(context, "wf_mpi_recover", &(struct ballot){.topic = TOPIC_SYNC});
}

wf_tape *wf_mpi_tape_begin(wf_context *context, const wf_tape_options *options)
{
    wf_tape *tape = weft_mpi_check_open(context, "wf_mpi_tape_begin") == WF_OK ? wf_tape_begin(context, options) : NULL;
    if (tape)
        tape->peers = context->peers;
    return tape;
}
