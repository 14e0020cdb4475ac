"""A data set split among devices, and the model that is trained on it."""

from typing import Self

import numpy as np
from numpy.typing import ArrayLike

from simband.core import validation
from simband.core.part import Floats, Integers, Part

MAX_CLASSES = 20
HELD_OUT = 0.2


class Shards(Part):
    """Private training rows for each device, and rows held out to judge the model.

    Labels that are text, or at most 20 whole numbers, make a logistic regression; other numbers
    make a linear one, whose "accuracy" is R^2. Scaling uses the training rows only.

    Args:
        features: A row for each example.
        labels: One for each row.
        devices: Each row's device. Or a number of devices, among which each class (or each
            tenth of a numeric label) is shared out by a Dirichlet draw.
        concentration: The Dirichlet's parameter: the smaller, the more the devices differ.
        seed: For the split.
    """

    def __init__(
        self,
        features: ArrayLike,
        labels: ArrayLike,
        devices: int | ArrayLike,
        concentration: float = 1.0,
        seed: int = 0,
    ) -> None:
        rows, rng = validation.numbers("features", features, ndim=2), np.random.default_rng(seed)
        self.targets, self.classes = _encode(labels, len(rows))
        order = rng.permutation(len(rows))
        self.test, train = np.split(order, [max(1, round(HELD_OUT * len(rows)))])
        deviation = rows[train].std(axis=0)
        is_varied = deviation > 1e-12 * abs(rows[train[0]])  # by more than rounding
        scaled = (rows - rows[train].mean(axis=0)) / np.where(is_varied, deviation, 1)
        self.features = np.column_stack([scaled, np.ones(len(rows))])
        if not self.classes:
            known = self.targets[train]
            self.targets = (self.targets - known.mean()) / (known.std() or 1)
        #: The number of parameters: the first class needs none.
        self.dim = self.features.shape[1] * max(1, self.classes - 1)

        self.names: list[str] = []
        self.notes: list[str] = []
        if np.ndim(devices) == 0:
            count = validation.whole("devices, with a training row each,", devices, 1, len(train))
            concentration = validation.positive("concentration", concentration)
            owner = self._deal(train, count, concentration, rng)
        elif len(np.asarray(devices)) != len(rows):
            raise ValueError(f"devices must name one for each of the {len(rows)} rows")
        else:
            names, owner = np.unique(np.asarray(devices)[train], return_inverse=True)
            self.names = names.tolist() if names.dtype.kind in "UO" else []
        by_owner = np.argsort(owner, kind="stable")
        #: Each device's row numbers.
        self.rows = np.split(train[by_owner], np.bincount(owner).cumsum()[:-1])
        self.train = train
        self._made_with = ((f"{len(rows):,} rows", f"{len(self.rows):,} devices"), {})

    @classmethod
    def generated(cls, devices: int, heterogeneity: float = 1.0, seed: int = 0) -> Self:
        """Two classes, ten features. Devices' rows centre ``heterogeneity`` deviations apart."""
        rng, each = np.random.default_rng(seed), max(5, min(100, 10**6 // max(1, devices)))
        owner = np.repeat(np.arange(validation.whole("devices", devices, most=10**6)), each)
        if heterogeneity:  # it may also be 0
            heterogeneity = validation.positive("heterogeneity", heterogeneity)
        centres = rng.normal(0, heterogeneity, (devices, 10))
        # Strongly correlated features make the model take many steps to fit.
        causes = centres[owner] + rng.normal(size=(len(owner), 10))
        features = causes + 1.5 * causes.mean(axis=1, keepdims=True) * np.sqrt(10)
        return cls(features, causes @ rng.normal(size=10) > rng.logistic(size=len(owner)), owner)

    def losses(self, points: Floats, rows: Integers) -> Floats:
        """Each row's loss (down) under each of several models (across)."""
        scores = self._scores(points, rows)
        if not self.classes:
            return (scores[:, :, 0] - self.targets[rows, None]) ** 2 / 2
        own = (scores * self.targets[rows, None, :]).sum(axis=2)
        return np.logaddexp.reduce(scores, axis=2, initial=0) - own

    def gradient(self, x: Floats, rows: Integers) -> Floats:
        features = self.features[rows]
        scores = features @ x.reshape(-1, features.shape[1]).T
        if self.classes:
            total = np.logaddexp.reduce(scores, axis=1, initial=0, keepdims=True)
            errors = np.exp(scores - total) - self.targets[rows]
        else:
            errors = scores - self.targets[rows, None]
        return (errors.T @ features).ravel() / len(features)

    def judge(self, x: Floats) -> tuple[float, float]:
        """The held-out loss and accuracy."""
        rows = self.test[:10_000]
        loss = float(self.losses(x[None], rows).mean())
        if not self.classes:
            return loss, max(0.0, 1 - 2 * loss / (self.targets[rows].var() or 1))
        guess = np.pad(self._scores(x[None], rows)[:, 0], [(0, 0), (1, 0)]).argmax(axis=1)
        return loss, float((guess == self._class_of(rows)).mean())

    def smoothness(self) -> float:
        """A bound on the loss's curvature: a step of 1 over it is safe without delay."""
        features = self.features[self.train]
        curvature = {0: 1, 2: 1 / 4}.get(self.classes, 1 / 2)
        return curvature * float(np.linalg.eigvalsh(features.T @ features / len(features))[-1])

    def fit(self) -> Floats:
        """The model that training on all rows in one place gives, with a light ridge."""
        from scipy.optimize import minimize

        rows, ridge = self.train[:50_000], 1 / len(self.train)

        def objective(x: Floats) -> tuple[float, Floats]:
            loss = self.losses(x[None], rows).mean()
            return loss + ridge * x @ x / 2, self.gradient(x, rows) + ridge * x

        return minimize(objective, np.zeros(self.dim), jac=True, method="L-BFGS-B").x

    def _scores(self, points: Floats, rows: Integers) -> Floats:
        features = self.features[rows]
        scores = features @ points.reshape(-1, features.shape[1]).T
        return scores.reshape(len(features), len(points), -1)

    def _class_of(self, rows: Integers) -> Integers:
        return (self.targets[rows] @ np.arange(1, self.classes)).astype(int)

    def _deal(
        self, train: Integers, count: int, concentration: float, rng: np.random.Generator
    ) -> Integers:
        """Each training row's device."""
        if self.classes:
            kinds = self._class_of(train)
        else:
            kinds = self.targets[train].argsort().argsort() * 10 // len(train)
        owner = np.zeros(len(train), dtype=int)
        for kind in np.unique(kinds):
            shares = rng.dirichlet(np.full(count, concentration))
            owner[kinds == kind] = rng.choice(count, (kinds == kind).sum(), p=shares)
        owner[:count] = np.arange(count)  # no device is left empty
        return owner

    def __deepcopy__(self, memo: object) -> Self:
        return self  # nothing in it changes during a run, and it may be large


def _encode(labels: ArrayLike, count: int) -> tuple[Floats, int]:
    """Numbers as they are, and classes as 0 or 1 for each class but the first."""
    values = np.asarray(labels)
    if values.shape != (count,) or count < 5:
        raise ValueError(
            f"there must be at least 5 rows with a label each, not {count} and {values.shape}"
        )
    if values.dtype.kind in "iuf":
        values = validation.numbers("labels", values, ndim=1)
    names, codes = np.unique(values, return_inverse=True)
    if (kinds := len(names)) < 2:
        raise ValueError(f"every label is {names[0]}, so there is nothing to learn")
    if values.dtype.kind == "f" and (kinds > MAX_CLASSES or (kinds > 2 and (names % 1).any())):
        return values, 0
    if kinds > MAX_CLASSES:
        raise ValueError(
            f"the labels are {kinds:,} kinds of text; at most {MAX_CLASSES} classes fit"
        )
    return np.eye(kinds)[codes, 1:], kinds
