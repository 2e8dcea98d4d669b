// Where a thread uses just one element of an array that it writes, keeps that element in locals: one load comes before
// the first use, and one store or sum after the last. The thread then reads none of its own writes from memory, and an
// update in place becomes a stream from the old buffer to a new one.
#include "ir/copier.h"
#include "optimize/optimize.h"

enum { MAX_ELEMENT_SIZE = 1024 };

// One scalar of the element, at its offset in bytes.
typedef struct slot {
    ir_memory *local;
    wf_scalar scalar;
    bool is_written;
} slot;

typedef struct element {
    ir_memory *memory;
    LIST(const ir_instruction *) accesses;
    bool is_sum;                        // it has only sums
    const ir_instruction *first, *last; // of the block that holds them all: those that hold the first and the last
    slot *slots;                        // NULL if it is not cached
    ir_value *address[WF_MAX_RANK + 1];
} element;

typedef struct cacher {
    ir_copier copier;
    element *elements; // by memory
    LIST(element *) cached;
} cacher;

static ir_value *raw_index(const ir_instruction *access, int axis)
{
    return ir_unchecked(access->operands.items[axis]);
}

static bool uses_one_element(const element *self)
{
    const ir_instruction *first = self->accesses.items[0];
    for (int k = 0; k < self->accesses.count; k++) {
        const ir_instruction *access = self->accesses.items[k];
        bool is_plain_sum = access->opcode != IR_UPDATE || (access->update == IR_ADD && !access->results.count);
        if (!is_plain_sum || access->journaled || !ir_is_constant(access->operands.items[self->memory->rank]))
            return false;
        for (int axis = 0; axis < self->memory->rank; axis++)
            if (!ir_same(raw_index(access, axis), raw_index(first, axis)))
                return false;
    }
    return true;
}

// Whether every path through the block uses the memory, or, with `writes`, writes it.
static bool always_uses(const ir_block *block, const ir_memory *memory, bool writes)
{
    IR_EACH (instruction, block) {
        if (ir_is_access(instruction) && instruction->memory == memory && (!writes || instruction->opcode != IR_LOAD))
            return true;
        if (instruction->blocks[0] && always_uses(instruction->blocks[0], memory, writes) &&
            (instruction->opcode != IR_IF || always_uses(instruction->blocks[1], memory, writes)))
            return true;
    }
    return false;
}

// Whether the indices tell threads apart, so that writing back an unchanged element can make no race.
static bool is_own(const ir_instruction *access, const ir_function *function)
{
    bool has_thread = false;
    IR_WALK (thread, function) {
        bool is_index = thread->opcode != IR_THREAD;
        has_thread |= !is_index;
        for (int axis = 0; axis < access->memory->rank; axis++)
            is_index |= raw_index(access, axis)->definition == thread;
        if (!is_index)
            return false;
    }
    return has_thread;
}

static bool is_visible_before(const ir_instruction *access, const ir_block *block)
{
    for (int axis = 0; axis < access->memory->rank; axis++)
        if (ir_contains(block, ir_home(raw_index(access, axis))))
            return false;
    return true;
}

static const ir_instruction *ancestor_in(const ir_block *block, const ir_instruction *instruction)
{
    while (instruction->parent != block)
        instruction = instruction->parent->owner;
    return instruction;
}

static void plan(cacher *self, element *candidate, const ir_function *function)
{
    if (candidate->memory->element_size > MAX_ELEMENT_SIZE || !uses_one_element(candidate))
        return;
    const ir_instruction *first = candidate->accesses.items[0];
    const ir_instruction *last = candidate->accesses.items[candidate->accesses.count - 1];
    const ir_block *block = first->parent;
    while (!ir_contains(block, last->parent))
        block = block->owner->parent;
    if (!always_uses(block, candidate->memory, false) ||
        !(always_uses(block, candidate->memory, true) || is_own(first, function)))
        return;
    while (block->owner && block->owner->opcode == IR_LOOP && is_visible_before(first, block))
        block = block->owner->parent;
    if (first == last && block == first->parent)
        return;
    // A long sum in a float local would be less exact than the back end's sum into one element.
    if (candidate->is_sum && block != first->parent && !is_own(first, function))
        return;

    arena *memory = self->copier.builder.arena;
    candidate->first = ancestor_in(block, first);
    candidate->last = ancestor_in(block, last);
    candidate->slots = ARENA_NEW(memory, slot, candidate->memory->element_size);
    for (int k = 0; k < candidate->accesses.count; k++) {
        const ir_instruction *access = candidate->accesses.items[k];
        slot *place = &candidate->slots[access->operands.items[candidate->memory->rank]->integer];
        for (int c = 0; c < ir_access_width(access); c++, place += wf_scalar_size(access->scalar)) {
            if (!place->local)
                place->local = ir_add_local(function->kernel, NULL, ir_value_type(access->scalar), 1);
            place->scalar = access->scalar;
            place->is_written |= access->opcode != IR_LOAD;
        }
    }
    LIST_ADD(memory, self->cached, candidate);
}

