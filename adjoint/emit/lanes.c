// Writes the instructions of a function as C on vector lanes.
#include "emit/lanes.h"

#include <inttypes.h>
#include <string.h>

enum { MAX_SHARED_SEARCH = 64 };

void write_line(emitter *self, const char *format, ...)
{
    const char *file = self->position.file;
    if (self->marked_file && strcmp(self->marked_file, file) == 0)
        fprintf(self->out, "#line %d\n", self->position.line);
    else
        fprintf(self->out, "#line %d %s\n", self->position.line, quoted(self->arena, file));
    self->marked_file = file;
    va_list arguments;
    va_start(arguments, format);
    fprintf(self->out, "%*s", indentation(self->indent), "");
    vfprintf(self->out, format, arguments);
    fputc('\n', self->out);
    va_end(arguments);
}

void open_block(emitter *self, const char *head)
{
    write_line(self, "%s%s{", head, *head ? " " : "");
    self->indent++;
}

void close_block(emitter *self)
{
    fprintf(self->out, "%*s}\n", indentation(--self->indent), "");
}

bool is_varying(const emitter *self, const ir_value *value)
{
    return shape_of(self->shapes, value).variance == VARYING;
}

int parts_of(const emitter *self, const ir_value *value)
{
    return is_varying(self, value) ? self->parts : 1;
}

const char *variable_type(const emitter *self, const ir_value *value)
{
    return TEXT(self, "wf_%s%s", ir_type_name(value->type), is_varying(self, value) ? "v" : "");
}

const char *part_suffix(const emitter *self, int part)
{
    return self->parts == 1 ? "" : TEXT(self, "%c", 'a' + part);
}

const char *mask_of(const emitter *self, int part)
{
    return TEXT(self, "%s%s", self->mask, part_suffix(self, part));
}

const char *lanes_of(const emitter *self, const ir_value *value, int part)
{
    const char *name = value_text(self->arena, value), *type = ir_type_name(value->type);
    shape form = shape_of(self->shapes, value);
    if (form.variance == VARYING)
        return TEXT(self, "%s%s", name, part_suffix(self, part));
    if (form.variance != LINEAR)
        return TEXT(self, "wf_splat_%sv(%s)", type, name);
    if (part)
        name = TEXT(self, "wf_add_%s(%s, %" PRId64 " * WF_LANES)", type, name, part * form.step);
    return TEXT(self, "wf_ramp_%sv(%s, %" PRId64 ")", type, name, form.step);
}

const char *wide_lanes_of(const emitter *self, const ir_value *value, int part)
{
    const char *lanes = lanes_of(self, value, part);
    if (value->type == WF_SCALAR_BOOL)
        return TEXT(self, "wf_select_i64v(%s, wf_splat_i64v(1), wf_splat_i64v(0))", lanes);
    if (value->type == WF_SCALAR_I64 || value->type == WF_SCALAR_F64)
        return lanes;
    return TEXT(self, "wf_%s_of_%sv(%s)", ir_is_real(value->type) ? "f64" : "i64", ir_type_name(value->type), lanes);
}

const char *group_of(const emitter *self, int part, const char *mask)
{
    const char *group = TEXT(self, "WF_GROUP(%d, %d, %s)", self->compiled->rank - 1, part, mask);
    return self->list ? TEXT(self, "(const wf_group[]){wf_owning_group(*%s, owners)}", group) : group;
}

const char *site_of(const emitter *self, const ir_instruction *instruction, const char *kind, const char *more)
{
    const char *text = instruction->text ? instruction->text : instruction->memory ? instruction->memory->name : NULL;
    return TEXT(self, "{WF_SITE_%s, %s, %d, .text = %s%s}", kind, quoted(self->arena, instruction->position.file),
                instruction->position.line, quoted(self->arena, text ? text : ""), more);
}

const char *find_shared(const emitter *self, const char *key)
{
    for (int k = self->shared.count - 1; k >= 0 && k >= self->shared.count - MAX_SHARED_SEARCH; k--)
        if (strcmp(self->shared.items[k].key, key) == 0)
            return self->shared.items[k].name;
    return NULL;
}

void define_scalar(emitter *self, const ir_value *result, const char *expression)
{
    write_line(self, "const wf_%s %s = %s;", ir_type_name(result->type), value_text(self->arena, result), expression);
}

const char *wide_array(const emitter *self, ir_value *const *values, int count, int part)
{
    const char *list = "";
    for (int k = 0; k < count; k++)
        list = TEXT(self, "%s%s{.%s = %s}", list, k ? ", " : "", ir_is_real(values[k]->type) ? "real" : "integer",
                    wide_lanes_of(self, values[k], part));
    return count ? TEXT(self, "(wf_wide[]){%s}", list) : "NULL";
}

