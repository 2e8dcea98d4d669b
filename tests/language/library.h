// The shape of the rows that the kernels of library.wf.c take and give.
#ifndef WEFT_TESTS_LIBRARY_H
#define WEFT_TESTS_LIBRARY_H

enum { ROW_INPUTS = 16, ROW_OUTPUTS = 40 };

#endif
