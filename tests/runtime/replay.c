// Running a tape again, and the refusals that keep that sound.
#include "fixture.h"

TEST(a_replay_uses_present_contents_and_recorded_values)
{
    wf_array *x = marked(DOUBLES(1, 2)), *b = zeros(2), *k = DOUBLES(1, 10);
    wf_tape *tape = wf_tape_begin(ctx, NULL);
    double element = 3, written[2] = {1, 2};
    wf_copy(b, x);
    wf_fill(b, &element);
    wf_array *temporary = wf_from_host(ctx, WF_F64, WF_SHAPE(2), written);
    multiply_by(ctx, WF_SHAPE(2), b, temporary);
    multiply_by(ctx, WF_SHAPE(2), k, temporary);
    multiply_by(ctx, WF_SHAPE(2), x, temporary);
    wf_array *loss = dot_of(temporary, x);
    wf_release(temporary);
    wf_tape_end(tape);
    wf_release(k);
    element = written[0] = written[1] = NAN;
    for (int run = 2; run < 5; run++) {
        wf_fill(x, &(double){run});
        wf_replay(tape);
        wf_backward(tape, loss);
        assert_values(b, 3, 3);
        assert_values(loss, 63 * run * run);
        assert_values(wf_grad(x), 6 * run, 120 * run);
    }
}

TEST(a_replay_refuses_the_last_result_as_its_input)
{
    wf_array *k = marked(DOUBLES(2, 2)), *y = DOUBLES(1, 1);
    wf_tape *tape = wf_tape_begin(ctx, NULL);
    multiply_by(ctx, WF_SHAPE(2), k, y);
    wf_tape_end(tape);
    assert_refused(wf_replay(tape), WF_ERROR_TAPE, "'y' of multiply_by is read and then overwritten");
    wf_fill(wf_select(y, 0, 0), &(double){3});
    assert_refused(wf_replay(tape), WF_ERROR_TAPE, "last run's result");
    wf_fill(wf_select(y, 0, 1), &(double){4});
    wf_replay(tape);
    assert_values(y, 6, 8);
    assert_refused(wf_replay(tape), WF_ERROR_TAPE, "last run's result");
}

TEST(replays_may_continue)
{
    wf_array *k = marked(DOUBLES(2)), *y = DOUBLES(1);
    wf_tape *tape = wf_tape_begin(ctx, &(wf_tape_options){.replays_continue = true});
    multiply_by(ctx, WF_SHAPE(1), k, y);
    wf_tape_end(tape);
    wf_replay(tape);
    wf_replay(tape);
    wf_backward(tape, y);
    assert_values(y, 8);
    assert_values(wf_grad(k), 4);
}

TEST(a_history_of_rows_replays_from_its_first)
{
    wf_array *k = marked(DOUBLES(2, 3)), *u = filled(WF_SHAPE(4, 2), 1);
    wf_tape *tape = wf_tape_begin(ctx, NULL);
    for (int t = 0; t < 3; t++)
        next_row(ctx, WF_SHAPE(2), 4, 2, t, k, u);
    wf_array *loss = sum_of(wf_select(u, 0, 3));
    wf_tape_end(tape);
    wf_fill(k, &(double){4});
    wf_replay(tape);
    wf_backward(tape, loss);
    assert_values(wf_grad(k), 48, 48);
}

TEST(a_replay_refuses_decisions_of_the_host)
{
    wf_array *x = marked(DOUBLES(2)), *setting = DOUBLES(1);
    double value;
    wf_tape *tape = wf_tape_begin(ctx, NULL);
    wf_array *loss = dot_of(x, setting);
    wf_read(setting, &value, sizeof value);
    wf_tape_end(tape);
    assert_ok(wf_replay(tape));

    tape = wf_tape_begin(ctx, NULL);
    wf_peek(dot_of(x, loss), &value, sizeof value);
    wf_tape_end(tape);
    assert_refused(wf_replay(tape), WF_ERROR_TAPE, "the host looked");
}

TEST(a_pause_forbids_replay_only_if_its_results_are_used)
{
    wf_array *x = marked(DOUBLES(2));
    for (int uses = 0; uses < 2; uses++) {
        wf_tape *tape = wf_tape_begin(ctx, NULL);
        wf_tape_pause(tape);
        wf_array *constant = DOUBLES(3), *derived = dot_of(x, x);
        wf_tape_resume(tape);
        dot_of(x, uses ? derived : constant);
        wf_tape_end(tape);
        assert_refused(wf_replay(tape), uses ? WF_ERROR_TAPE : WF_OK, uses ? "paused" : "");
    }
}

TEST(a_failed_replay_is_mended_by_a_good_one)
{
    wf_array *x = marked(DOUBLES(2, 3)), *from = INTS(0), *y = zeros(1);
    wf_tape *tape = wf_tape_begin(ctx, NULL);
    gather(ctx, WF_SHAPE(1), x, from, y);
    wf_tape_end(tape);
    wf_fill(from, &(int){2});
    assert_refused(wf_replay(tape), WF_ERROR_KERNEL, "index 2");
    assert_refused(wf_backward(tape, y), WF_ERROR_TAPE, "spoiled");
    wf_fill(from, &(int){1});
    wf_replay(tape);
    wf_backward(tape, y);
    assert_values(wf_grad(x), 0, 6);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        IN_CONTEXT(a_replay_uses_present_contents_and_recorded_values),
        IN_CONTEXT(a_replay_refuses_the_last_result_as_its_input),
        IN_CONTEXT(replays_may_continue),
        IN_CONTEXT(a_history_of_rows_replays_from_its_first),
        IN_CONTEXT(a_replay_refuses_decisions_of_the_host),
        IN_CONTEXT(a_pause_forbids_replay_only_if_its_results_are_used),
        IN_CONTEXT(a_failed_replay_is_mended_by_a_good_one),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
