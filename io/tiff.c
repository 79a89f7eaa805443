#include "io/tiff.h"

#include "core/library.h"
#include "core/memory.h"
#include "io/limits.h"

#include <math.h>
#include <string.h>
#include <sys/stat.h>
#include <tiffio.h>

enum { MOST_PIECE_BYTES = 1 << 30 }; // of a strip or a tile

static struct {
    __typeof__(TIFFOpen) *open;
    __typeof__(TIFFClose) *close;
    __typeof__(TIFFSetErrorHandler) *on_error, *on_warning;
    __typeof__(TIFFGetFieldDefaulted) *get;
    __typeof__(TIFFReadDirectory) *next_page;
    __typeof__(TIFFCurrentDirOffset) *page_offset;
    __typeof__(TIFFSetSubDirectory) *turn_to;
    __typeof__(TIFFReadEncodedStrip) *read_strip, *read_tile;
} libtiff;

static char complaint[256]; // libtiff's first since it was cleared

struct vz_tiff {
    TIFF *handle;
    char *path, *error;
    double bytes;
    vz_tiff_form form;
    vz_buffer offsets; // of the pages
    vz_buffer piece;
};

__attribute__((format(printf, 2, 0))) static void
keep_complaint(const char *module, const char *format, va_list values) {
    (void)module;
    if (!*complaint)
        vsnprintf(complaint, sizeof complaint, format, values);
}

static vz_status load(void) {
    const vz_routine routines[] = {{"TIFFOpen", &libtiff.open},
                                   {"TIFFClose", &libtiff.close},
                                   {"TIFFSetErrorHandler", &libtiff.on_error},
                                   {"TIFFSetWarningHandler", &libtiff.on_warning},
                                   {"TIFFGetFieldDefaulted", &libtiff.get},
                                   {"TIFFReadDirectory", &libtiff.next_page},
                                   {"TIFFCurrentDirOffset", &libtiff.page_offset},
                                   {"TIFFSetSubDirectory", &libtiff.turn_to},
                                   {"TIFFReadEncodedStrip", &libtiff.read_strip},
                                   {"TIFFReadEncodedTile", &libtiff.read_tile}};
    VZ_TRY(vz_library_load(VZ_TIFF_LIBRARY, routines, VZ_COUNT(routines)));
    libtiff.on_error(keep_complaint);
    libtiff.on_warning(NULL);
    *complaint = '\0';
    return VZ_OK;
}

bool vz_tiff_recognise(const char *path) {
    FILE *file = fopen(path, "rb");
    char head[2] = {0};
    const bool is_read = file && fread(head, 1, sizeof head, file) == sizeof head;
    if (file)
        fclose(file);
    return is_read && head[0] == head[1] && (head[0] == 'I' || head[0] == 'M');
}

static uint32_t long_tag(const vz_tiff *file, uint32_t tag) {
    uint32_t value = 0;
    libtiff.get(file->handle, tag, &value);
    return value;
}

static uint16_t short_tag(const vz_tiff *file, uint32_t tag) {
    uint16_t value = 0;
    libtiff.get(file->handle, tag, &value);
    return value;
}

static vz_status add_page(vz_tiff *file) {
    const int bits = short_tag(file, TIFFTAG_BITSPERSAMPLE),
              kind = short_tag(file, TIFFTAG_SAMPLEFORMAT);
    const vz_tiff_form first = file->form,
                       page = {first.pages + 1, long_tag(file, TIFFTAG_IMAGELENGTH),
                               long_tag(file, TIFFTAG_IMAGEWIDTH), (size_t)bits / 8,
                               kind == SAMPLEFORMAT_INT};
    VZ_REQUIRE(short_tag(file, TIFFTAG_SAMPLESPERPIXEL) == 1 && (bits == 8 || bits == 16) &&
                   kind != SAMPLEFORMAT_IEEEFP,
               "%s: page %lld is not a grey image of 8-bit or 16-bit integers", file->path,
               (long long)first.pages);
    VZ_REQUIRE(first.pages == 0 ||
                   (page.height == first.height && page.width == first.width &&
                    page.sample_bytes == first.sample_bytes && page.is_signed == first.is_signed),
               "%s: page %lld differs from the first in size or depth", file->path,
               (long long)first.pages);
    const double pixels =
        fmax((double)page.pages * (double)page.height * (double)page.width,
             (double)long_tag(file, TIFFTAG_TILEWIDTH) * long_tag(file, TIFFTAG_TILELENGTH));
    VZ_REQUIRE(vz_limits_allow_array(pixels * (double)page.sample_bytes, file->bytes),
               "%s claims %.3g pixels; the limit is %d bytes for each byte of the file", file->path,
               pixels, VZ_MAX_ARRAY_EXPANSION);
    file->form = page;
    vz_buffer_append(&file->offsets, &(uint64_t){libtiff.page_offset(file->handle)},
                     sizeof(uint64_t));
    return VZ_OK;
}

