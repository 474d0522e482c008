from typing import NamedTuple

import polars as pl
import pytest

from topicstorm.sources.files import ReadOptions, read_files


class Read(NamedTuple):
    posts: pl.DataFrame
    rejections: list
    skipped: int
    deletions: list

    @classmethod
    def of(cls, batches):
        batches = list(batches)
        return cls(
            pl.concat(batch.posts.drop("first_version", strict=False) for batch in batches),
            [rejection for batch in batches for rejection in batch.rejections.values()],
            sum(batch.skipped for batch in batches),
            [deleted for batch in batches for deleted in batch.deletions],
        )

    def column(self, name):
        return self.posts[name].to_list()


@pytest.fixture(scope="session")
def read(tmp_path_factory):
    """Reads a path, or some text or bytes saved under `name`."""
    folder = tmp_path_factory.mktemp("inputs")

    def read(content, name="posts", **options):
        if isinstance(content, str | bytes):
            (folder / name).write_bytes(content.encode() if isinstance(content, str) else content)
            content = folder / name
        return Read.of(read_files([content], ReadOptions(**options)))

    return read
