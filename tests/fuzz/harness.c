// libFuzzer's entry to every parser; $VERLITZ_FUZZ_TARGET picks one. An input must be refused with
// a message, or give a sound result. Files go to the current folder.
#include "accel/xrt/xclbin.h"
#include "core/number.h"
#include "core/options.h"
#include "io/gpumd/import.h"
#include "io/matrix/matrix.h"
#include "io/model/eam_file.h"
#include "io/model/exported_file.h"
#include "io/model/model_file.h"
#include "io/model/nequix_file.h"
#include "io/model/pair_table_file.h"
#include "io/model/three_body_file.h"
#include "io/structure/formats.h"
#include "io/structure/xyz.h"
#include "io/text/run_file.h"
#include "io/text/table.h"
#include "io/tiff.h"
#include "io/trajectory/checkpoint.h"
#include "io/trajectory/journal.h"
#include "potential/parameters.h"
#include "structure/composition.h"
#include "system/precision/narrow.h"
#include "tests/fuzz/hdf5_script.h"

#include <fcntl.h>
#include <string.h>
#include <unistd.h>
#include <xxhash.h>

#define PATH "input"

#define EXPECT(condition) ((condition) ? (void)0 : give_up(#condition))

_Noreturn static void give_up(const char *expected) {
    fprintf(stderr, "expected %s; the latest message is: %s\n", expected, vz_error_message());
    abort();
}

typedef struct {
    char *text; // with a zero after its last byte
    size_t size;
} input;

static void save(const char *path, const void *bytes, size_t size) {
    VZ_AUTO(vz_close_descriptor) const int file = open(path, O_WRONLY | O_CREAT, 0600);
    EXPECT(vz_write_at(file, bytes, size, 0) && ftruncate(file, (off_t)size) == 0);
}

static vz_status try_number(input in) {
    char *end, printed[VZ_REAL_TEXT];
    const double expected = strtod(in.text, &end);
    double value;
    vz_parse_integer(in.text, &(int64_t){0});
    vz_parse_bool(in.text, &(bool){false});
    vz_element_find(in.text);
    vz_number_format_parse(in.text, &(vz_number_format){0});
    const bool is_plain = end > in.text && !in.text[strspn(in.text, "0123456789+-.eE")] && !*end;
    const bool is_read = vz_parse_real(in.text, &value);
    EXPECT(!is_plain || (is_read ? value == expected : !isfinite(expected)));
    EXPECT(!is_read || (vz_print_real(value, printed) > 0 && strtod(printed, NULL) == value));
    return VZ_OK;
}

// Gives each value to every kind of option, and to the readers of nested ones.
static void try_values(const vz_node *map) {
    static const vz_option pair_keys[] = {{"epsilon", VZ_OPTION_REAL}, {0}};
    for (size_t c = 0; c < map->count; c++) {
        vz_node *entry = &map->children[c];
        const vz_node alone = {VZ_NODE_MAP, .children = entry, .count = 1};
        vz_reals field;
        for (vz_option_type type = VZ_OPTION_BOOL; type < VZ_OPTION_GROUP; type++) {
            const char *const choices[] = {"nve", "nvt", NULL};
            const vz_option table[] = {{entry->key, type, .longest = 3, .choices = choices}, {0}};
            if (vz_options_parse(table, &alone, &field) == VZ_OK && type == VZ_OPTION_DURATION) {
                double seconds;
                memcpy(&seconds, &field, sizeof seconds);
                EXPECT(seconds >= 0 && isfinite(seconds));
            }
        }
        vz_options_parse(pair_keys, &alone, &field);
        vz_composition_parse(entry, &(vz_composition){0});
        vz_element_values_parse(entry, VZ_POSITIVE, 0, (vz_element_values){0});
        vz_given_pairs pairs = {0};
        vz_given_pairs_parse(entry, pair_keys, &pairs);
        free(pairs.pairs);
    }
}

