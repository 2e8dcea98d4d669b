// Derives the function that tells the runtime, before a launch, which indices each thread can use.
//
// Each integer gets a span: a multiple of each wf_tid, plus an interval, all computed from the launch's arguments. The
// arithmetic is in doubles, which cannot overflow. Integers wrap, but sums and products survive that, so a span need
// fit its type only where it is compared, widened or used as an index.
#include "analyze/analyze.h"
#include "ir/copier.h"
#include "ir/fold.h"

enum { ASSUMED_TRIPS = 16 };

typedef struct span {
    ir_value *step[WF_MAX_RANK], *low, *high;
    ir_value *holds; // false if an integer wrapped where that matters; NULL if nothing is known
} span;

typedef struct reacher {
    ir_copier copier;
    span **spans;       // by value, once worked out
    bool *is_invariant; // by value: it follows from integer arguments, and has been copied
    ir_value *zero, *one, *yes;
} reacher;

static ir_value *apply(reacher *self, primitive_id primitive, ir_value *a, ir_value *b)
{
    bool a_is_zero = ir_is_constant(a) && !a->real, b_is_zero = ir_is_constant(b) && !b->real;
    if (primitive == OP_MUL && (a_is_zero || b_is_zero))
        return self->zero;
    if (primitive == OP_ADD && (a_is_zero || b_is_zero))
        return a_is_zero ? b : a;
    if ((primitive == OP_MIN || primitive == OP_MAX) && ir_is_constant(a) && ir_is_constant(b))
        return (a->real < b->real) == (primitive == OP_MIN) ? a : b;
    if ((primitive == OP_MIN || primitive == OP_MAX) && a == b)
        return a;
    return ir_binary(&self->copier.builder, primitive, a, b);
}

static ir_value *number(reacher *self, double value)
{
    return ir_real(&self->copier.builder, WF_SCALAR_F64, value);
}

static span point(reacher *self, ir_value *value)
{
    return (span){{self->zero, self->zero, self->zero, self->zero}, value, value, self->yes};
}

// The same integers as one interval, over the whole grid.
static span flatten(reacher *self, span a)
{
    for (int axis = 0; a.holds && axis < WF_MAX_RANK; axis++) {
        ir_value *last = *ir_emit(&self->copier.builder, &(ir_instruction){.opcode = IR_THREAD, .axis = axis}, NULL, 0,
                                  WF_SCALAR_I32, 1);
        last = ir_convert(&self->copier.builder, last, WF_SCALAR_F64);
        a.low = apply(self, OP_ADD, a.low, apply(self, OP_MUL, apply(self, OP_MIN, a.step[axis], self->zero), last));
        a.high = apply(self, OP_ADD, a.high, apply(self, OP_MUL, apply(self, OP_MAX, a.step[axis], self->zero), last));
        a.step[axis] = self->zero;
    }
    return a;
}

// The span, which now holds only if its integers are those of the type.
static span unwrapped(reacher *self, span a, wf_scalar type)
{
    if (!a.holds)
        return a;
    span whole = flatten(self, a);
    double limit = wf_scalar_size(type) == 4 ? 0x1p31 : 0x1p50;
    double least = type == WF_SCALAR_U32 || type == WF_SCALAR_U64 ? 0 : -limit;
    ir_value *fits = apply(self, OP_AND, apply(self, OP_GE, whole.low, number(self, least)),
                           apply(self, OP_LT, whole.high, number(self, limit)));
    a.holds = apply(self, OP_AND, a.holds, fits);
    return a;
}

// Takes `lower` of the two lows and `upper` of the two highs: the hull of two spans, their minimum or their maximum.
static span bound(reacher *self, span a, span b, primitive_id lower, primitive_id upper)
{
    if (!a.holds || !b.holds)
        return (span){0};
    for (int axis = 0; axis < WF_MAX_RANK; axis++)
        if (!ir_same(a.step[axis], b.step[axis]))
            return bound(self, flatten(self, a), flatten(self, b), lower, upper);
    a.low = apply(self, lower, a.low, b.low);
    a.high = apply(self, upper, a.high, b.high);
    a.holds = apply(self, OP_AND, a.holds, b.holds);
    return a;
}

