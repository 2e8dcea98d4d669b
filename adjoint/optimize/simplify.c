// Turns locals into SSA values, folds branches and unrolls loops, in one copy of the function; repeats until settled.
//
// A local whose indices are all constants becomes one cell for each scalar. The copy keeps the present value of each
// cell, and gives a branch or a loop one more result for each cell that it sets.
#include "ir/fold.h"
#include "optimize/optimize.h"
#include "optimize/unroll.h"

enum { MAX_CELLS_OF_A_LOCAL = 4096, MAX_ROUNDS = 12 };

typedef struct cell {
    const ir_memory *local;
    ir_value *value;
    int visit; // for listing each cell once
} cell;

typedef struct change {
    cell *cell;
    ir_value *value;
} change;

typedef LIST(change) changes;

typedef struct simplifier {
    ir_copier copier;
    cell **cells;  // by memory; NULL for those that stay memory
    changes trail; // each assignment, with the value that it replaced
    int visit;
    bool progressed;
} simplifier;

static void find_cells(simplifier *self, const ir_function *function)
{
    ir_kernel *kernel = function->kernel;
    bool *stays = ARENA_NEW(kernel->arena, bool, kernel->memories.count);
    IR_WALK (access, function) {
        if (!ir_is_access(access))
            continue;
        const ir_value *index = access->operands.items[0];
        stays[access->memory->id] |= access->memory->space != IR_LOCAL || access->journaled || !ir_is_constant(index) ||
                                     access->memory->stays || access->memory->extent[0] > MAX_CELLS_OF_A_LOCAL;
    }
    self->cells = ARENA_NEW(kernel->arena, cell *, kernel->memories.count);
    IR_WALK (access, function) {
        const ir_memory *local = access->memory;
        if (!ir_is_access(access) || stays[local->id] || self->cells[local->id])
            continue;
        self->cells[local->id] = ARENA_NEW(kernel->arena, cell, local->extent[0]);
        ir_value *zero = ir_zero(&self->copier.builder, local->type);
        for (int k = 0; k < local->extent[0]; k++)
            self->cells[local->id][k] = (cell){local, zero, 0};
        self->progressed = true;
    }
}

static cell *cell_of(const simplifier *self, const ir_instruction *instruction)
{
    cell *cells = ir_is_access(instruction) ? self->cells[instruction->memory->id] : NULL;
    return cells ? &cells[instruction->operands.items[0]->integer] : NULL;
}

static const char *name_of_cell(const simplifier *self, const cell *target)
{
    const ir_memory *local = target->local;
    arena *memory = self->copier.builder.arena;
    int index = (int)(target - self->cells[local->id]);
    if (!local->name || local->extent[0] == 1)
        return local->name;
    if (local->rows > 1)
        return arena_format(memory, "%s_%d%d", local->name, index / local->columns, index % local->columns);
    if (local->rows == 1 && local->columns <= 4)
        return arena_format(memory, "%s_%c", local->name, "xyzw"[index]);
    return arena_format(memory, "%s_%d", local->name, index);
}

static void assign(simplifier *self, cell *target, ir_value *value)
{
    LIST_ADD(self->copier.builder.arena, self->trail, (change){target, target->value});
    target->value = value;
    if (!value->name && !ir_is_constant(value))
        value->name = name_of_cell(self, target);
}

// Undoes the assignments since the trail had this length. Returns the last value that each cell was given.
static changes undo(simplifier *self, int length)
{
    changes last = {0};
    self->visit++;
    while (self->trail.count > length) {
        change old = self->trail.items[--self->trail.count];
        if (old.cell->visit != self->visit)
            LIST_ADD(self->copier.builder.arena, last, (change){old.cell, old.cell->value});
        old.cell->visit = self->visit;
        old.cell->value = old.value;
    }
    return last;
}

