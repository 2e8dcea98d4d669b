// Lowers statements to structured control flow. A jump sets a flag, and what it would skip is guarded by that flag.
#include "front/jumps.h"
#include "front/lower.h"

// Below this depth, the rest of a block goes in the arm of an `if` that does not jump. Deeper, guards follow one
// another, so that many early exits do not nest.
enum { MAX_DEPTH_FOR_TIDINESS = 12 };

typedef struct statement_run {
    syntax *const *items;
    int count;
} statement_run;

static void lower_run(lowering *state, statement_run run);

static ir_memory *new_flag(lowering *state, const char *name)
{
    ir_memory *flag = ir_add_local(state->builder->function->kernel, name, WF_SCALAR_BOOL, 1);
    ir_set(state->builder, flag, NULL, bool_constant(state, false));
    return flag;
}

// `condition`, and that none of these jumps is under way.
static ir_value *unless_jumped(lowering *state, ir_value *condition, unsigned jumps)
{
    ir_builder *builder = state->builder;
    ir_memory *flags[] = {state->flags.broken, state->flags.continued, state->flags.returned};
    for (unsigned k = 0; k < 3; k++)
        if ((jumps >> k & 1) && flags[k])
            condition =
                ir_binary(builder, OP_AND, condition, ir_unary(builder, OP_NOT, ir_get(builder, flags[k], NULL)));
    return condition;
}

// Returns NULL if no guard is needed.
static ir_instruction *begin_guard(lowering *state, unsigned jumps)
{
    return jumps & JUMPS_ANY ? begin_if(state, unless_jumped(state, bool_constant(state, true), jumps)) : NULL;
}

static void end_guard(lowering *state, ir_instruction *guard)
{
    if (guard)
        end_if(state, guard);
}

// `rest` runs after the arm `continuing`, the other of which always jumps.
static void lower_if(lowering *state, syntax *node, int continuing, statement_run rest)
{
    syntax_list parts = children_of(state->source, node);
    ir_instruction *branch = begin_if(state, evaluate_condition(state, parts.items[0]));
    for (int arm = 0; arm < 2; arm++) {
        if (arm)
            begin_else(state, branch);
        if (arm + 1 < parts.count)
            lower_statement(state, parts.items[arm + 1]);
        if (arm == continuing)
            lower_run(state, rest);
    }
    end_if(state, branch);
}

// Of an `if` with one arm that always jumps and one that never does: the latter. Else -1.
static int continuing_arm(lowering *state, syntax *node)
{
    if (node->kind != CXCursor_IfStmt || state->builder->block->depth >= MAX_DEPTH_FOR_TIDINESS)
        return -1;
    syntax_list parts = children_of(state->source, node);
    unsigned jumps[2] = {jumps_of(state->source, parts.items[1]),
                         parts.count > 2 ? jumps_of(state->source, parts.items[2]) : 0};
    for (int arm = 0; arm < 2; arm++)
        if (!jumps[arm] && (jumps[!arm] & JUMPS_ALWAYS))
            return arm;
    return -1;
}

static void lower_run(lowering *state, statement_run run)
{
    unsigned pending = 0;
    for (int k = 0; k < run.count && !(pending & JUMPS_ALWAYS);) {
        ir_instruction *guard = begin_guard(state, pending);
        unsigned jumps = 0;
        while (k < run.count && !jumps) {
            syntax *statement = run.items[k++];
            jumps = jumps_of(state->source, statement);
            int arm = continuing_arm(state, statement);
            if (arm < 0) {
                lower_statement(state, statement);
                continue;
            }
            source_position outer = enter_node(state, statement);
            lower_if(state, statement, arm, (statement_run){run.items + k, run.count - k});
            leave_node(state, outer);
            k = run.count;
        }
        end_guard(state, guard);
        pending |= jumps;
    }
}

static ir_value *evaluate_repetition(lowering *state, loop_parts loop)
{
    if (loop.step)
        evaluate(state, loop.step);
    return loop.condition ? evaluate_condition(state, loop.condition) : bool_constant(state, true);
}

// Whether to go round again. Where it does no harm, the counter steps even in a thread that is leaving, so that it
// stays the same in all of them.
static ir_value *lower_loop_end(lowering *state, loop_parts loop, unsigned exits)
{
    ir_builder *builder = state->builder;
    if (!exits || ((!loop.step || is_harmless(state, loop.step, loop.start)) &&
                   (!loop.condition || is_harmless(state, loop.condition, loop.start))))
        return unless_jumped(state, evaluate_repetition(state, loop), exits);
    ir_value *stays = unless_jumped(state, bool_constant(state, true), exits);
    ir_instruction *branch = open_control(state, IR_IF, &stays, 1);
    for (int side = 0; side < 2; side++) {
        ir_enter(builder, branch, side);
        ir_value *repeats = side ? bool_constant(state, false) : evaluate_repetition(state, loop);
        ir_leave(builder, &repeats, 1);
    }
    return ir_close(builder, branch)[0];
}

