// Writes loads, stores and updates, each by the route that its address allows.
#include "emit/address.h"
#include "ir/flow.h"

#include <inttypes.h>
#include <string.h>

// The vector type in which an access's values go to and from memory.
static const char *moved_type(const ir_instruction *access)
{
    return access->scalar == WF_SCALAR_BOOL ? "i32" : ir_type_name(ir_value_type(access->scalar));
}

// The k-th value that a store or an update writes.
static const char *written(const emitter *self, const ir_instruction *access, int k, int part)
{
    const char *lanes = lanes_of(self, access->operands.items[ir_address_length(access) + k], part);
    return access->scalar == WF_SCALAR_BOOL
               ? TEXT(self, "wf_select_i32v(%s, wf_splat_i32v(1), wf_splat_i32v(0))", lanes)
               : lanes;
}

static const char *active_only(const emitter *self, const ir_instruction *sum, int k, int part)
{
    const char *type = moved_type(sum);
    return TEXT(self, "wf_select_%sv(%s, %s, wf_splat_%sv(0))", type, mask_of(self, part), written(self, sum, k, part),
                type);
}

static const char *all_written(const emitter *self, const ir_instruction *access, int part)
{
    const char *list = "";
    for (int k = 0; k < ir_access_width(access); k++)
        list = TEXT(self, "%s%s%s", list, k ? ", " : "", written(self, access, k, part));
    return TEXT(self, "(const wf_%sv[]){%s}", moved_type(access), list);
}

static const char *loaded(const emitter *self, const ir_instruction *access, int part)
{
    return TEXT(self, "loaded%d%s", access->id, part_suffix(self, part));
}

const char *layout_of(const emitter *self, const ir_instruction *access)
{
    return TEXT(self, "%s, %d", scalar_constant(self->arena, stored_scalar(access)), ir_access_width(access));
}

static void describe_access(emitter *self, const ir_instruction *access)
{
    static const char *const updates[] = {"ADD", "MIN", "MAX"};
    const char *kind = access->opcode == IR_UPDATE ? updates[access->update]
                       : access->opcode == IR_LOAD ? "LOAD"
                                                   : "STORE";
    bool can_be_watched = !self->guards && access->memory->space == IR_ARRAY;
    write_line(self, "static const wf_access access%d = {%s, WF_ACCESS_%s, %s, %d, %d};", access->id,
               site_of(self, access, "ACCESS", ""), kind, layout_of(self, access),
               can_be_watched ? access->memory->array : -1, access->memory->element_size);
}

const char *offsets_key(const emitter *self, const ir_instruction *access)
{
    return TEXT(self, "%s, %s", word_offsets_of(self, access), self->mask);
}

// The variable with the offsets of a scattered access.
static const char *share_offsets(emitter *self, const ir_instruction *access)
{
    const char *arguments = offsets_key(self, access);
    const char *name = passed_offsets(self, access);
    name = name ? name : find_shared(self, arguments);
    if (!name) {
        name = TEXT(self, "offsets%d", access->id);
        write_line(self, "const wf_offsets %s = wf_offsets_of(%s);", name, arguments);
        LIST_ADD(self->arena, self->shared, (shared_text){arguments, name});
    }
    return name;
}

static void emit_general(emitter *self, const ir_instruction *access)
{
    describe_access(self, access);
    write_line(self, "const wf_i64v bytes%d = %s;", access->id, offsets_of(self, access, 0));
    write_line(self,
               "if (!wf_access_lanes(%s, &access%d, &(wf_address){%s, %s, %s, (const int64_t *)&bytes%d}, %s, %s, %s)) "
               "return false;",
               group_of(self, 0, self->mask), access->id, pointer_of(self, access, true),
               pointer_of(self, access, false), displacement_of(self, access, 0), access->id,
               access->opcode == IR_LOAD ? "NULL" : all_written(self, access, 0),
               access->results.count ? loaded(self, access, 0) : "NULL", access->journaled ? "&journal" : "NULL");
}

