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
    return WF_OK;
}
