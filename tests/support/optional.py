"""In CI, a test that cannot import a library fails, because a skip would go unnoticed."""

import os
import re

import pytest

NOT_IN_CI = {"cupy", "cupyx", "jax", "nvidia", "pycuda", "torch"}  # of no use, or in a step apart


def _failed_if_lacking(report):
    if report.skipped and os.environ.get("CI"):
        lacking = re.search(r"could not import '(\w+)", str(report.longrepr))
        if lacking and lacking[1] not in NOT_IN_CI:
            report.outcome, report.longrepr = "failed", f"CI has not installed {lacking[1]}"
    return report


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport():
    return _failed_if_lacking((yield))


@pytest.hookimpl(wrapper=True)
def pytest_make_collect_report():
    return _failed_if_lacking((yield))
