#include "io/structure/cif/cif.h"

#include "io/structure/cif/syntax.h"
#include "io/structure/cif/unit_cell.h"
#include "io/text/text_head.h"

#include <ctype.h>
#include <stdio.h>
#include <string.h>

#define FULL 0.005           // an occupancy this close to 1 is full
#define DEUTERIUM 2.01410178 // u

// Every rank keeps this many sites, since symmetry may follow. Any more are shared out in turns.
enum { MOST_SYMMETRIC_SITES = 5000, TURN = 256, MOST_OPERATIONS = 384, LABEL = 32 };

typedef enum {
    LENGTH,
    ANGLE = LENGTH + 3,
    OPERATION = ANGLE + 3,
    HALL_SYMBOL,
    GROUP_NAME,
    GROUP_NUMBER,
    GROUP_SETTING,
    OTHER_SYMMETRY,
    FRACTION, // this and the rest belong to a site
    CARTESIAN = FRACTION + 3,
    OCCUPANCY = CARTESIAN + 3,
    CHARGE,
    SITE_LABEL,
    SITE_SYMBOL,
    SITE_FLAG,
    ITEMS
} item_kind;

static const struct {
    const char *name;
    int item;
} items[] = {{"_cell_length_a", LENGTH},
             {"_cell_length_b", LENGTH + 1},
             {"_cell_length_c", LENGTH + 2},
             {"_cell_angle_alpha", ANGLE},
             {"_cell_angle_beta", ANGLE + 1},
             {"_cell_angle_gamma", ANGLE + 2},
             {"_space_group_symop_operation_xyz", OPERATION},
             {"_symmetry_equiv_pos_as_xyz", OPERATION},
             {"_space_group_name_hall", HALL_SYMBOL},
             {"_symmetry_space_group_name_hall", HALL_SYMBOL},
             {"_space_group_name_h-m_alt", GROUP_NAME},
             {"_space_group_name_h-m", GROUP_NAME},
             {"_symmetry_space_group_name_h-m", GROUP_NAME},
             {"_space_group_it_number", GROUP_NUMBER},
             {"_symmetry_int_tables_number", GROUP_NUMBER},
             {"_space_group_it_coordinate_system_code", GROUP_SETTING},
             {"_symmetry_space_group_setting", GROUP_SETTING},
             {"_space_group_symop_magn_operation_xyz", OTHER_SYMMETRY},
             {"_space_group_symop_ssg_operation_algebraic", OTHER_SYMMETRY},
             {"_atom_site_fract_x", FRACTION},
             {"_atom_site_fract_y", FRACTION + 1},
             {"_atom_site_fract_z", FRACTION + 2},
             {"_atom_site_cartn_x", CARTESIAN},
             {"_atom_site_cartn_y", CARTESIAN + 1},
             {"_atom_site_cartn_z", CARTESIAN + 2},
             {"_atom_site_occupancy", OCCUPANCY},
             {"_atom_site_charge", CHARGE},
             {"_atom_site_label", SITE_LABEL},
             {"_atom_site_type_symbol", SITE_SYMBOL},
             {"_atom_site_calc_flag", SITE_FLAG}};

typedef struct {
    vz_comm comm;
    vz_text *text;
    bool keeps;
    double numbers[ITEMS]; // of the block and of the current site; NaN if not given
    char label[LABEL], symbol[LABEL];
    bool is_dummy;
    int64_t site_line; // 0 unless a site has begun
    vz_cif_group group;
    vz_buffer operations, sites;
    int64_t site_count, cartesian_sites;
    bool has_sites, has_charges, has_masses;
} block;

static void free_block(block *in) {
    vz_buffer_free(&in->operations);
    vz_buffer_free(&in->sites);
}

// XYZ starts with a number.
bool vz_cif_recognise(const char *head) {
    vz_head_line line = vz_head_next_filled(&head);
    if (line.numbers > 0)
        return false;
    while (line.exists && !vz_starts_with(line.text, "data_"))
        line = vz_head_next_filled(&head);
    return line.exists;
}

static int find_item(const char *name) {
    for (size_t n = 0; n < VZ_COUNT(items); n++)
        if (strcmp(name, items[n].name) == 0)
            return items[n].item;
    return -1;
}

