// Writes the checks of indices. Those of one index, give or take a constant, share one quick test, and are only looked
// at one by one if that leaves a doubt.
#include "emit/lanes.h"

#include <inttypes.h>
#include <string.h>

enum { MAX_SEARCH = 1000, MAX_SHIFT = 1 << 16 };

// An extent that can be had anywhere in the function, or NULL.
static const char *ready_extent(const emitter *self, const ir_value *extent)
{
    const ir_instruction *conversion = ir_made_by_primitive(extent, OP_CONVERT);
    if (conversion && conversion->operands.items[0]->type == WF_SCALAR_I32)
        extent = conversion->operands.items[0];
    bool is_ready = ir_is_constant(extent) || ir_made_by(extent, IR_EXTENT) || ir_made_by(extent, IR_ARGUMENT);
    return is_ready ? value_text(self->arena, extent) : NULL;
}

// The index less a constant, if the check can share a test.
static const ir_value *shared_root(const emitter *self, const ir_instruction *check, int64_t *shift)
{
    if (check->opcode != IR_CHECK || check->operands.items[0]->type != WF_SCALAR_I32 ||
        !ready_extent(self, check->operands.items[1]))
        return NULL;
    const ir_value *root = ir_split_index(check->operands.items[0], shift);
    return *shift > -MAX_SHIFT && *shift < MAX_SHIFT ? root : NULL;
}

static const char *doubt_key(const emitter *self, const ir_instruction *check)
{
    return TEXT(self, "check %d", check->id);
}

// The variable that is false if the check is sure to pass, or NULL. A new one also serves the checks that follow.
static const char *share_doubt(emitter *self, const ir_instruction *check)
{
    int64_t shift = 0, lowest = INT64_MAX;
    const ir_value *root = self->general ? NULL : shared_root(self, check, &shift);
    const char *name = find_shared(self, doubt_key(self, check)), *end = "INT32_MAX";
    if (name || !root)
        return name;
    name = TEXT(self, "doubt%d", check->id);
    const ir_instruction *next = check, *last = check->parent->owner ? ir_past(check->parent->owner) : NULL;
    for (int k = 0; next != last && k < MAX_SEARCH; k++, next = ir_following(next)) {
        if (shared_root(self, next, &shift) != root || next->parent != check->parent)
            continue;
        const char *bound = TEXT(self, "wf_least(wf_not_negative(%s), INT32_MAX) - (%" PRId64 ")",
                                 ready_extent(self, next->operands.items[1]), shift);
        end = strstr(end, bound) ? end : TEXT(self, "wf_least(%s, %s)", bound, end);
        lowest = shift < lowest ? shift : lowest;
        LIST_ADD(self->arena, self->shared, (shared_text){doubt_key(self, next), name});
    }
    const char *test = "";
    shape form = shape_of(self->shapes, root);
    for (int part = 0; form.variance == VARYING && part < self->parts; part++)
        test = TEXT(self, "%s%swf_any_beyond(%s, %s, %" PRId64 ", %s)", test, part ? " | " : "",
                    lanes_of(self, root, part), mask_of(self, part), -lowest, end);
    if (form.variance != VARYING)
        test = TEXT(self, "wf_ramp_goes_beyond(%s, %" PRId64 " * (%d * WF_LANES - 1), %" PRId64 ", %s)",
                    value_text(self->arena, root), form.step, self->parts, -lowest, end);
    write_line(self, "const bool %s = %s;", name, test);
    return name;
}

void emit_index_check(emitter *self, const ir_instruction *check)
{
    ir_value *index = check->operands.items[0], *extent = check->operands.items[1], *result = check->results.items[0];
    const char *site = site_of(self, check, "INDEX", TEXT(self, ", %d, 2, WF_SCALAR_I64", check->axis));
    const char *name = value_text(self->arena, index), *limit = value_text(self->arena, extent);
    bool is_uniform = shape_of(self->shapes, index).variance <= UNIFORM;
    const char *doubt = is_uniform ? NULL : share_doubt(self, check);
    for (int part = 0; part < self->parts; part++) {
        const char *when = doubt, *failing = mask_of(self, part);
        if (is_varying(self, extent))
            failing = TEXT(self, "wf_and_boolv(%s, wf_ge_u64v(wf_u64_of_i64v(%s), wf_u64_of_i64v(%s)))", failing,
                           wide_lanes_of(self, index, part), lanes_of(self, extent, part));
        else if (is_uniform)
            when = TEXT(self, "wf_outside(%s, %s)", name, limit);
        else
            failing = TEXT(self, "wf_and_boolv(%s, wf_outside_%sv(%s, %s))", failing, ir_type_name(index->type),
                           lanes_of(self, index, part), limit);
        emit_failure(self, when, failing, site, wide_array(self, check->operands.items, 2, part), part);
        if (is_varying(self, result))
            write_line(self, "const wf_%sv %s = %s;", ir_type_name(result->type), lanes_of(self, result, part),
                       lanes_of(self, index, part));
    }
    if (!is_varying(self, result))
        define_scalar(self, result, name);
}