static span sum(reacher *self, span a, span b)
{
    if (!a.holds || !b.holds)
        return (span){0};
    for (int axis = 0; axis < WF_MAX_RANK; axis++)
        a.step[axis] = apply(self, OP_ADD, a.step[axis], b.step[axis]);
    a.low = apply(self, OP_ADD, a.low, b.low);
    a.high = apply(self, OP_ADD, a.high, b.high);
    a.holds = apply(self, OP_AND, a.holds, b.holds);
    return a;
}

// The product must be exact in doubles, or a later difference could seem small when it is not.
static span scaled(reacher *self, span a, ir_value *factor)
{
    if (!a.holds)
        return a;
    for (int axis = 0; axis < WF_MAX_RANK; axis++)
        a.step[axis] = apply(self, OP_MUL, a.step[axis], factor);
    ir_value *low = apply(self, OP_MUL, a.low, factor), *high = apply(self, OP_MUL, a.high, factor);
    a.low = apply(self, OP_MIN, low, high);
    a.high = apply(self, OP_MAX, low, high);
    return unwrapped(self, a, WF_SCALAR_I64);
}

static span span_of(reacher *self, ir_value *value);

static span exact_span_of(reacher *self, ir_value *value)
{
    return unwrapped(self, span_of(self, value), value->type);
}

static bool is_invariant(const reacher *self, const ir_value *value)
{
    return ir_is_constant(value) || self->is_invariant[value->id];
}

static span span_of_primitive(reacher *self, const ir_instruction *instruction)
{
    ir_value *a = instruction->operands.items[0], *b = instruction->operands.items[instruction->operands.count - 1];
    primitive_id primitive = instruction->primitive;
    switch (primitive) {
    case OP_ADD:
        return sum(self, span_of(self, a), span_of(self, b));
    case OP_SUB:
        return sum(self, span_of(self, a), scaled(self, span_of(self, b), number(self, -1)));
    case OP_NEG:
        return scaled(self, span_of(self, a), number(self, -1));
    case OP_MUL:
        if (is_invariant(self, a))
            return scaled(self, span_of(self, b), span_of(self, a).low);
        return is_invariant(self, b) ? scaled(self, span_of(self, a), span_of(self, b).low) : (span){0};
    case OP_SHL:
        if (!ir_is_constant(b) || b->integer < 0 || b->integer > 30)
            return (span){0};
        return scaled(self, span_of(self, a), number(self, (double)(1 << b->integer)));
    case OP_MIN:
    case OP_MAX:
        return bound(self, exact_span_of(self, a), exact_span_of(self, b), primitive, primitive);
    case OP_SELECT:
        return bound(self, span_of(self, instruction->operands.items[1]), span_of(self, b), OP_MIN, OP_MAX);
    case OP_CONVERT:
        return ir_is_real(a->type) ? (span){0} : exact_span_of(self, a);
    default:
        return (span){0};
    }
}

// The last value of a counter that a loop's condition allows, where `next` is the counter after its step.
static span limit_of(reacher *self, const ir_instruction *loop, const ir_value *next, ir_value *condition, bool rises)
{
    const ir_instruction *test = ir_made_by(condition, IR_PRIMITIVE);
    if (!test || test->operands.count != 2)
        return (span){0};
    ir_value *const *sides = test->operands.items;
    if (test->primitive == OP_AND) {
        span limit = limit_of(self, loop, next, sides[0], rises);
        return limit.holds ? limit : limit_of(self, loop, next, sides[1], rises);
    }
    bool is_less = test->primitive == OP_LT || test->primitive == OP_LE;
    bool is_strict = test->primitive == OP_LT || test->primitive == OP_GT;
    if ((!is_less && test->primitive != OP_GT && test->primitive != OP_GE) || sides[is_less != rises] != next ||
        ir_contains(loop->blocks[0], ir_home(sides[is_less == rises])))
        return (span){0};
    return sum(self, exact_span_of(self, sides[is_less == rises]),
               point(self, number(self, is_strict ? rises ? -1 : 1 : 0)));
}