static void lower_loop(lowering *state, syntax *node)
{
    loop_parts parts = parts_of_loop(state->source, node);
    if (parts.start)
        lower_statement(state, parts.start);
    ir_instruction *entry = NULL;
    if (parts.condition && node->kind != CXCursor_DoStmt)
        entry = begin_if(state, evaluate_condition(state, parts.condition));
    ir_instruction *loop = open_control(state, IR_LOOP, NULL, 0);
    ir_enter(state->builder, loop, 0);
    state->loop_depth++;
    jump_flags outer = state->flags;
    unsigned jumps = jumps_of(state->source, parts.body);
    state->flags.broken = jumps & JUMPS_BREAK ? new_flag(state, "broken") : NULL;
    state->flags.continued = jumps & JUMPS_CONTINUE ? new_flag(state, "continued") : NULL;
    lower_statement(state, parts.body);
    ir_value *repeats = lower_loop_end(state, parts, jumps & (JUMPS_BREAK | JUMPS_RETURN));
    state->flags = outer;
    state->loop_depth--;
    ir_leave(state->builder, &repeats, 1);
    ir_close(state->builder, loop);
    end_guard(state, entry);
}

// The statements of a switch from one run of labels to the next.
typedef struct switch_section {
    syntax_list statements;
    ir_value *matches; // one of its `case` labels; NULL before the first label
    bool has_default;
} switch_section;

typedef LIST(switch_section) switch_sections;

static ir_value *matches_case(lowering *state, syntax *label, ir_value *subject)
{
    ir_builder *builder = state->builder;
    ir_value *low = ir_convert(builder, evaluate_integer(state, child_of(state->source, label, 0)), subject->type);
    if (label->children.count == 2)
        return ir_binary(builder, OP_EQ, subject, low);
    ir_value *high = ir_convert(builder, evaluate_integer(state, child_of(state->source, label, 1)), subject->type);
    return ir_binary(builder, OP_AND, ir_binary(builder, OP_GE, subject, low),
                     ir_binary(builder, OP_LE, subject, high));
}

static switch_sections split_switch(lowering *state, syntax *body, ir_value *subject)
{
    syntax_list statements =
        body->kind == CXCursor_CompoundStmt ? children_of(state->source, body) : (syntax_list){&body, 1, 1};
    switch_sections sections = {0};
    for (int k = 0; k < statements.count; k++) {
        syntax *statement = statements.items[k];
        if (!k || is_switch_label(statement))
            LIST_ADD(state->arena, sections,
                     (switch_section){.matches = is_switch_label(statement) ? bool_constant(state, false) : NULL});
        switch_section *section = &sections.items[sections.count - 1];
        for (; is_switch_label(statement); statement = last_child_of(state->source, statement)) {
            if (statement->kind == CXCursor_DefaultStmt)
                section->has_default = true;
            else
                section->matches =
                    ir_binary(state->builder, OP_OR, section->matches, matches_case(state, statement, subject));
        }
        LIST_ADD(state->arena, section->statements, statement);
    }
    return sections;
}

static void lower_switch(lowering *state, syntax *node)
{
    ir_builder *builder = state->builder;
    syntax *body = last_child_of(state->source, node);
    switch_sections sections = split_switch(state, body, evaluate_integer(state, child_of(state->source, node, 0)));
    ir_value *matches_any = bool_constant(state, false);
    for (int k = 0; k < sections.count; k++) {
        const switch_section *section = &sections.items[k];
        if (section->matches)
            matches_any = ir_binary(builder, OP_OR, matches_any, section->matches);
        // A later section can use these variables without having passed their declarations.
        for (int j = 0; j < section->statements.count; j++)
            if (section->statements.items[j]->kind == CXCursor_DeclStmt)
                lower_declaration(state, section->statements.items[j], false);
    }

    jump_flags outer = state->flags;
    state->flags.broken = jumps_of(state->source, body) & JUMPS_BREAK ? new_flag(state, "broken") : NULL;
    ir_value *falls_in = bool_constant(state, false);
    for (int k = 0; k < sections.count; k++) {
        const switch_section *section = &sections.items[k];
        if (!section->matches)
            continue;
        ir_value *runs = ir_binary(builder, OP_OR, falls_in, section->matches);
        if (section->has_default)
            runs = ir_binary(builder, OP_OR, runs, ir_unary(builder, OP_NOT, matches_any));
        ir_instruction *branch = begin_if(state, runs);
        lower_run(state, (statement_run){section->statements.items, section->statements.count});
        end_if(state, branch);
        unsigned jumps = jumps_of_sequence(state->source, section->statements);
        falls_in = jumps & JUMPS_ALWAYS ? bool_constant(state, false) : unless_jumped(state, runs, jumps);
    }
    state->flags = outer;
}

