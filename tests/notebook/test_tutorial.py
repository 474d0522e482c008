import re
from pathlib import Path

import polars as pl

TUTORIAL = Path(__file__).parents[2] / "docs" / "tutorial.md"


def test_the_tutorial_runs_and_shows_what_it_says(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    made = {}
    for block in re.findall(r"```python\n(.*?)```", TUTORIAL.read_text(), re.DOTALL):
        exec(block, made)
    assert {(5, "merge"), (8, "split")} <= set(
        made["changes"].select(pl.col("window").dt.day(), "kind").rows()
    )
    assert made["flood"]["posts"].sum() == sum(sum(layer.y) for layer in made["figure"].data) > 300
    assert len(made["labelled"]) == 6000 and not made["labelled"]["predicted"].any()
    told = made["predicted"].join(made["posts"].drop_nulls("label"), "id")
    assert told["predicted"].all() and (told["class"] == told["label"]).sum() > 0.97 * len(told)
    assert made["results"].summary().used == 6400
