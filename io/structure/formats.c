#include "io/structure/formats.h"

#include "io/structure/cif/cif.h"
#include "io/structure/lammps/lammps.h"
#include "io/structure/vasp/vasp.h"
#include "io/structure/xyz.h"

#include <string.h>

static bool recognise_hdf5(const char *head) {
    return strncmp(head, "\x89HDF", 4) == 0;
}

static vz_status read_xyz(vz_structure_file *file, vz_structure *frame, bool *found) {
    return vz_xyz_read(file->comm, &file->text, &file->hints, frame, found);
}

static vz_status write_xyz(vz_structure_writer *writer, const vz_structure *frame,
                           const vz_frame_details *details) {
    vz_xyz_write_read(&writer->output, frame, details);
    return VZ_OK;
}

const vz_format_row vz_structure_formats[] = {
    [VZ_FORMAT_H5MD] = {"H5MD trajectory", recognise_hdf5, .takes_lammps_units = true},
    [VZ_FORMAT_LAMMPS_DUMP] = {"LAMMPS dump", vz_lammps_dump_recognise, vz_lammps_dump_read,
                               vz_lammps_dump_write, .takes_lammps_units = true},
    [VZ_FORMAT_LAMMPS_DATA] = {"LAMMPS data file", vz_lammps_data_recognise, vz_lammps_data_read,
                               vz_lammps_data_write, .holds_one_frame = true,
                               .takes_lammps_units = true},
    [VZ_FORMAT_XDATCAR] = {"VASP XDATCAR", vz_xdatcar_recognise, vz_xdatcar_read},
    [VZ_FORMAT_POSCAR] = {"VASP POSCAR", vz_poscar_recognise, vz_poscar_read, vz_poscar_write,
                          .holds_one_frame = true},
    [VZ_FORMAT_OUTCAR] = {"VASP OUTCAR", vz_outcar_recognise, vz_outcar_read},
    [VZ_FORMAT_CIF] = {"CIF", vz_cif_recognise, vz_cif_read, vz_cif_write},
    [VZ_FORMAT_XYZ] = {"XYZ structure", NULL, read_xyz, write_xyz}};

vz_structure_format vz_structure_format_of(const char *head) {
    vz_structure_format format = 0;
    while (format != VZ_FORMAT_XYZ && !vz_structure_formats[format].recognise(head))
        format++;
    return format;
}
