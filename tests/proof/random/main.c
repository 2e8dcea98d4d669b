// proof_random [--tangents] FIRST COUNT PROGRAMS [COMPILER OPTION...]
//
// Each of COUNT batches, numbered from FIRST, has its own random kernels, built for one instruction set, and runs that
// many random programs of them. A batch's number is its seed. A fault's program is shrunk and printed, and the
// batch's files are left where they are. With --tangents, wf_jvp and wf_hvp are checked too.
#include "grammar.h"
#include "judge.h"
#include "running.h"

#include <dlfcn.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum { KERNELS = 10, MOST_WORDS = 64 };

typedef struct instruction_set {
    const char *name, *const *flags;
} instruction_set;

#define WORDS(...) ((const char *const[]){__VA_ARGS__, NULL})
#include "settings.h"

static struct {
    long first, count, programs;
    bool has_tangents;
    const char *const *compiler;
    int run, undecided, with_gradient, with_repeats, faults;
} job;

static void write_batch(kernel *kernels, uint64_t *seed, precision precision, bool has_lists)
{
    FILE *out = create_file("batch.wf.c");
    fputs("#include <weft/kernel.h>\n\n#include \"prelude.h\"\n", out);
    for (int k = 0; k < KERNELS; k++) {
        kernels[k] = random_kernel(seed, k, precision);
        kernels[k].features |= has_lists ? LISTS : 0;
        write_kernel(out, seed, &kernels[k]);
    }
    assert_int_equal(fclose(out), 0);
}

static void build_batch(const instruction_set *set, const char *library)
{
    expect_success(RUN_WEFTC("-I", PRELUDE_FOLDER, "batch.wf.c", job.has_tangents ? "--tangents" : NULL));
    expect_success(RUN(WEFT_CLANG, "-c", "-w", "-fPIC", "-fenable-matrix", "-ffp-contract=off", "-DNATIVE", "-I",
                       WEFT_HEADERS, "-I", PRELUDE_FOLDER, "-o", "native.o", "batch.wf.c"));
    const char *const *const parts[] = {WORDS(job.compiler[0]), set->flags, job.compiler + 1,
                                        WORDS("-w", "-shared", "-fPIC", "-I", WEFT_HEADERS, "-o", library,
                                              "batch.wf.cpu.c", "batch.wf.host.c", "native.o"),
                                        kernel_libraries};
    const char *words[MOST_WORDS] = {0};
    for (int k = 0, count = 0; k < COUNT(parts); k++)
        for (const char *const *word = parts[k]; *word && count < MOST_WORDS - 1; word++)
            words[count++] = *word;
    expect_success(run_program(words));
}

static void *find_symbol(void *library, const char *prefix, int number)
{
    char name[64];
    snprintf(name, sizeof name, "%s%d", prefix, number);
    void *symbol = dlsym(library, name);
    assert_non_null(symbol);
    return symbol;
}

static void report(program *self, precision precision)
{
    for (int k = self->step_count - 1; k >= 0; k--) {
        self->steps[k].is_dropped = true;
        self->steps[k].is_dropped = judge(self, precision, job.has_tangents).fault[0];
    }
    printf("%s\n", judge(self, precision, job.has_tangents).fault);
    print_program(self);
}

// Returns false at its first fault.
static bool run_programs(const kernel *kernels, uint64_t *seed, precision precision)
{
    static program next;
    for (int k = 0; k < job.programs; k++) {
        do
            random_program(&next, seed, kernels, KERNELS);
        while (!is_tame(&next));
        finding result = judge(&next, precision, job.has_tangents);
        job.run++;
        job.undecided += result.is_undecided;
        job.with_gradient += result.has_gradient;
        job.with_repeats += result.has_repeated;
        if (result.fault[0]) {
            printf("%s\n", result.fault); // it may not come again, if it depends on the order of threads
            report(&next, precision);
            return false;
        }
    }
    return true;
}

static void run_batch(long number)
{
    static const precision precisions[] = {PRECISION_DOUBLE, PRECISION_FLOAT, PRECISION_MIXED, PRECISION_FLOAT,
                                           PRECISION_DOUBLE};
    const instruction_set *set = &sets[number % COUNT(sets)];
    precision precision = precisions[number % COUNT(precisions)];
    uint64_t seed = (uint64_t)number * 0xD1342543DE82EF95U;
    kernel kernels[KERNELS];
    char name[64], folder[4096];
    snprintf(name, sizeof name, "./batch%ld.so", number);
    write_batch(kernels, &seed, precision, number % 2);
    build_batch(set, name);
    void *library = dlopen(name, RTLD_NOW);
    if (!library)
        fail_msg("%s", dlerror());
    for (int k = 0; k < KERNELS; k++) {
        kernels[k].compiled = find_symbol(library, "wf_kernel_batch_k", k);
        kernels[k].native = (native_function *)find_symbol(library, "native", k);
    }
    setenv("WEFT_ISA", set->name, 1);
    if (!run_programs(kernels, &seed, precision)) {
        snprintf(name, sizeof name, "batch%ld.wf.c", number);
        assert_int_equal(rename("batch.wf.c", name), 0);
        printf("  in batch %ld, for %s: %s/%s\n", number, set->name, getcwd(folder, sizeof folder), name);
        job.faults++;
    }
    dlclose(library);
}

static void random_programs_have_the_right_values_and_gradients(void **state)
{
    for (long number = job.first; number < job.first + job.count; number++)
        run_batch(number);
    printf("%ld kernels, %d programs, %d with a gradient through their steps, %d undecided, %d faults\n",
           job.count * KERNELS, job.run, job.with_gradient, job.undecided, job.faults);
    assert_int_equal(job.faults, 0);
    assert_true(job.with_gradient > job.run / 2 && job.with_repeats > job.run / 4 && job.undecided < job.run / 10);
    assert_int_equal(remove_folder(state), 0);
}

int main(int count, const char **arguments)
{
    job.has_tangents = count > 1 && strcmp(arguments[1], "--tangents") == 0;
    count -= job.has_tangents;
    arguments += job.has_tangents;
    if (count < 4) {
        fputs("usage: proof_random [--tangents] FIRST COUNT PROGRAMS [COMPILER OPTION...]\n", stderr);
        return EXIT_FAILURE;
    }
    job.first = labs(strtol(arguments[1], NULL, 10));
    job.count = strtol(arguments[2], NULL, 10);
    job.programs = strtol(arguments[3], NULL, 10);
    job.compiler = count > 4 ? arguments + 4 : default_compiler;
    setvbuf(stdout, NULL, _IOLBF, 0);
    const struct CMUnitTest tests[] = {cmocka_unit_test(random_programs_have_the_right_values_and_gradients)};
    return cmocka_run_group_tests(tests, enter_folder, NULL);
}
