// Runs weftc and other programs on files in a temporary folder.
#ifndef WEFT_TESTS_RUNNING_H
#define WEFT_TESTS_RUNNING_H

#include "testing.h"

#include <stdio.h>

typedef struct outcome {
    int status;        // -1 if a signal ended the program
    char output[4096]; // the start of what it wrote to stdout and stderr
} outcome;

// The setup and teardown of a group of tests, which run in the folder.
int enter_folder(void **state);
int remove_folder(void **state);

FILE *create_file(const char *path);
void write_file(const char *path, const char *text);
// The caller frees it. A missing file is empty.
char *read_file(const char *path);

// The last word is NULL.
outcome run_program(const char *const *words);
#define RUN(...) run_program((const char *const[]){__VA_ARGS__, NULL})
#define RUN_WEFTC(...) RUN(WEFTC, "-I", WEFT_HEADERS, __VA_ARGS__)

void expect_success(outcome result);
void expect_refusal(outcome result, const char *message);
void expect_text(const char *text, const char *part);

#endif
