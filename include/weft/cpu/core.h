// Runs a worker's threads as a core, in which indices neither wrap nor clamp, and the slabs of the rim around it.
#ifndef WEFT_CPU_CORE_H
#define WEFT_CPU_CORE_H

typedef struct wf_box {
    int64_t begin[WF_MAX_RANK], end[WF_MAX_RANK];
} wf_box;

WF_INLINE wf_box wf_box_of(const wf_work *work)
{
    wf_box box;
    memcpy(box.begin, work->begin, sizeof box.begin);
    memcpy(box.end, work->end, sizeof box.end);
    return box;
}

// Keeps the threads that are at most `limit` on an axis, or at least. On axis -1 all of them are at 0.
WF_INLINE void wf_wall_in(wf_box *box, int axis, bool is_upper, int64_t limit)
{
    if (axis < 0)
        box->end[0] = (is_upper ? limit < 0 : limit > 0) ? 0 : box->end[0];
    else if (is_upper)
        box->end[axis] = wf_fmin_i64(box->end[axis], limit + 1);
    else
        box->begin[axis] = wf_fmax_i64(box->begin[axis], limit);
}

// The core is given whole runs of `width` threads on the lane axis.
WF_OUTLINE bool wf_run_around_core(wf_work *work, wf_box *core, int lane_axis, int64_t width, wf_entry inner,
                                   wf_entry rim)
{
    const wf_box all = wf_box_of(work);
    core->begin[lane_axis] = (core->begin[lane_axis] + width - 1) / width * width;
    core->end[lane_axis] = core->end[lane_axis] / width * width;
    for (int axis = 0; axis < WF_MAX_RANK; axis++)
        if (core->begin[axis] >= core->end[axis])
            return rim(work);
    bool is_done = true;
    for (int axis = 0; axis < WF_MAX_RANK; axis++) {
        work->end[axis] = core->begin[axis];
        is_done = is_done && (work->begin[axis] == work->end[axis] || rim(work));
        work->begin[axis] = core->begin[axis];
        work->end[axis] = core->end[axis];
    }
    is_done = is_done && inner(work);
    for (int axis = WF_MAX_RANK - 1; axis >= 0; axis--) {
        work->begin[axis] = core->end[axis];
        work->end[axis] = all.end[axis];
        is_done = is_done && (work->begin[axis] == work->end[axis] || rim(work));
        work->begin[axis] = all.begin[axis];
    }
    return is_done;
}

#endif
