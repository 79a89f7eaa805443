// The library leaves its caller's process as it finds it. test_library.py supplies a locale with a
// decimal comma, and sees to it that nothing is printed.
#include <verlitz.h>

#include "tests/unit/unit.h"

#include <dlfcn.h>
#include <fenv.h>
#include <hdf5.h>
#include <locale.h>
#include <math.h>
#include <mpi.h>
#include <omp.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

enum { CALLERS_THREADS = 3, TRAPS = FE_INVALID | FE_DIVBYZERO | FE_OVERFLOW };

#define RUN(call) assert_int_equal(call, VERLITZ_OK)
#define REFUSES(call, cause)                                                                       \
    do {                                                                                           \
        assert_int_equal(call, VERLITZ_BAD_INPUT);                                                 \
        assert_non_null(strstr(verlitz_message(), cause));                                         \
    } while (0)

static const char argon[] = "{kind: lj, epsilon: 0.0103, sigma: 3.405, cutoff: 8.5}";

static herr_t count_error(hid_t stack, void *count) {
    (void)stack;
    ++*(int *)count;
    return 0;
}

static void expect_callers_settings(void) {
    char text[8];
    snprintf(text, sizeof text, "%.1f", 0.5);
    assert_string_equal(text, "0,5");
    assert_int_equal(omp_get_max_threads(), CALLERS_THREADS);
    assert_int_equal(fegetround(), FE_UPWARD);
    assert_int_equal(fegetexcept(), TRAPS);
}

static int double_them(void *user, int count, const double *x, double *y) {
    (void)user;
    expect_callers_settings();
    for (int n = 0; n < 5 * count; n++)
        y[n] = ldexp(x[n], n / count);
    return 0;
}

static void use_everything(void) {
    verlitz_session *session;
    verlitz_potential *potential;
    verlitz_atoms read, dimer = {2, (int[]){18, 18}, (double[]){0, 0, 0, 0, 0, 4}};
    double energy;
    RUN(verlitz_open(VERLITZ_NO_MPI, "device=cpu threads=2 precision=double", &session));
    RUN(verlitz_potential_load(session, argon, &potential));
    RUN(verlitz_evaluate(potential, &dimer, &energy, NULL, NULL, NULL));
    assert_true(fabs(energy - 4 * 0.0103 * (pow(3.405 / 4, 12) - pow(3.405 / 4, 6))) < 1e-11);
    RUN(verlitz_md(potential, &dimer, "steps=10 timestep=2.5 output=dimer", NULL));
    RUN(verlitz_atoms_load(session, "structure=dimer.final.xyz", &read));
    assert_true(read.positions[5] == dimer.positions[5] && read.positions[5] < 4);
    verlitz_atoms_free(&read);
    assert_int_equal(truncate("dimer.h5md", 2000), 0);
    REFUSES(verlitz_atoms_load(session, "structure=dimer.h5md", &read), "dimer.h5md");
    RUN(verlitz_operator_levels(session, &(verlitz_operator){5, false, double_them}, "above=2.5",
                                &(verlitz_levels){1, &energy}));
    assert_true(fabs(energy - 4) < 1e-12);
    verlitz_potential_free(potential);
    verlitz_close(session);
}

static void settings_stay_the_callers(void **state) {
    (void)state;
    void *blas = dlopen("libopenblas.so.0", RTLD_LAZY);
    int (*get_blas_threads)(void), hdf5_errors = 0, has_mpi;
    void (*set_blas_threads)(int);
    *(void **)&get_blas_threads = dlsym(blas, "openblas_get_num_threads");
    *(void **)&set_blas_threads = dlsym(blas, "openblas_set_num_threads");
    set_blas_threads(2);
    H5Eset_auto2(H5E_DEFAULT, count_error, &hdf5_errors);
    setenv("LOCPATH", ".", 1);
    assert_non_null(setlocale(LC_NUMERIC, "comma"));
    omp_set_num_threads(CALLERS_THREADS);
    struct sigaction before[NSIG] = {0}, after = {0};
    for (int number = 1; number < SIGSYS; number++)
        sigaction(number, NULL, &before[number]);
    fesetround(FE_UPWARD);
    feenableexcept(TRAPS);

    use_everything();

    expect_callers_settings();
    fesetenv(FE_DFL_ENV);
    setlocale(LC_NUMERIC, "C");
    assert_int_equal(get_blas_threads(), 2);
    assert_null(getenv("OPENBLAS_NUM_THREADS"));
    assert_null(dlsym(RTLD_DEFAULT, "LAPACKE_dsyevd"));
    assert_int_equal(hdf5_errors, 0);
    H5Fopen("missing.h5", H5F_ACC_RDONLY, H5P_DEFAULT);
    assert_int_equal(hdf5_errors, 1);
    for (int number = 1; number < SIGSYS; number++) {
        sigaction(number, NULL, &after);
        assert_true(after.sa_handler == before[number].sa_handler);
    }
    verlitz_session *session;
    REFUSES(verlitz_open(0, NULL, &session), "MPI is not running");
    MPI_Initialized(&has_mpi);
    assert_false(has_mpi);
}

