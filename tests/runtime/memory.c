// What the runtime asks of the system: nothing once warm, a bounded amount as sizes change, and no harm when refused.
#include "fixture.h"

#include <limits.h>
#include <stdatomic.h>

static atomic_long allocations, allocated_bytes, failing_from = LONG_MAX;

// NOLINTBEGIN(bugprone-reserved-identifier,misc-use-internal-linkage): the linker's names
void *__real_aligned_alloc(size_t alignment, size_t size);

void *__wrap_aligned_alloc(size_t alignment, size_t size)
{
    allocated_bytes += (long)size;
    return allocations++ >= failing_from ? NULL : __real_aligned_alloc(alignment, size);
}
// NOLINTEND(bugprone-reserved-identifier,misc-use-internal-linkage)

enum { N = 30000 };

// Uses most of what allocates, and releases it all. Returns the first element of the gradient, which is 148.
static double differentiate(void)
{
    static double memory[2];
    double found[2];
    wf_array *x = marked(filled(WF_SHAPE(N), 2)), *head = wf_slice(x, 0, 0, 2, 1),
             *to = wf_zeros(ctx, WF_I32, WF_SHAPE(N));
    wf_array *pair = INTS(1, 0), *swapped = wf_indexed(x, 0, pair),
             *wrapped = wf_wrap(ctx, WF_F64, WF_SHAPE(2), memory, NULL);
    wf_tape *tape = wf_tape_begin(ctx, NULL);
    wf_array *y = zeros(N), *loss = zeros(1), *count = INTS(0), *corner = wf_slice(y, 0, 0, 4, 2),
             *first = wf_select(y, 0, 0);
    multiply(ctx, WF_SHAPE(N), x, x, y);            // 4 everywhere
    scatter_multiply(ctx, WF_SHAPE(2), x, pair, y); // y[0] = x0^2 x1, and y[1] = x1^2 x0
    multiply_by(ctx, WF_SHAPE(2), swapped, corner); // y[0] = x0^2 x1^2, and y[2] = x2^2 x0
    wf_zero(wrapped);
    compact(ctx, WF_SHAPE(1), head, count, wrapped); // x0^2
    greatest(ctx, WF_SHAPE(1), first, to, loss);     // 16 by x0
    scatter_add(ctx, WF_SHAPE(N), x, to, loss);      // 4 by x0
    dot(ctx, WF_SHAPE(1), wrapped, first, loss);     // x0^4 x1^2: 128 by x0
    wf_tape_end(tape);
    wf_replay(tape);
    wf_backward(tape, loss);
    wf_read(wf_grad(head), found, sizeof found);
    wf_array *all[] = {x, head, to, pair, swapped, wrapped, y, loss, count, corner, first};
    for (int i = 0; i < COUNT(all); i++)
        wf_release(all[i]);
    wf_tape_destroy(tape);
    return found[0];
}

TEST(a_warm_program_allocates_nothing)
{
    wf_set_threads(ctx, 2);
    differentiate();
    differentiate();
    long before = allocations;
    size_t used = wf_context_memory(ctx).used_bytes;
    for (int run = 0; run < 5; run++)
        assert_true(differentiate() == 148);
    assert_true(before > 0 && allocations == before);
    assert_int_equal(wf_context_memory(ctx).used_bytes, used);
}

TEST(each_allocation_may_fail)
{
    bool has_failed = true;
    for (long allowed = 1; has_failed; allowed++) {
        close_context(NULL);
        open_context(NULL);
        wf_set_threads(ctx, 2);
        failing_from = allocations + allowed;
        double found = differentiate();
        failing_from = LONG_MAX;
        has_failed = isnan(found);
        assert_refused(0, has_failed ? WF_ERROR_MEMORY : WF_OK, has_failed ? "out of memory" : "");
        assert_true(has_failed || (found == 148 && allowed > 30));
        assert_true(differentiate() == 148);
    }
}

TEST(a_launch_without_memory_changes_nothing)
{
    wf_array *k = marked(filled(WF_SHAPE(N), 2)), *a = filled(WF_SHAPE(N), 3), *b = filled(WF_SHAPE(N), 5);
    wf_tape *tape = wf_tape_begin(ctx, NULL);
    wf_array *loss = dot_of(k, a);
    for (long allowed = 0;; allowed++) {
        wf_context_trim(ctx);
        failing_from = allocations + allowed;
        wf_status status = swap_pair(ctx, WF_SHAPE(N), a, b);
        failing_from = LONG_MAX;
        if (status == WF_OK)
            break;
        assert_refused(0, WF_ERROR_MEMORY, "out of memory");
        assert_true(((double *)wf_map(a))[7] == 3 && wf_unmap(a) == WF_OK);
    }
    wf_tape_end(tape);
    wf_backward(tape, loss);
    assert_values(wf_select(a, 0, 7), 5);
    assert_values(wf_select(wf_grad(k), 0, 7), 3);
}

TEST(changing_sizes_do_not_hoard)
{
    for (int64_t count = 1000; count < 8000000; count += count / 8)
        wf_release(zeros(count));
    wf_memory_stats stats = wf_context_memory(ctx);
    assert_true(stats.idle_bytes < 3 * stats.peak_bytes);
    wf_context_trim(ctx);
    assert_int_equal(wf_context_memory(ctx).idle_bytes, 0);
}

// What 64 workers ask of the system to add 4 to each of `touched` elements, and as often as there are `threads`.
static long bytes_to_scatter(int threads, int touched, int elements)
{
    wf_array *x = filled(WF_SHAPE(threads), 2), *y = zeros(elements), *to = wf_zeros(ctx, WF_I32, WF_SHAPE(threads));
    int *places = wf_map(to);
    for (int i = 0; i < threads; i++)
        places[i] = i % touched * (elements / touched);
    wf_unmap(to);
    wf_set_threads(ctx, 64);
    long before = allocated_bytes;
    scatter_add(ctx, WF_SHAPE(threads), x, to, y);
    long bytes = allocated_bytes - before;
    assert_values(wf_select(y, 0, elements / touched), 4.0 * threads / touched);
    return bytes;
}

TEST(private_copies_cost_no_more_than_the_launch)
{
    enum { LARGE = 1 << 22, SMALL = 1 << 12 };
    long copy = SMALL * sizeof(double);
    assert_in_range(bytes_to_scatter(1 << 18, 1 << 18, LARGE), 0, LARGE * sizeof(double) / 16);
    assert_in_range(bytes_to_scatter(1 << 21, SMALL, SMALL), 63 * copy, 3 * 64 * copy);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        IN_CONTEXT(a_warm_program_allocates_nothing),
        IN_CONTEXT(each_allocation_may_fail),
        IN_CONTEXT(a_launch_without_memory_changes_nothing),
        IN_CONTEXT(changing_sizes_do_not_hoard),
        IN_CONTEXT(private_copies_cost_no_more_than_the_launch),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
