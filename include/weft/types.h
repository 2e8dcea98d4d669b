// The vectors, matrices and rotations that the host and kernels share. A header that declares a struct for both sides
// includes this file: a kernel gets the types with their operators, and the host gets packed structs of the same
// layout.
#ifndef WEFT_TYPES_H
#define WEFT_TYPES_H

#ifdef WEFT_KERNEL
#include <weft/kernel.h>
#else

#include <stdbool.h>
#include <stdint.h>

// An IEEE 754 binary16 number.
typedef struct wf_half {
    uint16_t bits;
} wf_half;

// clang-format off
typedef struct wf_vec2 { float x, y; } wf_vec2;
typedef struct wf_vec3 { float x, y, z; } wf_vec3;
typedef struct wf_vec4 { float x, y, z, w; } wf_vec4;
typedef struct wf_vec2d { double x, y; } wf_vec2d;
typedef struct wf_vec3d { double x, y, z; } wf_vec3d;
typedef struct wf_vec4d { double x, y, z, w; } wf_vec4d;
typedef struct wf_vec2i { int32_t x, y; } wf_vec2i;
typedef struct wf_vec3i { int32_t x, y, z; } wf_vec3i;
typedef struct wf_vec4i { int32_t x, y, z, w; } wf_vec4i;

// m[r][c] is in row r.
typedef struct wf_mat22 { float m[2][2]; } wf_mat22;
typedef struct wf_mat33 { float m[3][3]; } wf_mat33;
typedef struct wf_mat44 { float m[4][4]; } wf_mat44;
typedef struct wf_mat22d { double m[2][2]; } wf_mat22d;
typedef struct wf_mat33d { double m[3][3]; } wf_mat33d;
typedef struct wf_mat44d { double m[4][4]; } wf_mat44d;

// w is the real part.
typedef struct wf_quat { float x, y, z, w; } wf_quat;
typedef struct wf_quatd { double x, y, z, w; } wf_quatd;

// The rotation q, then the translation p.
typedef struct wf_transform { wf_vec3 p; wf_quat q; } wf_transform;
typedef struct wf_transformd { wf_vec3d p; wf_quatd q; } wf_transformd;
// clang-format on

#endif
#endif
