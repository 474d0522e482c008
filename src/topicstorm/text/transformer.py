"""Running a sentence encoder's files: any model as ONNX, or a BERT as safetensors."""

import json
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
import onnxruntime
from numpy.typing import NDArray
from safetensors.numpy import load_file
from scipy.special import ndtr
from tokenizers import Tokenizer, Truncation

MAX_TOKENS = 128

Floats = NDArray[np.float32]
Network = Callable[[NDArray[np.int64]], Floats]  # From one text's tokens to a row for each, or for them all.


class Transformer:
    def __init__(self, folder: Path, weights: Path) -> None:
        self._tokenizer = Tokenizer.from_file(str(folder / "tokenizer.json")).compile()
        self._network = _onnx(weights) if weights.suffix == ".onnx" else _bert(folder, weights)
        pooling = _settings(folder / "1_Pooling/config.json")
        self._takes_first = pooling.get("pooling_mode_cls_token") or pooling.get("pooling_mode") == "cls"
        self._width = len(self._vector("A trial."))

    def encode(self, texts: list[str]) -> Floats:
        """Unit vectors. Each text runs alone, though a batch is twice as fast.

        Quantisation is scaled to the whole batch, so there a text's vector would depend on its neighbours.
        """
        vectors = {text: self._vector(text) for text in dict.fromkeys(texts)}
        return np.array([vectors[text] for text in texts], np.float32).reshape(len(texts), self._width)

    def _vector(self, text: str) -> Floats:
        tokens = self._tokenizer.encode(
            text, encode_special_tokens=True, padding=None, truncation=Truncation(max_length=MAX_TOKENS)
        )
        states = self._network(np.array(tokens.ids, np.int64))
        vector: Floats = states[0] if self._takes_first else states.mean(axis=0)
        return vector / (np.linalg.norm(vector) or np.float32(1))


def _settings(path: Path) -> dict[str, Any]:
    return json.loads(path.read_bytes()) if path.exists() else {}


def _onnx(weights: Path) -> Network:
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads, options.log_severity_level = 1, 4
    onnxruntime.disable_telemetry_events()
    session = onnxruntime.InferenceSession(str(weights), options, providers=["CPUExecutionProvider"])
    inputs, outputs = ([end.name for end in ends] for ends in (session.get_inputs(), session.get_outputs()))
    wanted = ["sentence_embedding" if "sentence_embedding" in outputs else outputs[0]]

    def run(tokens: NDArray[np.int64]) -> Floats:
        ids = tokens[None]
        known = {"input_ids": ids, "attention_mask": np.ones_like(ids), "token_type_ids": np.zeros_like(ids)}
        return np.atleast_2d(session.run(wanted, {name: known[name] for name in inputs})[0][0])

    return run


def _bert(folder: Path, weights: Path) -> Network:
    """Many encoders are published as a BERT with no ONNX, and this saves their users installing PyTorch."""
    config = _settings(folder / "config.json")
    design = config.get("model_type"), config.get("hidden_act"), config.get("position_embedding_type")
    if design not in (("bert", "gelu", "absolute"), ("bert", "gelu", None)):
        raise ValueError("it is not a plain BERT, so it needs exporting to onnx/model.onnx")
    stored = load_file(str(weights))
    tensors = {name.removeprefix("bert."): np.asarray(value, np.float32) for name, value in stored.items()}

    def dense(states: Floats, name: str) -> Floats:
        return np.asarray((tensors[f"{name}.weight"] @ states.T).T + tensors[f"{name}.bias"])

    def normed(states: Floats, name: str) -> Floats:
        spread = np.sqrt(states.var(axis=1, keepdims=True) + config["layer_norm_eps"])
        scaled = (states - states.mean(axis=1, keepdims=True)) / spread
        return np.asarray(scaled * tensors[f"{name}.LayerNorm.weight"] + tensors[f"{name}.LayerNorm.bias"])

    def attended(states: Floats, name: str) -> Floats:
        shape = len(states), config["num_attention_heads"], -1
        query, key, value = (
            dense(states, f"{name}.{part}").reshape(shape).swapaxes(0, 1)
            for part in ("query", "key", "value")
        )
        scores = query @ key.swapaxes(1, 2) / query.shape[2] ** 0.5
        shares = np.exp(scores - scores.max(axis=2, keepdims=True))
        mixed = shares @ value / shares.sum(axis=2, keepdims=True)
        return np.asarray(mixed.swapaxes(0, 1).reshape(states.shape))

    def run(tokens: NDArray[np.int64]) -> Floats:
        words, places, kinds = (
            tensors[f"embeddings.{part}_embeddings.weight"] for part in ("word", "position", "token_type")
        )
        states = normed(words[tokens] + places[: len(tokens)] + kinds[0], "embeddings")
        for number in range(config["num_hidden_layers"]):
            layer = f"encoder.layer.{number}"
            mixed = dense(attended(states, f"{layer}.attention.self"), f"{layer}.attention.output.dense")
            states = normed(states + mixed, f"{layer}.attention.output")
            wide = dense(states, f"{layer}.intermediate.dense")
            states = normed(states + dense(wide * ndtr(wide), f"{layer}.output.dense"), f"{layer}.output")
        return states

    return run
