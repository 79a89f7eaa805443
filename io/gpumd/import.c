#include "io/gpumd/import.h"

#include "io/gpumd/nep_in.h"
#include "io/gpumd/run_in.h"

#include <string.h>

static void free_writer(vz_gpumd_writer *writer) {
    vz_buffer_free(&writer->text);
}

vz_status vz_gpumd_translate(const char *input, const char *output, vz_gpumd_import *result) {
    *result = (vz_gpumd_import){0};
    VZ_AUTO(vz_gpumd_script_free) vz_gpumd_script script = {0};
    VZ_TRY(vz_gpumd_script_read(input, output, &script));
    const bool runs = vz_gpumd_find(&script, "potential");
    VZ_REQUIRE(runs || vz_gpumd_find(&script, "type"),
               "%s is neither GPUMD's run.in, which has a line 'potential', nor its nep.in, which "
               "has a line 'type'",
               input);
    VZ_AUTO(free_writer) vz_gpumd_writer body = {.result = result};
    VZ_TRY(runs ? vz_gpumd_translate_run(&script, &body) : vz_gpumd_translate_nep(&script, &body));

    const char *slash = strrchr(output, '/');
    vz_gpumd_writer whole = {.result = result};
    vz_gpumd_comment(&whole, "verlitz %s %s", result->command, slash ? slash + 1 : output);
    vz_gpumd_comment(&whole, "Translated from GPUMD's %s. Each note tells what differs.",
                     input + strlen(script.folder));
    vz_buffer_print(&whole.text, "\n%s", body.text.data);
    result->text = whole.text;
    return VZ_OK;
}

void vz_gpumd_import_free(vz_gpumd_import *result) {
    vz_buffer_free(&result->text);
    vz_buffer_free(&result->warnings);
    free(result->stage_lines);
}