// Copies one block of a branch or a call, leaving the cells as they were. Returns what it did to them.
static changes copy_apart(simplifier *self, const ir_instruction *original, ir_instruction *copy, int b)
{
    ir_builder *builder = &self->copier.builder;
    const ir_block *block = original->blocks[b];
    int length = self->trail.count;
    ir_bind_all(&self->copier, block->parameters, ir_enter(builder, copy, b)->parameters.items);
    ir_leave(builder, ir_copy_contents(&self->copier, block), block->yields.count);
    return undo(self, length);
}

// A branch's result that is chosen between two values from outside it needs no branch.
static ir_value *without_branch(ir_builder *builder, ir_instruction *branch, int k)
{
    ir_value *yes = branch->blocks[0]->yields.items[k], *no = branch->blocks[1]->yields.items[k];
    if (ir_home(yes) == branch->blocks[0] || ir_home(no) == branch->blocks[1])
        return branch->results.items[k];
    return ir_apply(builder, OP_SELECT, branch->operands.items[0], yes, no);
}

static void copy_branch(simplifier *self, const ir_instruction *original)
{
    ir_builder *builder = &self->copier.builder;
    ir_value *condition = ir_mapped(&self->copier, original->operands.items[0]);
    if (ir_is_constant(condition)) {
        ir_value **yields = ir_copy_contents(&self->copier, original->blocks[!condition->integer]);
        ir_bind_all(&self->copier, original->results, yields);
        return;
    }
    ir_instruction *copy = ir_open(builder, IR_IF, &condition, 1);
    changes arms[2];
    LIST(cell *) merged = {0};
    for (int b = 0; b < 2; b++)
        arms[b] = copy_apart(self, original, copy, b);
    self->visit++;
    for (int b = 0; b < 2; b++) {
        for (int k = 0; k < arms[b].count; k++) {
            if (arms[b].items[k].cell->visit != self->visit)
                LIST_ADD(builder->arena, merged, arms[b].items[k].cell);
            arms[b].items[k].cell->visit = self->visit;
        }
    }
    for (int b = 0; b < 2; b++) {
        int length = self->trail.count;
        for (int k = 0; k < arms[b].count; k++)
            assign(self, arms[b].items[k].cell, arms[b].items[k].value);
        for (int k = 0; k < merged.count; k++)
            LIST_ADD(builder->arena, copy->blocks[b]->yields, merged.items[k]->value);
        undo(self, length);
    }
    ir_close(builder, copy);
    builder->position = original->position;
    for (int k = 0; k < original->results.count; k++)
        ir_bind(&self->copier, original->results.items[k], without_branch(builder, copy, k));
    for (int k = 0; k < merged.count; k++)
        assign(self, merged.items[k], without_branch(builder, copy, original->results.count + k));
}

static void unroll(simplifier *self, const ir_instruction *loop, int trips)
{
    ir_value **carried = ir_mapped_all(&self->copier, loop->operands);
    for (int trip = 0; trip < trips; trip++) {
        ir_bind_all(&self->copier, loop->blocks[0]->parameters, carried);
        carried = ir_copy_contents(&self->copier, loop->blocks[0]);
    }
    ir_bind_all(&self->copier, loop->results, carried);
    self->progressed = true;
}

static bool never_changes(const ir_instruction *loop, int k)
{
    const ir_value *next = loop->blocks[0]->yields.items[k];
    return next == loop->blocks[0]->parameters.items[k] || ir_same(next, loop->operands.items[k]);
}

