// Arrays and views, without a tape.
#include "fixture.h"

#include <sys/mman.h>

static wf_array *counting(wf_shape shape)
{
    wf_array *array = wf_zeros(ctx, WF_F64, shape);
    double *values = wf_map(array);
    for (int64_t i = 0; i < wf_array_count(array); i++)
        values[i] = (double)i;
    wf_unmap(array);
    return array;
}

TEST(shapes_and_dtypes_are_as_given)
{
    wf_array *a = wf_zeros(ctx, WF_VEC3, WF_SHAPE(2, 3, 4, 5));
    assert_int_equal(wf_array_count(a), 120);
    assert_int_equal(wf_array_shape(a).rank, 4);
    assert_int_equal(wf_array_shape(a).extent[2], 4);
    assert_int_equal(wf_array_dtype(a)->size, 12);
    assert_string_equal(WF_BOOL->name, "bool");
    assert_int_equal(WF_TRANSFORM->size, 28);
    assert_values(zeros(3), 0, 0, 0);
}

TEST(empty_arrays_and_grids_are_legal)
{
    wf_array *empty = wf_from_host(ctx, WF_F64, WF_SHAPE(0), NULL), *y = DOUBLES(4);
    wf_fill(empty, &(double){1});
    wf_copy(empty, wf_slice(y, 0, 1, 1, 1));
    dot(ctx, WF_SHAPE(0), empty, empty, y);
    wf_read(wf_reshape(empty, WF_SHAPE(3, 0)), NULL, 0);
    assert_values(y, 4);
}

TEST(slices_transposes_and_reshapes)
{
    wf_array *a = counting(WF_SHAPE(3, 4));
    assert_values(wf_slice(a, 1, 3, -1, -2), 3, 1, 7, 5, 11, 9);
    assert_values(wf_select(wf_transposed(a, 0, 1), 0, 2), 2, 6, 10);
    assert_values(wf_reshape(wf_slice(a, 1, 0, 4, 2), WF_SHAPE(2, 1, 3)), 0, 2, 4, 6, 8, 10);
    assert_values(wf_select(wf_reshape(wf_slice(a, 0, 0, 3, 2), WF_SHAPE(2, 2, 2)), 1, 1), 2, 3, 10, 11);
    assert_values(wf_broadcast(wf_slice(wf_select(a, 0, 1), 0, 0, 2, 1), WF_SHAPE(2, 2)), 4, 5, 4, 5);
    assert_values(wf_slice(a, 0, 1, 3, INT64_MAX), 4, 5, 6, 7);
    assert_refused(wf_reshape(wf_transposed(a, 0, 1), WF_SHAPE(12)), WF_ERROR_ARGUMENT, "copy it");
    assert_refused(wf_reshape(a, WF_SHAPE(5)), WF_ERROR_ARGUMENT, "does not hold 12");
    assert_refused(wf_slice(a, 1, 0, 5, 1), WF_ERROR_ARGUMENT, "out of range");
    assert_refused(wf_slice(a, 1, 4, 0, -1), WF_ERROR_ARGUMENT, "out of range");
    assert_refused(wf_slice(a, 2, 0, 1, 1), WF_ERROR_ARGUMENT, "no axis 2");
    assert_refused(wf_slice(a, 0, 0, 1, 0), WF_ERROR_ARGUMENT, "step is 0");
    assert_refused(wf_broadcast(a, WF_SHAPE(3, 8)), WF_ERROR_ARGUMENT, "cannot be repeated");
    assert_refused(wf_zero(wf_broadcast(a, WF_SHAPE(2, 3, 4))), WF_ERROR_ARGUMENT, "broadcast");
}

