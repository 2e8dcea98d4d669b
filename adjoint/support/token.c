// Just enough of C's lexical rules to step through a text token by token.
#include "support/token.h"

#include <ctype.h>
#include <string.h>

static const char *skip_blanks(const char *text)
{
    for (;;) {
        if (isspace((unsigned char)*text) || *text == '\\') {
            text++;
        } else if (text[0] == '/' && text[1] == '/') {
            text += strcspn(text, "\r\n");
        } else if (text[0] == '/' && text[1] == '*') {
            const char *end = strstr(text + 2, "*/");
            text = end ? end + 2 : text + strlen(text);
        } else {
            return text;
        }
    }
}

static bool is_in_word(char character)
{
    return isalnum((unsigned char)character) || character == '_' || (unsigned char)character >= 0x80;
}

// A literal that lacks its closing quote ends with its line.
static const char *skip_literal(const char *text)
{
    char quote = *text++;
    while (*text && *text != '\n' && *text != quote)
        text += text[0] == '\\' && text[1] ? 2 : 1;
    return *text == quote ? text + 1 : text;
}

token token_at(const char *text)
{
    const char *start = skip_blanks(text), *end = start;
    if (*start == '"' || *start == '\'') {
        end = skip_literal(start);
    } else if (is_in_word(*start)) {
        while (is_in_word(*end))
            end++;
    } else if (*start) {
        end++;
    }
    return (token){start, (int)(end - start)};
}

token token_after(token previous)
{
    return token_at(previous.text + previous.length);
}

token past_directives(token next)
{
    while (*next.text == '#')
        next = token_at(next.text + strcspn(next.text, "\n"));
    return next;
}

bool is_word(token candidate)
{
    return is_in_word(*candidate.text);
}

bool token_is(token candidate, const char *text)
{
    return strncmp(candidate.text, text, (size_t)candidate.length) == 0 && text[candidate.length] == '\0';
}

const char *unquoted(arena *memory, token literal)
{
    static const char letters[] = "abfnrtv", controls[] = "\a\b\f\n\r\t\v";
    char *text = arena_allocate(memory, (size_t)literal.length + 1), *out = text;
    for (const char *in = literal.text + 1; in < literal.text + literal.length - 1; in++) {
        if (*in != '\\') {
            *out++ = *in;
        } else if (in[1] >= '0' && in[1] <= '3') {
            *out++ = (char)((in[1] - '0') * 64 + (in[2] - '0') * 8 + (in[3] - '0'));
            in += 3;
        } else {
            const char *letter = strchr(letters, *++in);
            *out++ = *(letter ? &controls[letter - letters] : in);
        }
    }
    return text;
}