const char *territory_of(const emitter *self, const ir_instruction *access)
{
    const ir_memory *memory = access->memory;
    bool is_streamed =
        access->opcode == IR_UPDATE && strcmp(pointer_of(self, access, true), pointer_of(self, access, false)) != 0;
    bool has_one = memory->space == (self->guards ? IR_GRADIENT : IR_ARRAY) && !is_streamed;
    return has_one ? TEXT(self, "&territory%d", memory->array) : "NULL";
}

void find_fills(emitter *self)
{
    uint64_t once = 0, others = 0;
    IR_WALK (access, self->function) {
        if (!ir_is_access(access))
            continue;
        if (route_of(self, access) == ROUTE_SCATTERED && !regular_step(self, access))
            return; // it may hand over to the general path
        if (access->memory->space != IR_GRADIENT)
            continue;
        bool fills = access->opcode == IR_UPDATE && !access->parent->owner && route_of(self, access) == ROUTE_RUN &&
                     ir_moves_element(access) && is_at_thread(access, self->compiled->rank, true);
        others |= fills ? once & ir_array_bit(access->memory) : ir_array_bit(access->memory);
        once |= ir_array_bit(access->memory);
    }
    self->fills = once & ~others;
}

static const char *whether_adds(const emitter *self, const ir_instruction *access)
{
    if (access->memory->space == IR_GRADIENT && (self->fills & ir_array_bit(access->memory)))
        return TEXT(self, "!(filled & %#" PRIx64 "U)", ir_array_bit(access->memory));
    return access->opcode == IR_UPDATE ? "true" : "false";
}

// `further` is more text of the addresses.
static void emit_run(emitter *self, const ir_instruction *access, int part, const char *further, int stride)
{
    const char *tail =
        TEXT(self, "%s, %s, %s, %d", mask_of(self, part), self->settlements && !self->is_interior ? "true" : "false",
             layout_of(self, access), stride);
    const char *source = TEXT(self, "%s%s", address_of(self, access, part, false), further);
    const char *target = TEXT(self, "%s%s", address_of(self, access, part, true), further);
    if (access->journaled)
        write_line(self, "if (!wf_keep(work, &journal, %s, sizeof(wf_%sv))) return false;", target, moved_type(access));
    if (access->opcode == IR_LOAD)
        write_line(self, "wf_load_run(%s, %s, %s);", loaded(self, access, part), source, tail);
    else if (has_window(self, access))
        emit_window_sum(self, access, all_written(self, access, part));
    else
        write_line(self, "wf_write_run(%s, %s, %s, %s, %s, %s);", all_written(self, access, part), target, source,
                   whether_adds(self, access), territory_of(self, access), tail);
}

static const char *slack_of(const emitter *self, const ir_instruction *load)
{
    if (load->memory->space == IR_LOCAL || load->memory->space == IR_TABLE)
        return "false";
    return TEXT(self, "wf_has_slack(%s, size%d)", pointer_of(self, load, false), load->memory->array);
}

static void emit_scattered(emitter *self, const ir_instruction *access, const char *offsets)
{
    const char *source = address_of(self, access, 0, false), *layout = layout_of(self, access);
    if (access->opcode == IR_UPDATE && emit_backlog_sum(self, access, all_written(self, access, 0), offsets))
        return;
    if (is_often_run(self, access)) {
        write_line(self, "if (wf_are_steady(%s, %d, %s))", offsets, access->memory->element_size / 4, self->mask);
        emit_run(self, access, 0, TEXT(self, " + wf_offset(%s, 0)", offsets), ir_access_width(access));
        write_line(self, "else");
    } else if (access->opcode == IR_LOAD && regular_step(self, access)) {
        write_line(self, "if (!WF_UNLIKELY(!wf_all(%s))) wf_gather_regular(%s, %s, %d, %s); else", self->mask,
                   loaded(self, access, 0), source, (int)regular_step(self, access) / 4, layout);
    }
    if (access->opcode == IR_LOAD)
        write_line(self, "wf_gather(%s, %s, %s, %s, %s);", loaded(self, access, 0), source, offsets, layout,
                   slack_of(self, access));
    else
        write_line(self, "wf_scatter(%s, %s, %s, %s, %s, %s, %s);", all_written(self, access, 0),
                   address_of(self, access, 0, true), source, access->opcode == IR_UPDATE ? "true" : "false", offsets,
                   self->mask, layout);
}

