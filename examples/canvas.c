// Draws at a multiple of the picture's size, and averages the samples of each pixel when saving.
#include "canvas.h"

#include <ctype.h>
#include <limits.h>
#include <math.h>
#include <png.h>
#include <stdio.h>
#include <stdlib.h>

enum { SAMPLES = 3, CHANNELS = 3 };

struct canvas {
    int width, height; // in samples
    float samples[][CHANNELS];
};

// A rectangle of samples, without its right and bottom edges.
typedef struct box {
    int left, top, right, bottom;
} box;

static void blend(canvas *c, int x, int y, colour paint)
{
    float *sample = c->samples[(size_t)y * c->width + x];
    const float wanted[CHANNELS] = {paint.red, paint.green, paint.blue};
    for (int k = 0; k < CHANNELS; k++)
        sample[k] += paint.opacity * (wanted[k] - sample[k]);
}

canvas *canvas_create(int width, int height, colour background)
{
    canvas *c = calloc(1, sizeof *c + sizeof c->samples[0] * width * height * SAMPLES * SAMPLES);
    if (!c)
        return NULL;
    c->width = width * SAMPLES;
    c->height = height * SAMPLES;
    for (int y = 0; y < c->height; y++)
        for (int x = 0; x < c->width; x++)
            blend(c, x, y, background);
    return c;
}

void canvas_destroy(canvas *c)
{
    free(c);
}

static int sample_at(float position, int limit)
{
    return (int)fminf(fmaxf(position * SAMPLES, 0), (float)limit);
}

static point centre_of(int x, int y)
{
    return (point){((float)x + 0.5f) / SAMPLES, ((float)y + 0.5f) / SAMPLES};
}

// The samples of the canvas that may lie within `margin` of the points' convex hull.
static box bounds(const canvas *c, const point *points, int count, float margin)
{
    point low = points[0], high = points[0];
    for (int k = 1; k < count; k++) {
        low = (point){fminf(low.x, points[k].x), fminf(low.y, points[k].y)};
        high = (point){fmaxf(high.x, points[k].x), fmaxf(high.y, points[k].y)};
    }
    return (box){sample_at(low.x - margin, c->width), sample_at(low.y - margin, c->height),
                 sample_at(high.x + margin + 1, c->width), sample_at(high.y + margin + 1, c->height)};
}

static bool is_inside(point p, const point *corners, int count)
{
    bool left = false, right = false;
    for (int k = 0; k < count; k++) {
        point a = corners[k], b = corners[(k + 1) % count];
        float side = (b.x - a.x) * (p.y - a.y) - (b.y - a.y) * (p.x - a.x);
        left |= side > 0;
        right |= side < 0;
    }
    return left != right;
}

void canvas_polygon(canvas *c, const point *corners, int count, colour paint)
{
    box area = bounds(c, corners, count, 0);
    for (int y = area.top; y < area.bottom; y++)
        for (int x = area.left; x < area.right; x++)
            if (is_inside(centre_of(x, y), corners, count))
                blend(c, x, y, paint);
}

static float distance_to_segment(point p, point from, point to)
{
    point along = {to.x - from.x, to.y - from.y}, offset = {p.x - from.x, p.y - from.y};
    float share = (offset.x * along.x + offset.y * along.y) / (along.x * along.x + along.y * along.y + 1e-12f);
    share = fminf(fmaxf(share, 0), 1);
    return hypotf(offset.x - share * along.x, offset.y - share * along.y);
}

void canvas_line(canvas *c, point from, point to, float thickness, colour paint)
{
    box area = bounds(c, (point[]){from, to}, 2, thickness / 2);
    for (int y = area.top; y < area.bottom; y++)
        for (int x = area.left; x < area.right; x++)
            if (distance_to_segment(centre_of(x, y), from, to) < thickness / 2)
                blend(c, x, y, paint);
}

