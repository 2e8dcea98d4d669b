// Draws the room in perspective, painting far things before near ones.
#include "picture.h"

#include "canvas.h"
#include <math.h>
#include <stdio.h>
#include <stdlib.h>

enum { PANEL_WIDTH = 480, PANEL_HEIGHT = 460, CHART_HEIGHT = 150, MARGIN = 24, RIM_POINTS = 48 };
enum { PATCHES = (SIDE - 1) * (SIDE - 1) };

static const colour paper = {1, 1, 1, 1}, ink = {0.15f, 0.17f, 0.21f, 1}, faint = {0.45f, 0.48f, 0.53f, 1};
static const colour rule = {0.87f, 0.88f, 0.9f, 1}, shadow = {0.8f, 0.81f, 0.83f, 1};
static const colour failure = {0.82f, 0.22f, 0.2f, 1}, success = {0.1f, 0.42f, 0.76f, 1};

typedef struct panel {
    canvas *c;
    float left;
    colour dye;
} panel;

// The camera looks along -z and somewhat down, at a point between the start and the table.
static const float tilt = 0.45f, camera_distance = 9, pixels_per_metre = 104;
static const wf_vec3 focus = {TABLE_X / 2, 0.7f, 0};

static float nearness(wf_vec3 x)
{
    return (x.y - focus.y) * sinf(tilt) + x.z * cosf(tilt);
}

static point project(const panel *p, wf_vec3 x)
{
    float up = (x.y - focus.y) * cosf(tilt) - x.z * sinf(tilt);
    float scale = pixels_per_metre / (1 - nearness(x) / camera_distance);
    return (point){p->left + 0.5f * PANEL_WIDTH + scale * (x.x - focus.x), 0.685f * PANEL_HEIGHT - scale * up};
}

static void draw_floor(const panel *p)
{
    const float tile = 0.4f;
    for (int i = -5; i < 5; i++) {
        for (int j = -3; j < 3; j++) {
            float x = focus.x + tile * (float)i, z = tile * (float)j, grey = (i + j) % 2 ? 0.93f : 0.955f;
            point corners[] = {project(p, (wf_vec3){x, 0, z}), project(p, (wf_vec3){x + tile, 0, z}),
                               project(p, (wf_vec3){x + tile, 0, z + tile}), project(p, (wf_vec3){x, 0, z + tile})};
            canvas_polygon(p->c, corners, 4, (colour){grey, grey, grey + 0.01f, 1});
        }
    }
}

// A cylinder on the table's axis, as a stack of discs.
static void draw_cylinder(const panel *p, float radius, float bottom, float top, colour paint)
{
    for (int layer = 0; layer <= (int)((top - bottom) / 0.005f); layer++) {
        point rim[RIM_POINTS];
        for (int k = 0; k < RIM_POINTS; k++) {
            float angle = 2 * (float)M_PI * (float)k / RIM_POINTS, y = bottom + 0.005f * (float)layer;
            rim[k] = project(p, (wf_vec3){TABLE_X + radius * cosf(angle), y, TABLE_Z + radius * sinf(angle)});
        }
        canvas_polygon(p->c, rim, RIM_POINTS, paint);
    }
}

static void draw_table(const panel *p)
{
    const colour dark = {0.45f, 0.31f, 0.2f, 1}, light = {0.76f, 0.58f, 0.39f, 1};
    const float visible_radius = TABLE_RADIUS - TABLE_THICKNESS / 2; // square corners inside the rounded rim
    draw_cylinder(p, 0.2f, 0, 0.03f, dark);
    draw_cylinder(p, 0.045f, 0, TABLE_HEIGHT, dark);
    draw_cylinder(p, visible_radius, TABLE_HEIGHT - TABLE_THICKNESS, TABLE_HEIGHT, dark);
    draw_cylinder(p, visible_radius, TABLE_HEIGHT, TABLE_HEIGHT, light);
}

typedef struct patch {
    point corners[4];
    colour paint;
    float nearness;
    bool is_behind_table;
} patch;

static float brightness(const wf_vec3 x[4])
{
    wf_vec3 a = {x[2].x - x[0].x, x[2].y - x[0].y, x[2].z - x[0].z};
    wf_vec3 b = {x[3].x - x[1].x, x[3].y - x[1].y, x[3].z - x[1].z};
    wf_vec3 normal = {a.y * b.z - a.z * b.y, a.z * b.x - a.x * b.z, a.x * b.y - a.y * b.x};
    float lit = -0.35f * normal.x + 0.85f * normal.y + 0.4f * normal.z;
    return 0.62f + 0.42f * fabsf(lit) / (hypotf(hypotf(normal.x, normal.y), normal.z) + 1e-12f);
}

// The cloth is a gingham: two sets of stripes, darkest where they cross.
static patch make_patch(const panel *p, const pose *cloth, int i, int j)
{
    const wf_vec3 x[4] = {cloth->x[i][j], cloth->x[i + 1][j], cloth->x[i + 1][j + 1], cloth->x[i][j + 1]};
    int stripes = ((i + 2) / 3 % 2 == 0) + ((j + 2) / 3 % 2 == 0);
    float dyed = 0.1f + 0.45f * (float)stripes, light = brightness(x);
    patch result = {
        .paint = {light * (1 - dyed * (1 - p->dye.red)), light * (1 - dyed * (1 - p->dye.green)),
                  light * (1 - dyed * (1 - p->dye.blue)), 1},
        .nearness = nearness(x[0]) + nearness(x[2]),
        .is_behind_table = x[0].y < TABLE_HEIGHT && x[0].z < TABLE_Z,
    };
    for (int k = 0; k < 4; k++)
        result.corners[k] = project(p, x[k]);
    return result;
}

