// Times the loss and the gradients of one workload under a memory budget, and prints one line of JSON.
#include "../src/core/clock.h"
#include "scene.h"

#include <stdio.h>
#include <stdlib.h>
#include <sys/resource.h>

// It runs until this much time has passed, and takes the fastest run. Only the first has to fault its pages in.
#define SECONDS 4.0

static long peak_resident_bytes(void)
{
    struct rusage usage;
    getrusage(RUSAGE_SELF, &usage);
    return usage.ru_maxrss * 1024;
}

int main(int argc, char **argv)
{
    const workload *w = argc == 5 ? find_workload(workloads, argv[1]) : NULL;
    if (!w) {
        fputs("usage: time_budget WORKLOAD FOLDER BYTES GRADIENT.npy, where FOLDER has the inputs as NumPy files\n",
              stderr);
        return 2;
    }
    wf_context *ctx = wf_context_create(NULL);
    scene s = scene_open(ctx, w, scene_load_file, argv[2]);
    size_t arrays = wf_context_memory(ctx).used_bytes;
    long resident = peak_resident_bytes();
    wf_tape_statistics stats = {0};
    double best = 0;
    for (double end = seconds_now() + SECONDS; seconds_now() < end && wf_sync(ctx) == WF_OK;) {
        double start = seconds_now();
        wf_tape *tape = wf_tape_begin(ctx, &(wf_tape_options){.memory_budget = strtoull(argv[3], NULL, 10)});
        scene_simulate(&s);
        wf_tape_end(tape);
        wf_backward(tape, s.loss);
        wf_sync(ctx);
        double seconds = seconds_now() - start;
        best = best > 0 && best < seconds ? best : seconds;
        stats = wf_tape_stats(tape);
        wf_tape_destroy(tape);
    }
    printf("{\"seconds\": %g, \"launches\": %lld, \"repeated\": %lld, \"peak\": %zu, \"resident\": %ld}\n", best,
           (long long)stats.launches, (long long)stats.repeated, wf_context_memory(ctx).peak_bytes - arrays,
           peak_resident_bytes() - resident);
    wf_status status = wf_save_npy(scene_gradient(&s, 0), argv[4]);
    wf_context_destroy(ctx);
    return status != WF_OK;
}
