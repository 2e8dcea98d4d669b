// The front end: a kernel file to IR, and to the header that its users include.
#ifndef WEFTC_FRONT_H
#define WEFTC_FRONT_H

#include "ir/ir.h"

typedef struct front_options {
    const char *path;
    const char *module;                // an identifier made from the file's name, for symbols
    LIST(const char *) compiler_flags; // -I and -D, with the folder of Weft's headers among them
    const char *depfile;               // where to write one, or NULL
    const char *depfile_target;
    bool tangents; // kernels will get duals, and so be differentiated twice
} front_options;

// Translates every kernel of a file, and writes the launchers and the dtypes to `header`. Ends the program on an error.
ir_kernels front_translate(arena *memory, const front_options *options, FILE *header);

// What follows the name of something of this type, on the host, to reach the scalar at an offset: ".p.x" and its like.
const char *host_member(arena *memory, const struct c_type *type, int64_t offset);

#endif