// Studies store their settings as printed, and read them again.
static vz_status try_run_file(input in) {
    save(PATH, in.text, in.size);
    VZ_AUTO(vz_node_free) vz_node settings = {VZ_NODE_MAP};
    VZ_AUTO(vz_node_free) vz_node reread = {VZ_NODE_MAP};
    VZ_AUTO(vz_buffer_free) vz_buffer first = {0};
    VZ_AUTO(vz_buffer_free) vz_buffer second = {0};
    VZ_TRY(vz_run_file_read(PATH, &settings));
    try_values(&settings);
    vz_node_print(&settings, &first);
    if (first.size > 1000) // YAML limits the length of a key, with its escapes
        return VZ_OK;
    save(PATH, first.data, first.size);
    EXPECT(vz_run_file_read(PATH, &reread) == VZ_OK);
    vz_node_print(&reread, &second);
    EXPECT(strcmp(first.data, second.data) == 0);
    return VZ_OK;
}

static vz_status try_arguments(input in) {
    VZ_AUTO(vz_node_free) vz_node settings = {VZ_NODE_MAP};
    for (const char *argument; (argument = strsep(&in.text, "\n")) && strchr(argument, '=');)
        VZ_TRY(vz_run_file_override(argument, &settings));
    try_values(&settings);
    return VZ_OK;
}

static void expect_round_trip(const vz_structure *frame) {
    vz_text_output output = {VZ_COMM_SELF, .descriptor = -1}; // small frames stay in its buffer
    vz_xyz_write(&output, frame, NULL, NULL);
    vz_buffer_append(&output.pending, "", 1);
    VZ_AUTO(vz_text_close) vz_text text = vz_text_of("copy", output.pending.data);
    vz_buffer_free(&output.pending);
    VZ_AUTO(vz_structure_free) vz_structure copy = {0};
    EXPECT(vz_xyz_read(VZ_COMM_SELF, &text, &(vz_structure_hints){0}, &copy, &(bool){0}) == VZ_OK);
    EXPECT(vz_structure_fingerprint(VZ_COMM_SELF, frame) ==
               vz_structure_fingerprint(VZ_COMM_SELF, &copy) ||
           vz_cell_volume(&frame->cell) == 0); // a cell of negative zeros is not written
    if (frame->count == 1)
        vz_cell_lattice(&frame->cell);
}

// A writer may refuse a frame, but must not stumble over it.
static void try_writers(const vz_structure *frame) {
    for (vz_structure_format format = 0; format < VZ_FORMAT_XYZ; format++) {
        if (!vz_structure_formats[format].write)
            continue;
        VZ_AUTO_FREE vz_structure_writer *writer = VZ_NEW(vz_structure_writer, 1);
        writer->output = vz_text_output_in_memory();
        vz_structure_formats[format].write(writer, frame, NULL);
        vz_buffer_free(&writer->output.pending);
        vz_buffer_free(&writer->remarks);
    }
}

static vz_status read_frames(const vz_structure_hints *hints) {
    VZ_AUTO(vz_structure_file_close) vz_structure_file file = {0};
    VZ_TRY(vz_structure_file_open(VZ_COMM_SELF, PATH, hints, &file));
    for (bool found = true; found;) {
        VZ_AUTO(vz_structure_free) vz_structure frame = {0};
        vz_frame_details details = {0};
        if (hints->labels)
            vz_labels_clear(hints->labels);
        const vz_status status = vz_structure_file_next(&file, &frame, &details, &found);
        free(details.forces);
        VZ_TRY(status);
        if (found) {
            expect_round_trip(&frame);
            try_writers(&frame);
        }
    }
    return VZ_OK;
}

static vz_status try_structure(input in) {
    save(PATH, in.text, in.size);
    const vz_structure_hints plain = {.units = VZ_UNITS_UNKNOWN, .custom = VZ_ALL_CUSTOM_DATA},
                             told = {2, {79, 29}, .units = VZ_UNITS_UNKNOWN};
    return read_frames(in.size % 4 ? &plain : &told);
}

