// What a context checks and prints while it runs.
#ifndef WEFT_INSPECT_INSPECTION_H
#define WEFT_INSPECT_INSPECTION_H

#include <weft/abi.h>
#include <weft/weft.h>

struct inspection {
    unsigned checks;
    bool is_silent;        // what runs now has run before, so it prints nothing and is not checked for NaN
    int64_t launches;      // that have been checked for NaN
    struct search *search; // for the origin of a NaN or an infinity, while one is under way
    bool limits_printing;
    wf_printers printers; // to these threads
};

wf_status weft_inspection_from_environment(wf_context *context);

#endif
