// One line on stderr that says how far a long check has come. It appears only on a terminal, and is erased at the end.
#ifndef WEFT_CHECK_PROGRESS_H
#define WEFT_CHECK_PROGRESS_H

#include <stdbool.h>
#include <stdint.h>

// A zeroed one shows nothing.
struct progress {
    const char *function, *stage;
    double done, total; // work, in the stage's own unit
    double began_at, due_at;
    bool is_on_terminal, is_shown;
};

struct progress weft_progress_begin(const char *function);
void weft_progress_show(struct progress *progress);
void weft_progress_end(struct progress *progress);

static inline void progress_stage(struct progress *progress, const char *stage, double total)
{
    progress->stage = stage;
    progress->done = 0;
    progress->total = total;
}

static inline void progress_add(struct progress *progress, double work)
{
    progress->done += work;
    if (progress->is_on_terminal)
        weft_progress_show(progress);
}

#endif