static const char *name_of(int item) {
    size_t n = 0;
    while (items[n].item != item)
        n++;
    return items[n].name;
}

static vz_status add_operation(block *in, const char *value) {
    vz_cif_operation operation;
    VZ_TEXT_REQUIRE(in->text, vz_cif_operation_parse(value, &operation),
                    "'%.60s' is not a symmetry operation such as '-y, x-y, z+1/3'", value);
    VZ_TEXT_REQUIRE(in->text, in->operations.size < MOST_OPERATIONS * sizeof operation,
                    "there are more than the limit of %d symmetry operations", MOST_OPERATIONS);
    vz_buffer_append(&in->operations, &operation, sizeof operation);
    return VZ_OK;
}

static vz_status copy(char *to, size_t size, const char *value) {
    const size_t length = strnlen(value, size - 1);
    *(char *)mempcpy(to, value, length) = '\0';
    return VZ_OK;
}

static vz_status take_value(void *context, int item, char *value) {
    block *in = context;
    in->has_sites |= item >= FRACTION && item < OCCUPANCY;
    if (!in->keeps)
        return VZ_OK;
    if (item >= FRACTION && !in->site_line)
        in->site_line = in->text->line_number;
    switch (item) {
    case OPERATION:
        return add_operation(in, value);
    case OTHER_SYMMETRY:
        return VZ_TEXT_FAIL(in->text, "magnetic and superspace groups are not supported; give the "
                                      "structure in an ordinary space group");
    case HALL_SYMBOL:
        return copy(in->group.hall, sizeof in->group.hall, value);
    case GROUP_NAME:
        return copy(in->group.name, sizeof in->group.name, value);
    case GROUP_SETTING:
        return copy(in->group.setting, sizeof in->group.setting, value);
    case GROUP_NUMBER:
        return vz_text_integer(in->text, value, "the space group", &in->group.number);
    case SITE_LABEL:
        return copy(in->label, LABEL, value);
    case SITE_SYMBOL:
        return copy(in->symbol, LABEL, value);
    case SITE_FLAG:
        in->is_dummy = vz_starts_with(value, "dum");
        return VZ_OK;
    default:
        return vz_cif_number(in->text, value, name_of(item), &in->numbers[item]);
    }
}

// A type symbol is an element and perhaps a charge: Fe3+. A label may go on in any way, as do Si1a,
// OW1 and Ow, so CA1 could be carbon or calcium. Returns 0 if the name does not tell.
static int element_of(const char *name, bool is_label, bool *is_deuterium) {
    const bool has_second = *name && isalpha((unsigned char)name[1]);
    const int one = vz_element_find((char[]){*name, '\0'}),
              two = has_second ? vz_element_find((char[]){name[0], name[1], '\0'}) : 0;
    *is_deuterium = *name == 'D' && !has_second;
    if (!has_second)
        return *is_deuterium ? 1 : one;
    if (two && (!one || islower((unsigned char)name[1]) ||
                (!is_label && !isalpha((unsigned char)name[2]))))
        return two;
    return !two && strchr("HCNO", *name) ? one : 0;
}

static vz_status add_site(block *in) {
    const vz_text place = {in->text->path, in->site_line};
    const char *name = *in->symbol ? in->symbol : in->label, *shown = *in->label ? in->label : name;
    const double *numbers = in->numbers, occupancy = numbers[OCCUPANCY];
    bool is_deuterium;
    const int element = element_of(name, !*in->symbol, &is_deuterium);
    VZ_TEXT_REQUIRE(&place, element,
                    "cannot tell the element of the site '%s'; give it as _atom_site_type_symbol",
                    name);
    VZ_TEXT_REQUIRE(&place, !(fabs(occupancy - 1) > FULL),
                    "the site %s has a partial occupancy, %g of %s, but a simulation needs whole "
                    "atoms; choose one element or none for each site, in a supercell if need be",
                    shown, occupancy, vz_element_symbol(element));
    const bool is_cartesian = isnan(numbers[FRACTION]) && !isnan(numbers[CARTESIAN]);
    vz_cif_site site = {{in->site_count, in->site_line},
                        .mass = is_deuterium ? DEUTERIUM : vz_element_mass(element),
                        .charge = isnan(numbers[CHARGE]) ? 0 : numbers[CHARGE],
                        .element = element};
    for (int a = 0; a < 3; a++) {
        site.x[a] = numbers[(is_cartesian ? CARTESIAN : FRACTION) + a];
        VZ_TEXT_REQUIRE(&place, fabs(site.x[a]) < VZ_MAX_COORDINATE,
                        "the site %s lacks a coordinate, or has one beyond %g", shown,
                        VZ_MAX_COORDINATE);
    }
    in->cartesian_sites += is_cartesian;
    in->has_charges |= site.charge != 0;
    in->has_masses |= is_deuterium;
    if (in->site_count < MOST_SYMMETRIC_SITES ||
        in->site_count / TURN % in->comm.size == in->comm.rank)
        vz_buffer_append(&in->sites, &site, sizeof site);
    in->site_count++;
    return VZ_OK;
}

