// The custom columns of merged parts. Columns of one name become one, of the greatest width and
// of a type that holds them all. An atom whose part lacks a value gets 0, F or "-".
#include "structure/edits/merge.h"

#include "io/structure/xyz_header.h"

#include <string.h>

typedef struct {
    const char *name;
    char type;
    int width;
    int start; // its first word in a row
} column;

typedef struct {
    char *names; // which the columns point into
    column *columns;
    int count, words;
} layout;

static void free_layout(layout *of) {
    free(of->names);
    free(of->columns);
}

static void add_column(layout *to, column added) {
    added.start = to->words;
    to->words += added.width;
    VZ_RESERVE(to->columns, to->count + 1)[to->count] = added;
    to->count++;
}

static layout layout_of(const vz_structure *part) {
    const vz_buffer *properties = &part->custom.properties;
    layout found = {properties->size ? vz_format("%s", properties->data + 1) : NULL};
    for (char *rest = found.names; rest;) {
        const char *name = strsep(&rest, ":"), *type = strsep(&rest, ":"),
                   *width = strsep(&rest, ":");
        if (!width || atoi(width) < 1 || atoi(width) > VZ_MAX_XYZ_WORDS - found.words)
            break; // only a damaged trajectory has such a column
        add_column(&found, (column){name, *type, atoi(width)});
    }
    return found;
}

static column *find_column(const layout *in, const char *name) {
    for (column *each = in->columns; each < in->columns + in->count; each++)
        if (strcmp(each->name, name) == 0)
            return each;
    return NULL;
}

static void include_columns(const layout *part, layout *all) {
    for (column *each = part->columns; each < part->columns + part->count; each++) {
        column *known = find_column(all, each->name);
        if (!known) {
            add_column(all, *each);
            continue;
        }
        known->width = VZ_MAX(known->width, each->width);
        if (known->type != each->type)
            known->type = strchr("RI", known->type) && strchr("RI", each->type) ? 'R' : 'S';
    }
}

// Appends an atom's row in the layout `all`. Changes `row`, which is in the layout `own`.
static void append_row(char *row, const layout *own, const layout *all, vz_buffer *rows) {
    VZ_AUTO_FREE char **words = VZ_NEW(char *, own->words);
    const int found = row ? VZ_MIN(vz_text_split(row, words, own->words), own->words) : 0;
    for (column *each = all->columns; each < all->columns + all->count; each++) {
        const column *given = find_column(own, each->name);
        const char *filler = each->type == 'S' ? "-" : each->type == 'L' ? "F" : "0";
        for (int k = 0; k < each->width; k++) {
            const bool has_word = given && k < given->width && given->start + k < found;
            vz_buffer_print(rows, " %s", has_word ? words[given->start + k] : filler);
        }
    }
    vz_buffer_append(rows, "", 1);
}

// Sends a part's rows to the ranks that hold its atoms in the whole, where their ids begin at
// `start`. They arrive in order of id.
static void send_rows(vz_comm comm, const vz_structure *part, const layout *own, const layout *all,
                      int64_t start, vz_structure *whole) {
    VZ_AUTO(vz_custom_free) vz_custom_data custom = vz_custom_copy(&part->custom);
    VZ_AUTO_FREE int64_t *row_starts = vz_custom_row_starts(part);
    VZ_AUTO(vz_buffer_free) vz_buffer rows = {0};
    VZ_AUTO_FREE int *sent = VZ_NEW(int, comm.size);
    VZ_AUTO_FREE int *received = VZ_NEW(int, comm.size);
    for (size_t i = 0; i < part->count; i++) {
        const size_t before = rows.size;
        append_row(row_starts ? custom.rows.data + row_starts[i] : NULL, own, all, &rows);
        sent[vz_slice_owner(whole->total, start + part->atoms[i].id, comm.size)] +=
            (int)(rows.size - before);
    }
    VZ_AUTO_FREE char *arrived = vz_comm_exchange(comm, rows.data, 1, sent, received);
    size_t size = 0;
    for (int r = 0; r < comm.size; r++)
        size += (size_t)received[r];
    if (size > 0)
        vz_buffer_append(&whole->custom.rows, arrived, size);
}

void vz_merge_columns(vz_comm comm, const vz_structure *parts, size_t count, const int64_t *starts,
                      vz_structure *whole) {
    VZ_AUTO_FREE layout *layouts = VZ_NEW(layout, count);
    VZ_AUTO(free_layout) layout all = {0};
    for (size_t p = 0; p < count; p++) {
        layouts[p] = layout_of(&parts[p]);
        include_columns(&layouts[p], &all);
    }
    for (const column *each = all.columns; each < all.columns + all.count; each++)
        vz_buffer_print(&whole->custom.properties, ":%s:%c:%d", each->name, each->type,
                        each->width);
    for (size_t p = 0; p < count && all.count > 0; p++)
        send_rows(comm, &parts[p], &layouts[p], &all, starts[p], whole);
    for (size_t p = 0; p < count; p++)
        free_layout(&layouts[p]);
}
