// Everything the user sees while a job runs, and the signals that stop it.
#include "cli/command.h"

#include <signal.h>
#include <stdarg.h>
#include <stdatomic.h>
#include <stdio.h>
#include <sys/ioctl.h>
#include <unistd.h>

enum { BAR_WIDTH = 20 };

static struct {
    bool is_root, on_terminal, bar_shown;
    double program_start, job_start, next_report, deadline;
} console;

static atomic_bool signalled;

void cli_console_start(vz_comm comm) {
    console.is_root = comm.rank == 0;
    console.on_terminal = isatty(STDERR_FILENO);
    console.program_start = vz_clock();
}

static void clear_bar(void) {
    if (console.bar_shown)
        fputs("\r\033[K", stderr);
    console.bar_shown = false;
}

void cli_print(const char *format, ...) {
    if (!console.is_root)
        return;
    clear_bar();
    va_list arguments;
    va_start(arguments, format);
    vprintf(format, arguments);
    va_end(arguments);
    fflush(stdout);
}

void cli_print_error(vz_status status) {
    clear_bar();
    if (console.is_root)
        fprintf(stderr, "verlitz: %s%s\n",
                status == VZ_STOPPED ? "" : "error: ", vz_error_message());
}

static void note(const char *format, ...) {
    if (!console.is_root)
        return;
    char text[VZ_MESSAGE_SIZE];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(text, sizeof text, format, arguments);
    va_end(arguments);
    clear_bar();
    fprintf(stderr, "verlitz: note: %s\n", text);
}

static bool progress_due(void) {
    return console.is_root && vz_clock() >= console.next_report;
}

static void draw_bar(double fraction, const char *text) {
    struct winsize window = {0};
    ioctl(STDERR_FILENO, TIOCGWINSZ, &window);
    const int room = (window.ws_col ? window.ws_col : 80) - BAR_WIDTH - 2;
    VZ_AUTO(vz_buffer_free) vz_buffer line = {0};
    for (int cell = 0; cell < BAR_WIDTH; cell++)
        vz_buffer_print(&line, "%s", cell + 0.5 < fraction * BAR_WIDTH ? "█" : "░");
    fprintf(stderr, "\r%s %.*s\033[K", line.data, VZ_MAX(room, 0), text);
    console.bar_shown = true;
}

static void progress(double fraction, const char *format, ...) {
    if (!progress_due())
        return;
    const double now = vz_clock(), elapsed = now - console.job_start;
    // A log gets a line whenever the run has grown by a quarter, between 2 s and 10 min apart.
    console.next_report = now + (console.on_terminal ? 0.1 : fmin(fmax(2, elapsed / 4), 600));
    char detail[256];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(detail, sizeof detail, format, arguments);
    va_end(arguments);
    const long left = fraction > 0 ? lround(fmin(elapsed * (1 - fraction) / fraction, 1e9)) : 0;
    VZ_AUTO_FREE char *text = vz_format("%3.0f%% %ld:%02ld:%02ld left, %s", 100 * fraction,
                                        left / 3600, left / 60 % 60, left % 60, detail);
    if (console.on_terminal)
        draw_bar(fraction, text);
    else
        fprintf(stderr, "%s\n", text);
}

static bool should_stop(void) {
    return atomic_load(&signalled) || vz_clock() > console.deadline;
}

static void on_signal(int number) {
    (void)number;
    atomic_store(&signalled, true);
}

const vz_monitor *cli_monitor_start(double walltime) {
    static const vz_monitor monitor = {progress_due, progress, note, should_stop};
    console.job_start = vz_clock();
    console.next_report = console.job_start + (console.on_terminal ? 0.2 : 2);
    console.deadline = console.program_start + walltime;
    const int signals[] = {SIGINT, SIGTERM, SIGUSR1, SIGUSR2};
    for (size_t s = 0; s < VZ_COUNT(signals); s++) {
        // A second Ctrl-C ends the program at once.
        const int flags = signals[s] == SIGINT ? (int)SA_RESETHAND | SA_RESTART : SA_RESTART;
        sigaction(signals[s], &(struct sigaction){.sa_handler = on_signal, .sa_flags = flags},
                  NULL);
    }
    return &monitor;
}

double cli_print_phases(vz_comm comm, const vz_timer *timer) {
    vz_timer slowest = *timer, summed = *timer;
    vz_comm_reduce_reals(comm, VZ_GREATEST, slowest.seconds, VZ_MAX_PHASES);
    vz_comm_reduce_reals(comm, VZ_SUM, summed.seconds, VZ_MAX_PHASES);
    double total = 0;
    for (int p = 0; timer->names[p]; p++)
        total += summed.seconds[p];
    cli_print("\n%-14s %10s %7s %10s\n", "phase", "seconds", "share", "imbalance");
    for (int p = 0; timer->names[p]; p++) {
        const double mean = summed.seconds[p] / comm.size;
        cli_print("%-14s %10.3f %6.1f%% %9.1f%%\n", timer->names[p], mean,
                  total > 0 ? 100 * summed.seconds[p] / total : 0,
                  mean > 0 ? 100 * (slowest.seconds[p] / mean - 1) : 0);
    }
    cli_print("%-14s %10.3f\n", "total", total / comm.size);
    return total / comm.size;
}
