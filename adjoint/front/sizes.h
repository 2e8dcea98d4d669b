// Guards against the sizes that Clang works out itself.
#ifndef WEFTC_SIZES_H
#define WEFTC_SIZES_H

#include "front/syntax.h"

// Refuses a sizeof in an enum or in an array's bound if Clang's answer there is not that of Weft's layout.
void refuse_padded_sizes(source_file *source);

#endif
