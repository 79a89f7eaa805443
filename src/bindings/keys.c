// Parses "key=value key=value" as typed after a command, and splits it into words as a shell would.
#include "bindings/call.h"

#include "io/text/run_file.h"

#include <string.h>

#define BLANKS " \t\r\n"

// A word ends at a blank outside brackets and quotes. As in YAML, a quote can only open a value.
static const char *end_of_word(const char *word) {
    int depth = 0;
    int quote = 0;
    const char *at = word;
    for (; *at && (quote || depth > 0 || !strchr(BLANKS, *at)); at++) {
        if (quote && at[1] && (quote == '"' ? *at == '\\' : *at == '\'' && at[1] == '\''))
            at++; // an escape
        else if (quote)
            quote = *at == quote ? 0 : quote;
        else if (strchr("\"'", *at) && at > word && strchr("=[{,:" BLANKS, at[-1]))
            quote = (unsigned char)*at;
        else if (strchr("[{", *at) && (depth > 0 || (at > word && at[-1] == '=')))
            depth++;
        else if (strchr("]}", *at) && depth > 0)
            depth--;
    }
    return at;
}

static vz_status parse(const char *keys, const vz_option *table, vz_node *given, void *settings) {
    for (const char *end; *(keys += strspn(keys, BLANKS)); keys = end) {
        end = end_of_word(keys);
        VZ_AUTO_FREE char *word = vz_format("%.*s", (int)(end - keys), keys);
        VZ_REQUIRE(strchr(word, '='), "'%s' is not key=value; a value with blanks needs quotes",
                   word);
        VZ_TRY(vz_run_file_override(word, given));
    }
    return vz_options_parse(table, given, settings);
}

vz_status vz_parse_keys(vz_comm comm, const char *keys, const vz_option *table, vz_node *given,
                        void *settings) {
    return vz_comm_agree(comm, parse(keys ? keys : "", table, given, settings));
}

vz_status vz_parse_potential(vz_comm comm, const char *name, vz_potential *potential) {
    VZ_AUTO(vz_node_free) vz_node given = {.kind = VZ_NODE_MAP};
    VZ_AUTO_FREE char *assignment = vz_format("potential=%s", name ? name : "");
    VZ_TRY(vz_comm_agree(comm, vz_run_file_override(assignment, &given)));
    const vz_status status = vz_potential_load(comm, given.children, potential);
    if (status != VZ_OK)
        vz_potential_free(potential);
    return status;
}
