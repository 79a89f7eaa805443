// Seeded properties of the base layer.
#include "core/cell.h"
#include "core/number.h"
#include "core/options.h"
#include "core/random.h"
#include "core/sort.h"
#include "core/sum.h"
#include "core/vector.h"
#include "tests/unit/unit.h"

#include <stdio.h>

static const vz_random source = {1, VZ_RANDOM_VELOCITY};

static void printed_reals_read_back_exactly(void **state) {
    (void)state;
    for (uint64_t n = 0; n < 200000; n++) {
        double u[4];
        vz_random_uniform(source, 0, n, u);
        const double power = pow(10, floor(20 * u[1]) - 10);
        const double values[] = {(u[0] - 0.5) * power, nextafter(power, u[2] < 0.5 ? 0 : HUGE_VAL),
                                 rint(u[3] * 1e6) / 1e3};
        for (size_t v = 0; v < VZ_COUNT(values); v++) {
            char text[VZ_REAL_TEXT];
            vz_print_real(values[v], text);
            assert_true(strtod(text, NULL) == values[v]);
        }
    }
    char text[VZ_REAL_TEXT];
    vz_print_real(-4.078, text);
    assert_string_equal(text, "-4.078");
}

static void check_against_strtod(const char *word) {
    double value;
    const double expected = strtod(word, NULL);
    assert_true(vz_parse_real(word, &value) == (bool)isfinite(expected));
    if (isfinite(expected))
        assert_memory_equal(&value, &expected, sizeof value);
}

static void reals_are_read_to_the_nearest_double(void **state) {
    (void)state;
    static const char *const edges[] = {"-0.0",
                                        "9007199254740993",
                                        "18446744073709551616",
                                        "9223372036854775808",
                                        "0.5",
                                        "1e23",
                                        "4.9e-324",
                                        "1.8e308",
                                        "1e-99999999999",
                                        "0.000000000000000000001234567890123456789",
                                        "0e99999999999"};
    for (size_t e = 0; e < VZ_COUNT(edges); e++)
        check_against_strtod(edges[e]);
    for (uint64_t n = 0; n < 100000; n++) {
        double u[4];
        vz_random_uniform(source, 2, n, u);
        const double value = (u[0] - 0.5) * pow(10, floor(140 * u[1]) - 70);
        const long double tie = ((long double)value + (long double)nextafter(value, 0)) / 2;
        char word[128];
        snprintf(word, sizeof word, n % 2 ? "%.*g" : "%+.*f", (int)(22 * u[2]), value);
        check_against_strtod(word);
        snprintf(word, sizeof word, "%.18Le", tie);
        check_against_strtod(word);
    }
    static const char *const others[] = {"",     ".",   "-",   "1e",  "1e+",
                                         "0x10", "nan", "inf", "1,5", "1-2"};
    for (size_t o = 0; o < VZ_COUNT(others); o++)
        assert_false(vz_parse_real(others[o], &(double){0}));
}

static void sums_ignore_order_and_report_overflow(void **state) {
    (void)state;
    enum { COUNT = 1000 };
    vz_sum forward = {0}, shuffled = {0};
    long double exact = 0;
    for (int64_t n = 0; n < COUNT; n++) {
        double first[4], second[4];
        vz_random_normal(source, 0, (uint64_t)n, first);
        vz_random_normal(source, 0, (uint64_t)vz_random_permute(source, n, COUNT), second);
        vz_sum_add(&forward, first[0] * exp(3 * first[1]));
        vz_sum_add(&shuffled, second[0] * exp(3 * second[1]));
        exact += (long double)(first[0] * exp(3 * first[1]));
    }
    assert_true(forward.units == shuffled.units);
    assert_true(fabs(vz_sum_value(&forward) - (double)exact) < 1e-10);
    vz_sum_add(&forward, 1e16);
    assert_true(isnan(vz_sum_value(&forward)));
}

