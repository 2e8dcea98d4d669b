// Reverse mode: the adjoint of a kernel.
//
// The adjoint of a block recomputes the block, then walks it backwards. A loop directly in it pushes, each time round,
// the values that it carries and the costly ones that it computes; its adjoint pops them, and takes the adjoint of its
// block once for each trip. What no adjoint reads is dead code afterwards, pushes included.
//
// A loop over a list needs no stack: the adjoints of its trips run in any order.
//
// Recomputation leaves arrays alone, unless a thread may read its own writes. Those stores, and the ones to local
// arrays, go through a journal, which is rolled back to where a branch or a trip began before that is recomputed.
//
// Every block around a branch would recompute it, so one that is nested deeply leaves its results in locals instead.
//
// Adjoints are summed in locals, which `simplify` turns into SSA values. They start at -0, the identity of addition.
#include "analyze/analyze.h"
#include "derive/costly.h"
#include "derive/derive.h"
#include "ir/copier.h"

#include <string.h>

enum { MAX_RECOMPUTED_DEPTH = 4 };

// What recomputing a branch or a loop leaves for its adjoint.
typedef struct record {
    ir_value *mark, *trips;
    ir_instruction *push; // NULL for a loop over a list
    list_loop list;
    ir_memory **kept; // the locals with a deep branch's results
} record;

typedef struct reverser {
    ir_copier copier;
    const wf_array_parameter *arrays;
    flow dependence;
    costly costly;
    const bool *written; // by memory
    bool counts_ties;
    bool is_in_custom_adjoint;
    ir_memory **adjoints;           // by value
    ir_memory **shadows, **results; // by memory: its gradient, and what it holds after the launch
    record *records;                // by instruction
} reverser;

static bool is_active(const reverser *self, const ir_value *value)
{
    return flow_mask(&self->dependence, value) != 0;
}

static ir_value *no_adjoint(reverser *self, wf_scalar type)
{
    return ir_is_real(type) ? ir_real(&self->copier.builder, type, -0.0) : ir_zero(&self->copier.builder, type);
}

static void set_adjoint(reverser *self, const ir_value *value, ir_value *adjoint)
{
    if (!is_active(self, value))
        return;
    ir_builder *builder = &self->copier.builder;
    const char *name = value->name ? arena_format(builder->arena, "adj_%s", value->name) : NULL;
    if (!self->adjoints[value->id])
        self->adjoints[value->id] = ir_add_local(builder->function->kernel, name, value->type, 1);
    ir_set(builder, self->adjoints[value->id], NULL, adjoint);
}

static ir_value *adjoint_of(reverser *self, const ir_value *value)
{
    return is_active(self, value) ? ir_get(&self->copier.builder, self->adjoints[value->id], NULL)
                                  : no_adjoint(self, value->type);
}

static ir_value **adjoints_of(reverser *self, ir_values values)
{
    ir_value **adjoints = ARENA_NEW(self->copier.builder.arena, ir_value *, values.count);
    for (int k = 0; k < values.count; k++)
        adjoints[k] = adjoint_of(self, values.items[k]);
    return adjoints;
}

static void add_adjoint(reverser *self, const ir_value *value, ir_value *term)
{
    if (is_active(self, value))
        set_adjoint(self, value, ir_binary(&self->copier.builder, OP_ADD, adjoint_of(self, value), term));
}

static void add_adjoints(reverser *self, ir_value *const *values, ir_value *const *terms, int count)
{
    for (int k = 0; k < count; k++)
        add_adjoint(self, values[k], terms[k]);
}

static void clear_adjoints(reverser *self, ir_values values)
{
    for (int k = 0; k < values.count; k++)
        set_adjoint(self, values.items[k], no_adjoint(self, values.items[k]->type));
}

