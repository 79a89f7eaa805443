// What LAMMPS's `plugin load` calls.
#include "bindings/lammps/pair_verlitz.h"

#include <atom.h>
#include <error.h>
#include <force.h>
#include <library.h>

using namespace LAMMPS_NS;

namespace {

// What LAMMPS expects to be told. Its installations lack the header that declares this.
struct Registration {
    const char *lammps_version, *kind, *name, *description, *author;
    Pair *(*create)(LAMMPS *);
    void *library;
};

// LAMMPS has no stable binary interface, but its C interface tells where some members really lie.
bool has_the_layout_of_the_headers(LAMMPS *lmp) {
    return lammps_extract_setting(lmp, "tagint") == sizeof(tagint) &&
           lammps_extract_global(lmp, "ntypes") == &lmp->atom->ntypes &&
           lammps_extract_global(lmp, "q_flag") == &lmp->atom->q_flag &&
           lammps_extract_global(lmp, "qelectron") == &lmp->force->qelectron;
}

Pair *create(LAMMPS *lmp) {
    if (!has_the_layout_of_the_headers(lmp))
        lmp->error->all(FLERR, "verlitzplugin.so was built for another LAMMPS, or for other "
                               "integer sizes; build it against this one's headers");
    return new PairVerlitz(lmp);
}

} // namespace

extern "C" void lammpsplugin_init(void *lmp, void *library, void *registrar) {
    Registration pair = {nullptr,   "pair", "verlitz", "pair style verlitz",
                         "Verlitz", create, library};
    reinterpret_cast<void (*)(Registration *, void *)>(registrar)(&pair, lmp);
}
