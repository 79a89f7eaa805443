"""The recipe for Spack 1.0 or later. It has not been run; see docs/install.md."""

from pathlib import Path

from spack.package import conflicts, depends_on, extends, variant, version
from spack_repo.builtin.build_systems.cmake import CMakePackage
from spack_repo.builtin.build_systems.cuda import CudaPackage


class Verlitz(CMakePackage, CudaPackage):
    """Molecular dynamics and tight-binding levels of nanostructures."""

    git = Path(__file__).resolve().parents[6].as_uri()  # the checkout that holds this file

    version("main", branch="main")

    variant("python", default=False, description="Make the Python package importable")

    depends_on("c", type="build")
    depends_on("cxx", type="build", when="+cuda")
    depends_on("cmake@3.22:", type="build")
    depends_on("pkgconfig", type="build")
    depends_on("random123", type="build")
    depends_on("mpi")
    depends_on("hdf5@1.10: +mpi")
    depends_on("openblas +shared ~ilp64")
    depends_on("libtiff +shared")
    depends_on("fftw@3 precision=float,double")
    depends_on("libffi")
    depends_on("libyaml")
    depends_on("spglib")
    depends_on("xxhash")
    depends_on("zlib-api")
    depends_on("cuda@12:", when="+cuda")
    extends("python", when="+python")
    depends_on("python@3.10:", type=("build", "run"), when="+python")
    depends_on("py-numpy", type="run", when="+python")

    conflicts("cuda_arch=none", when="+cuda", msg="name the GPUs, as in cuda_arch=80,90")
    conflicts("platform=darwin")
    conflicts("platform=windows")

    def cmake_args(self) -> list[str]:
        openblas = self.spec["openblas"].libs[0]  # it holds LAPACKE too
        arguments = [
            self.define_from_variant("VZ_CUDA", "cuda"),
            self.define("VZ_HLS", False),
            self.define("OPENBLAS_LIBRARY", openblas),
            self.define("LAPACKE_LIBRARY", openblas),
        ]
        if self.spec.satisfies("+cuda"):
            cards = self.spec.variants["cuda_arch"].value
            arguments.append(self.define("CMAKE_CUDA_ARCHITECTURES", cards))
        if self.spec.satisfies("+python"):
            arguments.append(self.define("VZ_PYTHON_DIR", self.spec["python"].package.platlib))
        return arguments
