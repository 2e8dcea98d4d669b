// The ways in which control can leave a statement.
#ifndef WEFTC_JUMPS_H
#define WEFTC_JUMPS_H

#include "front/syntax.h"

enum {
    JUMPS_BREAK = 1,
    JUMPS_CONTINUE = 2,
    JUMPS_RETURN = 4,
    JUMPS_ANY = 7,
    JUMPS_ALWAYS = 8, // control never reaches what follows the statement
};

unsigned jumps_of(source_file *source, syntax *statement);
unsigned jumps_of_sequence(source_file *source, syntax_list statements);
// Refuses the jumps into a statement that the other functions take not to exist: `goto`, and a nested case label.
void check_labels(source_file *source, syntax *body);

// The parts of a `for`, a `while` or a `do`. All but the body may be NULL.
typedef struct loop_parts {
    syntax *start, *condition, *step, *body;
} loop_parts;

loop_parts parts_of_loop(source_file *source, syntax *loop);
bool is_switch_label(const syntax *statement);

#endif
