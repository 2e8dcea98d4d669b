// Writes NAME.wf.h.
#ifndef WEFTC_HEADER_H
#define WEFTC_HEADER_H

#include "front/lower.h"

typedef LIST(kernel_interface) kernel_interfaces;

// Also sets the dtype of each kernel's arrays.
void write_header(source_file *source, const char *module, kernel_interfaces kernels, FILE *out);

#endif