static span span_of_counter(reacher *self, const ir_instruction *loop, int k)
{
    const ir_value *step = ir_induction_step(loop, k);
    if (!step || !ir_is_constant(step) || (step->type != WF_SCALAR_I32 && step->type != WF_SCALAR_I64))
        return (span){0};
    ir_values yields = loop->blocks[0]->yields;
    span first = exact_span_of(self, loop->operands.items[k]);
    span last = limit_of(self, loop, yields.items[k], yields.items[yields.count - 1], step->integer > 0);
    span all = step->integer > 0 ? bound(self, first, bound(self, first, last, OP_MAX, OP_MAX), OP_MIN, OP_MAX)
                                 : bound(self, first, bound(self, first, last, OP_MIN, OP_MIN), OP_MIN, OP_MAX);
    if (all.holds) // the step past the last value must not wrap
        all.holds = unwrapped(self, sum(self, all, point(self, number(self, (double)step->integer))), step->type).holds;
    return all;
}

static span find_span(reacher *self, ir_value *value)
{
    const ir_instruction *definition = value->definition;
    if (is_invariant(self, value)) {
        span exact = point(self, ir_convert(&self->copier.builder, ir_mapped(&self->copier, value), WF_SCALAR_F64));
        return wf_scalar_size(value->type) == 8 ? unwrapped(self, exact, WF_SCALAR_I64) : exact;
    }
    if (value->is_parameter)
        return span_of_counter(self, definition, value->index);
    span thread = point(self, self->zero);
    switch (definition->opcode) {
    case IR_THREAD:
        thread.step[definition->axis] = self->one;
        return thread;
    case IR_CHECK:
        return span_of(self, definition->operands.items[0]);
    case IR_PRIMITIVE:
        return span_of_primitive(self, definition);
    case IR_IF:
        return bound(self, span_of(self, definition->blocks[0]->yields.items[value->index]),
                     span_of(self, definition->blocks[1]->yields.items[value->index]), OP_MIN, OP_MAX);
    default:
        return (span){0};
    }
}

static span span_of(reacher *self, ir_value *value)
{
    if (ir_is_constant(value))
        return find_span(self, value);
    if (!self->spans[value->id]) {
        span found = find_span(self, value);
        self->spans[value->id] = ARENA_NEW(self->copier.builder.arena, span, 1);
        *self->spans[value->id] = found;
    }
    return *self->spans[value->id];
}

static ir_value *trips_of(reacher *self, const ir_instruction *loop)
{
    for (int k = 0; k < loop->results.count; k++) {
        span counter = span_of(self, loop->blocks[0]->parameters.items[k]);
        if (!counter.holds)
            continue;
        ir_value *length = apply(self, OP_SUB, apply(self, OP_ADD, counter.high, self->one), counter.low);
        return apply(self, OP_MUL, length,
                     number(self, 1 / __builtin_fabs((double)ir_induction_step(loop, k)->integer)));
    }
    return number(self, ASSUMED_TRIPS);
}

static double cost_of_instruction(reacher *self, const ir_instruction *instruction)
{
    if (ir_is_access(instruction)) {
        bool is_indirect = false;
        for (int axis = 0; axis < instruction->memory->rank; axis++)
            is_indirect |= !span_of(self, instruction->operands.items[axis]).holds;
        return is_indirect ? 16 + 8 * ir_access_width(instruction) : 2 * ir_access_width(instruction);
    }
    if (instruction->opcode != IR_PRIMITIVE || is_invariant(self, instruction->results.items[0]))
        return 0;
    primitive_id id = instruction->primitive;
    double cost = primitives[id].sleef ? 30 : id == OP_DIV || id == OP_REM || id == OP_SQRT || id == OP_RSQRT ? 6 : 1;
    return wf_scalar_size(instruction->results.items[0]->type) == 8 ? 2 * cost : cost;
}

static ir_value *cost_of(reacher *self, const ir_block *block)
{
    double plain = 1;
    ir_value *nested = self->zero;
    IR_EACH (instruction, block) {
        plain += cost_of_instruction(self, instruction);
        for (int b = 0; b < ir_block_count(instruction); b++) {
            ir_value *trips = instruction->opcode == IR_LOOP ? trips_of(self, instruction) : self->one;
            nested = apply(self, OP_ADD, nested, apply(self, OP_MUL, trips, cost_of(self, instruction->blocks[b])));
        }
    }
    return apply(self, OP_ADD, nested, number(self, plain));
}