static ir_memory *twin(reverser *self, ir_memory **twins, const ir_memory *memory, ir_space space)
{
    ir_memory description = *memory;
    description.space = memory->space == IR_LOCAL ? IR_LOCAL : space;
    if (!twins[memory->id] && memory->space == IR_LOCAL && memory->name)
        description.name = arena_format(self->copier.builder.arena, "adj_%s", memory->name);
    if (!twins[memory->id])
        twins[memory->id] = ir_add_memory(self->copier.builder.function->kernel, description);
    return twins[memory->id];
}

static bool is_journaled(const reverser *self, const ir_memory *memory)
{
    return memory->space == IR_LOCAL ||
           (memory->space == IR_ARRAY && (self->arrays[memory->array].traits & WF_ARRAY_REWRITES));
}

// For each value of an update by min or max: `shares` where it ties with the result, else nothing.
static ir_value **if_tied(reverser *self, const ir_instruction *update, ir_value **shares)
{
    ir_builder *builder = &self->copier.builder;
    ir_value **address = ir_mapped_all(&self->copier, update->operands);
    ir_value **values = address + ir_address_length(update);
    int width = ir_access_width(update);
    ir_value **best =
        ir_load(builder, twin(self, self->results, update->memory, IR_RESULT), address, update->scalar, width);
    for (int k = 0; k < width; k++)
        best[k] = ir_apply(builder, OP_SELECT, ir_binary(builder, OP_EQ, values[k], best[k]),
                           shares ? shares[k] : ir_real(builder, best[k]->type, 1), no_adjoint(self, best[k]->type));
    return best;
}

// Whether a branch is deep within one trip or one thread, and has no effect but its results.
static bool can_be_kept(const reverser *self, const ir_instruction *branch)
{
    const ir_instruction *outer = branch->parent->owner;
    for (int depth = 0; depth < MAX_RECOMPUTED_DEPTH; depth++, outer = outer->parent->owner)
        if (!outer || outer->opcode != IR_IF)
            return false;
    IR_WALK_WITHIN (store, branch)
        if (store->opcode == IR_STORE && is_journaled(self, store->memory))
            return false;
    return true;
}

static void recompute_branch(reverser *self, const ir_instruction *branch)
{
    ir_builder *builder = &self->copier.builder;
    ir_memory ***kept = &self->records[branch->id].kept;
    ir_copy_instruction(&self->copier, branch);
    if (!*kept && !can_be_kept(self, branch))
        return;
    *kept = *kept ? *kept : ARENA_NEW(builder->arena, ir_memory *, branch->results.count + 1);
    for (int k = 0; k < branch->results.count; k++) {
        ir_value *result = branch->results.items[k];
        if (!(*kept)[k])
            (*kept)[k] = ir_add_local(builder->function->kernel, result->name, result->type, 1);
        (*kept)[k]->stays = true;
        ir_set(builder, (*kept)[k], NULL, ir_mapped(&self->copier, result));
    }
}

static bool recompute(ir_copier *copier, const ir_instruction *instruction)
{
    reverser *self = (reverser *)copier;
    ir_opcode opcode = instruction->opcode;
    if (opcode == IR_CUSTOM) {
        ir_bind_all(copier, instruction->results, ir_copy_contents(copier, instruction->blocks[0]));
    } else if (opcode == IR_IF) {
        recompute_branch(self, instruction);
    } else if (opcode == IR_STORE && is_journaled(self, instruction->memory)) {
        ir_instruction store = *instruction;
        store.journaled = true;
        ir_copy_instruction(copier, &store);
    } else if (opcode == IR_UPDATE && instruction->update != IR_ADD && self->counts_ties) {
        ir_update_memory(&copier->builder, IR_ADD, twin(self, self->shadows, instruction->memory, IR_GRADIENT),
                         ir_mapped_all(copier, instruction->operands), instruction->scalar,
                         if_tied(self, instruction, NULL), ir_access_width(instruction));
    } else if (opcode == IR_PRIMITIVE) {
        return recompute_costly(&self->costly, copier, instruction);
    } else {
        return opcode == IR_STORE || opcode == IR_UPDATE || (opcode == IR_PRINT && !self->is_in_custom_adjoint);
    }
    return true;
}

