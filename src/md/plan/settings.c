#include "md/plan/settings.h"

const char *const vz_ensemble_names[] = {"nve", "nvt", "langevin", "npt", "nph", NULL};
const char *const vz_axes_names[] = {"x", "y", "xy", "z", "xz", "yz", "xyz", NULL};
const char *const vz_coupling_names[] = {"isotropic", "axes", "flexible", NULL};
const char *const vz_conductivity_names[] = {"none", "green-kubo", "hnemd", "nemd", NULL};
const char *const vz_free_energy_names[] = {"none", "solid", "liquid", NULL};
const char *const vz_dipole_unit_names[] = {"angstrom", "bohr", "debye", NULL};

#define TABLE(table)                                                                               \
    { .type = VZ_OPTION_GROUP, .group = (table) } // of the same struct
#define STAGE(name, kind) #name, VZ_OPTION_##kind, offsetof(vz_stage_settings, name)
#define RUN(name, kind) #name, VZ_OPTION_##kind, offsetof(vz_md_settings, name)

_Static_assert(offsetof(vz_md_settings, base) == 0, "a run's table takes in a stage's");

static const vz_option cell_options[] = {
    {STAGE(pressure, REALS), "On a cell that is free to change; one value, or [xx,yy,zz].", "GPa",
     "0", .most = 1e6, .longest = 3},
    {STAGE(pressure_axes, CHOICE),
     "The axes along which that cell changes. The others keep their length.", .fallback = "xyz",
     .choices = vz_axes_names},
    {0}};

static const vz_option restraint_options[] = {
    {STAGE(springs, NODE),
     "Springs in eV/Å² that tie each atom of a group to its site, as in {core: {stiffness: 5}}, or "
     "with centre: [x,y,z] its centre of mass to that point."},
    {STAGE(walls, NODE),
     "Harmonic walls around groups, as in {gas: {stiffness: 5, z: [0,30]}}, or with a centre and a "
     "radius."},
    {STAGE(forces, NODE),
     "A constant force in eV/Å on each atom of a group, as in {top: [0,0,-0.01]}."},
    {0}};

static const vz_option shared_stage_options[] = {
    {STAGE(fixed, NODE),
     "Groups, and atoms counted from 0, that do not move, as in [floor,0-15,20]. "
     "They join those that the structure's move_mask fixes."},
    {STAGE(skin, REAL), "How far the neighbour lists reach past the cutoff. It affects speed only.",
     "Å", "1.5", .sign = VZ_NOT_NEGATIVE, .most = 3},
    {0}};

