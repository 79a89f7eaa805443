"""The shape of the designs: arrays, bursts, pragmas, estimates and the search."""

import re
from pathlib import Path

import pytest
from harness import ROOT
from translator import KERNELS, STRICT, TRANSLATOR, run, translate

pytestmark = pytest.mark.skipif(not TRANSLATOR.exists(), reason="built without libclang")

STYLES = KERNELS / "styles.cuh"


def tiled(*options):
    return translate(STYLES, "tiled_product", "--block", "8,8", "--assume", "n=80", *options)


def arrays(design, flag):
    return {array["name"] for array in design.facts["arrays"] if array[flag]}


def pointers(design):
    return {each["name"]: each for each in design.facts["arguments"] if each["port"]}


def stalls(design):
    return [each for each in design.facts["pipelines"] if each["stalls_on_floating_point"]]


def test_a_tiled_product():
    design = tiled()
    assert arrays(design, "per_thread") == {"sum"}
    signature = "const float *in, const int *keys, float *out, int *counts, int n, unsigned grid_x"
    assert f"void tiled_product({signature}, unsigned grid_y, unsigned grid_z)" in " ".join(
        design.code.split()
    )
    assert [each["role"] for each in design.facts["pipelines"]].count("load") == 4  # two fill
    assert {each["interval"] for each in design.facts["pipelines"]} == {1}
    for text in [
        "static void tiled_product_load_in(",
        "#pragma HLS interface mode=m_axi port=in offset=slave bundle=gmem0",
        "#pragma HLS array_partition variable=a type=cyclic factor=4 dim=2",
        "#pragma HLS array_partition variable=b type=cyclic factor=4 dim=1",
    ]:
        assert text in design.code

    estimate, plain = design.facts["estimate"], design.facts["without_directives"]
    assert design.facts["guessed_loops"] == 0
    assert pointers(design)["in"]["bytes_in_bursts"] == estimate["bytes_read"] == 10 * 2 * 64 * 4
    assert estimate["bytes_written"] == 64 * 4 and estimate["on_chip_bytes"] == 3 * 64 * 4
    assert estimate["units"]["float multiply"] == 8 and plain["units"]["float multiply"] == 1
    assert 10 * 3 * 64 < estimate["cycles_per_block"] < plain["cycles_per_block"] / 5


def test_what_each_choice_buys():
    plain = tiled().facts["estimate"]
    doubled = tiled("--schedule", "ping-pong")
    assert arrays(doubled, "doubled") == {"a", "b"} and "a_ping" in doubled.code
    assert {"a", "b"} <= arrays(tiled("--schedule", "ping-pong", "--cores", 2), "doubled")
    cores = tiled("--cores", 3).facts["estimate"]
    assert cores["on_chip_bytes"] == 3 * (plain["on_chip_bytes"] + 64 * 4)  # a buffer for out
    assert cores["units"]["float multiply"] == 3 * 8
    unrolled = tiled("--unroll", 2)
    assert "#pragma HLS unroll factor=2" in unrolled.code
    for faster in doubled.facts["estimate"], cores, unrolled.facts["estimate"]:
        assert faster["cycles_per_block"] < plain["cycles_per_block"]
    assert max(each["interval"] for each in tiled("--partition", 1).facts["pipelines"]) == 4
    assert tiled("--interval", 8).facts["estimate"]["units"]["float multiply"] == 1
    assert "allocation operation instances=fmul limit=8" in tiled("--schedule", "shared").code
    assert {each["port"] for each in pointers(tiled("--ports", 1)).values()} == {"gmem0"}


def test_a_sum_is_interleaved_so_that_it_does_not_stall():
    options = STYLES, "bodies", "--block", 16
    assert not stalls(translate(*options))
    assert (
        "dependence variable=sum type=inter direction=RAW distance=16 true"
        in Path("out.c").read_text()
    )
    assert stalls(translate(*options, "--no-interleave"))


@pytest.mark.parametrize(
    ("kernel", "block"),
    [("five_point", "8,4"), ("softmax", "16"), ("transpose", "8,2"), ("tree_sum", "32")],
)
def test_contiguous_reads_are_bursts(kernel, block):
    read = pointers(translate(STYLES, kernel, "--block", block))["in"]
    assert read["bytes_in_bursts"] > 0 and read["bytes_singly"] == 0


def test_the_search_spends_what_the_card_has():
    def searched(*options):
        return translate(STYLES, "bodies", "--block", 16, "--card", *options).facts

    large, small = searched("u55c"), searched("kc705", "--share", 0.045)
    assert large["share_of_card"] <= 0.7 and small["share_of_card"] <= 0.045
    assert large["estimate"]["cycles_per_block"] < small["estimate"]["cycles_per_block"]
    assert large["estimate"]["lut"] > small["estimate"]["lut"]
    assert searched("u55c", "--cores", 3)["design"]["cores"] == 3


