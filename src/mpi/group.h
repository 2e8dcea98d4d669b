// The ranks that a context has joined, and the parcels that go between them.
//
// Sends never wait, and each pair of ranks has one queue. So a run that finished has an order in which every send comes
// before its receipt, and the reverse of that order is one for the backward pass, where the two change places.
//
// Every wait also listens for an alarm, which is why no collective of MPI's is used: those cannot be abandoned.
#ifndef WEFT_MPI_GROUP_H
#define WEFT_MPI_GROUP_H

#include "tape/tape.h"

#include <weft/mpi.h>

// MPI counts in an int, so messages are made of these many bytes at a time.
#define UNIT 64

enum tag { TAG_ARRAY, TAG_GRADIENT, TAG_VOTE, TAG_ALARM, TAG_RECOVERING, TAG_LEAVING };

struct parcel {
    struct parcel *next;
    MPI_Request request;
    size_t size; // of `bytes`, in whole units
    _Alignas(UNIT) char bytes[];
};

struct alarm {
    _Alignas(UNIT) int64_t votes; // that its rank had finished
    int rank;
    char message[sizeof((wf_context *)0)->message];
};

struct group {
    struct peers peers;
    wf_context *context;
    MPI_Comm communicator;
    MPI_Datatype unit;
    int size;
    int key; // of the attribute by which MPI_Finalize makes it leave

    bool is_broken; // by an error, until all recover
    bool is_closed; // some rank has left
    bool has_left;  // this one has, and holds nothing of MPI's
    bool has_heard; // `heard` is set
    bool is_voting;
    int64_t votes;    // finished
    uint64_t stamped; // messages
    struct parcel *first_sent, *last_sent;

    // An error must be told even if there is no memory.
    struct alarm raised, heard;
    int signal_count;
    MPI_Request signals[]; // an alarm and a parting word for each rank
};

static inline struct group *group_of(const wf_context *context)
{
    return (struct group *)context->peers;
}

// In a binomial tree under rank 0, the children of a rank are 1, 2, 4 and so on after it, short of this distance.
static inline int64_t tree_span(int rank, int size)
{
    return smaller(rank ? rank & -rank : size, size - rank);
}

static inline int tree_parent(int rank)
{
    return rank & (rank - 1);
}

// Mixes numbers, so that sums of the results are equal only if their terms are.
static inline uint64_t mixed(uint64_t hash, uint64_t number)
{
    hash = (hash ^ hash >> 32 ^ number) * 0x9E3779B97F4A7C15U;
    hash = (hash ^ hash >> 29) * 0xD1342543DE82EF95U;
    return hash ^ hash >> 32;
}

// ---- post.c

// Reports what an MPI function returned, unless that is success.
wf_status weft_mpi_check(wf_context *context, int code);

// Checks that the context has joined, and that messages flow.
wf_status weft_mpi_check_open(wf_context *context, const char *function);

// Room for at least that many bytes. NULL leaves an error on the context.
struct parcel *weft_parcel_create(wf_context *context, size_t bytes);

// NULL is ignored.
void weft_parcel_destroy(wf_context *context, struct parcel *parcel);

// Takes over the parcel.
wf_status weft_parcel_post(struct group *group, struct parcel *parcel, int rank, enum tag tag);

// Waits for the rank's next parcel, which must have this tag. NULL leaves an error on the context.
struct parcel *weft_parcel_await(struct group *group, const char *function, int rank, enum tag tag);

void weft_mpi_raise_alarm(struct peers *peers);

// Tells all ranks that nothing more will come, and drops what they send until they say the same.
void weft_mpi_part(struct group *group, enum tag tag);

// ---- message.c

// What a message is part of. Sender and receiver must have the same purpose.
struct errand {
    const char *function, *purpose;
};

// Each submits one step.
wf_status weft_mpi_send(struct errand errand, wf_array *array, int rank);
wf_status weft_mpi_receive(struct errand errand, wf_array *array, int rank);

// Tells the tape that the array is now the same on all ranks.
wf_status weft_mpi_note_common(const char *function, wf_array *array);

// Summed over the tapes of all ranks, it is zero if they received just what they sent.
uint64_t weft_mpi_balance(const wf_tape *tape);

// A number that is the same on all ranks if their losses are, or 0 if the loss is not common to them.
uint64_t weft_mpi_identify(const wf_tape *tape, const wf_array *loss);

#endif
