// The dot's product on the CPU: one atom at a time, with different vectors in the lanes.
#include "hamiltonian/dot/dot.h"
#include "hamiltonian/lanes.h"
#include "physics/tight_binding/tight_binding.h"

// The model's constants with the step's scale and shift folded in.
typedef struct {
    scalar hopping[2][VZ_HOPPING_SIZE];
    real energies[VZ_SHELLS];
    vz_atom_ending ending;
    scalar dangling, spin_orbit;
} constants;

VZ_INLINE void add_own_terms(real sums[VZ_ORBITALS], const constants *c, vz_kernel_shape s,
                             unsigned kind, const scalar *site, int part) {
    if (__builtin_expect(kind & ((1 << VZ_BONDS) - 1), 0)) {
        real own[4];
        VZ_UNROLL
        for (int a = 0; a < 4; a++)
            own[a] = vz_load_part(site, s, a, part);
        for (int bond = 0; bond < VZ_BONDS; bond++)
            if (kind >> bond & 1)
                vz_add_dangling_bond(sums, bond, kind >> VZ_BONDS ? -1 : 1, c->dangling, own);
    }
    if (s.parts != VZ_SPINOR_PARTS)
        return;
    VZ_UNROLL
    for (int axis = 0; axis < 3; axis++)
        vz_add_spin_orbit(sums, axis, part, c->spin_orbit,
                          vz_load_part(site, s, VZ_PX + (axis + 1) % 3, part ^ (3 - axis)),
                          vz_load_part(site, s, VZ_PX + (axis + 2) % 3, part ^ (3 - axis)));
}

VZ_INLINE vz_transform transform(const scalar *const bonded[VZ_BONDS], vz_kernel_shape s,
                                 int orbital) {
    const size_t n = (size_t)(orbital * s.parts) * s.width;
    return vz_walsh(vz_load_lanes(bonded[0] + n, s.lone), vz_load_lanes(bonded[1] + n, s.lone),
                    vz_load_lanes(bonded[2] + n, s.lone), vz_load_lanes(bonded[3] + n, s.lone));
}

// The triples come first, while registers are still free.
VZ_INLINE void add_hopping(real sums[VZ_ORBITALS], const scalar *hopping, vz_kernel_shape s,
                           const scalar *const bonded[VZ_BONDS]) {
    VZ_UNROLL
    for (int is_d = 0; is_d < 2; is_d++)
        vz_hop_from_triple(sums, hopping, is_d, transform(bonded, s, vz_triple_member(is_d, 0)),
                           transform(bonded, s, vz_triple_member(is_d, 1)),
                           transform(bonded, s, vz_triple_member(is_d, 2)));
    vz_hop_from_s(sums, hopping, VZ_S, transform(bonded, s, VZ_S));
    vz_hop_from_eg(sums, hopping, VZ_DX2Y2, transform(bonded, s, VZ_DX2Y2));
    vz_hop_from_eg(sums, hopping, VZ_DZ2, transform(bonded, s, VZ_DZ2));
    vz_hop_from_s(sums, hopping, VZ_S_STAR, transform(bonded, s, VZ_S_STAR));
}

// One part of the vectors in the lanes from `column` on.
VZ_INLINE void apply_atom(const vz_dot_model *dot, const vz_step *step, const constants *c,
                          vz_kernel_shape s, size_t atom, size_t place, int part, size_t column) {
    const size_t row = (size_t)s.parts * s.width, site = VZ_ORBITALS * row;
    const size_t offset = (size_t)part * s.width + column;
    const scalar *in = step->in, *own = in + atom * site;
    const unsigned kind = dot->kinds[atom];
    const scalar *bonded[VZ_BONDS];
    VZ_UNROLL
    for (size_t bond = 0; bond < VZ_BONDS; bond++)
        bonded[bond] = in + dot->neighbours[VZ_BONDS * atom + bond] * site + offset;
    real sums[VZ_ORBITALS] = {{0}};
    add_hopping(sums, c->hopping[kind >> VZ_BONDS], s, bonded);
    add_own_terms(sums, c, s, kind, own + column, part);
    const real potential = vz_splat((scalar)(step->scale * dot->atoms.potentials[atom]));
    VZ_UNROLL
    for (size_t a = 0; a < VZ_ORBITALS; a++)
        sums[a] += (c->energies[vz_orbital_shell[a]] + potential) *
                   vz_load_lanes(own + offset + a * row, s.lone);
    vz_end_atom(sums, &c->ending, step, s, own + offset, place * site + offset, atom);
}

VZ_INLINE void apply_shape(const void *model, vz_step step, const void *prepared, vz_kernel_shape s,
                           size_t begin, size_t end) {
    const vz_dot_model *dot = model;
    for (size_t atom = begin; atom < end; atom++)
        for (int part = 0; part < s.parts; part += vz_parts_in_register(s))
            for (size_t column = 0; column < s.width; column += VZ_LANES)
                apply_atom(dot, &step, prepared, s, atom, atom - begin, part, column);
}

static void apply(const void *model, const vz_step *step, size_t begin, size_t end) {
    const vz_dot_model *dot = model;
    const double scale = step->scale;
    constants c;
    c.ending = vz_atom_ending_of(step);
    c.dangling = (scalar)(scale * VZ_DANGLING_BOND_SHIFT);
    c.spin_orbit = (scalar)(scale * dot->silicon.spin_orbit);
    for (int b = 0; b < VZ_ORBITALS; b++) {
        c.energies[vz_orbital_shell[b]] = vz_above_centres(step, dot->silicon.energies[b]);
        for (int side = 0; side < 2; side++)
            for (int a = 0; a < VZ_ORBITALS; a++)
                c.hopping[side][VZ_ORBITALS * b + a] =
                    (scalar)(scale * dot->silicon.hopping[side][b][a]);
    }
    if (dot->parts == VZ_SPINOR_PARTS)
        vz_specialise(apply_shape, model, step, &c, VZ_ORBITALS, VZ_SPINOR_PARTS, begin, end);
    else
        vz_specialise(apply_shape, model, step, &c, VZ_ORBITALS, VZ_REAL_PARTS, begin, end);
}

const vz_operator_kernel VZ_SIMD_NAME(vz_dot_kernel) = {VZ_LANES, VZ_ATOM_COMPLEX_LANES, apply};
