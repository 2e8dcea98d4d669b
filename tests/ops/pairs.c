// Each pair of <weft/ops.h> against the kernel that weftc compiles for the same op, and the adjoint that it derives.
#include "pairs.h"
#include "capture.h"
#include "fixture.h"
#include "pairs.wf.h"

#include <weft/ops.h>

enum op { STORE, ADD, SUB, MIN, MAX, OP_COUNT };

enum { IN, OUT, OLD, TIES, ARRAY_COUNT };

// The arrays of the hand-written side.
struct sides {
    wf_view views[ARRAY_COUNT];
    double data[ARRAY_COUNT][4 * THREADS], gradients[ARRAY_COUNT][4 * THREADS];
};

#define AT_1(t) (t)
#define AT_2(t) (t) / 2, (t) % 2
#define AT_3(t) (t) / 4, (t) / 2 % 2, (t) % 2
#define AT_4(t) (t) / 8, (t) / 4 % 2, (t) / 2 % 2, (t) % 2

// For an extreme, an output's old value is one more contribution.
#define BY_HAND(n, name, T, atomics)                                                                               \
    static void by_hand##n##_##name(enum op op, const wf_view *views)                                              \
    {                                                                                                              \
        const wf_view *out = &views[OUT], *ties = &views[TIES];                                                    \
        for (int t = 0; t < THREADS; t++) {                                                                        \
            T value = wf_load##n##_##name(&views[IN], AT_##n(t));                                                  \
            if (op == STORE)                                                                                       \
                wf_store##n##_##name(out, AT_##n(t), value);                                                       \
            else                                                                                                   \
                (op == ADD   ? wf_atomic_add##n##_##name                                                           \
                 : op == SUB ? wf_atomic_sub##n##_##name                                                           \
                 : op == MIN ? wf_atomic_min##n##_##name                                                           \
                             : wf_atomic_max##n##_##name)(out, AT_##n(t / 4), value);                              \
        }                                                                                                          \
        for (int t = 0; t < THREADS; t++) {                                                                        \
            wf_count_tie##n##_##name(out, ties, AT_##n(t / 4), wf_load##n##_##name(&views[IN], AT_##n(t)));        \
            wf_count_tie##n##_##name(out, ties, AT_##n(t), wf_load##n##_##name(&views[OLD], AT_##n(t)));           \
        }                                                                                                          \
        for (int t = 0; t < (op >= MIN ? 2 : 1) * THREADS; t++) {                                                  \
            const wf_view *in = &views[t < THREADS ? IN : OLD];                                                    \
            int from = t % THREADS, to = t < THREADS ? t / 4 : from;                                               \
            T adjoint;                                                                                             \
            memset(&adjoint, 0, sizeof adjoint);                                                                   \
            if (op == STORE)                                                                                       \
                wf_adj_store##n##_##name(out, NULL, AT_##n(t), &adjoint);                                          \
            else if (op < MIN)                                                                                     \
                (op == ADD ? wf_adj_atomic_add##n##_##name : wf_adj_atomic_sub##n##_##name)(out, NULL, AT_##n(to), \
                                                                                            &adjoint);             \
            else                                                                                                   \
                (op == MIN ? wf_adj_atomic_min##n##_##name : wf_adj_atomic_max##n##_##name)(                       \
                    out, NULL, ties, AT_##n(to), wf_load##n##_##name(in, AT_##n(from)), &adjoint);                 \
            wf_adj_load##n##_##name(in, NULL, AT_##n(from), adjoint);                                              \
        }                                                                                                          \
    }
EACH_CASE(BY_HAND)

static const struct row {
    int rank;
    wf_dtype dtype;
    void (*by_hand)(enum op op, const wf_view *views);
    wf_status (*kernels[OP_COUNT])(wf_context *, wf_shape, wf_array *, wf_array *);
} rows[] = {
#define KERNEL(op, n, name) op##n##_##name,
#define ROW(n, name, T, atomics) \
    {n, &wf_dtype_of_##T, by_hand##n##_##name, {store##n##_##name, atomics(KERNEL, n, name)}},
    EACH_CASE(ROW)};

static wf_ops_type type_of(wf_dtype dtype)
{
    return (wf_ops_type){(int)wf_scalar_size(dtype->scalar), dtype->rows * dtype->columns};
}

// Multiples of 60, so that every share of up to five ties is exact.
static wf_array *draw(const struct row *row, uint64_t *seed, void *bytes)
{
    wf_ops_type type = type_of(row->dtype);
    for (int k = 0; k < THREADS * type.count; k++)
        wf_ops_set(type, bytes, k, 60.0 * (1 + random_below(seed, 3)));
    return wf_from_host(ctx, row->dtype, wf_make_shape(row->rank, THREADS >> (row->rank - 1), 2, 2, 2), bytes);
}

static void assert_holds(wf_array *array, const void *expected)
{
    double found[4 * THREADS];
    size_t bytes = THREADS * wf_array_dtype(array)->size;
    assert_ok(wf_read(array, found, bytes));
    wf_ops_type type = type_of(wf_array_dtype(array));
    for (int k = 0; k < THREADS * type.count; k++)
        assert_true(wf_ops_get(type, found, k) == wf_ops_get(type, expected, k));
}

static void compare(const struct row *row, enum op op, uint64_t seed)
{
    struct sides hand = {0};
    wf_array *in = marked(draw(row, &seed, hand.data[IN])), *out = marked(draw(row, &seed, hand.data[OUT]));
    wf_array *weights = draw(row, &seed, hand.gradients[OUT]);
    memcpy(hand.data[OLD], hand.data[OUT], sizeof hand.data[OUT]);
    for (int k = 0; k < ARRAY_COUNT; k++) {
        hand.views[k] = (wf_view){.data = hand.data[k], .gradient = hand.gradients[k], .rank = row->rank};
        for (int a = 0; a < row->rank; a++) {
            hand.views[k].extent[a] = wf_array_shape(in).extent[a];
            hand.views[k].stride[a] = (int64_t)row->dtype->size << (row->rank - 1 - a);
        }
    }
    row->by_hand(op, hand.views);
    wf_tape *tape = wf_tape_begin(ctx, NULL);
    row->kernels[op](ctx, WF_SHAPE(THREADS), in, out);
    wf_tape_end(tape);
    wf_vjp(tape, &(wf_seed){out, weights}, 1, false);
    assert_holds(out, hand.data[OUT]);
    assert_holds(wf_grad(in), hand.gradients[IN]);
    assert_holds(wf_grad(out), hand.gradients[op >= MIN ? OLD : OUT]);
    assert_memory_not_equal(hand.gradients[IN], hand.gradients[TIES], sizeof hand.gradients[IN]);
}

TEST(each_pair_agrees_with_weftc)
{
    for (int r = 0; r < COUNT(rows); r++)
        for (int op = 0; op < OP_COUNT && rows[r].kernels[op]; op++)
            compare(&rows[r], (enum op)op, (uint64_t)r + 1);
}

TEST(views_may_be_strided_indexed_and_bucketed)
{
    float data[] = {0, 1, 2, 3, 4, 5}, own[6] = {0}, given[2] = {0};
    wf_view turned = {&data[2], &own[2], 2, {3, 2}, {-4, 12}, .indices = {NULL, (int64_t[]){1, 0}}};
    assert_true(wf_load2_f32(&turned, 2, 0) == 3);
    wf_adj_load2_f32(&turned, NULL, 2, 0, 7);
    assert_true(own[3] == 7);

    wf_bucket buckets[] = {{0}, {data + 4, 2, own}, {0}, {data, 1, NULL}, {0}};
    wf_view bucketed = {
        .rank = 1, .extent = {2}, .indices = {(int64_t[]){2, 1}}, buckets, (int64_t[]){0, 0, 2, 2, 3}, 5};
    assert_ptr_equal(wf_address1_f32(&bucketed, 0), &data[0]);
    assert_ptr_equal(wf_adj_address1_f32(&bucketed, NULL, 1), &own[1]);
    wf_adj_load1_f32(&bucketed, NULL, 0, 1); // that bucket has no gradient
    wf_adj_load1_f32(&bucketed, &(wf_view){.data = given, .rank = 1, .extent = {2}, .stride = {4}}, 1, 9);
    assert_true(given[1] == 9 && own[0] == 0 && own[1] == 0);
}

TEST(halves_and_points_go_there_and_back)
{
    for (int bits = 0; bits < 0x7C00; bits++) {
        double value = wf_half_value((wf_half){(uint16_t)bits}), next = wf_half_value((wf_half){(uint16_t)(bits + 1)});
        assert_int_equal(wf_nearest_half(-value).bits, bits | 0x8000);
        assert_int_equal(wf_nearest_half((value + next) / 2).bits, bits + bits % 2);
    }
    assert_int_equal(wf_nearest_half(1).bits, 0x3C00);
    const int64_t grid[] = {2, 3, 5, 1};
    assert_memory_equal(wf_point_at(grid, 23).index, ((int64_t[]){1, 1, 3, 0}), sizeof grid);
    assert_int_equal(wf_position_of(grid, (wf_point){{1, 1, 3, 0}}), 23);
}

TEST(an_adjoint_is_printed_on_one_line)
{
    capture printed = begin_capture();
    wf_adj_print_f64(0.25);
    wf_adj_print_vec3((wf_vec3){1, -2, 3.5F});
    wf_adj_print_f16(wf_nearest_half(1.5));
    assert_string_equal(end_capture(&printed), "adj: 0.25\nadj: 1 -2 3.5\nadj: 1.5\n");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        IN_CONTEXT(each_pair_agrees_with_weftc), cmocka_unit_test(views_may_be_strided_indexed_and_bucketed),
        cmocka_unit_test(an_adjoint_is_printed_on_one_line), cmocka_unit_test(halves_and_points_go_there_and_back)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
