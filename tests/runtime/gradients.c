// What the gradient means: overwrites, cuts, aliasing, seeds, pauses, ties and counters.
#include "fixture.h"

static void finish(wf_tape *tape, wf_array *loss)
{
    wf_tape_end(tape);
    wf_backward(tape, loss);
}

TEST(backward_sets_the_gradient_and_keeps_values)
{
    wf_array *x = marked(DOUBLES(2, 3)), *y = zeros(2);
    wf_tape *tape = wf_tape_begin(ctx, NULL);
    multiply(ctx, WF_SHAPE(2), x, x, y);
    multiply_by(ctx, WF_SHAPE(2), x, y);
    wf_array *loss = sum_of(y);
    wf_tape_end(tape);
    for (int call = 0; call < 2; call++) {
        wf_backward(tape, loss);
        assert_values(wf_grad(x), 12, 27);
        assert_values(y, 8, 27);
        assert_values(loss, 35);
    }
    assert_refused(wf_grad(y), WF_ERROR_TAPE, "not given to wf_require_grad");
}

TEST(the_gradient_is_by_the_first_contents)
{
    wf_array *x = marked(DOUBLES(2, 3));
    wf_tape *tape = wf_tape_begin(ctx, NULL);
    multiply_by(ctx, WF_SHAPE(2), x, x);
    multiply_by(ctx, WF_SHAPE(2), x, x);
    finish(tape, sum_of(x));
    assert_values(x, 16, 81);
    assert_values(wf_grad(x), 32, 108);
}

TEST(a_dead_write_gets_no_gradient)
{
    wf_array *x = marked(DOUBLES(1, 1)), *y = zeros(1);
    wf_tape *tape = wf_tape_begin(ctx, NULL);
    scale(ctx, WF_SHAPE(1), x, 5, y);
    scale(ctx, WF_SHAPE(1), wf_select(x, 0, 1), 7, y);
    finish(tape, y);
    assert_values(wf_grad(x), 0, 7);
    assert_int_equal(wf_tape_stats(tape).launches, 2);
    assert_int_equal(wf_tape_stats(tape).adjoints, 1);
}

TEST(a_store_cuts_an_earlier_sum)
{
    wf_array *x = marked(DOUBLES(2, 7));
    wf_tape *tape = wf_tape_begin(ctx, NULL);
    wf_array *loss = sum_of(wf_select(x, 0, 0));
    scale(ctx, WF_SHAPE(1), wf_select(x, 0, 1), 1, loss);
    finish(tape, loss);
    assert_values(loss, 7);
    assert_values(wf_grad(x), 0, 1);
}

TEST(changes_and_releases_after_recording_do_no_harm)
{
    wf_array *x = marked(DOUBLES(2)), *k = DOUBLES(5), *square = zeros(1);
    wf_tape *tape = wf_tape_begin(ctx, NULL);
    multiply(ctx, WF_SHAPE(1), x, x, square);
    multiply_by(ctx, WF_SHAPE(1), k, square);
    wf_array *loss = dot_of(square, x);
    wf_tape_end(tape);
    wf_fill(x, &(double){10});
    wf_zero(loss);
    wf_release(square);
    wf_release(k);
    filled(WF_SHAPE(1), -1);
    wf_backward(tape, loss);
    assert_values(wf_grad(x), 60);
    assert_values(x, 10);
}

TEST(a_fill_cuts_the_gradient)
{
    wf_array *x = marked(DOUBLES(1)), *t = zeros(1);
    wf_fill(wf_grad(x), &(double){9});
    wf_tape *tape = wf_tape_begin(ctx, NULL);
    scale(ctx, WF_SHAPE(1), x, 3, t);
    wf_zero(t);
    assert_ok(wf_read(t, &(double){0}, sizeof(double)));
    finish(tape, t);
    assert_values(wf_grad(x), 0);
}

TEST(partial_overwrites_cut_only_their_part)
{
    wf_array *x = marked(DOUBLES(1, 2, 3, 4, 5, 6)), *y = zeros(6), *constants = filled(WF_SHAPE(6), 1);
    wf_tape *tape = wf_tape_begin(ctx, NULL);
    wf_copy(y, x);
    square_some(ctx, WF_SHAPE(6), constants, 5, y);
    wf_write(wf_slice(y, 0, 2, 3, 1), &(double){7}, sizeof(double));
    wf_zero(wf_slice(y, 0, 3, 6, 2));
    finish(tape, dot_of(y, y));
    assert_values(wf_grad(x), 0, 4, 0, 0, 10, 0);
}