def test_pragmas_override_the_choices():
    Path("k.cu").write_text("""
#define BANKS 4
__global__ void k(const float *in, const float *table, float *out, int n) {
#pragma verlitz cores=2 unroll=1
#pragma verlitz on_chip variable=table length=10
#pragma HLS cache port=in lines=8 depth=16
    __shared__ float s[64];
#pragma HLS array_partition variable=s type=block factor=BANKS
#if 0
#pragma verlitz cores=5
#endif
    s[threadIdx.x] = table[threadIdx.x % 10];
    __syncthreads();
    for (int i = 0; i < n; i++) {
#pragma HLS pipeline II=9
#pragma HLS loop_tripcount max=7
        out[threadIdx.x] += s[i] * in[i];
    }
    __syncthreads();
#pragma unroll 1
    for (int i = 0; i < 3; i++)
        s[threadIdx.x] += i;
}
""")
    design = translate("k.cu", "k", "--block", 64, "--card", "u50")
    assert design.facts["design"]["cores"] == 2 and design.facts["guessed_loops"] == 0
    assert pointers(design)["table"]["bytes_singly"] == 0
    for text in ["type=block factor=4 dim=2", "pipeline II=9", "max=7", "cache port=in lines=8"]:
        assert text in design.code
    assert not re.search(r"i < 3; i\+\+\) {\s*#pragma HLS unroll", design.code)
    assert translate("k.cu", "k", "--block", 64, "--cores", 3).facts["design"]["cores"] == 3


def test_a_cache_has_a_port_to_itself_or_is_left_out():
    Path("k.cu").write_text("""
__global__ void k(const float *a, const float *b, const int *keys, float *out) {
#pragma HLS cache port=a lines=8
#pragma HLS cache port=b lines=8
#pragma HLS cache port=out lines=8
    int key = keys[threadIdx.x];
    out[threadIdx.x] = a[key] + a[2 * key] + b[key];
}
""")
    design = translate("k.cu", "k", "--block", 8, "--ports", 2)
    ports = pointers(design)
    assert re.findall(r"HLS cache port=(\w+)", design.code) == ["a"]
    assert [name for name in ports if ports[name]["port"] == ports["a"]["port"]] == ["a"]
    assert "'b' is left out" in design.notes and "'out' is left out" in design.notes


def test_a_pipeline_is_as_fast_as_the_units_that_it_has():
    design = tiled("--interval", 8)
    assert {each["interval"] for each in design.facts["pipelines"]} == {1, 8}
    assert design.facts["pipelines"][0]["role"] == "compute"  # clears the sums, with no unit
    assert design.facts["pipelines"][0]["interval"] == 1


def product_kernel(file, kernel, *options):
    flags = "-DVZ_DEVICE_CODE", "-DVZ_SIMD_DOUBLE=1", "-I", ROOT, "-I", ROOT / "src"
    source = next(ROOT.glob(f"accel/kernels/*/{file}.cu"))
    return translate(source, kernel, *flags, "--word-ports", *options)


PLAIN = ["--unroll", 1, "--partition", 32, "--interval", 1, "--schedule", "sequential"]
ROWS = ["partners", "pair_forces"]
# Each hot kernel, with the arrays that it moves only in bursts, and those it also gathers from.
HOT = [
    ("neural", "nep_forces", ["values", *ROWS], []),
    ("neural", "spherical_forces", ["values", *ROWS], []),
    ("neural", "neural_forces", ["values", *ROWS], []),
    ("lennard_jones", "lj_forces", ["values", *ROWS], []),
    ("gupta", "gupta_forces", ["values", *ROWS], []),
    ("tersoff", "tersoff_forces", ["values", *ROWS], []),
    ("sw", "sw_forces", ["values", *ROWS], []),
    ("keating", "keating_forces", ["values", *ROWS], []),
    ("spline", "spline_forces", ["values", *ROWS], []),
    ("zbl", "zbl_forces", ["values", *ROWS], []),
    ("eam", "eam_forces", ROWS, []),
    ("forces", "gather_forces", ["partners", "backs"], ["pair_forces"]),
    ("dot", "dot_product", ["bonds", "potentials", "constants", "out"], ["in"]),
    ("sparse", "sparse_product", ["starts", "lengths", "columns", "values", "out"], ["in"]),
    ("coulomb", "coulomb_block", ["own", "others", "sums"], []),
    ("recurrence", "subtract_shift", ["in", "out"], []),
]


@pytest.mark.parametrize(("file", "kernel", "contiguous", "gathered"), HOT)
def test_hot_kernels_suit_an_alveo_u55c(file, kernel, contiguous, gathered):
    design = product_kernel(file, kernel, "--card", "u55c", "--cores", 1, *PLAIN)
    run("cc", "-fsyntax-only", *STRICT, design.path)
    assert not design.notes and not design.facts["atomics"] and not stalls(design)
    ports = pointers(design)
    for name in contiguous + gathered:
        assert ports[name]["bytes_in_bursts"] > 0 or ports[name]["on_chip"]
    assert not any(ports[name]["bytes_singly"] for name in contiguous)
    assert design.facts["share_of_card"] <= 0.7
