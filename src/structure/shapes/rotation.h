// Random orientations, for grains and molecules.
#pragma once

#include "core/random.h"
#include "core/tensor.h"

// The rotation of a quaternion (w, x, y, z) of any length.
static inline vz_tensor vz_rotation_of(const double q[4]) {
    const double w = q[0], x = q[1], y = q[2], z = q[3], s = 2 / (w * w + x * x + y * y + z * z);
    return (vz_tensor){{{1 - s * (y * y + z * z), s * (x * y - w * z), s * (x * z + w * y)},
                        {s * (x * y + w * z), 1 - s * (x * x + z * z), s * (y * z - w * x)},
                        {s * (x * z - w * y), s * (y * z + w * x), 1 - s * (x * x + y * y)}}};
}

// Four normal numbers point evenly in all directions, so all rotations are equally likely.
static inline vz_tensor vz_random_rotation(vz_random random, uint64_t major, uint64_t minor) {
    double quaternion[4];
    vz_random_normal(random, major, minor, quaternion);
    return vz_rotation_of(quaternion);
}
