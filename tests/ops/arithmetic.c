// Casts, sums, extremes, scans, axpy and printing: their conventions, their precision and their refusals.
#include "fixture.h"

#include <weft/check.h>

#define ARRAY(type, ...) \
    wf_from_host(ctx, WF_DTYPE(type), WF_SHAPE(COUNT(((type[]){__VA_ARGS__}))), (type[]){__VA_ARGS__})

static wf_array *cast(wf_dtype dtype, wf_array *array)
{
    wf_array *result = wf_zeros(ctx, dtype, wf_array_shape(array));
    wf_cast(result, array);
    return result;
}

static void assert_text(wf_array *array, const char *expected)
{
    char text[512];
    size_t length = wf_format_array(array, text, sizeof text);
    assert_string_equal(text, expected);
    assert_int_equal(length, strlen(expected));
}

// By the format's definition. The pattern of infinity gives 65536, the next value that the exponent would have.
static double half_value(int bits)
{
    int exponent = bits >> 10 & 31, fraction = bits & 1023;
    return (bits >> 15 ? -1 : 1) * (exponent ? ldexp(1024 + fraction, exponent - 25) : ldexp(fraction, -24));
}

TEST(every_half_widens_exactly)
{
    static uint16_t halves[65536];
    static double wide[65536];
    for (int bits = 0; bits < 65536; bits++)
        halves[bits] = (uint16_t)bits;
    wf_array *all = wf_from_host(ctx, WF_F16, WF_SHAPE(65536), halves);
    for (int by_float = 0; by_float < 2; by_float++) {
        assert_ok(wf_read(cast(WF_F64, by_float ? cast(WF_F32, all) : all), wide, sizeof wide));
        for (int bits = 0; bits < 65536; bits++) {
            double expected = (bits & 0x7FFF) == 0x7C00 ? half_value(bits) * INFINITY : half_value(bits);
            if ((bits & 0x7FFF) > 0x7C00)
                assert_true(isnan(wide[bits]));
            else
                assert_memory_equal(&wide[bits], &expected, sizeof expected);
        }
    }
}

// Each value, the midpoint above it, and that midpoint's two neighbours.
TEST(halves_round_to_nearest_even)
{
    enum { FINITE = 0x7C00 };
    static double numbers[2 * FINITE][4];
    static uint16_t halves[2 * FINITE][4];
    for (int by_float = 0; by_float < 2; by_float++) {
        for (int i = 0; i < 2 * FINITE; i++) {
            int bits = i % FINITE | i / FINITE << 15;
            double middle = (half_value(bits) + half_value(bits + 1)) / 2;
            numbers[i][0] = half_value(bits);
            numbers[i][1] = by_float ? nextafterf((float)middle, 0) : nextafter(middle, 0);
            numbers[i][2] = middle;
            numbers[i][3] = by_float ? nextafterf((float)middle, (float)(2 * middle)) : nextafter(middle, 2 * middle);
        }
        wf_array *array = wf_from_host(ctx, WF_F64, WF_SHAPE(8 * FINITE), numbers);
        assert_ok(wf_read(cast(WF_F16, by_float ? cast(WF_F32, array) : array), halves, sizeof halves));
        for (int i = 0; i < 2 * FINITE; i++) {
            uint16_t bits = (uint16_t)(i % FINITE | i / FINITE << 15);
            assert_memory_equal(halves[i], ((uint16_t[]){bits, bits, bits + bits % 2, bits + 1}), sizeof halves[i]);
        }
    }
    assert_values(cast(WF_F64, cast(WF_F16, INTS(2049, 2051))), 2048, 2052);
}