static void sorting_is_stable(void **state) {
    (void)state;
    enum { COUNT = 5000 };
    static uint64_t items[COUNT], scratch[COUNT];
    for (int64_t n = 0; n < COUNT; n++)
        items[n] =
            vz_sort_item((uint32_t)(vz_random_permute(source, n, COUNT) / 7 * 5000011), (size_t)n);
    vz_sort(items, scratch, COUNT);
    for (int n = 1; n < COUNT; n++)
        assert_true(items[n - 1] < items[n]);
}

static void chi_squared_has_its_mean_and_variance(void **state) {
    (void)state;
    const int64_t sizes[] = {1, 2, 33, 3000000};
    for (size_t s = 0; s < VZ_COUNT(sizes); s++) {
        enum { DRAWS = 100000 };
        const double terms = (double)sizes[s];
        double mean = 0, variance = 0;
        for (uint64_t n = 0; n < DRAWS; n++) {
            const double z = (vz_random_chi_squared(source, n, sizes[s]) - terms) / sqrt(2 * terms);
            mean += z / DRAWS;
            variance += z * z / DRAWS;
        }
        assert_true(fabs(mean) < 0.015 && fabs(variance - 1) < 0.05);
    }
}

static void a_skewed_cell_is_reduced_to_the_cube_it_describes(void **state) {
    (void)state;
    for (uint64_t n = 0; n < 200; n++) {
        double u[4];
        vz_random_normal(source, 1, n, u);
        const vz_cell cell = {{{3, 0, 0},
                               {3 * rint(99 * u[0]), 3, 0},
                               {3 * rint(99 * u[1]), 3 * rint(99 * u[2]), -3}},
                              {true, true, true}};
        const vz_lattice lattice = vz_cell_lattice(&cell);
        for (int a = 0; a < 3; a++)
            assert_true(fabs(lattice.heights[a] - 3) < 1e-9 && vz_norm(lattice.vectors[a]) == 3);
    }
}

static double duration_of(const char *text) {
    static const vz_option table[] = {{"time", VZ_OPTION_DURATION}, {0}};
    vz_node entry = {.key = "time", .text = (char *)text, .origin = ""};
    const vz_node map = {.kind = VZ_NODE_MAP, .children = &entry, .count = 1};
    double seconds;
    return vz_options_parse(table, &map, &seconds) == VZ_OK ? seconds : -1;
}

static void durations_take_units_and_clock_times(void **state) {
    (void)state;
    assert_true(duration_of("90") == 90 && duration_of("10 min") == 600);
    assert_true(duration_of("1h30m") == 5400 && duration_of("1-01:00:08") == 90008);
    assert_true(duration_of("1:30") == -1 && duration_of("-5s") == -1);
    assert_true(duration_of("1d2h") == 93600 && duration_of("1e308d") == -1);
    assert_true(duration_of("infs") == -1 && duration_of("0x10s") == -1 &&
                duration_of("1:2:") == -1);
}

static void printed_settings_escape_what_yaml_cannot_quote(void **state) {
    (void)state;
    VZ_AUTO(vz_buffer_free) vz_buffer text = {0};
    vz_node_print(&(vz_node){.text = "Å\"\x7f\xc2\x85\xe2\x80\xa8…"}, &text);
    assert_string_equal(text.data, "\"Å\\x22\\x7f\\x85\\u2028…\"");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(printed_reals_read_back_exactly),
        cmocka_unit_test(reals_are_read_to_the_nearest_double),
        cmocka_unit_test(printed_settings_escape_what_yaml_cannot_quote),
        cmocka_unit_test(sums_ignore_order_and_report_overflow),
        cmocka_unit_test(sorting_is_stable),
        cmocka_unit_test(chi_squared_has_its_mean_and_variance),
        cmocka_unit_test(a_skewed_cell_is_reduced_to_the_cube_it_describes),
        cmocka_unit_test(durations_take_units_and_clock_times),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