static vz_status try_training_frames(input in) {
    save(PATH, in.text, in.size);
    VZ_AUTO(vz_labels_clear)
    vz_labels labels = {.response = (vz_label_kind)(VZ_LABEL_DIPOLE + in.size / 3 % 3)};
    vz_column_request request = {"forces", (int)(in.size % 3) - 1};
    const vz_status status =
        read_frames(&(vz_structure_hints){.labels = &labels, .request = &request});
    free(request.values);
    EXPECT(vz_xyz_cut(VZ_COMM_SELF, PATH, 5) == VZ_OK);
    return status;
}

// model.xyz and the file "potential" may follow the script, each after a '|'. No text may spoil the
// run file's syntax, unless it is a file's name that is not UTF-8.
static vz_status try_gpumd(input in) {
    static const char *const paths[] = {PATH, "model.xyz", "potential"};
    bool is_ascii = true;
    for (size_t b = 0; b < in.size; b++)
        is_ascii &= (unsigned char)in.text[b] < 0x80;
    // The translation opens the files that it names, so all must lie in this folder.
    VZ_REQUIRE(!strchr(in.text, '/'), "a path");
    for (size_t p = 0; p < VZ_COUNT(paths); p++) {
        const char *content = strsep(&in.text, "|");
        unlink(paths[p]);
        if (content)
            save(paths[p], content, strlen(content));
    }
    VZ_AUTO(vz_gpumd_import_free) vz_gpumd_import result = {0};
    VZ_TRY(vz_gpumd_translate(PATH, "run.yaml", &result));
    VZ_AUTO(vz_node_free) vz_node keys = {0};
    const vz_status status = vz_run_file_parse(result.text.data, &keys);
    EXPECT(status == VZ_OK ? keys.kind == VZ_NODE_MAP : !is_ascii);
    return status;
}

static vz_status try_eam(input in) {
    VZ_AUTO(vz_text_close) vz_text text = vz_text_of(PATH, in.text);
    VZ_AUTO(vz_eam_file_free) vz_eam_file file = {0};
    VZ_TRY(vz_eam_file_read(&text, &file));
    const int last = file.species.count - 1;
    EXPECT((const char *)(vz_eam_pair_table(&file, last, last) + file.r.points) ==
           file.numbers.data + file.numbers.size);
    if (file.form == VZ_FUNCFL) {
        vz_eam_file joined = vz_eam_file_join(&file, 1);
        vz_eam_file_free(&joined);
    }
    return VZ_OK;
}

static vz_status try_pair_table(input in) {
    VZ_AUTO(vz_text_close) vz_text text = vz_text_of(PATH, in.text);
    VZ_AUTO(vz_pair_table_file_free) vz_pair_table_file file = {0};
    vz_pair_table_file_recognise(in.text);
    VZ_TRY(vz_pair_table_file_read(&text, &file));
    for (const vz_pair_table *table = file.tables; table < file.tables + file.count; table++)
        EXPECT(table == vz_pair_table_find(&file, table->keyword) &&
               table->points[1].r > table->points[0].r);
    return VZ_OK;
}

static vz_status try_three_body(input in) {
    VZ_AUTO(vz_text_close) vz_text text = vz_text_of(PATH, in.text);
    VZ_AUTO(vz_three_body_file_free) vz_three_body_file file = {0};
    VZ_TRY(vz_three_body_file_read(&text, &file));
    const vz_three_body_entry *first = (const void *)file.entries.data;
    EXPECT(first == vz_three_body_file_find(&file, (int)first->species[0], (int)first->species[1],
                                            (int)first->species[2]));
    return VZ_OK;
}

static vz_status read_model(vz_model *model) {
    VZ_AUTO(vz_text_close) vz_text text = {0};
    vz_model_free(model);
    const char *head;
    VZ_TRY(vz_text_open(PATH, &text));
    VZ_TRY(vz_text_peek(&text, &head));
    VZ_REQUIRE(vz_model_file_recognise(head), "no model");
    return vz_model_file_read(&text, model);
}

