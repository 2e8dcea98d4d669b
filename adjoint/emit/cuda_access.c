// Writes loads, stores and updates as CUDA, each sum by the route that its address allows.
#include "emit/cuda.h"

#include <inttypes.h>
#include <weft/cuda/abi.h>

enum { WIDEST_MOVE = 16 };

static bool is_private(const ir_memory *memory)
{
    return memory->space == IR_LOCAL || memory->space == IR_TABLE;
}

static bool is_sum(const ir_instruction *access)
{
    return access->opcode == IR_UPDATE && access->update == IR_ADD && !access->results.count;
}

static unsigned traits_of(const cuda_emitter *self, const ir_memory *memory)
{
    return memory->space == IR_ARRAY ? self->text.compiled->arrays[memory->array].traits : 0;
}

int loop_depth(const ir_instruction *instruction)
{
    int depth = 0;
    for (const ir_block *block = instruction->parent; block->owner; block = block->owner->parent)
        depth += block->owner->opcode == IR_LOOP;
    return depth;
}

static variance variance_of(const cuda_emitter *self, const ir_instruction *access)
{
    variance most = INVARIANT;
    for (int axis = 0; axis <= access->memory->rank; axis++) {
        variance kind = shape_of(self->shapes, access->operands.items[axis]).variance;
        most = kind > most ? kind : most;
    }
    return most;
}

// Whether a warp reads a fresh row of memory on each trip of a loop, which is worth fetching ahead.
static bool streams(const cuda_emitter *self, const ir_instruction *access)
{
    return !self->text.general && !is_private(access->memory) && loop_depth(access) > 0 &&
           variance_of(self, access) == LINEAR && (access->opcode == IR_LOAD || self->routes[access->id] == SUM_OWN);
}

// ---- Routes

// The axis of the grid whose wf_tid an index is, or -1.
static int thread_axis(ir_value *index)
{
    index = ir_unchecked(index);
    if (ir_made_by_primitive(index, OP_CONVERT) && !ir_is_real(index->definition->operands.items[0]->type))
        index = index->definition->operands.items[0];
    const ir_instruction *thread = ir_made_by(index, IR_THREAD);
    return thread ? thread->axis : -1;
}

// What all accesses to a memory have in common.
typedef struct habit {
    const ir_instruction *first;
    int axes[WF_MAX_RANK]; // as thread_axis gives
    bool only_sums_elements;
} habit;

static void note_habit(habit *seen, const ir_instruction *access)
{
    seen->only_sums_elements = (!seen->first || (seen->only_sums_elements && seen->first->scalar == access->scalar)) &&
                               is_sum(access) && ir_moves_element(access);
    for (int axis = 0; axis < access->memory->rank; axis++) {
        int found = thread_axis(access->operands.items[axis]);
        seen->axes[axis] = !seen->first || seen->axes[axis] == found ? found : -1;
    }
    seen->first = seen->first ? seen->first : access;
}

static sum_route own_route(const habit *seen, int kernel_rank)
{
    unsigned named = 0;
    bool is_at_point = seen->first->memory->rank == kernel_rank;
    for (int axis = 0; axis < seen->first->memory->rank; axis++) {
        named |= seen->axes[axis] < 0 ? 0 : 1U << (unsigned)seen->axes[axis];
        is_at_point &= seen->axes[axis] == axis;
    }
    if (named != (1U << (unsigned)kernel_rank) - 1)
        return SUM_ATOMIC;
    return is_at_point && seen->only_sums_elements ? SUM_HELD : SUM_OWN;
}

static sum_route choose_route(cuda_emitter *self, const ir_instruction *sum, const habit *seen)
{
    if (is_private(sum->memory))
        return SUM_OWN;
    variance most = variance_of(self, sum);
    // A total lands after the launch, so nothing else in the thread may depend on its place in the order.
    if (most == INVARIANT && ir_is_real(sum->scalar) && !(self->text.compiled->traits & WF_KERNEL_ORDERED) &&
        (sum->memory->space == IR_ARRAY || self->text.compiled->arrays[sum->memory->array].usage != WF_USE_WRITE) &&
        self->totals + ir_access_width(sum) <= WF_CUDA_MAX_TOTALS) {
        self->totals += ir_access_width(sum);
        return SUM_TOTAL;
    }
    if (self->text.general || sum->scalar == WF_SCALAR_BOOL)
        return SUM_ATOMIC;
    sum_route own = self->shared_loop ? SUM_ATOMIC : own_route(seen, self->text.compiled->rank);
    self->held |= own == SUM_HELD ? ir_array_bit(sum->memory) : 0;
    // Another lane must not make a sum that this thread goes on to read.
    bool may_wait = !(traits_of(self, sum->memory) & WF_ARRAY_SHARED) &&
                    self->text.compiled->arrays[sum->memory->array].usage != WF_USE_WRITE;
    may_wait &= !self->shared_loop || is_in_shared_loop(self, sum);
    if (own != SUM_ATOMIC || !may_wait || (self->text.compiled->traits & WF_KERNEL_ORDERED))
        return own;
    return most == VARYING ? SUM_SCATTERED : most == LINEAR ? SUM_ATOMIC : SUM_UNIFORM;
}