TEST(casts_saturate_wrap_and_round_once)
{
    const wf_dtype all[] = {WF_I8, WF_U8, WF_I16, WF_U16, WF_I32, WF_U32, WF_I64, WF_U64, WF_F16, WF_F32, WF_F64};
    for (int from = 0; from < COUNT(all); from++) {
        for (int to = 0; to < COUNT(all); to++)
            assert_values(cast(WF_F64, cast(all[to], cast(all[from], DOUBLES(0, 1, 127)))), 0, 1, 127);
        assert_values(cast(WF_F64, cast(all[from], cast(WF_BOOL, cast(all[from], DOUBLES(0, 2))))), 0, 1);
    }
    assert_text(cast(WF_I8, DOUBLES(-1.9, 300, -INFINITY, NAN)), "int8_t (4)\n[-1, 127, -128, 0]\n");
    assert_text(cast(WF_U64, ARRAY(float, -3, 1e30F)), "uint64_t (2)\n[0, 18446744073709551615]\n");
    assert_text(cast(WF_U8, INTS(-1, 258)), "uint8_t (2)\n[255, 2]\n");
    assert_text(cast(WF_BOOL, DOUBLES(0, 1e-300, NAN)), "bool (3)\n[false, true, true]\n");
    assert_values(cast(WF_F64, cast(WF_F32, ARRAY(int64_t, (1LL << 60) + (1LL << 36) + 1))), 0x1p60 + 0x1p37);
    assert_values(cast(WF_F64, ARRAY(uint64_t, 1ULL << 63)), 0x1p63);
    assert_text(cast(WF_QUAT, ARRAY(wf_vec4i, {1, 2, 3, 4})), "wf_quat (1)\n[{x: 1, y: 2, z: 3, w: 4}]\n");
}

TEST(a_million_tenths_add_up_the_same_on_every_run)
{
    wf_array *tenths = wf_zeros(ctx, WF_F32, WF_SHAPE(1000000)), *total = ARRAY(float, 0);
    wf_fill_scalar(tenths, 0.1);
    for (int threads = 1; threads <= 5; threads++) {
        wf_set_threads(ctx, threads);
        wf_sum(total, tenths, 0);
        assert_values(cast(WF_F64, total), 100000);
    }
    wf_inclusive_scan(tenths, tenths, 0);
    assert_values(cast(WF_F64, wf_select(tenths, 0, 999999)), 100000);
    wf_array *sum = zeros(1);
    double first, again;
    wf_inner(sum, tenths, tenths, 0);
    wf_read(sum, &first, sizeof first);
    for (int run = 0; run < 10; run++) {
        wf_inner(sum, tenths, tenths, 0);
        assert_ok(wf_read(sum, &again, sizeof again));
        assert_memory_equal(&first, &again, sizeof first);
    }
}

TEST(the_columns_of_a_wide_matrix_add_up)
{
    enum { ROWS = 70, COLUMNS = 2500 };
    static double expected[COLUMNS];
    wf_array *counting = filled(WF_SHAPE(ROWS, COLUMNS), 1), *sums = zeros(COLUMNS);
    wf_exclusive_scan(counting, counting, WF_ALL_AXES);
    for (int c = 0; c < COLUMNS; c++)
        expected[c] = ROWS * (c + COLUMNS * (ROWS - 1) / 2.0);
    for (int threads = 1; threads <= 3; threads++) {
        wf_set_threads(ctx, threads);
        wf_sum(sums, counting, 0);
        assert_array(sums, expected, COLUMNS);
    }
}

TEST(integers_are_exact)
{
    wf_array *big = ARRAY(uint64_t, 1, UINT64_MAX - 3, 2), *result = ARRAY(uint64_t, 0), *counts = INTS(3, -1, 4);
    wf_sum(result, big, 0);
    assert_text(result, "uint64_t (1)\n[18446744073709551615]\n");
    wf_maximum(result, big, 0);
    assert_text(result, "uint64_t (1)\n[18446744073709551612]\n");
    wf_sum(result, ARRAY(bool, true, false, true), 0);
    assert_text(result, "uint64_t (1)\n[2]\n");
    wf_exclusive_scan(counts, counts, 0);
    wf_axpy(counts, -2, INTS(1, 1, 1));
    assert_text(counts, "int32_t (3)\n[-2, 1, 0]\n");
    assert_refused(wf_axpy(counts, 0.5, counts), WF_ERROR_ARGUMENT, "whole factor");
}

