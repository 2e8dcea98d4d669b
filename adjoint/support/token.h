// Just enough of C's lexical rules to step through a text token by token.
#ifndef WEFTC_TOKEN_H
#define WEFTC_TOKEN_H

#include "support/arena.h"

#include <stdbool.h>

// A word, a number, a literal, or one character of punctuation. At the end of the text its length is 0.
typedef struct token {
    const char *text;
    int length;
} token;

// The first token at or after `text`, past white space and comments.
token token_at(const char *text);
token token_after(token previous);
// In preprocessed text: this token, or the first after the line marks and pragmas that start with it.
token past_directives(token next);
bool is_word(token candidate);
bool token_is(token candidate, const char *text);
// The text of a string literal that Clang has written.
const char *unquoted(arena *memory, token literal);

#endif
