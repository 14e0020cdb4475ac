"""Least squares with no negative unknown, from the normal equations, in code that compiles."""

import numpy as np

from simband.core.part import Floats, Mask


def solve_nonnegative(matrix: Floats, sums: Floats, x: Floats) -> None:
    """Lawson and Hanson's active set method, from the x that is given, and in place."""
    size = len(matrix)
    is_free = np.zeros(size, dtype=np.bool_)
    for row in range(size):
        is_free[row] = x[row] > 0
    for _ in range(3 * size):
        aim, step, blocker = _solve_among(matrix, sums, is_free), 1.0, -1
        for row in range(size):
            if aim[row] < 0 and x[row] < step * (x[row] - aim[row]):
                step, blocker = x[row] / (x[row] - aim[row]), row
        for row in range(size):
            x[row] = max(0.0, x[row] + step * (aim[row] - x[row]))
        if blocker >= 0:
            x[blocker], is_free[blocker] = 0.0, False
            continue
        wanted = _most_wanted(matrix, sums, x, is_free)
        if wanted < 0:
            return
        is_free[wanted] = True


def _most_wanted(matrix: Floats, sums: Floats, x: Floats, is_free: Mask) -> int:
    """The unknown at 0 whose rise would help most; -1 if none would, beyond rounding."""
    wanted, most = -1, 0.0
    for row in range(len(matrix)):
        if not is_free[row] and matrix[row, row] > 0:
            residual = sums[row]
            for column in range(len(matrix)):
                residual -= matrix[row, column] * x[column]
            if residual > 1e-9 * sums[row] and residual * residual > most * matrix[row, row]:
                wanted, most = row, residual * residual / matrix[row, row]
    return wanted


def _solve_among(matrix: Floats, sums: Floats, is_free: Mask) -> Floats:
    """Gaussian elimination, with the other unknowns at 0, and any that adds nothing new."""
    work, x = matrix.copy(), sums[: len(matrix)].copy()
    for pivot in range(len(x)):
        if not is_free[pivot] or work[pivot, pivot] <= 1e-12 * matrix[pivot, pivot]:
            work[pivot, pivot] = np.inf
            continue
        for row in range(pivot + 1, len(x)):
            if is_free[row]:
                factor = work[pivot, row] / work[pivot, pivot]
                x[row] -= factor * x[pivot]
                for column in range(row, len(x)):
                    work[row, column] -= factor * work[pivot, column]
    for row in range(len(x) - 1, -1, -1):
        for column in range(row + 1, len(x)):
            x[row] -= work[row, column] * x[column]
        x[row] /= work[row, row]
    return x