// A mark of the journal, if running the construct again needs memory as it is now; else NULL.
static ir_value *mark_for(reverser *self, const ir_instruction *construct)
{
    IR_WALK_WITHIN (access, construct)
        if (access->opcode == IR_LOAD && is_journaled(self, access->memory))
            return *ir_emit(&self->copier.builder, &(ir_instruction){.opcode = IR_MARK}, NULL, 0, WF_SCALAR_I64, 1);
    return NULL;
}

static void roll_back(reverser *self, ir_value *mark)
{
    if (mark)
        ir_emit(&self->copier.builder, &(ir_instruction){.opcode = IR_ROLLBACK}, &mark, 1, WF_SCALAR_I64, 0);
}

// Recomputes a loop, counting its trips. Each pushes its parameters, its costly values and its mark, in that order.
static void record_loop(reverser *self, const ir_instruction *loop)
{
    ir_copier *copier = &self->copier;
    ir_builder *builder = &copier->builder;
    const ir_block *body = loop->blocks[0];
    record *kept = &self->records[loop->id];
    if (find_list_loop(loop, self->written, builder->arena, &kept->list)) {
        ir_copy_instruction(copier, loop);
        return;
    }
    int count = loop->operands.count;
    ir_values first = {ir_mapped_all(copier, loop->operands), count, count};
    LIST_ADD(builder->arena, first, ir_zero(builder, WF_SCALAR_I64));
    ir_instruction *copy = ir_open(builder, IR_LOOP, first.items, first.count);
    ir_value **parameters = ir_enter(builder, copy, 0)->parameters.items;
    ir_bind_all(copier, body->parameters, parameters);
    kept->mark = mark_for(self, loop);
    begin_keeping(&self->costly, builder, loop);
    ir_values next = {ir_copy_contents(copier, body), count + 1, count + 1};
    builder->position = loop->position;

    ir_values pushed = {ir_mapped_all(copier, body->parameters), count, count};
    push_costly(&self->costly, builder, loop, &pushed);
    if (kept->mark)
        LIST_ADD(builder->arena, pushed, kept->mark);
    ir_emit(builder, &(ir_instruction){.opcode = IR_PUSH}, pushed.items, pushed.count, WF_SCALAR_I64, 0);
    kept->push = builder->block->last;

    LIST_ADD(builder->arena, next, next.items[count]);
    next.items[count] = ir_binary(builder, OP_ADD, parameters[count], ir_integer(builder, WF_SCALAR_I64, 1));
    ir_leave(builder, next.items, next.count);
    ir_value **results = ir_close(builder, copy);
    ir_bind_all(copier, loop->results, results);
    kept->trips = results[count];
}

static void record_branch(reverser *self, const ir_instruction *branch)
{
    record *left = &self->records[branch->id];
    left->mark = mark_for(self, branch);
    if (!left->kept) {
        recompute_branch(self, branch);
        return;
    }
    for (int k = 0; k < branch->results.count; k++)
        ir_bind(&self->copier, branch->results.items[k], ir_get(&self->copier.builder, left->kept[k], NULL));
}

// Recomputes a block for its adjoint.
static void record_block(reverser *self, const ir_block *block)
{
    ir_copier *copier = &self->copier;
    clear_adjoints(self, block->parameters);
    IR_EACH (instruction, block) {
        copier->builder.position = instruction->position;
        if (instruction->opcode == IR_IF)
            record_branch(self, instruction);
        else if (instruction->opcode == IR_LOOP)
            record_loop(self, instruction);
        else if (!recompute(copier, instruction))
            ir_copy_instruction(copier, instruction);
        clear_adjoints(self, instruction->results);
    }
}

static void reverse_block(reverser *self, const ir_block *block, ir_value *const *seeds, int seed_count);

