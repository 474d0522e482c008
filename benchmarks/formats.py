"""How fast each format is read, by the byte, against JSON Lines.

python benchmarks/formats.py posts.jsonl
"""

import sys
import tempfile
import time
from pathlib import Path

from topicstorm.core.process import use_one_thread


def write_formats(source: Path, folder: Path) -> list[Path]:
    import polars as pl

    posts = pl.read_ndjson(source)
    posts.write_ndjson(folder / "posts.jsonl")
    posts.write_json(folder / "array.json")
    posts.write_csv(folder / "posts.csv")
    posts.write_csv(folder / "posts.tsv", separator="\t")
    (folder / "utf16.csv").write_bytes(posts.write_csv().encode("utf-16"))
    (folder / "posts.txt").write_text("\n".join(posts["text"].str.replace_all(r"\s", " ")))
    posts.write_parquet(folder / "posts.parquet", compression="uncompressed")
    posts.head(50_000).write_excel(folder / "posts.xlsx")
    created, author = pl.col("created_at"), pl.lit("someone")
    shapes = {
        "twitter": {
            "id_str": "id",
            "created_at": created,
            "full_text": "text",
            "user": pl.struct(screen_name=author),
        },
        "mastodon": {"id": "id", "created_at": created, "content": "text", "account": pl.struct(acct=author)},
        "other-keys": {"tweet_id": "id", "date": created, "body": "text", "likes": 0},
    }
    for name, fields in shapes.items():
        posts.select(**fields).write_ndjson(folder / f"{name}.jsonl")
    return sorted(folder.iterdir(), key=lambda path: path.name != "posts.jsonl")


def main() -> None:
    from topicstorm.sources.files import read_files

    with tempfile.TemporaryDirectory() as folder:
        print(f"{'':18} {'MB/s':>6} {'posts/s':>10}  of JSON Lines")
        reference = None
        for path in write_formats(Path(sys.argv[1]), Path(folder)):
            runs = []
            for _ in range(3):
                started = time.process_time()
                posts = sum(len(batch.posts) for batch in read_files([path]))
                runs.append(time.process_time() - started)
            speed = path.stat().st_size / 1e6 / min(runs)
            reference = reference or speed
            print(f"{path.name:18} {speed:6.0f} {posts / min(runs):10,.0f} {speed / reference:6.2f}")


if __name__ == "__main__":
    use_one_thread()
    main()
