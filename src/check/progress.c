// Draws the line of progress.
#include "check/progress.h"

#include "core/clock.h"

#include <math.h>
#include <stdio.h>
#include <unistd.h>

#define QUIET_SECONDS 0.5
#define REFRESH_SECONDS 0.2
#define ERASE_LINE "\r\033[K"

struct progress weft_progress_begin(const char *function)
{
    double now = seconds_now();
    return (struct progress){function, "", .began_at = now, .due_at = now + QUIET_SECONDS,
                             .is_on_terminal = isatty(STDERR_FILENO)};
}

void weft_progress_show(struct progress *progress)
{
    double now = seconds_now();
    if (now < progress->due_at)
        return;
    progress->due_at = now + REFRESH_SECONDS;
    progress->is_shown = true;
    // A doubtful comparison takes more work than was foreseen.
    fprintf(stderr, ERASE_LINE "%s: %s, %.0f%%, %.0f s", progress->function, progress->stage,
            fmin(100 * progress->done / progress->total, 99), now - progress->began_at);
}

void weft_progress_end(struct progress *progress)
{
    if (progress->is_shown)
        fputs(ERASE_LINE, stderr);
    progress->is_shown = false;
}