// A glyph is strokes with spaces between them. A stroke is a run of points, each two digits: across, then up.
enum { GLYPH_HEIGHT = 8, GLYPH_GAP = 2 };
static const char *const glyphs[UCHAR_MAX + 1] = {
    ['A'] = "003860 1353",
    ['B'] = "044453514000083847463504",
    ['C'] = "5748180602104051",
    ['D'] = "00083856523000",
    ['E'] = "58080050 0444",
    ['F'] = "580800 0444",
    ['G'] = "57481806021040515434",
    ['H'] = "0008 5058 0454",
    ['I'] = "0008",
    ['J'] = "4841301001",
    ['K'] = "0008 5803 2550",
    ['L'] = "080050",
    ['M'] = "0008326860",
    ['N'] = "00085058",
    ['O'] = "100206184856524010",
    ['P'] = "00084857544303",
    ['Q'] = "100206184856524010 3260",
    ['R'] = "00084857554404 3450",
    ['S'] = "574818070615445351401001",
    ['T'] = "0868 3830",
    ['U'] = "080110405158",
    ['V'] = "083068",
    ['W'] = "0820466088",
    ['X'] = "0058 0850",
    ['Y'] = "083468 3430",
    ['Z'] = "08580050",
    ['0'] = "100107183847413010",
    ['1'] = "062820",
    ['2'] = "07183847450040",
    ['3'] = "071838474534 2434434130 301001",
    ['4'] = "40480252",
    ['5'] = "480805354441301001",
    ['6'] = "473818070110304144351504",
    ['7'] = "084810",
    ['8'] = "140507183847453414030110304143 4334",
    ['9'] = "011030414738180704133344",
    ['.'] = "0000",
    [':'] = "0101 0505",
    ['-'] = "0434",
    [' '] = "",
};

static const char *glyph_of(char letter)
{
    const char *glyph = glyphs[toupper((unsigned char)letter)];
    return glyph ? glyph : "0008585000";
}

static bool has_point(const char *stroke)
{
    return isdigit((unsigned char)stroke[0]) && isdigit((unsigned char)stroke[1]);
}

static float advance_of(const char *glyph, float height)
{
    int width = *glyph ? 0 : GLYPH_GAP;
    for (; *glyph; glyph += has_point(glyph) ? 2 : 1)
        if (has_point(glyph) && *glyph - '0' > width)
            width = *glyph - '0';
    return ((float)width + GLYPH_GAP + 0.4f) * height / GLYPH_HEIGHT;
}

static point place(const char *digits, point origin, float height)
{
    float unit = height / GLYPH_HEIGHT;
    return (point){origin.x + unit * (float)(digits[0] - '0'), origin.y - unit * (float)(digits[1] - '0')};
}

void canvas_text(canvas *c, point start, float height, const char *text, colour paint)
{
    for (; *text; text++) {
        for (const char *at = glyph_of(*text); *at; at += has_point(at) ? 2 : 1)
            if (has_point(at) && has_point(at + 2))
                canvas_line(c, place(at, start, height), place(at + 2, start, height), height / 7, paint);
        start.x += advance_of(glyph_of(*text), height);
    }
}

float canvas_text_width(float height, const char *text)
{
    float width = 0;
    for (; *text; text++)
        width += advance_of(glyph_of(*text), height);
    return width;
}

static png_byte average(const canvas *c, size_t column, size_t row, int channel)
{
    float sum = 0;
    for (size_t y = row * SAMPLES; y < (row + 1) * SAMPLES; y++)
        for (size_t x = column * SAMPLES; x < (column + 1) * SAMPLES; x++)
            sum += c->samples[y * c->width + x][channel];
    return (png_byte)lroundf(255 * fminf(sum / (SAMPLES * SAMPLES), 1));
}

bool canvas_save(const canvas *c, const char *path)
{
    png_image image = {.version = PNG_IMAGE_VERSION,
                       .width = c->width / SAMPLES,
                       .height = c->height / SAMPLES,
                       .format = PNG_FORMAT_RGB};
    png_byte *pixels = calloc((size_t)image.width * image.height, CHANNELS), *next = pixels;
    if (!pixels) {
        perror(path);
        return false;
    }
    for (size_t row = 0; row < image.height; row++)
        for (size_t column = 0; column < image.width; column++)
            for (int channel = 0; channel < CHANNELS; channel++)
                *next++ = average(c, column, row, channel);

    bool saved = png_image_write_to_file(&image, path, 0, pixels, 0, NULL);
    if (!saved)
        fprintf(stderr, "%s: %s\n", path, image.message);
    free(pixels);
    return saved;
}
