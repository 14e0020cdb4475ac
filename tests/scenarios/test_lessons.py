"""The lessons and the report, in a real browser where there is one."""

import os
import re
import shutil
import signal
import socket
import subprocess
import sys
from importlib import resources

import numpy as np
import pytest
from PIL import Image
from simband.scenarios import routing
from simband.scenarios.lessons import pictures, solution

import simband as sb
from simband.cli.lessons import copy_lessons


def test_lesson_1s_sums_end_at_the_learners_next_p():
    for t in range(1, pictures.STEP_SLOTS):
        bars = [bar.get_height() for bar in pictures.one_slot(t + 1).axes[1].patches]
        if numbers := re.findall(r"\d\.\d{3}", pictures.one_slot_sums(t)):
            np.testing.assert_allclose([*map(float, numbers[-3:])], bars, atol=6e-4)


def test_each_default_shows_its_effect():
    def ends(figure, panel=0):
        return [line.get_ydata()[-1] for line in figure.axes[panel].lines]

    late, prompt = ends(pictures.cost_of_delay())
    theorem, default = ends(pictures.straggler())
    assert late > 1.5 * prompt and theorem > 3 * default
    unbiased, used, _ = (line.get_ydata() for line in pictures.biased_estimate().axes[1].lines)
    assert max(used / unbiased) > 4
    prompt, late, _ = (line.get_ydata().max() for line in pictures.stale_gradients().axes[0].lines)
    assert prompt <= 0.3 < 0.4 < late
    before, after = (ends(pictures.rerouting(seconds), 1)[:4] for seconds in (5, 12))
    assert np.argmax(before) != np.argmax(after)


def test_the_solution_passes_and_students_keep_their_work(tmp_path):
    assert len(sb.check_learner(solution.Optimist())) == 6
    first = copy_lessons(tmp_path)[0]
    first.write_text("my work")
    assert (
        len(copy_lessons(tmp_path)) == len([*tmp_path.iterdir()]) == 6
        and first.read_text() == "my work"
    )


def test_static_figures_need_no_marimo_and_no_compile(python, tmp_path):
    program = """
import sys
sys.modules["marimo"] = sys.modules["numba"] = None
from simband.cli import simband
simband(["teach", "--static", "out"])
"""
    assert python("-c", program, DISPLAY="").count(".png") == 7
    assert all(Image.open(path).n_frames > 10 for path in tmp_path.glob("out/*.gif"))
    assert {path.name[0] for path in tmp_path.glob("out/*.gif")} == {"1", "5"}


def test_the_jupyter_notebook(tmp_path, monkeypatch):
    import nbclient
    import nbformat

    monkeypatch.delenv("MPLBACKEND", raising=False)
    monkeypatch.setenv("PATH", os.path.dirname(sys.executable), prepend=os.pathsep)
    text = (resources.files("simband.scenarios.lessons") / "quickstart.ipynb").read_text(
        encoding="utf-8"
    )
    notebook = nbclient.execute(nbformat.reads(text, 4), cwd=str(tmp_path))
    kinds = [
        kind
        for cell in notebook.cells
        for out in cell.get("outputs", [])
        for kind in out.get("data", [])
    ]
    assert kinds.count("image/png") == 2 and kinds.count("text/html") == 2


@pytest.fixture
def page():
    """A browser's page that fails the test on any script error, or any request beyond loopback."""
    if not shutil.which("chromium"):
        pytest.skip("chromium is not installed")
    from playwright.sync_api import sync_playwright

    faults = []

    def keep_local(route):
        if route.request.url.startswith(("http://127.0.0.1", "file:")):
            return route.continue_()
        faults.append(route.request.url)
        return route.abort()

    with sync_playwright() as driver:
        page = driver.chromium.launch(executable_path=shutil.which("chromium")).new_page()
        page.set_default_timeout(90_000)
        page.on("pageerror", lambda error: faults.append(str(error)))
        page.route("**/*", keep_local)
        yield page
    assert not faults


@pytest.fixture(scope="module")
def classroom(tmp_path_factory):
    """The address that `simband teach` prints."""
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    folder = tmp_path_factory.mktemp("class")
    command = [sys.executable, "-m", "simband", "teach", "--no-browser", "--port", str(port)]
    environment = os.environ | {
        "PYTHONUNBUFFERED": "1",
        "HOME": str(folder),
        "XDG_CONFIG_HOME": str(folder),
    }
    with subprocess.Popen(
        command,
        cwd=folder,
        env=environment,
        stdout=subprocess.PIPE,
        text=True,
        start_new_session=True,
    ) as server:
        try:
            token = next(
                found[0]
                for line in server.stdout
                if (found := re.search(r"access_token=[\w-]+", line))
            )
            yield (
                f"http://127.0.0.1:{port}/?{token}",
                sorted(os.listdir(folder / "simband-lessons")),
            )
        finally:
            os.killpg(server.pid, signal.SIGKILL)


@pytest.mark.parametrize("lesson", range(6))
def test_a_slider_redraws_the_figure(page, classroom, lesson):
    from playwright.sync_api import expect

    address, files = classroom
    page.goto(f"{address}&file={[name for name in files if name[0].isdigit()][lesson]}")
    figure = page.locator(".output img").first
    before = figure.get_attribute("src")
    page.get_by_role("slider").first.press("PageUp")
    expect(figure).not_to_have_attribute("src", before, timeout=90_000)
    expect(page.get_by_text("Questions").first).to_be_attached()
    if lesson == 5:
        expect(page.get_by_text("beats uniform play")).to_be_attached(timeout=90_000)
    assert "Traceback" not in page.inner_text("body") and not page.locator(".marimo-error").count()


@pytest.mark.parametrize("width", [1280, 375])
def test_the_report_fits_laptops_and_phones(page, tmp_path, width):
    routing.scenario(horizon=100).run(runs=2).save(tmp_path)
    page.set_viewport_size({"width": width, "height": 800})
    page.goto((tmp_path / "report.html").as_uri())
    page.get_by_text("what each learner was told").click()
    assert page.evaluate("document.documentElement.scrollWidth") <= width
    widths = page.evaluate("[...document.images].map(image => image.naturalWidth && image.width)")
    assert len(widths) == 4 and min(widths) > 300
