// `real` as one double, for code that uses the arithmetic headers outside a kernel.
#pragma once

typedef double scalar, real;

#define VZ_INLINE static inline
#define VZ_UNROLL
#define VZ_REAL(value) ((scalar)(value))

VZ_INLINE real vz_splat(scalar value) {
    return value;
}