static void emit_narrow(emitter *self, const ir_instruction *access, int part)
{
    bool loads = access->opcode == IR_LOAD;
    write_line(self, "wf_%s_narrow(%s, %s, %s, %s, %s, %s);", loads ? "load" : "store",
               loads ? loaded(self, access, part) : all_written(self, access, part),
               address_of(self, access, part, !loads), offsets_of(self, access, part),
               run_stride(self, access) == 1 ? "true" : "false", mask_of(self, part), layout_of(self, access));
}

// Sets `terms` to what all the parts add, lane by lane.
static void add_up_parts(emitter *self, const ir_instruction *sum)
{
    const char *type = moved_type(sum), *lanes = mask_of(self, 0);
    for (int part = 1; part < self->parts; part++)
        lanes = TEXT(self, "wf_and_boolv(%s, %s)", lanes, mask_of(self, part));
    write_line(self, "wf_%sv terms%d[%d];", type, sum->id, ir_access_width(sum));
    for (int is_masked = 0; is_masked < 2; is_masked++) {
        open_block(self, is_masked ? "else" : TEXT(self, "if (WF_LIKELY(wf_all(%s)))", lanes));
        for (int k = 0; k < ir_access_width(sum); k++) {
            const char *total = (is_masked ? active_only : written)(self, sum, k, 0);
            for (int part = 1; part < self->parts; part++)
                total = TEXT(self, "wf_add_%sv(%s, %s)", type, total,
                             (is_masked ? active_only : written)(self, sum, k, part));
            write_line(self, "terms%d[%d] = %s;", sum->id, k, total);
        }
        close_block(self);
    }
}

static void emit_uniform_sum(emitter *self, const ir_instruction *sum)
{
    add_up_parts(self, sum);
    write_line(self, "wf_add_across(terms%d, %s, %s);", sum->id, address_of(self, sum, 0, true), layout_of(self, sum));
}

static void emit_sum_flush(emitter *self, const ir_instruction *sum)
{
    const char *list = "";
    for (int k = 0; k < ir_access_width(sum); k++)
        list = TEXT(self, "%s%swf_sum_lanes(sum%d[%d])", list, k ? ", " : "", sum->id, k);
    write_line(self,
               "if (sum%d_at >= 0 && !wf_add_sums(work, &access%d, %s, sum%d_at, (const double[]){%s})) return false;",
               sum->id, sum->id, pointer_of(self, sum, true), sum->id, list);
}

static void emit_kept_sum(emitter *self, const ir_instruction *sum)
{
    if (address_variance(self, sum) != INVARIANT) {
        open_block(self, TEXT(self, "if (WF_UNLIKELY(sum%d_at != %s))", sum->id, displacement_of(self, sum, 0)));
        emit_sum_flush(self, sum);
        for (int k = 0; k < ir_access_width(sum); k++)
            write_line(self, "sum%d[%d] = wf_splat_f64v(0);", sum->id, k);
        close_block(self);
    }
    write_line(self, "sum%d_at = %s;", sum->id, displacement_of(self, sum, 0));
    bool joins_parts = self->guards && self->parts > 1; // an adjoint may have one such sum for each of many weights
    if (joins_parts)
        add_up_parts(self, sum);
    for (int k = 0; k < ir_access_width(sum); k++)
        for (int part = 0; part < (joins_parts ? 1 : self->parts); part++)
            write_line(self, "sum%d[%d] = wf_add_f64v(sum%d[%d], wf_f64_of_%sv(%s));", sum->id, k, sum->id, k,
                       moved_type(sum),
                       joins_parts ? TEXT(self, "terms%d[%d]", sum->id, k) : active_only(self, sum, k, part));
}

