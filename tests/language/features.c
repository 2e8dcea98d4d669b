// Vectors, structs in arrays, halves, custom adjoints and run-time checks.
#include "comparing.h"
#include "features.wf.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static int open_context(void **state)
{
    *state = wf_context_create(NULL);
    wf_set_error_handler(*state, NULL, NULL);
    return 0;
}

static int close_context(void **state)
{
    wf_context_destroy(*state);
    return 0;
}

static void vector_operators(void **state)
{
    wf_array *finished = wf_zeros(*state, WF_I32, WF_SHAPE(1));
    vectors(*state, WF_SHAPE(1), 0, finished);
    int flag = 0;
    wf_read(finished, &flag, sizeof flag);
    expect_no_error(*state);
    assert_int_equal(flag, 1);
}

static void structs_in_arrays(void **state)
{
    enum { COUNT = 19 };
    particle given[COUNT], taken[COUNT], slopes[COUNT];
    for (int i = 0; i < COUNT; i++)
        given[i] = (particle){
            i % 4 == 1, {(float)i, 1, 2}, {{1, 2, {3, 4, 5}}, {6, 7, {8, 9, 10}}}, (int16_t)-i, {{{0, 3}, {5, 0}}}};
    wf_array *before = wf_from_host(*state, WF_DTYPE(particle), WF_SHAPE(COUNT), given);
    wf_array *after = wf_zeros(*state, WF_DTYPE(particle), WF_SHAPE(COUNT));
    wf_array *total = wf_zeros(*state, WF_F32, WF_SHAPE(1));
    wf_require_grad(before);
    wf_tape *tape = wf_tape_begin(*state, NULL);
    age_particles(*state, WF_SHAPE(COUNT), (material){200, 0, {0, 0, -2}}, before, after, total);
    wf_tape_end(tape);
    wf_backward(tape, total);
    wf_read(after, taken, sizeof taken);
    wf_read(wf_grad(before), slopes, sizeof slopes);
    expect_no_error(*state);
    for (int i = 0; i < COUNT; i++) {
        const material *used = &given[i].materials[i / 2 % 2], *by_used = &slopes[i].materials[i / 2 % 2];
        bool is_free = given[i].is_free;
        assert_true(taken[i].is_free == is_free && taken[i].age == 200 + (int)sizeof(particle) - i);
        assert_true(taken[i].position.y == (is_free ? 3 : 1) && taken[i].shape.m[1][0] == 5);
        assert_true(taken[i].position.z == used->stiffness * used->weights[i % 3] && taken[i].materials[1].kind == 6);
        assert_true(taken[i].materials[i % 2].weights[i % 3] == -2 * given[i].materials[i % 2].weights[i % 3]);
        assert_true(slopes[i].position.x == (is_free ? 3 : 1) && slopes[i].shape.m[0][1] == (float)(is_free * i));
        assert_true(by_used->stiffness == used->weights[i % 3] && by_used->weights[i % 3] == used->stiffness);
        assert_true(by_used->weights[(i + 1) % 3] == 0 && slopes[i].position.z == 0);
    }
}

static void atomics_on_components(void **state)
{
    wf_array *x = wf_from_host(*state, WF_F32, WF_SHAPE(7), (float[]){1, 20, 3, 4, 5, 6, 7});
    wf_array *sums = wf_zeros(*state, WF_VEC3, WF_SHAPE(2)), *largest = wf_zeros(*state, WF_MAT22, WF_SHAPE(1));
    wf_array *counts = wf_zeros(*state, WF_I32, WF_SHAPE(2));
    components(*state, WF_SHAPE(7), x, sums, largest, counts);
    float summed[6], kept[4];
    int counted[2];
    wf_read(sums, summed, sizeof summed);
    wf_read(largest, kept, sizeof kept);
    wf_read(counts, counted, sizeof counted);
    expect_no_error(*state);
    assert_memory_equal(summed, ((float[]){12, 25, 9, -46, -7, 0}), sizeof summed);
    assert_memory_equal(kept, ((float[]){5, 20, 7, 4}), sizeof kept);
    assert_memory_equal(counted, ((int[]){4, 3}), sizeof counted);
}

