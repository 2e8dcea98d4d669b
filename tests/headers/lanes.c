// Only generated code includes these headers, and the linter skips generated code. It sees them through this file.
#include <weft/cpu/lanes.h>
