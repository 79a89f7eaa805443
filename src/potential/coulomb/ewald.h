// How an Ewald sum is split between the pairs and the mesh, and the pairs' part of it:
//     V = q q′ (erfc(αr)/r + offset + tilt·r¹²).
// The last two terms are as small as the accuracy. They make V and its slope vanish at the cutoff,
// so that finite differences of forces, as for phonons, see no jump.
#pragma once

#include "physics/classical/classical_tables.h"
#include "potential/kernel/records.h"
#include "potential/mesh/mesh.h"
#include "potential/potential.h"

#define VZ_DEFAULT_ACCURACY 1e-5

// What the user asks for.
typedef struct vz_ewald_request {
    double cutoff; // Å, or NaN
    double accuracy;
    bool is_default; // a free cluster then takes the term as it is, with its direct sum
    bool is_alone;   // the term has no other forces, so another term's kernel may take its pairs
} vz_ewald_request;

// The same fitted to a structure's charges. It does not depend on the cell, so a resumed run and
// every supercell have the same.
typedef struct vz_ewald {
    double cutoff, alpha; // Å, 1/Å
    double accuracy;
    double largest_charge, net_charge; // e
} vz_ewald;

// Takes the keys `accuracy` and the one for the cutoff, of which either may be NaN.
vz_status vz_ewald_request_make(double cutoff, double accuracy, vz_ewald_request *request);

// Sets the rest of `ewald` from its charges. `pair_cutoff` is that of the forces that share the
// loop over the pairs. Not collective.
vz_status vz_ewald_fit(const vz_ewald_request *request, const vz_cell *cell, double pair_cutoff,
                       vz_precision precision, vz_ewald *ewald);

// The mesh's part, without `simd` and `threads`.
vz_mesh_settings vz_ewald_mesh(const vz_ewald *ewald, vz_precision precision);

// Adds the pairs' part to a pair kernel's tables: the spline, and then the cluster engine's series.
// Widens that engine's ranges, or takes its kernel away if its rounding would miss the accuracy.
void vz_ewald_add_pairs(const vz_ewald *ewald, vz_records *records, vz_lj_tables *tables,
                        vz_cluster_model *clusters);

// The first term that asks for an Ewald sum, or NULL.
const vz_term *vz_ewald_term(const vz_potential *potential);