// How many slots from `offset` on can be moved by one access.
static int run_length(const element *self, int offset, bool written_only)
{
    const slot *first = &self->slots[offset];
    int size = (int)wf_scalar_size(first->scalar), length = 0;
    for (const slot *next = first; offset < self->memory->element_size; offset += size, next += size, length++)
        if (!next->local || next->scalar != first->scalar || (written_only && !next->is_written))
            break;
    return length;
}

// Moves the element between memory and its locals.
static void transfer(ir_builder *builder, element *self, bool back)
{
    for (int offset = 0; offset < self->memory->element_size;) {
        const slot *first = &self->slots[offset];
        int count = run_length(self, offset, back), size = (int)wf_scalar_size(first->scalar);
        wf_scalar type = ir_value_type(first->scalar);
        self->address[self->memory->rank] = ir_integer(builder, WF_SCALAR_I32, offset);
        offset += count ? count * size : 1;
        if (!count)
            continue;
        ir_value **values = back || self->is_sum ? ARENA_NEW(builder->arena, ir_value *, count)
                                                 : ir_load(builder, self->memory, self->address, first->scalar, count);
        ir_value *nothing = ir_is_real(type) ? ir_real(builder, type, -0.0) : ir_zero(builder, type);
        for (ptrdiff_t k = 0; k < count; k++) {
            if (back)
                values[k] = ir_get(builder, first[k * size].local, NULL);
            else
                ir_set(builder, first[k * size].local, NULL, self->is_sum ? nothing : values[k]);
        }
        if (back && self->is_sum)
            ir_update_memory(builder, IR_ADD, self->memory, self->address, first->scalar, values, count);
        else if (back)
            ir_store(builder, self->memory, self->address, first->scalar, values, count);
    }
}

static void fetch(ir_copier *copier, element *self)
{
    const ir_instruction *access = self->accesses.items[0];
    copier->builder.position = access->position;
    for (int axis = 0; axis < self->memory->rank; axis++) {
        const ir_instruction *check = ir_made_by(access->operands.items[axis], IR_CHECK);
        self->address[axis] = ir_mapped(copier, raw_index(access, axis));
        if (check)
            self->address[axis] = ir_check(&copier->builder, self->address[axis],
                                           ir_mapped(copier, check->operands.items[1]), check->text, check->axis);
    }
    transfer(&copier->builder, self, false);
}

static void use_locals(ir_copier *copier, const element *self, const ir_instruction *access)
{
    ir_builder *builder = &copier->builder;
    const slot *place = &self->slots[access->operands.items[self->memory->rank]->integer];
    for (int k = 0; k < ir_access_width(access); k++, place += wf_scalar_size(access->scalar)) {
        if (access->opcode == IR_LOAD) {
            ir_bind(copier, access->results.items[k], ir_get(builder, place->local, NULL));
            continue;
        }
        ir_value *value = ir_mapped(copier, access->operands.items[ir_address_length(access) + k]);
        if (access->opcode == IR_UPDATE)
            value = ir_binary(builder, OP_ADD, ir_get(builder, place->local, NULL), value);
        ir_set(builder, place->local, NULL, value);
    }
}

static bool rewrite(ir_copier *copier, const ir_instruction *instruction)
{
    cacher *self = (cacher *)copier;
    for (int k = 0; k < self->cached.count; k++)
        if (self->cached.items[k]->first == instruction)
            fetch(copier, self->cached.items[k]);
    copier->builder.position = instruction->position;
    if (ir_is_access(instruction) && self->elements[instruction->memory->id].slots)
        use_locals(copier, &self->elements[instruction->memory->id], instruction);
    else
        ir_copy_instruction(copier, instruction);
    for (int k = 0; k < self->cached.count; k++) {
        element *cached = self->cached.items[k];
        if (cached->last == instruction) {
            copier->builder.position = cached->accesses.items[cached->accesses.count - 1]->position;
            transfer(&copier->builder, cached, true);
        }
    }
    return true;
}

ir_function *cache_elements(ir_function *function)
{
    ir_kernel *kernel = function->kernel;
    int count = kernel->memories.count;
    cacher self = {.copier = ir_begin_copy(function, rewrite), .elements = ARENA_NEW(kernel->arena, element, count)};
    IR_WALK (access, function) {
        if (!ir_is_access(access) || access->memory->space == IR_LOCAL ||
            !self.copier.builder.written[access->memory->id])
            continue;
        element *candidate = &self.elements[access->memory->id];
        candidate->is_sum = (candidate->is_sum || !candidate->memory) && access->opcode == IR_UPDATE;
        candidate->memory = access->memory;
        LIST_ADD(kernel->arena, candidate->accesses, access);
    }
    for (int k = 0; k < count; k++)
        if (self.elements[k].memory)
            plan(&self, &self.elements[k], function);
    return self.cached.count ? simplify(ir_copy_function(&self.copier, function)) : function;
}