TEST(copies_place_their_gradients)
{
    wf_array *x = marked(DOUBLES(1, 2, 3, 4)), *b = filled(WF_SHAPE(4), 7), *weights = DOUBLES(1, 2, 3, 4);
    wf_tape *tape = wf_tape_begin(ctx, NULL);
    wf_copy(wf_slice(b, 0, 2, 4, 1), wf_slice(x, 0, 1, 3, 1));
    finish(tape, dot_of(b, weights));
    assert_values(wf_grad(x), 0, 3, 4, 0);

    tape = wf_tape_begin(ctx, NULL);
    wf_copy(wf_slice(b, 0, 3, -1, -2), wf_slice(x, 0, 0, 4, 2));
    finish(tape, dot_of(b, weights));
    assert_values(b, 7, 3, 2, 1);
    assert_values(wf_grad(x), 4, 0, 2, 0);
}

TEST(an_overlapping_copy_acts_as_memmove)
{
    wf_array *a = marked(DOUBLES(4, 5, 6));
    wf_tape *tape = wf_tape_begin(ctx, NULL);
    wf_copy(wf_slice(a, 0, 1, 3, 1), wf_slice(a, 0, 0, 2, 1));
    finish(tape, dot_of(a, DOUBLES(1, 2, 3)));
    assert_values(a, 4, 4, 5);
    assert_values(wf_grad(a), 3, 3, 0);
}

TEST(an_input_shows_its_contents_from_before_the_launch)
{
    wf_array *x = marked(DOUBLES(2, 3, 5, 7));
    wf_tape *tape = wf_tape_begin(ctx, NULL);
    neighbours(ctx, WF_SHAPE(3), x, wf_slice(x, 0, 1, 4, 1));
    finish(tape, sum_of(x));
    assert_values(x, 2, 6, 15, 35);
    assert_values(wf_grad(x), 4, 7, 10, 5);
}

TEST(repeated_and_broadcast_elements_sum_their_gradients)
{
    wf_array *x = marked(DOUBLES(1, 2, 3)), *k = marked(DOUBLES(10)), *y = zeros(2);
    wf_tape *tape = wf_tape_begin(ctx, NULL);
    add_product(ctx, WF_SHAPE(3), wf_indexed(x, 0, INTS(2, 0, 2)), wf_broadcast(k, WF_SHAPE(3)),
                wf_indexed(y, 0, INTS(0, 1, 1)));
    finish(tape, dot_of(y, DOUBLES(1, 2)));
    assert_values(y, 30, 40);
    assert_values(wf_grad(x), 20, 0, 30);
    assert_values(wf_grad(k), 11);
}

TEST(a_struct_has_a_gradient_in_each_real_member)
{
    body given[2] = {{3, 2, {0, 5, 0}, {0, 1}}, {4, 7, {0, 11, 0}, {0, 1}}}, found[2];
    wf_array *bodies = marked(wf_from_host(ctx, WF_DTYPE(body), WF_SHAPE(2), given)), *loss = zeros(1);
    wf_tape *tape = wf_tape_begin(ctx, NULL);
    moment(ctx, WF_SHAPE(3), bodies, INTS(1, 0, 1), loss);
    dot(ctx, WF_SHAPE(2), wf_field(bodies, "mass"), DOUBLES(100, 200), loss);
    finish(tape, loss);
    assert_values(wf_grad(wf_field(bodies, "mass")), 105, 222);
    assert_ok(wf_read(wf_grad(bodies), found, sizeof found));
    assert_true(found[0].place.y == 2 && found[1].place.y == 14 && found[1].place.x == 0);
    assert_true(found[0].pair[1] == 3 && found[1].pair[1] == 8 && found[1].id == 0);
}

TEST(vjp_weighs_several_outputs_and_can_accumulate)
{
    wf_array *x = marked(DOUBLES(2, 3)), *y = zeros(2), *z = zeros(2);
    wf_tape *tape = wf_tape_begin(ctx, NULL);
    multiply(ctx, WF_SHAPE(2), x, x, y);
    scale(ctx, WF_SHAPE(2), x, 5, z);
    wf_tape_end(tape);
    wf_seed seeds[] = {{y, DOUBLES(1, 10)}, {wf_select(z, 0, 1), DOUBLES(100)}};
    wf_vjp(tape, seeds, 2, false);
    assert_values(wf_grad(x), 4, 560);
    wf_vjp(tape, seeds, 1, true);
    assert_values(wf_grad(x), 8, 620);
    assert_values(seeds[0].weights, 1, 10);
    assert_refused(wf_backward(tape, y), WF_ERROR_ARGUMENT, "must be one number");
    assert_refused(wf_vjp(tape, &(wf_seed){y, zeros(3)}, 1, false), WF_ERROR_ARGUMENT, "shapes differ");
}

