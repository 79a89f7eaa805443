#include "io/plot/plot_paint.h"

#include "io/plot/svg.h"

#include <string.h>

enum { SHADES = 255, SPHERE_SHADES = 32, STOPS = 7, CLASSES = 10, OWN_CLASSES = 128 };
enum { KEY_GAP = 8, KEY_WIDTH = 10, KEY_ROW = 18, KEY_ROWS = 14 };
enum { FINENESS = 2 }; // points along a pixel at which to ask which sphere shows

// Both scales change steadily in lightness from their ends, so they also read in grey.
static const uint32_t rising[STOPS] = {0x10103a, 0x3a2a85, 0x7d3493, 0xc04473,
                                       0xec7442, 0xf9b641, 0xfcf5b0};
static const uint32_t two_sided[STOPS] = {0x123f7a, 0x3f82ba, 0xa3c8e0, 0xf7f7f5,
                                          0xf0b596, 0xcc5a48, 0x7a1424};
static const uint32_t classes[CLASSES] = {0xc4c4c4, 0x009e73, 0xd55e00, 0x0072b2, 0xf0c020,
                                          0xcc79a7, 0x56b4e9, 0x7a4fa3, 0x8c6239, 0x404040};

static int class_count(const vz_plot_paint *paint) {
    return paint->colours ? OWN_CLASSES : CLASSES;
}

static uint32_t class_colour(const vz_plot_paint *paint, int number) {
    return paint->colours ? paint->colours[number] : classes[number];
}

static uint32_t blend(uint32_t from, uint32_t to, double share) {
    uint32_t mixed = 0;
    for (int shift = 0; shift < 24; shift += 8)
        mixed |= (uint32_t)lround((from >> shift & 255) * (1 - share) + (to >> shift & 255) * share)
                 << shift;
    return mixed;
}

static uint32_t colour_at(const vz_plot_paint *paint, double fraction) {
    const uint32_t *stops = paint->least == -paint->greatest ? two_sided : rising;
    const int stop = VZ_MIN((int)(fraction * (STOPS - 1)), STOPS - 2);
    return blend(stops[stop], stops[stop + 1], fraction * (STOPS - 1) - stop);
}

static int shade_of(const vz_plot_paint *paint, double value, int shades) {
    const double fraction = (value - paint->least) / (paint->greatest - paint->least);
    return (int)lround(fmin(fmax(fraction, 0), 1) * (shades - 1));
}

static void draw_grid(vz_buffer *svg, const vz_plot_paint *paint, int width, int height) {
    VZ_AUTO_FREE uint8_t *pixels = VZ_NEW(uint8_t, paint->rows * paint->columns);
    vz_svg_pixels image = {paint->columns, paint->rows, pixels};
    for (int shade = 0; shade < SHADES; shade++)
        for (int k = 0; k < 3; k++)
            image.palette[1 + shade][k] =
                (uint8_t)(colour_at(paint, shade / (SHADES - 1.0)) >> (16 - 8 * k));
    for (size_t y = 0; y < paint->rows; y++)
        for (size_t x = 0; x < paint->columns; x++) {
            const double value = paint->grid[(paint->rows - 1 - y) * paint->columns + x];
            pixels[y * paint->columns + x] =
                isnan(value) ? 0 : (uint8_t)(1 + shade_of(paint, value, SHADES));
        }
    vz_svg_image(svg, 0, 0, width, height, &image);
}

static int by_depth(const void *left, const void *right) {
    const vz_plot_sphere *a = left, *b = right;
    return (a->depth > b->depth) - (a->depth < b->depth);
}

// Appends the spheres that show somewhere, measured in pixels and farthest first.
static void find_visible(const vz_plot_paint *paint, int width, int height, vz_buffer *visible) {
    const int columns = FINENESS * width + 1, rows = FINENESS * height + 1;
    const double across = width / (paint->high[0] - paint->low[0]),
                 up = height / (paint->high[1] - paint->low[1]);
    VZ_AUTO_FREE size_t *nearest = VZ_NEW(size_t, columns * rows); // from 1
    for (size_t s = 0; s < paint->sphere_count; s++) {
        const vz_plot_sphere *sphere = &paint->spheres[s];
        const double x = FINENESS * across * (sphere->x - paint->low[0]),
                     y = FINENESS * up * (paint->high[1] - sphere->y),
                     r = fmax(FINENESS * fmin(across, up) * sphere->radius, 1);
        for (int j = (int)fmax(ceil(y - r), 0); j <= y + r && j < rows; j++)
            for (int i = (int)fmax(ceil(x - r), 0); i <= x + r && i < columns; i++) {
                size_t *seen = &nearest[j * columns + i];
                if ((i - x) * (i - x) + (j - y) * (j - y) <= r * r &&
                    (!*seen || paint->spheres[*seen - 1].depth < sphere->depth))
                    *seen = s + 1;
            }
    }
    VZ_AUTO_FREE bool *is_listed = VZ_NEW(bool, paint->sphere_count + 1);
    for (int n = 0; n < columns * rows; n++) {
        if (nearest[n] && !is_listed[nearest[n]]) {
            const vz_plot_sphere *s = &paint->spheres[nearest[n] - 1];
            const vz_plot_sphere shown = {across * (s->x - paint->low[0]),
                                          up * (paint->high[1] - s->y), s->depth,
                                          fmax(fmin(across, up) * s->radius, 0.5), s->value};
            vz_buffer_append(visible, &shown, sizeof shown);
        }
        is_listed[nearest[n]] = true;
    }
    if (visible->size > 0)
        qsort(visible->data, visible->size / sizeof(vz_plot_sphere), sizeof(vz_plot_sphere),
              by_depth);
}