void find_sum_routes(cuda_emitter *self)
{
    const ir_function *function = self->text.function;
    habit *habits = ARENA_NEW(self->text.arena, habit, function->kernel->memories.count);
    self->routes = ARENA_NEW(self->text.arena, sum_route, function->instruction_count);
    IR_WALK (access, function)
        if (ir_is_access(access))
            note_habit(&habits[access->memory->id], access);
    IR_WALK (access, function)
        if (is_sum(access))
            self->routes[access->id] = choose_route(self, access, &habits[access->memory->id]);
}

// ---- Addresses

static const char *base_of(const cuda_emitter *self, const ir_instruction *access, bool writes)
{
    const ir_memory *memory = access->memory;
    if (is_private(memory))
        return TEXT(&self->text, "(char *)%s%d", memory->space == IR_LOCAL ? "local" : "table", memory->id);
    const char *member = "data";
    if (memory->space == IR_GRADIENT)
        member = access->opcode == IR_UPDATE ? "gradient_sum" : "gradient";
    else if (memory->space == IR_RESULT)
        member = "result";
    else if (!writes && (traits_of(self, memory) & WF_ARRAY_STREAMS))
        member = "source";
    return TEXT(&self->text, "arrays.at[%d].%s", memory->array, member);
}

// The row-major position of the element.
static const char *element_of(const cuda_emitter *self, const ir_instruction *access)
{
    const emitter *text = &self->text;
    const ir_memory *memory = access->memory;
    const char *position = TEXT(text, "(wf_i64)%s", value_text(text->arena, access->operands.items[0]));
    for (int axis = 1; axis < memory->rank; axis++) {
        const char *extent = memory->extent[axis] ? TEXT(text, "%" PRId64, memory->extent[axis])
                                                  : TEXT(text, "arrays.at[%d].extent[%d]", memory->array, axis);
        position =
            TEXT(text, "(%s * %s + %s)", position, extent, value_text(text->arena, access->operands.items[axis]));
    }
    return position;
}

static const char *offset_of(const cuda_emitter *self, const ir_instruction *access)
{
    return TEXT(&self->text, "%s * %d + %s", element_of(self, access), access->memory->element_size,
                value_text(self->text.arena, access->operands.items[access->memory->rank]));
}

static const char *address_of(const cuda_emitter *self, const ir_instruction *access, bool writes)
{
    return TEXT(&self->text, "%s + (%s)", base_of(self, access, writes), offset_of(self, access));
}

// The scalar in memory, and the alignment of the address.
static const char *form_of(const cuda_emitter *self, const ir_instruction *access)
{
    const ir_value *offset = access->operands.items[access->memory->rank];
    uint64_t alignment = wf_scalar_size(access->scalar);
    if (!self->text.general && !is_private(access->memory) && ir_is_constant(offset)) {
        uint64_t multiples = (uint64_t)offset->integer | (uint64_t)access->memory->element_size | WIDEST_MOVE;
        alignment = multiples & -multiples;
    }
    return TEXT(&self->text, "wf_%s, %d", ir_type_name(access->scalar), (int)alignment);
}

static const char *values_type(const cuda_emitter *self, const ir_instruction *access)
{
    return TEXT(&self->text, "wf_%s, %d", ir_type_name(ir_value_type(access->scalar)), ir_access_width(access));
}

static const char *written_values(const cuda_emitter *self, const ir_instruction *access)
{
    const char *list = "";
    for (int k = ir_address_length(access); k < access->operands.count; k++)
        list = TEXT(&self->text, "%s%s%s", list, *list ? ", " : "",
                    value_text(self->text.arena, access->operands.items[k]));
    return TEXT(&self->text, "wf_values<%s>{{%s}}", values_type(self, access), list);
}

// ---- Accesses

