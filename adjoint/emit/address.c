// Splits the address of an access into a scalar part, a constant step from lane to lane, and a vector of the rest.
#include "emit/address.h"

#include <inttypes.h>
#include <stdlib.h>
#include <weft/cpu/general.h>

enum { MAX_RUN_STRIDE = 4, MAX_INDEX_DEPTH = 6, MAX_SCATTERED_SHIFT = 16, MAX_LANE_STEP = 1 << 20 };

wf_scalar stored_scalar(const ir_instruction *access)
{
    bool is_own = access->memory->space == IR_LOCAL || access->memory->space == IR_TABLE;
    return is_own && access->scalar == WF_SCALAR_BOOL ? WF_SCALAR_I32 : access->scalar;
}

int64_t local_bytes(const ir_memory *local)
{
    return local->extent[0] * (local->element_size < 4 ? 4 : local->element_size);
}

// The bytes from one index to the next on an axis, where the last "axis" is the offset in the element; 0 if that is
// not a constant. A local has the scalars of all lanes side by side.
static int64_t constant_stride(const ir_instruction *access, int axis)
{
    const ir_memory *memory = access->memory;
    if (axis == memory->rank)
        return 1;
    if (memory->space == IR_LOCAL || memory->space == IR_TABLE)
        return memory->space == IR_TABLE ? (int64_t)wf_scalar_size(stored_scalar(access)) : 0;
    int64_t stride = memory->element_size;
    for (int inner = axis + 1; inner < memory->rank; inner++)
        if (__builtin_mul_overflow(stride, memory->extent[inner], &stride) || stride > INT32_MAX)
            return 0;
    return stride;
}

static const char *stride_of(const emitter *self, const ir_instruction *access, int axis)
{
    if (constant_stride(access, axis))
        return TEXT(self, "%" PRId64, constant_stride(access, axis));
    if (access->memory->space == IR_LOCAL)
        return TEXT(self, "%d * WF_LANES", (int)wf_scalar_size(stored_scalar(access)) * self->parts);
    return TEXT(self, "stride%d_%d", access->memory->array, axis);
}

// Whether an index goes into the vector of offsets.
static bool is_scattered(const emitter *self, const ir_instruction *access, int axis)
{
    variance kind = shape_of(self->shapes, access->operands.items[axis]).variance;
    return kind == VARYING || (kind == LINEAR && !constant_stride(access, axis));
}

static int64_t lane_step(const emitter *self, const ir_instruction *access)
{
    int64_t step = access->memory->space == IR_LOCAL ? (int64_t)wf_scalar_size(stored_scalar(access)) : 0;
    for (int axis = 0; axis <= access->memory->rank; axis++)
        step += shape_of(self->shapes, access->operands.items[axis]).step * constant_stride(access, axis);
    return step;
}

static bool has_scattered_index(const emitter *self, const ir_instruction *access)
{
    for (int axis = 0; axis <= access->memory->rank; axis++)
        if (is_scattered(self, access, axis))
            return true;
    return false;
}

int64_t regular_step(const emitter *self, const ir_instruction *access)
{
    return has_scattered_index(self, access) ? 0 : lane_step(self, access);
}

int run_stride(const emitter *self, const ir_instruction *access)
{
    int64_t step = regular_step(self, access), size = (int64_t)wf_scalar_size(stored_scalar(access));
    bool is_run = step % size == 0 && step / size >= ir_access_width(access) && step / size <= MAX_RUN_STRIDE;
    return is_run ? (int)(step / size) : 0;
}

// Whether an integer comes from a value that goes up by one along the lanes, through nothing that would stretch it.
static bool follows_lanes(const emitter *self, ir_value *index, int depth)
{
    index = ir_unchecked(index);
    const ir_instruction *definition = ir_made_by(index, IR_PRIMITIVE);
    if (index->is_parameter && index->definition->is_spread)
        return !self->is_in_lockstep;
    if (!definition || !is_varying(self, index) || depth == MAX_INDEX_DEPTH)
        return shape_of(self->shapes, index).step == 1;
    primitive_id id = definition->primitive;
    bool keeps_steps = id == OP_ADD || id == OP_SUB || id == OP_REM || id == OP_AND || id == OP_MIN || id == OP_MAX ||
                       id == OP_SELECT || id == OP_CONVERT;
    for (int k = 0; keeps_steps && k < definition->operands.count; k++)
        if (follows_lanes(self, definition->operands.items[k], depth + 1))
            return true;
    return false;
}