static const vz_option dynamics_options[] = {
    {STAGE(steps, INTEGER),
     "Steps in all, also when resuming; raise it to extend a run. Required, unless each stage has "
     "its own.",
     .sign = VZ_NOT_NEGATIVE, .most = 1e15},
    {STAGE(timestep, REAL), "Length of a step.", "fs", "1", .sign = VZ_POSITIVE, .most = 1e6},
    {STAGE(max_move, REAL),
     "Shorten each step so that no atom moves further; 'timestep' is then the longest. 0 for no "
     "limit.",
     "Å", "0", .sign = VZ_NOT_NEGATIVE},
    {STAGE(stopping, NODE),
     "Electronic stopping: a table of eV against eV/Å, or {table: FILE, elements: [Fe,Cr], "
     "cutoff: 10}."},
    {STAGE(ensemble, CHOICE),
     "Constant energy; constant temperature, by a 'thermostat' or by Langevin dynamics; constant "
     "pressure and temperature; or constant pressure and enthalpy.",
     .fallback = "nve", .choices = vz_ensemble_names},
    {STAGE(temperature, REALS),
     "The thermostat's, or [start,end] for a linear ramp. It gives the first velocities if the "
     "structure has none, or if no thermostat uses it.",
     "K", .sign = VZ_NOT_NEGATIVE, .most = 1e9, .longest = 2},
    {STAGE(thermostat, TEXT), "That of nvt and npt: rescaling, nose-hoover or langevin.",
     .fallback = VZ_DEFAULT_THERMOSTAT},
    {STAGE(coupling_time, REAL), "The thermostat's relaxation time; 1/friction for langevin.", "fs",
     "200", .sign = VZ_POSITIVE},
    {STAGE(barostat, CHOICE),
     "Whether npt or nph scales the periodic directions alike or apart, or also shears them.",
     .fallback = "isotropic", .choices = vz_coupling_names},
    {STAGE(pressure_time, REAL), "The barostat's relaxation time.", "fs", "1000",
     .sign = VZ_POSITIVE},
    {STAGE(strain_rate, REALS),
     "Engineering strain rates [xx,yy,zz]. A barostat leaves the strained axes alone.", "1/fs",
     .most = 1, .longest = 3},
    TABLE(cell_options),
    TABLE(shared_stage_options),
    TABLE(restraint_options),
    {STAGE(electric_field, REALS),
     "A uniform field [x,y,z] on the atoms' fixed or Born charges; 0 for none.", "V/Å", .most = 100,
     .longest = 3},
    {STAGE(move, NODE),
     "Groups that are dragged at a constant velocity in Å/fs, as in {top: [0,0,1e-4]}."},
    {STAGE(velocity, NODE),
     "Velocities in Å/fs that are added to groups once, as in {left: [0.002,0,0]}."},
    {STAGE(thermostats, NODE),
     "Groups with a temperature or ramp of their own, as in {hot: 330, cold: 270}."},
    {STAGE(swaps, NODE),
     "Monte Carlo swaps of unlike atoms at 'temperature', as in {every: 10, trials: 100}. Its keys "
     "'elements' and 'group' limit them, and 'alone: true' leaves out the dynamics. With "
     "'chemical_potentials: {Cu: 0, Ni: 0.1}' in eV, atoms change their element instead, and "
     "'concentrations: {Ni: 0.3}' with 'kappa' then constrains the variance."},
    {STAGE(plumed, NODE),
     "An input file of PLUMED, for metadynamics or umbrella sampling; or none. PLUMED_KERNEL names "
     "the library."},
    {STAGE(conductivity, CHOICE),
     "Measure the thermal conductivity, and write NAME.conductivity.txt.", .fallback = "none",
     .choices = vz_conductivity_names},
    {STAGE(spectral, BOOL),
     "Decompose the conductivity of hnemd or nemd by frequency, and write NAME.spectral.txt.",
     .fallback = "false"},
    {STAGE(spectral_bins, INTEGER), "The spectrum's intervals of frequency; a power of two.",
     .fallback = "128"},
    {STAGE(spectral_atoms, INTEGER),
     "The most atoms that the spectrum follows. Each takes 48 bytes for each bin.",
     .fallback = "50000", .sign = VZ_POSITIVE, .most = 1e8},
    {STAGE(ballistic, PATH),
     "The NAME.spectral.txt of a short, cold nemd run. With it the spectrum of hnemd also gives "
     "mean free paths."},
    {STAGE(viscosity, BOOL),
     "Measure the shear viscosity by Green-Kubo, and write NAME.viscosity.txt.",
     .fallback = "false"},
    {STAGE(ionic_conductivity, NODE),
     "Measure the ionic conductivity by Green-Kubo, and write NAME.ionic_conductivity.txt: true "
     "for the atoms' own charges, or charges as in {Li: 1, Cl: -1}."},
    {STAGE(correlation_time, REAL),
     "The time within which the current or the stress forgets itself: the end of the Green-Kubo "
     "integral, "
     "and the transient that hnemd leaves out.",
     "fs", .sign = VZ_POSITIVE},
    {STAGE(driving_force, REALS), "The field [x,y,z] of hnemd.", "1/Å", .most = 1, .longest = 3},
    {STAGE(sample_every, INTEGER), "Steps between samples of the current or the stress.",
     .fallback = "5", .sign = VZ_POSITIVE, .most = 1e6},
    {STAGE(convection, BOOL), "Count the energy that atoms carry along in the heat current.",
     .fallback = "true"},
    {STAGE(temperature_difference, REAL),
     "Between the source and the sink of nemd. Default: a fifth of 'temperature'.", "K",
     .sign = VZ_POSITIVE},
    {STAGE(bath_length, REAL), "Of that source and sink. Default: 15% of the mobile atoms' length.",
     "Å", .sign = VZ_POSITIVE},
    {STAGE(interface, REALS),
     "The position of an interface on each path of nemd. Default: where the composition changes.",
     "Å", .most = 1e9, .longest = 2},
    {STAGE(slices, NODE),
     "Profiles of density, temperature, velocity and stress in NAME.slices.txt, as in {axis: z, "
     "count: 40}. 'every' gives the steps between samples, and 'stress: false' saves time."},
    {STAGE(free_energy, CHOICE),
     "Find the absolute free energy of this phase at the first 'temperature', and along a ramp. It "
     "writes NAME.free_energy.txt.",
     .fallback = "none", .choices = vz_free_energy_names},
    {STAGE(exchange_every, INTEGER),
     "Steps between attempts to exchange the atoms of replicas at neighbouring temperatures; 0 for "
     "none. It writes NAME.exchange.txt.",
     .fallback = "0", .sign = VZ_NOT_NEGATIVE, .most = 1e15},
    {STAGE(trpmd, BOOL),
     "Thermostatted ring-polymer dynamics: the centroids of the 'beads' have no thermostat.",
     .fallback = "false"},
    {STAGE(thermo_every, INTEGER), "Steps between rows of /thermo; 0 for none.", .fallback = "100",
     .sign = VZ_NOT_NEGATIVE},
    {STAGE(trajectory_every, INTEGER), "Steps between frames; 0 for none.", .fallback = "1000",
     .sign = VZ_NOT_NEGATIVE},
    {0}};

