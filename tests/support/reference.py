"""Slow, obvious versions of the potentials, against which the fast ones are checked."""

from itertools import pairwise
from pathlib import Path

import numpy as np
from ase.neighborlist import neighbor_list
from scipy.special import eval_chebyt, eval_legendre, sph_harm_y


def neighbours(atoms, cutoff):
    """For each atom, its neighbours' indices and separations."""
    i, j, d = neighbor_list("ijD", atoms, cutoff)
    return [(j[i == n], d[i == n]) for n in range(len(atoms))]


def gupta_energies(atoms):
    energies = []
    for _, d in neighbours(atoms, 7.0):
        r = np.linalg.norm(d, axis=1)
        fade = (1 + np.cos(np.pi * np.clip((r - 6.5) / 0.5, 0, 1))) / 2
        repulsion = 0.2061 * np.exp(-10.229 * (r / 2.884 - 1)) * fade
        hopping = 1.790 * np.exp(-4.036 * (r / 2.884 - 1)) * fade
        energies.append(repulsion.sum() - np.sqrt((hopping**2).sum()))
    return np.array(energies)


class RandomNep:
    """A version 4 model with three-body, 222 and 1111 terms, and random parameters."""

    kind = "nep4"

    def __init__(self, elements=("Au",), channels=(5, 5), basis=(9, 9), degree=4, neurons=20):
        random = np.random.default_rng(1)
        self.elements, self.degree, self.cutoffs = list(elements), degree, (5.5, 4.5)
        types, inputs = len(elements), channels[0] + channels[1] * (degree + 2)
        self.w = random.normal(0, 0.3, (types, neurons, inputs))
        self.b, self.v = random.normal(0, 0.3, (2, types, neurons))
        self.c = [
            random.normal(0, 0.2, (n, k, types, types))
            for n, k in zip(channels, basis, strict=True)
        ]
        self.scales = random.uniform(0.5, 1, inputs)
        self.bias = 3.0

    def networks(self):
        blocks = zip(self.w, self.b, self.v, strict=True)
        return [*(part for block in blocks for part in block), self.bias]

    def write(self, path):
        radial, angular = (c.shape for c in self.c)
        header = [
            f"{self.kind} {len(self.elements)} {' '.join(self.elements)}",
            f"cutoff {self.cutoffs[0]} {self.cutoffs[1]} 10 10",
            f"n_max {radial[0] - 1} {angular[0] - 1}",
            f"basis_size {radial[1] - 1} {angular[1] - 1}",
            f"l_max {self.degree} 2 1",
            f"ANN {self.b.shape[1]} 0",
        ]
        parts = [*self.networks(), *self.c, self.scales]
        numbers = np.concatenate([np.ravel(part) for part in parts]).tolist()
        Path(path).write_text("\n".join([*header, *map(repr, numbers)]) + "\n")
        return path

    def channels(self, part, centre, types, r):
        t = np.minimum(r / self.cutoffs[part], 1)
        orders = np.arange(self.c[part].shape[1])[:, None]
        basis = (1 + np.cos(np.pi * t)) * (1 + eval_chebyt(orders, 2 * (t - 1) ** 2 - 1)) / 4
        return np.einsum("nkj,kj->nj", self.c[part][:, :, centre, types], basis)

    def types(self, atoms):
        return np.array([self.elements.index(symbol) for symbol in atoms.symbols])

    def inputs(self, atoms):
        types, rows = self.types(atoms), []
        for s, (j, d) in zip(types, neighbours(atoms, self.cutoffs[0]), strict=True):
            r = np.linalg.norm(d, axis=1)
            u, g = d / r[:, None], self.channels(1, s, types[j], r)
            q = [self.channels(0, s, types[j], r).sum(axis=1)]
            for degree in range(1, self.degree + 1):
                pairs = np.einsum("nj,jk,nk->n", g, eval_legendre(degree, u @ u.T), g)
                q.append((2 * degree + 1) / (4 * np.pi) * pairs)
            tensor = np.einsum("nj,jab->nab", g, u[:, :, None] * u[:, None, :] - np.eye(3) / 3)
            cubes = np.einsum("nab,nbc,nca->n", tensor, tensor, tensor)
            q += [-36 * np.sqrt(2 / 35) * (5 / (16 * np.pi)) ** 1.5 * cubes, 7 / 15 * q[1] ** 2]
            rows.append(self.scales * np.concatenate(q))
        return np.array(rows)

    def outputs(self, atoms, w, b, v):
        s = self.types(atoms)
        hidden = np.tanh(np.einsum("ihd,id->ih", w[s], self.inputs(atoms)) - b[s])
        return (v[s] * hidden).sum(axis=1)

    def energies(self, atoms):
        return self.outputs(atoms, self.w, self.b, self.v) - self.bias


UNIVERSAL_ZBL = [0.18175, 3.1998, 0.50986, 0.94229, 0.28022, 0.4029, 0.02817, 0.20162]


def zbl(first, others, r, inner, outer):
    """The repulsion of an atom with its neighbours, given their atomic numbers."""
    y = 2.134563 * (first**0.23 + others**0.23) * r
    screening = sum(a * np.exp(-b * y) for a, b in np.reshape(UNIVERSAL_ZBL, (4, 2)))
    fade = (1 + np.cos(np.pi * np.clip((r - inner) / (outer - inner), 0, 1))) / 2
    return (14.399645 * first * others / r * screening * fade).sum()


