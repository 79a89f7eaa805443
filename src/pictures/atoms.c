// A structure as shaded spheres, whole and cut open.
#include "pictures/pictures.h"

#include "core/vector.h"
#include "measure/surroundings.h"
#include "structure/shapes/crystal.h"

#include <string.h>

#define SCATTERED 1.25 // periods; atoms that spread farther are drawn wrapped into the cell

static bool is(const char *colour, const char *name) {
    return strcmp(colour, name) == 0;
}

static vz_status read_structure(const vz_picture_settings *settings, vz_column_request *request,
                                vz_structure *structure) {
    const char *colour = settings->colour;
    request->column = !colour || is(colour, "energy") ? "energies" : colour;
    request->word = -1;
    VZ_AUTO(vz_structure_file_close) vz_structure_file file = {0};
    VZ_TRY(vz_source_open(VZ_COMM_SELF, settings->input, &settings->reading, &file));
    file.hints.request = request;
    const int64_t frame = settings->reading.frame;
    return vz_structure_file_pick(&file, frame == VZ_UNSET ? -1 : frame, structure, NULL);
}

// Replaces `*values` by one for each atom, and describes them in `paint`.
static vz_status choose_colours(vz_picture *picture, const vz_structure *structure,
                                const vz_column_request *request, double **values,
                                vz_plot_paint *paint) {
    const vz_species species = vz_species_of(VZ_COMM_SELF, structure);
    const char *colour = picture->settings->colour;
    if (!colour)
        colour = request->width ? "energy" : species.count > 1 ? "element" : "structure";
    paint->label = is(colour, "energy") ? "energy, eV" : colour;
    if (request->width)
        return VZ_OK;
    VZ_AUTO(vz_neighbourhood_free) vz_neighbourhood near = {0};
    if (is(colour, "coordination")) {
        double cutoff;
        VZ_TRY(vz_bond_cutoff(&species, (double)NAN, &cutoff));
        return vz_label_coordination(VZ_COMM_SELF, structure, cutoff, 1, &near, values);
    }
    const char **names = VZ_PICTURE_NEW(picture, const char *, VZ_LAST_ELEMENT + 1);
    paint->names = names;
    if (is(colour, "structure")) {
        memcpy((void *)names, (const void *)vz_pattern_names, sizeof vz_pattern_names);
        names[VZ_IN_HEXAGONAL_DIAMOND] = "hex. dia."; // to fit the key
        return vz_label_patterns(VZ_COMM_SELF, structure, (double)NAN, 1, &near, values);
    }
    VZ_REQUIRE(!is(colour, "energy"),
               "colour: %s holds no energies of atoms; 'verlitz eval' adds them",
               picture->settings->input);
    VZ_REQUIRE(
        is(colour, "element"),
        "colour: expected energy, structure, coordination, element or a column of %s, not '%s'",
        picture->settings->input, colour);
    memcpy((void *)names, (const void *)species.symbols, sizeof species.symbols);
    uint32_t *colours = VZ_PICTURE_NEW(picture, uint32_t, species.count);
    for (int type = 0; type < species.count; type++)
        colours[type] = vz_element_colours[vz_element_find(species.symbols[type])];
    paint->colours = colours;
    VZ_RESIZE(*values, structure->count);
    for (size_t i = 0; i < structure->count; i++)
        (*values)[i] = species.type_of[structure->atoms[i].element];
    return VZ_OK;
}

// Rows: to the right, up, and towards the viewer. Up is z, unless that is the line of sight.
static vz_status make_axes(const vz_reals *view, double axes[3][3]) {
    VZ_REQUIRE(view->count == 0 || (view->count == 3 && vz_norm(view->values) > 0),
               "view: expected a direction such as [1,1,0]");
    memcpy(axes[2], view->count ? view->values : (double[]){4, 1.5, 1}, sizeof axes[2]);
    vz_normalise(axes[2]);
    const bool is_vertical = hypot(axes[2][0], axes[2][1]) < 1e-6;
    vz_cross((double[]){0, is_vertical, !is_vertical}, axes[2], axes[0]);
    vz_normalise(axes[0]);
    vz_cross(axes[2], axes[0], axes[1]);
    return VZ_OK;
}

