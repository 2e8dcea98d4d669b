// The threads that the lanes of a group stand for.
#ifndef WEFT_LANES_GROUP_H
#define WEFT_LANES_GROUP_H

#include <weft/cpu/general.h>

static inline bool wf_is_active(const wf_group *group, int lane)
{
    return group->active >> (unsigned)lane & 1U;
}

static inline int64_t wf_thread_on_axis(const wf_group *group, int lane, int axis)
{
    return group->thread[axis] + (axis == group->axis ? lane : 0);
}

// The row-major position of a lane's thread in the grid.
static inline int64_t wf_thread_number(const wf_group *group, int lane)
{
    int64_t number = 0;
    for (int axis = 0; axis < WF_MAX_RANK; axis++)
        number = number * group->work->grid[axis] + wf_thread_on_axis(group, lane, axis);
    return number;
}

#endif
