#include "analysis/motion/paths.h"

#include "core/vector.h"

#include <string.h>

#define LONGEST_STEP 0.4 // periods; if steps are longer, some will have exceeded a half

vz_paths vz_paths_make(const vz_frames *frames, vz_unwrapping unwrap) {
    const vz_structure *first = &frames->first;
    const bool is_own = frames->file.h5 && vz_h5_has_format(frames->file.h5, VZ_TRAJECTORY_FORMAT);
    vz_paths made = {frames, .checks_steps = unwrap == VZ_UNWRAP_AUTO};
    made.unwraps = vz_cell_periodic_count(&first->cell) > 0 &&
                   (unwrap == VZ_UNWRAP || (unwrap == VZ_UNWRAP_AUTO && !is_own));
    made.positions = vz_alloc(3 * first->count, sizeof *made.positions);
    made.steps = made.positions + first->count;
    made.paths = made.steps + first->count;
    return made;
}

void vz_paths_free(vz_paths *paths) {
    free(paths->positions);
}

// Moves the latest positions as the cell does, keeping their fractions of its periodic vectors.
static void carry_along(vz_paths *paths, const vz_cell *cell) {
    vz_lattice old = vz_cell_lattice(&paths->cell); // its open directions complete the basis
    double changes[3][3] = {{0}}, fractions[3][3] = {{0}};
    paths->cell_has_changed = false;
    for (int n = 0; n < 9; n++)
        if (cell->periodic[n / 3]) {
            old.vectors[n / 3][n % 3] = paths->cell.vectors[n / 3][n % 3];
            changes[n / 3][n % 3] = cell->vectors[n / 3][n % 3] - old.vectors[n / 3][n % 3];
            paths->cell_has_changed |= changes[n / 3][n % 3] != 0;
        }
    for (int a = 0; a < 3; a++) {
        double area[3];
        vz_cross(old.vectors[(a + 1) % 3], old.vectors[(a + 2) % 3], area);
        vz_add_scaled(fractions[a], 1 / vz_dot(area, old.vectors[a]), area);
    }
    for (size_t i = 0; i < paths->frames->first.count && paths->cell_has_changed; i++) {
        double *x = paths->positions[i];
        const double before[3] = {x[0], x[1], x[2]};
        for (int a = 0; a < 3; a++)
            vz_add_scaled(x, vz_dot(fractions[a], before), changes[a]);
    }
}

// Replaces each step by its nearest image, and returns the longest, in periods.
static double shorten_steps(vz_paths *paths, const vz_cell *cell) {
    const vz_lattice lattice = vz_cell_lattice(cell);
    double longest = 0;
    for (size_t i = 0; i < paths->frames->first.count; i++)
        for (int a = 0; a < 3; a++) {
            double periods = vz_dot(lattice.normals[a], paths->steps[i]) / lattice.heights[a];
            if (!lattice.periodic[a] || fabs(periods) < LONGEST_STEP)
                continue;
            vz_add_scaled(paths->steps[i], -rint(periods), lattice.vectors[a]);
            longest = fmax(longest, fabs(periods - rint(periods)));
        }
    return longest;
}

vz_status vz_paths_step(vz_paths *paths, const vz_snapshot *frame) {
    const vz_frames *frames = paths->frames;
    const size_t count = frames->first.count;
    if (frame->number > 0) {
        carry_along(paths, &frame->cell);
        for (size_t i = 0; i < count; i++)
            for (int k = 0; k < 3; k++)
                paths->steps[i][k] = frame->vectors[i][k] - paths->positions[i][k];
        const bool is_lost = paths->unwraps && shorten_steps(paths, &frame->cell) > LONGEST_STEP;
        VZ_REQUIRE(!paths->unwraps || !paths->checks_steps ||
                       !vz_comm_any(frames->file.comm, is_lost),
                   "%s, frame %.0f: atoms have moved by nearly half the cell, too far to follow "
                   "them across its faces; use closer frames, or unwrap=false if the positions "
                   "were never wrapped",
                   frames->file.path, frame->moment.index);
    }
    memcpy(paths->positions, frame->vectors, count * sizeof *paths->positions);
    paths->cell = frame->cell;
    return VZ_OK;
}

void vz_paths_add_steps(vz_paths *paths) {
    for (size_t i = 0; i < paths->frames->first.count; i++)
        vz_add_scaled(paths->paths[i], 1, paths->steps[i]);
}

vz_status vz_paths_clock(vz_paths *paths, const vz_snapshot *frame) {
    const char *path = paths->frames->file.path;
    const double time = frame->moment.time, interval = time - paths->time;
    VZ_REQUIRE(isfinite(time), "%s does not tell the time of frame %.0f; give 'frame_time' in fs",
               path, frame->moment.index);
    const double ticks = frame->moment.tick - paths->tick;
    paths->time = time;
    paths->tick = frame->moment.tick;
    if (frame->number == 1) {
        paths->interval = interval;
        paths->ticks = ticks;
    }
    VZ_REQUIRE(frame->number == 0 || interval > 0,
               "%s: frame %.0f is not later than the one before", path, frame->moment.index);
    // Some programs store times in single precision.
    VZ_REQUIRE(frame->number == 0 ||
                   fabs(interval - paths->interval) < 1e-4 * interval + 3e-7 * fabs(time),
               "%s: frames are %g fs apart, but frame %.0f comes after %g fs; choose evenly spaced "
               "ones with 'stage' or 'frames'",
               path, paths->interval, frame->moment.index, interval);
    // `frame_time` would hide the frame that a restarted run repeats, or a change of the interval.
    VZ_REQUIRE(frame->number == 0 || isnan(paths->frames->choice->frame_time) ||
                   fabs(ticks - paths->ticks) <= 1e-4 * fabs(ticks),
               "%s: by the dump's steps or times, frames are %g apart, but frame %.0f comes after "
               "%g; choose evenly spaced ones with 'frames'",
               path, paths->ticks, frame->moment.index, ticks);
    return VZ_OK;
}
