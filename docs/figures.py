"""Redraw every figure in the docs, and print the tables that go with them: ``make figures``."""

import shutil
import tempfile
from pathlib import Path

from simband.scenarios import late_suite, scaling, suite
from simband.scenarios.lessons import pictures

import simband as sb
from simband import channels, learners, nature

DOCS = Path(__file__).parent

lineup = {"DEXP3": learners.DEXP3(), "no delay": sb.Undelayed("DEXP3"), "Auto": learners.Auto()}
adverts = sb.Experiment(nature.Bernoulli([0.3, 0.5, 0.6]), channels.Fixed(200), lineup, 2000)
adverts.run(runs=100).plot().figure.savefig(DOCS / "tutorial.png", dpi=100)
pictures.stale_gradients().savefig(DOCS / "lesson.png", dpi=90)

for scenario, drawn in [(scaling, "scaling"), (suite, "ratios"), (late_suite, "ratios")]:
    results = scenario.scenario().run(progress=True)
    print(results)
    with tempfile.TemporaryDirectory() as folder:
        results.save(folder)
        name = scenario.__name__.rpartition(".")[2]
        shutil.copyfile(f"{folder}/figures/{drawn}.png", DOCS / f"{name}.png")
