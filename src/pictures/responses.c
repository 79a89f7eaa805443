// Response curves of a run: energy against temperature, stress against strain, and the force on a
// dragged group.
#include "pictures/curves.h"

#include "core/vector.h"
#include "measure/frames.h"
#include "measure/specimen.h"

#include <string.h>
#include <unistd.h>

enum { CALORIC_POINTS = 40, PULLING_POINTS = 160, LEAST_LEVELS = 3 };

// At most `points` means of a series of /thermo, from the start of one stage to the end of another.
static vz_digest means_of(vz_picture *picture, const vz_drawn_run *run, const char *name,
                          const vz_drawn_stage *first, const vz_drawn_stage *last, size_t points) {
    VZ_AUTO_FREE char *path = vz_format("/thermo/%s", name);
    const vz_digest fine = vz_picture_digest(picture, run->file, path, first->first,
                                             last->first + last->rows - first->first);
    const size_t count = VZ_MIN(points, fine.count);
    double *means = VZ_PICTURE_NEW(picture, double, 2 * count), *weights = means + count;
    for (size_t n = 0; n < fine.count; n++) {
        const size_t bin = n * count / fine.count;
        means[bin] += (fine.means[n] - means[bin]) / ++weights[bin];
    }
    return (vz_digest){count, means};
}

static vz_plot_series series_of(const char *label, vz_digest x, vz_digest y) {
    return (vz_plot_series){label, x.count < 100 ? VZ_PLOT_MARKED_LINE : VZ_PLOT_LINE, x.means,
                            y.means, x.count};
}

// The largest deviation from the line between the end values, relative to their difference.
static double crookedness(vz_digest values) {
    const double *v = values.means;
    const size_t last = values.count - 1;
    double most = values.count < 5 ? HUGE_VAL : 0;
    for (size_t n = 1; n < last; n++)
        most = fmax(most, fabs(v[n] - v[0] - (v[last] - v[0]) * (double)n / (double)last));
    return most / fabs(v[last] - v[0]);
}

// Whether a stage ramps the temperature. If its settings are not stored, its curves decide.
static bool is_ramp(vz_picture *picture, const vz_drawn_run *run, const vz_drawn_stage *stage) {
    if (stage->facts.is_known)
        return stage->facts.is_ramp;
    const vz_digest temperature = means_of(picture, run, "temperature", stage, stage, 10);
    const vz_digest energy = means_of(picture, run, "potential_energy", stage, stage, 10);
    const double *t = temperature.means, *e = energy.means;
    return crookedness(temperature) < 0.15 &&
           (t[temperature.count - 1] - *t) * (e[energy.count - 1] - *e) > 0;
}

// The curve covers the stages that ramp the temperature, or else a staircase of constant ones.
void vz_add_caloric_curve(vz_picture *picture, const vz_drawn_run *run) {
    const vz_table_column *x = vz_table_find(&picture->table, "temperature");
    const vz_table_column *y = vz_table_find(&picture->table, "potential_energy");
    const vz_drawn_stage *ramps[2] = {0}, *stairs[2] = {0};
    int levels = 0;
    for (const vz_drawn_stage *s = run->stages; x && y && s < run->stages + run->count; s++) {
        if (s->facts.strained || s->facts.finds_free_energy)
            continue;
        const bool ramps_here = is_ramp(picture, run, s);
        const vz_drawn_stage **span = ramps_here ? ramps : stairs;
        if (!ramps_here && !s->facts.has_thermostat)
            continue;
        bool is_new = !ramps_here;
        for (const vz_drawn_stage *earlier = run->stages; earlier < s; earlier++)
            is_new &= earlier->facts.target != s->facts.target;
        levels += is_new;
        span[0] = span[0] ? span[0] : s;
        span[1] = s;
    }
    const vz_drawn_stage **span = ramps[0] ? ramps : stairs;
    if (!ramps[0] && levels < LEAST_LEVELS)
        return;
    vz_plot_series *series = vz_add_panel(picture, "Caloric curve", x, y->name, y->unit)->series;
    *series = series_of(NULL, means_of(picture, run, x->name, span[0], span[1], CALORIC_POINTS),
                        means_of(picture, run, y->name, span[0], span[1], CALORIC_POINTS));
    vz_split_at_reversal(series);
    VZ_AUTO(vz_table_free) vz_table fitted = {0};
    const vz_picture_settings *settings = picture->settings;
    if (settings->fit_caloric_curve && settings->fit_caloric_curve(settings, &fitted) == VZ_OK)
        vz_add_marks(picture, &fitted, picture->count - 1);
}