// Empty and dummy sites hold no atom, except that COD puts atoms of unknown position at −1.
static vz_status end_row(void *context) {
    block *in = context;
    if (!in->site_line)
        return VZ_OK;
    const double *x = in->numbers + FRACTION;
    const bool is_occupied = in->numbers[OCCUPANCY] != 0;
    VZ_REQUIRE(!(in->is_dummy && is_occupied && x[0] == -1 && x[1] == -1 && x[2] == -1),
               "%s:%lld: the position of %s was not determined; give it one, or remove the site",
               in->text->path, (long long)in->site_line, in->label);
    if (!in->is_dummy && is_occupied)
        VZ_TRY(add_site(in));
    for (int item = FRACTION; item < ITEMS; item++)
        in->numbers[item] = (double)NAN;
    *in->label = *in->symbol = '\0';
    in->is_dummy = false;
    in->site_line = 0;
    return VZ_OK;
}

static double cosine(double degrees) {
    return degrees == 90    ? 0
           : degrees == 60  ? 0.5
           : degrees == 120 ? -0.5
                            : cos(degrees * M_PI / 180);
}

// With a along x, and b in the xy plane. An angle that is not given is a right one.
static vz_status make_cell(const block *in, vz_cell *cell) {
    const double *length = in->numbers + LENGTH;
    double c[3];
    for (int a = 0; a < 3; a++) {
        const double angle = isnan(in->numbers[ANGLE + a]) ? 90 : in->numbers[ANGLE + a];
        VZ_REQUIRE(length[a] > 0, "%s is missing or not positive", name_of(LENGTH + a));
        VZ_REQUIRE(angle > 0 && angle < 180, "%s must be between 0 and 180", name_of(ANGLE + a));
        c[a] = cosine(angle);
    }
    const double sine = sqrt(1 - c[2] * c[2]), y = sine > 0 ? (c[0] - c[1] * c[2]) / sine : 1,
                 square = 1 - c[1] * c[1] - y * y;
    VZ_REQUIRE(square > 0, "no cell has these three angles");
    *cell = (vz_cell){{{length[0], 0, 0},
                       {length[1] * c[2], length[1] * sine, 0},
                       {length[2] * c[1], length[2] * y, length[2] * sqrt(square)}},
                      {true, true, true}};
    return vz_cell_check(cell);
}

// Listed operations count for more than a name, unless the identity is the only one.
static vz_status find_operations(block *in, const vz_cell *cell) {
    const vz_cif_operation *listed = (const void *)in->operations.data;
    const size_t count = in->operations.size / sizeof *listed;
    const vz_cif_group *group = &in->group;
    for (size_t n = 0; n < count; n++)
        VZ_REQUIRE(vz_cif_operation_fits(&listed[n], cell),
                   "the cell's lengths and angles do not have the symmetry of operation %zu",
                   n + 1);
    if (count <= 1 && (*group->hall || *group->name || group->number))
        VZ_TRY(vz_cif_group_operations(group, cell, &in->operations));
    VZ_REQUIRE(in->operations.size <= sizeof *listed || in->site_count <= MOST_SYMMETRIC_SITES,
               "there are more than the limit of %d sites for a space group other than P 1",
               MOST_SYMMETRIC_SITES);
    VZ_REQUIRE(in->operations.size <= sizeof *listed || in->cartesian_sites == 0,
               "symmetry needs the sites as _atom_site_fract_x, not as Cartesian coordinates");
    return VZ_OK;
}