void emit_failure(emitter *self, const char *when, const char *failing, const char *site, const char *values, int part)
{
    open_block(self, TEXT(self, "if (WF_UNLIKELY(%s%swf_any(%s)))", when ? when : "", when ? " && " : "", failing));
    write_line(self, "static const wf_site site = %s;", site);
    write_line(self, "return wf_fail(%s, &site, %s);", group_of(self, part, failing), values);
    close_block(self);
}

const char *shown_by(const emitter *self, const ir_instruction *require)
{
    int count = require->operands.count - 1;
    wf_scalar type = count ? require->operands.items[1]->type : WF_SCALAR_I64;
    return TEXT(self, ", 0, %d, %s", count, scalar_constant(self->arena, type < WF_SCALAR_I64 ? WF_SCALAR_I64 : type));
}

static void emit_require(emitter *self, const ir_instruction *require)
{
    ir_value *const *operands = require->operands.items;
    int count = require->operands.count - 1;
    const char *site = site_of(self, require, "REQUIRE", shown_by(self, require));
    for (int part = 0; part < self->parts; part++)
        emit_failure(self, NULL,
                     TEXT(self, "wf_without_boolv(%s, %s)", mask_of(self, part), lanes_of(self, operands[0], part)),
                     site, wide_array(self, operands + 1, count, part), part);
}

static void emit_print(emitter *self, const ir_instruction *print)
{
    write_line(self, "static const wf_site site%d = %s;", print->id,
               site_of(self, print, "PRINT", TEXT(self, ", 0, %d", print->operands.count)));
    for (int part = 0; part < self->parts; part++)
        write_line(self, "if (!wf_print_lanes(%s, &site%d, %s)) return false;",
                   group_of(self, part, mask_of(self, part)), print->id,
                   wide_array(self, print->operands.items, print->operands.count, part));
}

static void emit_thread(emitter *self, const ir_instruction *thread)
{
    const ir_value *result = thread->results.items[0];
    if (is_varying(self, result))
        write_line(self, "const wf_i32v %s = wf_ramp_i32v((wf_i32)thread%d, 1);", lanes_of(self, result, 0),
                   thread->axis);
    else
        define_scalar(self, result, TEXT(self, "(wf_i32)thread%d", thread->axis));
}

static void emit_lane_max(emitter *self, const ir_instruction *instruction)
{
    const ir_value *count = instruction->operands.items[0];
    const char *most = is_varying(self, count) ? "0" : value_text(self->arena, count);
    for (int part = 0; is_varying(self, count) && part < self->parts; part++)
        most = TEXT(self, "wf_fmax_i64(%s, wf_most(%s, %s))", most, lanes_of(self, count, part), mask_of(self, part));
    define_scalar(self, instruction->results.items[0], most);
}

static void emit_recall(emitter *self, const ir_instruction *recall)
{
    for (int part = 0; part < self->parts; part++) {
        const char *result = lanes_of(self, recall->results.items[0], part);
        write_line(self, "wf_i64v %s;", result);
        write_line(self, "wf_recall(%s, %s, &%s);", group_of(self, part, mask_of(self, part)),
                   wide_array(self, recall->operands.items, 1, part), result);
    }
}

static void emit_journal(emitter *self, const ir_instruction *instruction)
{
    if (instruction->opcode == IR_MARK)
        define_scalar(self, instruction->results.items[0], "journal");
    else
        write_line(self, "wf_roll_back(work, &journal, %s);", value_text(self->arena, instruction->operands.items[0]));
}

void emit_instruction(emitter *self, const ir_instruction *instruction)
{
    // Arguments and extents are read before the loop over threads, and the runtime checks declared extents.
    static void (*const rules[IR_OPCODE_COUNT])(emitter *, const ir_instruction *) = {
        [IR_PRIMITIVE] = emit_primitive, [IR_THREAD] = emit_thread, [IR_CHECK] = emit_index_check,
        [IR_REQUIRE] = emit_require,     [IR_PRINT] = emit_print,   [IR_LOAD] = emit_access,
        [IR_STORE] = emit_access,        [IR_UPDATE] = emit_access, [IR_IF] = emit_branch,
        [IR_LOOP] = emit_loop,           [IR_PUSH] = emit_push,     [IR_POP] = emit_pop,
        [IR_LANE_MAX] = emit_lane_max,   [IR_MARK] = emit_journal,  [IR_ROLLBACK] = emit_journal,
        [IR_RECALL] = emit_recall,       [IR_SPREAD] = emit_spread};
    if (self->rule)
        self->rule(self, instruction);
    else if (rules[instruction->opcode] && !emit_settled(self, instruction))
        rules[instruction->opcode](self, instruction);
}

void emit_block(emitter *self, const ir_block *block)
{
    int shared = self->shared.count;
    source_position position = self->position;
    IR_EACH (instruction, block) {
        self->position = instruction->position;
        if (!is_grouped(self, instruction))
            emit_instruction(self, instruction);
    }
    emit_groups(self, block);
    self->shared.count = shared;
    self->position = position;
}