// A range file may follow the model after a '|', with a '?' for the model's fingerprint.
static vz_status try_model(input in) {
    const char *model_text = strsep(&in.text, "|"), *range_head = strsep(&in.text, "?");
    save(PATH, model_text, strlen(model_text));
    unlink(PATH VZ_RANGE_ENDING);
    VZ_AUTO(vz_model_free) vz_model model = {0};
    VZ_TRY(read_model(&model));
    if (in.text) {
        VZ_AUTO_FREE char *range =
            vz_format("%s%llx%s", range_head, (unsigned long long)model.fingerprint, in.text);
        save(PATH VZ_RANGE_ENDING, range, strlen(range));
        VZ_TRY(read_model(&model));
    }
    VZ_AUTO(vz_buffer_free) vz_buffer printed = {0};
    vz_model_file_print(&model, &printed);
    VZ_AUTO(vz_text_close) vz_text copy = vz_text_of("copy", printed.data);
    VZ_AUTO(vz_model_free) vz_model reread = {0};
    EXPECT(vz_model_file_read(&copy, &reread) == VZ_OK);
    return VZ_OK;
}

static void expect_image(const vz_matrix *matrix, uint32_t row, int64_t entry) {
    const int64_t *bounds = matrix->starts + matrix->columns[entry];
    int64_t image = bounds[0];
    while (image < bounds[1] && matrix->columns[image] != row)
        image++;
    EXPECT(image < bounds[1]);
    const double *a = matrix->values + (entry << matrix->is_complex),
                 *b = matrix->values + (image << matrix->is_complex);
    EXPECT(a[0] == b[0] && (!matrix->is_complex || a[1] == -b[1]));
}

static vz_status read_matrix(void) {
    VZ_AUTO(vz_matrix_free) vz_matrix matrix = {0};
    VZ_TRY(vz_matrix_read(VZ_COMM_SELF, PATH, &matrix));
    for (uint32_t row = 0; row < matrix.count; row++)
        for (int64_t e = matrix.starts[row]; e < matrix.starts[row + 1]; e++) {
            EXPECT(matrix.columns[e] < matrix.rows);
            EXPECT(e == matrix.starts[row] || matrix.columns[e - 1] < matrix.columns[e]);
            expect_image(&matrix, row, e);
        }
    return VZ_OK;
}

// The fingerprint reads each array to the end that its shape claims.
static vz_status try_message_passing(input in, bool is_exported) {
    save(PATH, in.text, in.size);
    VZ_AUTO(vz_text_close) vz_text text = {0};
    VZ_AUTO(vz_equivariant_model_free) vz_equivariant_model model = {0};
    VZ_TRY(vz_text_open(PATH, &text));
    VZ_TRY(is_exported ? vz_exported_file_read(&text, &model, &(vz_self_check){0})
                       : vz_nequix_file_read(&text, &model));
    EXPECT(vz_equivariant_model_fingerprint(&model) != 0);
    return VZ_OK;
}

static vz_status try_nequix(input in) {
    return try_message_passing(in, false);
}

static vz_status try_exported(input in) {
    return try_message_passing(in, true);
}

static vz_status try_matrix_market(input in) {
    save(PATH, in.text, in.size);
    return read_matrix();
}

static vz_status try_table(input in) {
    const char *path = in.text[strspn(in.text, " ")] == '#' ? PATH : PATH ".csv";
    save(path, in.text, in.size);
    VZ_AUTO(vz_table_free) vz_table table = {0};
    vz_table_recognise(path);
    return vz_table_load(path, &table);
}

static vz_status try_csr(input in) {
    return write_hdf5_script(in.text, PATH) ? read_matrix() : VZ_OK;
}

static vz_status try_h5md(input in) {
    const vz_structure_hints plain = {.units = VZ_UNITS_UNKNOWN}, told = {2, {79, 29}};
    return write_hdf5_script(in.text, PATH) ? read_frames(in.size % 4 ? &plain : &told) : VZ_OK;
}

