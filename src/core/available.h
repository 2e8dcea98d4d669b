// How much more memory a context could take.
#ifndef WEFT_CORE_AVAILABLE_H
#define WEFT_CORE_AVAILABLE_H

#include <weft/weft.h>

// On its device, with what its pool keeps idle.
int64_t weft_available_memory(wf_context *context);

// On the host: the least that Linux and the process's control groups leave. Their files are looked for under `root`.
int64_t weft_host_memory(const char *root);

#endif
