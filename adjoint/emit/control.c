// Writes branches, loops and the stack. Where lanes may part ways, control becomes masks.
#include "emit/lanes.h"

enum { MAX_UNSKIPPED_LENGTH = 12 };

// `value`, in the form that a variable of the shape of `like` holds.
static const char *as(const emitter *self, const ir_value *like, const ir_value *value, int part)
{
    return is_varying(self, like) ? lanes_of(self, value, part) : value_text(self->arena, value);
}

// Declares variables that hold `first`, or zeros if that is NULL.
static void declare(emitter *self, ir_values variables, ir_value *const *first)
{
    for (int k = 0; k < variables.count; k++) {
        const ir_value *variable = variables.items[k];
        for (int part = 0; part < parts_of(self, variable); part++)
            write_line(self, "%s %s = %s;", variable_type(self, variable), as(self, variable, variable, part),
                       first ? as(self, variable, first[k], part) : "{0}");
    }
}

static void assign(emitter *self, ir_values variables, ir_values values, bool active_lanes_only)
{
    for (int k = 0; k < variables.count; k++) {
        const ir_value *variable = variables.items[k];
        for (int part = 0; part < parts_of(self, variable); part++) {
            const char *name = as(self, variable, variable, part), *value = as(self, variable, values.items[k], part);
            if (active_lanes_only)
                value = TEXT(self, "wf_select_%sv(%s, %s, %s)", ir_type_name(variable->type), mask_of(self, part),
                             value, name);
            write_line(self, "%s = %s;", name, value);
        }
    }
}

static const char *any_active(const emitter *self)
{
    const char *lanes = mask_of(self, 0);
    for (int part = 1; part < self->parts; part++)
        lanes = TEXT(self, "wf_or_boolv(%s, %s)", lanes, mask_of(self, part));
    return TEXT(self, "wf_any(%s)", lanes);
}

// Whether a block is cheaper to run for nothing than to test for.
static bool is_trifle(const ir_block *block)
{
    int length = 0;
    IR_EACH (instruction, block)
        if (instruction->opcode != IR_PRIMITIVE || primitives[instruction->primitive].sleef ||
            ++length > MAX_UNSKIPPED_LENGTH)
            return false;
    return true;
}

static void emit_masked_arm(emitter *self, const ir_instruction *branch, int b)
{
    const ir_block *block = branch->blocks[b];
    const char *outer = self->mask, *inner = TEXT(self, "%s%d", b ? "else" : "then", branch->id);
    for (int part = 0; part < self->parts; part++)
        write_line(self, "const wf_boolv %s%s = wf_%s_boolv(%s, %s);", inner, part_suffix(self, part),
                   b ? "without" : "and", mask_of(self, part), lanes_of(self, branch->operands.items[0], part));
    self->mask = inner;
    open_block(self, is_trifle(block) ? "" : TEXT(self, "if (%s)", any_active(self)));
    emit_block(self, block);
    assign(self, branch->results, block->yields, true);
    close_block(self);
    self->mask = outer;
}

void emit_branch(emitter *self, const ir_instruction *branch)
{
    const ir_value *condition = branch->operands.items[0];
    if (is_varying(self, condition)) {
        // An arm that only passes on a value from outside needs no blend: the result starts out as that value.
        int passive = !branch->blocks[1]->first ? 1 : !branch->blocks[0]->first ? 0 : -1;
        declare(self, branch->results, passive < 0 ? NULL : branch->blocks[passive]->yields.items);
        for (int b = 0; b < 2; b++)
            if (b != passive)
                emit_masked_arm(self, branch, b);
        return;
    }
    declare(self, branch->results, NULL);
    for (int b = 0; b < 2 && (!b || branch->blocks[b]->first || branch->results.count); b++) {
        open_block(self, b ? "else" : TEXT(self, "if (%s)", value_text(self->arena, condition)));
        emit_block(self, branch->blocks[b]);
        assign(self, branch->results, branch->blocks[b]->yields, false);
        close_block(self);
    }
}