TEST(tapes_chain_through_an_array_marked_between_them)
{
    wf_array *x = marked(DOUBLES(2, 3)), *y = zeros(2);
    wf_tape *first = wf_tape_begin(ctx, NULL);
    multiply(ctx, WF_SHAPE(2), x, x, y);
    wf_tape_end(first);
    wf_require_grad(y);
    wf_tape *second = wf_tape_begin(ctx, NULL);
    finish(second, dot_of(y, y));
    wf_vjp(first, &(wf_seed){y, wf_grad(y)}, 1, false);
    assert_values(wf_grad(x), 32, 108);
}

TEST(an_unused_marked_array_gets_zero)
{
    wf_array *x = marked(DOUBLES(2)), *unused = marked(DOUBLES(3));
    wf_fill(wf_grad(unused), &(double){1});
    wf_tape *tape = wf_tape_begin(ctx, NULL);
    finish(tape, x);
    assert_values(wf_grad(x), 1);
    assert_values(wf_grad(unused), 0);
}

TEST(silent_zeros_are_errors)
{
    wf_array *x = marked(DOUBLES(2)), *late = DOUBLES(3);
    wf_tape *tape = wf_tape_begin(ctx, NULL);
    assert_refused(wf_require_grad(late), WF_ERROR_TAPE, "before it begins");
    assert_refused(wf_tape_begin(ctx, NULL), WF_ERROR_TAPE, "another tape is recording");
    wf_array *loss = dot_of(x, late), *constant = sum_of(late);
    assert_refused(wf_backward(tape, loss), WF_ERROR_TAPE, "still recording");
    wf_tape_end(tape);
    assert_refused(wf_backward(tape, constant), WF_ERROR_TAPE, "depends on no array");
    assert_refused(wf_backward(tape, zeros(1)), WF_ERROR_TAPE, "depends on no array");
    wf_require_grad(late);
    assert_refused(wf_backward(tape, loss), WF_ERROR_TAPE, "after the tape began");
    wf_replay(tape);
    wf_backward(tape, loss);
    assert_values(wf_grad(late), 2);
}

TEST(a_marked_array_is_set_before_the_tape_begins)
{
    wf_array *x = marked(zeros(1));
    wf_map(x);
    assert_refused(wf_tape_begin(ctx, NULL), WF_ERROR_TAPE, "is mapped");
    wf_unmap(x);
    wf_tape *tape = wf_tape_begin(ctx, NULL);
    wf_fill(x, &(double){2});
    assert_refused(finish(tape, dot_of(x, x)), WF_ERROR_TAPE, "depends on no array");
}

TEST(reading_a_gradient_carrier_needs_peek)
{
    wf_array *x = marked(DOUBLES(2)), *constant = DOUBLES(4);
    double value = 0;
    wf_tape_begin(ctx, NULL);
    wf_array *loss = dot_of(x, x);
    assert_refused(wf_read(loss, &value, sizeof value), WF_ERROR_TAPE, "wf_peek");
    assert_true(isnan(value));
    assert_ok(wf_peek(loss, &value, sizeof value));
    assert_true(value == 4);
    assert_ok(wf_read(constant, &value, sizeof value));
}

TEST(what_is_computed_in_a_pause_is_constant)
{
    wf_array *x = marked(DOUBLES(2, 3)), *y = zeros(2), *z = zeros(2);
    wf_tape *tape = wf_tape_begin(ctx, NULL);
    multiply(ctx, WF_SHAPE(2), x, x, y);
    multiply(ctx, WF_SHAPE(2), y, x, z);
    wf_tape_pause(tape);
    assert_refused(multiply_by(ctx, WF_SHAPE(2), x, y), WF_ERROR_TAPE, "paused");
    assert_refused(wf_zero(wf_select(y, 0, 0)), WF_ERROR_TAPE, "paused");
    assert_refused(scale(ctx, WF_SHAPE(2), x, 1, wf_slice(y, 0, 1, -1, -1)), WF_ERROR_TAPE, "paused");
    scale(ctx, WF_SHAPE(2), x, 10, y);
    wf_tape_resume(tape);
    assert_refused(wf_tape_resume(tape), WF_ERROR_TAPE, "not paused");
    add_product(ctx, WF_SHAPE(2), y, x, z);
    finish(tape, sum_of(z));
    assert_values(wf_grad(x), 12 + 20, 27 + 30);
    assert_refused(wf_replay(tape), WF_ERROR_TAPE, "paused");
}

TEST(zero_times_an_infinite_slope_is_zero_across_launches)
{
    wf_array *x = marked(DOUBLES(0, 3)), *y = zeros(2), *length = zeros(2);
    wf_tape *tape = wf_tape_begin(ctx, NULL);
    multiply(ctx, WF_SHAPE(2), x, x, y);
    root(ctx, WF_SHAPE(2), y, length);
    finish(tape, dot_of(length, length));
    assert_values(wf_grad(x), 0, 6);
}

