// Errors that show the user's line, with a caret under the place.
//
// A position points into the preprocessed text, in which comments are gone and macros expanded. The column comes from
// matching the tokens of that line with those of the line that the user wrote.
#include "support/diagnostic.h"

#include "support/token.h"

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { MAX_MATCHED_TOKENS = 512, MAX_SHOWN_BYTES = 240 };

typedef struct token_line {
    token tokens[MAX_MATCHED_TOKENS];
    int count;
} token_line;

// The line without its ending or a byte-order mark, or NULL.
static char *read_line(const char *path, int number)
{
    FILE *file = fopen(path, "rb");
    if (!file)
        return NULL;
    char *line = NULL;
    size_t capacity = 0;
    int count = 0;
    while (count < number && getline(&line, &capacity, file) >= 0)
        count++;
    fclose(file);
    if (!line || count < number) {
        free(line);
        return NULL;
    }
    line[strcspn(line, "\r\n")] = '\0';
    if (strncmp(line, "\xEF\xBB\xBF", 3) == 0)
        memmove(line, line + 3, strlen(line) - 2);
    return line;
}

static void split_line(const char *text, token_line *line)
{
    const char *end = text + strcspn(text, "\n");
    line->count = 0;
    for (token next = token_at(text); next.text < end && line->count < MAX_MATCHED_TOKENS; next = token_after(next))
        line->tokens[line->count++] = next;
}

static bool same_token(token a, token b)
{
    return a.length == b.length && memcmp(a.text, b.text, (size_t)a.length) == 0;
}

// Follows a longest common subsequence of the two lines up to `wanted`. A token that came out of a macro gets the last
// written word that has no match, which is the macro's name.
static const char *matching_token(const token_line *written, const token_line *expanded, const char *wanted)
{
    short(*common)[MAX_MATCHED_TOKENS + 1] = calloc(MAX_MATCHED_TOKENS + 1, sizeof *common);
    if (!common)
        return written->tokens[0].text;
    for (int w = written->count - 1; w >= 0; w--) {
        for (int e = expanded->count - 1; e >= 0; e--) {
            int skipping = common[w + 1][e] > common[w][e + 1] ? common[w + 1][e] : common[w][e + 1];
            bool same = same_token(written->tokens[w], expanded->tokens[e]);
            common[w][e] = (short)(same ? common[w + 1][e + 1] + 1 : skipping);
        }
    }
    int w = 0, e = 0, macro = -1;
    bool same = false;
    while (w < written->count && e < expanded->count) {
        same = same_token(written->tokens[w], expanded->tokens[e]);
        if (!same && common[w + 1][e] == common[w][e]) {
            macro = is_word(written->tokens[w]) ? w : macro;
            w++;
        } else if (expanded->tokens[e].text >= wanted) {
            break;
        } else {
            w += same;
            e++;
        }
    }
    free(common);
    w -= w == written->count;
    bool opens_arguments = macro == w - 1 && token_is(written->tokens[w], "(");
    return written->tokens[macro >= 0 && (!same || opens_arguments) ? macro : w].text;
}

static const char *place_in_line(const char *line, const char *preprocessed)
{
    token_line written, expanded;
    split_line(line, &written);
    if (!written.count)
        return line;
    if (!preprocessed)
        return written.tokens[0].text;
    const char *start = preprocessed;
    while (start[-1] != '\n') // the text opens with a line mark
        start--;
    split_line(start, &expanded);
    return matching_token(&written, &expanded, preprocessed);
}

static void show_caret(const char *line, const char *place)
{
    if (place - line > MAX_SHOWN_BYTES)
        line = place - MAX_SHOWN_BYTES / 2;
    fprintf(stderr, "%.*s\n", 2 * MAX_SHOWN_BYTES, line);
    for (; line < place; line++) {
        bool continues_character = (*line & 0xC0) == 0x80;
        if (!continues_character)
            fputc(*line == '\t' ? '\t' : ' ', stderr);
    }
    fputs("^\n", stderr);
}

void fail_at(source_position position, const char *format, ...)
{
    char *line = position.file ? read_line(position.file, position.line) : NULL;
    const char *place = line ? place_in_line(line, position.token) : NULL;
    if (position.file)
        fprintf(stderr, "%s:%d:%d: error: ", position.file, position.line, line ? (int)(place - line) + 1 : 1);
    else
        fputs("weftc: error: ", stderr);
    va_list arguments;
    va_start(arguments, format);
    vfprintf(stderr, format, arguments);
    va_end(arguments);
    fputc('\n', stderr);
    if (line)
        show_caret(line, place);
    free(line);
    exit(EXIT_FAILURE);
}
