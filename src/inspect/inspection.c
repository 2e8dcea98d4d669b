// Choosing what a context checks and prints.
#include "core/context.h"

#include <stdlib.h>
#include <string.h>

wf_status wf_set_checks(wf_context *context, unsigned checks)
{
    TRY(context_status(context));
    if (checks > (WF_CHECK_FINITE | WF_CHECK_RACES))
        return weft_fail(context, WF_ERROR_ARGUMENT,
                         "wf_set_checks: %u is not made of WF_CHECK_FINITE and WF_CHECK_RACES", checks);
    context->inspection.checks = checks;
    return WF_OK;
}

static bool accept(const char **next, char symbol)
{
    *next += strspn(*next, " ");
    bool is_there = **next == symbol;
    *next += is_there && symbol;
    return is_there;
}

// Leaves `number` alone if there is none.
static bool take_number(const char **next, int64_t *number)
{
    *next += strspn(*next, " ");
    size_t digits = strspn(*next, "0123456789");
    if (digits == 0 || digits > 18)
        return false;
    *number = strtoll(*next, NULL, 10);
    *next += digits;
    return true;
}

static bool take_box(const char **next, int64_t *begin, int64_t *end)
{
    for (int axis = 0; axis < WF_MAX_RANK; axis++)
        end[axis] = INT64_MAX;
    bool has_brackets = accept(next, '(');
    for (int axis = 0; axis == 0 || (has_brackets && axis < WF_MAX_RANK && accept(next, ',')); axis++) {
        bool has_begin = take_number(next, &begin[axis]);
        if (accept(next, ':'))
            take_number(next, &end[axis]);
        else if (has_begin)
            end[axis] = begin[axis] + 1;
        else
            return false;
    }
    return !has_brackets || accept(next, ')');
}

static bool read_printers(const char *next, wf_printers *printers)
{
    for (; printers->count == 0 || accept(&next, ','); printers->count++)
        if (printers->count == WF_MAX_PRINTERS ||
            !take_box(&next, printers->begin[printers->count], printers->end[printers->count]))
            return false;
    return accept(&next, '\0');
}

static wf_status choose_printers(wf_context *context, const char *asker, const char *threads)
{
    wf_printers printers = {0};
    bool is_all = !threads || !*threads || strcmp(threads, "all") == 0;
    if (!is_all && strcmp(threads, "none") != 0 && !read_printers(threads, &printers))
        return weft_fail(context, WF_ERROR_ARGUMENT,
                         "%s: '%s' is not all, none, or up to %d threads and ranges such as '0, 8:12, (2, :4)'", asker,
                         threads, WF_MAX_PRINTERS);
    context->inspection.limits_printing = !is_all;
    context->inspection.printers = printers;
    return WF_OK;
}

wf_status wf_set_print_threads(wf_context *context, const char *threads)
{
    TRY(context_status(context));
    return choose_printers(context, "wf_set_print_threads", threads);
}

static bool is_word(const char *text, size_t length, const char *word)
{
    return length == strlen(word) && strncmp(text, word, length) == 0;
}

wf_status weft_inspection_from_environment(wf_context *context)
{
    const char *wanted = getenv("WEFT_CHECK");
    for (const char *next = wanted; next && *next; next += strspn(next, ", ")) {
        size_t length = strcspn(next, ", ");
        if (is_word(next, length, "finite"))
            context->inspection.checks |= WF_CHECK_FINITE;
        else if (is_word(next, length, "races"))
            context->inspection.checks |= WF_CHECK_RACES;
        else if (length > 0)
            return weft_fail(context, WF_ERROR_ARGUMENT,
                             "WEFT_CHECK is '%s', but must be finite, races or finite,races", wanted);
        next += length;
    }
    return choose_printers(context, "WEFT_PRINT", getenv("WEFT_PRINT"));
}
