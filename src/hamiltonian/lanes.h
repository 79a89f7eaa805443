// What the operators' CPU kernels share. SIMD lanes hold different vectors, and a single ("lone")
// vector takes the same arithmetic in one lane.
#pragma once

#include "hamiltonian/atomistic/preconditioner.h"
#include "physics/simd/real.h"

// Volatile, since compilers otherwise load a value again for each use, and loads are the
// bottleneck.
VZ_INLINE real vz_load_lanes(const scalar *values, bool lone) {
    return lone ? (real){*values} : *(const volatile real *)values;
}

VZ_INLINE void vz_store_lanes(scalar *values, real x, bool lone) {
    if (lone)
        *values = x[0];
    else
        vz_store(values, x);
}

// The few levels of a usual job would leave half of 16 lanes idle. For atoms with complex or spinor
// states, such a register therefore holds 8 real parts and the 8 imaginary ones that follow them.
enum { VZ_ATOM_COMPLEX_LANES = VZ_LANES == 16 ? 8 : VZ_LANES };

VZ_INLINE real vz_feed_lanes(const vz_step *step) {
    real feed = {0};
    for (size_t lane = 0; lane < VZ_LANES && step->source; lane++)
        feed[lane] = (scalar)step->feed[lane & (step->width - 1)];
    return feed;
}

// scale·(energy − E) in each lane. E is the lane's centre, or in a plain step the shift.
VZ_INLINE real vz_above_centres(const vz_step *step, double energy) {
    real above = vz_splat((scalar)(step->scale * (energy - step->shift)));
    for (size_t lane = 0; lane < VZ_LANES && step->centres; lane++)
        above[lane] = (scalar)(step->scale * (energy - step->centres[lane & (step->width - 1)]));
    return above;
}

// The shape of a step. In the recurrences it is known at compile time, so every offset is constant.
typedef struct {
    size_t width;
    int parts;
    bool lone, fed;
} vz_kernel_shape;

VZ_INLINE int vz_parts_in_register(vz_kernel_shape s) {
    return !VZ_SIMD_DOUBLE && s.width < VZ_LANES ? 2 : 1;
}

// One part of a site's orbital. Where a register holds two parts, an imaginary one comes as the
// halves (Im, −Re) of −i x. Whatever is right for the real part is then right for both, since H is
// linear over the complex numbers.
VZ_INLINE real vz_load_part(const scalar *site, vz_kernel_shape s, int orbital, int part) {
    const scalar *values = site + (size_t)(orbital * s.parts + part) * s.width;
    if (vz_parts_in_register(s) == 1 || part % 2 == 0)
        return vz_load_lanes(values, s.lone);
    const real pair = vz_load(values - s.width);
    real turned;
    VZ_UNROLL
    for (int lane = 0; lane < VZ_LANES; lane++)
        turned[lane] = pair[lane ^ VZ_LANES / 2];
    real signs;
    VZ_UNROLL
    for (int lane = 0; lane < VZ_LANES; lane++)
        signs[lane] = lane < VZ_LANES / 2 ? 1 : -1;
    return signs * turned;
}

// What a step does with an atom's sums, once they hold scale·(H − E)x.
typedef struct {
    real keep, feed, recentre;
} vz_atom_ending;

VZ_INLINE vz_atom_ending vz_atom_ending_of(const vz_step *step) {
    return (vz_atom_ending){vz_splat((scalar)step->keep), vz_feed_lanes(step),
                            -vz_above_centres(step, step->shift)};
}

// y += K·sums on one atom. An ordinary atom's K has only its diagonal and its corners.
VZ_INLINE void vz_add_weighted(real y[VZ_ORBITALS], const vz_site_weights *weights,
                               const real sums[VZ_ORBITALS], bool is_ordinary) {
    VZ_UNROLL
    for (int d = VZ_DXY; d <= VZ_DZ2; d++)
        y[d] += (scalar)weights->d * sums[d];
    VZ_UNROLL
    for (int a = 0; a < VZ_MIXED_ORBITALS; a++) {
        VZ_UNROLL
        for (int b = 0; b < VZ_MIXED_ORBITALS; b++)
            if (!is_ordinary || a == b || (a ^ b) == VZ_MIXED_S_STAR)
                y[vz_mixed_orbital(a)] += (scalar)weights->mixed[a][b] * sums[vz_mixed_orbital(b)];
    }
}

