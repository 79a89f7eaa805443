#include "structure/shapes/build.h"

#include "core/vector.h"
#include "structure/composition.h"
#include "structure/edits/records.h"
#include "structure/heterostructures/core_shell.h"
#include "structure/heterostructures/donors.h"
#include "structure/heterostructures/stack.h"
#include "structure/heterostructures/wire.h"
#include "structure/shapes/molecules.h"
#include "structure/shapes/oriented.h"
#include "structure/shapes/polycrystal.h"
#include "structure/shapes/shapes.h"
#include "structure/source.h"

#include <string.h>

// The first four shapes are the vz_crystal_kinds.
enum {
    SLAB = VZ_DIAMOND + 1,
    SPHERE,
    ICOSAHEDRON,
    DECAHEDRON,
    OCTAHEDRON,
    DOT,
    WIRE,
    STACK,
    CRYSTAL,
    CYLINDER,
    POLYCRYSTAL,
    MOLECULES
};

#define THINNEST_WIRE 3.0 // Å; a smaller radius would leave atoms without a chain of bonds

static const char *const shape_names[] = {"fcc",         "bcc",        "hcp",
                                          "diamond",     "slab",       "sphere",
                                          "icosahedron", "decahedron", "truncated_octahedron",
                                          "dot",         "wire",       "stack",
                                          "crystal",     "cylinder",   "polycrystal",
                                          "molecules",   NULL};
static const char *const lattice_names[] = {"fcc", "bcc", "hcp", "diamond", NULL};

#define KEY(name, kind) #name, VZ_OPTION_##kind, offsetof(vz_build_settings, name)