static void reverse_primitive(reverser *self, const ir_instruction *instruction)
{
    ir_builder *builder = &self->copier.builder;
    ir_value *result = instruction->results.items[0];
    if (!is_active(self, result))
        return;
    ir_value **operands = ir_mapped_all(&self->copier, instruction->operands), *adjoint = adjoint_of(self, result);
    primitive_id id = instruction->primitive;
    builder->position.reversed = 1 + (int)id;
    for (int k = is_square(instruction); k < instruction->operands.count; k++) {
        const ir_value *operand = instruction->operands.items[k];
        if (!is_active(self, operand) || !has_slope(instruction, k))
            continue;
        ir_value *weight = is_square(instruction) && k == 1 ? ir_binary(builder, OP_ADD, adjoint, adjoint) : adjoint;
        ir_value *slope = kept_slope(&self->costly, instruction, k);
        slope = slope ? slope : find_slope(builder, id, k, operands, ir_mapped(&self->copier, result));
        ir_value *term = weigh_slope(builder, id, k, slope, weight);
        add_adjoint(self, operand, ir_convert(builder, term, operand->type));
    }
}

static void reverse_access(reverser *self, const ir_instruction *access)
{
    ir_builder *builder = &self->copier.builder;
    const ir_memory *memory = access->memory;
    if (!ir_is_real(access->scalar) || (memory->space != IR_ARRAY && !self->dependence.memories[memory->id].mask))
        return;
    ir_memory *shadow = twin(self, self->shadows, memory, IR_GRADIENT);
    ir_value **address = ir_mapped_all(&self->copier, access->operands);
    int width = ir_access_width(access);
    if (access->opcode == IR_LOAD && memory->space == IR_LOCAL) {
        ir_value *sum = ir_get(builder, shadow, address[0]);
        ir_set(builder, shadow, address[0],
               ir_binary(builder, OP_ADD, sum, adjoint_of(self, access->results.items[0])));
        return;
    }
    if (access->opcode == IR_LOAD) {
        ir_update_memory(builder, IR_ADD, shadow, address, access->scalar, adjoints_of(self, access->results), width);
        return;
    }
    ir_value **gradient = ir_load(builder, shadow, address, access->scalar, width);
    if (access->opcode == IR_UPDATE && access->update != IR_ADD)
        gradient = if_tied(self, access, gradient);
    add_adjoints(self, access->operands.items + ir_address_length(access), gradient, width);
    if (access->opcode == IR_STORE) {
        for (int k = 0; k < width; k++)
            gradient[k] = no_adjoint(self, gradient[k]->type);
        ir_store(builder, shadow, address, access->scalar, gradient, width);
    }
}

static void reverse_branch(reverser *self, const ir_instruction *branch)
{
    ir_builder *builder = &self->copier.builder;
    ir_value **seeds = adjoints_of(self, branch->results);
    roll_back(self, self->records[branch->id].mark);
    ir_instruction *copy = ir_open(builder, IR_IF, ir_mapped_all(&self->copier, branch->operands), 1);
    for (int b = 0; b < 2; b++) {
        ir_enter(builder, copy, b);
        reverse_block(self, branch->blocks[b], seeds, branch->results.count);
        ir_leave(builder, NULL, 0);
    }
    ir_close(builder, copy);
}

// One trip backwards. The adjoints of the loop's results stand for those of what the trip yields, and then take those
// of its parameters.
static void reverse_trip(reverser *self, const ir_instruction *loop, ir_value *trip, ir_value *const *popped)
{
    ir_builder *builder = &self->copier.builder;
    ir_values parameters = loop->blocks[0]->parameters;
    for (int k = 0; k < parameters.count; k++) {
        ir_value *step = ir_induction_step(loop, k), *value = popped[k];
        if (step) {
            value = ir_binary(builder, OP_MUL, ir_convert(builder, trip, step->type), ir_mapped(&self->copier, step));
            value = ir_binary(builder, OP_ADD, ir_mapped(&self->copier, loop->operands.items[k]), value);
        }
        ir_bind(&self->copier, parameters.items[k], value);
    }
    begin_reusing(&self->costly, loop, popped + parameters.count);
    reverse_block(self, loop->blocks[0], adjoints_of(self, loop->results), parameters.count);
    end_reusing(&self->costly, loop);
    for (int k = 0; k < parameters.count; k++)
        set_adjoint(self, loop->results.items[k], adjoint_of(self, parameters.items[k]));
}

