// Particle-mesh Ewald on one GPU; potential/mesh/mesh.h has the method. The mesh is stored with its
// last axis fastest. Its transform has points[2]/2 + 1 complex *waves* along that axis.
#pragma once

#include "accel/kernels/md/watch.h"
#include "core/atoms.h"
#include "physics/classical/coulomb.h"
#include "physics/classical/particle_mesh.h"

enum { VZ_MESH_THREADS = 64 };

// VZ_MESH_ORDER threads an atom, one for each point along the last axis. The sums must start as
// zeros. They count whole quanta of charge, and so do not depend on the order of the threads.
// `charges` replaces the atoms' own, unless it is NULL.
VZ_KERNEL mesh_spread(const vz_mesh_box *__restrict box, const vz_atom *__restrict atoms, int count,
                      double *sums, const vz_watch *__restrict watch, int batch_step,
                      const double *__restrict charges);

// A thread a point.
VZ_KERNEL mesh_convert(const double *__restrict sums, int count,
                       VZ_VARYING(scalar) *__restrict values);

// A thread a wave.
VZ_KERNEL mesh_green(const vz_mesh_box *__restrict box, int count,
                     VZ_VARYING(scalar) *__restrict green);
VZ_KERNEL mesh_multiply(const VZ_VARYING(scalar) *__restrict waves,
                        const VZ_VARYING(scalar) *__restrict green, int count,
                        VZ_VARYING(scalar) *__restrict products);

// Each of the `blocks` blocks sets six numbers, its part of the virial.
VZ_KERNEL mesh_virial(const vz_mesh_box *__restrict box, const VZ_VARYING(scalar) *__restrict waves,
                      const VZ_VARYING(scalar) *__restrict green, int count, int blocks,
                      double *__restrict parts);

// VZ_MESH_ORDER threads an atom: sets its force and energy, and adds to the net force. The last
// two arrays may be NULL.
VZ_KERNEL mesh_interpolate(const vz_mesh_box *__restrict box, const vz_atom *__restrict atoms,
                           int count, const VZ_VARYING(scalar) *__restrict values,
                           vz_coulomb_record *__restrict results, double *net_force,
                           const vz_watch *__restrict watch, int batch_step,
                           const double *__restrict charges, double *__restrict potentials);

// A thread an atom.
VZ_KERNEL mesh_add_forces(const vz_coulomb_record *__restrict results,
                          const double *__restrict net_force, int count,
                          vz_force *__restrict forces, double *__restrict energies,
                          const vz_watch *__restrict watch, int batch_step);