// `own` is the atom's s orbital in the step's input, and `place` that in its output and source.
VZ_INLINE void vz_end_atom(real sums[VZ_ORBITALS], const vz_atom_ending *ending,
                           const vz_step *step, vz_kernel_shape s, const scalar *own, size_t place,
                           size_t atom) {
    const size_t row = (size_t)s.parts * s.width;
    scalar *out = (scalar *)step->out + place;
    if (s.fed) {
        VZ_UNROLL
        for (size_t a = 0; a < VZ_ORBITALS; a++)
            sums[a] += ending->feed * vz_load((const scalar *)step->source + place + a * row);
    }
    real y[VZ_ORBITALS];
    const vz_preconditioner *k = step->preconditioner;
    if (!k) {
        VZ_UNROLL
        for (size_t a = 0; a < VZ_ORBITALS; a++)
            y[a] = sums[a] + ending->keep * vz_load_lanes(out + a * row, s.lone);
    } else {
        VZ_UNROLL
        for (size_t a = 0; a < VZ_ORBITALS; a++)
            y[a] = ending->keep * vz_load_lanes(out + a * row, s.lone) +
                   ending->recentre * vz_load_lanes(own + a * row, s.lone);
        const uint32_t kind = k->places[atom];
        if (__builtin_expect(kind < VZ_MOST_MATERIALS, 1))
            vz_add_weighted(y, k->weights + kind, sums, true);
        else
            vz_add_weighted(y, k->weights + kind, sums, false);
    }
    VZ_UNROLL
    for (size_t a = 0; a < VZ_ORBITALS; a++)
        vz_store_lanes(out + a * row, y[a], s.lone);
}

typedef void vz_kernel_loop(const void *model, vz_step step, const void *constants,
                            vz_kernel_shape shape, size_t begin, size_t end);

VZ_INLINE void vz_loop_over_runs(vz_kernel_loop *loop, const void *model, const vz_step *step,
                                 const void *constants, vz_kernel_shape shape, size_t site_size,
                                 size_t begin, size_t end) {
    const vz_site_run whole = {(uint32_t)begin, (uint32_t)end},
                      *runs = step->runs ? step->runs : &whole;
    for (size_t n = 0; n < (step->runs ? step->run_count : 1); n++) {
        const size_t skipped = (runs[n].begin - begin) * site_size * shape.width;
        vz_step part = *step;
        part.out = (scalar *)step->out + skipped;
        if (shape.fed)
            part.source = (const scalar *)step->source + skipped;
        loop(model, part, constants, shape, runs[n].begin, runs[n].end);
    }
}

// Inlines a kernel's loop once for each shape that a step can have, and runs the right one.
VZ_INLINE void vz_specialise(vz_kernel_loop *loop, const void *model, const vz_step *step,
                             const void *constants, int orbitals, int parts, size_t begin,
                             size_t end) {
    const size_t size = (size_t)orbitals * (size_t)parts;
    const size_t strip = orbitals > 1 && parts > 1 ? VZ_ATOM_COMPLEX_LANES : VZ_LANES;
    if (!VZ_SIMD_DOUBLE && step->source)
        vz_loop_over_runs(loop, model, step, constants,
                          (vz_kernel_shape){strip, parts, .fed = true}, size, begin, end);
    else if (!VZ_SIMD_DOUBLE || step->width == strip)
        vz_loop_over_runs(loop, model, step, constants, (vz_kernel_shape){strip, parts}, size,
                          begin, end);
    else if (step->width == 1)
        vz_loop_over_runs(loop, model, step, constants, (vz_kernel_shape){1, parts, .lone = true},
                          size, begin, end);
    else
        vz_loop_over_runs(loop, model, step, constants, (vz_kernel_shape){step->width, parts}, size,
                          begin, end);
}
