#include "io/structure/frame_data.h"

#include "core/number.h"
#include "io/structure/custom_data.h"
#include "io/structure/writer.h"

#include <math.h>
#include <stdio.h>
#include <string.h>
#include <strings.h>

enum { WIDEST_PAIR = 9 };

static void give_forces(vz_labels *labels, size_t atoms, const double *rows, size_t stride) {
    VZ_RESIZE(labels->found.forces, 3 * atoms);
    for (size_t i = 0; i < atoms; i++)
        memcpy(labels->found.forces + 3 * i, rows + i * stride, sizeof(double[3]));
}

static void give_requested(vz_column_request *request, int width, size_t atoms, const double *rows,
                           size_t stride) {
    request->width = width;
    VZ_RESIZE(request->values, atoms + 1);
    for (size_t i = 0; i < atoms; i++) {
        const double *row = rows + i * stride;
        request->values[i] = row[VZ_MAX(request->word, 0)];
        for (int k = 1; k < width && request->word < 0; k++)
            request->values[i] = hypot(request->values[i], row[k]);
    }
}

void vz_frame_give_columns(const vz_structure_hints *hints, vz_structure *frame,
                           const vz_frame_column *columns, size_t count, const double *rows,
                           size_t stride) {
    vz_column_request *request = hints->request;
    if (request) {
        request->width = 0;
        request->time = (double)NAN;
    }
    VZ_AUTO_FREE bool *is_kept = VZ_NEW(bool, count);
    for (size_t c = 0; c < count; c++) {
        const vz_frame_column *column = &columns[c];
        const double *first = frame->count ? rows + column->start : NULL;
        if (hints->labels && !column->is_integer)
            vz_labels_see(hints->labels, column->name);
        if (hints->labels && column->width == 3 &&
            vz_labels_take(hints->labels, VZ_LABEL_FORCES, column->name))
            give_forces(hints->labels, frame->count, first, stride);
        if (request && request->column && strcasecmp(request->column, column->name) == 0 &&
            request->word < column->width)
            give_requested(request, column->width, frame->count, first, stride);
        is_kept[c] = hints->custom == VZ_ALL_CUSTOM_DATA ||
                     (hints->custom == VZ_LASTING_CUSTOM_DATA && !column->is_stale &&
                      !vz_custom_is_result(column->name, true, !column->is_integer));
        if (is_kept[c])
            vz_buffer_print(&frame->custom.properties, ":%s:%c:%d", column->name,
                            column->is_integer ? 'I' : 'R', column->width);
    }
    for (size_t i = 0; i < frame->count && frame->custom.properties.size > 0; i++) {
        for (size_t c = 0; c < count; c++)
            if (is_kept[c])
                vz_append_reals(&frame->custom.rows, rows + i * stride + columns[c].start,
                                columns[c].width);
        vz_buffer_append(&frame->custom.rows, "", 1);
    }
}

vz_status vz_frame_give_pair(const vz_structure_hints *hints, vz_structure *frame, const char *key,
                             const double *values, int count) {
    if (hints->request && strcmp(key, "time") == 0)
        hints->request->time = *values;
    if (!hints->labels && hints->custom != VZ_ALL_CUSTOM_DATA)
        return VZ_OK;
    VZ_AUTO(vz_buffer_free) vz_buffer text = {0};
    vz_append_reals(&text, values, count);
    if (hints->custom == VZ_ALL_CUSTOM_DATA)
        vz_buffer_print(&frame->custom.pairs, count > 1 ? " %s=\"%s\"" : " %s=%s", key,
                        text.data + 1);
    return hints->labels ? vz_labels_parse(hints->labels, key, text.data + 1) : VZ_OK;
}

bool vz_frame_find_pair(const vz_structure *frame, const char *key, double *values, int count) {
    const vz_buffer *pairs = &frame->custom.pairs;
    VZ_AUTO_FREE char *opening = vz_format(" %s=", key);
    const char *at = pairs->size > 0 ? strcasestr(pairs->data, opening) : NULL;
    double found[WIDEST_PAIR];
    at = at ? at + strlen(opening) : NULL;
    for (int n = 0; n < count && at; n++)
        at = vz_scan_real(at + strspn(at, "\" "), pairs->data + pairs->size, &found[n]);
    if (at)
        memcpy(values, found, (size_t)count * sizeof *found);
    return at;
}

bool vz_frame_next_column(const vz_structure *frame, size_t *cursor, vz_frame_column *column,
                          char *type) {
    const vz_buffer *properties = &frame->custom.properties;
    if (*cursor >= properties->size)
        return false;
    const char *name = properties->data + *cursor + 1, *colon = strchrnul(name, ':');
    if (strlen(colon) < strlen(":R:1"))
        return false;
    char *end;
    *column = (vz_frame_column){.start = column->start + column->width,
                                .width = (int)strtol(colon + 3, &end, 10)};
    snprintf(column->name, sizeof column->name, "%.*s", (int)(colon - name), name);
    *type = colon[1];
    *cursor = (size_t)(end - properties->data);
    return true;
}

const char *vz_frame_skip_words(const char *row, int count) {
    for (; count > 0 && *row; count--)
        row = strchrnul(row + 1, ' ');
    return row;
}

double *vz_frame_find_column(const vz_structure *frame, const char *name, int width) {
    vz_frame_column column = {0};
    char type = 0;
    for (size_t cursor = 0; strcasecmp(column.name, name) != 0;)
        if (!vz_frame_next_column(frame, &cursor, &column, &type))
            return NULL;
    if (column.width != width || !strchr("RI", type))
        return NULL;
    double *values = VZ_NEW(double, frame->count *(size_t)width), *value = values;
    const char *row = frame->custom.rows.data;
    for (size_t i = 0; i < frame->count; i++, row += strlen(row) + 1) {
        row = vz_frame_skip_words(row, column.start);
        for (int k = 0; k < width; k++, value++) {
            const char *end = vz_frame_skip_words(row, 1);
            char word[2 * VZ_REAL_TEXT] = "";
            memcpy(word, row, VZ_MIN((size_t)(end - row), sizeof word - 1));
            if (!vz_parse_real(word, value))
                *value = (double)NAN;
            row = end;
        }
    }
    return values;
}