const vz_option vz_build_options[] = {
    {KEY(shape, CHOICE),
     "What to build: a periodic crystal, a slab, a particle, a wire, a polycrystal or a box of "
     "molecules; or a dot or a stack of layers of Si and Ge.",
     .choices = shape_names},
    {KEY(element, NODE), "A symbol, or a random alloy: [Au,Ag] for equal shares, {Au: 3, Ag: 1} "
                         "for others. Dot and wire: the core, by default Si."},
    {KEY(unit_cell, NODE),
     "Crystal, slab, sphere, cylinder, wire and polycrystal, instead of element: a structure file "
     "or a map of these keys, whose cell is that of the crystal."},
    {KEY(orient, NODE),
     "Crystal and sphere: the crystal's directions along x, y and z, as in "
     "[[1,1,0],[-1,1,0],[0,0,1]]. A cell is then the shortest period along each."},
    {KEY(cells, INTEGERS),
     "Crystal and dot: unit cells, n or [nx,ny,nz]. Slab: surface cells and layers, "
     "[nx,ny,layers]. Stack: n or [nx,ny]. Wire: periods along its axis, by default 1.",
     .longest = 3, .sign = VZ_POSITIVE, .most = 1e6},
    {KEY(shells, INTEGER),
     "Size of a regular particle; 1 is a single atom. 4 gives an icosahedron of 147 atoms.",
     .sign = VZ_POSITIVE, .most = 1000},
    {KEY(radius, REAL),
     "Sphere and dot: it holds the sites this close to a central one. Wire and cylinder: to its "
     "axis. A shell "
     "adds to it.",
     "Å", .sign = VZ_POSITIVE, .most = 1e5},
    {KEY(length, REAL), "Cylinder: its length, along z.", "Å", .sign = VZ_POSITIVE, .most = 1e7},
    {KEY(box, REALS), "Polycrystal and molecules: the periodic box's edge, or [x,y,z].", "Å",
     .longest = 3, .sign = VZ_POSITIVE, .most = 1e6},
    {KEY(grains, INTEGER), "Polycrystal: the number of randomly placed and oriented grains.",
     .sign = VZ_POSITIVE, .most = 1e6},
    {KEY(molecule, NODE), "Molecules: a structure file with the one to copy."},
    {KEY(count, INTEGER), "Molecules, instead of box: the number of copies, in a cube.",
     .sign = VZ_POSITIVE, .most = 4e9},
    {KEY(density, REAL), "Molecules: the box's mass density.", "g/cm³", .sign = VZ_POSITIVE,
     .most = 1000},
    {KEY(clearance, REAL),
     "The least distance between atoms of different parts of a merge, grains or molecules. "
     "Default: 1, 0.7 of the shortest bond, and 2.",
     "Å", .sign = VZ_NOT_NEGATIVE, .most = 20},
    {KEY(lattice, CHOICE),
     "The lattice of a shape that does not name one. Default: the main element's own.",
     .choices = lattice_names},
    {KEY(lattice_constant, REAL),
     "Edge of the cubic cell (fcc for particles), or a of hcp. Default: the mean of the elements' "
     "measured values, at equal bond length if the lattice is not their own. Stack: within the "
     "planes.",
     "Å", .sign = VZ_POSITIVE, .most = 1000},
    {KEY(c_over_a, REAL), "Axial ratio of hcp. Default: the element's own, or the ideal one.",
     .sign = VZ_POSITIVE, .most = 100},
    {KEY(surface, INTEGERS),
     "Slab: Miller indices. Default: [1,1,1], or [0,0,1] for hcp and a unit_cell.", .longest = 3,
     .most = VZ_LARGEST_INDEX},
    {KEY(vacuum, REAL),
     "Slab: room below and above it in the cell, which is open along z. Default: 10.", "Å",
     .sign = VZ_NOT_NEGATIVE, .most = 1e6},
    {KEY(facets, INTEGERS),
     "Decahedron, instead of shells: [width,height] of the (100) facets in atoms, and the depth of "
     "Marks' grooves. [2,2,1] gives 75 atoms.",
     .longest = 3, .sign = VZ_NOT_NEGATIVE, .most = 500},
    {KEY(edge, INTEGER),
     "Truncated octahedron, instead of shells: atoms on an edge before the cut.",
     .sign = VZ_POSITIVE, .most = 1500},
    {KEY(truncation, INTEGER), "With edge: the layers cut off each tip. Default: (edge - 1)/3.",
     .sign = VZ_NOT_NEGATIVE, .most = 1500},
    {KEY(axis, INTEGERS),
     "Wire and cylinder: the crystal's direction that lies along z. With a shell it is [1,0,0], "
     "[1,1,0] or [1,1,1]. Default: [0,0,1].",
     .longest = 3, .most = VZ_LARGEST_INDEX},
    {KEY(layers, NODE), "Stack: a list from the bottom up, such as [{element: Ge, thickness: 50}, "
                        "{element: Si, planes: 8}]. A layer may have graded_to, its composition at "
                        "the top, and its own interface_width."},
    {KEY(shell, NODE), "Dot and wire: a layer around the core, such as {element: Si, thickness: "
                       "20}, or a list of them from the inside out."},
    {KEY(interface_width, REAL),
     "Layers and shells: the width w of each interface, whose profile is 1/(1 + exp(-4z/w)). "
     "Default: 0.",
     "Å", .sign = VZ_NOT_NEGATIVE, .most = 1e4},
    {KEY(substrate, NODE),
     "Stack, dot and wire, instead of lattice_constant: the alloy whose lattice constant they "
     "take, such as {Si: 0.7, Ge: 0.3}. Default: a stack's bottom, else the mean composition."},
    {KEY(donors, NODE), "Dot, wire, stack and diamond: the phosphorus atoms. centre, none, a "
                        "number of random sites, or positions such as "
                        "[[10,10,10],[30,10,10]], which take the nearest sites. Default: centre in "
                        "a dot of plain silicon, else none."},
    {KEY(seed, INTEGER), "Seed of a random arrangement. Default: drawn and printed.",
     .sign = VZ_NOT_NEGATIVE},
    {0}};

#define FOR(shape) (1U << (shape))
#define FOR_CRYSTALS ((FOR(SLAB) - 1) | FOR(CRYSTAL))
#define FOR_ANY_LATTICE                                                                            \
    (FOR(CRYSTAL) | FOR(SLAB) | FOR(SPHERE) | FOR(CYLINDER) | FOR(WIRE) | FOR(POLYCRYSTAL))
