// A launch with tangents: it gathers the arrays that wf_kernel.dual takes, and launches that.
#include "launch/launch.h"
#include "ops/operation.h"

// What the dual takes for one of the kernel's arrays.
struct group {
    wf_array *values, *tangents;
    wf_array *best, *ties; // for a minimum or a maximum
};

struct dual_launch {
    wf_context *context;
    const struct launch *launch;
    int count; // of the kernel's arrays
    uint64_t extremes;
    wf_array *starts, *recalled, *audit;
};

static wf_status launch_groups(const struct dual_launch *self, const struct group *groups)
{
    const struct launch *launch = self->launch;
    wf_array *arrays[WF_MAX_ARRAYS], **next = arrays + self->count;
    for (int k = 0; k < self->count; k++) {
        arrays[k] = groups[k].values;
        if (groups[k].tangents)
            *next++ = groups[k].tangents;
        if (self->extremes & bit(k)) {
            *next++ = groups[k].best;
            *next++ = groups[k].ties;
        }
    }
    if (launch->kernel->traits & WF_KERNEL_REMEMBERS) {
        *next++ = self->starts;
        *next++ = self->recalled;
        *next = self->audit;
    }
    return wf_launch(self->context, launch->kernel->dual, launch_grid(launch, launch->grid_rank), arrays,
                     launch->values);
}

// ---- Min and max: the tangent is the mean of those that tie with the result

// A trial launch on copies finds the results.
static void find_best(const struct dual_launch *self, struct group *groups)
{
    const struct launch *launch = self->launch;
    struct group trial[WF_MAX_ARRAYS] = {0};
    for (int k = 0; k < self->count; k++) {
        trial[k] = groups[k];
        if (launch->kernel->arrays[k].usage == WF_USE_READ)
            continue;
        trial[k].values = weft_launch_stand_in(launch, k, groups[k].values);
        trial[k].tangents = groups[k].tangents ? weft_launch_stand_in(launch, k, NULL) : NULL;
        trial[k].best = groups[k].values;
        trial[k].ties = self->extremes & bit(k) ? weft_launch_stand_in(launch, k, NULL) : NULL;
    }
    launch_groups(self, trial);
    for (int k = 0; k < self->count; k++) {
        if (launch->kernel->arrays[k].usage == WF_USE_READ)
            continue;
        wf_release(trial[k].tangents);
        groups[k].best = trial[k].values;
        groups[k].ties = trial[k].ties;
    }
}

// Sets `target` to a term of two arrays, where the launch may write.
static void combine(const struct launch *launch, int k, enum term term, wf_array *const arrays[3])
{
    wf_array *views[3];
    for (int i = 0; i < 3; i++)
        views[i] = arrays[i] ? weft_launch_view(launch, k, true, arrays[i]) : NULL;
    weft_operate(launch->kernel->name, (struct recipe){.term = term, .axis = WF_ALL_AXES}, 3, views);
    for (int i = 0; i < 3; i++)
        wf_release(views[i]);
}

static void launch_with_ties(const struct dual_launch *self, struct group *groups)
{
    const struct launch *launch = self->launch;
    find_best(self, groups);
    for (uint64_t rest = self->extremes; rest; rest &= rest - 1) {
        const struct group *group = &groups[lowest(rest)];
        combine(launch, lowest(rest), TERM_EQUAL, (wf_array *[]){group->ties, group->values, group->best});
        combine(launch, lowest(rest), TERM_CHAIN, (wf_array *[]){group->tangents, group->tangents, group->ties});
    }
    launch_groups(self, groups);
    for (int k = 0; k < self->count; k++) {
        if (self->extremes & bit(k))
            combine(launch, k, TERM_QUOTIENT, (wf_array *[]){groups[k].tangents, groups[k].tangents, groups[k].ties});
        wf_release(groups[k].best);
        wf_release(groups[k].ties);
    }
}

// ---- Slot counters

