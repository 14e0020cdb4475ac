"""Errors found during a run. Compiled code cannot format text, so these word themselves."""

from simband.core.part import compilable


def original(error: BaseException) -> BaseException:
    """What a SimPy process raised. SimPy passes on a copy, whose cause is the original."""
    cause = error.__cause__
    return cause if cause is not None and type(cause) is type(error) else error


def located(error: BaseException, learner: str, seed: int, run: int, slot: int) -> BaseException:
    """The error to raise, which says where it was met. A user's own keeps its class."""
    which = f"run {run} of seed {seed}" if run >= 0 else "the pilot run"
    if isinstance(error, Fault | InvalidWeights):
        when = "" if isinstance(error, Fault) or not slot else f"in slot {slot} "
        named = ValueError(f"{learner}: {when}{error} ({which})")
        named.__cause__ = error
        return named
    error.add_note(f"It was raised for {learner}, in {f'slot {slot} of ' if slot else ''}{which}.")
    return error


class NeedsPython(Exception):
    """Compiled code has stopped where Python may go on, or may raise another error."""


class InvalidWeights(ValueError):
    def __str__(self) -> str:
        return (
            f"sb.draw needs finite weights, none negative and not all 0, but {self.args[0]} is "
            f"{self.args[1]}; if np.exp underflows, first subtract the least loss"
        )


class Fault(ValueError):
    wording = ""

    def __str__(self) -> str:
        return self.wording.format(*self.args)


class InvalidArm(Fault):
    wording = "in slot {} the learner played {!r}, but an arm is a whole number from 0 to {}"


class InvalidPoint(Fault):
    wording = "in slot {} the learner's action is not an array of {} numbers inside the domain"


class InvalidProbe(Fault):
    wording = "in slot {} the learner's probes are not {} offsets that stay inside the domain"


class InvalidPolicy(Fault):
    wording = "at slot {} the learner's policy() is not {} chances that sum to 1"


class InvalidLoss(Fault):
    wording = "in slot {} nature gave the loss {}; it must be finite and in its range [{:g}, {:g}]"


class InvalidGradient(Fault):
    wording = "in slot {} nature's gradient is not {} finite numbers"


class UnavailableArm(Fault):
    wording = "in slot {} the learner played arm {}, which is not available"


class InvalidContext(Fault):
    wording = "in slot {} nature's context has the shape {}, but its context_size makes that {}"


class InvalidMask(Fault):
    wording = "in slot {} available_arms is not True or False for each of {} arms, with one True"


@compilable
class LossRange:
    """The losses that a nature may give, with a share ``slack`` of the range for rounding."""

    def __init__(self, low: float, high: float, slack: float) -> None:
        self.low, self.high = float(low), float(high)
        margin = slack * (high - low) if slack else 0.0
        self.least, self.most = max(self.low - margin, -1e300), min(self.high + margin, 1e300)

    def check(self, t: int, loss: float) -> None:
        if not self.least <= loss <= self.most:
            raise InvalidLoss(t, loss, self.low, self.high)