#define FOR_PARTICLES (FOR(ICOSAHEDRON) | FOR(DECAHEDRON) | FOR(OCTAHEDRON))
#define FOR_DEVICES (FOR(DOT) | FOR(WIRE) | FOR(STACK))

// A key that the shape would ignore is refused, and so is a shape without a size.
static vz_status check_keys(const vz_build_settings *settings) {
    const struct {
        const char *key;
        bool given, is_size;
        unsigned shapes;
    } keys[] = {
        {"cells", settings->cells.count > 0, settings->shape != WIRE,
         FOR_CRYSTALS | FOR(SLAB) | FOR_DEVICES},
        {"shells", settings->shells != VZ_UNSET, true, FOR_PARTICLES},
        {"radius", !isnan(settings->radius), true,
         FOR(SPHERE) | FOR(DOT) | FOR(WIRE) | FOR(CYLINDER)},
        {"length", !isnan(settings->length), false, FOR(CYLINDER)},
        {"box", settings->box.count > 0, true, FOR(POLYCRYSTAL) | FOR(MOLECULES)},
        {"grains", settings->grains != VZ_UNSET, false, FOR(POLYCRYSTAL)},
        {"count", settings->count != VZ_UNSET, true, FOR(MOLECULES)},
        {"molecule", settings->molecule != NULL, false, FOR(MOLECULES)},
        {"density", !isnan(settings->density), false, FOR(MOLECULES)},
        {"clearance", !isnan(settings->clearance), false, FOR(POLYCRYSTAL) | FOR(MOLECULES)},
        {"orient", settings->orient != NULL, false, FOR_CRYSTALS | FOR(SPHERE)},
        {"lattice_constant", !isnan(settings->lattice_constant), false, ~FOR(MOLECULES)},
        {"facets", settings->facets.count > 0, true, FOR(DECAHEDRON)},
        {"edge", settings->edge != VZ_UNSET, true, FOR(OCTAHEDRON)},
        {"truncation", settings->truncation != VZ_UNSET, false, FOR(OCTAHEDRON)},
        {"lattice", settings->lattice >= 0, false, FOR_ANY_LATTICE},
        {"c_over_a", !isnan(settings->c_over_a), false, FOR(VZ_HCP) | FOR_ANY_LATTICE},
        {"surface", settings->surface.count > 0, false, FOR(SLAB)},
        {"donors", settings->donors != NULL, false, FOR(VZ_DIAMOND) | FOR_DEVICES},
        {"element", settings->element != NULL, false, ~(FOR(STACK) | FOR(MOLECULES))},
        {"axis", settings->axis.count > 0, false, FOR(WIRE) | FOR(CYLINDER)},
        {"layers", settings->layers != NULL, false, FOR(STACK)},
        {"shell", settings->shell != NULL, false, FOR(DOT) | FOR(WIRE)},
        {"interface_width", !isnan(settings->interface_width), false, FOR_DEVICES},
        {"substrate", settings->substrate != NULL, false, FOR_DEVICES},
        {"vacuum", !isnan(settings->vacuum), false, FOR(SLAB)},
    };
    const char *shape = shape_names[settings->shape], *size = NULL;
    VZ_AUTO(vz_buffer_free) vz_buffer sizes = {0};
    for (size_t k = 0; k < VZ_COUNT(keys); k++)
        if (keys[k].is_size && keys[k].shapes & FOR(settings->shape))
            vz_buffer_print(&sizes, "%s'%s'", sizes.size ? " or " : "", keys[k].key);
    for (size_t k = 0; k < VZ_COUNT(keys); k++) {
        if (!keys[k].given)
            continue;
        VZ_REQUIRE(keys[k].shapes & FOR(settings->shape),
                   "'%s' does not apply to shape=%s, whose size is given by %s", keys[k].key, shape,
                   sizes.data);
        VZ_REQUIRE(!size || !keys[k].is_size, "give '%s' or '%s', not both", size, keys[k].key);
        size = keys[k].is_size ? keys[k].key : size;
    }
    VZ_REQUIRE(size, "shape=%s needs a size: give %s", shape, sizes.data);
    VZ_REQUIRE(settings->cells.count <= 1 || settings->shape != WIRE,
               "cells: a wire takes one number, its periods along the axis");
    VZ_REQUIRE(settings->cells.count != 2 || settings->shape == STACK,
               "cells: expected one number or three");
    VZ_REQUIRE(settings->box.count != 2, "box: expected one number or three");
    VZ_REQUIRE(settings->surface.count == 0 ||
                   (settings->surface.count == 3 && vz_norm(settings->surface.values) > 0),
               "surface: expected three Miller indices, not all zero, such as [1,0,0]");
    VZ_REQUIRE(settings->shape != CYLINDER || !isnan(settings->length),
               "shape=cylinder needs a 'length'; shape=wire is periodic");
    return VZ_OK;
}

