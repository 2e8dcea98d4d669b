// The tests of hash grids, hierarchies and meshes.
#include "suites.h"

wf_array *sheet_faces(int side)
{
    wf_vec3i faces[2 * 15 * 15], *face = faces;
    for (int k = 0; k < side * (side - 1); k++) {
        if (k % side == side - 1)
            continue;
        *face++ = (wf_vec3i){k, k + 1, k + side + 1};
        *face++ = (wf_vec3i){k, k + side + 1, k + side};
    }
    return wf_from_host(ctx, WF_VEC3I, WF_SHAPE(face - faces), faces);
}

int main(void)
{
    return test_against_brute_force() + test_on_tapes();
}
