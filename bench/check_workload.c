// Runs wf_gradcheck on one workload, from the files that reference.py writes. Time it with `time`.
#include "scene.h"

#include <stdio.h>
#include <weft/check.h>

int main(int argc, char **argv)
{
    const workload *w = argc == 3 ? find_workload(workloads, argv[1]) : NULL;
    if (!w) {
        fputs("usage: check_workload WORKLOAD FOLDER, after `reference.py WORKLOAD SIZE FOLDER`\n", stderr);
        return 2;
    }
    wf_context *ctx = wf_context_create(NULL);
    scene s = scene_open(ctx, w, scene_load_file, argv[2]);
    wf_gradcheck_report report;
    wf_status status = wf_gradcheck(scene_record(&s), s.loss, NULL, &report);
    if (status == WF_OK)
        printf("%s: %d comparisons agree, the worst to %.1e\n", w->name, (int)report.comparisons, report.error);
    wf_context_destroy(ctx);
    return status != WF_OK;
}
