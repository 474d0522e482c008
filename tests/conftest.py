import os
import signal

import pytest
from hypothesis import settings

from topicstorm.core.process import use_one_thread

use_one_thread()
pytest_plugins = ["tests.cluster.fixtures", "tests.storm.sites"]

settings.register_profile("seeded", derandomize=True, deadline=None, database=None)
settings.load_profile("seeded")


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport():
    """In CI, a test that skips for want of a server or program fails."""
    report = yield
    if report.skipped and os.environ.get("CI") and "install " in str(report.longrepr):
        report.outcome, report.longrepr = "failed", f"CI may not skip this test: {report.longrepr[-1]}"
    return report


def pytest_sessionstart():
    """Under nohup, the commands that the tests start would inherit a SIGHUP that is ignored."""
    signal.signal(signal.SIGHUP, signal.SIG_DFL)


def pytest_addoption(parser):
    parser.addoption("--slow", action="store_true", help="also run every fault and worker count on Storm")


def pytest_configure(config):
    config.addinivalue_line("markers", "slow: runs only with --slow")


def pytest_collection_modifyitems(config, items):
    if not config.getoption("--slow"):
        config.hook.pytest_deselected(items=[item for item in items if item.get_closest_marker("slow")])
        items[:] = [item for item in items if not item.get_closest_marker("slow")]