static void gather_into_cell(vz_structure *structure) {
    const vz_lattice lattice = vz_cell_lattice(&structure->cell);
    vz_atom *const atoms = structure->atoms, *const end = atoms + structure->count;
    for (int a = 0; a < 3; a++) {
        double least = HUGE_VAL, greatest = -HUGE_VAL;
        for (const vz_atom *atom = atoms; atom < end && lattice.periodic[a]; atom++) {
            least = fmin(least, vz_dot(lattice.normals[a], atom->position));
            greatest = fmax(greatest, vz_dot(lattice.normals[a], atom->position));
        }
        const double height = lattice.heights[a];
        for (vz_atom *atom = atoms; atom < end && greatest - least > SCATTERED * height; atom++)
            vz_add_scaled(atom->position,
                          -floor(vz_dot(lattice.normals[a], atom->position) / height + 1e-6),
                          lattice.vectors[a]);
    }
}

static vz_plot_sphere *project(vz_picture *picture, const vz_structure *structure,
                               double axes[3][3], const double *values) {
    double radii[VZ_LAST_ELEMENT + 1];
    for (int element = 1; element <= VZ_LAST_ELEMENT; element++) {
        vz_crystal crystal = {VZ_HCP, element == 1 ? 0.8 : element <= 10 ? 1.5 : 2.3};
        vz_crystal_of_element(element, &crystal);
        radii[element] = vz_crystal_convert(crystal, VZ_HCP).constant / 2;
    }
    vz_plot_sphere *spheres = VZ_PICTURE_NEW(picture, vz_plot_sphere, structure->count);
    for (size_t i = 0; i < structure->count; i++) {
        const double *x = structure->atoms[i].position;
        spheres[i] = (vz_plot_sphere){vz_dot(axes[0], x), vz_dot(axes[1], x), vz_dot(axes[2], x),
                                      radii[structure->atoms[i].element], values[i]};
    }
    return spheres;
}

static void fit_frame(vz_plot_paint *paint) {
    paint->least = paint->low[0] = paint->low[1] = HUGE_VAL;
    paint->greatest = paint->high[0] = paint->high[1] = -HUGE_VAL;
    for (const vz_plot_sphere *s = paint->spheres; s < paint->spheres + paint->sphere_count; s++) {
        for (int a = 0; a < 2; a++) {
            paint->low[a] = fmin(paint->low[a], (a ? s->y : s->x) - 1.5 * s->radius);
            paint->high[a] = fmax(paint->high[a], (a ? s->y : s->x) + 1.5 * s->radius);
        }
        paint->least = fmin(paint->least, s->value);
        paint->greatest = fmax(paint->greatest, s->value);
    }
    // A thin structure gets a wider frame, so that its spheres stay round.
    for (int a = 0; a < 2; a++) {
        const double lack =
            (paint->high[!a] - paint->low[!a]) / 4 - (paint->high[a] - paint->low[a]);
        paint->low[a] -= fmax(lack, 0) / 2;
        paint->high[a] += fmax(lack, 0) / 2;
    }
}

static void add_cut(vz_picture *picture, vz_plot_paint paint) {
    const vz_plot_sphere *all = paint.spheres;
    const size_t count = paint.sphere_count;
    double middle = 0;
    for (size_t i = 0; i < count; i++)
        middle += all[i].depth / (double)count;
    vz_plot_sphere *kept = VZ_PICTURE_NEW(picture, vz_plot_sphere, count);
    paint.spheres = kept;
    paint.sphere_count = 0;
    for (size_t i = 0; i < count; i++)
        if (all[i].depth < middle + all[i].radius)
            kept[paint.sphere_count++] = all[i];
    if (paint.sphere_count < count)
        vz_picture_add_paint(picture, "Cut in half", "Å", "Å", paint);
}

vz_status vz_paint_atoms(vz_picture *picture) {
    double axes[3][3];
    VZ_TRY(make_axes(&picture->settings->view, axes));
    VZ_AUTO(vz_structure_free) vz_structure structure = {0};
    vz_column_request request = {0};
    vz_plot_paint paint = {0};
    vz_status status = read_structure(picture->settings, &request, &structure);
    if (status == VZ_OK)
        status = choose_colours(picture, &structure, &request, &request.values, &paint);
    vz_picture_keep(picture, request.values);
    VZ_TRY(status);
    gather_into_cell(&structure);
    paint.spheres = project(picture, &structure, axes, request.values);
    paint.sphere_count = structure.count;
    fit_frame(&paint);
    const char *formula = vz_picture_keep(picture, vz_structure_formula(VZ_COMM_SELF, &structure));
    vz_picture_add_paint(picture, formula, "Å", "Å", paint);
    add_cut(picture, paint);
    return VZ_OK;
}