static vz_status check_material(const vz_build_settings *settings) {
    if (settings->shape == MOLECULES)
        VZ_REQUIRE(settings->molecule, "the key 'molecule' is missing");
    else
        VZ_REQUIRE(settings->element || settings->unit_cell || FOR(settings->shape) & FOR_DEVICES,
                   "the key 'element' is missing");
    if (!settings->unit_cell)
        return VZ_OK;
    VZ_REQUIRE(FOR(settings->shape) & FOR_ANY_LATTICE,
               "shape=%s has its own lattice; 'unit_cell' applies to a crystal, slab, sphere, "
               "cylinder, wire or polycrystal",
               shape_names[settings->shape]);
    VZ_REQUIRE(!settings->element && settings->lattice < 0 && isnan(settings->lattice_constant) &&
                   isnan(settings->c_over_a),
               "'unit_cell' takes the place of 'element', 'lattice', 'lattice_constant' and "
               "'c_over_a'; 'substitutions' makes an alloy of it");
    return VZ_OK;
}

static vz_status choose_crystal(const vz_build_settings *settings,
                                const vz_composition *composition, vz_crystal *crystal) {
    int main = 0;
    for (int e = 1; e < composition->count; e++)
        main = composition->shares[e] > composition->shares[main] ? e : main;
    *crystal = (vz_crystal){VZ_FCC, 0, sqrt(8.0 / 3)};
    const bool is_known = vz_crystal_of_element(composition->elements[main], crystal);
    if (FOR(settings->shape) & FOR_ANY_LATTICE) {
        VZ_REQUIRE(is_known || settings->lattice >= 0, "no lattice is known for %s; give 'lattice'",
                   vz_element_symbol(composition->elements[main]));
        crystal->kind = settings->lattice >= 0 ? (vz_crystal_kind)settings->lattice : crystal->kind;
    } else {
        crystal->kind = settings->shape < SLAB ? (vz_crystal_kind)settings->shape : VZ_FCC;
    }
    if (!isnan(settings->c_over_a))
        crystal->c_over_a = settings->c_over_a;
    VZ_REQUIRE(!(settings->lattice_constant < 0.5) && !(settings->c_over_a < 0.5),
               "'lattice_constant' and 'c_over_a' must be at least 0.5");

    crystal->constant = isnan(settings->lattice_constant) ? 0 : settings->lattice_constant;
    for (int e = 0; e < composition->count && isnan(settings->lattice_constant); e++) {
        vz_crystal own;
        VZ_REQUIRE(vz_crystal_of_element(composition->elements[e], &own),
                   "no lattice constant is known for %s; give 'lattice_constant'",
                   vz_element_symbol(composition->elements[e]));
        crystal->constant +=
            composition->shares[e] * vz_crystal_convert(own, crystal->kind).constant;
    }
    return VZ_OK;
}

static vz_status repeat_cell(vz_comm comm, const vz_build_settings *settings,
                             const vz_unit_cell *unit, int64_t repeats[3], vz_cell *cell) {
    double atoms = unit->site_count;
    *cell = (vz_cell){.periodic = {true, true, true}};
    for (int a = 0; a < 3; a++) {
        const double count = settings->cells.values[a % settings->cells.count];
        repeats[a] = (int64_t)count;
        atoms *= count;
        vz_add_scaled(cell->vectors[a], count, unit->vectors[a]);
    }
    return vz_structure_check_size(comm, atoms);
}

