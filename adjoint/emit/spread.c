// Writes a loop whose trips are dealt out to the lanes (<weft/cpu/spread.h>). The trips keep the terms of the loop's
// sums, and each thread then adds up its own in order, so that it gets the bits that a plain loop would.
#include "emit/lanes.h"

static const char *term_of(const emitter *self, const ir_instruction *addition, int operand)
{
    return TEXT(self, "term%d_%d", addition->id, operand);
}

static const char *type_name_of(const ir_instruction *addition)
{
    return ir_type_name(addition->results.items[0]->type);
}

// What an operand is on a trip that does not reach its addition: together they change no bit of the sum.
static const char *nothing_for(const list_term *term, int operand)
{
    const ir_instruction *addition = term->addition;
    bool is_negative = addition->primitive == OP_ADD || (addition->primitive != OP_SUB && operand == 0);
    return is_negative && ir_is_real(addition->results.items[0]->type) ? "-0.0" : "0";
}

typedef enum phase { BEFORE_ROUNDS, BEFORE_TRIPS, AFTER_TRIPS, BEFORE_ADDING } phase;

static void emit_terms(emitter *self, const list_loop *list, phase when)
{
    for (const list_term *term = list->terms.items; term < list->terms.items + list->terms.count; term++) {
        const char *type = type_name_of(term->addition);
        for (int k = 0; k < term->addition->operands.count; k++) {
            const char *name = term_of(self, term->addition, k);
            if (k == term->operand)
                continue;
            if (when == BEFORE_ROUNDS)
                write_line(self, "wf_%sv %s_kept[WF_ROUND_VECTORS];", type, name);
            else if (when == BEFORE_TRIPS)
                write_line(self, "wf_%sv %s = wf_splat_%sv(%s);", type, name, type, nothing_for(term, k));
            else if (when == AFTER_TRIPS)
                write_line(self, "%s_kept[dealt / WF_LANES] = %s;", name, name);
            else
                write_line(self, "wf_%sv %s[4]; wf_take_terms(%s, %s_kept, &round, trip, %s);", type, name, name, name,
                           scalar_constant(self->arena, term->addition->results.items[0]->type));
        }
    }
}

void keep_terms(emitter *self, const ir_instruction *addition)
{
    for (int t = 0; self->list && t < self->list->terms.count; t++) {
        const list_term *term = &self->list->terms.items[t];
        for (int k = 0; term->addition == addition && k < addition->operands.count; k++) {
            const char *name = term_of(self, addition, k), *value = lanes_of(self, addition->operands.items[k], 0);
            if (k != term->operand && addition->parent->owner->is_spread)
                write_line(self, "%s = %s;", name, value);
            else if (k != term->operand)
                write_line(self, "%s = wf_select_%sv(%s, %s, %s);", name, type_name_of(addition), self->mask, value,
                           name);
        }
    }
}

void emit_spread(emitter *self, const ir_instruction *spread)
{
    const ir_value *result = spread->results.items[0];
    const char *own = lanes_of(self, spread->operands.items[0], 0);
    write_line(self, "const %s %s = %s;", variable_type(self, result), lanes_of(self, result, 0),
               self->list ? TEXT(self, "wf_spread_%sv(%s, owners)", ir_type_name(result->type), own) : own);
}

// The sums that the block has are only stand-ins, which nothing reads.
static void emit_trips(emitter *self, const ir_block *body, const list_loop *list)
{
    const char *outer = self->mask;
    open_block(self, "for (wf_u32 dealt = 0; dealt < round.total; dealt += WF_LANES)");
    write_line(self, "const wf_boolv dealing = wf_lanes_before(dealt, round.total);");
    write_line(self, "const wf_i32v owners = wf_owners(&round, dealt);");
    for (int k = 0; k < body->parameters.count; k++)
        write_line(self, "const %s %s = %s;", variable_type(self, body->parameters.items[k]),
                   value_text(self->arena, body->parameters.items[k]),
                   k == list->counter ? "wf_dealt_counter(&round, dealt, owners)" : "{0}");
    emit_terms(self, list, BEFORE_TRIPS);
    self->mask = "dealing";
    self->list = list;
    emit_block(self, body);
    self->list = NULL;
    self->mask = outer;
    emit_terms(self, list, AFTER_TRIPS);
    close_block(self);
}

static void emit_additions(emitter *self, const ir_instruction *loop, const list_loop *list)
{
    open_block(self, "for (wf_i32 trip = 0; wf_any(wf_has_trip(&round, trip)); trip += 4)");
    emit_terms(self, list, BEFORE_ADDING);
    open_block(self, "WF_UNROLLED (later, 4)");
    for (const list_term *term = list->terms.items; term < list->terms.items + list->terms.count; term++) {
        const ir_instruction *addition = term->addition;
        const char *sum = lanes_of(self, loop->results.items[term->sum], 0), *operands = "";
        for (int k = 0; k < addition->operands.count; k++)
            operands = TEXT(self, "%s%s%s", operands, k ? ", " : "",
                            k == term->operand ? sum : TEXT(self, "%s[later]", term_of(self, addition, k)));
        write_line(self, "%s = wf_select_%sv(wf_has_trip(&round, trip + later), wf_%s_%sv(%s), %s);", sum,
                   type_name_of(addition), operation_name(self, addition->primitive), type_name_of(addition), operands,
                   sum);
    }
    close_block(self);
    close_block(self);
}

static void emit_rounds(emitter *self, const ir_instruction *loop, const list_loop *list, const char *round)
{
    for (int k = 0; k < loop->results.count; k++)
        write_line(self, "%s = %s;", lanes_of(self, loop->results.items[k], 0),
                   lanes_of(self, loop->operands.items[k], 0));
    open_block(self, TEXT(self, "for (wf_round round = %s; wf_next_round(&round, &%s);)", round,
                          lanes_of(self, loop->results.items[list->counter], 0)));
    emit_terms(self, list, BEFORE_ROUNDS);
    emit_trips(self, loop->blocks[0], list);
    if (list->terms.count)
        emit_additions(self, loop, list);
    close_block(self);
}

// Lists of like length are quicker in lockstep, but not in an adjoint, whose sums along them would be scattered.
void emit_spread_loop(emitter *self, const ir_instruction *loop)
{
    list_loop list;
    find_list_loop(loop, self->written, self->arena, &list);
    const char *round =
        TEXT(self, "wf_before_rounds(%s, %s, %s)", lanes_of(self, loop->operands.items[list.counter], 0),
             lanes_of(self, list.end, 0), self->mask);
    if (!self->guards) {
        open_block(self, TEXT(self, "if (wf_are_even(%s))", round));
        self->is_in_lockstep = true;
        emit_lockstep_loop(self, loop);
        self->is_in_lockstep = false;
        close_block(self);
    }
    open_block(self, self->guards ? "" : "else");
    emit_rounds(self, loop, &list, round);
    close_block(self);
}