static void raise_flag(lowering *state, ir_memory *flag)
{
    if (!flag)
        REFUSE(state, "a jump out of a statement expression is not part of the kernel language");
    ir_set(state->builder, flag, NULL, bool_constant(state, true));
}

static c_value evaluate_returned(lowering *state, syntax *node)
{
    if (!children_of(state->source, node).count)
        return new_value(state, &void_type);
    return convert(state, evaluate(state, child_of(state->source, node, 0)), state->frame->result_type);
}

static void lower_return(lowering *state, syntax *node)
{
    c_value value = evaluate_returned(state, node);
    raise_flag(state, state->flags.returned);
    if (value.type->slots)
        store(state, place_of_variable(state, state->frame->result), value);
}

static void lower_block(lowering *state, syntax *node)
{
    syntax_list children = children_of(state->source, node);
    lower_run(state, (statement_run){children.items, children.count});
}

static void lower_kind(lowering *state, syntax *node)
{
    switch (node->kind) {
    case CXCursor_CompoundStmt:
    case CXCursor_LabelStmt:
    case CXCursor_NullStmt:
        lower_block(state, node);
        break;
    case CXCursor_UnexposedStmt: // one with attributes, or a #pragma
        lower_statement(state, last_child_of(state->source, node));
        break;
    case CXCursor_DeclStmt:
        lower_declaration(state, node, true);
        break;
    case CXCursor_IfStmt:
        lower_if(state, node, -1, (statement_run){0});
        break;
    case CXCursor_ForStmt:
    case CXCursor_WhileStmt:
    case CXCursor_DoStmt:
        lower_loop(state, node);
        break;
    case CXCursor_SwitchStmt:
        lower_switch(state, node);
        break;
    case CXCursor_BreakStmt:
        raise_flag(state, state->flags.broken);
        break;
    case CXCursor_ContinueStmt:
        raise_flag(state, state->flags.continued);
        break;
    case CXCursor_ReturnStmt:
        lower_return(state, node);
        break;
    default:
        if (!clang_isExpression(node->kind))
            REFUSE(state, "this statement is not part of the kernel language");
        evaluate(state, node);
    }
}

void lower_statement(lowering *state, syntax *node)
{
    source_position outer = enter_node(state, node);
    lower_kind(state, node);
    leave_node(state, outer);
}

c_value lower_statement_expression(lowering *state, syntax *node)
{
    syntax *body = child_of(state->source, node, 0);
    check_labels(state->source, body);
    syntax_list statements = children_of(state->source, body);
    jump_flags outer = state->flags;
    state->flags = (jump_flags){0};
    c_value value = new_value(state, &void_type);
    for (int k = 0; k < statements.count; k++) {
        if (k == statements.count - 1 && type_of(state->source, node)->kind != TYPE_VOID &&
            clang_isExpression(statements.items[k]->kind))
            value = evaluate(state, statements.items[k]);
        else
            lower_statement(state, statements.items[k]);
    }
    state->flags = outer;
    return convert(state, value, decayed_type(state->source, node));
}

static c_value lower_with_early_returns(lowering *state, syntax *function, syntax *body)
{
    c_frame *frame = state->frame;
    state->flags.returned = new_flag(state, "returned");
    if (!frame->result_type->slots) {
        lower_block(state, body);
        return new_value(state, &void_type);
    }
    const char *name = name_of(state->source, function);
    frame->result = new_variable(state, name, frame->result_type, false);
    if (!frame->result_type->has_pointer)
        clear(state, frame->result);
    lower_block(state, body);
    if (!(jumps_of(state->source, body) & JUMPS_ALWAYS))
        require(state, ir_get(state->builder, state->flags.returned, NULL),
                arena_format(state->arena, "'%s' ended without returning a value", name), NULL, NULL);
    return load(state, place_of_variable(state, frame->result));
}

c_value lower_body(lowering *state, syntax *function)
{
    syntax *body = body_of(state->source, function);
    check_labels(state->source, body);
    jump_flags outer = state->flags;
    state->flags = (jump_flags){0};
    syntax_list leading = children_of(state->source, body);
    syntax *last = leading.count ? leading.items[leading.count - 1] : NULL;
    bool ends_in_return = last && last->kind == CXCursor_ReturnStmt;
    leading.count -= ends_in_return;

    c_value result = new_value(state, &void_type);
    if (jumps_of_sequence(state->source, leading) || (!ends_in_return && state->frame->result_type->slots)) {
        result = lower_with_early_returns(state, function, body);
    } else {
        lower_run(state, (statement_run){leading.items, leading.count});
        if (ends_in_return)
            result = evaluate_returned(state, last);
    }
    state->flags = outer;
    return result;
}