// A long row is summed in double, in memory that the launch provides. This opens the `else` for when it does not.
static void emit_row_sum(cuda_emitter *self, const ir_instruction *sum)
{
    emitter *text = &self->text;
    const ir_memory *memory = sum->memory;
    if (is_private(memory) || sum->scalar != WF_SCALAR_F32 || self->routes[sum->id] == SUM_TOTAL || self->shared_loop ||
        variance_of(self, sum) > UNIFORM || loop_depth(sum) > 0 || (text->compiled->traits & WF_KERNEL_ORDERED) ||
        text->compiled->arrays[memory->array].usage != (memory->space == IR_ARRAY ? WF_USE_ADD : WF_USE_READ))
        return;
    self->row_sums |= ir_array_bit(memory);
    write_line(text, "if (work.widened & %#" PRIx64 "U) wf_add_widened((char *)arrays.at[%d].result + 2 * (%s), %s);",
               ir_array_bit(memory), memory->array, offset_of(self, sum), written_values(self, sum));
    write_line(text, "else");
}

static void emit_sum(cuda_emitter *self, const ir_instruction *sum)
{
    static const char *const functions[] = {
        [SUM_ATOMIC] = "atomic", [SUM_UNIFORM] = "uniform", [SUM_SCATTERED] = "scattered"};
    emitter *text = &self->text;
    sum_route route = self->routes[sum->id];
    const char *terms = written_values(self, sum), *form = form_of(self, sum), *target = address_of(self, sum, true);
    const char *own = TEXT(text, "wf_add_own<%s>(%s, %s, %s);", form, target, address_of(self, sum, false), terms);
    emit_row_sum(self, sum);
    if (route == SUM_HELD) {
        write_line(text, "held%d.add(%s);", sum->memory->id, terms);
    } else if (route == SUM_TOTAL) {
        write_line(text, "total%d.add(%s, %s);", sum->id, offset_of(self, sum), terms);
    } else if (route == SUM_OWN) {
        write_line(text, "%s", own);
    } else {
        if (traits_of(self, sum->memory) & WF_ARRAY_STREAMS)
            write_line(text, "if (%s != %s) %s else", base_of(self, sum, true), base_of(self, sum, false), own);
        if (text->general)
            write_line(text, "wf_update<wf_%s, wf_sum>(%s, %s);", ir_type_name(sum->scalar), target, terms);
        else
            write_line(text, "wf_add_%s<%s%s>(%s, %s);", functions[route], form,
                       route != SUM_UNIFORM ? ""
                       : self->shared_loop  ? ", WF_CUDA_TEAM"
                                            : ", 1",
                       target, terms);
    }
}

static void emit_update(cuda_emitter *self, const ir_instruction *update)
{
    static const char *const combiners[] = {[IR_ADD] = "sum", [IR_MIN] = "least", [IR_MAX] = "most"};
    emitter *text = &self->text;
    write_line(text, "%swf_update<wf_%s, wf_%s>(%s, %s);",
               update->results.count ? TEXT(text, "loaded%d = ", update->id) : "", ir_type_name(update->scalar),
               combiners[update->update], address_of(self, update, true), written_values(self, update));
    for (int k = 0; !ir_is_real(update->scalar) && k < update->results.count; k++)
        write_line(text, "if (self.cannot_remember((wf_i64)loaded%d.at[%d])) goto stop;", update->id, k);
}

// What a forward entry notes for the tape, before the access.
static void emit_watch(cuda_emitter *self, const ir_instruction *access)
{
    emitter *text = &self->text;
    const ir_memory *memory = access->memory;
    if (access->opcode == IR_STORE && self->kernel->journal_repeats &&
        (memory->space == IR_LOCAL || (traits_of(self, memory) & WF_ARRAY_REWRITES)))
        write_line(text, "self.stores += %d;", ir_access_width(access));
    if (!text->general || memory->space != IR_ARRAY)
        return;
    if (text->compiled->arrays[memory->array].usage == WF_USE_WRITE)
        write_line(text, "if (self.races(%d, %d, %s, %s)) goto stop;",
                   add_site(self, access, "ACCESS", TEXT(text, ", %d", memory->array)), memory->array,
                   element_of(self, access), access->opcode == IR_LOAD ? "false" : "true");
    if (access->opcode != IR_LOAD && self->kernel->most_writes)
        write_line(text, "self.note_write(%d, %d, %d, %s * %d);", memory->array, self->writes[memory->array]++,
                   self->kernel->most_writes, element_of(self, access), memory->element_size);
}

