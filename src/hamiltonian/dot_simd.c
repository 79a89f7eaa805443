// The dot's product on the CPU: one atom at a time, with different vectors in the lanes.
#include "hamiltonian/dot.h"
#include "hamiltonian/lanes.h"
#include "physics/tight_binding.h"

// The model's constants with the step's scale and shift folded in.
typedef struct {
    real hopping[2][VZ_ORBITALS][VZ_ORBITALS], energies[VZ_ORBITALS], keep, feed;
    scalar dangling, spin_orbit;
} constants;

VZ_INLINE void add_own_terms(real sums[VZ_ORBITALS], const constants *c, vz_kernel_shape s,
                             unsigned kind, const scalar *site, int part) {
    const size_t row = (size_t)s.parts * s.width;
    if (__builtin_expect(kind & ((1 << VZ_BONDS) - 1), 0)) {
        real own[4];
        VZ_UNROLL
        for (size_t a = 0; a < 4; a++)
            own[a] = vz_load_lanes(site + a * row + (size_t)part * s.width, s.lone);
        for (int bond = 0; bond < VZ_BONDS; bond++)
            if (kind >> bond & 1)
                vz_add_dangling_bond(sums, bond, kind >> VZ_BONDS ? -1 : 1, c->dangling, own);
    }
    if (s.parts != VZ_SPINOR_PARTS)
        return;
    VZ_UNROLL
    for (int axis = 0; axis < 3; axis++) {
        const scalar *p = site + VZ_PX * row + (size_t)(part ^ (3 - axis)) * s.width;
        vz_add_spin_orbit(sums, axis, part, c->spin_orbit,
                          vz_load_lanes(p + (size_t)(axis + 1) % 3 * row, s.lone),
                          vz_load_lanes(p + (size_t)(axis + 2) % 3 * row, s.lone));
    }
}

// One part of the vectors in the lanes from `column` on.
VZ_INLINE void apply_atom(const vz_dot_model *dot, const vz_step *step, const constants *c,
                          vz_kernel_shape s, size_t atom, size_t place, int part, size_t column) {
    const size_t row = (size_t)s.parts * s.width, site = VZ_ORBITALS * row;
    const size_t offset = (size_t)part * s.width + column;
    const scalar *in = step->in, *source = step->source, *own = in + atom * site;
    scalar *out = (scalar *)step->out + place * site + offset;
    const real potential = vz_splat((scalar)(step->scale * dot->potentials[atom]));
    real sums[VZ_ORBITALS];
    VZ_UNROLL
    for (size_t a = 0; a < VZ_ORBITALS; a++) {
        sums[a] = c->keep * vz_load_lanes(out + a * row, s.lone);
        sums[a] += (c->energies[a] + potential) * vz_load_lanes(own + offset + a * row, s.lone);
        if (s.fed)
            sums[a] += c->feed * vz_load(source + place * site + offset + a * row);
    }
    const unsigned kind = dot->kinds[atom];
    add_own_terms(sums, c, s, kind, own + column, part);
    const uint32_t *bonded = dot->neighbours + VZ_BONDS * atom;
    VZ_UNROLL
    for (int b = 0; b < VZ_ORBITALS; b++) {
        real neighbours[VZ_BONDS];
        VZ_UNROLL
        for (int bond = 0; bond < VZ_BONDS; bond++)
            neighbours[bond] =
                vz_load_lanes(in + bonded[bond] * site + offset + (size_t)b * row, s.lone);
        vz_add_hopping(sums, b, c->hopping[kind >> VZ_BONDS][b], neighbours);
    }
    VZ_UNROLL
    for (size_t a = 0; a < VZ_ORBITALS; a++)
        vz_store_lanes(out + a * row, sums[a], s.lone);
}

VZ_INLINE void apply_shape(const void *model, vz_step step, const void *prepared, vz_kernel_shape s,
                           size_t begin, size_t end) {
    const vz_dot_model *dot = model;
    for (size_t atom = begin; atom < end; atom++)
        for (int part = 0; part < s.parts; part++)
            for (size_t column = 0; column < s.width; column += VZ_LANES)
                apply_atom(dot, &step, prepared, s, atom, atom - begin, part, column);
}

static void apply(const void *model, const vz_step *step, size_t begin, size_t end) {
    const vz_dot_model *dot = model;
    const double scale = step->scale;
    constants c;
    c.keep = vz_splat((scalar)step->keep);
    c.feed = vz_feed_lanes(step);
    c.dangling = (scalar)(scale * VZ_DANGLING_BOND_SHIFT);
    c.spin_orbit = (scalar)(scale * VZ_SILICON_SPIN_ORBIT);
    for (int b = 0; b < VZ_ORBITALS; b++) {
        c.energies[b] = vz_splat((scalar)(scale * (dot->silicon.energies[b] - step->shift)));
        for (int side = 0; side < 2; side++)
            for (int a = 0; a < VZ_ORBITALS; a++)
                c.hopping[side][b][a] =
                    vz_splat((scalar)(scale * dot->silicon.hopping[side][b][a]));
    }
    if (dot->parts == VZ_SPINOR_PARTS)
        vz_specialise(apply_shape, model, step, &c, VZ_SPINOR_PARTS, begin, end);
    else
        vz_specialise(apply_shape, model, step, &c, VZ_REAL_PARTS, begin, end);
}

const vz_operator_kernel VZ_SIMD_NAME(vz_dot_kernel) = {VZ_LANES, apply};
