import json

import polars as pl
import pytest

import topicstorm
from tests.support import records

TODAY = 1500  # Five hours of posts. The sixth hour has the stories of the fifth.


@pytest.fixture(scope="package")
def posts():
    return pl.DataFrame(list(map(json.loads, records(6, 300))))


@pytest.fixture(scope="package")
def results(posts, tmp_path_factory):
    out = tmp_path_factory.mktemp("results")
    return topicstorm.run(posts[:TODAY], window="1h", window_zone="Asia/Tokyo", by="label", out=out)
