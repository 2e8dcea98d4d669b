// Times the loss and the gradients of one workload, recorded afresh each time, and prints one line of JSON.
// It follows the protocol of time_rival.py, on the files that reference.py writes.
#include "../src/core/clock.h"
#include "scene.h"

#include <getopt.h>
#include <limits.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <weft/cuda.h>

enum { WARM_UPS = 2, FEWEST_RUNS = 5, MOST_RUNS = 1 << 17 };

typedef struct options {
    const workload *workload;
    const char *folder, *device;
    int threads;
    double seconds;
    bool forward_only, replays;
    const char *derivative;
} options;

// What wf_jvp or wf_hvp is given.
typedef struct product {
    bool is_jvp;
    wf_tape *tape; // NULL: each evaluation records one
    int count;
    wf_tangent directions[SCENE_MAX_GRADIENTS], results[SCENE_MAX_GRADIENTS];
} product;

static void list_names(const workload *const *list)
{
    for (; *list; list++)
        fprintf(stderr, " %s", (*list)->name);
}

static bool usage(void)
{
    fputs("usage: time_weft WORKLOAD FOLDER [--threads N] [--forward] [--replay] [--seconds S] [--device NAME]\n"
          "                 [--derivative jvp|hvp]\n"
          "  FOLDER     the inputs and the reference, from `reference.py WORKLOAD SIZE FOLDER`\n"
          "  --forward  time the simulation alone, with no tape\n"
          "  --replay   record once, and time wf_replay and its backward pass\n"
          "  --derivative  time that product on a recorded tape; only time_tangents can\n"
          "  --seconds  how long to keep repeating it (1)\n"
          "  WORKLOAD   one of",
          stderr);
    list_names(workloads);
    list_names(shapes);
    fputs("\n", stderr);
    return false;
}

static bool parse(int argc, char **argv, options *o)
{
    static const struct option known[] = {{"threads", required_argument, NULL, 't'},
                                          {"seconds", required_argument, NULL, 's'},
                                          {"device", required_argument, NULL, 'd'},
                                          {"forward", no_argument, NULL, 'f'},
                                          {"replay", no_argument, NULL, 'r'},
                                          {"derivative", required_argument, NULL, 'p'},
                                          {0}};
    for (int letter; (letter = getopt_long(argc, argv, "", known, NULL)) != -1;) {
        char *rest = NULL;
        if (letter == 't')
            o->threads = (int)fmin((double)strtoul(optarg, &rest, 10), INT_MAX);
        else if (letter == 's')
            o->seconds = strtod(optarg, &rest);
        else if (letter == 'd')
            o->device = optarg;
        else if (letter == 'f')
            o->forward_only = true;
        else if (letter == 'r')
            o->replays = true;
        else if (letter == 'p' && (strcmp(optarg, "jvp") == 0 || strcmp(optarg, "hvp") == 0))
            o->derivative = optarg;
        else
            return usage();
        if (rest && (*rest || rest == optarg))
            return usage();
    }
    if (argc - optind != 2)
        return usage();
    o->workload = find_workload(workloads, argv[optind]);
    o->workload = o->workload ? o->workload : find_workload(shapes, argv[optind]);
    o->folder = argv[optind + 1];
    return o->workload || usage();
}

static void evaluate(scene *s, const options *o, const product *p)
{
    wf_tape *tape = NULL;
    if (p) {
        tape = p->tape ? NULL : scene_record(s);
        if (p->is_jvp)
            wf_jvp(tape ? tape : p->tape, p->directions, p->count, p->results, 1);
        else
            wf_hvp(tape ? tape : p->tape, s->loss, p->directions, p->count, p->results, p->count);
    } else if (o->forward_only) {
        scene_simulate(s);
    } else if (o->replays) {
        static wf_tape *recorded;
        recorded = recorded ? recorded : scene_record(s);
        wf_replay(recorded);
        wf_backward(recorded, s->loss);
    } else {
        tape = scene_record(s);
        wf_backward(tape, s->loss);
    }
    wf_sync(s->ctx);
    wf_tape_destroy(tape);
}

static int ascending(const void *first, const void *second)
{
    double a = *(const double *)first, b = *(const double *)second;
    return (a > b) - (a < b);
}

static double median_seconds(scene *s, const options *o, const product *p)
{
    static double times[MOST_RUNS];
    for (int k = 0; k < WARM_UPS; k++)
        evaluate(s, o, p);
    int runs = 0;
    double deadline = seconds_now() + o->seconds;
    while (runs < FEWEST_RUNS || (runs < MOST_RUNS && seconds_now() < deadline)) {
        double start = seconds_now();
        evaluate(s, o, p);
        times[runs++] = seconds_now() - start;
    }
    qsort(times, runs, sizeof *times, ascending);
    return (times[(runs - 1) / 2] + times[runs / 2]) / 2;
}

// Not getrusage, whose peak includes that of the process which started this one.
static double peak_megabytes(void)
{
    static const char key[] = "VmHWM:";
    double kilobytes = NAN;
    FILE *status = fopen("/proc/self/status", "r");
    if (!status)
        return NAN;
    for (char line[256]; fgets(line, sizeof line, status);)
        if (strncmp(line, key, strlen(key)) == 0)
            kilobytes = strtod(line + strlen(key), NULL);
    fclose(status);
    return kilobytes / 1024;
}