TEST(ties_share_and_a_nan_loses)
{
    wf_array *x = marked(DOUBLES(NAN, 5, 5, 1)), *loss = zeros(1);
    wf_tape *tape = wf_tape_begin(ctx, NULL);
    wf_maximum(loss, x, WF_ALL_AXES);
    wf_tape_end(tape);
    wf_fill_scalar(x, 0);
    wf_backward(tape, loss);
    assert_values(loss, 5);
    assert_values(wf_grad(x), 0, 0.5, 0.5, 0);
    wf_write(x, (double[]){1, 2, 3, 9}, 4 * sizeof(double));
    wf_replay(tape);
    wf_backward(tape, loss);
    assert_values(wf_grad(x), 0, 0, 0, 1);
}

TEST(a_zero_gradient_beats_an_infinite_slope)
{
    wf_array *x = marked(DOUBLES(1, 2)), *rows = zeros(2);
    wf_tape *tape = wf_tape_begin(ctx, NULL);
    wf_inner(rows, wf_reshape(x, WF_SHAPE(2, 1)), wf_reshape(DOUBLES(INFINITY, 3), WF_SHAPE(2, 1)), 1);
    wf_tape_end(tape);
    wf_vjp(tape, &(wf_seed){rows, DOUBLES(0, 1)}, 1, false);
    assert_values(wf_grad(x), 0, 3);
}

TEST(axpy_accumulates_through_repeated_indices)
{
    wf_array *x = marked(DOUBLES(1, 2, 4)), *y = zeros(2), *loss = zeros(1);
    wf_tape *tape = wf_tape_begin(ctx, NULL);
    wf_axpy(wf_indexed(y, 0, INTS(1, 0, 1)), 2, x);
    wf_inner(loss, y, DOUBLES(3, 5), 0);
    wf_tape_end(tape);
    wf_backward(tape, loss);
    assert_values(y, 4, 10);
    assert_values(wf_grad(x), 10, 6, 10);
}

typedef struct mixed {
    int32_t id;
    float mass;
    wf_vec2d place;
} mixed;

static const wf_member mixed_members[] = {{"id", WF_I32, 0, 1}, {"mass", WF_F32, 4, 1}, {"place", WF_VEC2D, 8, 1}};
static const wf_type wf_dtype_of_mixed = {"mixed", sizeof(mixed), .member_count = 3, .members = mixed_members};

// Every op is on the tape, so the reference device checks each.
TEST(structs_are_taken_member_by_member)
{
    wf_array *x = marked(ARRAY(mixed, {1, 2, {3, 4}}, {5, 6, {7, -8}})), *factor = marked(DOUBLES(0.5));
    wf_array *y = wf_zeros(ctx, WF_DTYPE(mixed), WF_SHAPE(2)), *least = wf_zeros(ctx, WF_DTYPE(mixed), WF_SHAPE(1));
    wf_array *loss = zeros(1), *column = wf_reshape(wf_field(y, "place"), WF_SHAPE(2, 1));
    wf_tape *tape = wf_tape_begin(ctx, NULL);
    wf_fill_scalar(y, 1.5);
    wf_axpy_array(y, factor, x);
    wf_inclusive_scan(y, y, 0);
    assert_text(y, "mixed (2)\n[{id: 1, mass: 2.5, place: (3, 3.5)}, {id: 2, mass: 7, place: (8, 1)}]\n");
    wf_minimum(least, y, 0);
    assert_text(least, "mixed (1)\n[{id: 1, mass: 2.5, place: (3, 1)}]\n");
    wf_exclusive_scan(y, y, WF_ALL_AXES);
    wf_axpy(y, 0.25, x);
    wf_inner(loss, column, wf_broadcast(wf_field(least, "place"), WF_SHAPE(2, 1)), 0);
    wf_sum(least, y, 0);
    wf_axpy(loss, 3, cast(WF_F64, wf_field(least, "mass")));
    wf_tape_end(tape);
    assert_values(loss, 3 * (0.75 + 4.75) + (1 + 1.5) + 3 * (0.5 + 4));
    assert_ok(wf_gradcheck(tape, loss, NULL, NULL));
}