static int by_nearness(const void *first, const void *second)
{
    const patch *a = first, *b = second;
    return (a->nearness > b->nearness) - (a->nearness < b->nearness);
}

// Draws either the part of the cloth that the table may hide, or the rest.
static void draw_cloth(const panel *p, const pose *cloth, float opacity, bool behind_table)
{
    patch patches[PATCHES];
    for (int k = 0; k < PATCHES; k++)
        patches[k] = make_patch(p, cloth, k / (SIDE - 1), k % (SIDE - 1));
    qsort(patches, PATCHES, sizeof *patches, by_nearness);
    for (int k = 0; k < PATCHES; k++) {
        patches[k].paint.opacity = opacity;
        if (patches[k].is_behind_table == behind_table)
            canvas_polygon(p->c, patches[k].corners, 4, patches[k].paint);
    }
}

static void draw_shadows(const panel *p, const pose *cloth)
{
    pose flattened = *cloth;
    for (int k = 0; k < SIDE * SIDE; k++)
        flattened.x[k / SIDE][k % SIDE].y = 0;
    for (int k = 0; k < PATCHES; k++)
        canvas_polygon(p->c, make_patch(p, &flattened, k / (SIDE - 1), k % (SIDE - 1)).corners, 4, shadow);
    draw_cylinder(p, TABLE_RADIUS, 0, 0, shadow);
}

static wf_vec3 middle_of(const pose *cloth)
{
    return cloth->x[SIDE / 2][SIDE / 2];
}

static const pose *highest_pose(const flight *f)
{
    const pose *highest = f->poses;
    for (int k = 1; k < POSES; k++)
        if (middle_of(&f->poses[k]).y > middle_of(highest).y)
            highest = &f->poses[k];
    return highest;
}

static void draw_flight(const panel *p, const flight *f, const char *title)
{
    const pose *last = &f->poses[POSES - 1];
    draw_floor(p);
    draw_shadows(p, last);
    for (int layer = 0; layer < 2; layer++) {
        draw_cloth(p, &f->poses[0], 0.35f, layer == 0);
        draw_cloth(p, highest_pose(f), 0.35f, layer == 0);
        draw_cloth(p, last, 1, layer == 0);
        if (layer == 0)
            draw_table(p);
    }
    for (int k = 1; k < POSES; k++)
        canvas_line(p->c, project(p, middle_of(&f->poses[k - 1])), project(p, middle_of(&f->poses[k])), 1.6f, ink);

    char caption[64];
    snprintf(caption, sizeof caption, "misses by %.0f cm", 100 * sqrtf(f->loss));
    canvas_text(p->c, (point){p->left + MARGIN, 36}, 16, title, p->dye);
    canvas_text(p->c, (point){p->left + MARGIN, 58}, 11, caption, faint);
    point start = project(p, f->poses[0].x[0][SIDE - 1]);
    canvas_text(p->c, (point){start.x, start.y + 16}, 9, "start", faint);
}

// The losses on a logarithmic scale.
static void draw_chart(canvas *c, const float *losses, int count)
{
    const float left = 84, right = 2 * PANEL_WIDTH - MARGIN, top = PANEL_HEIGHT + 16, bottom = top + CHART_HEIGHT - 50;
    float low = INFINITY, high = -INFINITY;
    for (int k = 0; k < count; k++) {
        low = fminf(low, floorf(log10f(losses[k])));
        high = fmaxf(high, floorf(log10f(losses[k])) + 1);
    }
    low = fmaxf(low, high - 8);

    char label[64];
    for (int decade = 0; (float)decade <= high - low; decade++) {
        float y = top + (bottom - top) * (float)decade / (high - low);
        canvas_line(c, (point){left, y}, (point){right, y}, 1, rule);
        snprintf(label, sizeof label, "%g", pow(10, (double)high - decade));
        canvas_text(c, (point){left - 6 - canvas_text_width(9, label), y + 4}, 9, label, faint);
    }
    point last = {0};
    for (int k = 0; k < count; k++) {
        point next = {left + (right - left) * (float)k / (float)(count - 1),
                      top + (bottom - top) * (high - log10f(losses[k])) / (high - low)};
        canvas_line(c, k ? last : next, next, 2, ink);
        last = next;
    }
    snprintf(label, sizeof label, "loss over %d iterations of gradient descent", count);
    canvas_text(c, (point){(left + right - canvas_text_width(10, label)) / 2, bottom + 22}, 10, label, faint);
}

bool save_picture(const char *path, const flight *before, const flight *after, const float *losses, int iterations)
{
    canvas *c = canvas_create(2 * PANEL_WIDTH, PANEL_HEIGHT + CHART_HEIGHT, paper);
    if (!c) {
        perror(path);
        return false;
    }
    draw_flight(&(panel){c, 0, failure}, before, "Before: a guessed throw");
    draw_flight(&(panel){c, PANEL_WIDTH, success}, after, "After: the optimised throw");
    draw_chart(c, losses, iterations);
    bool saved = canvas_save(c, path);
    canvas_destroy(c);
    return saved;
}
