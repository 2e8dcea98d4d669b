// What a test writes to stdout, as a string.
#ifndef WEFT_TESTS_CAPTURE_H
#define WEFT_TESTS_CAPTURE_H

#include "testing.h"

#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

typedef struct capture {
    FILE *file;
    int terminal;
    char text[4096];
} capture;

static inline capture begin_capture(void)
{
    fflush(stdout);
    capture self = {tmpfile(), dup(STDOUT_FILENO), ""};
    if (!self.file || self.terminal < 0)
        abort();
    dup2(fileno(self.file), STDOUT_FILENO);
    return self;
}

static inline const char *end_capture(capture *self)
{
    fflush(stdout);
    dup2(self->terminal, STDOUT_FILENO);
    close(self->terminal);
    assert_true(pread(fileno(self->file), self->text, sizeof self->text - 1, 0) >= 0);
    fclose(self->file);
    return self->text;
}

#endif
