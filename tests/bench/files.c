// Times reading all frames of a structure file and writing them as XYZ, or reading a matrix.
// usage: time_files STRUCTURE COPY.xyz | time_files MATRIX
#include "core/timer.h"
#include "io/matrix/matrix.h"
#include "io/structure/xyz.h"
#include "structure/source.h"

static vz_status time_matrix(const char *path) {
    const double start = vz_clock();
    VZ_AUTO(vz_matrix_free) vz_matrix matrix = {0};
    VZ_TRY(vz_matrix_read(VZ_COMM_SELF, path, &matrix));
    printf("%.6f\n", vz_clock() - start);
    return VZ_OK;
}

static vz_status time_frames(const char *path, const char *copy) {
    enum { READ, WRITE, SYNC };
    vz_timer timer = vz_timer_start(NULL);
    VZ_AUTO(vz_structure_file_close) vz_structure_file file = {0};
    VZ_AUTO(vz_structure_free) vz_structure frame = {0};
    VZ_TRY(vz_source_open(VZ_COMM_SELF, path, &(vz_reading_settings)VZ_PLAIN_READING, &file));
    vz_timer_lap(&timer, READ);
    vz_text_output output;
    VZ_TRY(vz_text_output_open(VZ_COMM_SELF, copy, &output));
    vz_timer_lap(&timer, WRITE);
    for (bool found = true; found; vz_timer_lap(&timer, WRITE)) {
        VZ_TRY(vz_structure_file_next(&file, &frame, NULL, &found));
        vz_timer_lap(&timer, READ);
        if (found)
            vz_xyz_write(&output, &frame, NULL, NULL);
    }
    VZ_TRY(vz_text_output_close(&output, VZ_OK));
    vz_timer_lap(&timer, SYNC);
    printf("%.6f %.6f %.6f\n", timer.seconds[READ], timer.seconds[WRITE], timer.seconds[SYNC]);
    return VZ_OK;
}

int main(int count, char **arguments) {
    if (count < 2)
        return VZ_BAD_INPUT;
    const vz_status status =
        count == 2 ? time_matrix(arguments[1]) : time_frames(arguments[1], arguments[2]);
    if (status != VZ_OK)
        fprintf(stderr, "%s\n", vz_error_message());
    return (int)status;
}
