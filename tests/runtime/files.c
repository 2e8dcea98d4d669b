// NumPy files: those that NumPy writes, damaged ones, and saving.
#include "fixture.h"

#include <signal.h>
#include <stdio.h>
#include <sys/resource.h>
#include <unistd.h>

#define PATH "runtime é file.npy"
#define HEADER(type, order, shape) "{'descr': " type ", 'fortran_order': " order ", 'shape': " shape ", }"

static const double six[] = {1, 2, 3, 4, 5, 6};

static void write_bytes(const void *bytes, size_t size)
{
    FILE *file = fopen(PATH, "wb");
    assert_true(file && fwrite(bytes, 1, size, file) == size && fclose(file) == 0);
}

// Returns the file's size.
static size_t compose(char *bytes, int version, const char *header, const void *data, size_t size)
{
    size_t start = version == 1 ? 10 : 12;
    uint32_t length = (uint32_t)((start + strlen(header) + 64) / 64 * 64 - start);
    sprintf(bytes, "\x93NUMPY%c", version);
    memcpy(bytes + 8, &length, sizeof length);
    sprintf(bytes + start, "%-*s\n", (int)length - 1, header);
    memcpy(bytes + start + length, data, size);
    return start + length + size;
}

static wf_array *load(wf_dtype dtype, int version, const char *header, const void *data, size_t size)
{
    char bytes[1024];
    write_bytes(bytes, compose(bytes, version, header, data, size));
    wf_array *array = wf_load_npy(ctx, dtype, PATH);
    remove(PATH);
    return array;
}

static void assert_saved_as(wf_array *array, const char *header, const void *data, size_t size)
{
    char expected[1024], found[1024];
    if (array)
        assert_ok(wf_save_npy(array, PATH));
    FILE *file = fopen(PATH, "rb");
    size_t length = file ? fread(found, 1, sizeof found, file) : 0;
    assert_true(file && fclose(file) == 0);
    assert_int_equal(length, compose(expected, 1, header, data, size));
    assert_memory_equal(found, expected, length);
}

TEST(every_version_order_and_byte_order_loads)
{
    for (int version = 1; version <= 3; version++)
        assert_array(load(WF_F64, version, HEADER("'<f8'", "False", "(2, 3)"), six, sizeof six), six, 6);
    assert_values(load(NULL, 1, HEADER("'<f8'", "True", "(2, 3)"), six, sizeof six), 1, 3, 5, 2, 4, 6);
    assert_values(wf_field(load(WF_VEC3D, 1, HEADER("'<f8'", "True", "(2, 3)"), six, sizeof six), "y"), 3, 4);
    assert_values(load(WF_F64, 1, HEADER("'>f8'", "False", "()"), "\x40\x09\0\0\0\0\0\0", 8), 3.125);
    assert_values(load(WF_F64, 1, "{\"shape\":(2L,),\"fortran_order\":False,\"descr\":\"<f8\"}", six, 16), 1, 2);
    assert_int_equal(wf_array_count(load(WF_MAT22D, 1, HEADER("'<f8'", "False", "(2, 2)"), six, 32)), 1);
    assert_int_equal(wf_array_shape(load(WF_I32, 1, HEADER("'<i4'", "True", "(0, 5)"), "", 0)).extent[1], 5);
}

TEST(wrong_and_lying_files_are_named)
{
    assert_refused(load(WF_F32, 1, HEADER("'<f8'", "False", "(6,)"), six, 48), WF_ERROR_FILE,
                   "holds double, not float");
    assert_refused(load(WF_VEC2D, 1, HEADER("'<f8'", "False", "(2, 3)"), six, 48), WF_ERROR_FILE, "(2) of a wf_vec2d");
    assert_refused(load(NULL, 1, HEADER("'<f8'", "False", "(6000000000,)"), six, 48), WF_ERROR_FILE, "truncated");
    assert_refused(load(NULL, 1, HEADER("'<f8'", "False", "(5,)"), six, 48), WF_ERROR_FILE, "too long");
    assert_refused(load(NULL, 1, HEADER("'<f8'", "False", "(99999999999999999999,)"), six, 48), WF_ERROR_FILE,
                   "overflows");
    assert_refused(load(NULL, 1, HEADER("'<f8'", "False", "(-6,)"), six, 48), WF_ERROR_FILE, "malformed");
    assert_refused(load(NULL, 1, HEADER("'<f8'", "False", "(1, 1, 1, 1, 6)"), six, 48), WF_ERROR_FILE, "5 axes");
    assert_refused(load(NULL, 1, HEADER("'<c16'", "False", "(3,)"), six, 48), WF_ERROR_FILE, "its type is not");
    assert_refused(load(NULL, 4, HEADER("'<f8'", "False", "(6,)"), six, 48), WF_ERROR_FILE, "version is 4");
    assert_refused(wf_load_npy(ctx, NULL, "absent.npy"), WF_ERROR_FILE, "'absent.npy': No such file");
}