static void emit_uniform_load(emitter *self, const ir_instruction *load, const char *guard)
{
    for (int k = 0; k < load->results.count; k++) {
        const ir_value *result = load->results.items[k];
        const char *address =
            TEXT(self, "%s + %d", address_of(self, load, 0, false), k * (int)wf_scalar_size(load->scalar));
        const char *value = scalar_at(self->arena, load->scalar, address);
        write_line(self, "const wf_%s %s = %s;", ir_type_name(result->type), value_text(self->arena, result),
                   guard ? TEXT(self, "(%s) ? %s : 0", guard, value) : value);
    }
}

static void name_results(emitter *self, const ir_instruction *access)
{
    for (int k = 0; k < access->results.count; k++) {
        const ir_value *result = access->results.items[k];
        for (int part = 0; part < self->parts; part++) {
            const char *value = TEXT(self, "%s[%d]", loaded(self, access, part), k);
            write_line(self, "const wf_%sv %s = %s;", ir_type_name(result->type), lanes_of(self, result, part),
                       result->type == WF_SCALAR_BOOL ? TEXT(self, "wf_ne_i32v(%s, wf_splat_i32v(0))", value) : value);
        }
    }
}

void emit_access(emitter *self, const ir_instruction *access)
{
    route way = route_of(self, access);
    const char *guard = guard_of(self, access), *offsets = NULL;
    if (way == ROUTE_UNIFORM && access->opcode == IR_LOAD) {
        emit_uniform_load(self, access, guard);
        return;
    }
    for (int part = 0; access->results.count && part < self->parts; part++)
        write_line(self, "wf_%sv %s[%d] = {0};", moved_type(access), loaded(self, access, part), access->results.count);
    if (way == ROUTE_SCATTERED)
        offsets = share_offsets(self, access);
    if (guard)
        open_block(self, TEXT(self, "if (WF_LIKELY(%s))", guard));
    if (way == ROUTE_RUN || way == ROUTE_SCATTERED)
        emit_prefetch(self, access);
    if (way == ROUTE_UNIFORM)
        emit_uniform_sum(self, access);
    else if (way == ROUTE_SUM)
        emit_kept_sum(self, access);
    else if (way == ROUTE_GENERAL)
        emit_general(self, access);
    else if (way == ROUTE_SCATTERED)
        emit_scattered(self, access, offsets);
    for (int part = 0; part < self->parts; part++) {
        if (way == ROUTE_RUN)
            emit_run(self, access, part, "", run_stride(self, access));
        else if (way == ROUTE_NARROW)
            emit_narrow(self, access, part);
    }
    if (guard)
        close_block(self);
    name_results(self, access);
}

// Extents that are declared alike are read from one place, so that the C compiler sees that they are equal.
static const char *extent_of(const emitter *self, const ir_memory *array, int axis)
{
    const ir_instruction *own = NULL;
    IR_EACH (declaration, self->compiled->forward->body)
        if (declaration->opcode == IR_DECLARE && declaration->memory == array && declaration->axis == axis)
            own = declaration;
    IR_EACH (first, self->compiled->forward->body)
        if (own && first->opcode == IR_DECLARE && ir_same(first->operands.items[0], own->operands.items[0]))
            return TEXT(self, "arrays[%d].extent[%d]", first->memory->array, first->axis);
    return TEXT(self, "arrays[%d].extent[%d]", array->array, axis);
}

