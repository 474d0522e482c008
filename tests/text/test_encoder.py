"""These download all-MiniLM-L6-v2 from the Hugging Face hub, once."""

import json
from pathlib import Path

import numpy as np
import pytest
from huggingface_hub import try_to_load_from_cache

from tests.support import records, topicstorm, write_lines
from topicstorm import Monitor, run
from topicstorm.core.errors import UsageError
from topicstorm.sources.task_options import parse_settings
from topicstorm.text.encoder import MINILM, OwnEncoder, load_encoder, using
from topicstorm.text.vectors import word_vectors

TEXTS = ["They lost my luggage", "My bags never arrived", "The senate passed the budget", "", "word " * 2000]


class Static:
    def encode(self, texts):
        return word_vectors(texts).tolist()


def posts(start, stop):
    return list(map(json.loads, records(3, 100)[start:stop]))


def test_minilm_knows_meaning_and_a_vector_owes_nothing_to_its_batch():
    encoder = load_encoder("minilm")
    vectors = encoder.encode(TEXTS)
    assert vectors[0] @ vectors[1] > 0.5 > 0.2 > vectors[0] @ vectors[2]
    assert np.array_equal(vectors, np.vstack([encoder.encode([text]) for text in TEXTS]))
    assert encoder.encode([]).shape == (0, 384) and load_encoder("minilm") is encoder


def test_the_same_model_as_safetensors_agrees_with_its_quantised_onnx():
    exact = load_encoder("sentence-transformers/all-MiniLM-L6-v2").encode(TEXTS[:3])
    assert (exact * load_encoder("minilm").encode(TEXTS[:3])).sum(axis=1).min() > 0.98


def test_a_folder_is_kept_by_its_whole_path(monkeypatch):
    expected = load_encoder("minilm").encode(TEXTS)
    folder = Path(try_to_load_from_cache(MINILM, "tokenizer.json")).parent
    monkeypatch.chdir(folder.parent)
    assert parse_settings({"encoder": folder.name}) == {"encoder": str(folder.resolve())}
    assert np.array_equal(load_encoder(str(folder)).encode(TEXTS), expected)


@pytest.mark.parametrize("files", [None, [], ["tokenizer.json", "model.onnx"]])
def test_an_unusable_model_gets_one_line_before_anything_is_stored(tmp_path, files):
    source, model = write_lines(tmp_path / "posts.jsonl", records(3, 100)), tmp_path / "model"
    if files is not None:
        model.mkdir()
        for name in files:
            (model / name).write_text("damaged")
    shown = topicstorm("run", source, "--encoder", model, "--out", tmp_path / "out", status=2).stderr
    assert shown.count("\n") == 1 and str(model) in shown and not (tmp_path / "out").exists()


def test_an_object_is_found_only_while_its_run_is_working():
    own = OwnEncoder(Static())
    with using(own):
        assert np.array_equal(load_encoder(own.name).encode(TEXTS), word_vectors(TEXTS))
    with pytest.raises(UsageError, match="Pass it again"):
        load_encoder(own.name)


def test_a_folder_made_with_an_object_needs_it_again(tmp_path):
    results = run(posts(0, 200), window="1h", encoder=Static(), out=tmp_path)
    assert results.summary().task.encoder == "object:Static/256"
    with pytest.raises(UsageError, match=r"Python object \(Static/256\).*Pass it again"):
        run(posts(200, 300), out=tmp_path, resume=True)
    with pytest.raises(UsageError, match="made with --encoder object:Static/256, not minilm"):
        run(posts(200, 300), out=tmp_path, resume=True, encoder="minilm")
    with Monitor(out=tmp_path, encoder=Static()) as monitor:
        monitor.add(posts(200, 300))
    assert monitor.results.summary().used == 300


@pytest.mark.parametrize("answer", [None, [1.0, 2.0], [[1.0]], [[1.0], [float("nan")]], [["a"], ["b"]]])
def test_an_object_that_gives_no_vectors_is_refused(answer):
    with pytest.raises(UsageError, match=r"encode\(texts\)"):
        run([], encoder=type("Odd", (), {"encode": lambda *_: answer})())