static void draw_spheres(vz_buffer *svg, const vz_plot_paint *paint, int width, int height,
                         size_t number) {
    VZ_AUTO(vz_buffer_free) vz_buffer visible = {0};
    find_visible(paint, width, height, &visible);
    const vz_plot_sphere *spheres = (void *)visible.data;
    bool is_defined[VZ_MAX(SPHERE_SHADES, OWN_CLASSES)] = {0};
    for (size_t s = 0; s < visible.size / sizeof *spheres; s++) {
        const int shade = paint->names ? (int)spheres[s].value % class_count(paint)
                                       : shade_of(paint, spheres[s].value, SPHERE_SHADES);
        if (!is_defined[shade]) {
            const uint32_t colour = paint->names ? class_colour(paint, shade)
                                                 : colour_at(paint, shade / (SPHERE_SHADES - 1.0));
            vz_buffer_print(
                svg,
                "<radialGradient id='s%zu-%d' fx='.35' fy='.3'><stop stop-color='#%06x'/>"
                "<stop offset='.55' stop-color='#%06x'/><stop offset='1' "
                "stop-color='#%06x'/></radialGradient>\n",
                number, shade, blend(colour, 0xffffff, 0.55), colour, blend(colour, 0, 0.4));
        }
        is_defined[shade] = true;
        vz_buffer_print(svg, "<circle cx='%.1f' cy='%.1f' r='%.1f' fill='url(#s%zu-%d)'/>\n",
                        spheres[s].x, spheres[s].y, spheres[s].radius, number, shade);
    }
}

static void draw_classes(vz_buffer *svg, const vz_plot_paint *paint, int left) {
    for (int c = 0; paint->names[c] && c < VZ_MIN(class_count(paint), KEY_ROWS); c++) {
        vz_buffer_print(svg,
                        "<rect x='%d' y='%d' width='%d' height='%d' fill='#%06x' stroke='#888' "
                        "stroke-width='.5'/>",
                        left, c * KEY_ROW, KEY_WIDTH, KEY_WIDTH, class_colour(paint, c));
        vz_svg_text(svg, left + KEY_WIDTH + 4, c * KEY_ROW + 9, "", paint->names[c]);
    }
}

static void draw_scale(vz_buffer *svg, const vz_plot_paint *paint, int left, int height,
                       size_t number) {
    vz_buffer_print(svg, "<linearGradient id='k%zu' x2='0' y1='1'>", number);
    for (int stop = 0; stop < STOPS; stop++)
        vz_buffer_print(svg, "<stop offset='%.3f' stop-color='#%06x'/>", stop / (STOPS - 1.0),
                        colour_at(paint, stop / (STOPS - 1.0)));
    vz_buffer_print(svg,
                    "</linearGradient><rect x='%d' width='%d' height='%d' fill='url(#k%zu)'/>\n",
                    left, KEY_WIDTH, height, number);
    const vz_plot_ruler ruler = vz_plot_ruler_between(paint->least, paint->greatest, 1);
    size_t longest = 0;
    for (int t = 0; t < ruler.count; t++) {
        const double y =
            height * (ruler.high - ruler.ticks[t].coordinate) / (ruler.high - ruler.low);
        vz_svg_text(svg, left + KEY_WIDTH + 4, y + 4, "", ruler.ticks[t].label);
        longest = VZ_MAX(longest, strlen(ruler.ticks[t].label));
    }
    vz_svg_text(svg, -height / 2.0, left + KEY_WIDTH + 18 + 7 * (double)VZ_MIN(longest, 6),
                "text-anchor='middle' transform='rotate(-90)'", paint->label);
}

void vz_plot_paint_draw(vz_buffer *svg, const vz_plot_paint *given, int width, int height,
                        size_t number) {
    vz_plot_paint paint = *given;
    const double size = fmax(fabs(paint.least), fabs(paint.greatest));
    if (!(size < 1e300) || size < 1e-300) {
        paint.least = 0;
        paint.greatest = 1;
    } else if (paint.greatest - paint.least < 1e-9 * size) { // a single value
        paint.least -= 0.1 * size;
        paint.greatest += 0.1 * size;
    }
    if (paint.grid)
        draw_grid(svg, &paint, width, height);
    else
        draw_spheres(svg, &paint, width, height, number);
    if (paint.names)
        draw_classes(svg, &paint, width + KEY_GAP);
    else
        draw_scale(svg, &paint, width + KEY_GAP, VZ_MAX(height, VZ_KEY_HEIGHT), number);
}
