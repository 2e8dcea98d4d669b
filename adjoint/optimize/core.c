// Finds the core of a grid, by following which integers are a thread's coordinate plus an amount. Sums may wrap on the
// way: each wall holds the true value within 32 bits, and there the wrapped one equals it.
#include "optimize/core.h"

#include "ir/copier.h"
#include "optimize/optimize.h"

#include <stdlib.h>

enum { MAX_EDGE_WIDTH = 16, MAX_WALLS = 256, MAX_FACTOR = 16 };

typedef struct form {
    bool is_known;
    int axis; // -1 if it is only the amount
    amount offset;
} form;

typedef struct finder {
    ir_copier copier;
    form *forms; // by value
    core found;
} finder;

usual_side guess_side(const ir_instruction *comparison, int side)
{
    const ir_value *bound = comparison->operands.items[!side];
    primitive_id id = comparison->primitive;
    bool is_above = ir_is_constant(bound) && bound->integer <= MAX_EDGE_WIDTH, is_less = is_above == side;
    bool outcome = id == OP_EQ || id == OP_NE ? id == OP_NE : (id == OP_LT || id == OP_LE) == is_less;
    return (usual_side){is_above, outcome, (id == OP_EQ || id == OP_LE || id == OP_GE) != outcome};
}

static form form_of(const finder *self, const ir_value *value)
{
    if (!ir_is_constant(value))
        return self->forms[value->id];
    bool is_integer = value->type == WF_SCALAR_I32 || value->type == WF_SCALAR_I64;
    return (form){is_integer && value->integer == (int32_t)value->integer, -1, {.constant = value->integer}};
}

// a + times * b
static form sum_of(form a, int64_t times, form b)
{
    amount x = a.offset, y = b.offset;
    if (!a.is_known || !b.is_known || (b.axis >= 0 && (a.axis >= 0 || times != 1)) ||
        (x.symbol && y.symbol && x.symbol != y.symbol))
        return (form){0};
    amount sum = {x.constant + times * y.constant, x.factor + times * y.factor, x.symbol ? x.symbol : y.symbol};
    sum.symbol = sum.factor ? sum.symbol : NULL;
    return (form){sum.constant == (int32_t)sum.constant && llabs(sum.factor) <= MAX_FACTOR,
                  a.axis < 0 ? b.axis : a.axis, sum};
}

// `limit` is the amount `times` over, plus `more`.
static void add_wall(finder *self, form moving, bool is_upper, amount limit, int64_t times, int64_t more)
{
    limit = (amount){times * limit.constant + more, times * limit.factor, limit.symbol};
    LIST_ADD(self->copier.builder.arena, self->found.walls, (core_wall){moving.axis, moving.offset, limit, is_upper});
}

// Whether `moving` follows the point and `bound` does not. If so, keeps both within 32 bits.
static bool confine(finder *self, form moving, form bound)
{
    if (!moving.is_known || moving.axis < 0 || !bound.is_known || bound.axis >= 0 ||
        self->found.walls.count > MAX_WALLS)
        return false;
    for (int k = 0; k < 2; k++) {
        add_wall(self, k ? bound : moving, false, (amount){0}, 0, INT32_MIN);
        add_wall(self, k ? bound : moving, true, (amount){0}, 0, INT32_MAX);
    }
    return true;
}

// An index has as many periods added as make it safe from going negative.
static form unwrap(finder *self, form moving, form period)
{
    amount a = moving.offset, b = period.offset;
    int64_t periods = 0;
    if (b.symbol && a.symbol == b.symbol)
        periods = a.factor / b.factor;
    else if (!b.symbol && b.constant > 0)
        periods = (a.constant + b.constant / 2) / b.constant;
    form rest = periods >= 0 && periods <= MAX_FACTOR ? sum_of(moving, -periods, period) : (form){0};
    if (!rest.is_known || !confine(self, moving, period))
        return (form){0};
    add_wall(self, rest, false, b, 0, 0);
    add_wall(self, rest, true, b, 1, -1);
    return rest;
}

