"""A learner's state in an open format."""

import collections
import dataclasses
import json
import os
import pickle
import subprocess
import sys

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from hypothesis.extra import numpy as arrays

import simband as sb
from simband import learners
from simband.core.encoding import Decoder, Encoder
from simband.learners import saving
from tests.learners.serving import ARMS, PICKLES, begun, names, serve
from tests.released import programs


@pytest.fixture
def path(tmp_path):
    return tmp_path / "state.json"


def not_json(constant):
    raise AssertionError(f"{constant} is not JSON")


def goes_on_alike(learner, path, mask=lambda t: None):
    waiting = []
    serve(learner, range(1, 100), waiting, mask)
    learner.save(path)
    json.loads(path.read_text(), parse_constant=not_json)
    loaded, first = sb.load_learner(path), path.read_bytes()
    loaded.save(path)
    assert path.read_bytes() == first and repr(loaded) == repr(learner)
    own = serve(loaded, range(100, 200), list(waiting), mask)
    assert own == serve(learner, range(100, 200), waiting, mask)


@pytest.mark.parametrize("name", names())
def test_a_loaded_learner_decides_as_the_original_would_have(name, path):
    goes_on_alike(begun(name), path)


@pytest.mark.parametrize("name", names("arms", "either"))
def test_so_it_does_under_masks(name, path):
    goes_on_alike(begun(name), path, lambda t: np.arange(ARMS) != t % 5)


@pytest.mark.parametrize("domain", [sb.Box([0, -1], [1, 3]), sb.Simplex(3)], ids=repr)
@pytest.mark.parametrize("name", ["Uniform", "TwoPoint"])
def test_in_any_domain(name, domain, path):
    goes_on_alike(begun(name, domain=domain), path)


def test_a_users_learner_alone_and_wrapped(path):
    goes_on_alike(begun(programs.Cautious()), path)
    goes_on_alike(begun(learners.BOLD(programs.Cautious())), path)


def test_a_problem_that_a_learner_keeps_still_answers(path):
    lineup = {"it": programs.Curious()}
    sb.Experiment(sb.nature.Bernoulli([0.3] * 4), 3, lineup, 50).started("it").save(path)
    problem = sb.load_learner(path).problem
    assert (problem.max_delay, problem.horizon, set(problem.delays)) == (3, 50, {3})


@pytest.mark.parametrize("name", sorted({file.stem for file in PICKLES.iterdir()}))
def test_a_learner_pickled_by_the_release_can_be_saved(name, path):
    learner, waiting = pickle.loads((PICKLES / f"{name}.pickle").read_bytes())
    masked = json.loads((PICKLES / f"{name}.json").read_text())["masked"]
    learner.save(path)
    own = programs.serve(sb.load_learner(path), range(151, 180), list(waiting), masked)
    assert own == programs.serve(learner, range(151, 180), waiting, masked)


def test_another_program_loads_it_with_nothing_imported_first(path, python):
    learner = begun("TwoPoint")
    learner.save(path)
    program = f"import simband as sb; it = sb.load_learner({str(path)!r}); it.act()"
    learner.act()
    assert (
        python("-c", f"{program}; print(it.probes().tolist())") == f"{learner.probes().tolist()}\n"
    )


@dataclasses.dataclass
class Tally:
    count: int = 0


class Holder(sb.Learner):
    def __init__(self, setting=None):
        pass


def holding(**attributes):
    learner = Holder()
    vars(learner).update(attributes)
    return learner


def test_what_was_shared_is_shared(path):
    rng, table, log = np.random.Generator(np.random.Philox(5)), np.zeros((3, 4), order="F"), []
    rng.spawn(1)
    learner = holding(rngs=(rng, rng), table=table, row=table[1, ::-1], logs={1: log, (2, 3): log})
    log.append(learner)
    learner.save(path)
    it = sb.load_learner(path)
    assert it.rngs[0] is it.rngs[1] and it.logs[1] is it.logs[2, 3] and it.logs[1][0] is it
    it.row[0] = 7
    assert it.table[1, 3] == 7 == it.table.sum() and it.table.flags.f_contiguous
    assert it.rngs[0].random() == rng.random()
    assert it.rngs[0].spawn(1)[0].random() == rng.spawn(1)[0].random()


