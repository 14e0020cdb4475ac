"""Record what a release promises. Run it once, under that release:

python -m tests.released.record ITS_CHECKOUT tests/released/format-N
"""

import inspect
import json
import os
import pickle
import pkgutil
import re
import subprocess
import sys
import tempfile
import zipfile
import zlib
from pathlib import Path

import click
import numpy as np

import simband as sb
from simband import learners
from simband.cli import simband
from tests.released import programs

MODULES = ("channels", "datasets", "federation", "learners", "nature", "networks")
IN_THE_TEXT = [
    "files.read_table",
    "files.read_topology",
    "results.charts",
    "main",
    "Learner",
    "RunsFailed",
    "scenarios.lessons.pictures",
    "scenarios.lessons.solution",
]
SWEEP = """import simband as sb


def scenario(delay: int = 0):
    lineup = {"DEXP3": sb.learners.DEXP3(), "greedy": sb.learners.EpsilonGreedy()}
    return sb.Experiment(sb.nature.Bernoulli([0.3, 0.5]), delay, lineup, horizon=60)
"""


def resolve(name):
    return pkgutil.resolve_name(f"simband.{name}")


def arguments(thing):
    """Each parameter, with its default if that is a plain value."""
    is_plain = inspect.isclass(thing) and not inspect.isfunction(thing.__init__)
    if not callable(thing) or is_plain:
        return []
    found = inspect.signature(thing.__init__ if inspect.isclass(thing) else thing).parameters
    return [
        f"{name}={each.default!r}" if isinstance(each.default, int | float | str | None) else name
        for name, each in found.items()
        if name != "self"
    ]


def commands():
    """The options of each command, and of each scenario."""
    context, found = click.Context(simband), {}
    for name, command in simband.commands.items():
        leaves = {name: command}
        if isinstance(command, click.Group):
            scenarios = command.list_commands(context)
            leaves = {f"{name} {each}": command.get_command(context, each) for each in scenarios}
        for words, leaf in leaves.items():
            flags = [flag for each in leaf.params for flag in each.opts + each.secondary_opts]
            found[words] = " ".join(flags)
    return found


def _reference(checkout):
    """The names in the manual's reference, spelled as it tells users to spell them."""
    subprocess.run([sys.executable, "-m", "mkdocs", "build", "-q"], cwd=checkout, check=True)
    listing = zlib.decompress((checkout / "site/objects.inv").read_bytes().split(b"\n", 4)[4])
    for line in listing.decode().splitlines():
        path, _, _, anchor, *_ = line.split()
        if anchor.endswith("$"):
            words = path.split(".")[1:]
            start = next((at for at, word in enumerate(words) if word[0].isupper()), len(words) - 1)
            in_module = words[0] in MODULES and start <= 1
            yield ".".join(words if in_module else words[start:])


def _served():
    """Learners part of the way through their work, each with whether it is given masks."""
    facts = {"horizon": 400, "total_delay": 1200, "max_delay": 3, "max_outstanding": 3}
    arms = sb.Problem(programs.ARMS, **facts, context_size=programs.CONTEXT_SIZE, delays=[3])
    for name in programs.OF_ARMS.split():
        yield name, getattr(learners, name)(), arms, False
        if hasattr(getattr(learners, name), "act_among"):
            yield f"{name} with masks", getattr(learners, name)(), arms, True
    yield "DEXP3 at its floor", learners.DEXP3(0.5, 5, 0.2), arms, False
    yield "BOLD of DEXP3", learners.BOLD(learners.DEXP3()), arms, False
    yield "QPMD of CLW", learners.QPMD(learners.CLW()), arms, False
    yield "FixedAction", learners.FixedAction(1), arms, False
    yield "a user's", programs.Cautious(), arms, False
    domains = [sb.Ball(3), sb.Box(-1, 1, dim=3), sb.Simplex(3)]
    for at, name in enumerate(programs.OF_POINTS.split()):
        points = sb.Problem(domain=domains[at % 3], **facts, loss_range=(0, 6), lipschitz=5)
        yield f"{name} of points", getattr(learners, name)(), points, False
    paths = sb.Problem(domain=sb.Routes(programs.EDGES, "s", "t"), **facts)
    yield "EdgeWeights", learners.EdgeWeights(), paths, False


def _pickle_learners(path):
    served = []
    for name, learner, problem, masked in _served():
        learner.start(problem, np.random.default_rng(1))
        served.append((name, learner, masked))
    window = sb.channels.Conversions(sb.channels.Resampled([1, 3]), 3)
    own = {"a user's": programs.Cautious(), "a curious one": programs.Curious()}
    experiment = sb.Experiment(sb.nature.Bernoulli([0.5] * programs.ARMS), window, own, 400)
    served += [(f"{name} from an experiment", experiment.started(name), False) for name in own]
    with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, learner, masked in served:
            waiting = []
            programs.serve(learner, range(1, 151), waiting, masked)
            kept = pickle.dumps((learner, waiting))
            actions = programs.serve(learner, range(151, 301), waiting, masked)
            archive.writestr(f"{name}.pickle", kept)
            archive.writestr(f"{name}.json", json.dumps({"masked": masked, "actions": actions}))


def _sweep(path):
    with (
        tempfile.TemporaryDirectory() as scratch,
        zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED) as archive,
    ):
        Path(scratch, "mine.py").write_text(SWEEP)
        words = "sweep mine.py --vary delay=0,9 --vary DEXP3.eta=0.1,0.3 --runs 3 --engine simpy"
        command = [sys.executable, "-m", "simband", *words.split(), "--out", "study"]
        subprocess.run(command, cwd=scratch, check=True)
        for file in Path(scratch).rglob("*.*"):
            is_drawn = file.suffix in (".png", ".pdf", ".svg", ".html")  # only their names matter
            data = b"" if is_drawn else file.read_bytes()
            archive.writestr(os.path.relpath(file, scratch), data)


def record(checkout, folder):
    names = sorted({*_reference(checkout), *IN_THE_TEXT})
    block = re.compile(r"^```python\n(.*?)^```", re.DOTALL | re.MULTILINE)
    pages = [checkout / "README.md", *sorted(checkout.glob("docs/*.md"))]
    manual = {
        "names": {name: ", ".join(arguments(resolve(name))) for name in names},
        "commands": commands(),
        "snippets": {
            page.name: "\n".join(blocks)
            for page in pages
            if (blocks := block.findall(page.read_text(encoding="utf-8")))
        },
    }
    (folder / "manual.json").write_text(json.dumps(manual, indent=1) + "\n")
    numbers = [
        f"{json.dumps(name)}: {json.dumps(programs.numbers(experiment))}"
        for name, experiment in programs.experiments()
    ]
    (folder / "numbers.json").write_text("{\n" + ",\n".join(numbers) + "\n}\n")
    _pickle_learners(folder / "learners.zip")
    _sweep(folder / "sweep.zip")


if __name__ == "__main__":
    record(*map(Path, sys.argv[1:]))
