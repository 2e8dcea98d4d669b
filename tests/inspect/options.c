// weftc --remarks and --print-adjoint, as a user reads them.
#include "../language/running.h"

#include <string.h>
#include <unistd.h>

static const char source[] =
    "#include <weft/kernel.h>\n"
    "WF_KERNEL void fast(int n, const wf_vec3 *x, float dt, wf_vec3 *v, float u[][n], float *loss) {\n"
    "    int i = wf_tid(0);\n"
    "    wf_vec3 pull = x[i + 1] * x[i].y;\n"
    "    v[i] -= pull * dt;\n"
    "    for (int t = 1; t < n; t++) u[t][i] = dt;\n"
    "    *loss += dt;\n"
    "}\n"
    "WF_KERNEL void slow(const float *x, const int *from, float *y, float *z, int *count) {\n"
    "    int i = wf_tid(0);\n"
    "    float product = x[from[i]];\n"
    "    for (int k = 0; k < from[i]; k++)\n"
    "        product *= x[i];\n"
    "    y[wf_atomic_add(count, 1)] = product;\n"
    "    z[8 * i] = fmodf(product, 2) * 0.1;\n"
    "}\n";

static void remarks_name_the_slow_lines_and_no_others(void **state)
{
    (void)state;
    write_file("k.wf.c", source);
    outcome result = RUN_WEFTC("--remarks", "k.wf.c");
    expect_success(result);
    static const char *const remarks[] = {
        "k.wf.c:11: remark: slow: gathers from 'x'\n",
        "k.wf.c:11: remark: slow: the adjoint scatters to the gradient of 'x'\n",
        "k.wf.c:12: remark: slow: runs this loop until the last",
        "k.wf.c:12: remark: slow: the adjoint stacks 4 bytes for each trip of this loop: product\n",
        "k.wf.c:14: remark: slow: writes 'count' one lane at a time, since the old value is used\n",
        "k.wf.c:14: remark: slow: is checked for races on 'y' while a tape records, on one core, since the index",
        "k.wf.c:15: remark: slow: scatters to 'z', since neighbouring threads are 32 bytes apart\n",
        "k.wf.c:15: remark: slow: calls fmod one lane at a time\n",
        "k.wf.c:15: remark: slow: turns a float into a double"};
    for (size_t k = 0; k < sizeof remarks / sizeof *remarks; k++)
        expect_text(result.output, remarks[k]);
    assert_null(strstr(result.output, "fast:"));
    assert_int_not_equal(access("k.wf.h", F_OK), 0);
}

static void an_adjoint_has_the_users_names(void **state)
{
    (void)state;
    write_file("k.wf.c", source);
    outcome result = RUN_WEFTC("--print-adjoint", "-o", ".", "k.wf.c");
    expect_success(result);
    expect_text(result.output, "const float u[][n], float adj_u[][n]");
    expect_text(result.output, "float adj_pull_z = -adj_v[i].z * dt;");
    expect_text(result.output, "adj_x[i + 1].z += adj_pull_z * x[i].y;");
    assert_int_equal(access("k.wf.h", F_OK), 0);
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(remarks_name_the_slow_lines_and_no_others),
                                       cmocka_unit_test(an_adjoint_has_the_users_names)};
    return cmocka_run_group_tests(tests, enter_folder, remove_folder);
}
