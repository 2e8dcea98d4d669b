// Source positions, and errors that point at them.
#ifndef WEFTC_DIAGNOSTIC_H
#define WEFTC_DIAGNOSTIC_H

typedef struct source_position {
    const char *file;
    int line;
    const char *token; // where it is in the preprocessed text, from which an error works out the column; may be NULL
    int reversed;      // in an adjoint: 1 + the primitive whose slope this works out or applies; else 0
} source_position;

// Prints `file:line:column: error: ...` with the line and a caret, and ends the program with status 1.
_Noreturn void fail_at(source_position position, const char *format, ...) __attribute__((format(printf, 2, 3)));

#endif