bool is_often_run(const emitter *self, const ir_instruction *access)
{
    ir_value *last = access->operands.items[access->memory->rank - 1];
    return access->memory->space != IR_LOCAL && ir_moves_element(access) && ir_access_width(access) <= MAX_RUN_STRIDE &&
           is_varying(self, last) && follows_lanes(self, last, 0);
}

static bool is_real_sum(const ir_instruction *access)
{
    return access->opcode == IR_UPDATE && access->update == IR_ADD && !access->results.count &&
           ir_is_real(access->scalar);
}

variance address_variance(const emitter *self, const ir_instruction *access)
{
    variance most = access->memory->space == IR_LOCAL ? LINEAR : INVARIANT;
    for (int axis = 0; axis <= access->memory->rank; axis++) {
        variance kind = shape_of(self->shapes, access->operands.items[axis]).variance;
        if (kind > most)
            most = kind;
    }
    return most;
}

route route_of(const emitter *self, const ir_instruction *access)
{
    variance most = address_variance(self, access);
    bool stays = most == INVARIANT || (most == UNIFORM && !ir_is_in_loop(access));
    if (stays && is_real_sum(access) && !self->observed[access->memory->id])
        return ROUTE_SUM;
    if (access->opcode == IR_LOAD && !is_varying(self, access->results.items[0]))
        return ROUTE_UNIFORM;
    int size = (int)wf_scalar_size(stored_scalar(access));
    bool is_atomic =
        access->opcode == IR_UPDATE && (access->update != IR_ADD || access->results.count ||
                                        (access->memory->space == IR_ARRAY &&
                                         (self->compiled->arrays[access->memory->array].traits & WF_ARRAY_SHARED)));
    if (self->general || is_atomic || llabs(lane_step(self, access)) > MAX_LANE_STEP ||
        (size < 4 ? 4 : size) * ir_access_width(access) > 4 * WF_MAX_SCATTERED_WORDS)
        return ROUTE_GENERAL;
    if (size < 4)
        return access->opcode == IR_UPDATE || access->journaled ? ROUTE_GENERAL : ROUTE_NARROW;
    if (most <= UNIFORM && is_real_sum(access))
        return ROUTE_UNIFORM;
    bool is_run = run_stride(self, access);
    if (access->journaled && (!is_run || access->memory->space != IR_LOCAL))
        return ROUTE_GENERAL;
    return is_run ? ROUTE_RUN : ROUTE_SCATTERED;
}

bool is_indirect(const emitter *self, const ir_instruction *access)
{
    return route_of(self, access) == ROUTE_SCATTERED || route_of(self, access) == ROUTE_GENERAL;
}

const char *pointer_of(const emitter *self, const ir_instruction *access, bool writes)
{
    const ir_memory *memory = access->memory;
    switch (memory->space) {
    case IR_LOCAL:
        return TEXT(self, "local%d", memory->id);
    case IR_TABLE:
        return TEXT(self, "(char *)table%d", memory->id);
    case IR_GRADIENT:
        return TEXT(self, "%s%d", access->opcode == IR_UPDATE ? "gradient_sum" : "gradient", memory->array);
    case IR_RESULT:
        return TEXT(self, "result%d", memory->array);
    default:
        writes |= self->guards || !(self->compiled->arrays[memory->array].traits & WF_ARRAY_STREAMS);
        return TEXT(self, "%s%d", writes ? "data" : "source", memory->array);
    }
}

