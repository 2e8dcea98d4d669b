// check.sh edits this file, which only a kernel includes.
#define FACTOR 3
