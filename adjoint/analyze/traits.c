// Finds the traits of a kernel and of its arrays, and what its adjoint needs.
#include "analyze/analyze.h"
#include "optimize/optimize.h"

typedef struct history {
    const ir_instruction *first;
    const ir_instruction *load_ancestor, *store_ancestor; // the last of each, or the outermost loop around it
    bool is_one_element, is_conditional;
    int written_scalars;
    int64_t next_offset;
} history;

static const ir_instruction *outermost_loop(const ir_instruction *instruction)
{
    const ir_instruction *loop = instruction;
    for (; instruction; instruction = instruction->parent->owner)
        loop = instruction->opcode == IR_LOOP ? instruction : loop;
    return loop;
}

static void note_access(history *seen, wf_array_parameter *array, const ir_instruction *access)
{
    int rank = access->memory->rank;
    if (!seen->first)
        *seen = (history){.first = access, .is_one_element = true};
    for (int axis = 0; axis < rank; axis++)
        seen->is_one_element &=
            ir_same(ir_unchecked(access->operands.items[axis]), ir_unchecked(seen->first->operands.items[axis]));
    if (access->opcode != IR_STORE)
        array->traits |= WF_ARRAY_READS;
    if (access->opcode == IR_UPDATE &&
        (access->update != IR_ADD || (access->results.count && !ir_is_real(access->scalar))))
        array->traits |= WF_ARRAY_SHARED;
    if (access->opcode == IR_LOAD) {
        seen->load_ancestor = outermost_loop(access);
        array->traits |= seen->store_ancestor ? WF_ARRAY_REWRITES : 0;
        return;
    }
    seen->store_ancestor = outermost_loop(access);
    array->traits |= seen->load_ancestor == seen->store_ancestor ? WF_ARRAY_REWRITES : 0;
    seen->is_conditional |= access->parent->owner || access->results.count;
    // Only writes that go through the element in order are counted, so that none is counted twice.
    const ir_value *offset = access->operands.items[rank];
    seen->is_conditional |= !ir_is_constant(offset) || offset->integer < seen->next_offset;
    seen->next_offset = offset->integer + ir_access_width(access) * (int64_t)wf_scalar_size(access->scalar);
    seen->written_scalars += ir_access_width(access);
}

bool is_at_thread(const ir_instruction *access, int kernel_rank, bool exactly)
{
    for (int axis = 0; axis < access->memory->rank; axis++) {
        ir_value *index = ir_unchecked(access->operands.items[axis]);
        ir_value *root = exactly ? NULL : ir_split_index(index, &(int64_t){0});
        index = root ? root : index;
        if (ir_made_by_primitive(index, OP_CONVERT) && !ir_is_real(index->definition->operands.items[0]->type))
            index = index->definition->operands.items[0];
        const ir_instruction *thread = ir_made_by(index, IR_THREAD);
        if (exactly ? !thread || thread->axis != axis
                    : !thread && !ir_is_constant(index) && !ir_made_by(index, IR_ARGUMENT))
            return false;
    }
    return !exactly || access->memory->rank == kernel_rank;
}

static void note_coverage(const history *seen, wf_array_parameter *array, int kernel_rank)
{
    if (!seen->first || !seen->is_one_element || seen->is_conditional || (array->traits & WF_ARRAY_SHARED) ||
        seen->written_scalars != seen->first->memory->element_scalars)
        return;
    if (is_at_thread(seen->first, kernel_rank, true) && !(array->traits & WF_ARRAY_REWRITES))
        array->traits |= WF_ARRAY_ALWAYS_WRITES | WF_ARRAY_STREAMS;
    else if (array->usage == WF_USE_WRITE && is_at_thread(seen->first, kernel_rank, false))
        array->traits |= WF_ARRAY_ALWAYS_WRITES;
}

void find_traits(compiled_kernel *compiled, const ir_function *primal)
{
    const ir_kernel *kernel = compiled->kernel;
    history seen[WF_MAX_ARRAYS] = {0};
    compiled->rank = 1;
    IR_WALK (instruction, primal) {
        if (instruction->opcode == IR_THREAD && instruction->axis >= compiled->rank)
            compiled->rank = instruction->axis + 1;
        if (instruction->opcode == IR_PRINT || instruction->opcode == IR_CUSTOM)
            compiled->traits |= WF_KERNEL_OBSERVES | (instruction->opcode == IR_PRINT ? WF_KERNEL_PRINTS : 0);
        if (instruction->opcode == IR_UPDATE && instruction->results.count)
            compiled->traits |= ir_is_real(instruction->scalar) ? WF_KERNEL_ORDERED : WF_KERNEL_REMEMBERS;
        if (!ir_is_access(instruction) || instruction->memory->space != IR_ARRAY)
            continue;
        int array = instruction->memory->array;
        note_access(&seen[array], &compiled->arrays[array], instruction);
        if (instruction->opcode == IR_LOAD && ir_is_real(instruction->scalar))
            compiled->real_inputs |= ir_array_bit(instruction->memory);
        else if (ir_is_real(instruction->scalar))
            compiled->real_outputs |= ir_array_bit(instruction->memory);
    }
    for (int k = 0; k < kernel->arrays.count; k++)
        note_coverage(&seen[k], &compiled->arrays[k], compiled->rank);
}

uint64_t guard_for(const compiled_kernel *compiled, uint64_t need)
{
    uint64_t inputs = compiled->real_inputs;
    return inputs && (need & inputs) == inputs ? ALL_ARRAYS : need;
}

uint64_t *find_guards(const compiled_kernel *compiled, const ir_function *derived)
{
    flow needs = find_needs(derived);
    uint64_t *guards = ARENA_NEW(needs.arena, uint64_t, derived->instruction_count);
    for (int k = 0; k < derived->instruction_count; k++)
        guards[k] = guard_for(compiled, needs.instructions[k].mask);
    return guards;
}
