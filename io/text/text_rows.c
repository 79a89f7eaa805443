#include "io/text/text_rows.h"

#include "core/atoms.h"

enum { LEAST_ROWS = 20000, USUAL_LINE = 64 }; // the latter in bytes

typedef struct {
    int64_t row, offset, lines_before;
} vz_text_place;

// Appends the rows that begin in bytes `from` … `to` − 1, counted from there. `*lines` counts all
// lines.
static vz_status scan(vz_text *text, int64_t from, int64_t to, vz_buffer *places, int64_t *lines) {
    char *line;
    VZ_TRY(vz_text_seek(text, from - 1, 0));
    VZ_TRY(vz_text_line(text, &line)); // the end of the line before
    for (int64_t row = 0, offset; line && (offset = vz_text_offset(text)) < to; *lines += !!line) {
        VZ_TRY(vz_text_line(text, &line));
        if (line && vz_text_word(&line))
            vz_buffer_append(places, &(vz_text_place){row++, offset, *lines},
                             sizeof(vz_text_place));
    }
    return VZ_OK;
}

// Sends each rank the place of its first row, if that is among these.
static void tell_owners(vz_comm comm, int64_t total, const vz_text_place *places, size_t count,
                        vz_text_place *own) {
    VZ_AUTO(vz_buffer_free) vz_buffer firsts = {0};
    VZ_AUTO(vz_buffer_free) vz_buffer owners = {0};
    for (const vz_text_place *place = places; place < places + count; place++) {
        const int owner = vz_slice_owner(total, place->row, comm.size);
        if (place->row == vz_slice_start(total, owner, comm.size)) {
            vz_buffer_append(&firsts, place, sizeof *place);
            vz_buffer_append(&owners, &owner, sizeof owner);
        }
    }
    size_t told = firsts.size / sizeof *own;
    VZ_AUTO_FREE vz_text_place *mine =
        vz_comm_route(comm, firsts.data, sizeof *own, (const void *)owners.data, &told);
    if (told)
        *own = *mine;
}

// Searches `size` bytes from `next`, and moves that past them. False at the file's end.
static bool search_window(vz_comm comm, vz_text *text, int64_t total, int64_t size,
                          vz_text_place *next, vz_text_place *own, vz_text_place *last) {
    const vz_structure share = vz_structure_slice(size, comm.rank, comm.size);
    const int64_t from = next->offset + share.first;
    VZ_AUTO(vz_buffer_free) vz_buffer found = {0};
    vz_buffer_extend(&found, 0);
    int64_t lines = 0;
    if (vz_comm_any(comm, scan(text, from, from + (int64_t)share.count, &found, &lines) != VZ_OK)) {
        *own = *last = (vz_text_place){0};
        return false;
    }
    vz_text_place *places = (void *)found.data;
    const int64_t rows = (int64_t)(found.size / sizeof *places);
    const int64_t first_row = next->row + vz_comm_offset(comm, rows);
    const int64_t first_line = next->lines_before + vz_comm_offset(comm, lines);
    const size_t count = (size_t)VZ_MAX(VZ_MIN(rows, total - first_row), 0);
    for (size_t p = 0; p < count; p++) {
        places[p].row += first_row;
        places[p].lines_before += first_line;
    }
    tell_owners(comm, total, places, count, own);
    if (count > 0)
        *last = places[count - 1];
    int64_t latest[] = {last->row, last->offset, last->lines_before}, sums[] = {rows, lines};
    vz_comm_reduce_integers(comm, VZ_GREATEST, latest, 3);
    vz_comm_reduce_integers(comm, VZ_SUM, sums, 2);
    *last = (vz_text_place){latest[0], latest[1], latest[2]};
    *next = (vz_text_place){next->row + sums[0], next->offset + size, next->lines_before + sums[1]};
    return sums[1] > 0;
}

// Finds, among the next `total` rows, the first of this rank's even slice and the last. A file that
// ends early gives its last row instead. Both are row 0 if the file is short or compressed, or has
// a fault that reading on will report. The text stays where it was.
static vz_status find_rows(vz_comm comm, vz_text *text, int64_t total, vz_text_place *own,
                           vz_text_place *last) {
    *own = *last = (vz_text_place){0};
    if (comm.size == 1 || total < LEAST_ROWS || !vz_text_is_seekable(text))
        return VZ_OK;
    const vz_text_place start = {0, vz_text_offset(text), text->line_number};
    vz_text_place next = start;
    for (int64_t size = USUAL_LINE * total;
         next.row < total && search_window(comm, text, total, size, &next, own, last);)
        size = next.row < total / 2 ? 2 * size : size;
    if (vz_slice_start(total, comm.rank, comm.size) > last->row)
        *own = *last;
    return vz_text_seek(text, start.offset, start.lines_before);
}

static vz_status walk_rows(vz_comm comm, vz_text *text, int64_t total, vz_row_reader read,
                           void *context) {
    const int64_t first = vz_slice_start(total, comm.rank, comm.size),
                  end = read ? vz_slice_start(total, comm.rank + 1, comm.size) : 0;
    vz_text_place own, last;
    VZ_TRY(find_rows(comm, text, total, &own, &last));
    for (int64_t row = 0; row < total; row++) {
        const vz_text_place *ahead = row < end ? &own : &last;
        if (ahead->row > row) {
            row = ahead->row;
            VZ_TRY(vz_text_seek(text, ahead->offset, ahead->lines_before));
        }
        char *line;
        VZ_TRY(vz_text_filled_line(text, &line));
        VZ_TEXT_REQUIRE(text, line, "the file ends after %lld of the frame's %lld atoms",
                        (long long)row, (long long)total);
        if (read && row >= first && row < end)
            VZ_TRY(read(context, line));
    }
    return VZ_OK;
}

vz_status vz_text_read_rows(vz_comm comm, vz_text *text, int64_t total, vz_row_reader read,
                            void *context) {
    const vz_status status = walk_rows(comm, text, total, read, context);
    return read ? vz_text_agree(comm, text, status) : status; // else all ranks saw the same
}

vz_status vz_text_agree(vz_comm comm, const vz_text *text, vz_status status) {
    const int64_t line = status == VZ_OK ? INT64_MAX : text->line_number;
    const int64_t earliest = vz_comm_reduce_integer(comm, VZ_LEAST, line);
    return earliest == INT64_MAX ? VZ_OK : vz_comm_agree(comm, line == earliest ? status : VZ_OK);
}
