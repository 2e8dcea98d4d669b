// Many processes, on MPI: messages that a tape records, replays and differentiates. Link Weft::mpi.
//
// Any view may be sent or received, on any device. What one rank sends to another arrives in order, and must be
// received into the same dtype and shape. An error on any rank becomes a WF_ERROR_RANK on the others, by the next time
// that they wait for a message. A call is *collective* if all ranks must make it.
#ifndef WEFT_MPI_H
#define WEFT_MPI_H

#include <mpi.h>
#include <weft/weft.h>

#ifdef __cplusplus
extern "C" {
#endif

// Collective. Makes the context one of the ranks of a copy of the communicator, until wf_context_destroy or
// MPI_Finalize. Whichever of those comes first waits for all the ranks.
wf_status wf_mpi_join(wf_context *context, MPI_Comm communicator);

// Collective. Waits for all ranks, and fails on all of them if any has had an error.
wf_status wf_mpi_sync(wf_context *context);

// Collective. After an error, drops all messages that are on their way, clears the error, and lets messages flow again.
wf_status wf_mpi_recover(wf_context *context);

// Collective. As wf_tape_begin, for a tape that records messages. wf_replay, wf_backward and wf_vjp on it are
// collective too. The last call to set the loss of wf_backward must be wf_mpi_all_reduce or wf_mpi_broadcast. wf_vjp
// differentiates the sum over the seeds of all ranks, of which some may have none.
wf_tape *wf_mpi_tape_begin(wf_context *context, const wf_tape_options *options);

// Sends a copy of the array, and does not wait for the receiver. With MPI_PROC_NULL as the rank it does nothing.
wf_status wf_mpi_send(wf_context *context, wf_array *array, int rank);

// Overwrites the array with the next that this rank sends. With MPI_PROC_NULL as the rank it does nothing.
wf_status wf_mpi_receive(wf_context *context, wf_array *array, int rank);

// The first and last `width` indices of the axis are halos. Fills them with what lies just inside the halos of the
// neighbours `lower` and `upper`, which make the same call. Towards MPI_PROC_NULL the halo stays as it is.
wf_status wf_mpi_exchange_halos(wf_context *context, wf_array *array, int axis, int64_t width, int lower, int upper);

// Collective. Overwrites the array with the root's.
wf_status wf_mpi_broadcast(wf_context *context, wf_array *array, int root);

// Collective. Combines the ranks' arrays scalar by scalar, by MPI_SUM, MPI_MIN or MPI_MAX. All ranks get the same bits.
// `result` may be `array`. Ranks that tie for an extreme share its gradient equally.
wf_status wf_mpi_all_reduce(wf_context *context, wf_array *result, wf_array *array, MPI_Op operation);

#ifdef __cplusplus
}
#endif

#endif
