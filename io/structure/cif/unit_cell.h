// Fills a unit cell with the images of a CIF's sites.
#pragma once

#include "io/structure/cif/space_group.h"
#include "io/structure/id_order.h"

typedef struct {
    vz_row_tag tag;
    double x[3]; // fractional
    double mass, charge;
    int64_t element;
} vz_cif_site;

// Replaces the sites by their distinct images within the cell, site after site. A site on a
// symmetry element is first put exactly on it, so that 0.3333 becomes 1/3. Refuses atoms that
// overlap. Not collective.
vz_status vz_cif_fill_cell(const char *path, const vz_cell *cell, const vz_buffer *operations,
                           vz_buffer *sites);