// Every partial sum has the adjoint of the whole, and no slope depends on its value.
static void reverse_list(reverser *self, const ir_instruction *loop, const list_loop *list)
{
    ir_builder *builder = &self->copier.builder;
    ir_values parameters = loop->blocks[0]->parameters;
    ir_value **seeds = adjoints_of(self, loop->results);
    ir_instruction *again =
        ir_open(builder, IR_LOOP, (ir_value *[]){ir_mapped(&self->copier, loop->operands.items[list->counter])}, 1);
    ir_value *counter = ir_enter(builder, again, 0)->parameters.items[0];
    for (int k = 0; k < parameters.count; k++)
        ir_bind(&self->copier, parameters.items[k],
                k == list->counter ? counter : ir_zero(builder, parameters.items[k]->type));
    reverse_block(self, loop->blocks[0], seeds, parameters.count);
    builder->position = loop->position;
    ir_value *next = ir_binary(builder, OP_ADD, counter, ir_integer(builder, counter->type, 1));
    ir_leave(builder, (ir_value *[]){next, ir_binary(builder, OP_LT, next, ir_mapped(&self->copier, list->end))}, 2);
    ir_close(builder, again);
    add_adjoints(self, loop->operands.items, seeds, parameters.count);
}

// Threads in lockstep share a stack, so they go back through the trips together, each joining in at its last.
static void reverse_loop(reverser *self, const ir_instruction *loop)
{
    ir_builder *builder = &self->copier.builder;
    record kept = self->records[loop->id];
    if (!kept.push) {
        reverse_list(self, loop, &kept.list);
        return;
    }
    ir_value *most = *ir_emit(builder, &(ir_instruction){.opcode = IR_LANE_MAX}, &kept.trips, 1, WF_SCALAR_I64, 1);
    ir_instruction *back = ir_open(builder, IR_LOOP, &most, 1);
    ir_value *left = ir_enter(builder, back, 0)->parameters.items[0];
    ir_value *trip = ir_binary(builder, OP_SUB, left, ir_integer(builder, WF_SCALAR_I64, 1));
    ir_value **popped = ir_pop(builder, kept.push);
    roll_back(self, kept.mark ? popped[kept.push->operands.count - 1] : NULL);

    ir_instruction *branch = ir_open(builder, IR_IF, (ir_value *[]){ir_binary(builder, OP_LT, trip, kept.trips)}, 1);
    for (int b = 0; b < 2; b++) {
        ir_enter(builder, branch, b);
        if (b == 0)
            reverse_trip(self, loop, trip, popped);
        ir_leave(builder, NULL, 0);
    }
    ir_close(builder, branch);
    builder->position = loop->position;
    ir_leave(builder, (ir_value *[]){trip, ir_binary(builder, OP_GT, trip, ir_zero(builder, WF_SCALAR_I64))}, 2);
    ir_close(builder, back);
    add_adjoints(self, loop->operands.items, adjoints_of(self, loop->results), loop->operands.count);
}

static void reverse_custom(reverser *self, const ir_instruction *custom)
{
    ir_bind_all(&self->copier, custom->blocks[1]->parameters, adjoints_of(self, custom->results));
    self->is_in_custom_adjoint = true;
    ir_value **terms = ir_copy_contents(&self->copier, custom->blocks[1]);
    self->is_in_custom_adjoint = false;
    add_adjoints(self, custom->operands.items, terms, custom->operands.count);
}

