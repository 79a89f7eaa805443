#include "bindings/lammps/pair_verlitz.h"

#include <atom.h>
#include <comm.h>
#include <error.h>
#include <force.h>
#include <memory.h>
#include <modify.h>
#include <neigh_list.h>
#include <neighbor.h>
#include <update.h>

#include <algorithm>
#include <cstring>

using namespace LAMMPS_NS;

namespace {

// Wide rows travel in pieces of this many doubles, since LAMMPS sizes its buffers by the widest.
constexpr int PIECE = 128;
constexpr double METAL_BOLTZMANN = 8.617343e-5; // eV/K, as LAMMPS rounds it

// LAMMPS's order of a tensor's components: xx yy zz xy xz yz, and for the centroid form yx zx zy.
constexpr int COMPONENTS[9] = {0, 4, 8, 1, 2, 5, 3, 6, 7};

void add_symmetric_part(const double *tensor, double scale, double *six) {
    for (int c = 0; c < 6; c++)
        six[c] += scale * (tensor[COMPONENTS[c]] + tensor[COMPONENTS[c < 3 ? c : c + 3]]) / 2;
}

} // namespace

PairVerlitz::PairVerlitz(LAMMPS *lmp) : Pair(lmp) {
    single_enable = restartinfo = 0;
    one_coeff = manybody_flag = no_virial_fdotr_compute = 1;
    centroidstressflag = CENTROID_AVAIL;
    comm_forward = comm_reverse = comm_reverse_off = PIECE;
}

PairVerlitz::~PairVerlitz() {
    verlitz_pair_style_free(style);
    if (allocated) {
        memory->destroy(setflag);
        memory->destroy(cutsq);
    }
}

void PairVerlitz::settings(int count, char **words) {
    if (count % 2 != 0)
        error->all(FLERR, "Pair style verlitz takes keywords with values, as in 'precision "
                          "double'; the model belongs to pair_coeff");
    keys.clear();
    for (int w = 0; w < count; w += 2)
        keys += std::string(" ") + words[w] + "=" + words[w + 1];
    if (style) // a repeated pair_style command keeps the coefficients
        load();
}

// Every rank reads the model. The first that fails tells the others why, so it is printed once.
void PairVerlitz::load() {
    const std::string all_keys = "threads=" + std::to_string(comm->nthreads) + keys;
    verlitz_pair_style_free(style);
    const bool has_failed = verlitz_pair_style_load(model.c_str(), symbols.c_str(),
                                                    all_keys.c_str(), &style, &facts) != VERLITZ_OK;
    int own = has_failed ? comm->me : comm->nprocs, first;
    MPI_Allreduce(&own, &first, 1, MPI_INT, MPI_MIN, world);
    if (first == comm->nprocs)
        return;
    char message[2048];
    snprintf(message, sizeof message, "%s", verlitz_message());
    MPI_Bcast(message, sizeof message, MPI_CHAR, first, world);
    error->all(FLERR, "Pair style verlitz: {}", message);
}

void PairVerlitz::coeff(int count, char **words) {
    const int types = atom->ntypes;
    if (count != 3 + types) // LAMMPS has checked the stars
        error->all(FLERR,
                   "Pair style verlitz takes 'pair_coeff * * MODEL' and then an element or NULL "
                   "for each of the {} atom types",
                   types);
    model = utils::get_potential_file_path(words[2]); // this looks in $LAMMPS_POTENTIALS too
    if (model.empty())
        model = words[2];
    symbols.clear();
    for (int w = 3; w < count; w++)
        symbols += std::string(" ") + words[w];
    load();
    if (comm->me == 0)
        utils::logmesg(lmp, "Verlitz {}: {}\n", verlitz_version(), facts.description);

    if (!allocated) {
        memory->create(setflag, types + 1, types + 1, "pair:setflag");
        memory->create(cutsq, types + 1, types + 1, "pair:cutsq");
        allocated = 1;
    }
    for (int a = 1; a <= types; a++)
        for (int b = 1; b <= types; b++) {
            setflag[a][b] = strcmp(words[2 + a], "NULL") && strcmp(words[2 + b], "NULL");
            cutsq[a][b] = 0;
        }
}

void PairVerlitz::check_heat_flux() const {
    if (modify->get_compute_by_style("^heat/flux$").empty())
        return;
    if (facts.passes_messages)
        error->all(FLERR,
                   "Pair style verlitz: compute heat/flux would be wrong, since the per-atom "
                   "virials of a message-passing model give no heat current");
    // LAMMPS does not tell which stress a flux reads, so the wrong kind must not exist at all.
    if (!facts.is_pairwise && !modify->get_compute_by_style("^stress/atom").empty())
        error->all(FLERR,
                   "Pair style verlitz: compute heat/flux needs compute centroid/stress/atom "
                   "with a many-body model; replace every compute stress/atom by it");
}

