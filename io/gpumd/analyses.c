// What GPUMD computes during a run, and `analyze` afterwards from the frames. The stage stores
// those, and a note gives the command.
#include "io/gpumd/protocol.h"

#include <string.h>

// `analyze` counts its stride in frames, which earlier lines of the stage may have made more
// frequent.
static void ask_for_frames(vz_gpumd_protocol *protocol, int64_t every, const char *keys) {
    vz_gpumd_include_interval(&protocol->stage.frames_every, every);
    vz_gpumd_note(protocol->stage.to, "the stage stores frames for this. After the run:");
    const int64_t stride = every / protocol->stage.frames_every;
    VZ_AUTO_FREE char *stride_key = vz_format(" every=%lld", (long long)stride);
    vz_gpumd_comment(protocol->stage.to, "verlitz analyze md.h5md stage=%d %s%s",
                     protocol->top->result->stage_count + 1, keys, stride > 1 ? stride_key : "");
}

static vz_status skip_options(vz_gpumd_protocol *protocol, const vz_gpumd_line *line, int place) {
    static const struct {
        const char *name, *note;
        int parameters;
    } options[] = {
        {"group", "the analysis covers all mobile atoms, and each element, but no group.", 2},
        {"all_groups", "the analysis covers each element, in place of each group.", 1},
        {"save_every", "the trajectory can be analysed while the run goes on.", 1},
        {"num_dos_points", "the window sets the number of frequencies.", 1}};
    while (place < line->count) {
        size_t o = 0;
        while (o < VZ_COUNT(options) && !vz_gpumd_is(line, place, options[o].name))
            o++;
        if (o == VZ_COUNT(options) || place + options[o].parameters >= line->count)
            return vz_gpumd_end(line, place);
        vz_gpumd_note(protocol->stage.to, "%s", options[o].note);
        place += 1 + options[o].parameters;
    }
    return VZ_OK;
}

// compute_msd, compute_sdc and compute_dos
vz_status vz_gpumd_correlation(vz_gpumd_protocol *protocol, const vz_gpumd_line *line) {
    const bool is_dos = vz_gpumd_is(line, 0, "compute_dos"),
               is_sdc = vz_gpumd_is(line, 0, "compute_sdc");
    int64_t every, lags;
    VZ_TRY(vz_gpumd_interval(line, 1, &every));
    VZ_TRY(vz_gpumd_integer(line, 2, "the number of correlation steps", 2, INT32_MAX, &lags));
    if (is_dos)
        VZ_TRY(vz_gpumd_real(line, 3, "the highest angular frequency", 0, 1e9, &(double){0}));
    VZ_TRY(skip_options(protocol, line, 3 + is_dos));
    protocol->stores_velocities |= is_dos || is_sdc;
    if (is_sdc)
        vz_gpumd_note(protocol->stage.to, "kind=msd gives the diffusion coefficient, in place of "
                                          "the integral of the velocities' correlation.");
    if (is_dos)
        vz_gpumd_note(protocol->stage.to,
                      "the spectrum has ordinary frequencies, up to the frames' Nyquist limit.");
    VZ_AUTO_FREE char *keys =
        is_dos || is_sdc
            ? vz_format("kind=%s window=%lld", is_dos ? "spectrum" : "vacf", (long long)lags)
            : vz_format("kind=msd");
    ask_for_frames(protocol, every, keys);
    return VZ_OK;
}

vz_status vz_gpumd_rdf(vz_gpumd_protocol *protocol, const vz_gpumd_line *line) {
    double cutoff;
    int64_t bins, every;
    VZ_TRY(vz_gpumd_real(line, 1, "the cutoff", 0.1, 1000, &cutoff));
    VZ_TRY(vz_gpumd_integer(line, 2, "the number of bins", 1, 100000, &bins));
    VZ_TRY(vz_gpumd_interval(line, 3, &every));
    int place = 4;
    while (vz_gpumd_is(line, place, "atom")) // older versions name pairs; all are computed
        place += 3;
    VZ_TRY(vz_gpumd_end(line, place));
    VZ_AUTO_FREE char *keys = vz_format("kind=rdf cutoff=%.12g bins=%d", cutoff, (int)bins);
    ask_for_frames(protocol, every, keys);
    return VZ_OK;
}

vz_status vz_gpumd_adf(vz_gpumd_protocol *protocol, const vz_gpumd_line *line) {
    double shortest, longest;
    int64_t bins, every;
    VZ_GPUMD_REQUIRE(line, line->count <= 5, "all triples must have the same bond lengths");
    VZ_TRY(vz_gpumd_interval(line, 1, &every));
    VZ_TRY(vz_gpumd_integer(line, 2, "the number of bins", 1, 100000, &bins));
    VZ_TRY(vz_gpumd_real(line, 3, "the shortest bond", 0, 1000, &shortest));
    VZ_TRY(vz_gpumd_real(line, 4, "the longest bond", 0.1, 1000, &longest));
    if (shortest > 0)
        vz_gpumd_note(protocol->stage.to, "bonds shorter than %g Å count too.", shortest);
    VZ_AUTO_FREE char *keys = vz_format("kind=adf cutoff=%.12g bins=%d", longest, (int)bins);
    ask_for_frames(protocol, every, keys);
    return VZ_OK;
}
