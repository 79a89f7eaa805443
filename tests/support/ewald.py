"""Ewald sums as they are defined, converged to about 1e-11, and some ionic force fields."""

from itertools import product
from typing import Any, TypeAlias

import numpy as np
from ase import Atoms
from numpy.typing import NDArray
from scipy.special import erf, erfc

Array: TypeAlias = NDArray[np.float64]
COULOMB = 14.399645  # eV Å
REACH = 5.2  # both sums end where their Gaussians have fallen to exp(−REACH²)

# Joung and Cheatham's ions for SPC/E water, roughly. They melt and hold together as a salt should.
SALT = {"kind": "lj", "epsilon": {"Na": 0.0153, "Cl": 0.00055}, "sigma": {"Na": 2.16, "Cl": 4.83}}
# Of the Born-Mayer-Huggins form, near Tosi and Fumi's NaCl.
BORN_MAYER = {
    "kind": "buckingham",
    "pairs": {
        "Na-Na": {"a": 424.1, "rho": 0.317, "c": 1.05, "d": 0.5},
        "Na-Cl": {"a": 1256.3, "rho": 0.317, "c": 6.99, "d": 8.68},
        "Cl-Cl": {"a": 3488.9, "rho": 0.317, "c": 72.4, "d": 145.4},
    },
}
IONS: dict[str, Any] = {"kind": "coulomb", "charges": {"Na": 1, "Cl": -1}}


def lattice_points(vectors: Array, radius: float) -> Array:
    """Those of a lattice of two or three vectors that lie within `radius`, zero included."""
    counts = np.ceil(radius * np.linalg.norm(np.linalg.pinv(vectors), axis=0)).astype(int)
    points: Array = np.array(list(product(*(range(-n, n + 1) for n in counts)))) @ vectors
    return points[np.linalg.norm(points, axis=1) <= radius]


def pair_sums(d: Array, vectors: Array, alpha: float) -> tuple[Array, Array]:
    """The potential of a unit charge and its images at the separations d, and its gradient."""
    value, gradient = np.zeros(d.shape[:2]), np.zeros(d.shape)
    for shift in lattice_points(vectors, REACH / alpha + np.linalg.norm(d, axis=2).max()):
        r = np.linalg.norm(d + shift, axis=2)
        near = (r > 0) & (r < REACH / alpha)
        r = r[near]
        term = erfc(alpha * r) / r
        value[near] += term
        slope = -(term + 2 * alpha / np.sqrt(np.pi) * np.exp(-((alpha * r) ** 2))) / r**2
        gradient[near] += slope[:, None] * (d[near] + shift)
    return value - 2 * alpha / np.sqrt(np.pi) * np.eye(len(d)), gradient


def bulk_waves(d: Array, vectors: Array, alpha: float) -> tuple[Array, Array]:
    volume = abs(np.linalg.det(vectors))
    k = lattice_points(2 * np.pi * np.linalg.inv(vectors).T, 2 * alpha * REACH)
    k = k[k.any(axis=1)]
    squares = (k**2).sum(axis=1)
    green = 4 * np.pi / volume * np.exp(-squares / (4 * alpha**2)) / squares
    phases = np.exp(1j * d[:, 0] @ k.T)
    weights = np.column_stack([green, green[:, None] * k]).T
    sums = np.stack([(phases * weight) @ phases.conj().T for weight in weights], axis=2)
    return sums[..., 0].real - np.pi / (volume * alpha**2), -sums[..., 1:].imag


def slab_waves(d: Array, vectors: Array, alpha: float) -> tuple[Array, Array]:
    """Parry's sum for two periodic directions."""
    normal = np.cross(*vectors)
    area = np.linalg.norm(normal)
    z = d @ normal / area
    value = -2 * (z * erf(alpha * z) + np.exp(-((alpha * z) ** 2)) / (alpha * np.sqrt(np.pi)))
    gradient = -2 * erf(alpha * z)[..., None] * normal / area
    for k in lattice_points(2 * np.pi * np.linalg.pinv(vectors).T, 2 * alpha * REACH):
        length = np.linalg.norm(k)
        if length > 0:
            up, down = (
                np.exp(length * s) * erfc(length / (2 * alpha) + alpha * s) for s in (z, -z)
            )
            value += np.cos(d @ k) * (up + down) / length
            gradient += (np.cos(d @ k) * (up - down))[..., None] * normal / area
            gradient -= (np.sin(d @ k) * (up + down) / length)[..., None] * k
    return np.pi / area * value, np.pi / area * gradient


def ewald(atoms: Atoms, alpha: float = 0.6) -> tuple[Array, Array]:
    """The atoms' energies and forces, from their charges."""
    x, q, vectors = (
        atoms.get_positions(wrap=True),
        atoms.get_initial_charges(),
        atoms.cell[atoms.pbc],
    )
    d = x[:, None] - x
    waves = bulk_waves if atoms.pbc.all() else slab_waves
    (near, near_slope), (far, far_slope) = pair_sums(d, vectors, alpha), waves(d, vectors, alpha)
    forces = -COULOMB * np.einsum("i,j,ijk->ik", q, q, near_slope + far_slope)
    return COULOMB / 2 * q * ((near + far) @ q), forces
