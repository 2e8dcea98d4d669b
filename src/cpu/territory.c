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

static void claim(struct worker *worker, const struct launch_call *call, const wf_argument *arguments, int array,
                  struct range bytes)
{
    worker->territories[array] =
        (wf_territory){(uintptr_t)sum_of(call, &arguments[array]) + (uintptr_t)bytes.begin, range_size(bytes)};
}

void weft_claim_all(struct worker *worker, const struct launch_call *call)
{
    for (int k = 0; k < call->launch->step.operand_count; k++) {
        struct range bytes = written_bytes(call, k);
        int64_t offset = call->launch->step.operands[k].array->layout.offset;
        claim(worker, call, call->arguments, k, (struct range){bytes.begin - offset, bytes.end - offset});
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

// The elements that some threads may write.
static struct range elements_of(const struct launch_call *call, const wf_reach *reach, int array,
                                const struct box *threads)
{
    const wf_array_parameter *parameter = &call->launch->kernel->arrays[array];
    const int64_t *extent = call->arguments[array].extent;
    int rank = parameter->rank, grid_rank = call->launch->grid_rank;
    struct range elements = NO_RANGE;
    if (parameter->usage != WF_USE_READ)
        elements = footprint_of(reach[array].write, rank, extent, threads, grid_rank).elements;
    if (call->pass != PASS_FORWARD && (parameter->traits & WF_ARRAY_READS))
        elements = range_hull(elements, footprint_of(reach[array].read, rank, extent, threads, grid_rank).elements);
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

static void claim_shares_of(struct worker *workers, const struct launch_call *call, const struct plan *plan,
                            const wf_reach *reach, int array)
{
    bool can_claim = !range_is_empty(written_bytes(call, array)) && !is_interleaved(call, array);
    int64_t size = (int64_t)call->launch->kernel->arrays[array].dtype->size;
    struct range earlier = NO_RANGE, later = NO_RANGE;
    for (struct worker *worker = workers; worker < workers + plan->workers; worker++) {
        worker->touched = can_claim ? elements_of(call, reach, array, &worker->threads) : NO_RANGE;
        worker->clear = clear_of(worker->touched, earlier);
        earlier = range_hull(earlier, worker->touched);
    }
    for (int w = plan->workers - 1; w >= 0; w--) {
        bool is_copy = plan_copies(plan, w) & bit(array);
        struct range elements = is_copy ? workers[w].copied[array] : clear_of(workers[w].clear, later);
        claim(&workers[w], call, is_copy ? workers[w].arguments : call->arguments, array,
              (struct range){elements.begin * size, elements.end * size});
        later = range_hull(later, workers[w].touched);
    }
}

void weft_claim_shares(struct worker *workers, const struct launch_call *call, const struct plan *plan,
                       const wf_reach *reach)
{
    for (int k = 0; k < call->launch->step.operand_count; k++)
        claim_shares_of(workers, call, plan, reach, k);
}