static double value_at(vz_h5 *file, const char *name, int64_t row) {
    VZ_AUTO_FREE char *path = vz_format("/thermo/%s", name);
    double value;
    vz_h5_read(file, path, VZ_H5_DOUBLE, 1, (vz_h5_block){{row}, {1}}, &value);
    return value;
}

// The last frame before a stage, or else the first. A run without frames leaves its last step in
// NAME.final.xyz. `atoms` stays empty if that is missing too.
static vz_status read_specimen(const char *path, vz_h5 *file, const vz_drawn_stage *stage,
                               vz_structure *atoms) {
    const vz_frame_choice before =
        vz_frames_between(file, (double[]){0, value_at(file, "step", stage->first)}, 1);
    const bool has_frames = vz_h5_shape_of(file, VZ_H5MD_PARTICLES "/position/value").sizes[0] > 0;
    const char *ending = strrchr(path, '.');
    VZ_AUTO_FREE char *final = vz_format("%.*s.final.xyz", ending ? (int)(ending - path) : 0, path);
    if (!has_frames && access(final, R_OK) != 0)
        return VZ_OK;
    VZ_AUTO(vz_structure_file_close) vz_structure_file source = {0};
    VZ_TRY(vz_source_open(VZ_COMM_SELF, has_frames ? path : final, &before.reading, &source));
    return vz_structure_file_pick(&source, VZ_MAX((int64_t)before.frames.values[1], 0), atoms,
                                  NULL);
}

// Sets the volume in Å³ that the atoms of a wire or sheet fill, and puts its cross section in the
// picture's heading. The volume is 0 for bulk, and if the atoms are not known.
static vz_status measure_specimen(vz_picture *picture, const vz_drawn_run *run,
                                  const vz_drawn_stage *stage, double *volume) {
    *volume = 0;
    VZ_AUTO(vz_structure_free) vz_structure atoms = {0};
    VZ_TRY(read_specimen(picture->settings->input, run->file, stage, &atoms));
    if (atoms.count == 0) {
        picture->title = VZ_PICTURE_TEXT(picture, "%s: stress over the whole cell", picture->title);
        return VZ_OK;
    }
    VZ_AUTO(vz_node_free) vz_node protocol = vz_protocol_read(run->file);
    vz_specimen specimen;
    if (vz_specimen_measure(VZ_COMM_SELF, &atoms, vz_protocol_specimen(&protocol), &specimen) !=
        VZ_OK)
        VZ_TRY(vz_specimen_measure(VZ_COMM_SELF, &atoms, VZ_OWN_EXTENT, &specimen));
    if (specimen.dimensions == 3)
        return VZ_OK;
    *volume = specimen.volume;
    VZ_AUTO_FREE char *shape = vz_specimen_describe(&specimen);
    picture->title = VZ_PICTURE_TEXT(picture, "%s: %s", picture->title, shape);
    return VZ_OK;
}

static bool is_pulled(vz_picture *picture, const vz_drawn_run *run, const vz_drawn_stage *stage,
                      int axis, const char *strain) {
    return stage->facts.is_known
               ? stage->facts.strained >> axis & 1
               : crookedness(means_of(picture, run, strain, stage, stage, 20)) < 0.03;
}