static vz_status try_checkpoint(input in) {
    VZ_AUTO(vz_checkpoint_free) vz_checkpoint checkpoint = {0};
    VZ_AUTO(vz_structure_free) vz_structure structure = {0};
    return write_hdf5_script(in.text, PATH)
               ? vz_checkpoint_read(VZ_COMM_SELF, PATH, &checkpoint, &structure)
               : VZ_OK;
}

// The input lacks the checksum, which no mutation would find.
static vz_status try_journal(input in) {
    VZ_AUTO(vz_buffer_free) vz_buffer journal = {0};
    vz_buffer_append(&journal, &(uint64_t){XXH3_64bits(in.text, in.size)}, sizeof(uint64_t));
    vz_buffer_append(&journal, in.text, in.size);
    save(PATH ".journal", journal.data, journal.size);
    save(PATH, (char[256]){0}, 256);
    vz_journal_roll_back(VZ_COMM_SELF, PATH, 1); // which fails if the file cannot be so long
    return VZ_OK;
}

static vz_status try_tiff(input in) {
    save(PATH, in.text, in.size);
    VZ_AUTO(vz_tiff_close) vz_tiff *file = NULL;
    vz_tiff_form form;
    VZ_TRY(vz_tiff_open(PATH, &form, &file));
    VZ_AUTO_FREE void *samples = vz_alloc((size_t)(form.height * form.width), form.sample_bytes);
    vz_tiff_read(file, form.pages - 1, form.height / 2, form.height - form.height / 2, samples);
    return vz_tiff_status(file);
}

const vz_kernel_source vz_kernel_sources[] = {{"gupta", "0"}, {0}};

static vz_status try_xclbin(input in) {
    save(PATH, in.text, in.size);
    VZ_AUTO(vz_xclbin_close) vz_xclbin xclbin = {0};
    return vz_xclbin_open(PATH, &xclbin, &(vz_design){0});
}

static vz_status try_manifest(input in) {
    return vz_design_read(in.text, in.size, &(vz_design){0});
}

static const struct {
    const char *name;
    vz_status (*try)(input in);
} targets[] = {{"number", try_number},
               {"run_file", try_run_file},
               {"arguments", try_arguments},
               {"xyz", try_structure},
               {"lammps", try_structure},
               {"dump", try_structure},
               {"poscar", try_structure},
               {"outcar", try_structure},
               {"cif", try_structure},
               {"training", try_training_frames},
               {"gpumd", try_gpumd},
               {"eam", try_eam},
               {"pair_table", try_pair_table},
               {"three_body", try_three_body},
               {"model", try_model},
               {"nequix", try_nequix},
               {"exported", try_exported},
               {"matrix_market", try_matrix_market},
               {"table", try_table},
               {"csr", try_csr},
               {"h5md", try_h5md},
               {"checkpoint", try_checkpoint},
               {"journal", try_journal},
               {"tiff", try_tiff},
               {"xclbin", try_xclbin},
               {"manifest", try_manifest}};

// NOLINTBEGIN(*-reserved-identifier): the linker's and libFuzzer's names
long __real_sysconf(int name), __wrap_sysconf(int name);
int __wrap_fsync(int file), LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size);

// On a machine of 8 MB, sound but large matrices are refused.
long __wrap_sysconf(int name) {
    return name == _SC_PHYS_PAGES ? 2048 : __real_sysconf(name);
}

int __wrap_fsync(int file) {
    return file < 0 ? -1 : 0;
}
// NOLINTEND(*-reserved-identifier)

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size) {
    const char *name = getenv("VERLITZ_FUZZ_TARGET");
    size_t t = 0;
    while (name && t < VZ_COUNT(targets) && strcmp(name, targets[t].name) != 0)
        t++;
    EXPECT(name && t < VZ_COUNT(targets));
    VZ_AUTO_FREE char *text = memcpy(vz_alloc(size + 1, 1), bytes, size);
    vz_error_set("%s", "");
    const vz_status status = targets[t].try((input){text, size});
    EXPECT(status == VZ_OK || (status == VZ_BAD_INPUT && *vz_error_message()));
    return 0;
}
