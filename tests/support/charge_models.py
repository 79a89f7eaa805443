"""Small random NEP models with charges, dipoles or polarizabilities, and their plain formulas."""

import numpy as np
from ase.neighborlist import neighbor_list
from reference import RandomNep
from scipy.special import erf, erfc

COULOMB = 14.399645  # eV Å


def gradients(function, atoms, step=1e-4):
    """∂f/∂r_j by central differences, as [..., j, axis]."""
    slopes = []
    for shift in step * np.eye(3 * len(atoms)):
        ahead, behind = atoms.copy(), atoms.copy()
        ahead.positions += shift.reshape(-1, 3)
        behind.positions -= shift.reshape(-1, 3)
        slopes.append((function(ahead) - function(behind)) / (2 * step))
    return np.moveaxis(slopes, 0, -1).reshape(*np.shape(slopes)[1:], -1, 3)


def separations(cluster):
    """r_j − r_i as [i, j, axis]."""
    return cluster.positions[None] - cluster.positions[:, None]


class SmallNep(RandomNep):
    def __init__(self, degree=4):
        super().__init__(("O", "H"), (2, 2), (3, 3), degree, neurons=3)
        self.cutoffs = (4.0, 3.5)
        self.w *= 3
        self.second = np.random.default_rng(3).normal(0, 6, self.v.shape)


class ChargedNep(SmallNep):
    born_scale = 1.3

    def __init__(self, mode, degree=4):
        super().__init__(degree)
        self.mode, self.kind = mode, f"nep4_charge{mode}"

    def networks(self):
        blocks = zip(self.w, self.b, self.v, self.second, strict=True)
        return [*(part for block in blocks for part in block), self.born_scale, self.bias]

    def raw_charges(self, atoms):
        return self.outputs(atoms, self.w, self.b, self.second)

    def charges(self, atoms):
        raw = self.raw_charges(atoms)
        return raw - raw.mean()

    def long_range(self, atoms, q, alpha):
        if not atoms.pbc.any():
            r = atoms.get_all_distances() + 1e-30
            return q @ (erf(alpha * r) / r) @ q / 2
        limits = (9 * alpha * atoms.cell.lengths() / (2 * np.pi)).astype(int) + 1
        grid = np.indices(2 * limits + 1).reshape(3, -1).T - limits
        k = 2 * np.pi * grid[grid.any(axis=1)] @ atoms.cell.reciprocal()
        squares, waves = (k * k).sum(axis=1), np.exp(1j * k @ atoms.positions.T) @ q
        green = np.exp(-squares / (4 * alpha**2)) / squares
        return 2 * np.pi / atoms.get_volume() * green @ abs(waves) ** 2

    def energy(self, atoms):
        q, alpha = self.charges(atoms), np.pi / self.cutoffs[0]
        coulomb = self.long_range(atoms, q, alpha)
        if self.mode == 1:
            i, j, r = neighbor_list("ijd", atoms, self.cutoffs[0])
            coulomb += (q[i] * q[j] * erfc(alpha * r) / r).sum() / 2
            coulomb -= alpha / np.sqrt(np.pi) * q @ q
        return self.energies(atoms).sum() + COULOMB * coulomb

    def born_charges(self, cluster):
        slopes = gradients(self.raw_charges, cluster)
        pairs = np.einsum("ija,ijb->ijab", separations(cluster), slopes) / 2
        own = self.charges(cluster)[:, None, None] * np.eye(3)
        return self.born_scale * (own + pairs.sum(axis=1) - pairs.sum(axis=0))


class DipoleNep(SmallNep):
    kind = "nep4_dipole"

    def tensor(self, cluster):
        squares = (separations(cluster) ** 2).sum(axis=2)
        return -np.einsum("ij,ija->a", squares, gradients(self.energies, cluster))


class PolarizabilityNep(SmallNep):
    kind = "nep4_polarizability"

    def networks(self):
        blocks = zip(self.w[::-1], -self.b, self.second, strict=True)
        return [*super().networks(), *(part for block in blocks for part in block), 0.7]

    def tensor(self, cluster):
        isotropic = (self.outputs(cluster, self.w[::-1], -self.b, self.second) - 0.7).sum()
        slopes = gradients(self.energies, cluster)
        return isotropic * np.eye(3) - np.einsum("ija,ijb->ab", separations(cluster), slopes)
