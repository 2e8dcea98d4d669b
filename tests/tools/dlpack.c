// Who owns memory that is shared through DLPack, and what tapes make of it.
#include "fixture.h"

#include <weft/dlpack.h>

static int deletions;

static void count_deletion(DLManagedTensor *tensor)
{
    (void)tensor;
    deletions++;
}

// NOLINTNEXTLINE(readability-non-const-parameter): DLPack has no const
static DLManagedTensor tensor_of(void *data, int rank, int64_t *extents, int64_t *strides)
{
    deletions = 0;
    return (DLManagedTensor){{data, {kDLCPU, 0}, rank, {kDLFloat, 64, 1}, extents, strides, 0}, NULL, count_deletion};
}

TEST(an_import_is_deleted_after_its_last_view)
{
    double memory[] = {0, 1, 2, 3};
    DLManagedTensor tensor = tensor_of(memory, 1, (int64_t[]){2}, (int64_t[]){-2});
    tensor.dl_tensor.byte_offset = 3 * sizeof(double);
    wf_array *x = wf_from_dlpack(ctx, NULL, &tensor), *first = wf_slice(x, 0, 0, 1, 1);
    assert_values(x, 3, 1);
    wf_release(x);
    wf_fill_scalar(first, 7);
    assert_int_equal(deletions, 0);
    wf_release(first);
    assert_true(deletions == 1 && memory[3] == 7);

    tensor = tensor_of(NULL, 2, (int64_t[]){0, 3}, NULL);
    assert_ptr_equal(wf_array_dtype(wf_from_dlpack(ctx, WF_VEC3D, &tensor)), WF_VEC3D);
    assert_int_equal(deletions, 1);
}

TEST(a_refused_import_stays_the_callers)
{
    double memory[6];
    int64_t extents[] = {2, 3, 1, 1, 1};
    DLManagedTensor tensor = tensor_of(memory, 2, extents, (int64_t[]){1, 2});
    assert_refused(wf_from_dlpack(ctx, WF_F32, &tensor), WF_ERROR_ARGUMENT, "holds double, not float");
    assert_refused(wf_from_dlpack(ctx, WF_VEC3D, &tensor), WF_ERROR_ARGUMENT, "packed axes (3)");
    tensor.dl_tensor.strides[1] = INT64_MAX;
    assert_refused(wf_from_dlpack(ctx, NULL, &tensor), WF_ERROR_ARGUMENT, "overflows");
    tensor.dl_tensor.ndim = 5;
    assert_refused(wf_from_dlpack(ctx, NULL, &tensor), WF_ERROR_ARGUMENT, "5 axes");
    tensor.dl_tensor.dtype.code = kDLComplex;
    assert_refused(wf_from_dlpack(ctx, NULL, &tensor), WF_ERROR_ARGUMENT, "no scalar");
    tensor.dl_tensor.device = (DLDevice){kDLCUDA, 7};
    assert_refused(wf_from_dlpack(ctx, NULL, &tensor), WF_ERROR_ARGUMENT, "cuda:7");
    assert_refused(wf_from_dlpack(ctx, NULL, NULL), WF_ERROR_ARGUMENT, "NULL");
    assert_int_equal(deletions, 0);
}

// Another context of the same device stands for the other library.
TEST(an_export_stays_in_place_and_keeps_tapes_right)
{
    wf_array *x = marked(DOUBLES(1, 2));
    wf_tape *before = wf_tape_begin(ctx, NULL);
    wf_array *loss = dot_of(x, x);
    wf_tape_end(before);
    wf_context *other = wf_context_create(NULL);
    DLManagedTensor *tensor = wf_to_dlpack(x);
    assert_int_equal(tensor->dl_tensor.device.device_type, on_gpu() ? kDLCUDA : kDLCPU);
    wf_array *seen = wf_from_dlpack(other, NULL, tensor),
             *slopes = wf_from_dlpack(other, NULL, wf_to_dlpack(wf_grad(x)));
    wf_fill_scalar(seen, 3);
    wf_sync(other);
    assert_ok(wf_backward(before, loss));
    assert_values(slopes, 2, 4);

    wf_tape *during = wf_tape_begin(ctx, NULL);
    multiply_by(ctx, WF_SHAPE(2), x, x);
    loss = sum_of(x);
    wf_tape_end(during);
    assert_ok(wf_backward(during, loss));
    assert_values(seen, 9, 9);
    assert_values(slopes, 6, 6);
    assert_refused(wf_context_move(ctx, "cpu"), WF_ERROR_ARGUMENT, "wf_to_dlpack");

    wf_context_destroy(other);
    wf_fill_scalar(x, 5);
    wf_context_move(ctx, NULL);
    wf_replay(during);
    wf_backward(during, loss);
    assert_values(wf_grad(x), 10, 10);
}

TEST(an_export_outlasts_its_context)
{
    wf_context *other = wf_context_create(NULL);
    DLManagedTensor *tensor = wf_to_dlpack(wf_from_host(other, WF_VEC2D, WF_SHAPE(2), (double[]){1, 2, 3, 4}));
    wf_context_destroy(other);
    assert_values(wf_transposed(wf_from_dlpack(ctx, NULL, tensor), 0, 1), 1, 3, 2, 4);
}

TEST(returned_exports_give_their_memory_back)
{
    wf_context_trim(ctx);
    size_t before = wf_context_memory(ctx).used_bytes, size = (size_t)1 << 16;
    for (int round = 0; round < 20; round++) {
        wf_array *array = wf_zeros(ctx, WF_U8, WF_SHAPE((int64_t)size));
        DLManagedTensor *tensor = wf_to_dlpack(array);
        wf_release(array);
        tensor->deleter(tensor);
    }
    assert_true(wf_context_memory(ctx).used_bytes < before + 2 * size);
    wf_context_trim(ctx);
    assert_true(wf_context_memory(ctx).used_bytes < before + size);
}

TEST(what_has_no_strides_is_refused)
{
    assert_refused(wf_to_dlpack(wf_indexed(zeros(2), 0, INTS(1, 0))), WF_ERROR_ARGUMENT, "no strides");
    assert_refused(wf_to_dlpack(wf_zeros(ctx, WF_DTYPE(body), WF_SHAPE(1))), WF_ERROR_ARGUMENT, "wf_field");
    wf_tape_begin(ctx, NULL);
    assert_refused(wf_to_dlpack(zeros(1)), WF_ERROR_TAPE, "recording");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        IN_CONTEXT(an_import_is_deleted_after_its_last_view),       IN_CONTEXT(a_refused_import_stays_the_callers),
        IN_CONTEXT(an_export_stays_in_place_and_keeps_tapes_right), IN_CONTEXT(an_export_outlasts_its_context),
        IN_CONTEXT(returned_exports_give_their_memory_back),        IN_CONTEXT(what_has_no_strides_is_refused)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
