// The product with bonded atoms on the CPU: one atom at a time, with different vectors in the
// lanes. A shape's `parts` are the components of an orbital here.
#include "hamiltonian/bonded/bonded.h"
#include "hamiltonian/lanes.h"
#include "physics/tight_binding/bonded.h"

typedef struct {
    vz_atom_ending ending;
    real zero; // −scale·E
    scalar zeeman[VZ_ZEEMAN_SIZE];
} constants;

// An atom's numbers in the working precision.
VZ_INLINE const scalar *numbers_of(const vz_bonded_model *model, size_t atom,
                                   scalar *restrict room) {
#if VZ_SIMD_DOUBLE
#pragma omp simd
    for (size_t n = 0; n < VZ_ATOM_SIZE; n++)
        room[n] = vz_split_number(model->numbers, atom * VZ_ATOM_SIZE + n);
    return room;
#else
    (void)room;
    return model->numbers.leading + atom * VZ_ATOM_SIZE;
#endif
}

VZ_INLINE void load_component(const scalar *site, vz_kernel_shape s, int component,
                              real x[VZ_ORBITALS]) {
    VZ_UNROLL
    for (int a = 0; a < VZ_ORBITALS; a++)
        x[a] = vz_load_part(site, s, a, component);
}

// `phase` is the bond's cosine and sine, or NULL.
VZ_INLINE void add_bond(real sums[VZ_ORBITALS], const scalar *bond, const double *phase,
                        const scalar *site, vz_kernel_shape s, int component) {
    real x[VZ_ORBITALS];
    load_component(site, s, component, x);
    if (s.parts > 1 && phase) {
        const scalar cosine = (scalar)phase[0], sine = vz_sign_of_i(component) * (scalar)phase[1];
        VZ_UNROLL
        for (int b = 0; b < VZ_ORBITALS; b++)
            x[b] = cosine * x[b] + sine * vz_load_part(site, s, b, component ^ 1);
    }
    vz_add_hopping(sums, bond, x);
}

VZ_INLINE void add_zeeman(real sums[VZ_ORBITALS], const scalar *zeeman, const scalar *site,
                          vz_kernel_shape s, int component) {
    for (int from = 0; from < s.parts; from++) {
        real x[VZ_ORBITALS];
        load_component(site, s, from, x);
        if (from == (component ^ 1))
            vz_add_orbital_zeeman(sums, zeeman, component, x);
        else if (s.parts == VZ_SPINOR_PARTS)
            vz_add_spin_zeeman(sums, zeeman, component, from, x);
    }
}

VZ_INLINE void add_spin_orbit(real sums[VZ_ORBITALS], scalar lambda, const scalar *site,
                              vz_kernel_shape s, int component) {
    VZ_UNROLL
    for (int axis = 0; axis < 3; axis++)
        vz_add_spin_orbit(sums, axis, component, lambda,
                          vz_load_part(site, s, VZ_PX + (axis + 1) % 3, component ^ (3 - axis)),
                          vz_load_part(site, s, VZ_PX + (axis + 2) % 3, component ^ (3 - axis)));
}

// One component of the vectors in the lanes from `column` on.
VZ_INLINE void apply_atom(const vz_bonded_model *model, const vz_step *step, const constants *c,
                          const scalar *numbers, vz_kernel_shape s, size_t atom, size_t place,
                          int component, size_t column) {
    const size_t row = (size_t)s.parts * s.width, site = VZ_ORBITALS * row;
    const scalar *in = (const scalar *)step->in + column, *own = in + atom * site;
    const uint32_t *neighbours = model->neighbours + VZ_BONDS * atom;
    real sums[VZ_ORBITALS] = {{0}};
    for (int bond = 0; bond < VZ_BONDS; bond++)
        add_bond(sums, numbers + VZ_OWN_SIZE + VZ_BOND_SIZE * bond,
                 s.parts > 1 && model->phases ? model->phases[atom][bond] : NULL,
                 in + neighbours[bond] * site, s, component);
    if (s.parts > 1 && model->is_magnetic)
        add_zeeman(sums, c->zeeman, own, s, component);
    if (s.parts == VZ_SPINOR_PARTS)
        add_spin_orbit(sums, numbers[VZ_OWN_SPIN_ORBIT], own, s, component);
    real x[VZ_ORBITALS];
    load_component(own, s, component, x);
    vz_add_own_block(sums, numbers, x);

    const real diagonal = c->zero + (scalar)(step->scale * model->atoms.potentials[atom]);
    VZ_UNROLL
    for (size_t a = 0; a < VZ_ORBITALS; a++)
        sums[a] = (scalar)step->scale * sums[a] + diagonal * x[a];
    const size_t offset = (size_t)component * s.width;
    vz_end_atom(sums, &c->ending, step, s, own + offset, place * site + offset + column, atom);
}

VZ_INLINE void apply_shape(const void *model, vz_step step, const void *prepared, vz_kernel_shape s,
                           size_t begin, size_t end) {
    scalar room[VZ_SIMD_DOUBLE ? VZ_ATOM_SIZE : 1];
    for (size_t atom = begin; atom < end; atom++) {
        const scalar *numbers = numbers_of(model, atom, room);
        for (int component = 0; component < s.parts; component += vz_parts_in_register(s))
            for (size_t column = 0; column < s.width; column += VZ_LANES)
                apply_atom(model, &step, prepared, numbers, s, atom, atom - begin, component,
                           column);
    }
}

static void apply(const void *model, const vz_step *step, size_t begin, size_t end) {
    const vz_bonded_model *bonded = model;
    constants c = {vz_atom_ending_of(step), vz_above_centres(step, 0)};
    for (int n = 0; n < VZ_ZEEMAN_SIZE && bonded->is_magnetic; n++)
        c.zeeman[n] = (scalar)bonded->zeeman[n];
    if (bonded->components == VZ_SPINOR_PARTS)
        vz_specialise(apply_shape, model, step, &c, VZ_ORBITALS, VZ_SPINOR_PARTS, begin, end);
    else if (bonded->components == VZ_COMPLEX_PARTS)
        vz_specialise(apply_shape, model, step, &c, VZ_ORBITALS, VZ_COMPLEX_PARTS, begin, end);
    else
        vz_specialise(apply_shape, model, step, &c, VZ_ORBITALS, VZ_REAL_PARTS, begin, end);
}

const vz_operator_kernel VZ_SIMD_NAME(vz_bonded_kernel) = {VZ_LANES, VZ_ATOM_COMPLEX_LANES, apply};