// To keep to its budget, the tape may have dropped the old values. The threads then ran in an order that repeats, so a
// launch on copies takes the same again.
static struct launch *take_slots_again(wf_context *context, const struct launch *launch, wf_array *const *values)
{
    wf_array *copies[WF_MAX_ARRAYS] = {0};
    for (int k = 0; k < launch->step.operand_count; k++)
        copies[k] =
            launch->kernel->arrays[k].usage == WF_USE_READ ? values[k] : weft_launch_stand_in(launch, k, values[k]);
    struct launch *again = context->status == WF_OK ? weft_launch_like(launch, copies) : NULL;
    if (again) {
        again->step.may_journal = launch->step.may_journal;
        context->inspection.is_silent = true;
        weft_step_repeat(context, &again->step);
        context->inspection.is_silent = false;
    }
    for (int k = 0; k < launch->step.operand_count; k++)
        wf_release(copies[k] == values[k] ? NULL : copies[k]);
    return again;
}

static void recall_slots(struct dual_launch *self, wf_array *const *values)
{
    wf_context *context = self->context;
    const struct launch *launch = self->launch;
    struct launch *again = launch->step.notes.size ? NULL : take_slots_again(context, launch, values);
    struct vector fetched = {0};
    int64_t count = 0;
    const int64_t *starts = weft_launch_recall(context, again ? again : launch, &fetched, &count);
    self->starts = wf_from_host(context, WF_I64, launch_grid(launch, launch->kernel->rank), starts);
    self->recalled = starts && count > 0 ? wf_from_host(context, WF_I64, WF_SHAPE(count), starts + launch->threads)
                                         : wf_zeros(context, WF_I64, WF_SHAPE(1));
    self->audit = wf_zeros(context, WF_I64, WF_SHAPE(1));
    vector_clear(context, &fetched);
    if (again)
        weft_step_destroy(context, &again->step);
}

static void audit_slots(const struct dual_launch *self)
{
    const wf_kernel *kernel = self->launch->kernel;
    int64_t difference = 0;
    if (wf_sync(self->context) == WF_OK)
        weft_array_fetch(self->audit, &difference);
    if (difference != 0)
        weft_report(self->context, WF_ERROR_TAPE,
                    "%s:%d: %s cannot keep to its recorded slots: a sum before it has rounded differently this time, "
                    "and sent a thread to another counter",
                    kernel->file, kernel->line, kernel->name);
    wf_release(self->starts);
    wf_release(self->recalled);
    wf_release(self->audit);
}

static wf_status check_dual(wf_context *context, const struct launch *launch)
{
    const wf_kernel *kernel = launch->kernel;
    const wf_gap *gap = &kernel->dual_gap;
    if (gap->arrays & (kernel->dual ? launch->step.sources : UINT64_MAX))
        return weft_fail(context, WF_ERROR_TAPE, "%s:%d: %s has no tangent: %s", gap->file, gap->line, kernel->name,
                         gap->reason);
    if (!kernel->dual)
        return weft_fail(
            context, WF_ERROR_TAPE,
            "%s:%d: %s was built without tangents: give TANGENTS to weft_add_kernels, or --tangents to weftc",
            kernel->file, kernel->line, kernel->name);
    for (int g = kernel->rank; g < WF_MAX_RANK; g++)
        if (launch->grid[g] > 1 && (kernel->traits & WF_KERNEL_REMEMBERS))
            return weft_fail(
                context, WF_ERROR_TAPE,
                "%s:%d: %s has no tangent: it takes slots from a counter, on a grid with an axis that it does "
                "not give to wf_tid",
                kernel->file, kernel->line, kernel->name);
    return WF_OK;
}

wf_status weft_launch_dual(wf_context *context, const struct step *step, wf_array *const *values,
                           wf_array *const *tangents)
{
    const struct launch *launch = (const struct launch *)step;
    const wf_kernel *kernel = launch->kernel;
    if (!tangents)
        return wf_launch(context, kernel, launch_grid(launch, launch->grid_rank), values, launch->values);
    TRY(check_dual(context, launch));
    struct dual_launch self = {.context = context, .launch = launch, .count = step->operand_count};
    struct group groups[WF_MAX_ARRAYS];
    for (int k = 0; k < self.count; k++) {
        groups[k] = (struct group){.values = values[k], .tangents = tangents[k]};
        self.extremes |= tangents[k] && kernel->arrays[k].usage >= WF_USE_MIN ? bit(k) : 0;
    }
    if (kernel->traits & WF_KERNEL_REMEMBERS)
        recall_slots(&self, values);
    if (self.extremes)
        launch_with_ties(&self, groups);
    else
        launch_groups(&self, groups);
    if (kernel->traits & WF_KERNEL_REMEMBERS)
        audit_slots(&self);
    return context->status;
}
