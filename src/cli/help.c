// --help and the reference page, both from the option tables.
#include "cli/command.h"

#include "core/version.h"

#include <string.h>

enum { INDENT = 6, WIDTH = 88 };

void cli_print_overview(void) {
    cli_print("Verlitz " VZ_VERSION ": atomistic simulation of nanostructures\n\n"
              "usage: verlitz COMMAND [RUN.yaml] [key=value ...]\n"
              "       verlitz COMMAND --help\n\n");
    for (const cli_command *const *command = cli_commands; *command; command++)
        cli_print("  %-8s %s\n", (*command)->name, (*command)->summary);
    cli_print("\nUnits: Å, eV, fs, K, GPa, u. Run under mpirun or srun for several ranks.\n");
}

static void print_wrapped(const char *text) {
    while (*text) {
        size_t length = strlen(text);
        if (length > WIDTH - INDENT)
            for (length = WIDTH - INDENT; length > 1 && text[length] != ' ';)
                length--;
        cli_print("%*s%.*s\n", INDENT, "", (int)length, text);
        text += length + strspn(text + length, " ");
    }
}

static void print_option(const vz_option *option, bool as_markdown) {
    VZ_AUTO(vz_buffer_free) vz_buffer type = {0};
    vz_option_print_type(option, &type);
    if (option->unit)
        vz_buffer_print(&type, " (%s)", option->unit);
    VZ_AUTO(vz_buffer_free) vz_buffer help = {0};
    vz_buffer_print(&help, "%s%s", option->help, option->required ? " Required." : "");
    if (option->fallback)
        vz_buffer_print(&help, " Default: %s.", option->fallback);
    if (!as_markdown) {
        cli_print("  %s=%s\n", option->key, type.data);
        print_wrapped(help.data);
        return;
    }
    cli_print("| `%s` | ", option->key);
    for (char *rest = type.data; rest;) {
        cli_print("%s", strsep(&rest, "|"));
        cli_print("%s", rest ? ", " : "");
    }
    cli_print(" | %s |\n", help.data);
}

static void print_options(const vz_option *table, bool as_markdown) {
    for (const vz_option *option = table; option->type != VZ_OPTION_END; option++)
        if (option->type == VZ_OPTION_GROUP)
            print_options(option->group, as_markdown);
        else
            print_option(option, as_markdown);
}

void cli_print_help(const cli_command *command) {
    cli_print("%s\n\nusage:   verlitz %s [%s] [key=value ...]\nexample: verlitz %s %s\n\n",
              command->summary, command->name, command->bare_key ? "FILE" : "RUN.yaml",
              command->name, command->example);
    print_options(command->options, false);
}

void cli_print_reference(void) {
    cli_print("# Commands and keys\n\n`verlitz --reference` writes this page from the tables that "
              "parse the keys. [Using Verlitz](usage.md) gives the rules they share.\n");
    for (const cli_command *const *command = cli_commands; *command; command++) {
        cli_print("\n## %s\n\n%s\n\n    verlitz %s %s\n\n| Key | Value | Meaning |\n| --- | --- | "
                  "--- |\n",
                  (*command)->name, (*command)->summary, (*command)->name, (*command)->example);
        print_options((*command)->options, true);
    }
}