const vz_option vz_stage_options[] = {
    TABLE(dynamics_options), {STAGE(relax, NODE), "true, or a map of the keys of relax."}, {0}};

static const vz_option shared_run_options[] = {
    {RUN(groups, NODE), "Named sets of atoms, as in {floor: {z: [0,5]}, gold: {element: Au}}."},
    {RUN(checkpoint_every, INTERVAL),
     "Between checkpoints, besides the first and the last; 0 for none unless the run is stopped.",
     .fallback = "10min"},
    {RUN(resume, BOOL), "Continue from the checkpoint, or start afresh if there is none.",
     .fallback = "false"},
    {0}};

const vz_option vz_md_options[] = {
    TABLE(dynamics_options),
    {RUN(stages, NODE), "A list of maps. Each has 'steps' or 'relax', and changes some of the keys "
                        "from 'timestep' to 'trajectory_every'."},
    {RUN(replicas, NODE), "A number of runs with consecutive seeds, or lists of values, as in "
                          "{temperature: [300,400]}. They write NAME.0, NAME.1 and so on."},
    {RUN(beads, INTEGER),
     "Path integrals, with a ring polymer of so many beads for each atom; 0 for classical atoms.",
     .fallback = "0", .sign = VZ_NOT_NEGATIVE, .most = VZ_MAX_BEADS},
    {RUN(trajectory_centroids, BOOL),
     "Store the centroids of the 'beads' in the frames, in place of the first bead.",
     .fallback = "false"},
    {RUN(outliers_every, INTEGER),
     "Steps between looks for frames outside the potential's range. Those that add something go to "
     "NAME.outliers.xyz; 0 for none.",
     .fallback = "0", .sign = VZ_NOT_NEGATIVE},
    {RUN(trajectory_velocities, BOOL), "Store velocities in the frames.", .fallback = "true"},
    {RUN(trajectory_forces, BOOL), "Store forces in the frames.", .fallback = "false"},
    {RUN(trajectory_stress, BOOL), "Store each atom's stress times its volume in the frames.",
     .fallback = "false"},
    {RUN(heat_current, BOOL), "Store the heat current in /thermo.", .fallback = "false"},
    {RUN(force_error, BOOL),
     "Store an estimate of each atom's force error in the frames, and its mean and maximum in "
     "/thermo.",
     .fallback = "false"},
    {RUN(charges, NODE),
     "For 'electric_field' and 'dipole' under a potential without charges, as in {Na: 1, Cl: -1}. "
     "Default: the structure's.",
     "e"},
    {RUN(dipole, NODE),
     "Store the dipole in /thermo: true for that of the fixed or Born charges, with their current "
     "and polarisation; or the file of a dipole model."},
    {RUN(dipole_unit, CHOICE), "That of the dipole model: e Å, e bohr or D. Required with one.",
     .choices = vz_dipole_unit_names},
    {RUN(polarizability, NODE),
     "The file of a polarizability model, whose tensor goes to /thermo."},
    VZ_KEYS_OF(vz_md_settings, specimen, vz_specimen_options),
    TABLE(shared_run_options),
    {0}};

const vz_option vz_md_relaxing_options[] = {TABLE(cell_options),
                                            TABLE(shared_stage_options),
                                            TABLE(restraint_options),
                                            TABLE(shared_run_options),
                                            {0}};

const vz_option vz_md_neb_options[] = {TABLE(shared_stage_options), TABLE(shared_run_options), {0}};
