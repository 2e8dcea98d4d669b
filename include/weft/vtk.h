// Files that ParaView opens. It takes those whose names end in a rising number as the frames of one animation.
//
// A failure leaves the old file whole. While a tape records, saving counts as wf_peek.
#ifndef WEFT_VTK_H
#define WEFT_VTK_H

#include <weft/weft.h>

#ifdef __cplusplus
extern "C" {
#endif

// Any view whose elements have scalars of one type. A vector of two gets a third component of zero.
typedef struct wf_vtk_field {
    const char *name; // in UTF-8
    wf_array *array;
    bool is_of_cells; // it has an element for each cell, not for each point
} wf_vtk_field;

// Along x, y and z. A spacing of zero means 1.
typedef struct wf_vtk_grid {
    double origin[3], spacing[3];
} wf_vtk_grid;

// Writes a .vti file of one or more fields on a regular grid. They are indexed [x], [y][x] or [z][y][x], and those of
// cells are one shorter on each axis than those of points. `grid` may be NULL.
wf_status wf_save_vtk_grid(const char *path, const wf_vtk_grid *grid, const wf_vtk_field *fields, int field_count);

// With VTK's numbers, and its order of corners.
typedef enum wf_vtk_cell {
    WF_VTK_VERTEX = 1,
    WF_VTK_LINE = 3,
    WF_VTK_TRIANGLE = 5,
    WF_VTK_QUAD = 9,
    WF_VTK_TETRAHEDRON = 10,
    WF_VTK_HEXAHEDRON = 12,
} wf_vtk_cell;

// Writes a .vtu file. `points` holds floating-point vectors of two or three, and `corners` holds indices of points, of
// 32 or 64 bits, for one cell after another. For particles, pass WF_VTK_VERTEX and no corners. Arrays of any shape are
// taken in row-major order.
wf_status wf_save_vtk_mesh(const char *path, wf_array *points, wf_vtk_cell cell, wf_array *corners,
                           const wf_vtk_field *fields, int field_count);

#ifdef __cplusplus
}
#endif

#endif
