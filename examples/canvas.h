// A picture to draw on, with smooth edges, and to save as a PNG. Positions are in pixels from the top left corner.
#ifndef WEFT_EXAMPLES_CANVAS_H
#define WEFT_EXAMPLES_CANVAS_H

#include <stdbool.h>

typedef struct canvas canvas;

typedef struct point {
    float x, y;
} point;

// Each from 0 to 1.
typedef struct colour {
    float red, green, blue, opacity;
} colour;

// NULL if there is no memory.
canvas *canvas_create(int width, int height, colour background);
void canvas_destroy(canvas *c);

// Fills a convex polygon.
void canvas_polygon(canvas *c, const point *corners, int count, colour paint);
void canvas_line(canvas *c, point from, point to, float thickness, colour paint);

// Writes in capitals, `height` pixels tall, from the left end of the baseline.
void canvas_text(canvas *c, point start, float height, const char *text, colour paint);
float canvas_text_width(float height, const char *text);

// Says why on stderr if it fails.
bool canvas_save(const canvas *c, const char *path);

#endif