// A molecule may have Cartesian coordinates and no cell.
static vz_status interpret(block *in, vz_cell *cell) {
    VZ_REQUIRE(in->site_count > 0, "no site holds an atom");
    VZ_REQUIRE(in->site_count <= VZ_MAX_ATOMS, "there are more than %lld atoms",
               (long long)VZ_MAX_ATOMS);
    VZ_REQUIRE(in->cartesian_sites % in->site_count == 0,
               "some sites have fractional coordinates, and others only Cartesian ones");
    if (in->cartesian_sites > 0 && isnan(in->numbers[LENGTH]) && in->operations.size == 0)
        return VZ_OK;
    VZ_TRY(make_cell(in, cell));
    return find_operations(in, cell);
}

// Leaves each rank the sites of its even slice.
static vz_status share_sites(block *in, const vz_cell *cell) {
    const vz_comm comm = in->comm;
    const size_t size = sizeof(vz_cif_site);
    int64_t common = VZ_MIN(in->site_count, MOST_SYMMETRIC_SITES); // sites that all ranks hold
    if (in->operations.size > sizeof(vz_cif_operation)) {
        VZ_TRY(vz_cif_fill_cell(in->text->path, cell, &in->operations, &in->sites));
        common = in->site_count = (int64_t)(in->sites.size / size);
    }
    vz_cif_site *sites = (void *)in->sites.data;
    size_t kept = 0;
    for (int64_t n = 0; n < (int64_t)(in->sites.size / size); n++)
        if (n >= common || vz_slice_owner(common, n, comm.size) == comm.rank) {
            sites[n].tag.id = n < common ? n : sites[n].tag.id;
            sites[kept++] = sites[n];
        }
    in->sites.size = kept * size;
    return vz_rows_order_by_id(comm, in->text->path, in->site_count, size, &in->sites);
}

static void make_atoms(const block *in, const vz_cell *cell, vz_structure *frame) {
    *frame = vz_structure_slice(in->site_count, in->comm.rank, in->comm.size);
    frame->cell = *cell;
    frame->has_charges = in->has_charges;
    frame->has_masses = in->has_masses;
    frame->atoms = VZ_NEW(vz_atom, frame->count);
    const vz_cif_site *site = (const void *)in->sites.data;
    for (size_t i = 0; i < frame->count; i++, site++) {
        vz_atom *atom = &frame->atoms[i];
        *atom = vz_atom_make(frame->first + (int64_t)i, (int)site->element);
        atom->mass = site->mass;
        atom->charge = site->charge;
        for (int a = 0; a < 3; a++)
            if (in->cartesian_sites > 0)
                atom->position[a] = site->x[a];
            else
                vz_add_scaled(atom->position, site->x[a], cell->vectors[a]);
    }
}

// Passes over blocks without sites, such as those that hold a paper's text.
static vz_status find_block(vz_structure_file *file, bool keeps, block *in) {
    static const vz_cif_handler handler = {find_item, take_value, end_row};
    bool *has_begun = file->memory = file->memory ? file->memory : VZ_NEW(bool, 1);
    do {
        free_block(in);
        *in = (block){file->comm, &file->text, keeps};
        for (int item = 0; item < ITEMS; item++)
            in->numbers[item] = (double)NAN;
        VZ_TRY(vz_cif_read_block(&file->text, has_begun, &handler, in));
    } while (!in->has_sites && *has_begun);
    VZ_REQUIRE(in->has_sites || file->next > 0,
               "%s is a CIF without atoms: no data block has _atom_site_fract_x", file->path);
    return end_row(in); // a lone site needs no loop
}

vz_status vz_cif_read(vz_structure_file *file, vz_structure *frame, bool *found) {
    VZ_AUTO(free_block) block in = {0};
    VZ_TRY(find_block(file, frame != NULL, &in));
    *found = in.has_sites;
    if (!*found || !frame)
        return VZ_OK;
    vz_cell cell = {0};
    VZ_TRY(vz_error_context(interpret(&in, &cell), "%s, frame %lld", file->path,
                            (long long)file->next));
    VZ_TRY(share_sites(&in, &cell));
    make_atoms(&in, &cell, frame);
    return VZ_OK;
}
