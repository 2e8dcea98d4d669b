// Kernel files as users save them, and the header and the depfile that weftc writes.
#include "running.h"

#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

static const char *const plain_lines[] = {"#include <weft/kernel.h>",
                                          "#define HALF(x) \\",
                                          "    ((x) / 2) // café",
                                          "WF_KERNEL void k(int n, wf_vec3 a[n])",
                                          "{",
                                          "    for (int j = 0;",
                                          "         ; j++)",
                                          "        if (j == n) { a[wf_tid(0)].",
                                          "            y = HALF(j); break; }"};

static void write_lines(const char *path, const char *start, const char *ending, const char *last)
{
    FILE *file = create_file(path);
    fputs(start, file);
    for (size_t k = 0; k < sizeof plain_lines / sizeof *plain_lines; k++)
        fprintf(file, "%s%s", plain_lines[k], ending);
    fputs(last, file);
    fclose(file);
}

static void line_endings_and_marks_change_nothing(void **state)
{
    (void)state;
    write_lines("k.wf.c", "", "\n", "}\n");
    outcome plain = RUN_WEFTC("--dump=source", "k.wf.c");
    expect_success(plain);
    expect_text(plain.output, "line 8");
    write_lines("k.wf.c", "\xEF\xBB\xBF", "\r\n", "}");
    outcome windows = RUN_WEFTC("--dump=source", "k.wf.c");
    expect_success(windows);
    assert_string_equal(windows.output, plain.output);
}

static void an_error_shows_the_line_of_an_odd_file(void **state)
{
    (void)state;
    assert_int_equal(mkdir("mes é\\tudes", 0700), 0);
    write_lines("mes é\\tudes/à b.wf.c", "\xEF\xBB\xBF", "\r\n", "\tfloat é = 1;  goto end; end:; }\r\n");
    outcome result = RUN_WEFTC("mes é\\tudes/à b.wf.c");
    assert_string_equal(result.output, "mes é\\tudes/à b.wf.c:10:17: error: goto is not part of the kernel language\n"
                                       "\tfloat é = 1;  goto end; end:; }\n"
                                       "\t              ^\n");
}

static void an_error_in_a_header_points_there(void **state)
{
    (void)state;
    write_file("helper.h", "static float f(float x)\n{\n    return tgammaf(x);\n}\n");
    write_file("k.wf.c",
               "#include <weft/kernel.h>\n#include \"helper.h\"\nWF_KERNEL void k(float *a) { *a = f(1); }\n");
    expect_refusal(RUN_WEFTC("k.wf.c"), "helper.h:3:12: error: 'tgammaf'");
}

static void missing_things_are_named(void **state)
{
    (void)state;
    expect_refusal(RUN_WEFTC("absent.wf.c"), "absent.wf.c");
    write_file("k.wf.c", "#include \"absent.h\"\n");
    expect_refusal(RUN_WEFTC("k.wf.c"), "k.wf.c:1:10: fatal error: 'absent.h' file not found");
    write_file("k.wf.c", "");
    expect_refusal(RUN_WEFTC("k.wf.c"), "has no kernel");
}

static void the_depfile_lists_the_headers(void **state)
{
    (void)state;
    write_file("two words.h", "#define GAIN (FACTOR * 2)\n");
    write_file("k.wf.c",
               "#include <weft/kernel.h>\n#include \"two words.h\"\nWF_KERNEL void k(float *a) { *a = GAIN; }\n");
    outcome result = RUN_WEFTC("-D", "FACTOR=21", "--depfile", "k.d", "--dump=source", "k.wf.c");
    expect_success(result);
    expect_text(result.output, " 42 ");
    char *text = read_file("k.d");
    expect_text(text, "k.wf.h:");
    expect_text(text, "two\\ words.h");
    expect_text(text, "weft/kernel/real.h");
    free(text);
}