static void copy_invariants(reacher *self, const ir_function *primal)
{
    IR_WALK (instruction, primal) {
        bool copies = instruction->opcode == IR_ARGUMENT || instruction->opcode == IR_PRIMITIVE;
        for (int k = 0; copies && k < instruction->operands.count; k++)
            copies =
                is_invariant(self, instruction->operands.items[k]) && !ir_is_real(instruction->operands.items[k]->type);
        if (!copies || ir_is_real(instruction->results.items[0]->type))
            continue;
        ir_copy_instruction(&self->copier, instruction);
        self->is_invariant[instruction->results.items[0]->id] = true;
    }
}

static void yield_range(reacher *self, span range)
{
    ir_builder *builder = &self->copier.builder;
    for (int k = 0; k < RANGE_LENGTH; k++) {
        ir_value *value = ir_integer(builder, WF_SCALAR_I64, k == RANGE_LENGTH - 1 ? WF_ANY_INDEX : 0);
        if (range.holds) {
            ir_value *known = k < WF_MAX_RANK ? range.step[k] : k == WF_MAX_RANK ? range.low : range.high;
            known = ir_apply(builder, OP_SELECT, ir_is_constant(known) ? self->yes : range.holds, known, self->zero);
            value = ir_apply(builder, OP_SELECT, range.holds, ir_convert(builder, known, WF_SCALAR_I64), value);
        }
        LIST_ADD(builder->arena, builder->block->yields, value);
    }
}

// What is found out about one axis of one array.
typedef struct axis_reach {
    ir_value *declared;
    span ranges[2]; // read, written
    bool is_used[2];
} axis_reach;

static void note_access(reacher *self, axis_reach *axes, const ir_instruction *access)
{
    for (int axis = 0; axis < access->memory->rank; axis++) {
        span index = exact_span_of(self, access->operands.items[axis]);
        for (int writes = access->opcode == IR_STORE; writes <= (access->opcode != IR_LOAD); writes++) {
            span *range = &axes[axis].ranges[writes];
            *range = axes[axis].is_used[writes] ? bound(self, *range, index, OP_MIN, OP_MAX) : index;
            axes[axis].is_used[writes] = true;
        }
    }
}

ir_function *derive_reach(const ir_function *primal)
{
    ir_kernel *kernel = primal->kernel;
    reacher self = {.copier = ir_begin_copy(primal, NULL),
                    .spans = ARENA_NEW(kernel->arena, span *, primal->value_count),
                    .is_invariant = ARENA_NEW(kernel->arena, bool, primal->value_count)};
    ir_builder *builder = &self.copier.builder;
    self.zero = number(&self, 0);
    self.one = number(&self, 1);
    self.yes = ir_integer(builder, WF_SCALAR_BOOL, 1);
    copy_invariants(&self, primal);

    axis_reach *axes = ARENA_NEW(kernel->arena, axis_reach, WF_MAX_RANK * kernel->arrays.count);
    IR_WALK (instruction, primal) {
        if (!instruction->memory || instruction->memory->space != IR_ARRAY)
            continue;
        axis_reach *array = axes + WF_MAX_RANK * (ptrdiff_t)instruction->memory->array;
        if (ir_is_access(instruction))
            note_access(&self, array, instruction);
        else if (instruction->opcode == IR_DECLARE && !is_invariant(&self, instruction->operands.items[0]))
            fail_at(instruction->position, "an extent of '%s' must be computed from integer parameters alone",
                    instruction->memory->name);
        else if (instruction->opcode == IR_DECLARE)
            array[instruction->axis].declared = ir_mapped(&self.copier, instruction->operands.items[0]);
    }
    LIST_ADD(kernel->arena, builder->block->yields, cost_of(&self, primal->body));
    for (int k = 0; k < kernel->arrays.count; k++) {
        for (int axis = 0; axis < kernel->arrays.items[k]->rank; axis++) {
            const axis_reach *found = &axes[WF_MAX_RANK * k + axis];
            int64_t extent = kernel->arrays.items[k]->extent[axis];
            LIST_ADD(kernel->arena, builder->block->yields,
                     found->declared ? found->declared
                                     : ir_integer(builder, WF_SCALAR_I64, extent ? extent : WF_ANY_EXTENT));
            yield_range(&self, found->ranges[0]);
            yield_range(&self, found->ranges[1]);
        }
    }
    return builder->function;
}