// Exits with the status of an evaluation that has so many bytes to spare, if a later one is sound.
static _Noreturn void evaluate_within(const char *name, size_t room) {
    verlitz_session *session;
    verlitz_potential *potential;
    verlitz_atoms atoms;
    verlitz_open(VERLITZ_NO_MPI, "device=cpu threads=2", &session);
    verlitz_potential_load(session, name, &potential);
    verlitz_atoms_load(session, "structure={shape: fcc, element: Au, cells: 14}", &atoms);
    const int64_t count = atoms.count;
    atoms.count = 2000; // enough to start the threads
    double energies[2];
    verlitz_evaluate(potential, &atoms, &energies[0], NULL, NULL, NULL);
    char pages[32] = "";
    FILE *usage = fopen("/proc/self/statm", "r");
    if (!usage || !fgets(pages, sizeof pages, usage))
        _Exit(EXIT_FAILURE + 100);
    struct rlimit limit;
    getrlimit(RLIMIT_AS, &limit);
    const rlim_t used = strtoul(pages, NULL, 10) * (size_t)getpagesize();
    setrlimit(RLIMIT_AS, &(struct rlimit){used + room, limit.rlim_max});
    atoms.count = count;
    const int status = verlitz_evaluate(potential, &atoms, NULL, NULL, NULL, NULL);
    const bool is_named = status == VERLITZ_OK || strstr(verlitz_message(), "out of memory");
    setrlimit(RLIMIT_AS, &limit);
    atoms.count = 2000;
    verlitz_evaluate(potential, &atoms, &energies[1], NULL, NULL, NULL);
    verlitz_potential_free(potential);
    _Exit(is_named && energies[0] == energies[1] ? status : EXIT_FAILURE + 100);
}

static void lack_of_memory_is_a_status(void **state) {
    (void)state;
#ifdef __SANITIZE_ADDRESS__
    skip(); // its shadow memory fits no limit
#endif
    const char *const names[] = {"gupta", "{kind: lj, epsilon: 0.4, sigma: 2.6, cutoff: 7}"};
    for (int n = 0; n < 2; n++) {
        size_t room = 0;
        for (int ending = -1; ending != 0; room += 1 << 19) {
            const pid_t child = fork();
            if (child == 0)
                evaluate_within(names[n], room);
            waitpid(child, &ending, 0);
            assert_true(WIFEXITED(ending) && WEXITSTATUS(ending) <= VERLITZ_FAILED);
        }
        assert_true(room > 2 << 20);
    }
}

static int stop_at_once(void *calls, const char *note, double progress) {
    *(int *)calls += !note && progress > 0 && progress < 1;
    return 1;
}

static void a_listener_stops_a_run(void **state) {
    (void)state;
    verlitz_session *session;
    verlitz_potential *potential;
    verlitz_atoms dimer = {2, (int[]){18, 18}, (double[]){0, 0, 0, 0, 0, 4}};
    verlitz_thermo end;
    int calls = 0;
    RUN(verlitz_open(VERLITZ_NO_MPI, "device=cpu", &session));
    RUN(verlitz_potential_load(session, argon, &potential));
    verlitz_listen(session, stop_at_once, &calls);
    assert_int_equal(verlitz_md(potential, &dimer, "steps=1e12", &end), VERLITZ_STOPPED);
    assert_string_equal(verlitz_message(), "stopped at step 2");
    assert_true(calls == 1 && end.step == 2 && dimer.positions[5] < 4);
    verlitz_potential_free(potential);
    verlitz_close(session);
}

static void mistakes_are_named(void **state) {
    (void)state;
    verlitz_session *session;
    verlitz_buffer *buffer;
    REFUSES(verlitz_open(VERLITZ_NO_MPI, "device = sim", &session), "'device' is not key=value");
    REFUSES(verlitz_open(VERLITZ_NO_MPI, "device='sim threads=1", &session), "not valid YAML");
    assert_null(session);
    RUN(verlitz_open(VERLITZ_NO_MPI, " device='cpu'\n\tskin=0 ", &session));
    REFUSES(verlitz_buffer_new(session, 8, &buffer), "has no device");
    double energy, values[] = {1, 1};
    const verlitz_levels one = {1, &energy};
    verlitz_matrix matrix = {2, false, (int64_t[]){0, 2, 1}, (int32_t[]){0, 2}, values};
    REFUSES(verlitz_matrix_levels(session, &matrix, NULL, &one), "starts must rise");
    matrix.starts = (int64_t[]){0, 1, 2};
    REFUSES(verlitz_matrix_levels(session, &matrix, NULL, &one), "row 1 has an entry in column 2");
    verlitz_close(session);

    RUN(verlitz_open(VERLITZ_NO_MPI, "device=sim", &session));
    REFUSES(verlitz_buffer_new(session, (size_t)1 << 50, &buffer), "GB of device memory");
    RUN(verlitz_buffer_new(session, 16, &buffer));
    REFUSES(verlitz_write(buffer, 8, values, 16), "do not lie within");
    REFUSES(verlitz_read(buffer, SIZE_MAX, values, 2), "do not lie within");
    verlitz_argument arguments[] = {{buffer}, {.number = 4}, {.number = 0}, {.number = 2.5}};
    REFUSES(verlitz_start(session, "walsh_level", 1, arguments, 4), "did you mean 'walsh_levels'");
    REFUSES(verlitz_start(session, "walsh_levels", 1, arguments, 3), "takes 4 arguments");
    REFUSES(verlitz_start(session, "walsh_levels", 1, arguments, 4), "expected an int, not 2.5");
    REFUSES(verlitz_start(session, "find_alpha", 1, arguments, 4), "in mixed precision");
    arguments[0].buffer = NULL;
    REFUSES(verlitz_start(session, "walsh_levels", 1, arguments, 4), "argument 1 of walsh_levels");
    verlitz_buffer_free(buffer);
    verlitz_close(session);
}

int main(void) {
    // The children of the first must come before any OpenMP thread.
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(lack_of_memory_is_a_status), cmocka_unit_test(settings_stay_the_callers),
        cmocka_unit_test(a_listener_stops_a_run), cmocka_unit_test(mistakes_are_named)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