// The relative L2 distance of an array of floats or doubles from a file of doubles. Infinite if it cannot be had.
static double relative_error(wf_context *ctx, wf_array *array, const char *name, const char *folder)
{
    wf_array *reference = scene_load_file(ctx, WF_F64, name, folder);
    size_t count = wf_array_count(reference);
    bool is_double = array && wf_array_dtype(array)->scalar == WF_SCALAR_F64;
    void *got = calloc(count + 1, sizeof(double));
    double *want = calloc(count + 1, sizeof *want), error = 0, norm = 0;
    bool is_read = got && want && wf_read(array, got, count * (is_double ? sizeof(double) : sizeof(float))) == WF_OK &&
                   wf_read(reference, want, count * sizeof *want) == WF_OK;
    for (size_t k = 0; is_read && k < count; k++) {
        double miss = (is_double ? ((double *)got)[k] : ((float *)got)[k]) - want[k];
        error += miss * miss;
        norm += want[k] * want[k];
    }
    free(got);
    free(want);
    wf_release(reference);
    return isfinite(error / norm) ? sqrt(error / norm) : INFINITY;
}

static double worst_gradient_error(scene *s, const product *p, const char *folder)
{
    if (p && p->is_jvp)
        return relative_error(s->ctx, p->results->tangent, "jvp", folder);
    double worst = 0;
    for (int k = 0; s->workload->gradients[k]; k++) {
        char name[NAME_MAX];
        snprintf(name, sizeof name, "%s_%s", p ? "hvp" : "grad", s->workload->gradients[k]);
        worst = fmax(worst, relative_error(s->ctx, p ? p->results[k].tangent : scene_gradient(s, k), name, folder));
    }
    return worst;
}

// Infinity is spelled as Python's json module reads it.
static void print_field(const char *name, double value)
{
    if (isfinite(value))
        printf(", \"%s\": %.6g", name, value);
    else
        printf(", \"%s\": Infinity", name);
}

static product prepare_product(scene *s, const options *o)
{
    product p = {.is_jvp = strcmp(o->derivative, "jvp") == 0, .tape = scene_record(s)};
    for (; s->workload->gradients[p.count]; p.count++) {
        char name[NAME_MAX];
        snprintf(name, sizeof name, "direction_%s", s->workload->gradients[p.count]);
        wf_array *input = scene_marked(s, p.count), *result = p.is_jvp ? s->loss : input;
        p.directions[p.count] = (wf_tangent){input, s->load(s->ctx, wf_array_dtype(input), name, o->folder)};
        p.results[p.count] = (wf_tangent){result, wf_zeros(s->ctx, wf_array_dtype(result), wf_array_shape(result))};
    }
    return p;
}

// The time of what a product is measured in: a forward run or a gradient. Then its own with a new recording.
static void print_costs(scene *s, options o, product p)
{
    wf_tape_destroy(p.tape);
    p.tape = NULL;
    o.forward_only = p.is_jvp;
    print_field("unit_seconds", median_seconds(s, &o, NULL));
    print_field("recorded_seconds", median_seconds(s, &o, &p));
}

static size_t tape_bytes(scene *s)
{
    wf_tape *tape = scene_record(s);
    size_t bytes = tape ? wf_tape_stats(tape).saved_bytes : 0;
    wf_tape_destroy(tape);
    return bytes;
}

static bool measure(wf_context *ctx, const options *o)
{
    double start = seconds_now();
    scene s = scene_open(ctx, o->workload, scene_load_file, o->folder);
    product prepared = o->derivative ? prepare_product(&s, o) : (product){0};
    const product *p = o->derivative ? &prepared : NULL;
    evaluate(&s, o, p);
    double first_call = seconds_now() - start;
    if (wf_sync(ctx) != WF_OK)
        return false;
    double seconds = median_seconds(&s, o, p), peak = peak_megabytes();

    // The last evaluation is the one checked, so that anything left over between evaluations shows.
    double loss_error = relative_error(ctx, s.loss, "loss", o->folder);
    double gradient_error = o->forward_only ? 0 : worst_gradient_error(&s, p, o->folder);
    if (wf_sync(ctx) != WF_OK)
        return false;

    wf_cuda_device gpu;
    if (wf_cuda_stream(ctx) && wf_cuda_devices(&gpu, 1))
        printf("{\"version\": \"%s (%s)\"", WEFT_VERSION, gpu.name);
    else
        printf("{\"version\": \"%s (%s, %d threads)\"", WEFT_VERSION, wf_instruction_set(ctx), wf_threads(ctx));
    print_field("seconds", seconds);
    print_field("first_call_seconds", first_call);
    print_field("peak_rss_mb", peak);
    print_field("loss_error", loss_error);
    if (!o->forward_only)
        print_field("gradient_error", gradient_error);
    if (p)
        print_costs(&s, *o, *p);
    else if (!o->forward_only && !o->replays)
        printf(", \"tape_bytes\": %zu", tape_bytes(&s));
    puts("}");
    return wf_sync(ctx) == WF_OK;
}

int main(int argc, char **argv)
{
    options o = {.seconds = 1};
    if (!parse(argc, argv, &o))
        return 2;
    wf_context *ctx = wf_context_create(o.device);
    wf_set_threads(ctx, o.threads);
    bool is_measured = measure(ctx, &o);
    wf_context_destroy(ctx);
    return is_measured ? EXIT_SUCCESS : EXIT_FAILURE;
}