static void expect_host_compiles(const char *program)
{
    write_file("host.c", program);
#define STRICTLY "-Wall", "-Wextra", "-pedantic", "-Werror", "-fsyntax-only", "-I", WEFT_HEADERS, "host.c"
    expect_success(RUN(HOST_COMPILER, "-std=c11", STRICTLY));
    expect_success(RUN(WEFT_CLANG, "-xc++", "-std=c++11", STRICTLY));
}

static void the_header_serves_c_and_cpp(void **state)
{
    (void)state;
    assert_int_equal(mkdir("dé claré", 0700), 0);
    write_file("dé claré/shared.h", "#pragma once\n#include <weft/types.h>\n"
                                    "typedef struct { wf_vec3 p; bool on; double mass; } body;\n");
    write_file("inner.h", "#include <weft/kernel.h>\nstruct link { int16_t ends[2][3]; wf_half rest; };\n"
                          "static wf_vec3 twice(wf_vec3 v) { return v * 2; }\n");
    write_file("first.wf.c",
               "#include \"inner.h\"\n#include \"dé claré/shared.h\"\n"
               "typedef struct scene { body bodies[2]; struct link joint; wf_transform t; } world, also;\n"
               "enum mode { SLOW, FAST };\n"
               "WF_KERNEL void nothing(void) {}\n"
               "WF_KERNEL void odd(int class, char new, enum mode context, wf_mat22d grid, int values,\n"
               "                   int wf_launch_grid, world odd, body *arrays, also *this) {}\n");
    write_file("second one.wf.c", "#include \"inner.h\"\nWF_KERNEL void other(struct link *links) {}\n");
    expect_success(RUN_WEFTC("first.wf.c"));
    expect_success(RUN_WEFTC("second one.wf.c"));
    expect_host_compiles("#include \"dé claré/shared.h\"\n#include \"first.wf.h\"\n#include \"first.wf.h\"\n"
                         "#include \"second one.wf.h\"\n"
                         "static_assert(sizeof(body) == 24 && sizeof(struct scene) == 96, \"\");\n"
                         "wf_dtype dtypes[] = {WF_DTYPE(body), WF_DTYPE(link), WF_DTYPE(world), WF_DTYPE(also)};\n"
                         "wf_status go(wf_context *c, wf_array *a, wf_mat22d m, world w)\n"
                         "{ return odd(c, WF_SHAPE(1), 1, 2, 0, m, 3, 4, w, a, a); }\n");
}

static void another_layout_on_the_host_stops_the_build(void **state)
{
    (void)state;
    write_file("pair.h", "#pragma once\n#pragma pack(1)\ntypedef struct { char c; int i; } pair;\n#pragma pack()\n");
    write_file("k.wf.c", "#include <weft/kernel.h>\n#include \"pair.h\"\nWF_KERNEL void k(pair *a) {}\n");
    expect_success(RUN_WEFTC("k.wf.c"));
    expect_refusal(RUN(HOST_COMPILER, "-fsyntax-only", "-I", WEFT_HEADERS, "-xc", "k.wf.h"), "pair has another layout");
}

static void the_library_gives_no_warnings(void **state)
{
    (void)state;
    write_file("k.wf.c", "#include <weft/kernel.h>\nWF_KERNEL void k(float *a) { wf_atomic_add(a, 1); }\n");
    expect_success(RUN(WEFT_CLANG, "-fenable-matrix", "-Wall", "-Wextra", "-Werror", "-fsyntax-only", "-I",
                       WEFT_HEADERS, "k.wf.c"));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(line_endings_and_marks_change_nothing),
        cmocka_unit_test(an_error_shows_the_line_of_an_odd_file),
        cmocka_unit_test(an_error_in_a_header_points_there),
        cmocka_unit_test(missing_things_are_named),
        cmocka_unit_test(the_depfile_lists_the_headers),
        cmocka_unit_test(the_header_serves_c_and_cpp),
        cmocka_unit_test(another_layout_on_the_host_stops_the_build),
        cmocka_unit_test(the_library_gives_no_warnings),
    };
    return cmocka_run_group_tests(tests, enter_folder, remove_folder);
}