static void reverse_print(reverser *self, const ir_instruction *print)
{
    ir_builder *builder = &self->copier.builder;
    ir_value **adjoints = adjoints_of(self, print->operands);
    bool any_real = false;
    for (int k = 0; k < print->operands.count; k++) {
        any_real |= ir_is_real(adjoints[k]->type);
        if (ir_is_real(adjoints[k]->type)) // so that nothing shows as -0
            adjoints[k] = ir_binary(builder, OP_ADD, adjoints[k], ir_zero(builder, adjoints[k]->type));
        else if (print->has_labels)
            adjoints[k] = ir_mapped(&self->copier, print->operands.items[k]);
    }
    if (!any_real)
        return;
    const char *end = print->text[strlen(print->text) - 1] == '\n' ? "" : "\n";
    ir_instruction pattern = {.opcode = IR_PRINT, .text = arena_format(builder->arena, "adj: %s%s", print->text, end)};
    ir_emit(builder, &pattern, adjoints, print->operands.count, WF_SCALAR_BOOL, 0);
}

static void reverse_block(reverser *self, const ir_block *block, ir_value *const *seeds, int seed_count)
{
    static void (*const rules[IR_OPCODE_COUNT])(reverser *, const ir_instruction *) = {
        [IR_PRIMITIVE] = reverse_primitive, [IR_LOAD] = reverse_access, [IR_STORE] = reverse_access,
        [IR_UPDATE] = reverse_access,       [IR_IF] = reverse_branch,   [IR_LOOP] = reverse_loop,
        [IR_CUSTOM] = reverse_custom,       [IR_PRINT] = reverse_print};
    record_block(self, block);
    add_adjoints(self, block->yields.items, seeds, seed_count);
    IR_EACH_REVERSED (instruction, block) {
        self->copier.builder.position = instruction->position;
        if (rules[instruction->opcode])
            rules[instruction->opcode](self, instruction);
    }
}

// A value that is printed needs its adjoint, even if no gradient comes of it.
static flow find_active(const ir_function *repeat)
{
    flow active = find_dependence(repeat);
    IR_WALK (print, repeat)
        for (int k = 0; print->opcode == IR_PRINT && k < print->operands.count; k++)
            if (ir_is_real(print->operands.items[k]->type) && !ir_is_constant(print->operands.items[k]))
                flow_of(&active, print->operands.items[k])->mask = ALL_ARRAYS;
    flow_spread(&active);
    return active;
}

static ir_function *derive(const ir_function *repeat, const wf_array_parameter *arrays, bool counts_ties)
{
    ir_kernel *kernel = repeat->kernel;
    reverser self = {.copier = ir_begin_copy(repeat, recompute),
                     .arrays = arrays,
                     .dependence = find_active(repeat),
                     .written = ir_written_memories(repeat),
                     .costly = begin_costly(repeat),
                     .counts_ties = counts_ties,
                     .adjoints = ARENA_NEW(kernel->arena, ir_memory *, repeat->value_count),
                     .shadows = ARENA_NEW(kernel->arena, ir_memory *, kernel->memories.count),
                     .results = ARENA_NEW(kernel->arena, ir_memory *, kernel->memories.count),
                     .records = ARENA_NEW(kernel->arena, record, repeat->instruction_count)};
    if (counts_ties)
        ir_copy_contents(&self.copier, repeat->body);
    else
        reverse_block(&self, repeat->body, NULL, 0);
    for (int k = 0; k < kernel->arrays.count; k++) {
        if (arrays[k].traits & WF_ARRAY_REWRITES) {
            roll_back(&self, ir_zero(&self.copier.builder, WF_SCALAR_I64));
            break;
        }
    }
    return self.copier.builder.function;
}

ir_function *derive_adjoint(const ir_function *repeat, const wf_array_parameter *arrays)
{
    return derive(repeat, arrays, false);
}

ir_function *derive_tie_count(const ir_function *repeat, const wf_array_parameter *arrays)
{
    return derive(repeat, arrays, true);
}
