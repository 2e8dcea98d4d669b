// The code that weftc writes grows in proportion to a kernel, and so then does the time to write and to compile it.
#include "running.h"

#include <stdlib.h>
#include <string.h>

typedef struct pattern {
    const char *name, *opening, *closing; // repeated, with the repetition's number for `%d`
} pattern;

static const pattern patterns[] = {
    {"straight code", "s = s * x[i] + %d;", ""},
    {"branches", "if (s > %d) s *= s; else s += x[i];", ""},
    {"returns", "if (s > %d) return; s *= x[i];", ""},
    {"an else-if chain", "if (s > %d) s *= s; else {", "s *= x[i]; }"},
    {"loops", "for (int t = 0; t < n; t++) s = s * x[t] + %d;", ""},
    {"gathers", "s *= x[at[i + %d]];", ""},
    {"rewrites", "if (s > %d) y[at[i]] *= s; s += y[i];", ""},
};

static size_t count_lines(const pattern *kind, int repetitions)
{
    FILE *out = create_file("grown.wf.c");
    fputs("#include <weft/kernel.h>\nWF_KERNEL void k(int n, const float *x, const int *at, float *y)\n{\n"
          "int i = wf_tid(0);\nfloat s = x[i];\n",
          out);
    for (int k = 0; k < repetitions; k++)
        fprintf(out, kind->opening, k);
    for (int k = 0; k < repetitions; k++)
        fputs(kind->closing, out);
    fputs("\ny[i] = s;\n}\n", out);
    assert_int_equal(fclose(out), 0);
    expect_success(RUN_WEFTC("grown.wf.c"));
    char *text = read_file("grown.wf.cpu.c");
    size_t lines = 0;
    for (const char *next = text; (next = strchr(next, '\n')); next++)
        lines++;
    free(text);
    return lines;
}

// Were it quadratic, the second step would be two thirds larger than the first. It may be a little larger, since a
// small function runs more vectors together.
static void grows_linearly(void **state)
{
    size_t small = count_lines(*state, 50), middle = count_lines(*state, 100);
    assert_in_range(count_lines(*state, 150) - middle, 50, (middle - small) * 13 / 10);
}

int main(void)
{
    enum { PATTERNS = sizeof patterns / sizeof *patterns };
    struct CMUnitTest tests[PATTERNS];
    for (int k = 0; k < PATTERNS; k++)
        tests[k] = (struct CMUnitTest){patterns[k].name, grows_linearly, NULL, NULL, (void *)&patterns[k]};
    return cmocka_run_group_tests(tests, enter_folder, remove_folder);
}
