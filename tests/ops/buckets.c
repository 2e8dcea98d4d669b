// Bucketed arrays, whose memory the program may change at any time, and an array of more than 2^31 elements.
#include "fixture.h"

#include <sys/mman.h>

TEST(copies_cross_unequal_and_empty_buckets)
{
    double a[] = {1, 2}, b[] = {3, 4, 5}, c[1] = {0}, d[4] = {0};
    wf_array *from = wf_bucketed(ctx, WF_F64, (wf_bucket[]){{a, 2, NULL}, {0}, {b, 3, NULL}, {0}}, 4);
    wf_array *to = wf_bucketed(ctx, WF_F64, (wf_bucket[]){{0}, {c, 1, NULL}, {d, 4, NULL}}, 3);
    assert_ok(wf_copy(to, from));
    assert_true(c[0] == 1 && d[0] == 2 && d[3] == 5);
    b[0] = 30;
    d[1] = 7;
    wf_axpy(wf_indexed(to, 0, INTS(4, 0)), 1, wf_indexed(from, 0, INTS(2, 1)));
    assert_true(c[0] == 3 && d[3] == 35);
    assert_values(to, 3, 2, 7, 4, 35);
    assert_int_equal(wf_array_count(wf_bucketed(ctx, WF_F64, NULL, 0)), 0);
}

TEST(kernels_take_them_and_gradients_reach_the_buckets)
{
    double a[] = {1, 2}, b[] = {3}, by_a[2], by_b[1];
    wf_array *x = wf_bucketed(ctx, WF_F64, (wf_bucket[]){{a, 2, by_a}, {b, 1, by_b}}, 2);
    wf_array *picked = wf_indexed(x, 0, INTS(2, 2, 0));
    wf_tape *tape = wf_tape_begin(ctx, NULL);
    wf_array *loss = dot_of(x, picked);
    wf_tape_end(tape);
    a[0] = 10;
    assert_ok(wf_backward(tape, loss));
    assert_true(by_a[0] == 6 && by_a[1] == 3 && by_b[0] == 4);
    wf_replay(tape);
    by_a[1] = 100;
    assert_ok(wf_vjp(tape, &(wf_seed){loss, DOUBLES(1)}, 1, true));
    assert_values(loss, 66);
    assert_true(by_a[0] == 12 && by_a[1] == 103 && by_b[0] == 26);
}

TEST(they_keep_the_rules_of_wrapped_memory)
{
    double a[] = {1, 2, 3}, *b = calloc(1, sizeof *b);
    wf_array *x = marked(DOUBLES(1, 1, 1));
    wf_array *weights = wf_bucketed(ctx, WF_F64, (wf_bucket[]){{a, 2, NULL}, {b, 1, NULL}}, 2);
    wf_tape *tape = wf_tape_begin(ctx, NULL);
    wf_array *loss = dot_of(x, weights);
    wf_tape_end(tape);
    *b = 9;
    wf_release(weights);
    free(b);
    wf_replay(tape);
    wf_backward(tape, loss);
    assert_values(wf_grad(x), 1, 2, 9);

    wf_array *y = marked(wf_bucketed(ctx, WF_F64, &(wf_bucket){a, 2, NULL}, 1));
    assert_refused(wf_wrap(ctx, WF_F64, WF_SHAPE(2), a + 1, NULL), WF_ERROR_ARGUMENT, "already wrapped");
    assert_refused(wf_map(y), WF_ERROR_ARGUMENT, "no one address");
    tape = wf_tape_begin(ctx, NULL);
    a[1] = 5;
    assert_refused(wf_sum(loss, y, 0), WF_ERROR_TAPE, "changed unannounced");
    wf_tape_destroy(tape);
}

TEST(bad_buckets_are_refused)
{
    double a[4];
    assert_refused(wf_bucketed(ctx, WF_F64, (wf_bucket[]){{a + 1, 2, NULL}, {a, 2, NULL}}, 2), WF_ERROR_ARGUMENT,
                   "two buckets overlap");
    assert_refused(wf_bucketed(ctx, WF_F64, &(wf_bucket){a, 2, a + 1}, 1), WF_ERROR_ARGUMENT, "already wrapped");
    assert_refused(wf_bucketed(ctx, WF_F64, (wf_bucket[]){{a, 1, a + 2}, {a + 1, 1, NULL}}, 2), WF_ERROR_ARGUMENT,
                   "gradient is NULL");
    assert_refused(wf_bucketed(ctx, WF_F64, &(wf_bucket){a, -1, NULL}, 1), WF_ERROR_ARGUMENT, "-1 elements");
    assert_refused(wf_bucketed(ctx, WF_F64, &(wf_bucket){NULL, 1, NULL}, 1), WF_ERROR_ARGUMENT, "memory is NULL");
}

TEST(more_than_two_billion_elements)
{
    skip_if_gpu_lacks((int64_t)8 << 30);
    const int64_t count = ((int64_t)1 << 31) + 5;
    // Pages that are only read take no memory.
    void *memory =
        mmap(NULL, (size_t)count, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    assert_true(memory != MAP_FAILED);
    madvise(memory, (size_t)count, MADV_HUGEPAGE);
    wf_array *bytes = wf_wrap(ctx, WF_U8, WF_SHAPE(count), memory, NULL), *total = zeros(1);
    wf_fill_scalar(wf_slice(bytes, 0, 2, count, count - 5), 1);
    wf_cast(wf_slice(bytes, 0, count - 2, count, 1), DOUBLES(8, 9));
    wf_sum(total, bytes, 0);
    assert_values(total, 19);
    char text[80];
    wf_format_array(bytes, text, sizeof text);
    assert_string_equal(text, "uint8_t (2147483653)\n[0, 0, 1, ..., 1, 8, 9]\n");
    munmap(memory, (size_t)count);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        IN_CONTEXT(copies_cross_unequal_and_empty_buckets),
        IN_CONTEXT(kernels_take_them_and_gradients_reach_the_buckets),
        IN_CONTEXT(they_keep_the_rules_of_wrapped_memory),
        IN_CONTEXT(bad_buckets_are_refused),
        IN_CONTEXT(more_than_two_billion_elements),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
