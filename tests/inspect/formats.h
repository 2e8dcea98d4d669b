// Arguments for printf, which a kernel and the C library both get.
#ifndef WEFT_TESTS_FORMATS_H
#define WEFT_TESTS_FORMATS_H

#include <inttypes.h>

#define FORMATS(n, real, wide)                                                                                         \
    "%d %+05i %u %#x %o %hhu %hd %c|%*d|%" PRId64 " %llX|%f %-12.3e|%.*g %.*f %a %G|%s|%-6.3s|%4s|%%d \"?\?/\\\t*/\n", \
        (n), -(n), (n), (n), -(n), (n), (n) * 1000, 'a' - (n) % 26, (n) / 50, 7, (wide), (long long)(wide), (real),    \
        (float)(real), 3, (real), (n), (real), (real), 1e-10, "%n\"", "%%%%", "é"

#endif
