// What kernels have to say: faults, and printed values.
#include "core/context.h"
#include "lanes/group.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

bool wf_fail(const wf_group *group, const wf_site *site, const void *values)
{
    int lane = __builtin_ctz(group->active);
    wf_fault *fault = &group->work->fault;
    fault->site = site;
    for (int axis = 0; axis < WF_MAX_RANK; axis++)
        fault->thread[axis] = wf_thread_on_axis(group, lane, axis);
    for (ptrdiff_t k = 0; k < site->value_count; k++)
        memcpy(&fault->values[k], (const int64_t *)values + k * group->lanes + lane, sizeof fault->values[k]);
    return false;
}

static void print_value(const void *value, wf_scalar type)
{
    if (type == WF_SCALAR_BOOL)
        fputs(*(const int64_t *)value ? "true" : "false", stdout);
    else if (type == WF_SCALAR_U64)
        printf("%" PRIu64, *(const uint64_t *)value);
    else if (type < WF_SCALAR_F16)
        printf("%" PRId64, *(const int64_t *)value);
    else
        fputs(weft_real_text(*(const double *)value, type).text, stdout);
}

void wf_print_lanes(const wf_group *group, const char *text, const wf_scalar *types, const void *values)
{
    flockfile(stdout);
    for (int lane = 0; lane < group->lanes; lane++) {
        if (!wf_is_active(group, lane))
            continue;
        ptrdiff_t printed = 0;
        for (const char *next = text; *next; next++) {
            if (*next == '%' && types[printed] != WF_SCALAR_COUNT) {
                print_value((const int64_t *)values + printed * group->lanes + lane, types[printed]);
                printed++;
            } else {
                putchar(*next);
            }
        }
        putchar('\n');
    }
    funlockfile(stdout);
}
