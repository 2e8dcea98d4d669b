// VTK files: each array is where the XML says, with the bytes that the format prescribes.
#include "fixture.h"

#include <stdio.h>
#include <unistd.h>
#include <weft/vtk.h>

static char path[32], text[4096];

static void load(void)
{
    check_error(WF_OK, "", __FILE__, __LINE__);
    FILE *file = fopen(path, "rb");
    assert_non_null(file);
    text[file ? fread(text, 1, sizeof text - 1, file) : 0] = '\0';
    if (file)
        fclose(file);
}

static const char *after(const char *start, const char *words)
{
    const char *found = strstr(start, words);
    assert_non_null(found);
    return found ? found + strlen(words) : "";
}

static void check_column(const char *section, const char *attributes, const void *expected, uint64_t size)
{
    const char *data = after(text, "encoding=\"raw\">\n_");
    data += strtol(after(after(after(text, section), attributes), "offset=\""), NULL, 10);
    assert_memory_equal(data, &size, sizeof size);
    assert_memory_equal(data + sizeof size, expected, size);
}

#define assert_column(section, attributes, type, ...) \
    check_column(section, attributes, (type[]){__VA_ARGS__}, sizeof((type[]){__VA_ARGS__}))

TEST(a_grid_has_its_last_axis_along_x)
{
    wf_array *heat = wf_transposed(wf_reshape(DOUBLES(1, 2, 3, 4, 5, 6), WF_SHAPE(3, 2)), 0, 1);
    wf_array *halves = wf_from_host(ctx, WF_F16, WF_SHAPE(1, 2), (uint16_t[]){0x3C00, 0xC000});
    wf_vtk_field fields[] = {{"<\"T\" & θ>", heat, false}, {"h", halves, true}};
    wf_save_vtk_grid(path, &(wf_vtk_grid){{0.5, 0, 0}, {0, 2, 0}}, fields, 2);
    load();
    after(text, "WholeExtent=\"0 2 0 1 0 0\" Origin=\"0.5 0 0\" Spacing=\"1 2 1\"");
    assert_column("<PointData>", "\"Float64\" Name=\"&#60;&#34;T&#34; &#38; θ&#62;\"", double, 1, 3, 5, 2, 4, 6);
    assert_column("<CellData>", "\"Float32\" Name=\"h\"", float, 1, -2);
}

TEST(a_mesh_has_points_in_three_dimensions)
{
    wf_array *points = wf_from_host(ctx, WF_VEC2, WF_SHAPE(4), (float[]){0, 0, 1, 0, 0, 2, 3, 4});
    wf_array *triangles = wf_from_host(ctx, WF_VEC3I, WF_SHAPE(2), (int[]){0, 1, 2, 1, 3, 2});
    wf_save_vtk_mesh(path, points, WF_VTK_TRIANGLE, triangles, &(wf_vtk_field){"id", INTS(7, 8), true}, 1);
    load();
    after(text, "NumberOfPoints=\"4\" NumberOfCells=\"2\"");
    assert_column("<Points>", "Components=\"3\"", float, 0, 0, 0, 1, 0, 0, 0, 2, 0, 3, 4, 0);
    assert_column("<Cells>", "\"Int32\" Name=\"connectivity\"", int, 0, 1, 2, 1, 3, 2);
    assert_column("<Cells>", "offsets", int64_t, 3, 6);
    assert_column("<Cells>", "types", char, 5, 5);
    assert_column("<CellData>", "id", int, 7, 8);

    wf_save_vtk_mesh(path, points, WF_VTK_VERTEX, NULL, NULL, 0);
    load();
    assert_column("<Cells>", "connectivity", int64_t, 0, 1, 2, 3);
}

static void save_field(const char *name, wf_array *array)
{
    wf_save_vtk_grid(path, NULL, (wf_vtk_field[]){{"first", zeros(2), false}, {name, array, false}}, 2);
}

TEST(mistakes_are_refused_and_leave_the_old_file)
{
    save_field("kept", DOUBLES(1, 2));
    assert_refused(save_field("first", zeros(2)), WF_ERROR_ARGUMENT, "two fields");
    assert_refused(save_field("long", zeros(3)), WF_ERROR_ARGUMENT, "a grid of (3) points");
    assert_refused(save_field("none", NULL), WF_ERROR_ARGUMENT, "'none' is NULL");
    assert_refused(save_field("a\nb", zeros(2)), WF_ERROR_ARGUMENT, "printable");
    assert_refused(save_field("\xE9t\xE9", zeros(2)), WF_ERROR_ARGUMENT, "UTF-8");
    assert_refused(save_field("body", wf_zeros(ctx, WF_DTYPE(body), WF_SHAPE(2))), WF_ERROR_ARGUMENT, "wf_field");
    wf_array *points = wf_zeros(ctx, WF_VEC3, WF_SHAPE(2));
    assert_refused(wf_save_vtk_mesh(path, points, WF_VTK_LINE, INTS(0, 2), NULL, 0), WF_ERROR_ARGUMENT, "corner 2");
    assert_refused(wf_save_vtk_mesh(path, points, WF_VTK_LINE, INTS(0), NULL, 0), WF_ERROR_ARGUMENT, "2 for each");
    assert_refused(wf_save_vtk_mesh(path, zeros(2), WF_VTK_VERTEX, NULL, NULL, 0), WF_ERROR_ARGUMENT, "vectors");
    assert_refused(wf_save_vtk_mesh(path, points, WF_VTK_VERTEX, NULL, &(wf_vtk_field){"f", zeros(3), false}, 1),
                   WF_ERROR_ARGUMENT, "there are 2 points");
    assert_refused(wf_save_vtk_mesh("no/folder", points, WF_VTK_VERTEX, NULL, NULL, 0), WF_ERROR_FILE, "no/folder");
    load();
    assert_column("<PointData>", "kept", double, 1, 2);
}

int main(void)
{
    snprintf(path, sizeof path, "vtk_%d.xml", (int)getpid());
    const struct CMUnitTest tests[] = {IN_CONTEXT(a_grid_has_its_last_axis_along_x),
                                       IN_CONTEXT(a_mesh_has_points_in_three_dimensions),
                                       IN_CONTEXT(mistakes_are_refused_and_leave_the_old_file)};
    int failures = cmocka_run_group_tests(tests, NULL, NULL);
    remove(path);
    return failures;
}
