"""simband run routing, on built-in, made-up and real networks."""

import tarfile

import networkx as nx
import pandas as pd
import pytest
from click.testing import CliRunner
from simband.scenarios import routing

import simband as sb
from simband import networks
from simband.cli import simband

EDGES = "source,target,latency_ms,capacity_mbps\nA,X,5,10\nX,B,5,10\nA,Y,20,10\nY,B,20,10\n"


@pytest.mark.parametrize("more", ["", "--model packets", "--choose split", "--choose links"])
def test_a_users_topology(tmp_path, monkeypatch, more):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "net.csv").write_text(EDGES)
    line = "run routing --topology net.csv --source a --target B --failure A,X,1s --out here"
    done = CliRunner().invoke(simband, f"{line} --runs 2 --horizon 400 {more}".split())
    assert done.exit_code == 0, done.output
    paths = pd.read_csv("here/paths.csv")
    assert (paths.path.tolist(), paths.latency_ms.tolist()) == (
        ["A > X > B", "A > Y > B"],
        [10, 40],
    )
    summary = sb.load("here").summary()
    assert (
        summary.mean_loss["shortest path"] > 150
        and summary.regret.iloc[-1] < summary.regret.iloc[0]
    )


def test_the_default_draws_its_map(tmp_path):
    results = routing.scenario(horizon=200).run(runs=2)
    names = {path.name for path in results.save(tmp_path)}
    assert {"map.png", "shares.png", "paths.csv"} <= names
    loaded = sb.load(tmp_path)["routing"]
    assert loaded.records["Auto"].series["path_shares"].sum(axis=2) == pytest.approx(1)


def test_a_traffic_table(tmp_path):
    file = tmp_path / "traffic.csv"
    file.write_text("time_s,source,target,rate_mbps\n160,A,B,2\n100,A,B,1\n100,B,B,9\n")
    (flow,) = networks.read_traffic(file)
    assert (flow.times_s.tolist(), flow.rates.tolist()) == ([0, 60], [1, 2])
    file.write_text("time_s,source,target,rate_mbps\n0,A,B,2\n0,A,B,1\n")
    with pytest.raises(ValueError, match="line 3: this pair already"):
        networks.read_traffic(file)


def test_abilenes_measured_day(real_data):
    links, traffic = str(real_data / "abilene/links.csv"), real_data / "abilene/traffic.csv"
    study = routing.scenario(links, "STTLng", "NYCMng", traffic=traffic, failure="none", horizon=50)
    result = study.run(runs=1)["routing"]
    shortest = result.exhibits[0].table.latency_ms[0]
    assert result.summary().mean_loss["shortest path"] == pytest.approx(shortest, abs=0.1)


def test_every_zoo_network_runs_or_says_why_not(real_data, tmp_path):
    with tarfile.open(real_data / "topology_zoo/gml.tar.gz") as archive:
        for member in archive:
            if member.name.endswith(".gml"):
                (tmp_path / member.name.split("/")[-1]).write_bytes(
                    archive.extractfile(member).read()
                )
    ran, files = 0, sorted(tmp_path.glob("*.gml"))
    for file in files:
        try:
            experiment = routing.scenario(str(file), default_latency="5ms", horizon=5)["routing"]
        except ValueError as error:
            assert "only one route" in str(error), file.name
        else:
            ran += experiment.trace("DEXP3").loss.min() > 0
    assert len(files) == 276 and ran > 230


def test_paths_are_found_without_listing_them_all(monkeypatch):
    monkeypatch.setattr(nx, "all_simple_paths", None)  # AttMpls has some 400,000
    flow = routing.scenario("AttMpls", paths=8, horizon=5)["routing"].channel
    latencies = list(map(flow.network.topology.latency_ms, flow.paths))
    assert len(set(flow.paths)) == 8 and latencies == sorted(latencies)