static vz_status visit_slab(vz_comm comm, const vz_build_settings *settings, vz_crystal crystal,
                            vz_sites *sites, vz_cell *cell) {
    const double across = crystal.kind != VZ_HCP, usual[3] = {across, across, 1};
    const double *miller = settings->surface.count ? settings->surface.values : usual;
    const vz_unit_cell layer = vz_crystal_layer(crystal, miller);
    int64_t repeats[3];
    VZ_TRY(repeat_cell(comm, settings, &layer, repeats, cell));
    const double vacuum = isnan(settings->vacuum) ? VZ_USUAL_VACUUM : settings->vacuum;
    vz_shape_slab(&layer, repeats, vacuum, sites);
    cell->periodic[2] = false;
    cell->vectors[2][0] = cell->vectors[2][1] = 0;
    cell->vectors[2][2] += fabs(layer.sites[1][2]) - layer.vectors[2][2] + 2 * vacuum;
    return VZ_OK;
}

static vz_status visit_particle(vz_comm comm, const vz_build_settings *settings, double bond,
                                vz_sites *sites) {
    const int shells = settings->shells == VZ_UNSET ? 0 : (int)settings->shells;
    if (settings->shape == ICOSAHEDRON) {
        VZ_TRY(vz_structure_check_size(comm, 10 * pow(shells - 0.5, 3) / 3));
        vz_shape_icosahedron(shells, bond, sites);
    } else if (settings->shape == DECAHEDRON) {
        const double *facets = shells ? (double[]){shells, 1, 0} : settings->facets.values;
        VZ_REQUIRE(facets[0] > 0 && facets[1] > 0, "facets: the width and height must be positive");
        vz_shape_decahedron((int)facets[0], (int)facets[1], (int)facets[2], bond, sites);
    } else {
        const int edge = shells ? 3 * shells - 2 : (int)settings->edge;
        const int cut =
            settings->truncation == VZ_UNSET ? (edge - 1) / 3 : (int)settings->truncation;
        VZ_REQUIRE(2 * cut < edge, "truncation: at most %d layers can be cut off", (edge - 1) / 2);
        VZ_TRY(vz_structure_check_size(comm, 0.6 * edge * edge * edge));
        vz_shape_octahedron(edge, cut, bond, sites);
    }
    return VZ_OK;
}

// The cell has a cross-section, so that the wire has a stress and its period can relax.
static vz_status visit_wire(vz_comm comm, const vz_build_settings *settings, double constant,
                            vz_sites *sites, vz_cell *cell) {
    vz_wire_cell unit;
    VZ_TRY(vz_wire_cell_along(settings->axis, constant, &unit));
    const double radius = settings->radius, width = 2 * (radius + VZ_USUAL_VACUUM);
    VZ_REQUIRE(radius >= THINNEST_WIRE, "radius: a wire needs at least %g Å to hold together",
               THINNEST_WIRE);
    const double periods = settings->cells.count ? settings->cells.values[0] : 1;
    *cell = (vz_cell){{{width}, {0, width}, {0, 0, periods * unit.edges[2]}}, {false, false, true}};
    VZ_TRY(vz_structure_check_size(comm, M_PI * radius * radius * cell->vectors[2][2] * 8 /
                                             pow(constant, 3)));
    vz_shape_wire(&unit, radius, (int64_t)periods, sites);
    return VZ_OK;
}

static vz_status visit_shape(vz_comm comm, const vz_build_settings *settings, vz_crystal crystal,
                             vz_sites *sites, vz_cell *cell) {
    const vz_unit_cell unit = vz_crystal_conventional(crystal);
    if (settings->shape < SLAB) {
        int64_t repeats[3];
        VZ_TRY(repeat_cell(comm, settings, &unit, repeats, cell));
        vz_shape_block(&unit, repeats, sites);
    } else if (settings->shape == SLAB) {
        return visit_slab(comm, settings, crystal, sites, cell);
    } else if (settings->shape == WIRE) {
        return visit_wire(comm, settings, crystal.constant, sites, cell);
    } else if (settings->shape == SPHERE) {
        const double volume = unit.vectors[0][0] * unit.vectors[1][1] * unit.vectors[2][2];
        VZ_TRY(vz_structure_check_size(comm, 4 * M_PI / 3 * pow(settings->radius, 3) *
                                                 unit.site_count / volume));
        vz_shape_sphere(&unit, settings->radius, sites);
    } else {
        return visit_particle(comm, settings, crystal.constant / sqrt(2), sites);
    }
    return VZ_OK;
}

