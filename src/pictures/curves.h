// What the painters of tables and of /thermo share. Their columns are those of the picture's table.
#pragma once

#include "measure/protocol.h"
#include "pictures/pictures.h"

// Refuses a name that the table lacks, and lists those that it has.
vz_status vz_find_column(const vz_table *table, const char *name, const vz_table_column **found);

// The columns that the key `y` names.
vz_status vz_chosen_columns(const vz_picture *picture, const vz_table_column **columns,
                            size_t *count);

// Adds an empty panel of a quantity against x.
vz_plot_panel *vz_add_panel(vz_picture *picture, const char *title, const vz_table_column *x,
                            const char *name, const char *unit);

// Long times read better in ps or ns.
void vz_rescale_times(vz_table *table);

// A curve against the temperature that turns back becomes two series, heating and cooling.
void vz_split_at_reversal(vz_plot_series *series);

// marks.c

// Marks the values in a table's summary, in the panels from `first_panel` on.
void vz_add_marks(vz_picture *picture, const vz_table *table, size_t first_panel);

// hills.c

// Adds nothing unless the table is PLUMED's HILLS, in one or two variables.
void vz_add_hills(vz_picture *picture);

// responses.c

// The rows of /thermo that are drawn, in one stage.
typedef struct {
    int64_t number, first, rows;
    vz_stage_facts facts;
} vz_drawn_stage;

typedef struct {
    vz_h5 *file;
    const vz_drawn_stage *stages;
    size_t count;
} vz_drawn_run;

// Each adds nothing to a run that has no such response.
void vz_add_caloric_curve(vz_picture *picture, const vz_drawn_run *run);
vz_status vz_add_stress_and_strain(vz_picture *picture, const vz_drawn_run *run);
void vz_add_drag_forces(vz_picture *picture, const vz_drawn_run *run);