vz_status vz_tiff_open(const char *path, vz_tiff_form *form, vz_tiff **opened) {
    VZ_TRY(load());
    vz_tiff *file = *opened = VZ_NEW(vz_tiff, 1);
    file->path = vz_format("%s", path);
    struct stat facts;
    file->bytes = stat(path, &facts) == 0 ? (double)facts.st_size : 0;
    file->handle = libtiff.open(path, "rm"); // not mapped, which would count as memory in use
    for (bool has_page = file->handle; has_page; has_page = libtiff.next_page(file->handle))
        if (!(long_tag(file, TIFFTAG_SUBFILETYPE) & FILETYPE_REDUCEDIMAGE)) // not a thumbnail
            VZ_TRY(add_page(file));
    VZ_REQUIRE(file->handle && !*complaint, "cannot read %s: %s", path, complaint);
    *form = file->form;
    VZ_REQUIRE(form->pages > 0, "%s holds only thumbnails", path);
    return VZ_OK;
}

void vz_tiff_close(vz_tiff **closing) {
    vz_tiff *file = *closing;
    if (!file)
        return;
    if (file->handle)
        libtiff.close(file->handle);
    vz_buffer_free(&file->offsets);
    vz_buffer_free(&file->piece);
    free(file->path);
    free(file->error);
    free(file);
    *closing = NULL;
}

// A strip is a tile as wide as the page.
static bool read_rows(vz_tiff *file, size_t row, size_t end, char *samples) {
    const size_t width = (size_t)file->form.width, size = file->form.sample_bytes;
    const size_t tile_width = long_tag(file, TIFFTAG_TILEWIDTH),
                 wide = tile_width ? tile_width : width;
    const size_t high =
        tile_width ? long_tag(file, TIFFTAG_TILELENGTH)
                   : VZ_MIN(long_tag(file, TIFFTAG_ROWSPERSTRIP), (size_t)file->form.height);
    if (high == 0 || high > MOST_PIECE_BYTES / (wide * size))
        return false;
    file->piece.size = 0;
    char *piece = vz_buffer_extend(&file->piece, high * wide * size);
    const size_t across = (width + wide - 1) / wide;
    for (size_t n = row / high * across; n < ((end - 1) / high + 1) * across; n++) {
        const size_t top = n / across * high, left = n % across * wide;
        if ((tile_width ? libtiff.read_tile : libtiff.read_strip)(file->handle, (uint32_t)n, piece,
                                                                  (tmsize_t)file->piece.size) < 0)
            return false;
        for (size_t y = VZ_MAX(top, row); y < VZ_MIN(top + high, end); y++)
            memcpy(samples + ((y - row) * width + left) * size, piece + (y - top) * wide * size,
                   VZ_MIN(wide, width - left) * size);
    }
    return true;
}

void vz_tiff_read(vz_tiff *file, int64_t page, int64_t row, int64_t rows, void *samples) {
    const uint64_t *offsets = (const void *)file->offsets.data;
    if (!file->error && !(libtiff.turn_to(file->handle, offsets[page]) &&
                          read_rows(file, (size_t)row, (size_t)(row + rows), samples)))
        file->error = vz_format("cannot read page %lld of %s: %s", (long long)page, file->path,
                                *complaint ? complaint : "its strips or tiles are above 1 GB");
}

vz_status vz_tiff_status(const vz_tiff *file) {
    VZ_REQUIRE(!file->error, "%s", file->error);
    return VZ_OK;
}