TEST(refusals_leave_the_target_unchanged)
{
    wf_array *y = DOUBLES(1, 2, 3), *x = DOUBLES(7, 8), *twice = wf_indexed(y, 0, INTS(1, 1));
    assert_refused(wf_copy(y, x), WF_ERROR_ARGUMENT, "the shapes differ: (3) and (2)");
    assert_refused(wf_axpy(y, 1, x), WF_ERROR_ARGUMENT, "the shapes differ");
    assert_refused(wf_cast(y, x), WF_ERROR_ARGUMENT, "'target' must have shape (2), not (3)");
    assert_refused(wf_sum(y, x, 0), WF_ERROR_ARGUMENT, "'result' must have shape (1), not (3)");
    assert_refused(wf_sum(y, x, -1), WF_ERROR_ARGUMENT, "no axis -1");
    assert_refused(wf_inner(y, NULL, x, 0), WF_ERROR_ARGUMENT, "'first' is NULL");
    assert_refused(wf_copy(wf_indexed(y, 0, INTS(0, 3)), x), WF_ERROR_ARGUMENT, "index 3 is out of range");
    assert_refused(wf_copy(twice, x), WF_ERROR_RACE, "duplicate indices");
    assert_refused(wf_inclusive_scan(twice, x, 0), WF_ERROR_RACE, "duplicate indices");
    assert_refused(wf_fill_scalar(wf_broadcast(y, WF_SHAPE(2, 3)), 0), WF_ERROR_ARGUMENT, "broadcast");
    assert_refused(wf_axpy_array(y, x, y), WF_ERROR_ARGUMENT, "one number");
    assert_refused(wf_cast(y, wf_zeros(ctx, WF_VEC3, WF_SHAPE(3))), WF_ERROR_ARGUMENT, "does not convert");
    wf_array *empty = wf_zeros(ctx, WF_F64, WF_SHAPE(3, 0));
    assert_refused(wf_minimum(y, empty, 1), WF_ERROR_ARGUMENT, "no elements");
    assert_values(y, 1, 2, 3);
    wf_sum(y, empty, 1);
    assert_values(y, 0, 0, 0);
}

TEST(printing_is_abridged)
{
    wf_array *counting = filled(WF_SHAPE(100, 10), 1);
    wf_exclusive_scan(counting, counting, WF_ALL_AXES);
    assert_text(wf_slice(counting, 0, 0, 100, 1), "double (100, 10)\n"
                                                  "[[0, 1, 2, ..., 7, 8, 9],\n"
                                                  " [10, 11, 12, ..., 17, 18, 19],\n"
                                                  " [20, 21, 22, ..., 27, 28, 29],\n"
                                                  " ...,\n"
                                                  " [970, 971, 972, ..., 977, 978, 979],\n"
                                                  " [980, 981, 982, ..., 987, 988, 989],\n"
                                                  " [990, 991, 992, ..., 997, 998, 999]]\n");
    assert_text(wf_grad(marked(ARRAY(wf_mat22, {{{1, 2}, {3, 4}}}))), "wf_mat22 (1)\n[((0, 0), (0, 0))]\n");
    assert_text(zeros(0), "double (0)\n[]\n");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        IN_CONTEXT(every_half_widens_exactly),
        IN_CONTEXT(halves_round_to_nearest_even),
        IN_CONTEXT(casts_saturate_wrap_and_round_once),
        IN_CONTEXT(a_million_tenths_add_up_the_same_on_every_run),
        IN_CONTEXT(the_columns_of_a_wide_matrix_add_up),
        IN_CONTEXT(integers_are_exact),
        IN_CONTEXT(ties_share_and_a_nan_loses),
        IN_CONTEXT(a_zero_gradient_beats_an_infinite_slope),
        IN_CONTEXT(axpy_accumulates_through_repeated_indices),
        IN_CONTEXT(structs_are_taken_member_by_member),
        IN_CONTEXT(refusals_leave_the_target_unchanged),
        IN_CONTEXT(printing_is_abridged),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