TEST(ties_share_equally_with_the_first_value_among_them)
{
    wf_array *x = marked(DOUBLES(5, 5, 1, 4, 4, 2)), *m = marked(DOUBLES(-INFINITY, 4, 3, 8));
    wf_tape *tape = wf_tape_begin(ctx, NULL);
    greatest(ctx, WF_SHAPE(6), x, INTS(0, 0, 0, 1, 1, 2), m);
    finish(tape, dot_of(m, DOUBLES(1, 6, 7, 9)));
    assert_values(m, 5, 4, 3, 8);
    assert_values(wf_grad(x), 0.5, 0.5, 0, 2, 2, 0);
    assert_values(wf_grad(m), 0, 2, 7, 9);
}

TEST(a_constant_that_wins_a_minimum_cuts_the_gradient)
{
    wf_array *m = marked(DOUBLES(4));
    wf_tape *tape = wf_tape_begin(ctx, NULL);
    least(ctx, WF_SHAPE(2), DOUBLES(9, 3), m);
    finish(tape, m);
    assert_values(wf_grad(m), 0);
}

TEST(a_slot_counter_is_remembered)
{
    wf_array *x = marked(DOUBLES(1, -1, 2, 3)), *count = INTS(0), *y = zeros(4);
    wf_tape *tape = wf_tape_begin(ctx, NULL);
    compact(ctx, WF_SHAPE(4), x, count, y);
    wf_zero(count);
    finish(tape, dot_of(y, y));
    assert_values(wf_grad(x), 4, 0, 32, 108);
}

TEST(the_old_value_of_a_float_atomic_has_no_gradient)
{
    wf_array *x = marked(DOUBLES(2)), *total = DOUBLES(5), *old = zeros(1);
    wf_tape *tape = wf_tape_begin(ctx, NULL);
    running_total(ctx, WF_SHAPE(1), x, total, old);
    wf_array *other = dot_of(x, x);
    assert_refused(finish(tape, total), WF_ERROR_TAPE, "order of the threads");
    assert_values(old, 5);
    wf_backward(tape, other);
    assert_values(wf_grad(x), 4);
}

TEST(a_thread_reads_its_own_indirect_write)
{
    wf_array *x = marked(DOUBLES(2, 3)), *y = marked(filled(WF_SHAPE(500), 5));
    wf_tape *tape = wf_tape_begin(ctx, NULL);
    scatter_twice(ctx, WF_SHAPE(2), x, INTS(7, 8), INTS(7, 9), y);
    finish(tape, sum_of(y));
    assert_values(wf_grad(x), 20, 10);
    assert_values(wf_grad(wf_slice(y, 0, 6, 10, 1)), 1, 4, 3, 3);
    assert_values(wf_slice(y, 0, 6, 10, 1), 5, 20, 15, 15);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        IN_CONTEXT(backward_sets_the_gradient_and_keeps_values),
        IN_CONTEXT(the_gradient_is_by_the_first_contents),
        IN_CONTEXT(a_dead_write_gets_no_gradient),
        IN_CONTEXT(a_store_cuts_an_earlier_sum),
        IN_CONTEXT(changes_and_releases_after_recording_do_no_harm),
        IN_CONTEXT(a_fill_cuts_the_gradient),
        IN_CONTEXT(partial_overwrites_cut_only_their_part),
        IN_CONTEXT(copies_place_their_gradients),
        IN_CONTEXT(an_overlapping_copy_acts_as_memmove),
        IN_CONTEXT(an_input_shows_its_contents_from_before_the_launch),
        IN_CONTEXT(repeated_and_broadcast_elements_sum_their_gradients),
        IN_CONTEXT(a_struct_has_a_gradient_in_each_real_member),
        IN_CONTEXT(vjp_weighs_several_outputs_and_can_accumulate),
        IN_CONTEXT(tapes_chain_through_an_array_marked_between_them),
        IN_CONTEXT(an_unused_marked_array_gets_zero),
        IN_CONTEXT(silent_zeros_are_errors),
        IN_CONTEXT(a_marked_array_is_set_before_the_tape_begins),
        IN_CONTEXT(reading_a_gradient_carrier_needs_peek),
        IN_CONTEXT(what_is_computed_in_a_pause_is_constant),
        IN_CONTEXT(zero_times_an_infinite_slope_is_zero_across_launches),
        IN_CONTEXT(ties_share_equally_with_the_first_value_among_them),
        IN_CONTEXT(a_constant_that_wins_a_minimum_cuts_the_gradient),
        IN_CONTEXT(a_slot_counter_is_remembered),
        IN_CONTEXT(the_old_value_of_a_float_atomic_has_no_gradient),
        IN_CONTEXT(a_thread_reads_its_own_indirect_write),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
