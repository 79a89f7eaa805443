#include "system/precision/report.h"

#include "core/number.h"
#include "potential/family.h"

#include <stdio.h>
#include <string.h>

static vz_status add_rows(const vz_node *node, const vz_potential *potential,
                          vz_precision_report *report) {
    VZ_REQUIRE(node->kind == VZ_NODE_SCALAR, "expected a list such as [mixed,float24,fixed32]");
    bool wants_mixed = strcmp(node->text, "mixed") == 0;
    if (wants_mixed || vz_parse_bool(node->text, &wants_mixed)) {
        if (wants_mixed) {
            report->rows[report->count++] = (vz_precision_row){"mixed, in eval", VZ_MIXED_ONCE};
            report->rows[report->count++] = (vz_precision_row){"mixed, in md", VZ_MIXED_IN_A_RUN};
        }
        return VZ_OK;
    }
    vz_precision_row *row = &report->rows[report->count++];
    row->arithmetic = VZ_NARROW;
    VZ_TRY(vz_number_format_parse(node->text, &row->format));
    for (const vz_term *term = potential->terms; term < potential->terms + potential->count;
         term++) {
        VZ_REQUIRE(term->family->narrow, "only mixed is available for a %s potential, not %s",
                   term->family->name, node->text);
        VZ_REQUIRE(!term->ewald, "only mixed is available for an Ewald sum, not %s", node->text);
    }
    const vz_number_format format = row->format;
    if (format.exponent_bits)
        snprintf(row->name, sizeof row->name, "float%d, e%dm%d",
                 1 + format.exponent_bits + format.fraction_bits, format.exponent_bits,
                 format.fraction_bits);
    else
        snprintf(row->name, sizeof row->name, "fixed%d", 1 + format.fraction_bits);
    return VZ_OK;
}

vz_status vz_precision_report_plan(const vz_node *formats, const vz_potential *potential,
                                   vz_precision_report *report) {
    const bool is_list = formats->kind == VZ_NODE_LIST;
    const size_t count = is_list ? formats->count : 1;
    report->rows = VZ_NEW(vz_precision_row, 2 * count);
    for (size_t n = 0; n < count; n++)
        VZ_TRY(vz_node_context(
            add_rows(is_list ? &formats->children[n] : formats, potential, report), formats));
    return VZ_OK;
}

typedef struct {
    double energy;
    double *atoms; // see vz_system_collect_results()
} results;

static void free_results(results *found) {
    free(found->atoms);
}

static vz_status evaluate(vz_comm comm, const vz_potential *potential, vz_system_settings settings,
                          const vz_structure *structure, results *found) {
    vz_structure copy = *structure;
    copy.atoms =
        memcpy(VZ_NEW(vz_atom, copy.count), structure->atoms, copy.count * sizeof(vz_atom));
    VZ_AUTO(vz_system_free) vz_system system = {0};
    VZ_TRY(vz_system_create(comm, potential, &settings, &copy, &system));
    free(found->atoms);
    *found = (results){vz_system_totals(&system).energy};
    found->atoms = vz_system_collect_results(&system);
    return VZ_OK;
}

static vz_status evaluate_row(vz_comm comm, const vz_potential *potential,
                              vz_system_settings settings, const vz_structure *structure,
                              const vz_precision_row *row, results *found) {
    if (row->arithmetic != VZ_NARROW) {
        const vz_system_settings mixed = {settings.simd, VZ_MIXED,
                                          .is_repeated = row->arithmetic == VZ_MIXED_IN_A_RUN,
                                          .device = settings.device};
        return evaluate(comm, potential, mixed, structure, found);
    }
    const vz_system_settings wide = {settings.simd, VZ_DOUBLE};
    VZ_AUTO_FREE vz_narrowing *narrowings = VZ_NEW(vz_narrowing, potential->count);
    VZ_AUTO_FREE vz_term *terms = VZ_NEW(vz_term, potential->count);
    vz_potential narrow = *potential;
    narrow.terms = terms;
    const bool is_fixed_point = !row->format.exponent_bits;
    for (int t = 0; t < potential->count; t++) {
        narrowings[t] =
            (vz_narrowing){&potential->terms[t], {row->format, .is_measuring = is_fixed_point}};
        terms[t] = vz_narrow_term(&narrowings[t]);
    }
    if (is_fixed_point)
        VZ_TRY(evaluate(comm, &narrow, wide, structure, found));
    for (int t = 0; t < potential->count && is_fixed_point; t++) {
        vz_comm_reduce_reals(comm, VZ_GREATEST, narrowings[t].pipeline.largest, VZ_NARROW_STAGES);
        narrowings[t].pipeline.is_measuring = false;
    }
    return evaluate(comm, &narrow, wide, structure, found);
}

// Adds the squares of the forces less those of `subtracted`, which may be NULL, and returns the
// largest of their lengths.
static double add_squares(vz_comm comm, int64_t total, const double *forces,
                          const double *subtracted, double *squares) {
    double sum = 0, largest = 0;
    for (size_t i = 0; i < vz_structure_slice(total, comm.rank, comm.size).count; i++) {
        double square = 0;
        for (size_t k = 4 * i; k < 4 * i + 3; k++)
            square += pow(forces[k] - (subtracted ? subtracted[k] : 0), 2);
        sum += square;
        largest = fmax(largest, square);
    }
    vz_comm_reduce_reals(comm, VZ_SUM, &sum, 1);
    vz_comm_reduce_reals(comm, VZ_GREATEST, &largest, 1);
    *squares += sum;
    return sqrt(largest);
}

vz_status vz_precision_report_add(vz_comm comm, const vz_potential *potential,
                                  const vz_system_settings *settings, const vz_structure *structure,
                                  vz_precision_report *report) {
    if (report->count == 0)
        return VZ_OK;
    const int64_t total = structure->total;
    VZ_AUTO(free_results) results exact = {0};
    VZ_TRY(evaluate(comm, potential, (vz_system_settings){settings->simd, VZ_DOUBLE}, structure,
                    &exact));
    add_squares(comm, total, exact.atoms, NULL, &report->squares);
    report->atoms += total;
    for (vz_precision_row *row = report->rows; row < report->rows + report->count; row++) {
        VZ_AUTO(free_results) results found = {0};
        const vz_status status = evaluate_row(comm, potential, *settings, structure, row, &found);
        if (status != VZ_OK)
            return vz_error_context(status, "%s", row->name);
        row->largest_force = fmax(
            row->largest_force, add_squares(comm, total, found.atoms, exact.atoms, &row->squares));
        row->largest_energy =
            fmax(row->largest_energy, fabs(found.energy - exact.energy) / (double)total);
    }
    return VZ_OK;
}

void vz_precision_report_print(const vz_precision_report *report, vz_buffer *text) {
    const double atoms = (double)report->atoms;
    vz_buffer_print(text,
                    "\nErrors against double precision, whose rms force is %.3g eV/Å\n"
                    "format            rms force, eV/Å   largest, eV/Å   energy, eV per atom\n",
                    sqrt(report->squares / atoms));
    for (const vz_precision_row *row = report->rows; row < report->rows + report->count; row++)
        vz_buffer_print(text, "%-16s %16.2e %15.2e %21.2e\n", row->name, sqrt(row->squares / atoms),
                        row->largest_force, row->largest_energy);
}

void vz_precision_report_free(vz_precision_report *report) {
    free(report->rows);
    *report = (vz_precision_report){0};
}
