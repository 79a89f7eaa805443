#include "io/gpumd/potential_line.h"

#include "core/elements.h"
#include "core/number.h"
#include "io/text/text.h"

#include <string.h>

enum { MOST_TYPES = 10 }; // of GPUMD's Lennard-Jones files

typedef struct {
    double epsilon, sigma, cutoff;
} pair;

static vz_status read_pair(vz_text *text, pair *read) {
    char *line, *words[3];
    VZ_TRY(vz_text_filled_line(text, &line));
    VZ_TEXT_REQUIRE(text, line && vz_text_split(line, words, 3) == 3,
                    "expected a pair's epsilon, sigma and cutoff");
    VZ_TRY(vz_text_real(text, words[0], "epsilon", &read->epsilon));
    VZ_TRY(vz_text_real(text, words[1], "sigma", &read->sigma));
    return vz_text_real(text, words[2], "the cutoff", &read->cutoff);
}

// `rest` follows "lj" on the first line. Each ordered pair of elements then has a line.
static vz_status write_lennard_jones(vz_text *text, char *rest, vz_gpumd_writer *to) {
    char *words[MOST_TYPES + 1];
    const int count = vz_text_split(rest, words, MOST_TYPES + 1) - 1;
    int64_t promised;
    VZ_TEXT_REQUIRE(text,
                    count >= 1 && count <= MOST_TYPES && vz_parse_integer(words[0], &promised) &&
                        promised == count,
                    "expected 'lj', the number of elements and their symbols");
    int elements[MOST_TYPES];
    for (int a = 0; a < count; a++) {
        elements[a] = vz_element_find(words[a + 1]);
        VZ_TEXT_REQUIRE(text, elements[a], "'%s' is not an element", words[a + 1]);
        for (int b = 0; b < a; b++)
            VZ_TEXT_REQUIRE(text, elements[a] != elements[b], "%s is named twice", words[a + 1]);
    }
    pair pairs[MOST_TYPES][MOST_TYPES];
    double longest = 0;
    vz_gpumd_key(to, "potential:\n  kind: lj\n  pairs:");
    for (int n = 0; n < count * count; n++) {
        const int a = n / count, b = n % count;
        pair *own = &pairs[a][b];
        VZ_TRY(read_pair(text, own));
        const pair *mirror = &pairs[VZ_MIN(a, b)][VZ_MAX(a, b)];
        VZ_TEXT_REQUIRE(text,
                        own->epsilon == mirror->epsilon && own->sigma == mirror->sigma &&
                            own->cutoff == mirror->cutoff,
                        "the pair has other numbers than in the opposite order");
        longest = fmax(longest, own->cutoff);
        const bool acts = own->epsilon != 0 && own->sigma != 0;
        if (a <= b)
            vz_gpumd_key(to, "    %s-%s: {epsilon: %.15g, sigma: %.15g, cutoff: %.15g}",
                         vz_element_symbol(elements[a]), vz_element_symbol(elements[b]),
                         acts ? own->epsilon : 0, acts ? own->sigma : 1, own->cutoff);
    }
    vz_gpumd_key(to, "  cutoff: %.15g", longest);
    return VZ_OK;
}

static bool is_read_as_it_is(const char *kind) {
    if (strstr(kind, "ilp") || strstr(kind, "temperature") || strstr(kind, "dipole") ||
        strstr(kind, "polarizability"))
        return false;
    const bool is_nep = strncmp(kind, "nep", 3) == 0 && kind[3] >= '3' && kind[3] <= '5';
    return is_nep || strncmp(kind, "tersoff_", 8) == 0 || strcmp(kind, "eam/alloy") == 0;
}

vz_status vz_gpumd_write_potential(const vz_gpumd_script *script, const vz_gpumd_line *line,
                                   vz_gpumd_writer *to) {
    VZ_GPUMD_REQUIRE(line, line->count > 1, "the file is missing");
    const bool splits =
        vz_gpumd_is(line, 2, "x") || vz_gpumd_is(line, 2, "y") || vz_gpumd_is(line, 2, "z");
    VZ_GPUMD_REQUIRE(line,
                     line->count == 2 || splits || vz_parse_integer(line->words[2], &(int64_t){0}),
                     "potentials with a second file, as Deep Potential and the interlayer "
                     "potentials have, are not supported");
    VZ_TRY(vz_gpumd_end(line, 3));
    const char *name = line->words[1];
    if (vz_gpumd_has_file(script, name)) {
        VZ_AUTO_FREE char *path = vz_gpumd_path(script, name);
        VZ_AUTO(vz_text_close) vz_text text = {0};
        char *first;
        VZ_TRY(vz_gpumd_context(vz_text_open(path, &text), line));
        VZ_TRY(vz_gpumd_context(vz_text_filled_line(&text, &first), line));
        const char *kind = first ? vz_text_word(&first) : NULL;
        VZ_GPUMD_REQUIRE(line, kind, "%s is empty", path);
        if (strcmp(kind, "lj") == 0) {
            VZ_GPUMD_REQUIRE(line, line->count == 2,
                             "Lennard-Jones forces cannot leave out the pairs within a group");
            return vz_gpumd_context(write_lennard_jones(&text, first, to), line);
        }
        VZ_GPUMD_REQUIRE(
            line, is_read_as_it_is(kind),
            "%s is of the kind '%.40s'; NEP3 to NEP5, Tersoff, eam/alloy and Lennard-Jones "
            "potentials are supported",
            path, kind);
    }
    if (splits)
        vz_gpumd_comment(to, "The ranks divide the box by themselves, so the axis is not needed.");
    else if (line->count == 3)
        vz_gpumd_comment(to, "The number is an atom type of older versions, and is not needed.");
    vz_gpumd_file_key(to, script, "potential", name);
    return VZ_OK;
}