TEST(damaged_files_give_an_array_or_an_error)
{
    uint64_t seed = 1;
    int refusals = 0;
    for (int trial = 0; trial < 2000; trial++) {
        char bytes[1024];
        int size = (int)compose(bytes, 1 + trial % 3, HEADER("'<f8'", "True", "(1, 2, 3)"), six, sizeof six);
        for (int changes = trial % 4; changes > 0; changes--)
            bytes[random_below(&seed, 80)] =
                (char)(trial % 5 ? "[]()'{},:09 >L"[random_below(&seed, 15)] : random_below(&seed, 256));
        write_bytes(bytes, (size_t)(trial % 7 ? size : random_below(&seed, size)));
        wf_array *array = wf_load_npy(ctx, trial % 2 ? NULL : WF_VEC3D, PATH);
        assert_refused(wf_release(array), array ? WF_OK : WF_ERROR_FILE, array ? "" : PATH);
        refusals += !array;
    }
    remove(PATH);
    assert_in_range(refusals, 1000, 1900);
}

TEST(saved_files_are_as_numpy_writes_them)
{
    wf_array *a = wf_from_host(ctx, WF_F64, WF_SHAPE(2, 3), six);
    assert_saved_as(wf_transposed(a, 0, 1), HEADER("'<f8'", "False", "(3, 2)"), (double[]){1, 4, 2, 5, 3, 6}, 48);
    assert_saved_as(wf_from_host(ctx, WF_QUATD, WF_SHAPE(1), six), HEADER("'<f8'", "False", "(1, 4)"), six, 32);
    assert_saved_as(wf_from_host(ctx, WF_BOOL, WF_SHAPE(2), "\1"), HEADER("'|b1'", "False", "(2,)"), "\1", 2);

    static const body element = {1, 2, {3, 4, 5}, {6, 7}};
    assert_saved_as(
        wf_from_host(ctx, WF_DTYPE(body), WF_SHAPE(1), &element),
        HEADER(
            "[('id', '<i4'), ('', '|V4'), ('mass', '<f8'), ('place', '<f4', (3,)), ('pair', '<f4', (2,)), ('', '|V4')]",
            "False", "(1,)"),
        &element, sizeof element);
    assert_values(wf_field(wf_load_npy(ctx, WF_DTYPE(body), PATH), "mass"), 2);
    assert_refused(wf_load_npy(ctx, WF_F64, PATH), WF_ERROR_FILE, "its fields");
    remove(PATH);
}

TEST(a_failed_save_leaves_the_old_file_whole)
{
    struct rlimit limit;
    assert_ok(wf_save_npy(DOUBLES(1), PATH));
    signal(SIGXFSZ, SIG_IGN);
    getrlimit(RLIMIT_FSIZE, &limit);
    setrlimit(RLIMIT_FSIZE, &(struct rlimit){1000, limit.rlim_max});
    wf_save_npy(zeros(1000), PATH);
    setrlimit(RLIMIT_FSIZE, &limit);
    assert_refused(0, WF_ERROR_FILE, "File too large");
    assert_saved_as(NULL, HEADER("'<f8'", "False", "(1,)"), six, 8);
    assert_refused(wf_save_npy(zeros(1), "absent/file.npy"), WF_ERROR_FILE, "No such file");
    remove(PATH);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        IN_CONTEXT(every_version_order_and_byte_order_loads), IN_CONTEXT(wrong_and_lying_files_are_named),
        IN_CONTEXT(damaged_files_give_an_array_or_an_error),  IN_CONTEXT(saved_files_are_as_numpy_writes_them),
        IN_CONTEXT(a_failed_save_leaves_the_old_file_whole),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
