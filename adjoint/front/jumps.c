// Works out the ways in which control can leave a statement.
#include "front/jumps.h"

// The C API leaves out the absent parts of a `for` header without saying which they are, but the text shows it.
static loop_parts parts_of_for(source_file *source, syntax *loop)
{
    syntax *parts[3] = {0};
    token next = past_directives(token_after(token_at(loop->position.token)));
    for (int part = 0, used = 0; part < 3; part++) {
        next = past_directives(token_after(next));
        if (token_is(next, ";") || token_is(next, ")"))
            continue;
        parts[part] = child_of(source, loop, used++);
        for (int depth = 0; part < 2 && next.length && (depth || !token_is(next, ";")); next = token_after(next))
            depth += token_is(next, "{") - token_is(next, "}");
    }
    return (loop_parts){parts[0], parts[1], parts[2], last_child_of(source, loop)};
}

loop_parts parts_of_loop(source_file *source, syntax *loop)
{
    if (loop->kind == CXCursor_ForStmt)
        return parts_of_for(source, loop);
    bool is_do = loop->kind == CXCursor_DoStmt;
    return (loop_parts){.condition = child_of(source, loop, is_do), .body = child_of(source, loop, !is_do)};
}

bool is_switch_label(const syntax *statement)
{
    return statement->kind == CXCursor_CaseStmt || statement->kind == CXCursor_DefaultStmt;
}

unsigned jumps_of_sequence(source_file *source, syntax_list statements)
{
    unsigned jumps = 0;
    for (int k = 0; k < statements.count; k++) {
        if (is_switch_label(statements.items[k]))
            jumps &= JUMPS_ANY;
        if (!(jumps & JUMPS_ALWAYS))
            jumps |= jumps_of(source, statements.items[k]);
    }
    return jumps;
}

static unsigned find_jumps(source_file *source, syntax *statement)
{
    switch (statement->kind) {
    case CXCursor_BreakStmt:
        return JUMPS_BREAK | JUMPS_ALWAYS;
    case CXCursor_ContinueStmt:
        return JUMPS_CONTINUE | JUMPS_ALWAYS;
    case CXCursor_ReturnStmt:
        return JUMPS_RETURN | JUMPS_ALWAYS;
    case CXCursor_CompoundStmt:
    case CXCursor_CaseStmt:
    case CXCursor_DefaultStmt:
    case CXCursor_LabelStmt:
    case CXCursor_UnexposedStmt: // one with attributes, or a #pragma
        return jumps_of_sequence(source, children_of(source, statement));
    case CXCursor_IfStmt: {
        unsigned first = jumps_of(source, child_of(source, statement, 1));
        unsigned second = statement->children.count > 2 ? jumps_of(source, child_of(source, statement, 2)) : 0;
        return ((first | second) & JUMPS_ANY) | (first & second);
    }
    case CXCursor_SwitchStmt:
        return jumps_of(source, last_child_of(source, statement)) & (JUMPS_CONTINUE | JUMPS_RETURN);
    case CXCursor_ForStmt:
    case CXCursor_WhileStmt:
    case CXCursor_DoStmt:
        return jumps_of(source, parts_of_loop(source, statement).body) & JUMPS_RETURN;
    default:
        return 0;
    }
}

unsigned jumps_of(source_file *source, syntax *statement)
{
    if (!statement->has_jumps)
        statement->jumps = find_jumps(source, statement);
    statement->has_jumps = true;
    return statement->jumps;
}

// `may_be_label` holds directly in the body of a switch, and after a label there.
static void check_labels_in(source_file *source, syntax *node, bool may_be_label)
{
    if (node->kind == CXCursor_GotoStmt || node->kind == CXCursor_IndirectGotoStmt)
        fail_at(node->position, "goto is not part of the kernel language");
    if (is_switch_label(node) && !may_be_label)
        fail_at(node->position, "a case label must stand directly in its switch, not in a statement inside it");
    syntax_list children = children_of(source, node);
    for (int k = 0; k < children.count; k++) {
        syntax *child = children.items[k];
        if (node->kind == CXCursor_SwitchStmt && child->kind == CXCursor_CompoundStmt) {
            for (int j = 0; j < children_of(source, child).count; j++)
                check_labels_in(source, child->children.items[j], true);
        } else if (clang_isStatement(child->kind)) {
            check_labels_in(source, child, node->kind == CXCursor_SwitchStmt || is_switch_label(node));
        }
    }
}

void check_labels(source_file *source, syntax *body)
{
    if (!body->is_checked)
        check_labels_in(source, body, false);
    body->is_checked = true;
}