// Gives the parameters their next values all at once, since one may be the next value of another.
static void advance(emitter *self, const ir_block *body)
{
    for (int is_second = 0; is_second < 2; is_second++) {
        for (int k = 0; k < body->parameters.count; k++) {
            const ir_value *parameter = body->parameters.items[k];
            for (int part = 0; part < parts_of(self, parameter); part++) {
                const char *name = as(self, parameter, parameter, part);
                if (is_second)
                    write_line(self, "%s = %s_next;", name, name);
                else
                    write_line(self, "const %s %s_next = %s;", variable_type(self, parameter), name,
                               as(self, parameter, body->yields.items[k], part));
            }
        }
    }
}

void emit_loop(emitter *self, const ir_instruction *loop)
{
    declare(self, loop->results, NULL);
    (loop->is_spread ? emit_spread_loop : emit_lockstep_loop)(self, loop);
}

void emit_lockstep_loop(emitter *self, const ir_instruction *loop)
{
    const ir_block *body = loop->blocks[0];
    const ir_value *goes_on = body->yields.items[loop->results.count];
    bool diverges = is_varying(self, goes_on);
    const char *outer = self->mask;
    declare(self, body->parameters, loop->operands.items);
    if (diverges) {
        const char *inner = TEXT(self, "looping%d", loop->id);
        for (int part = 0; part < self->parts; part++)
            write_line(self, "wf_boolv %s%s = %s;", inner, part_suffix(self, part), mask_of(self, part));
        self->mask = inner;
    }
    const char *head = self->counted_head;
    open_block(self, head ? head : "for (;;)");
    emit_block(self, body);
    assign(self, loop->results, body->yields, diverges);
    for (int part = 0; diverges && part < self->parts; part++)
        write_line(self, "%s = wf_and_boolv(%s, %s);", mask_of(self, part), mask_of(self, part),
                   lanes_of(self, goes_on, part));
    if (!head)
        write_line(self, "if (!%s) break;", diverges ? any_active(self) : value_text(self->arena, goes_on));
    advance(self, body);
    close_block(self);
    self->mask = outer;
}

void emit_frame(emitter *self, const ir_instruction *push)
{
    open_block(self, TEXT(self, "struct __attribute__((aligned(WF_BYTES))) frame%d", push->id));
    for (int vectors = 1; vectors >= 0; vectors--) { // the widest first, which wastes no room
        for (int k = 0; k < push->operands.count; k++) {
            const ir_value *value = push->operands.items[k];
            if ((is_varying(self, value) && value->type != WF_SCALAR_BOOL) == vectors)
                write_line(self, "%s at%d[%d];", variable_type(self, value), k, parts_of(self, value));
        }
    }
    self->indent--;
    write_line(self, "};");
}

void emit_push(emitter *self, const ir_instruction *push)
{
    write_line(self, "if (!wf_reserve(work, &work->stack, stack + sizeof(struct frame%d))) return false;", push->id);
    write_line(self, "struct frame%d *pushed%d = (struct frame%d *)(work->stack.bytes + stack);", push->id, push->id,
               push->id);
    write_line(self, "stack += sizeof *pushed%d;", push->id);
    for (int k = 0; k < push->operands.count; k++) {
        const ir_value *value = push->operands.items[k];
        for (int part = 0; part < parts_of(self, value); part++)
            write_line(self, "pushed%d->at%d[%d] = %s;", push->id, k, part, as(self, value, value, part));
    }
}

void emit_pop(emitter *self, const ir_instruction *pop)
{
    int frame = pop->partner->id;
    write_line(self, "stack -= sizeof(struct frame%d);", frame);
    write_line(self, "const struct frame%d *popped%d = (struct frame%d *)(work->stack.bytes + stack);", frame, frame,
               frame);
    for (int k = 0; k < pop->results.count; k++) {
        const ir_value *value = pop->results.items[k];
        for (int part = 0; part < parts_of(self, value); part++)
            write_line(self, "const %s %s = popped%d->at%d[%d];", variable_type(self, value),
                       as(self, value, value, part), frame, k, part);
    }
}
