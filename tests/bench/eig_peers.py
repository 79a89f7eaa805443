"""One peer's solve as a whole command, for eig.py. Prints the levels.

usage: eig_peers.py PEER MATRIX.npz TARGET LEVELS
"""

import sys
from typing import Any

import numpy as np
import scipy.sparse

TOLERANCE = 1e-8  # eV, of the residual
NORM = 37.4  # eV


def scipy_inverse(matrix: Any, target: float, levels: int) -> Any:
    """ARPACK over SuperLU. The rows arrive in nested-dissection order."""
    from scipy.sparse.linalg import LinearOperator, eigsh, splu

    shifted = (matrix - target * scipy.sparse.identity(matrix.shape[0])).tocsc()
    factors = splu(shifted, "NATURAL", diag_pivot_thresh=0, options={"SymmetricMode": True})
    inverse = LinearOperator(matrix.shape, factors.solve, dtype=matrix.dtype)
    return eigsh(matrix, levels, sigma=target, OPinv=inverse, ncv=40, tol=TOLERANCE / NORM)[0]


def primme_jdqmr(matrix: Any, target: float, levels: int) -> Any:
    import primme

    return primme.eigsh(matrix, levels, which=target, tol=TOLERANCE / NORM, method="PRIMME_JDQMR")[
        0
    ]


def slepc(matrix: Any, target: float, levels: int, options: str) -> Any:
    from petsc4py import PETSc
    from slepc4py import SLEPc

    PETSc.Options().insertString(f"-eps_nev {levels} -eps_target {target} {options}")
    solver = SLEPc.EPS().create()
    arrays = (matrix.indptr, matrix.indices, matrix.data)
    operator = PETSc.Mat().createAIJ(matrix.shape, csr=arrays)
    operator.setOption(PETSc.Mat.Option.HERMITIAN, True)
    solver.setOperators(operator)
    solver.setProblemType(SLEPc.EPS.ProblemType.HEP)
    solver.setFromOptions()
    solver.solve()
    return [solver.getEigenvalue(n).real for n in range(min(levels, solver.getConverged()))]


def slepc_inverse(matrix: Any, target: float, levels: int) -> Any:
    """MUMPS has no Hermitian LDL, so a complex matrix takes LU."""
    kind = "lu" if np.iscomplexobj(matrix.data) else "cholesky"
    options = (
        f"-st_type sinvert -st_pc_type {kind} -st_pc_factor_mat_solver_type mumps "
        f"-eps_ncv 40 -eps_tol {TOLERANCE / NORM}"
    )
    return slepc(matrix, target, levels, options)


def slepc_harmonic(matrix: Any, target: float, levels: int) -> Any:
    options = f"-eps_harmonic -eps_ncv 60 -eps_max_it 1000000 -eps_conv_abs -eps_tol {TOLERANCE}"
    return slepc(matrix, target, levels, options)


PEERS = {
    solve.__name__: solve for solve in (slepc_inverse, scipy_inverse, primme_jdqmr, slepc_harmonic)
}

if __name__ == "__main__":
    peer, path, target, levels = sys.argv[1:]
    print(*sorted(PEERS[peer](scipy.sparse.load_npz(path), float(target), int(levels))))