void PairVerlitz::init_style() {
    if (!style)
        error->all(FLERR, "Pair style verlitz has no model; give 'pair_coeff * * MODEL ELEMENTS'");
    if (strcmp(update->unit_style, "lj") == 0)
        error->all(FLERR, "Pair style verlitz cannot use units lj, since a model has real units");
    if (!atom->tag_enable)
        error->all(FLERR, "Pair style verlitz needs atom IDs");
    check_heat_flux();
    electron_volt = force->boltz / METAL_BOLTZMANN;
    acts.assign(atom->ntypes + 1, std::vector<bool>(atom->ntypes + 1));
    build = -1;
    neighbor->add_request(this, NeighConst::REQ_FULL);
}

double PairVerlitz::init_one(int type, int other) {
    if (!setflag[type][other])
        error->all(FLERR,
                   "Pair style verlitz: type {} is NULL, so pair_style hybrid must give its pairs "
                   "to another style",
                   setflag[type][type] ? other : type);
    acts[type][other] = acts[other][type] = true;
    return facts.cutoff * force->angstrom;
}

// LAMMPS drops or weights bonded neighbours, and a site energy has no pair term to weight.
void PairVerlitz::check_special_bonds() const {
    for (int order = 1; order <= 3 && atom->molecular != Atom::ATOMIC; order++) {
        if (force->special_lj[order] == 1)
            continue;
        if (atom->molecular == Atom::TEMPLATE)
            error->all(FLERR, "Pair style verlitz needs 'special_bonds lj 1 1 1' with atom_style "
                              "template");
        for (const int i : centres)
            for (int k = order > 1 ? atom->nspecial[i][order - 2] : 0;
                 k < atom->nspecial[i][order - 1]; k++) {
                const int j = atom->map(atom->special[i][k]);
                if (j >= 0 && acts[atom->type[i]][atom->type[j]])
                    error->one(FLERR,
                               "Pair style verlitz cannot weight the 1-{} neighbours {} and {} by "
                               "{}; give 'special_bonds lj 1 1 1'",
                               order + 1, atom->tag[i], atom->tag[j], force->special_lj[order]);
            }
    }
}

// A fix that changes types may keep the lists that `hybrid` has made for the former types.
void PairVerlitz::check_swapped_types() const {
    for (size_t s = 0; s < listed_types.size(); s++)
        if (atom->type[s] != listed_types[s] && acts[atom->type[s]] != acts[listed_types[s]])
            error->one(FLERR,
                       "Pair style verlitz: atom {} changed from type {} to {}, which hybrid gives "
                       "to other styles, and LAMMPS has kept the old neighbour lists",
                       atom->tag[s], listed_types[s], atom->type[s]);
}

// An atom that is excluded from the group `all` counts as absent, and so has not even a lone atom's
// energy. That is how fix gcmc tries a deletion.
void PairVerlitz::take_lists() {
    int absent = 0;
    for (int e = 0; e < neighbor->nex_group; e++)
        if (neighbor->ex1_group[e] == 0 || neighbor->ex2_group[e] == 0)
            absent |= neighbor->ex1_group[e] == 0 ? neighbor->ex2_bit[e] : neighbor->ex1_bit[e];
    centres.clear();
    std::copy_if(list->ilist, list->ilist + list->inum, std::back_inserter(centres),
                 [&](int i) { return !(atom->mask[i] & absent); });
    ids.assign(atom->tag, atom->tag + atom->nlocal + atom->nghost);
    listed_types.assign(atom->type, atom->type + ids.size());
    build = neighbor->ncalls;
    check_special_bonds();
}

void PairVerlitz::compute(int eflag, int vflag) {
    ev_init(eflag, vflag);
    const int count = atom->nlocal + atom->nghost;
    const bool are_unchanged =
        neighbor->ago != 0 && neighbor->ncalls == build && ids.size() == size_t(count);
    if (are_unchanged)
        check_swapped_types();
    else
        take_lists();

    verlitz_sites sites = {};
    sites.owned = atom->nlocal;
    sites.count = count;
    sites.positions = count > 0 ? atom->x[0] : nullptr;
    if (force->angstrom != 1) {
        positions.resize(3 * size_t(count));
        for (size_t n = 0; n < positions.size(); n++)
            positions[n] = sites.positions[n] / force->angstrom;
        sites.positions = positions.data();
    }
    sites.types = atom->type;
    sites.ids = ids.data();
    sites.centre_count = int(centres.size());
    sites.centres = centres.data();
    sites.neighbour_counts = list->numneigh;
    sites.neighbours = list->firstneigh;
    sites.are_unchanged = are_unchanged;
    sites.user = this;
    if (comm->nprocs > 1) {
        sites.forward = [](void *self, void *rows, size_t bytes, const int *row_of) {
            static_cast<PairVerlitz *>(self)->communicate(true, rows, bytes, row_of);
        };
        sites.reverse = [](void *self, double *rows, size_t width, const int *row_of) {
            static_cast<PairVerlitz *>(self)->communicate(false, rows, width * sizeof *rows,
                                                          row_of);
        };
    }

    // Each has an entry to spare, so that a rank without atoms asks for the same results.
    const auto room = [](bool is_wanted, std::vector<double> &array, size_t size) {
        return is_wanted ? (array.resize(size + 1), array.data()) : nullptr;
    };
    double total_virial[9];
    verlitz_site_results results = {};
    results.forces = room(true, forces, 3 * size_t(count));
    results.energies = room(eflag_atom, energies, size_t(atom->nlocal));
    results.atom_virials = room(vflag_atom || cvflag_atom, atom_virials, 9 * size_t(count));
    results.virial = vflag_global ? total_virial : nullptr;
    if (verlitz_pair_style_compute(style, &sites, &results) != VERLITZ_OK)
        error->one(FLERR, "Pair style verlitz: {}", verlitz_message());
    if (results.warning)
        error->warning(FLERR, "Pair style verlitz: {}", results.warning);
    add_results(results);
}