// Takes the constant out of an index, so that neighbouring accesses share the rest of their address. That is safe if
// the sum cannot wrap, or would then fail its check.
static ir_value *root_of(const emitter *self, const ir_instruction *access, int axis, int64_t *constant)
{
    ir_value *index = access->operands.items[axis], *root = ir_split_index(index, constant);
    bool is_near =
        !is_scattered(self, access, axis) || (axis < access->memory->rank && llabs(*constant) <= MAX_SCATTERED_SHIFT);
    if (!root || (is_near && (*constant > 0 || ir_made_by(root, IR_THREAD))))
        return root;
    *constant = 0;
    return ir_unchecked(index);
}

// The C compiler can step an address along with the loops' own counters, but not with narrowed copies of them.
static const char *wide_scalar_of(const emitter *self, const ir_value *index)
{
    const ir_instruction *thread = ir_made_by(index, IR_THREAD);
    return thread ? TEXT(self, "thread%d", thread->axis) : TEXT(self, "(wf_i64)%s", value_text(self->arena, index));
}

const char *displacement_of(const emitter *self, const ir_instruction *access, int part)
{
    bool is_run = route_of(self, access) == ROUTE_RUN;
    const char *sum = part && is_run ? TEXT(self, "%" PRId64 " * WF_LANES", part * lane_step(self, access)) : NULL;
    for (int axis = 0; axis <= access->memory->rank; axis++) {
        int64_t constant = 0;
        const ir_value *root = root_of(self, access, axis, &constant);
        const char *factor = root && !is_scattered(self, access, axis) ? wide_scalar_of(self, root) : NULL;
        if (constant)
            factor =
                factor ? TEXT(self, "(%s + %" PRId64 ")", factor, constant) : TEXT(self, "(wf_i64)%" PRId64, constant);
        if (factor)
            sum = TEXT(self, "%s%s%s * %s", sum ? sum : "", sum ? " + " : "", factor, stride_of(self, access, axis));
    }
    return sum ? sum : "0";
}

const char *address_of(const emitter *self, const ir_instruction *access, int part, bool writes)
{
    return TEXT(self, "%s + (%s)", pointer_of(self, access, writes), displacement_of(self, access, part));
}

const char *offsets_of(const emitter *self, const ir_instruction *access, int part)
{
    int64_t step = lane_step(self, access), constant = 0;
    const char *sum = step || !has_scattered_index(self, access)
                          ? TEXT(self, "wf_ramp_i64v(%" PRId64 " * WF_LANES, %" PRId64 ")", part * step, step)
                          : NULL;
    for (int axis = 0; axis <= access->memory->rank; axis++) {
        if (!is_scattered(self, access, axis))
            continue;
        const char *term =
            TEXT(self, "wf_mul_i64v(%s, wf_splat_i64v(%s))",
                 wide_lanes_of(self, root_of(self, access, axis, &constant), part), stride_of(self, access, axis));
        sum = sum ? TEXT(self, "wf_add_i64v(%s, %s)", sum, term) : term;
    }
    return sum;
}

const char *word_offsets_of(const emitter *self, const ir_instruction *access)
{
    int64_t constant = 0;
    const char *sum = TEXT(self, "wf_ramp_u32v(0, %" PRIu32 "U)", (uint32_t)(lane_step(self, access) / 4));
    for (int axis = 0; axis <= access->memory->rank; axis++) {
        if (!is_scattered(self, access, axis))
            continue;
        const ir_value *root = root_of(self, access, axis, &constant);
        const char *index = TEXT(self, "wf_u32_of_%sv(%s)", ir_type_name(root->type), lanes_of(self, root, 0));
        if (axis < access->memory->rank)
            sum = TEXT(self, "%s + %s * (wf_u32)(%s / 4)", sum, index, stride_of(self, access, axis));
        else
            sum = TEXT(self, "%s + (wf_u32v)((wf_i32v)%s >> 2)", sum, index);
    }
    return TEXT(self, "(wf_i32v)(%s)", sum);
}

const char *reach_test(const emitter *self, const ir_instruction *access)
{
    return TEXT(self, "wf_is_within_reach(arrays[%d].extent[0], %s)", access->memory->array,
                stride_of(self, access, 0));
}
