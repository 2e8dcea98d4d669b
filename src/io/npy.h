// The header of a NumPy file: a Python literal that gives the type, the order and the shape of what follows.
#ifndef WEFT_IO_NPY_H
#define WEFT_IO_NPY_H

#include <weft/weft.h>

#define NPY_MAX_RANK (WF_MAX_RANK + 2)
#define NPY_MAX_HEADER (1 << 20)

struct npy_header {
    wf_scalar scalar;   // WF_SCALAR_COUNT for a struct
    const char *fields; // of a struct: the list of its fields, within the parsed text
    size_t fields_length;
    bool is_swapped, is_fortran;
    int rank;
    int64_t extent[NPY_MAX_RANK];
};

// Parses text that ends in a NUL. Returns NULL, or what is wrong with it.
const char *weft_npy_parse(const char *text, struct npy_header *header);

// Whether a file's list of fields describes the struct.
bool weft_npy_fields_match(const struct npy_header *header, wf_dtype dtype);

// The axes that one element takes in a file of scalars. Returns how many, or -1 if its scalars are not all alike.
int weft_npy_element_axes(wf_dtype dtype, int64_t extent[2]);

// The header's text for an array, to be freed with free(), or NULL.
char *weft_npy_describe(wf_dtype dtype, wf_shape shape);

#endif
