#include "io/structure/lammps/conventions.h"

#include "core/units.h"
#include "io/structure/frame_data.h"

#include <string.h>

#define HOTTEST 1e5 // K; velocities that would mean more in real units are in metal ones

// The only element whose weight is within 0.1 u, or 0.
static int element_of_mass(double mass) {
    int match = 0, matches = 0;
    for (int element = 1; element <= VZ_LAST_ELEMENT; element++)
        if (fabs(vz_element_mass(element) - mass) < 0.1) {
            match = element;
            matches++;
        }
    return matches == 1 ? match : 0;
}

int vz_lammps_element(int named, double mass) {
    if (named && fabs(mass / vz_element_mass(named) - 1) <= 0.2)
        return named;
    const int weighed = mass > 0 ? element_of_mass(mass) : 0;
    return named && weighed ? 0 : named ? named : weighed;
}

vz_status vz_lammps_parse_units(const vz_text *text, const char *word, vz_lammps_units *units) {
    VZ_TEXT_REQUIRE(text, strcmp(word, "metal") == 0 || strcmp(word, "real") == 0,
                    "the file is in '%.40s' units; only metal and real, which use Å, can be read",
                    word);
    *units = *word == 'm' ? VZ_UNITS_METAL : VZ_UNITS_REAL;
    return VZ_OK;
}

// Velocities are Å/ps in metal units and Å/fs in real ones. The wrong choice would change the
// temperature by a factor of a million.
static vz_status infer_units(vz_comm comm, const char *path, const vz_structure *frame,
                             vz_lammps_units *units) {
    vz_sum mv2 = {0};
    for (const vz_atom *atom = frame->atoms; atom < frame->atoms + frame->count; atom++)
        vz_sum_add(&mv2, atom->mass * vz_dot(atom->velocity, atom->velocity));
    vz_comm_reduce_sums(comm, &mv2, 1);
    const double if_real =
        vz_sum_value(&mv2) * VZ_MV2_TO_EV / (3 * VZ_BOLTZMANN * (double)frame->total);
    VZ_REQUIRE(if_real == 0 || !(if_real < HOTTEST),
               "%s: the velocities mean %.3g K in real units and %.3g K in metal units; give "
               "lammps_units=real or lammps_units=metal",
               path, if_real, if_real / (VZ_FS_PER_PS * VZ_FS_PER_PS));
    *units = if_real == 0 ? VZ_UNITS_UNKNOWN : VZ_UNITS_METAL;
    return VZ_OK;
}

vz_status vz_lammps_convert_velocities(vz_comm comm, const char *path, vz_lammps_units *units,
                                       vz_structure *frame) {
    if (!frame->has_velocities)
        return VZ_OK;
    if (*units == VZ_UNITS_UNKNOWN)
        VZ_TRY(infer_units(comm, path, frame, units));
    for (size_t i = 0; i < frame->count && *units != VZ_UNITS_REAL; i++)
        for (int k = 0; k < 3; k++)
            frame->atoms[i].velocity[k] /= VZ_FS_PER_PS;
    return VZ_OK;
}

vz_status vz_lammps_give_origin(const vz_structure_hints *hints, vz_structure *frame,
                                const double origin[3]) {
    return vz_norm(origin) > 0 ? vz_frame_give_pair(hints, frame, "Origin", origin, 3) : VZ_OK;
}
