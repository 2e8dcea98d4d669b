// Sorting and formatting what kernels print.
#include "inspect/lines.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

struct listed_line {
    uint64_t launch;
    const wf_line *line;
};

void weft_list_lines(wf_context *context, struct vector *list, const uint64_t *words, size_t count)
{
    struct listed_line next = {0};
    for (size_t at = 0; at < count && words[at];) {
        const wf_line *line = (const wf_line *)(words + at);
        struct listed_line *listed = weft_vector_extend(context, list, sizeof *listed);
        if (!listed)
            return;
        *listed = next = (struct listed_line){next.launch + (next.line && next.line->stamp != line->stamp), line};
        at += sizeof *line / sizeof *words + (size_t)line->site->value_count;
    }
}

static int compare_lines(const void *first, const void *second)
{
    const struct listed_line *a = first, *b = second;
    if (a->launch != b->launch)
        return a->launch < b->launch ? -1 : 1;
    if (a->line->thread != b->line->thread)
        return a->line->thread < b->line->thread ? -1 : 1;
    return (a->line > b->line) - (a->line < b->line);
}

// `options` are what comes between a conversion's `%` and its letter.
static void print_value(const char *options, char letter, int64_t bits)
{
    char format[80];
    double real = 0;
    memcpy(&real, &bits, sizeof real);
    bool is_integer = strchr("diouxX", letter);
    snprintf(format, sizeof format, "%%%s%s%c", options, is_integer ? "ll" : "", letter);
    if (letter == 'T')
        fputs(bits ? "true" : "false", stdout);
    else if (letter == 'R' || letter == 'D')
        fputs(weft_real_text(real, letter == 'R' ? WF_SCALAR_F32 : WF_SCALAR_F64).text, stdout);
    else if (letter == 'c')
        printf(format, (int)bits);
    else if (is_integer)
        printf(format, (long long)bits);
    else
        printf(format, real);
}

// Prints the conversion that follows a `%`, and returns its last character.
static const char *print_conversion(const char *next, const int64_t **values)
{
    char options[64] = "", *end = options;
    for (; strchr("-+ #.*0123456789", *next); next++) {
        if (*next != '*')
            *end++ = *next;
        else if (next[-1] == '.' && **values < 0) // counts as no precision
            end--, ++*values;
        else
            end += snprintf(end, 12, "%d", (int)*(*values)++);
    }
    *end = '\0';
    if (*next == '%')
        putchar('%');
    else
        print_value(options, *next, *(*values)++);
    return next;
}

void weft_print_lines(wf_context *context, struct vector *list)
{
    struct listed_line *lines = (struct listed_line *)list->bytes;
    size_t count = list->size / sizeof *lines;
    if (count == 0)
        return;
    qsort(lines, count, sizeof *lines, compare_lines);
    flockfile(stdout);
    for (size_t k = 0; k < count; k++) {
        const int64_t *values = (const int64_t *)(lines[k].line + 1);
        for (const char *next = lines[k].line->site->text; *next; next++) {
            if (*next == '%')
                next = print_conversion(next + 1, &values);
            else
                putchar(*next);
        }
    }
    funlockfile(stdout);
    vector_clear(context, list);
}
