// Joins the accesses of one block to consecutive elements of a row, when each thread has a row position of its own:
// one wide access for each lane is cheaper than several narrow ones. So is one reduction of several sums that all lanes
// share.
#include "analyze/analyze.h"
#include "ir/copier.h"
#include "optimize/optimize.h"

#include <stdlib.h>

enum { MAX_BYTES = 64, MAX_OPEN_ROWS = 32 };

typedef LIST(const ir_instruction *) accesses;

// Accesses to consecutive elements, in their order in memory. Loads are joined at the first to run, sums at the last.
typedef struct joint {
    accesses members;
    const ir_instruction *place;
} joint;

typedef struct widener {
    ir_copier copier;
    const shape *shapes;
    const bool *observed; // by memory
    joint **joints;       // by instruction
    int *order;           // by instruction: its position in its block
} widener;

static int compare_places(const void *a, const void *b)
{
    const ir_instruction *first = *(const ir_instruction *const *)a, *second = *(const ir_instruction *const *)b;
    int64_t difference = ir_place_in_row(first) - ir_place_in_row(second);
    return difference ? (difference > 0) - (difference < 0) : first->id - second->id;
}

static bool is_candidate(const widener *self, const ir_instruction *access)
{
    if (!ir_is_access(access) ||
        (self->observed[access->memory->id] && self->copier.builder.written[access->memory->id]) ||
        !ir_moves_element(access) || access->memory->space == IR_LOCAL || access->memory->space == IR_TABLE)
        return false;
    bool differs = false;
    for (int axis = 0; axis < access->memory->rank; axis++)
        differs |= shape_of(self->shapes, access->operands.items[axis]).variance > UNIFORM;
    bool is_reduced = access->opcode == IR_UPDATE && ir_is_real(access->scalar) && ir_is_in_loop(access);
    return (differs || is_reduced) &&
           shape_of(self->shapes, access->operands.items[access->memory->rank - 1]).step != 1;
}

static void join_row(widener *self, accesses row)
{
    qsort((void *)row.items, (size_t)row.count, sizeof *row.items, compare_places);
    int most = MAX_BYTES / row.items[0]->memory->element_size;
    for (int first = 0, end = 1; first < row.count; first = end++) {
        while (end < row.count && end - first < most &&
               ir_place_in_row(row.items[end]) == ir_place_in_row(row.items[end - 1]) + 1)
            end++;
        if (end - first < 2)
            continue;
        joint *joined = ARENA_NEW(self->copier.builder.arena, joint, 1);
        *joined = (joint){{row.items + first, end - first, 0}, row.items[first]};
        for (int k = first; k < end; k++) {
            const ir_instruction *member = row.items[k];
            self->joints[member->id] = joined;
            if ((self->order[member->id] < self->order[joined->place->id]) == (member->opcode == IR_LOAD))
                joined->place = member;
        }
    }
}

static void find_joints(widener *self, const ir_block *block)
{
    LIST(accesses) rows = {0};
    int position = 0;
    IR_EACH (access, block) {
        self->order[access->id] = position++;
        for (int b = 0; b < ir_block_count(access); b++)
            find_joints(self, access->blocks[b]);
        if (!is_candidate(self, access))
            continue;
        int row = rows.count > MAX_OPEN_ROWS ? rows.count - MAX_OPEN_ROWS : 0;
        while (row < rows.count && !ir_in_one_row(rows.items[row].items[0], access))
            row++;
        if (row == rows.count)
            LIST_ADD(self->copier.builder.arena, rows, (accesses){0});
        LIST_ADD(self->copier.builder.arena, rows.items[row], access);
    }
    for (int row = 0; row < rows.count; row++)
        join_row(self, rows.items[row]);
}

// The last index of a member, checked now if it is to be checked at all, from that of the access at hand.
static ir_value *last_index(widener *self, const ir_instruction *at_hand, const ir_instruction *member)
{
    ir_builder *builder = &self->copier.builder;
    int axis = member->memory->rank - 1;
    ir_value *index = ir_mapped(&self->copier, ir_unchecked(at_hand->operands.items[axis]));
    index = ir_binary(builder, OP_ADD, index,
                      ir_integer(builder, index->type, ir_place_in_row(member) - ir_place_in_row(at_hand)));
    const ir_instruction *check = ir_made_by(member->operands.items[axis], IR_CHECK);
    const ir_instruction *checked = ir_made_by(at_hand->operands.items[axis], IR_CHECK);
    builder->position = member->position;
    return check && checked
               ? ir_check(builder, index, ir_mapped(&self->copier, checked->operands.items[1]), check->text, axis)
               : index;
}

static bool rewrite(ir_copier *copier, const ir_instruction *access)
{
    widener *self = (widener *)copier;
    const joint *joined = self->joints[access->id];
    if (!joined || joined->place != access)
        return joined;
    ir_builder *builder = &copier->builder;
    accesses members = joined->members;
    int length = ir_address_length(access), width = ir_access_width(access);
    ir_values operands = {ir_mapped_all(copier, access->operands), length, length};
    for (int k = 0; k < members.count; k++) {
        ir_value *index = last_index(self, access, members.items[k]);
        operands.items[length - 2] = k ? operands.items[length - 2] : index;
        for (int c = length; c < access->operands.count; c++)
            LIST_ADD(builder->arena, operands, ir_mapped(copier, members.items[k]->operands.items[c]));
    }
    builder->position = access->position;
    ir_value **results = ir_emit(builder, access, operands.items, operands.count, ir_value_type(access->scalar),
                                 access->results.count * members.count);
    for (ptrdiff_t k = 0; access->results.count && k < members.count; k++)
        ir_bind_all(copier, members.items[k]->results, results + k * width);
    return true;
}

ir_function *widen(const ir_function *function, int lane_axis)
{
    ir_kernel *kernel = function->kernel;
    widener self = {ir_begin_copy(function, rewrite), find_shapes(function, lane_axis, false),
                    ir_observed_memories(function), ARENA_NEW(kernel->arena, joint *, function->instruction_count),
                    ARENA_NEW(kernel->arena, int, function->instruction_count)};
    find_joints(&self, function->body);
    return ir_copy_function(&self.copier, function);
}
