// Errors reach all ranks, and none of them waits for ever.
#include "ranks.h"

#include <weft/check.h>
#include <weft/solve.h>

// Every rank has an error with these words, of its own or of another's.
static void assert_all_failed(const char *words)
{
    assert_int_not_equal(wf_mpi_sync(ctx), WF_OK);
    if (!strstr(wf_error(ctx), words))
        fail_msg("rank %d wanted '%s', but has '%s'", rank, words, wf_error(ctx));
    assert_ok(wf_mpi_recover(ctx));
    assert_values(total_of(DOUBLES(1)), size);
    assert_ok(wf_mpi_sync(ctx));
}

TEST(the_search_for_an_infinity_runs_on_all)
{
    wf_array *x = marked(DOUBLES(1, 2)), *loss;
    wf_tape *tape = record_product(x, DOUBLES(rank == last ? INFINITY : 1, 3), DOUBLES(1, 2), &loss);
    wf_set_checks(ctx, rank == 0 ? WF_CHECK_FINITE : 0);
    assert_int_not_equal(wf_backward(tape, loss), WF_OK);
    assert_all_failed("the adjoint makes inf");
    assert_values(wf_grad(x), 0, 0);
}

TEST(a_failed_launch_reaches_all_ranks)
{
    wf_array *x = marked(DOUBLES(1, 2)), *large = zeros(1 << 16);
    wf_tape *tape = wf_mpi_tape_begin(ctx, NULL);
    wf_mpi_send(ctx, large, last); // it is never received
    gather(ctx, WF_SHAPE(1), x, INTS(rank == last ? 99 : 0), zeros(1));
    wf_array *loss = total_of(dot_of(x, x));
    wf_tape_end(tape);
    assert_int_not_equal(wf_backward(tape, loss), WF_OK); // a slow rank may have heard before it had a tape
    assert_int_equal(wf_sync(ctx), rank == last ? WF_ERROR_KERNEL : WF_ERROR_RANK);
    assert_non_null(strstr(wf_error(ctx), "99"));
    wf_clear_error(ctx);
    wf_mpi_send(ctx, x, next);
    assert_all_failed("wf_mpi_recover");
}

TEST(a_failed_adjoint_reaches_all_ranks)
{
    wf_array *x = marked(DOUBLES(1, 2)), *y = zeros(2);
    wf_tape *tape = wf_mpi_tape_begin(ctx, NULL);
    wf_mpi_send(ctx, x, next);
    wf_mpi_receive(ctx, x, previous);
    if (rank == last)
        running_total(ctx, WF_SHAPE(2), x, zeros(1), y);
    wf_array *loss = total_of(dot_of(x, y));
    assert_ok(wf_tape_end(tape));
    assert_int_not_equal(wf_backward(tape, loss), WF_OK);
    assert_all_failed("running_total");
}

TEST(tapes_that_do_not_belong_together_are_refused)
{
    wf_array *x = marked(DOUBLES(1, 2)), *losses[2];
    wf_tape *tapes[] = {record_product(x, x, x, &losses[0]), record_product(x, x, x, &losses[1])};
    assert_ok(wf_mpi_sync(ctx));
    if (size > 1) {
        wf_backward(tapes[rank == last], losses[rank == last]);
        assert_all_failed("do not belong together");
    }
    assert_ok(wf_backward(tapes[0], losses[0]));

    wf_tape *tape = wf_mpi_tape_begin(ctx, NULL);
    wf_array *loss = total_of(dot_of(x, x));
    wf_axpy(loss, 1, loss);
    wf_tape_end(tape);
    wf_backward(tape, loss);
    assert_all_failed("one loss");
}

