// Replacing a file so that a failure leaves the old one whole.
#ifndef WEFT_IO_FILE_H
#define WEFT_IO_FILE_H

#include <stdio.h>
#include <weft/weft.h>

// Writes and flushes. Returns false, with errno set, if that fails.
typedef bool file_writer(FILE *file, const void *contents);

// Returns 0 or an errno.
int weft_replace_file(const wf_context *context, const char *path, file_writer *write_contents, const void *contents);

#endif
