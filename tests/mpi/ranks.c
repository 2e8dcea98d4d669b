// Runs the tests on any number of ranks that divides 24.
#include "ranks.h"

#ifdef __SANITIZE_ADDRESS__
#include <sanitizer/lsan_interface.h>
#define LEAK_CHECKER(call) __lsan_##call

// Open MPI's runtime leaks a little when it first looks up each rank.
const char *__lsan_default_suppressions(void)
{
    return "leak:libpmix";
}
#else
#define LEAK_CHECKER(call) 0
#endif

int rank, size, last, next, previous;

int join(void **state)
{
    return open_context(state) || wf_mpi_join(ctx, MPI_COMM_WORLD) != WF_OK;
}

wf_array *total_of(wf_array *part)
{
    wf_mpi_all_reduce(ctx, part, part, MPI_SUM);
    return part;
}

wf_tape *record_product(wf_array *x, wf_array *factor, wf_array *weights, wf_array **loss)
{
    wf_array *y = zeros(2);
    wf_tape *tape = wf_mpi_tape_begin(ctx, NULL);
    wf_mpi_send(ctx, x, next);
    wf_mpi_receive(ctx, y, previous);
    multiply_by(ctx, WF_SHAPE(2), factor, y);
    *loss = total_of(dot_of(y, weights));
    wf_tape_end(tape);
    return tape;
}

int main(int argc, char **argv)
{
    (void)LEAK_CHECKER(disable());
    MPI_Init_thread(&argc, &argv, MPI_THREAD_FUNNELED, &(int){0});
    (void)LEAK_CHECKER(enable());
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &size);
    last = size - 1, next = (rank + 1) % size, previous = (rank + last) % size;
    int failures = test_gradients();
    failures += test_errors();
    failures += LEAK_CHECKER(do_recoverable_leak_check());

    // A rank that goes straight to MPI_Finalize does not leave the others waiting.
    failures += join(NULL);
    if (rank > 0)
        failures += wf_mpi_receive(ctx, zeros(1), 0) != WF_ERROR_RANK;
    MPI_Finalize();
    wf_context_destroy(ctx);
    return failures;
}
