// The memory of each written array that one worker has to itself during a launch. There it may store whole vectors, and
// put back what its idle lanes found.
#include "cpu/cpu.h"

// The bytes of the storage in which a call writes the array, or its gradient.
static struct range written_bytes(const struct launch_call *call, int array)
{
    const struct operand *operand = &call->launch->step.operands[array];
    if (call->pass == PASS_FORWARD) // the program may be writing between the elements of its own memory
        return operand->array->storage->wrapping ? NO_RANGE : operand->write;
    return call->pass == PASS_ADJOINT && (call->gradients & bit(array)) ? range_hull(operand->read, operand->write)
                                                                        : NO_RANGE;
}

static void claim(struct worker *worker, const struct launch_call *call, int array, struct range bytes)
{
    worker->territories[array] = (wf_territory){
        (uintptr_t)sum_of(call, &worker->work.arrays[array]) + (uintptr_t)bytes.begin, range_size(bytes)};
}

void weft_claim_all(struct worker *worker, const struct launch_call *call)
{
    for (int k = 0; k < call->launch->step.operand_count; k++) {
        struct range bytes = written_bytes(call, k);
        int64_t offset = call->launch->step.operands[k].array->layout.offset;
        claim(worker, call, k, (struct range){bytes.begin - offset, bytes.end - offset});
    }
}

static bool is_interleaved(const struct launch_call *call, int array)
{
    const struct step *step = &call->launch->step;
    for (int k = 0; k < step->operand_count; k++)
        if (k != array && step->operands[k].array->storage == step->operands[array].array->storage &&
            range_meets(written_bytes(call, k), written_bytes(call, array)))
            return true;
    return false;
}

// The elements that the threads from half `first` up to half `end` may write.
static struct range elements_of(const struct launch_call *call, const struct plan *plan, const wf_reach *reach,
                                int array, struct range halves)
{
    const wf_array_parameter *parameter = &call->launch->kernel->arrays[array];
    struct box threads = weft_plan_threads(plan, call->launch, (int)halves.begin, (int)halves.end);
    struct range elements = NO_RANGE;
    for (int writes = 0; writes < 2 && !range_is_empty(threads.axes[plan->axis]); writes++)
        if (writes ? parameter->usage != WF_USE_READ
                   : call->pass != PASS_FORWARD && (parameter->traits & WF_ARRAY_READS))
            elements =
                range_hull(elements, footprint_of(writes ? reach[array].write : reach[array].read, parameter->rank,
                                                  call->arguments[array].extent, &threads, call->launch->grid_rank)
                                         .elements);
    return elements;
}

// One piece of `own` that `other` does not meet.
static struct range clear_of(struct range own, struct range other)
{
    if (!range_meets(own, other))
        return own;
    return other.begin <= own.begin ? (struct range){smaller(other.end, own.end), own.end}
                                    : (struct range){own.begin, other.begin};
}

void weft_claim_share(struct worker *worker, const struct launch_call *call, const struct plan *plan,
                      const wf_reach *reach, int index)
{
    int64_t first = 2 * (int64_t)index, all = 2 * (int64_t)plan->workers;
    for (int k = 0; k < call->launch->step.operand_count; k++) {
        struct range own = NO_RANGE;
        if (plan_copies(plan, index) & bit(k)) {
            own = worker->copied[k];
        } else if (!range_is_empty(written_bytes(call, k)) && !is_interleaved(call, k)) {
            own = elements_of(call, plan, reach, k, (struct range){first, first + 2});
            own = clear_of(own, elements_of(call, plan, reach, k, (struct range){0, first}));
            own = clear_of(own, elements_of(call, plan, reach, k, (struct range){first + 2, all}));
        }
        int64_t size = (int64_t)call->launch->kernel->arrays[k].dtype->size;
        claim(worker, call, k, (struct range){own.begin * size, own.end * size});
    }
}
