// Dividing a launch among workers, so that their sums need no atomics. The plan depends only on the launch and the
// thread count, so results repeat.
#include "cpu/cpu.h"

// A worker is worth starting for about this many vector operations.
#define LAUNCH_GRAIN 16000.0

// And for this many times more if it must also meet the others halfway, and hand rows of sums back and forth.
#define PHASED_GRAINS 3.0

// An adjoint repeats the forward work, and does about twice as much again.
#define ADJOINT_COST 3.0

// The bytes of a private copy that can be zeroed and merged in the time of one vector operation.
#define COPIED_BYTES_PER_OPERATION 16.0

struct box weft_plan_threads(const struct plan *plan, const struct launch *launch, int first, int end)
{
    struct box threads = launch_threads(launch);
    struct range *cut = &threads.axes[plan->axis];
    int64_t halves = 2 * (int64_t)plan->workers;
    *cut = (struct range){smaller(cut->end, range_piece(plan->units, first, halves).begin * plan->unit),
                          smaller(cut->end, range_piece(plan->units, end, halves).begin * plan->unit)};
    return threads;
}

// Takes the outermost axis that divides evenly enough, else the longest.
static void choose_axis(struct plan *plan, const struct launch *launch, int width)
{
    plan->units = 0;
    for (int g = 0; g < launch->grid_rank && plan->units < 8 * (int64_t)plan->workers; g++) {
        int64_t unit = g == launch->kernel->rank - 1 ? width : 1, units = (launch->grid[g] + unit - 1) / unit;
        if (units > plan->units) {
            plan->axis = g;
            plan->unit = unit;
            plan->units = units;
        }
    }
    plan->workers = (int)smaller(plan->workers, plan->units);
}

// Returns the bytes that the last worker copies.
static int64_t share_sums(struct plan *plan, const struct launch_call *call, const wf_reach *reach)
{
    const struct launch *launch = call->launch;
    plan->is_phased = false;
    plan->copied = plan->all_copied = call->aliased;
    if (plan->workers <= 1)
        return 0;
    int64_t half = plan->units / (2 * (int64_t)plan->workers) * plan->unit, bytes = 0;
    struct box last = weft_plan_threads(plan, launch, 2 * plan->workers - 2, 2 * plan->workers);
    for (uint64_t rest = call->sums & ~call->aliased; rest; rest &= rest - 1) {
        int k = lowest(rest);
        const wf_array_parameter *parameter = &launch->kernel->arrays[k];
        const wf_index_range *indices = sum_indices(call, reach, k);
        int64_t distance = weft_safe_distance(indices, parameter->rank, launch->grid, plan->axis);
        if (distance <= half + 1) {
            plan->is_phased |= distance > 1;
            continue;
        }
        plan->copied |= bit(k);
        // The copies of a minimum start from the array's contents, which must hold still meanwhile.
        if (call->pass == PASS_FORWARD && parameter->usage != WF_USE_ADD)
            plan->all_copied |= bit(k);
        bytes +=
            range_size(
                footprint_of(indices, parameter->rank, call->arguments[k].extent, &last, launch->grid_rank).elements) *
            (int64_t)parameter->dtype->size;
    }
    return bytes;
}

// Settles how the sums are shared, and weighs that against each worker's share of the work.
static bool is_overhead_too_high(struct plan *plan, const struct launch_call *call, const wf_reach *reach, double share)
{
    int64_t copied = share_sums(plan, call, reach);
    return (double)copied > share * COPIED_BYTES_PER_OPERATION ||
           (plan->is_phased && share < PHASED_GRAINS * LAUNCH_GRAIN);
}

struct plan weft_cpu_plan(const wf_context *context, const struct launch_call *call, int width, wf_reach *reach)
{
    const struct launch *launch = call->launch;
    double operations = (double)launch->threads * launch->cost * (call->pass == PASS_ADJOINT ? ADJOINT_COST : 1.0);
    bool is_alone = call->is_serial || context->threads == 1 || operations < 2 * LAUNCH_GRAIN * width;
    struct plan plan = {.workers = 1};
    if (is_alone && !call->aliased)
        return plan;
    double work = operations / width;
    if (!is_alone)
        plan.workers = work >= context->threads * LAUNCH_GRAIN ? context->threads : (int)(work / LAUNCH_GRAIN);
    launch->kernel->describe(launch->values, launch->grid, reach);
    choose_axis(&plan, launch, width);
    while (is_overhead_too_high(&plan, call, reach, work / plan.workers) && plan.workers > 1)
        plan.workers = (plan.workers + 1) / 2;
    return plan;
}
