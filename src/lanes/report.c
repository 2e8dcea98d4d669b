// What kernels have to say: faults, and printed values.
#include "lanes/group.h"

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

bool wf_print_lanes(const wf_group *group, const wf_site *site, const void *values)
{
    wf_work *work = group->work;
    for (int lane = 0; lane < group->lanes; lane++)
        if (wf_is_active(group, lane) && !work->print(work, site, wf_thread_number(group, lane),
                                                      values ? (const int64_t *)values + lane : NULL, group->lanes))
            return false;
    return true;
}
