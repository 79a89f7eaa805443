"""Several files in one picture, marks of fitted values, element colours, and the density."""

import re
from pathlib import Path
from xml.etree import ElementTree

import ase.io
import h5py
import numpy as np
import pytest
from ase import units
from ase.build import molecule
from ase.data.colors import jmol_colors
from harness import refusal, verlitz
from test_pictures import CRYSTAL, SVG, curve, plot, ruler, words


def marks(panel):
    paths = [path.get("d") for path in panel.iter(f"{SVG}path") if path.get("class") == "mark"]
    return [ruler(panel, "x")(float(re.match(r"M(\S+) 0v", path)[1])) for path in paths]


def test_runs_of_different_lengths_share_their_axes():
    keys = dict(structure=CRYSTAL, potential="gold", timestep=10, thermo_every=50, seed=1)
    verlitz("md", temperature=100, steps=200, output="short", **keys)
    verlitz("md", temperature=600, steps=600, output="long", **keys)
    verlitz("plot", "long.h5md", "short.h5md")
    panel = ElementTree.parse("plot.svg").getroot().find(f"{SVG}g")
    assert {"long", "short", "time, ps"} <= set(words(panel))
    for name, colour in ("long", "#0072b2"), ("short", "#d55e00"):
        time, temperature = (values[:-1] for values in curve(panel, colour))  # then the legend
        with h5py.File(f"{name}.h5md") as file:
            assert time == pytest.approx(file["thermo/time"][:] / 1000, abs=0.01)
            assert temperature == pytest.approx(file["thermo/temperature"][:], abs=1)
    assert "cannot be overlaid" in refusal("plot", "long.h5md", "long.final.xyz", output="no")
    assert "for each of" in refusal("plot", "long.h5md", "short.h5md", labels=["a"], output="no")


def test_partial_curves_and_peaks_of_several_tables():
    peaks = []
    for name, element in ("a", ["Au", "Ag"]), ("b", ["Cu", "Ni"]), ("c", "Pd"):
        verlitz("build", shape="fcc", element=element, cells=3, seed=1, output=name)
        summary = verlitz("analyze", f"{name}.xyz", kind="rdf", output=f"rdf_{name}").stdout
        peaks.append(float(re.search(r"peak +(\S+)", summary)[1]))
    panel = plot("input=[rdf_a.txt,rdf_b.txt,rdf_c.txt]", labels=["noble", "light", "<a&b>"])[0]
    legend = words(panel)
    assert "noble: all" in legend and sum(word.startswith("light: ") for word in legend) == 5
    assert any(word.startswith("<a&b>: peak") for word in legend)
    assert marks(panel) == pytest.approx(peaks, abs=0.01)


def test_the_melting_point_is_marked_in_the_run_and_in_its_table():
    keys = dict(ensemble="nvt", temperature=[300, 1500], steps=999, thermo_every=1, seed=1)
    verlitz("md", structure=CRYSTAL, potential="gold", trajectory_every=0, **keys)
    with h5py.File("md.h5md", "r+") as file:  # a real melt would take a hundred times the steps
        target = np.linspace(300, 1500, 1000)
        file["thermo/temperature"][:] = target * np.random.default_rng(1).normal(1, 0.02, 1000)
        file["thermo/kinetic_energy"][:] = 48 * units.kB * file["thermo/temperature"][:]
        file["thermo/potential_energy"][:] = 32 * (1.5 * units.kB * target + 0.1 * (target > 1050))
    summary = verlitz("analyze", "md.h5md", kind="caloric").stdout
    melting = re.search(r"melts at (\d+) K", summary)
    assert float(melting[1]) == pytest.approx(1050, abs=25)
    for panel in plot("analyze.txt")[0], plot("md.h5md")[-1]:
        assert melting[0] in words(panel)
        assert marks(panel) == pytest.approx([float(melting[1])], abs=0.5)


def test_a_marked_value_keeps_its_conditions():
    Path("in.txt").write_text(
        "# temperature free_energy\n# K eV/atom\n# Verlitz table 1: free_energy\n"
        "# if the solid is an ordered compound: melting point 810.0 ± 2.0 K\n"
        "# if it is a random solution: melting point 990.0 ± 9.0 K; more steps before trusting\n"
        "700 -4.0\n1100 -4.4\n"
    )
    (panel,) = plot("in.txt")
    assert marks(panel) == pytest.approx([810, 990], abs=0.5)
    assert words(panel)[-2:] == [
        "melting point 810.0 K, if ordered",
        "melting point 990.0 K, if random, needs more steps",
    ]


def test_elements_have_their_usual_colours():
    atoms = molecule("CH3CONH2")
    ase.io.write("in.xyz", atoms)
    key = [box.get("fill") for box in plot("in.xyz")[0].iter(f"{SVG}rect")][:4]
    usual = np.rint(255 * jmol_colors[[1, 6, 7, 8]]).astype(int)
    assert key == ["#{:02x}{:02x}{:02x}".format(*colour) for colour in usual]
    assert all(f"stop-color='{colour}'" in Path("plot.svg").read_text() for colour in key)


@pytest.mark.parametrize(
    "keys",
    [
        dict(ensemble="npt", pressure=20, steps=50, ranks=2),
        dict(stages=[dict(steps=5), dict(relax=True)]),
        dict(ensemble="nvt", steps=20, swaps=dict(every=5, chemical_potentials=dict(Au=0, Ag=1))),
    ],
)
def test_a_periodic_run_reports_its_density(keys):
    structure = CRYSTAL | dict(element=["Au", "Ag"])
    result = verlitz("md", structure=structure, potential="gupta", temperature=300, seed=1, **keys)
    atoms = ase.io.read("md.final.xyz")
    expected = atoms.get_masses().sum() / atoms.get_volume() * units._amu * 1e27
    for text in result.stdout, verlitz("info", "md.final.xyz").stdout:
        assert float(re.search(r"density +(\S+) g/cm³", text)[1]) == pytest.approx(expected, 1e-4)
