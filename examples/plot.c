// What plot.h declares.
#include "plot.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>

enum { PANEL = 260, MARGIN = 16, TITLE = 40, LETTER = 11 };

static const colour paper = {1, 1, 1, 1}, ink = {0.15f, 0.15f, 0.2f, 1}, faint = {0.85f, 0.85f, 0.88f, 1};

canvas *plot_create(int panels)
{
    return canvas_create(panels * (PANEL + MARGIN) + MARGIN, TITLE + PANEL + MARGIN, paper);
}

point plot_point(int panel, float across, float down)
{
    return (point){(float)(MARGIN + panel * (PANEL + MARGIN)) + across * PANEL, TITLE + down * PANEL};
}

static void entitle(canvas *c, int panel, const char *title)
{
    canvas_text(c, (point){plot_point(panel, 0, 0).x, TITLE - LETTER}, LETTER, title, ink);
}

static colour shade(float share)
{
    enum { STOPS = 4 };
    static const colour stops[STOPS] = {
        {0.10f, 0.08f, 0.30f, 1}, {0.15f, 0.45f, 0.60f, 1}, {0.45f, 0.75f, 0.45f, 1}, {1.00f, 0.93f, 0.55f, 1}};
    float place = fminf(fmaxf(share, 0), 0.999f) * (STOPS - 1), rest = place - floorf(place);
    colour a = stops[(int)place], b = stops[(int)place + 1];
    return (colour){a.red + rest * (b.red - a.red), a.green + rest * (b.green - a.green),
                    a.blue + rest * (b.blue - a.blue), 1};
}

void plot_field(canvas *c, int panel, const char *title, const float *values, int rows, int columns, float low,
                float high)
{
    entitle(c, panel, title);
    for (int i = 0; i < rows; i++) {
        for (int j = 0; j < columns; j++) {
            point a = plot_point(panel, (float)j / (float)columns, (float)i / (float)rows);
            point b = plot_point(panel, (float)(j + 1) / (float)columns, (float)(i + 1) / (float)rows);
            canvas_polygon(c, (point[]){a, {b.x, a.y}, b, {a.x, b.y}}, 4, shade((*values++ - low) / (high - low)));
        }
    }
}

void plot_losses(canvas *c, int panel, const float *losses, int count)
{
    char text[64];
    snprintf(text, sizeof text, "Loss over %d evaluations", count);
    entitle(c, panel, text);
    float top = -30, bottom = 30;
    for (int k = 0; k < count; k++) {
        top = fmaxf(top, fminf(ceilf(log10f(losses[k])), 30));
        bottom = fminf(bottom, fmaxf(floorf(log10f(losses[k])), -30));
    }
    float decades = fmaxf(top - bottom, 1);
    for (int k = 0; k <= (int)decades; k++) {
        point left = plot_point(panel, 0, (float)k / decades), right = plot_point(panel, 1, (float)k / decades);
        canvas_line(c, left, right, 1, faint);
        snprintf(text, sizeof text, "1e%d", (int)top - k);
        canvas_text(c, (point){right.x - canvas_text_width(8, text), right.y - 3}, 8, text, ink);
    }
    point last = {0};
    for (int k = 0; k < count; k++) {
        point next = plot_point(panel, 0.85f * (float)k / (float)count, (top - log10f(losses[k])) / decades);
        canvas_line(c, k ? last : next, next, 2, (colour){0.8f, 0.25f, 0.15f, 1});
        last = next;
    }
}

int plot_finish(canvas *c, const char *path, float first_loss, float last_loss)
{
    bool is_saved = canvas_save(c, path);
    canvas_destroy(c);
    if (!is_saved)
        return EXIT_FAILURE;
    char *whole_path = realpath(path, NULL);
    printf("The loss went from %g to %g. The picture is %s\n", first_loss, last_loss, whole_path ? whole_path : path);
    free(whole_path);
    if (last_loss < first_loss / 10)
        return EXIT_SUCCESS;
    fprintf(stderr, "The loss should have fallen at least tenfold\n");
    return EXIT_FAILURE;
}
