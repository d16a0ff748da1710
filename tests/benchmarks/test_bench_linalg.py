"""A dry run of the benchmark, with peers that misbehave. No time in it is judged."""

import json

import bench_linalg
import linalg_contest
import linalg_work
import pytest
from linalg_libraries import PEERS, Ours
from support import devices

pytestmark = pytest.mark.skipif(devices.kind() == "gpu", reason="the benchmark itself runs there")


def peer_with(form):
    class Peer(Ours):
        def __init__(self):
            self.forms = {"solve": form}

    return Peer


def failing(*_):
    raise RuntimeError("no luck")


@pytest.fixture
def run(monkeypatch, tmp_path):
    monkeypatch.setattr(linalg_work, "POOL_BYTES", 1 << 12)
    monkeypatch.setattr(linalg_work, "LARGEST", 64)
    monkeypatch.setattr(linalg_contest, "AIMED_SECONDS", 0)
    monkeypatch.setattr(bench_linalg, "LARGE_ELEMENTS", 1)
    monkeypatch.setattr(bench_linalg.measuring, "print_setting", print)
    peers = {"absent": failing, "broken": peer_with(failing), "wrong": peer_with(lambda a, b: b)}
    for name, peer in peers.items():
        monkeypatch.setitem(PEERS, name, peer)

    def run(*words):
        words = ["--sections", "core", "large", "--sizes", "3", "33", *words]
        arguments = bench_linalg.parse_arguments(
            [*words, "--functions", "solve", "--dtypes", "float64"]
        )
        arguments.peers, arguments.json = [*peers], tmp_path / "times.json"
        return bench_linalg.run(arguments), json.loads(arguments.json.read_text())["cases"]

    yield run
    linalg_work.pools.cache_clear()


def test_a_peers_trouble_is_recorded_and_the_run_goes_on(run, capsys):
    has_trouble, cases = run()
    assert not has_trouble
    assert [(case["n"], [*case["seconds"]], case["wrong"], case["failed"]) for case in cases] == [
        (n, ["ours", "wrong"], ["wrong"], {"broken": "RuntimeError: no luck"}) for n in (3, 33)
    ]
    assert "absent is left out: RuntimeError: no luck" in capsys.readouterr().out


def test_with_no_time_left_the_rest_is_reported_as_untimed(run, capsys):
    assert run("--seconds", "0") == (False, [])
    assert "Out of time for 2 more, from solve:float64:3 on" in capsys.readouterr().out


def test_cells_are_timed_alone_each_in_its_section(run):
    _, cases = run("--cells", "solve:float32:34", "inv,det:float64:3")
    assert [case["cell"] for case in cases] == [
        "inv:float64:3",
        "det:float64:3",
        "solve:float32:34",
    ]


def test_general_eigenvalues_are_judged_by_their_time_and_beside_the_host(run, monkeypatch):
    monkeypatch.setattr(linalg_work, "POOL_BYTES", 1 << 17)
    _, cases = run("--sections", "general", "host", "--cells", "eig,eig_of_1000:float64:3")
    assert [(case["function"], case["met"] is not None) for case in cases] == [("eig", True)] * 2
    assert cases[1]["counts"]["ours"] == 1000


def test_medium_sizes_are_judged_beside_32_and_small_ones_beside_cusolverdx(run, monkeypatch):
    monkeypatch.setattr(linalg_work, "POOL_BYTES", 1 << 15)
    monkeypatch.setitem(bench_linalg.ALIASES, "solve_of_4000", ("solve", 2))
    cells = "solve_beside_dx:float64:3", "solve_of_4000:float64:33"
    _, (small, medium) = run("--sections", "dx", "medium", "--cells", *cells)
    assert [*small["seconds"]] == ["ours"]
    assert [*medium["seconds"]] == ["ours", "wrong"]
    assert medium["next"] > 0


def test_a_size_between_is_timed_beside_the_next(run):
    _, [case] = run("--sections", "between", "--cells", "solve:float64:2")
    assert case["next"] > 0
    assert case["met"] == (0 < case["seconds"]["ours"] <= case["next"])


def test_our_failure_at_the_next_size_fails_the_run(run, monkeypatch):
    monkeypatch.setattr(linalg_contest, "beside", failing)
    has_trouble, [case] = run("--sections", "between", "--cells", "solve:float64:2")
    assert has_trouble
    assert case["failed"] == {"ours": "RuntimeError: no luck"}


@pytest.mark.parametrize("cell", ["norm:float32:3", "solve:int8:3", "solve:float32:0", "solve:3"])
def test_a_cell_without_a_target_is_refused(cell):
    with pytest.raises(SystemExit):
        bench_linalg.parse_arguments(["--cells", cell])


def test_a_peer_far_behind_on_a_smaller_matrix_is_spared_the_largest(run, monkeypatch):
    monkeypatch.setattr(linalg_contest, "LAST_TRIAL_SIZE", 33)
    monkeypatch.setattr(linalg_contest, "FAR_BEHIND", 0)
    _, [case] = run("--cells", "solve_n_sides:float64:34")
    assert (case["n"], case["k"], case["left out"]) == (34, 34, ["wrong"])


@pytest.mark.parametrize(
    ("ours", "is_repeated"), [(0.5, False), (0.8, True), (1.01, False), (1.2, True), (2, False)]
)
def test_slow_calls_are_repeated_on_request_or_in_doubt(run, monkeypatch, ours, is_repeated):
    def enter(contest, name, stack, count, case):
        case["floor"] = 0
        return linalg_contest.Trial(
            contest.libraries[name], 1, lambda: None, ours if name == "ours" else 1
        )

    monkeypatch.setattr(linalg_contest.Contest, "enter", enter)
    _, [case] = run("--cells", "solve:float64:34")
    assert (case["seconds"]["ours"] != ours) == is_repeated
    _, [case] = run("--cells", "solve:float64:34", "--rounds", "2")
    assert case["seconds"]["ours"] != ours


def test_our_own_failure_fails_the_run(run, monkeypatch, capsys):
    monkeypatch.setattr(bench_linalg.sk.linalg, "solve", failing)
    has_trouble, cases = run()
    assert has_trouble
    assert [case["met"] for case in cases] == [False, False]
    assert "--cells solve:float64:3 solve:float64:33\n" in capsys.readouterr().out