static void copy_loop(simplifier *self, const ir_instruction *loop)
{
    ir_copier *copier = &self->copier;
    ir_builder *builder = &copier->builder;
    int count = loop->operands.count;
    ir_values first = {ir_mapped_all(copier, loop->operands), count, count};
    LIST(cell *) carried = {0};
    self->visit++;
    IR_WALK_WITHIN (store, loop) {
        cell *target = store->opcode == IR_STORE ? cell_of(self, store) : NULL;
        if (!target || target->visit == self->visit)
            continue;
        target->visit = self->visit;
        LIST_ADD(builder->arena, carried, target);
        LIST_ADD(builder->arena, first, target->value);
    }

    ir_instruction *copy = ir_open(builder, IR_LOOP, first.items, first.count);
    ir_value **parameters = ir_enter(builder, copy, 0)->parameters.items;
    for (int k = 0; k < count; k++)
        ir_bind(copier, loop->blocks[0]->parameters.items[k], never_changes(loop, k) ? first.items[k] : parameters[k]);
    for (int k = 0; k < carried.count; k++)
        assign(self, carried.items[k], parameters[count + k]);
    ir_values next = {ir_copy_contents(copier, loop->blocks[0]), count, count};
    ir_value *goes_on = next.items[count];
    for (int k = 0; k < carried.count; k++)
        LIST_ADD(builder->arena, next, carried.items[k]->value);
    LIST_ADD(builder->arena, next, goes_on);
    ir_leave(builder, next.items, next.count);

    ir_value **results = ir_close(builder, copy);
    for (int k = 0; k < count; k++) {
        self->progressed |= never_changes(loop, k);
        ir_bind(copier, loop->results.items[k], never_changes(loop, k) ? first.items[k] : results[k]);
    }
    for (int k = 0; k < carried.count; k++)
        assign(self, carried.items[k], results[count + k]);
}

static void copy_call(simplifier *self, const ir_instruction *call)
{
    ir_builder *builder = &self->copier.builder;
    ir_instruction *copy =
        ir_open(builder, call->opcode, ir_mapped_all(&self->copier, call->operands), call->operands.count);
    for (int b = 0; b < ir_block_count(call); b++)
        copy_apart(self, call, copy, b);
    ir_bind_all(&self->copier, call->results, ir_close(builder, copy));
}

// Leaves out the scalars at either end of a sum into a gradient that are known to be zero.
static void copy_gradient_sum(ir_copier *copier, const ir_instruction *update)
{
    ir_builder *builder = &copier->builder;
    ir_value **operands = ir_mapped_all(copier, update->operands), **values = operands + ir_address_length(update);
    int first = 0, end = ir_access_width(update);
    while (first < end && ir_equals(values[first], -0.0))
        first++;
    while (first < end && ir_equals(values[end - 1], -0.0))
        end--;
    if (first == end)
        return;
    ir_value *skipped = ir_integer(builder, WF_SCALAR_I32, first * (int64_t)wf_scalar_size(update->scalar));
    values[-1] = ir_binary(builder, OP_ADD, values[-1], skipped);
    for (int k = first; k < end; k++)
        values[k - first] = values[k];
    ir_emit(builder, update, operands, ir_address_length(update) + end - first, update->scalar, 0);
}

static bool rewrite(ir_copier *copier, const ir_instruction *instruction)
{
    simplifier *self = (simplifier *)copier;
    cell *target = cell_of(self, instruction);
    int trips = instruction->opcode == IR_LOOP ? unrolled_trips(copier, instruction) : 0;
    if (target && instruction->opcode == IR_LOAD)
        ir_bind(copier, instruction->results.items[0], target->value);
    else if (target)
        assign(self, target, ir_mapped(copier, instruction->operands.items[ir_address_length(instruction)]));
    else if (instruction->opcode == IR_IF)
        copy_branch(self, instruction);
    else if (trips)
        unroll(self, instruction, trips);
    else if (instruction->opcode == IR_LOOP)
        copy_loop(self, instruction);
    else if (instruction->opcode == IR_CUSTOM || instruction->opcode == IR_SLOPES)
        copy_call(self, instruction);
    else if (instruction->opcode == IR_UPDATE && instruction->memory->space == IR_GRADIENT)
        copy_gradient_sum(copier, instruction);
    else
        return false;
    return true;
}

ir_function *simplify(ir_function *function)
{
    int size = -1;
    for (int round = 1;; round++) {
        simplifier self = {.copier = ir_begin_copy(function, rewrite)};
        find_cells(&self, function);
        function = ir_copy_function(&self.copier, function);
        int before = size;
        size = remove_dead_code(function);
        if ((size == before && !self.progressed) || round == MAX_ROUNDS)
            return function;
        hoist(function);
    }
}
