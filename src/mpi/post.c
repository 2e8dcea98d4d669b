// Parcels between ranks, and the alarms and parting words that end a wait for one.
#include "mpi/group.h"

#include <limits.h>
#include <sched.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

// NOLINTBEGIN(clang-analyzer-optin.mpi.MPI-Checker): requests outlast the calls that begin them, and MPI_Test ends some

// A longer wait sleeps between its looks, and leaves the core to ranks that have work.
#define EAGER_LOOKS 2000
#define NAP_NANOSECONDS 20000

wf_status weft_mpi_check(wf_context *context, int code)
{
    if (code == MPI_SUCCESS)
        return WF_OK;
    char text[MPI_MAX_ERROR_STRING] = "";
    MPI_Error_string(code, text, &(int){0});
    return weft_fail(context, WF_ERROR_RANK, "MPI failed: %s", text);
}

// ---- Alarms

static void signal_all(struct group *group, const void *bytes, int units, enum tag tag)
{
    for (int rank = 0; rank < group->size; rank++)
        if (rank != group->peers.rank || tag != TAG_ALARM)
            group->signal_count += MPI_Isend(bytes, units, group->unit, rank, (int)tag, group->communicator,
                                             &group->signals[group->signal_count]) == MPI_SUCCESS;
}

void weft_mpi_raise_alarm(struct peers *peers)
{
    struct group *group = (struct group *)peers;
    if (group->is_broken)
        return;
    group->is_broken = true;
    group->raised.votes = group->votes;
    group->raised.rank = peers->rank;
    memcpy(group->raised.message, group->context->message, sizeof group->raised.message);
    signal_all(group, &group->raised, sizeof group->raised / UNIT, TAG_ALARM);
}

// A vote that the alarm's rank has finished is decided, so it must end alike on all ranks.
static bool must_heed_alarm(const struct group *group)
{
    return group->has_heard && !(group->is_voting && group->heard.votes > group->votes);
}

static wf_status listen_for_alarm(struct group *group, const char *function)
{
    int has_come = 0;
    if (!must_heed_alarm(group))
        TRY(weft_mpi_check(group->context,
                           MPI_Iprobe(MPI_ANY_SOURCE, TAG_ALARM, group->communicator, &has_come, MPI_STATUS_IGNORE)));
    if (has_come)
        TRY(weft_mpi_check(group->context,
                           MPI_Recv(&group->heard, sizeof group->heard / UNIT, group->unit, MPI_ANY_SOURCE, TAG_ALARM,
                                    group->communicator, MPI_STATUS_IGNORE)));
    group->has_heard |= has_come;
    if (!must_heed_alarm(group))
        return WF_OK;
    group->is_broken = true;
    return weft_fail(group->context, WF_ERROR_RANK, "%s: rank %d failed: %.900s", function, group->heard.rank,
                     group->heard.message);
}

wf_status weft_mpi_check_open(wf_context *context, const char *function)
{
    TRY(context_status(context));
    struct group *group = group_of(context);
    if (!group)
        return weft_fail(context, WF_ERROR_ARGUMENT, "%s: the context has no ranks: call wf_mpi_join first", function);
    if (group->is_broken)
        return weft_fail(context, WF_ERROR_RANK, "%s: %s", function,
                         group->is_closed ? "a rank has destroyed its context, or called MPI_Finalize"
                                          : "an earlier error stopped all messages: call wf_mpi_recover on all ranks");
    return listen_for_alarm(group, function);
}

// ---- Parcels

struct parcel *weft_parcel_create(wf_context *context, size_t bytes)
{
    size_t size = (bytes + UNIT - 1) / UNIT * UNIT;
    if (size / UNIT > INT_MAX) {
        weft_report(context, WF_ERROR_ARGUMENT, "a message of %zu bytes is too long: the limit is 128 GB", bytes);
        return NULL;
    }
    struct parcel *parcel = weft_allocate(context, sizeof *parcel + size);
    if (!parcel)
        return NULL;
    *parcel = (struct parcel){.size = size};
    memset(parcel->bytes + bytes, 0, size - bytes);
    return parcel;
}

void weft_parcel_destroy(wf_context *context, struct parcel *parcel)
{
    if (parcel)
        weft_free(context, parcel, sizeof *parcel + parcel->size);
}

static void free_delivered(struct group *group)
{
    for (struct parcel *parcel; (parcel = group->first_sent);) {
        int is_delivered = 0;
        if (weft_mpi_check(group->context, MPI_Test(&parcel->request, &is_delivered, MPI_STATUS_IGNORE)) == WF_OK &&
            !is_delivered)
            return;
        group->first_sent = parcel->next;
        weft_parcel_destroy(group->context, parcel);
    }
}