void emit_cuda_access(cuda_emitter *self, const ir_instruction *access)
{
    emitter *text = &self->text;
    const char *guard = guard_of(text, access);
    if (access->results.count)
        write_line(text, "wf_values<%s> loaded%d = {};", values_type(self, access), access->id);
    if (!text->guards)
        emit_watch(self, access);
    bool is_led = self->shared_loop && access->opcode != IR_LOAD && !is_in_shared_loop(self, access);
    if (is_led) {
        write_line(text, "self.meet();");
        guard = guard ? TEXT(text, "!self.member() && (%s)", guard) : "!self.member()";
    }
    if (guard)
        open_block(text, TEXT(text, "if (%s)", guard));
    if (streams(self, access))
        write_line(text, "stream%d.advance(%s);", access->id, address_of(self, access, false));
    if (access->journaled)
        write_line(text, "if (self.cannot_keep<wf_%s>(%s, %d)) goto stop;", ir_type_name(access->scalar),
                   address_of(self, access, true), ir_access_width(access));
    bool is_constant = !text->general && !is_private(access->memory) && !self->written[access->memory->id];
    if (access->opcode == IR_LOAD)
        write_line(text, "wf_load<%s, %s>(%s, loaded%d);", form_of(self, access), is_constant ? "true" : "false",
                   address_of(self, access, false), access->id);
    else if (access->opcode == IR_STORE)
        write_line(text, "wf_store<%s>(%s, %s);", form_of(self, access), address_of(self, access, true),
                   written_values(self, access));
    else if (is_sum(access))
        emit_sum(self, access);
    else
        emit_update(self, access);
    if (guard)
        close_block(text);
    if (is_led)
        write_line(text, "self.meet();");
    for (int k = 0; k < access->results.count; k++)
        define_scalar(text, access->results.items[k], TEXT(text, "loaded%d.at[%d]", access->id, k));
}

// ---- Before and after

static void emit_private(cuda_emitter *self, const ir_memory *memory, cuda_moment moment)
{
    emitter *text = &self->text;
    if (memory->space == IR_LOCAL && moment == BEFORE_THREAD)
        write_line(text, "wf_%s local%d[%" PRId64 "] = {};", ir_type_name(memory->type), memory->id, memory->extent[0]);
    if (memory->space == IR_TABLE && moment == BEFORE_THREADS)
        emit_table(text, memory, memory->type);
}

static void emit_held(cuda_emitter *self, const ir_instruction *sum, cuda_moment moment)
{
    emitter *text = &self->text;
    const ir_memory *memory = sum->memory;
    const char *position = "(wf_i64)self.point[0]";
    for (int axis = 1; axis < memory->rank; axis++)
        position = TEXT(text, "(%s * arrays.at[%d].extent[%d] + self.point[%d])", position, memory->array, axis, axis);
    const char *offset = TEXT(text, "%s * %d", position, memory->element_size);
    if (moment == BEFORE_THREAD) {
        write_line(text, "wf_held<%s, %s> held%d;", form_of(self, sum), values_type(self, sum), memory->id);
        write_line(text, "held%d.begin(work, %#" PRIx64 "U, %s + %s);", memory->id, ir_array_bit(memory),
                   base_of(self, sum, false), offset);
    } else if (moment == AFTER_THREAD) {
        write_line(text, "held%d.end(work, %#" PRIx64 "U, %s + %s, %s + %s);", memory->id, ir_array_bit(memory),
                   base_of(self, sum, true), offset, base_of(self, sum, false), offset);
    }
}

static void emit_total(cuda_emitter *self, const ir_instruction *sum, int first, cuda_moment moment)
{
    emitter *text = &self->text;
    if (moment == BEFORE_THREADS)
        write_line(text, "wf_total<wf_%s, %d, %d> total%d;", ir_type_name(sum->scalar), first, ir_access_width(sum),
                   sum->id);
    else if (moment == AFTER_BLOCK)
        write_line(text, "total%d.gather(work.status);", sum->id);
    else if (moment == AFTER_LAUNCH)
        write_line(text, "total%d.settle(work.status, %s);", sum->id, base_of(self, sum, true));
}

void emit_cuda_memory(cuda_emitter *self, cuda_moment moment)
{
    const ir_function *function = self->text.function;
    bool *is_seen = ARENA_NEW(self->text.arena, bool, function->kernel->memories.count);
    int totals = 0;
    IR_WALK (access, function) {
        if (!ir_is_access(access))
            continue;
        if (moment == BEFORE_THREAD && streams(self, access))
            write_line(&self->text, "wf_stream stream%d;", access->id);
        if (self->routes[access->id] == SUM_TOTAL) {
            emit_total(self, access, totals, moment);
            totals += ir_access_width(access);
        }
        if (!is_seen[access->memory->id] && self->routes[access->id] == SUM_HELD)
            emit_held(self, access, moment);
        if (!is_seen[access->memory->id])
            emit_private(self, access->memory, moment);
        is_seen[access->memory->id] = true;
    }
}
