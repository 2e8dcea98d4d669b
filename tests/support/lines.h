// Finds the line of a kernel file by its comment. The test defines KERNEL_FILE as that file's path.
#ifndef WEFT_TESTS_LINES_H
#define WEFT_TESTS_LINES_H

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

// The start of a message about the line of the kernel file that has this comment.
static inline const char *at(const char *comment, const char *rest)
{
    static char message[512];
    FILE *file = fopen(KERNEL_FILE, "r");
    if (!file)
        abort();
    int line = 1;
    while (fgets(message, sizeof message, file) && !strstr(message, comment))
        line++;
    fclose(file);
    snprintf(message, sizeof message, "%s:%d: %s", strrchr(KERNEL_FILE, '/') + 1, line, rest);
    return message;
}

#endif