static form follow_primitive(finder *self, const ir_instruction *instruction)
{
    ir_value *const *operands = instruction->operands.items;
    primitive_id id = instruction->primitive;
    form a = form_of(self, operands[0]), b = form_of(self, operands[instruction->operands.count - 1]);
    if (id == OP_CONVERT) // of an extent
        return instruction->results.items[0]->type == WF_SCALAR_I64 && ir_made_by(operands[0], IR_ARGUMENT) ? a
                                                                                                            : (form){0};
    if (instruction->results.items[0]->type != WF_SCALAR_I32)
        return (form){0};
    if (id == OP_ADD || id == OP_SUB)
        return sum_of(a, id == OP_ADD ? 1 : -1, b);
    if (id == OP_REM)
        return unwrap(self, a, b);
    if (id == OP_SELECT) {
        const ir_value *condition = ir_mapped(&self->copier, operands[0]);
        return ir_is_constant(condition) ? form_of(self, operands[condition->integer ? 1 : 2]) : (form){0};
    }
    form moving = a.axis < 0 ? b : a, bound = a.axis < 0 ? a : b;
    if ((id != OP_MIN && id != OP_MAX) || !confine(self, moving, bound))
        return (form){0};
    add_wall(self, moving, id == OP_MIN, bound.offset, 1, 0);
    return moving;
}

static ir_value *settle_comparison(finder *self, const ir_instruction *comparison)
{
    for (int side = 0; side < 2 && comparison->operands.items[0]->type == WF_SCALAR_I32; side++) {
        form moving = form_of(self, comparison->operands.items[side]),
             bound = form_of(self, comparison->operands.items[!side]);
        if (!confine(self, moving, bound))
            continue;
        usual_side usual = guess_side(comparison, side);
        add_wall(self, moving, !usual.is_above, bound.offset, 1, usual.is_above ? usual.gap : -usual.gap);
        return ir_integer(&self->copier.builder, WF_SCALAR_BOOL, usual.outcome);
    }
    return NULL;
}

static ir_value *build(finder *self, form moving)
{
    ir_builder *builder = &self->copier.builder;
    amount offset = moving.offset;
    ir_value *value =
        *ir_emit(builder, &(ir_instruction){.opcode = IR_THREAD, .axis = moving.axis}, NULL, 0, WF_SCALAR_I32, 1);
    if (offset.symbol)
        value = ir_binary(builder, OP_ADD, value,
                          ir_binary(builder, OP_MUL, ir_mapped(&self->copier, offset.symbol),
                                    ir_integer(builder, WF_SCALAR_I32, offset.factor)));
    return ir_binary(builder, OP_ADD, value, ir_integer(builder, WF_SCALAR_I32, offset.constant));
}

// In the core a branch on the point goes one way, and what it yields may be an index.
static bool take_branch(finder *self, const ir_instruction *branch)
{
    const ir_value *condition = ir_mapped(&self->copier, branch->operands.items[0]);
    if (!ir_is_constant(condition))
        return false;
    const ir_block *taken = branch->blocks[!condition->integer];
    ir_bind_all(&self->copier, branch->results, ir_copy_contents(&self->copier, taken));
    for (int k = 0; k < branch->results.count; k++)
        self->forms[branch->results.items[k]->id] = form_of(self, taken->yields.items[k]);
    return true;
}

static bool rewrite(ir_copier *copier, const ir_instruction *instruction)
{
    finder *self = (finder *)copier;
    ir_opcode opcode = instruction->opcode;
    if (opcode == IR_IF)
        return take_branch(self, instruction);
    if (instruction->results.count != 1)
        return false;
    ir_value *result = instruction->results.items[0], *const *operands = instruction->operands.items, *settled = NULL;
    form *known = &self->forms[result->id];
    if (opcode == IR_THREAD) {
        *known = (form){true, instruction->axis, {0}};
    } else if (opcode == IR_EXTENT || (opcode == IR_ARGUMENT && result->type == WF_SCALAR_I32)) {
        *known = (form){true, -1, {0, 1, result}};
    } else if (opcode == IR_CHECK && confine(self, form_of(self, operands[0]), form_of(self, operands[1]))) {
        *known = form_of(self, operands[0]);
        add_wall(self, *known, false, (amount){0}, 0, 0);
        add_wall(self, *known, true, form_of(self, operands[1]).offset, 1, -1);
    } else if (opcode == IR_PRIMITIVE && instruction->primitive >= OP_EQ && instruction->primitive <= OP_GE) {
        settled = settle_comparison(self, instruction);
    } else if (opcode == IR_PRIMITIVE) {
        *known = follow_primitive(self, instruction);
    }
    settled = known->is_known && known->axis >= 0 ? build(self, *known) : settled;
    if (settled)
        ir_bind(copier, result, settled);
    return settled;
}

core find_core(const ir_function *source)
{
    finder self = {.copier = ir_begin_copy(source, rewrite),
                   .forms = ARENA_NEW(source->kernel->arena, form, source->value_count)};
    self.found.function = simplify(ir_copy_function(&self.copier, source));
    return self.found;
}