wf_status weft_parcel_post(struct group *group, struct parcel *parcel, int rank, enum tag tag)
{
    wf_context *context = group->context;
    if (context->status != WF_OK ||
        weft_mpi_check(context, MPI_Isend(parcel->bytes, (int)(parcel->size / UNIT), group->unit, rank, (int)tag,
                                          group->communicator, &parcel->request)) != WF_OK) {
        weft_parcel_destroy(context, parcel);
        return context->status;
    }
    *(group->first_sent ? &group->last_sent->next : &group->first_sent) = parcel;
    group->last_sent = parcel;
    free_delivered(group);
    return context->status;
}

static void rest(int64_t looks)
{
    if (looks < EAGER_LOOKS)
        sched_yield();
    else
        nanosleep(&(struct timespec){.tv_nsec = NAP_NANOSECONDS}, NULL);
}

static wf_status await_next(struct group *group, const char *function, int rank, MPI_Status *next)
{
    for (int64_t looks = 0;; rest(looks++)) {
        int has_come = 0;
        TRY(weft_mpi_check(group->context, MPI_Iprobe(rank, MPI_ANY_TAG, group->communicator, &has_come, next)));
        if (has_come && next->MPI_TAG < TAG_ALARM)
            return WF_OK;
        TRY(listen_for_alarm(group, function));
        if (has_come && next->MPI_TAG > TAG_ALARM)
            return WF_OK;
    }
}

struct parcel *weft_parcel_await(struct group *group, const char *function, int rank, enum tag tag)
{
    static const char *const things[] = {[TAG_ARRAY] = "an array",
                                         [TAG_GRADIENT] = "a gradient",
                                         [TAG_VOTE] = "wf_mpi_sync or a backward pass",
                                         [TAG_RECOVERING] = "wf_mpi_recover",
                                         [TAG_LEAVING] = "wf_context_destroy or MPI_Finalize"};
    wf_context *context = group->context;
    MPI_Status next;
    if (await_next(group, function, rank, &next) != WF_OK)
        return NULL;
    if (next.MPI_TAG != (int)tag) {
        weft_report(context, WF_ERROR_RANK,
                    "%s: the ranks are out of step: this one waits for %s from rank %d, but gets %s", function,
                    things[tag], rank, things[next.MPI_TAG]);
        return NULL;
    }
    int units = 0;
    MPI_Get_count(&next, group->unit, &units);
    struct parcel *parcel = weft_parcel_create(context, (size_t)units * UNIT);
    if (parcel && weft_mpi_check(context, MPI_Recv(parcel->bytes, units, group->unit, rank, (int)tag,
                                                   group->communicator, MPI_STATUS_IGNORE)) == WF_OK)
        return parcel;
    weft_parcel_destroy(context, parcel);
    return NULL;
}

// ---- Parting

// Without memory for it, a message is cut short. Returns its tag.
static int drop_next(const struct group *group, int rank)
{
    MPI_Status next;
    int has_come = 0, units = 0;
    for (int64_t looks = 0; !has_come; rest(looks++))
        if (MPI_Iprobe(rank, MPI_ANY_TAG, group->communicator, &has_come, &next) != MPI_SUCCESS)
            return TAG_LEAVING;
    MPI_Get_count(&next, group->unit, &units);
    void *bytes = malloc((size_t)units * UNIT + 1);
    MPI_Recv(bytes, bytes ? units : 0, group->unit, rank, next.MPI_TAG, group->communicator, MPI_STATUS_IGNORE);
    free(bytes);
    return next.MPI_TAG;
}

void weft_mpi_part(struct group *group, enum tag tag)
{
    if (group->is_closed)
        return;
    group->is_broken = true;
    signal_all(group, NULL, 0, tag);
    for (int rank = 0; rank < group->size; rank++) {
        int last = TAG_ARRAY;
        while (last <= TAG_ALARM)
            last = drop_next(group, rank);
        group->is_closed |= last == TAG_LEAVING;
    }
    for (int k = 0; k < group->signal_count; k++)
        MPI_Wait(&group->signals[k], MPI_STATUS_IGNORE);
    for (int64_t looks = 0; group->first_sent; rest(looks++))
        free_delivered(group);
    group->signal_count = 0;
    group->votes = 0;
    group->has_heard = false;
    group->is_broken = group->is_closed;
}

// NOLINTEND(clang-analyzer-optin.mpi.MPI-Checker)