// With `newton off` LAMMPS collects nothing from the ghosts, so that is done here.
void PairVerlitz::add_results(const verlitz_site_results &results) {
    const size_t count = force->newton_pair ? ids.size() : atom->nlocal;
    if (!force->newton_pair)
        communicate(false, results.forces, sizeof(double[3]), nullptr);
    if (!force->newton_pair && results.atom_virials)
        communicate(false, results.atom_virials, sizeof(double[9]), nullptr);

    const double force_unit = electron_volt / force->angstrom;
    double *sums = count > 0 ? atom->f[0] : nullptr;
    for (size_t n = 0; n < 3 * count; n++)
        sums[n] += force_unit * results.forces[n];
    if (eflag_global)
        eng_vdwl += electron_volt * results.energy;
    if (results.virial)
        add_symmetric_part(results.virial, electron_volt, virial);
    for (int i = 0; i < atom->nlocal && results.energies; i++)
        eatom[i] += electron_volt * results.energies[i];
    for (size_t s = 0; s < count && results.atom_virials; s++) {
        const double *tensor = results.atom_virials + 9 * s;
        if (vflag_atom)
            add_symmetric_part(tensor, electron_volt, vatom[s]);
        for (int c = 0; c < 9 && cvflag_atom; c++)
            cvatom[s][c] += electron_volt * tensor[COMPONENTS[c]];
    }
}

void PairVerlitz::communicate(bool is_forward, void *rows, size_t bytes, const int *row_of) {
    for (size_t done = 0; done < bytes; done += piece.bytes) {
        piece = {static_cast<char *>(rows) + done, bytes,
                 std::min(bytes - done, sizeof(double[PIECE])), row_of};
        if (is_forward)
            comm->forward_comm(this);
        else
            comm->reverse_comm(this);
    }
}

char *PairVerlitz::piece_of(int site) const {
    return piece.start + piece.stride * (piece.row_of ? piece.row_of[site] : site);
}

int PairVerlitz::pack_forward_comm(int count, int *sites, double *buffer, int, int *) {
    const size_t width = (piece.bytes + sizeof *buffer - 1) / sizeof *buffer;
    for (int n = 0; n < count; n++)
        memcpy(buffer + n * width, piece_of(sites[n]), piece.bytes);
    return int(count * width);
}

void PairVerlitz::unpack_forward_comm(int count, int first, double *buffer) {
    const size_t width = (piece.bytes + sizeof *buffer - 1) / sizeof *buffer;
    for (int n = 0; n < count; n++)
        memcpy(piece_of(first + n), buffer + n * width, piece.bytes);
}

// A row that several ghosts share is emptied as it is sent, so that it counts once. An image of an
// owned atom shares that atom's row, and has nothing to send.
int PairVerlitz::pack_reverse_comm(int count, int first, double *buffer) {
    const size_t width = piece.bytes / sizeof *buffer;
    for (int n = 0; n < count; n++) {
        if (piece.row_of && piece.row_of[first + n] < atom->nlocal) {
            memset(buffer + n * width, 0, piece.bytes);
        } else {
            memcpy(buffer + n * width, piece_of(first + n), piece.bytes);
            memset(piece_of(first + n), 0, piece.bytes);
        }
    }
    return int(count * width);
}

void PairVerlitz::unpack_reverse_comm(int count, int *sites, double *buffer) {
    const size_t width = piece.bytes / sizeof *buffer;
    for (int n = 0; n < count; n++) {
        double *row = reinterpret_cast<double *>(piece_of(sites[n]));
        for (size_t k = 0; k < width; k++)
            row[k] += buffer[n * width + k];
    }
}