TEST(checks_and_tangents_are_refused)
{
    wf_array *x = marked(DOUBLES(1, 2)), *loss;
    wf_tape *tape = record_product(x, x, x, &loss);
    assert_ok(wf_mpi_sync(ctx));
    if (rank == 0)
        wf_gradcheck(tape, loss, NULL, NULL);
    assert_all_failed("wf_gradcheck: a tape from wf_mpi_tape_begin");
    wf_jvp(tape, &(wf_tangent){x, zeros(2)}, 1, &(wf_tangent){loss, zeros(1)}, 1);
    assert_all_failed("wf_jvp: a tape from wf_mpi_tape_begin");
    wf_hvp(tape, loss, &(wf_tangent){x, zeros(2)}, 1, &(wf_tangent){x, zeros(2)}, 1);
    assert_all_failed("wf_hvp: a tape from wf_mpi_tape_begin");
}

static wf_status sum_over_ranks(wf_array *result, wf_array *x, void *user)
{
    (void)user;
    return wf_mpi_all_reduce(ctx, result, x, MPI_SUM);
}

TEST(mistakes_are_refused)
{
    wf_mpi_send(ctx, zeros(2), next);
    wf_mpi_receive(ctx, rank == 0 ? INTS(0, 0) : zeros(2), previous);
    assert_all_failed("sent a double array of shape (2), not a int32_t");
    wf_mpi_send(ctx, zeros(1), rank == 0 ? size : MPI_PROC_NULL);
    assert_all_failed("there is no rank");
    wf_mpi_broadcast(ctx, rank == last ? NULL : zeros(1), 0);
    assert_all_failed("is NULL");
    wf_mpi_exchange_halos(ctx, zeros(5), 0, 2, previous, next);
    assert_all_failed("no room");
    wf_mpi_all_reduce(ctx, zeros(1), zeros(1), MPI_PROD);
    assert_all_failed("MPI_SUM");
    wf_solve_fixed_point(zeros(1), sum_over_ranks, NULL, NULL, NULL);
    assert_all_failed("within one rank");
    wf_tape *tape = wf_tape_begin(ctx, NULL);
    total_of(zeros(1));
    wf_tape_end(tape);
    assert_all_failed("wf_mpi_tape_begin");
}

TEST(ranks_out_of_step_are_told)
{
    if (size == 1)
        skip();
    wf_mpi_all_reduce(ctx, zeros(1), zeros(1), rank == 1 ? MPI_MAX : MPI_SUM);
    assert_all_failed("out of step");
    wf_tape *tape = rank == 1 ? wf_mpi_tape_begin(ctx, NULL) : NULL;
    total_of(zeros(1));
    wf_tape_destroy(tape);
    assert_all_failed("recorded only where it is sent");
    if (rank == 0)
        wf_mpi_receive(ctx, zeros(1), 1);
    assert_all_failed("waits for an array from rank 1");
    if (rank == 1)
        assert_refused(wf_mpi_receive(ctx, zeros(1), 0), WF_ERROR_RANK, "wf_context_destroy");
}

TEST(what_came_during_a_pause_forbids_a_replay)
{
    wf_array *x = marked(DOUBLES(1)), *y = zeros(1);
    wf_tape *tape = wf_mpi_tape_begin(ctx, NULL);
    wf_tape_pause(tape);
    wf_mpi_send(ctx, x, next);
    wf_mpi_receive(ctx, y, previous);
    wf_tape_resume(tape);
    wf_array *loss = total_of(dot_of(x, y));
    wf_tape_end(tape);
    wf_backward(tape, loss);
    assert_values(wf_grad(x), 1);
    wf_replay(tape);
    assert_all_failed("paused");
}

int test_errors(void)
{
    const struct CMUnitTest tests[] = {JOINED(the_search_for_an_infinity_runs_on_all),
                                       JOINED(a_failed_launch_reaches_all_ranks),
                                       JOINED(a_failed_adjoint_reaches_all_ranks),
                                       JOINED(tapes_that_do_not_belong_together_are_refused),
                                       JOINED(checks_and_tangents_are_refused),
                                       JOINED(mistakes_are_refused),
                                       JOINED(ranks_out_of_step_are_told),
                                       JOINED(what_came_during_a_pause_forbids_a_replay)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