// One pass counts the sites, and a second keeps this rank's.
static vz_status place_atoms(vz_comm comm, const vz_build_settings *settings, vz_crystal crystal,
                             vz_structure *structure) {
    vz_sites counted = {0};
    VZ_TRY(visit_shape(comm, settings, crystal, &counted, &structure->cell));
    VZ_TRY(vz_structure_check_size(comm, (double)counted.count));
    vz_sites kept = {.first = vz_slice_start(counted.count, comm.rank, comm.size),
                     .end = vz_slice_start(counted.count, comm.rank + 1, comm.size)};
    structure->total = counted.count;
    structure->first = kept.first;
    structure->count = (size_t)(kept.end - kept.first);
    structure->atoms = VZ_NEW(vz_atom, structure->count);
    VZ_AUTO_FREE void *positions = kept.positions =
        vz_alloc(structure->count, sizeof *kept.positions);
    VZ_TRY(visit_shape(comm, settings, crystal, &kept, &structure->cell));
    for (size_t i = 0; i < structure->count; i++) {
        structure->atoms[i].id = kept.first + (int64_t)i;
        memcpy(structure->atoms[i].position, kept.positions[i], sizeof kept.positions[i]);
    }
    return VZ_OK;
}

// A dot or a wire. Sets whether it is a dot of plain silicon.
static vz_status build_core_shell(vz_comm comm, const vz_build_settings *settings,
                                  vz_structure *structure, bool *is_silicon_dot) {
    const bool is_dot = settings->shape == DOT;
    const vz_core_form form = !is_dot ? VZ_CYLINDER : settings->cells.count > 0 ? VZ_BOX : VZ_BALL;
    VZ_AUTO(vz_core_shell_free) vz_core_shell plan = {0};
    VZ_TRY(vz_core_shell_plan(settings, form, &plan));
    vz_build_settings whole = *settings;
    whole.shape = form == VZ_BOX ? VZ_DIAMOND : form == VZ_BALL ? SPHERE : WIRE;
    whole.radius = plan.radius;
    whole.cells = form == VZ_BOX ? plan.cells : settings->cells;
    VZ_TRY(place_atoms(comm, &whole, (vz_crystal){VZ_DIAMOND, plan.constant}, structure));
    if (is_dot)
        structure->cell = (vz_cell){0};
    vz_core_shell_occupy(&plan, (uint64_t)settings->seed, structure);
    *is_silicon_dot = is_dot && vz_core_shell_is_silicon(&plan);
    return VZ_OK;
}

static vz_status build_stack(vz_comm comm, const vz_build_settings *settings, const vz_node *pbc,
                             vz_structure *structure) {
    VZ_AUTO(vz_stack_free) vz_stack stack = {0};
    VZ_TRY(vz_stack_plan(settings, pbc, &stack));
    VZ_TRY(vz_structure_check_size(comm, stack.atoms));
    vz_stack_fill(comm, &stack, (uint64_t)settings->seed, structure);
    return VZ_OK;
}

static vz_status cut_shape(vz_comm comm, const vz_build_settings *settings, vz_motif *motif,
                           vz_structure *structure) {
    vz_motif_reduce(motif);
    switch (settings->shape) {
    case SLAB:
        return vz_oriented_slab(comm, settings, motif, structure);
    case SPHERE:
        return vz_oriented_sphere(comm, settings, motif, structure);
    case WIRE:
    case CYLINDER:
        return vz_oriented_rod(comm, settings, motif, structure);
    case POLYCRYSTAL:
        return vz_polycrystal(comm, settings, motif, structure);
    default:
        return vz_oriented_crystal(comm, settings, motif, structure);
    }
}

