"""The benchmark of formulas runs, and notices a wrong result."""

import bench_fuse

WORDS = ["plaquette", "--shrink", "16384", "--no-jax", "--no-calls"]


def test_it_checks_and_times_a_job(capsys):
    assert bench_fuse.main(WORDS) == 0
    assert "plaquette" in capsys.readouterr().out


def test_it_notices_a_wrong_result(monkeypatch, capsys):
    right = bench_fuse.fuse

    def wrong(job):
        return right(job._replace(formula=lambda *args: 1.1 * job.formula(*args)))

    monkeypatch.setattr(bench_fuse, "fuse", wrong)
    assert bench_fuse.main(WORDS) == 1
    assert "WRONG" in capsys.readouterr().out
