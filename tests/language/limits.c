// Garbage, huge files and deep nesting get a result or an error, never a crash.
#include "running.h"

#include <string.h>

// A file of `start`, `opening` repeated, `middle`, `closing` repeated and `end`. In the repeated parts `$` stands for
// the number of the repetition, and `^` for the next.
typedef struct repetition {
    const char *name;
    int count;
    const char *start, *opening, *middle, *closing, *end;
    const char *message; // NULL if it is to be accepted
} repetition;

#define KERNEL "WF_KERNEL void k(int n, float *a) {\n"

static const repetition repetitions[] = {
    {"long sum", 4000, KERNEL "a[0] = n", " + n", "", "", "; }", NULL},
    {"endless sum", 200000, KERNEL "a[0] = n", " + n", "", "", "; }", "too long"},
    {"endless commas", 200000, KERNEL "n", ", n", "", "", "; }", "too long"},
    {"many signs", 9000, KERNEL "a[0] = ", "- ", "n", "", "; }", NULL},
    {"endless signs", 200000, KERNEL "a[0] = ", "- ", "n", "", "; }", "too long"},
    {"endless literals", 200000, KERNEL "n = n", " ? (int){1} : (int){2}", "", "", "; }", "too long"},
    {"parentheses", 100000, KERNEL "a[0] = ", "(", "n", ")", "; }", "nest more than 256"},
    {"braces", 100000, KERNEL, "{", "", "}", "}", "nest more than 256"},
    {"nested ifs", 150, KERNEL, "if (n > $)\n", "a[0] = 1;", "", "}", NULL},
    {"too many nested ifs", 1000, KERNEL, "if (n > $)\n", "a[0] = 1;", "", "}", "nest more than 200"},
    {"endless ifs", 100000, KERNEL, "if (n)\n", ";", "", "}", "too long"},
    {"endless elses", 100000, KERNEL, "if (n) { n++; } else\n", ";", "", "}", "too long"},
    {"endless labels", 100000, KERNEL "switch (n) {", "case $:\n", ";", "", "} }", "too long"},
    {"many early returns", 500, KERNEL, "if (n == $) return;\n", "a[0] = 1;", "", "}", NULL},
    {"many cases", 500, KERNEL "switch (n) {", "case $: a[0] = $; break;\n", "", "", "} }", NULL},
    {"many lines", 100000, KERNEL "int s = n;\n", "s ^= 1;\n", "a[0] = s;", "", "}", NULL},
    {"many functions", 30000, "", "static int f$(int n) { return n + $; }\n", KERNEL "a[0] = f7(n);", "", "}", NULL},
    {"large table", 50000, "static const int t[] = {", "$,\n", "};\n" KERNEL "a[0] = t[n];", "", "}", NULL},
    {"deep calls", 200, "static int f0(int n) { return n; }\n", "static int f^(int n) { return f$(n); }\n",
     KERNEL "a[0] = f200(n);", "", "}", "calls nest more than 100"},
    {"doubling calls", 60, "static void f0(void) {}\n", "static void f^(void) { f$(); f$(); }\n", KERNEL "f60();", "",
     "}", "too large once its calls are inlined"},
    {"deep structs", 1000, "struct s0 { int x; };\n", "struct s^ { struct s$ x; };\n", KERNEL "struct s1000 x;", "",
     "}", "nest more than 64"},
    {"doubling structs", 40, "struct s0 { int x; };\n", "struct s^ { struct s$ x, y; };\n", KERNEL "struct s40 x;", "",
     "}", "struct is too large"},
    {"large local", 0, KERNEL "float w[1000000000];", "", "", "", "}", "too large for a local"},
    {"large initialised local", 0, KERNEL "const float w[1000000000] = {1};", "", "", "", "}", "too large"},
    {"many large locals", 10, KERNEL, "float w$[60000];", "", "", "}", "too large together"},
    {"64 arrays", 63, "WF_KERNEL void k(", "const float *a$, ", "float *a) {", "", "a[0] = a62[0]; }", NULL},
    {"65 arrays", 64, "WF_KERNEL void k(", "const float *a$, ", "float *a) {", "", "}", "at most 64 arrays"},
    {"many targets", 70, KERNEL "float *p = a;", "float x$; if (n == $) p = &x$;\n", "", "", "}", "more than 64"},
    {"handed-on pointer", 30, KERNEL "float x, *p30 = a;", "float *p$ = a;", "while (n--) {", "p$ = p^;",
     "p30 = &x; } }", "passes a pointer along"},
};

enum { REPETITION_COUNT = sizeof repetitions / sizeof *repetitions };

static void repeat(FILE *file, const char *text, int count)
{
    for (int k = 0; k < count; k++) {
        for (const char *next = text; *next; next++) {
            if (*next == '$' || (*next == '^' && next[1] != '='))
                fprintf(file, "%d", k + (*next == '^'));
            else
                fputc(*next, file);
        }
    }
}

static void gets_its_answer(void **state)
{
    const repetition *test = *state;
    FILE *file = create_file("k.wf.c");
    fprintf(file, "#include <weft/kernel.h>\n%s", test->start);
    repeat(file, test->opening, test->count);
    fputs(test->middle, file);
    repeat(file, test->closing, test->count);
    fputs(test->end, file);
    fclose(file);
    outcome result = RUN_WEFTC("k.wf.c");
    if (test->message)
        expect_refusal(result, test->message);
    else
        expect_success(result);
}

static uint32_t next_random(uint64_t *seed)
{
    *seed = *seed * 6364136223846793005U + 1442695040888963407U;
    return (uint32_t)(*seed >> 33U);
}

static void random_bytes_are_refused(void **state)
{
    (void)state;
    uint64_t seed = 1;
    for (int trial = 0; trial < 8; trial++) {
        FILE *file = create_file("k.wf.c");
        for (int k = 0; k < 20000; k++)
            fputc(trial % 2 ? (int)(next_random(&seed) % 256) : (int)(' ' + next_random(&seed) % 95), file);
        fclose(file);
        expect_refusal(RUN_WEFTC("k.wf.c"), "error: ");
    }
}

int main(void)
{
    struct CMUnitTest tests[REPETITION_COUNT + 1] = {cmocka_unit_test(random_bytes_are_refused)};
    for (int k = 0; k < REPETITION_COUNT; k++)
        tests[k + 1] = (struct CMUnitTest){repetitions[k].name, gets_its_answer, NULL, NULL, (void *)&repetitions[k]};
    return cmocka_run_group_tests(tests, enter_folder, remove_folder);
}