// A shape of one element, or of one random alloy throughout.
static vz_status build_uniform(vz_comm comm, const vz_build_settings *settings,
                               vz_structure *structure) {
    vz_composition composition = {1, {vz_element_find("Si")}, {1}}; // a wire's default
    vz_crystal crystal;
    if (settings->element)
        VZ_TRY(vz_composition_parse(settings->element, &composition));
    VZ_TRY(choose_crystal(settings, &composition, &crystal));
    VZ_AUTO(vz_motif_free) vz_motif motif = vz_motif_of_crystal(crystal);
    VZ_TRY(settings->orient || settings->shape >= WIRE
               ? cut_shape(comm, settings, &motif, structure)
               : place_atoms(comm, settings, crystal, structure));
    vz_composition_assign(&composition, (uint64_t)settings->seed, structure);
    structure->is_random |= composition.count > 1;
    return VZ_OK;
}

// A shape of a unit cell or a molecule, which is a structure of its own.
static vz_status build_copies(vz_comm comm, const vz_build_settings *settings,
                              vz_structure *structure) {
    const vz_node *node = settings->molecule ? settings->molecule : settings->unit_cell;
    VZ_AUTO(vz_structure_free) vz_structure unit = {0};
    VZ_AUTO(vz_motif_free) vz_motif motif = {0};
    const vz_source_settings source = {node, VZ_PLAIN_READING};
    VZ_TRY(vz_node_context(vz_source_make(comm, &source, settings->seed, &unit), node));
    VZ_TRY(vz_node_context(vz_motif_gather(comm, &unit, &motif), node));
    if (settings->unit_cell && vz_cell_periodic_count(&unit.cell) < 3)
        return VZ_BAD_VALUE(node, "it must be periodic in all three directions; 'repeat' beside "
                                  "'input' enlarges a sheet or a wire");
    VZ_TRY(settings->molecule ? vz_pack_molecules(comm, settings, &unit.cell, &motif, structure)
                              : cut_shape(comm, settings, &motif, structure));
    structure->has_masses = unit.has_masses;
    structure->has_charges = unit.has_charges;
    structure->is_random |= unit.is_random;
    return VZ_OK;
}

// Wires of Si and Ge along the three main directions have their own lattice constants, and shells.
static bool is_device_wire(const vz_build_settings *settings) {
    if (settings->shape != WIRE || settings->unit_cell || settings->lattice >= 0 ||
        !isnan(settings->c_over_a))
        return false;
    return settings->shell || settings->substrate || settings->donors ||
           ((!settings->element || vz_alloy_parse(settings->element, &(vz_alloy){0}) == VZ_OK) &&
            vz_wire_cell_along(settings->axis, 1, &(vz_wire_cell){0}) == VZ_OK);
}

vz_status vz_build(vz_comm comm, const vz_build_settings *settings, const vz_node *pbc,
                   vz_structure *structure) {
    VZ_TRY(check_keys(settings));
    VZ_TRY(check_material(settings));
    const bool has_core = settings->shape == DOT || is_device_wire(settings);
    VZ_REQUIRE(has_core || settings->shape != WIRE ||
                   !(settings->shell || settings->substrate || settings->donors ||
                     !isnan(settings->interface_width)),
               "'shell', 'substrate', 'donors' and 'interface_width' need a wire of Si and Ge, on "
               "their own lattice");
    bool is_silicon_dot = false;
    if (settings->shape == STACK)
        VZ_TRY(build_stack(comm, settings, pbc, structure));
    else if (has_core)
        VZ_TRY(build_core_shell(comm, settings, structure, &is_silicon_dot));
    else if (settings->unit_cell || settings->molecule)
        VZ_TRY(build_copies(comm, settings, structure));
    else
        VZ_TRY(build_uniform(comm, settings, structure));
    structure->seed = settings->seed;
    if (pbc)
        VZ_TRY(vz_source_set_pbc(pbc, &structure->cell));
    if (!settings->donors && !is_silicon_dot)
        return VZ_OK;
    const char *host = settings->shape == VZ_DIAMOND ? "crystal" : shape_names[settings->shape];
    return vz_donors_place(comm, settings->donors, host, structure);
}
