// `pair_style verlitz`: passes LAMMPS's atoms, ghosts and lists to verlitz_pair_style_compute(),
// and lends it LAMMPS's communication.
#pragma once

#include "bindings/verlitz.h"

#include <pair.h>

#include <cstdint>
#include <string>
#include <vector>

namespace LAMMPS_NS {

class PairVerlitz : public Pair {
  public:
    explicit PairVerlitz(LAMMPS *lmp);
    ~PairVerlitz() override;

    void settings(int count, char **words) override;
    void coeff(int count, char **words) override;
    void init_style() override;
    double init_one(int type, int other) override;
    void compute(int eflag, int vflag) override;

    int pack_forward_comm(int count, int *sites, double *buffer, int, int *) override;
    void unpack_forward_comm(int count, int first, double *buffer) override;
    int pack_reverse_comm(int count, int first, double *buffer) override;
    void unpack_reverse_comm(int count, int *sites, double *buffer) override;

  private:
    void load();
    void check_heat_flux() const;
    void check_special_bonds() const;
    void check_swapped_types() const;
    void take_lists();
    void add_results(const verlitz_site_results &results);
    void communicate(bool is_forward, void *rows, size_t bytes, const int *row_of);
    char *piece_of(int site) const;

    std::string keys, model, symbols; // as verlitz_pair_style_load() takes them
    verlitz_pair_style *style = nullptr;
    verlitz_pair_facts facts = {};
    double electron_volt = 1;            // in LAMMPS's unit of energy
    std::vector<std::vector<bool>> acts; // on two types; `hybrid` may give a pair to another style

    // As of LAMMPS's last build of its lists.
    bigint build = -1;
    std::vector<int> centres, listed_types;
    std::vector<int64_t> ids;

    std::vector<double> positions, forces, energies, atom_virials; // in Å and eV

    // The part of each row that is being communicated.
    struct {
        char *start;
        size_t stride, bytes;
        const int *row_of; // null if each site has its own
    } piece = {};
};

} // namespace LAMMPS_NS
