// The part of the kernel library that exists in float and in double. <weft/kernel.h> includes it once for each.

#define WF_VECTOR2 WF_TYPE(wf_vec2)
#define WF_VECTOR3 WF_TYPE(wf_vec3)
#define WF_VECTOR4 WF_TYPE(wf_vec4)
#define WF_MATRIX22 WF_TYPE(wf_mat22)
#define WF_MATRIX33 WF_TYPE(wf_mat33)
#define WF_MATRIX44 WF_TYPE(wf_mat44)

typedef WF_REAL WF_MATRIX22 __attribute__((matrix_type(2, 2)));
typedef WF_REAL WF_MATRIX33 __attribute__((matrix_type(3, 3)));
typedef WF_REAL WF_MATRIX44 __attribute__((matrix_type(4, 4)));

#include <weft/kernel/special.h>

#define WF_SIZE 2
#define WF_VECTOR WF_VECTOR2
#define WF_MATRIX WF_MATRIX22
#include <weft/kernel/sized.h>

#define WF_SIZE 3
#define WF_VECTOR WF_VECTOR3
#define WF_MATRIX WF_MATRIX33
#include <weft/kernel/sized.h>

#define WF_SIZE 4
#define WF_VECTOR WF_VECTOR4
#define WF_MATRIX WF_MATRIX44
#include <weft/kernel/sized.h>

#include <weft/kernel/matrix.h>
#include <weft/kernel/rotation.h>

#undef WF_VECTOR2
#undef WF_VECTOR3
#undef WF_VECTOR4
#undef WF_MATRIX22
#undef WF_MATRIX33
#undef WF_MATRIX44
#undef WF_REAL
#undef WF_TYPE
#undef WF_MATH
#undef WF_BY_PRECISION