NUMBERS = arrays.floating_dtypes(endianness="=") | arrays.integer_dtypes(endianness="=")
KEYS = st.none() | st.booleans() | st.integers() | st.text(max_size=3) | st.tuples(st.integers())
VALUES = st.recursive(
    KEYS
    | st.floats()
    | NUMBERS.flatmap(arrays.from_dtype)
    | arrays.arrays(NUMBERS | st.just(bool), arrays.array_shapes(min_dims=0, min_side=0)),
    lambda inner: (
        st.lists(inner)
        | st.tuples(inner, inner)
        | st.frozensets(st.integers(0, 7))
        | st.dictionaries(KEYS, inner)
        | st.dictionaries(KEYS, inner).map(lambda pairs: collections.defaultdict(list, pairs))
        | st.lists(st.integers(0, 3)).map(collections.Counter)
        | st.lists(inner).map(lambda items: collections.deque(items, 3))
    ),
    max_leaves=6,
)


@settings(derandomize=True, max_examples=150, deadline=None, database=None)
@given(VALUES)
def test_any_plain_value_comes_back(value):
    text = json.dumps(Encoder().encode(value, "it"), allow_nan=False)
    with np.printoptions(floatmode="unique"):
        assert repr(Decoder(None).decode(json.loads(text))) == repr(value)


def test_a_plain_class_must_be_offered(path):
    holding(tally=Tally(3)).save(path)
    with pytest.raises(ValueError, match=r"holds a Tally from .* classes="):
        sb.load_learner(path)
    assert sb.load_learner(path, classes=[Tally]).tally == Tally(3)


def test_a_setting_that_is_code_is_kept_as_its_name(path):
    Holder(setting=np.mean).save(path)
    assert "mean" in repr(sb.load_learner(path))


def rewrite(path, old, new):
    """With the right checksum."""
    whole = json.loads(path.read_text().replace(old, new))
    path.write_text(json.dumps(whole | {"checksum": saving._checksum(whole["learner"])}))


@pytest.mark.parametrize(
    "name",
    [
        "colorsys_never_imported:Tally",
        "this:Tally",
        "subprocess:Popen",
        "simband.learners.saving:Path",
        "simband.learners.saving:save",
        "simband.core.encoding:Decoder",
    ],
)
def test_a_file_cannot_name_any_other_class(name, path):
    holding(tally=Tally()).save(path)
    rewrite(path, f"{__name__}:Tally", name)
    with pytest.raises(ValueError, match="is not known here"):
        sb.load_learner(path, classes=[subprocess.CompletedProcess])
    assert "this" not in sys.modules


def test_an_old_state_goes_through_the_migrations_of_pickles(path):
    learner, waiting = begun("BOLD"), []
    serve(learner, range(1, 30), waiting)
    old = pickle.loads(pickle.dumps(learner))
    for inner in old.pool:
        del inner.level.learner.absences, inner.level.learner.p_at_origin.reach
    del old._sizes
    old.save(path)
    rewrite(path, "levels:InnerLearner", "levels:Prompt")
    own = serve(sb.load_learner(path), range(30, 90), list(waiting))
    assert own == serve(learner, range(30, 90), waiting)


@pytest.mark.parametrize(
    ("spoil", "cause"),
    [
        (lambda text: text[:-40], "damaged"),
        (lambda text: "", "damaged"),
        (lambda text: text.replace("0.25", "0.26", 1), "not as it was saved"),
        (lambda text: text.replace('"format":1', '"format":99'), "format 99.*upgrade"),
        (lambda text: "[1, 2]", "not a saved learner"),
    ],
)
def test_a_spoilt_file(spoil, cause, path):
    begun("EXP3").save(path)
    path.write_text(spoil(path.read_text()))
    with pytest.raises(ValueError, match=cause):
        sb.load_learner(path)


def test_a_pickle_or_a_malformed_state_is_refused(path):
    begun("EXP3").save(path)
    rewrite(path, "float64", "object")
    with pytest.raises(ValueError, match="damaged"):
        sb.load_learner(path)
    path.write_bytes(pickle.dumps(begun("EXP3")))
    with pytest.raises(ValueError, match="not a saved learner"):
        sb.load_learner(path)


def test_a_failed_save_leaves_the_last_one(path, monkeypatch):
    begun("EXP3").save(path)
    path.chmod(0o600)
    before = path.read_bytes()
    with pytest.raises(ValueError, match=r"Holder\.rate holds a function"):
        holding(rate=lambda t: 1 / t).save(path)

    def disk_full(descriptor):
        raise OSError("no space left")

    with monkeypatch.context() as patch, pytest.raises(OSError, match="no space"):
        patch.setattr(os, "fsync", disk_full)
        begun("UCB1").save(path)
    assert path.read_bytes() == before and list(path.parent.iterdir()) == [path]
    begun("UCB1").save(path)
    assert path.stat().st_mode & 0o777 == 0o600