static void halves_round_to_even(void **state)
{
    wf_array *x = wf_from_host(*state, WF_F32, WF_SHAPE(3), (float[]){2049, 2051, 40000});
    wf_array *stored = wf_zeros(*state, WF_F16, WF_SHAPE(3)), *y = wf_zeros(*state, WF_F32, WF_SHAPE(3));
    halves(*state, WF_SHAPE(3), x, (wf_half){0x4000}, stored, y);
    uint16_t bits[3];
    float widened[3];
    wf_read(stored, bits, sizeof bits);
    wf_read(y, widened, sizeof widened);
    expect_no_error(*state);
    assert_memory_equal(bits, ((uint16_t[]){0x6C00, 0x6C02, 0x7C00}), sizeof bits);
    assert_memory_equal(widened, ((float[]){2048.5F, 2052.5F, 40000.5F}), sizeof widened);
}

static void a_custom_adjoint_replaces_the_derived_one(void **state)
{
    wf_array *v = wf_from_host(*state, WF_VEC2, WF_SHAPE(1), &(wf_vec2){0.75F, 0.5F});
    wf_array *loss = wf_zeros(*state, WF_F32, WF_SHAPE(1));
    wf_require_grad(v);
    wf_tape *tape = wf_tape_begin(*state, NULL);
    quantized(*state, WF_SHAPE(1), v, 2, loss);
    wf_tape_end(tape);
    wf_backward(tape, loss);
    float value;
    wf_vec2 gradient;
    wf_read(loss, &value, sizeof value);
    wf_read(wf_grad(v), &gradient, sizeof gradient);
    expect_no_error(*state);
    // The steps are 1 and 6, and trip k adds 2 step k^2 (y, x).
    assert_true(value == 3.5F && gradient.x == 50 * 0.5F && gradient.y == 50 * 0.75F);
}

static void faults_name_their_cause(void **state)
{
    static const char *const messages[][3] = {
        {"assertion failed: i != 3 && \"why\""},
        {"wf_expect_eq failed", "11", "10"},
        {"wf_expect_near failed in component 1", "1.5"},
        {"local", "index 3"},
        {"index -1"},
        {"null pointer"},
        {"other", "index 1"},
        {"division by zero"},
        {"'only_if_positive' ended without returning a value"},
        {"an extent that 'table' does not have", "6", "5"},
        {"table", "index 5"},
        {"do not point into the same array"},
    };
    wf_array *table = wf_zeros(*state, WF_F32, WF_SHAPE(2, 5));
    for (int fault = 0; fault < (int)(sizeof messages / sizeof *messages); fault++) {
        wf_array *out = wf_zeros(*state, WF_F32, WF_SHAPE(5));
        faults(*state, WF_SHAPE(3), fault, 2, 5, table, out);
        expect_no_error(*state);
        faults(*state, WF_SHAPE(5), fault, 2, 5, table, out);
        assert_int_equal(wf_sync(*state), WF_ERROR_KERNEL);
        const char *message = wf_error(*state);
        for (int k = 0; k < 3 && messages[fault][k]; k++)
            if (!strstr(message, messages[fault][k]) || !strstr(message, "features.wf.c:"))
                fail_msg("fault %d: %s", fault, message);
        wf_clear_error(*state);
    }
}

int main(void)
{
#define TEST(name) cmocka_unit_test_setup_teardown(name, open_context, close_context)
    const struct CMUnitTest tests[] = {
        TEST(vector_operators),
        TEST(structs_in_arrays),
        TEST(atomics_on_components),
        TEST(halves_round_to_even),
        TEST(a_custom_adjoint_replaces_the_derived_one),
        TEST(faults_name_their_cause),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
