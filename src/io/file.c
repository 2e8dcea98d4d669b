// Writes beside a file, or beside what it links to, and then renames.
#include "io/file.h"

#include <errno.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

// Closes the file. Returns 0, or the first errno.
static int finish_file(FILE *file, bool is_written)
{
    int error = is_written ? 0 : errno;
    return fclose(file) != 0 && !error ? errno : error;
}

int weft_replace_file(const wf_context *context, const char *path, file_writer *write_contents, const void *contents)
{
    struct stat old;
    bool exists = stat(path, &old) == 0;
    if (exists && !S_ISREG(old.st_mode)) {
        FILE *stream = fopen(path, "wbe");
        return stream ? finish_file(stream, write_contents(stream, contents)) : errno;
    }
    char resolved[PATH_MAX], temporary[PATH_MAX + 64];
    if (exists && (access(path, W_OK) != 0 || !realpath(path, resolved)))
        return errno;
    path = exists ? resolved : path;
    const char *slash = strrchr(path, '/');
    snprintf(temporary, sizeof temporary, "%.*s.weft-%ld-%p.tmp", slash ? (int)(slash + 1 - path) : 0, path,
             (long)getpid(), (const void *)context);
    FILE *file = fopen(temporary, "wbxe");
    if (!file)
        return errno;
    if (exists)
        fchmod(fileno(file), old.st_mode & 0777);
    int error = finish_file(file, write_contents(file, contents) && fsync(fileno(file)) == 0);
    if (!error && rename(temporary, path) != 0)
        error = errno;
    if (error)
        remove(temporary);
    return error;
}