TEST(indexed_views_read_and_write_through_their_indices)
{
    wf_array *a = counting(WF_SHAPE(10)), *b = zeros(4), *indices = INTS(4, 1);
    wf_array *source = wf_indexed(wf_slice(a, 0, 1, 10, 2), 0, indices);
    wf_zero(indices);
    wf_copy(wf_indexed(b, 0, INTS(0, 2)), source);
    assert_values(b, 9, 0, 3, 0);
    assert_refused(wf_copy(wf_indexed(b, 0, INTS(1, 1)), source), WF_ERROR_RACE, "duplicate");
    assert_refused(wf_copy(wf_indexed(b, 0, INTS(1, -1)), source), WF_ERROR_ARGUMENT, "index -1 is out of range");
    assert_refused(wf_indexed(b, 0, a), WF_ERROR_ARGUMENT, "integers");
    assert_values(b, 9, 0, 3, 0);

    wf_array *rows = wf_indexed(counting(WF_SHAPE(3, 3)), 0, wf_from_host(ctx, WF_U8, WF_SHAPE(2), (uint8_t[]){2, 0}));
    wf_array *both = wf_indexed(rows, 1, wf_from_host(ctx, WF_I64, WF_SHAPE(2), (int64_t[]){1, 0}));
    wf_array *reversed = wf_slice(both, 0, 1, -1, -1);
    wf_release(rows);
    wf_release(both);
    assert_values(reversed, 1, 0, 7, 6);
}

TEST(fields_and_components)
{
    body element = {1, 2, {3, 4, 5}, {6, 7}}, found[3];
    wf_array *bodies = wf_zeros(ctx, WF_DTYPE(body), WF_SHAPE(3));
    wf_fill(bodies, &element);
    wf_write(wf_field(wf_field(bodies, "place"), "z"), (float[]){8, 9, 10}, 3 * sizeof(float));
    wf_zero(wf_select(wf_field(bodies, "pair"), 1, 0));
    assert_ok(wf_read(bodies, found, sizeof found));
    assert_true(found[2].id == 1 && found[2].place.y == 4 && found[2].place.z == 10 && found[1].pair[0] == 0 &&
                found[1].pair[1] == 7);
    assert_refused(wf_field(bodies, "speed"), WF_ERROR_ARGUMENT, "no member 'speed'");
    assert_refused(wf_field(wf_field(bodies, "place"), "w"), WF_ERROR_ARGUMENT, "no member 'w'");
}

TEST(large_transfers_agree_on_any_number_of_threads)
{
    enum { ROWS = 401, COLUMNS = 333 };
    static double expected[COLUMNS][ROWS];
    for (int i = 0; i < ROWS; i++)
        for (int j = 0; j < COLUMNS; j++)
            expected[j][i] = j == 0 ? i * COLUMNS : j < 300 ? 0.5 : i * COLUMNS + j;
    for (int threads = 1; threads < 8; threads += 3) {
        wf_set_threads(ctx, threads);
        wf_array *target = wf_zeros(ctx, WF_F64, WF_SHAPE(COLUMNS, ROWS));
        wf_copy(target, wf_transposed(counting(WF_SHAPE(ROWS, COLUMNS)), 0, 1));
        wf_fill(wf_slice(target, 0, 1, 300, 1), &(double){0.5});
        assert_array(target, expected[0], wf_array_count(target));
    }
}

// Only the pages that are touched take memory.
TEST(offsets_pass_four_gigabytes)
{
    const int64_t stride = (int64_t)5 << 30;
    skip_if_gpu_lacks(2 * stride);
    char *memory =
        mmap(NULL, (size_t)stride + 8, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    assert_true(memory != MAP_FAILED);
    wf_array *bytes = wf_wrap(ctx, WF_U8, WF_SHAPE(stride + 8), memory, NULL),
             *ends = wf_slice(bytes, 0, 1, stride + 8, stride);
    assert_ok(wf_write(ends, "ab", 2));
    assert_true(memory[1] == 'a' && memory[stride + 1] == 'b');
    wf_release(ends);
    wf_release(bytes);
    munmap(memory, (size_t)stride + 8);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        IN_CONTEXT(shapes_and_dtypes_are_as_given), IN_CONTEXT(empty_arrays_and_grids_are_legal),
        IN_CONTEXT(slices_transposes_and_reshapes), IN_CONTEXT(indexed_views_read_and_write_through_their_indices),
        IN_CONTEXT(fields_and_components),          IN_CONTEXT(large_transfers_agree_on_any_number_of_threads),
        IN_CONTEXT(offsets_pass_four_gigabytes),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