class RandomSpherical:
    """A spherical-harmonic network with random parameters and no training range.

    One element has the plain exponentials as its channels; several have random mixtures.
    """

    def __init__(self, elements=("Au",), channels=(9, 5), degree=9, neurons=(30, 30), power=2):
        random = np.random.default_rng(2)
        self.elements, self.degree, self.power = list(elements), degree, power
        self.cutoffs, self.zbl_radii = (5.5, 4.5), (1.3, 2.6)
        types, widths = len(elements), [channels[0] + channels[1] * (degree + 1), *neurons]
        self.exponents = [np.geomspace(0.02, 0.4, n) for n in channels]
        self.c = [
            np.eye(n)[:, :, None, None] + (types > 1) * random.normal(0, 0.2, (n, n, types, types))
            for n in channels
        ]
        self.layers = [
            (random.normal(0, 0.5 / np.sqrt(n), (types, m, n)), random.normal(0, 0.3, (types, m)))
            for n, m in pairwise(widths)
        ]
        self.v = random.normal(0, 0.3, (types, widths[-1]))
        self.offsets = random.normal(-3, 1, types)
        self.range = np.zeros((types, 2, widths[0]))

    def write(self, path):
        types = len(self.elements)
        header = [
            ["verlitz_spherical", 1],
            ["elements", types, *self.elements],
            ["cutoff", *self.cutoffs],
            ["power", self.power],
            ["radial_exponents", *self.exponents[0].tolist()],
            ["angular_exponents", *self.exponents[1].tolist()],
            ["l_max", self.degree],
            ["neurons", *(b.shape[1] for _, b in self.layers)],
        ]
        per_type = [*(part for layer in self.layers for part in layer), self.v]
        networks = [part[s] for s in range(types) for part in per_type]
        repulsion = [*self.zbl_radii, *UNIVERSAL_ZBL] * (types * (types + 1) // 2)
        parts = [self.offsets, *networks, *self.c, repulsion, self.range]
        numbers = np.concatenate([np.ravel(part) for part in parts]).tolist()
        lines = [*(" ".join(map(str, line)) for line in header), *map(repr, numbers)]
        Path(path).write_text("\n".join(lines) + "\n")
        return path

    def channels(self, part, centre, types, r):
        taper = (1 + np.cos(np.pi * np.minimum(r / self.cutoffs[part], 1))) / 2
        basis = taper * np.exp(-np.outer(self.exponents[part], r**self.power))
        return np.einsum("nkj,kj->nj", self.c[part][:, :, centre, types], basis)

    def descriptors(self, atoms):
        types = np.array([self.elements.index(symbol) for symbol in atoms.symbols])
        rows = []
        for s, (j, d) in zip(types, neighbours(atoms, self.cutoffs[0]), strict=True):
            r = np.linalg.norm(d, axis=1)
            polar, azimuth = np.arctan2(np.hypot(*d.T[:2]), d[:, 2]), np.arctan2(d[:, 1], d[:, 0])
            q, g = [self.channels(0, s, types[j], r).sum(axis=1)], self.channels(1, s, types[j], r)
            for degree in range(self.degree + 1):
                orders = np.arange(-degree, degree + 1)[:, None]
                moments = g @ sph_harm_y(degree, orders, polar, azimuth).conj().T
                q.append(4 * np.pi / (2 * degree + 1) * (np.abs(moments) ** 2).sum(axis=1))
            rows.append(np.concatenate(q))
        return np.array(rows)

    def features(self, atoms, s):
        """Of the atoms of type s, in a frame with the column `descriptors`."""
        x = q = atoms.arrays["descriptors"][atoms.symbols == self.elements[s]]
        for w, b in self.layers:
            x = np.tanh(x @ w[s].T - b[s])
        scaled = (q - self.range[s].mean(axis=0)) * np.linalg.norm(self.layers[0][0][s], axis=0)
        return np.column_stack([scaled, x, np.ones(len(x))])

    def products(self, atoms):
        return [x.T @ x for x in (self.features(atoms, s) for s in range(len(self.elements)))]

    def energies(self, atoms):
        energies, near = [], neighbours(atoms, self.zbl_radii[1])
        for atom, x, (j, d) in zip(atoms, self.descriptors(atoms), near, strict=True):
            s, r = self.elements.index(atom.symbol), np.linalg.norm(d, axis=1)
            for w, b in self.layers:
                x = np.tanh(w[s] @ x - b[s])
            repulsion = zbl(atom.number, atoms.numbers[j], r, *self.zbl_radii)
            energies.append(self.offsets[s] + self.v[s] @ x + repulsion / 2)
        return np.array(energies)


def write_exactly(path, atoms, velocities=None):
    """Extended XYZ with all digits; ASE's writer keeps eight decimals."""
    lattice = " ".join(map(repr, atoms.cell.array.ravel().tolist()))
    pbc = " ".join("FT"[int(flag)] for flag in atoms.pbc)
    rows, columns = atoms.positions, "species:S:1:pos:R:3"
    if velocities is not None:
        rows, columns = np.hstack([rows, velocities]), columns + ":vel:R:3"
    lines = [str(len(atoms)), f'Lattice="{lattice}" pbc="{pbc}" Properties={columns}']
    lines += [
        f"{s} {' '.join(map(repr, row))}"
        for s, row in zip(atoms.symbols, rows.tolist(), strict=True)
    ]
    Path(path).write_text("\n".join(lines) + "\n")
    return path