static void declare_array(emitter *self, const ir_memory *array)
{
    int k = array->array;
    write_line(self, "char *const data%d = arrays[%d].data, *const source%d = (char *)arrays[%d].source;", k, k, k, k);
    if (self->guards)
        write_line(self,
                   "char *const gradient%d = arrays[%d].gradient, *const gradient_sum%d = arrays[%d].gradient_sum, "
                   "*const result%d = (char *)arrays[%d].result;",
                   k, k, k, k, k, k);
    const char *stride = TEXT(self, "%d", array->element_size);
    for (int axis = array->rank - 2; axis >= 0; axis--) {
        stride = TEXT(self, "%s * %s", stride, extent_of(self, array, axis + 1));
        write_line(self, "const wf_i64 stride%d_%d = %s;", k, axis, stride);
    }
    write_line(self, "const wf_i64 size%d = %s * %s;", k, stride, extent_of(self, array, 0));
    write_line(self, "const wf_territory territory%d = work->territories[%d];", k, k);
}

void emit_table(emitter *self, const ir_memory *table, wf_scalar stored)
{
    write_line(self, "static const wf_%s table%d[] = {", ir_type_name(stored), table->id);
    for (int64_t k = 0; k < table->extent[0]; k++)
        fprintf(self->out, "%s,%c", value_text(self->arena, table->contents[k]), k % 8 == 7 ? '\n' : ' ');
    fputs("};\n", self->out);
}

// Leaves to the general path the launches whose scattered accesses go to an array of many gigabytes.
static void emit_reach_tests(emitter *self)
{
    uint64_t tested = 0;
    IR_WALK (access, self->function) {
        if (!ir_is_access(access) || access->memory->space == IR_LOCAL || access->memory->space == IR_TABLE ||
            (tested & ir_array_bit(access->memory)) || route_of(self, access) != ROUTE_SCATTERED ||
            regular_step(self, access))
            continue;
        tested |= ir_array_bit(access->memory);
        write_line(self, "if (!%s) return %s(work);", reach_test(self, access), self->general_name);
    }
}

void emit_memory_prologue(emitter *self)
{
    const ir_kernel *kernel = self->compiled->kernel;
    bool *is_declared = ARENA_NEW(self->arena, bool, kernel->memories.count);
    LIST(const ir_memory *) locals = {0};
    for (int k = 0; k < kernel->arrays.count; k++)
        declare_array(self, kernel->arrays.items[k]);
    emit_reach_tests(self);
    declare_prefetches(self);
    IR_WALK (access, self->function) {
        if (!ir_is_access(access))
            continue;
        if (route_of(self, access) == ROUTE_SUM) {
            write_line(self, "wf_f64v sum%d[%d] = {0};", access->id, ir_access_width(access));
            write_line(self, "wf_i64 sum%d_at = -1;", access->id);
            describe_access(self, access);
        }
        if (access->memory->space == IR_TABLE && !is_declared[access->memory->id])
            emit_table(self, access->memory, stored_scalar(access));
        if (access->memory->space == IR_LOCAL && !is_declared[access->memory->id]) {
            LIST_ADD(self->arena, locals, access->memory);
            self->locals_size += local_bytes(access->memory) * self->parts;
        }
        is_declared[access->memory->id] = true;
    }
    if (locals.count)
        write_line(self, "if (!wf_reserve(work, &work->locals, (size_t)%" PRId64 " * WF_LANES)) return false;",
                   self->locals_size);
    for (int64_t k = 0, offset = 0; k < locals.count; offset += local_bytes(locals.items[k++]) * self->parts)
        write_line(self, "char *const local%d = work->locals.bytes + (size_t)%" PRId64 " * WF_LANES;",
                   locals.items[k]->id, offset);
}

void emit_memory_reset(emitter *self)
{
    if (self->locals_size)
        write_line(self, "memset(work->locals.bytes, 0, (size_t)%" PRId64 " * WF_LANES);", self->locals_size);
}

void emit_memory_epilogue(emitter *self)
{
    IR_WALK (sum, self->function)
        if (ir_is_access(sum) && route_of(self, sum) == ROUTE_SUM)
            emit_sum_flush(self, sum);
}