// Each straining stage is a series, with strain measured from the start of the first. A wire or
// sheet gets the engineering stress, the force over its initial cross section: σ V / (V₀ (1 + ε)).
static vz_status add_pull(vz_picture *picture, const vz_drawn_run *run, int axis, double *volume) {
    VZ_AUTO_FREE char *strain = vz_format("strain_%c%c", 'x' + axis, 'x' + axis);
    VZ_AUTO_FREE char *stress = vz_format("stress_%c%c", 'x' + axis, 'x' + axis);
    const vz_table_column *x = vz_table_find(&picture->table, strain);
    vz_plot_panel *panel = NULL;
    double stretch = 1; // that earlier stages have left
    size_t count = 0;
    for (const vz_drawn_stage *s = run->stages; x && s < run->stages + run->count; s++) {
        if (count < VZ_MAX_SERIES && is_pulled(picture, run, s, axis, strain)) {
            if (isnan(*volume))
                VZ_TRY(measure_specimen(picture, run, s, volume));
            panel = panel ? panel : vz_add_panel(picture, "Stress and strain", x, stress, "GPa");
            const vz_digest strains = means_of(picture, run, strain, s, s, PULLING_POINTS);
            const vz_digest stresses = means_of(picture, run, stress, s, s, PULLING_POINTS);
            const vz_digest volumes = means_of(picture, run, "volume", s, s, PULLING_POINTS);
            for (size_t n = 0; n < strains.count; n++) {
                const double length = stretch * (1 + strains.means[n]);
                strains.means[n] = length - 1;
                if (*volume > 0)
                    stresses.means[n] *= volumes.means[n] / (*volume * length);
            }
            panel->series[count++] = series_of(
                VZ_PICTURE_TEXT(picture, "stage %lld", (long long)s->number), strains, stresses);
        }
        stretch *= panel ? 1 + value_at(run->file, strain, s->first + s->rows - 1) : 1;
    }
    if (count == 1)
        panel->series->label = NULL;
    return VZ_OK;
}

vz_status vz_add_stress_and_strain(vz_picture *picture, const vz_drawn_run *run) {
    double volume = (double)NAN; // until the first pull
    for (int axis = 0; axis < 3; axis++)
        VZ_TRY(add_pull(picture, run, axis, &volume));
    return VZ_OK;
}

// The part along `direction` of a group's vector, such as "force".
static vz_digest part_along(vz_picture *picture, const vz_drawn_run *run,
                            const vz_drawn_stage *stage, const char *group, const char *vector,
                            const double direction[3]) {
    vz_digest sum = {0};
    for (int k = 0; k < 3; k++) {
        VZ_AUTO_FREE char *name = vz_format("%s.%s_%c", group, vector, 'x' + k);
        const vz_digest part = means_of(picture, run, name, stage, stage, PULLING_POINTS);
        sum = k ? sum : (vz_digest){part.count, VZ_PICTURE_NEW(picture, double, part.count)};
        for (size_t n = 0; n < part.count; n++)
            sum.means[n] += direction[k] * part.means[n];
    }
    return sum;
}

// The force that drags a group is the opposite of what the other atoms exert on it.
void vz_add_drag_forces(vz_picture *picture, const vz_drawn_run *run) {
    vz_plot_panel *panel = NULL;
    size_t count = 0;
    for (const vz_drawn_stage *s = run->stages; s < run->stages + run->count; s++)
        for (size_t g = 0; s->facts.move && g < s->facts.move->count && count < VZ_MAX_SERIES;
             g++) {
            const vz_node *group = &s->facts.move->children[g];
            double way[3], back[3] = {0};
            vz_protocol_numbers(group, way);
            if (vz_norm(way) == 0 || !group->key)
                continue;
            vz_normalise(way);
            vz_add_scaled(back, -1, way);
            const vz_digest travel = part_along(picture, run, s, group->key, "centre", way);
            for (size_t n = travel.count; n-- > 0;)
                travel.means[n] -= *travel.means;
            const vz_table_column x = {"distance", "Å"};
            panel = panel ? panel : vz_add_panel(picture, "Dragging", &x, "force", "eV/Å");
            panel->series[count++] =
                series_of(run->count > 1 ? VZ_PICTURE_TEXT(picture, "%s, stage %lld", group->key,
                                                           (long long)s->number)
                                         : VZ_PICTURE_TEXT(picture, "%s", group->key),
                          travel, part_along(picture, run, s, group->key, "force", back));
        }
}
