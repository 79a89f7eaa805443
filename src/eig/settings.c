#include "eig/settings.h"

#include "eig/band.h"

#define KEY(name, kind) #name, VZ_OPTION_##kind, offsetof(vz_eig_settings, name)

const vz_option vz_eig_options[] = {
    {KEY(band, CHOICE), "Dot: the side of the gap. Default: conduction.",
     .choices = (const char *const[]){"conduction", "valence", NULL}},
    {KEY(above, REAL), "Find the levels from this energy upwards.", "eV", .most = 1e100},
    {KEY(below, REAL), "Find the levels from this energy downwards.", "eV", .most = 1e100},
    VZ_KEYS_OF(vz_eig_settings, dot, vz_dot_options),
    {KEY(tolerance, REAL), "The largest residual |Hx - Ex| of a level.", "eV", .fallback = "1e-8",
     .sign = VZ_POSITIVE},
    {KEY(method, CHOICE),
     "A filtered block of vectors, or the slower three-term recurrence, which "
     "needs a third of the memory.",
     .fallback = "filter", .choices = vz_eig_method_names},
    {KEY(max_steps, INTEGER), "Give up after so many steps of the recurrence.",
     .fallback = "100000000", .sign = VZ_POSITIVE, .most = 2e9},
    {0}};

static bool has_energy(const vz_eig_settings *settings) {
    return !isnan(settings->above) || !isnan(settings->below);
}

vz_status vz_eig_check_settings(const vz_eig_settings *settings, const vz_node *given,
                                bool is_dot) {
    VZ_REQUIRE(isnan(settings->above) || isnan(settings->below),
               "give 'above' or 'below', not both");
    VZ_REQUIRE(settings->band < 0 || (is_dot && !has_energy(settings)),
               "band: applies to a structure, and not together with 'above' or 'below'");
    return is_dot ? vz_dot_check_settings(&settings->dot)
                  : vz_options_refuse(vz_dot_options, given,
                                      "applies to a structure, not to a matrix");
}

vz_eig_job vz_eig_job_of(const vz_eig_settings *settings, const vz_compute *compute, bool is_dot) {
    vz_eig_job job = {.edge_was_sought = is_dot && !has_energy(settings),
                      .tolerance = settings->tolerance,
                      .method = settings->method,
                      .precision = compute->precision,
                      .seed = (uint64_t)compute->seed,
                      .max_steps = settings->max_steps};
    if (job.edge_was_sought) {
        job.side = settings->band == VZ_VALENCE ? VZ_BELOW : VZ_ABOVE;
    } else if (has_energy(settings)) {
        job.side = isnan(settings->above) ? VZ_BELOW : VZ_ABOVE;
        job.edge = isnan(settings->above) ? settings->below : settings->above;
    }
    return job;
}

vz_status vz_eig_run(vz_eig_job *job, vz_found *found) {
    return job->edge_was_sought ? vz_eig_solve_band(job, found) : vz_eig_solve(job, found);
}
