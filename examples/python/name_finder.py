"""Finds people's names in English text, with a BERT model that labels tokens. It runs on NumPy alone."""

import json
from pathlib import Path
from typing import Any

import numpy as np
from huggingface_hub import hf_hub_download
from safetensors.numpy import load_file
from tokenizers import BertWordPieceTokenizer

#: A long text is read in windows of this many tokens. They overlap, so that each name is whole in one.
WINDOW, OVERLAP = 256, 32


class NameFinder:
    def __init__(self, model: str) -> None:
        """`model` is a name on the Hugging Face Hub, or a folder."""

        def path_of(file: str) -> str:
            return str(Path(model, file) if Path(model).is_dir() else hf_hub_download(model, file))

        self.config = json.loads(Path(path_of("config.json")).read_text())
        self.weights = load_file(path_of("model.safetensors"))
        self.tokenizer = BertWordPieceTokenizer(path_of("vocab.txt"), lowercase=False)

    def find(self, text: str) -> list[tuple[int, int]]:
        """Where each name starts and ends, in order. A word counts whole if any of its tokens does."""
        tokens = self.tokenizer.encode(text, add_special_tokens=False)
        ids, word_ids = tokens.ids, tokens.word_ids
        first, last = self.tokenizer.token_to_id("[CLS]"), self.tokenizer.token_to_id("[SEP]")
        words: set[int] = set()
        for start in range(0, max(len(ids) - OVERLAP, 1), WINDOW - OVERLAP):
            labels = self._labels([first, *ids[start : start + WINDOW], last])[1:-1]
            words.update(word_ids[start + index] for index, label in enumerate(labels) if label.endswith("PER"))

        spans: list[tuple[int, int]] = []
        for word in sorted(words):
            start, end = tokens.word_to_chars(word)
            spans.append((spans.pop()[0] if word - 1 in words else start, end))
        return spans

    def _labels(self, ids: list[int]) -> list[str]:
        words, positions, types = (
            self.weights[f"bert.embeddings.{kind}_embeddings.weight"] for kind in ("word", "position", "token_type")
        )
        state = self._norm("bert.embeddings", words[ids] + positions[: len(ids)] + types[0])
        for number in range(self.config["num_hidden_layers"]):
            state = self._layer(f"bert.encoder.layer.{number}", state)
        return [self.config["id2label"][str(best)] for best in self._dense("classifier", state).argmax(-1)]

    def _layer(self, layer: str, state: Any) -> Any:
        by_head = (len(state), self.config["num_attention_heads"], -1)
        query, key, value = (
            self._dense(f"{layer}.attention.self.{part}", state).reshape(by_head).swapaxes(0, 1)
            for part in ("query", "key", "value")
        )
        scores = query @ key.swapaxes(1, 2) / query.shape[-1] ** 0.5
        shares = np.exp(scores - scores.max(-1, keepdims=True))
        attended = (shares / shares.sum(-1, keepdims=True) @ value).swapaxes(0, 1).reshape(state.shape)
        output = f"{layer}.attention.output"
        state = self._norm(output, state + self._dense(f"{output}.dense", attended))

        wide = self._dense(f"{layer}.intermediate.dense", state)
        # GELU, in its usual approximation.
        wide = wide / 2 * (1 + np.tanh(0.7978846 * wide * (1 + 0.044715 * wide * wide)))
        return self._norm(f"{layer}.output", state + self._dense(f"{layer}.output.dense", wide))

    def _dense(self, name: str, state: Any) -> Any:
        return state @ self.weights[f"{name}.weight"].T + self.weights[f"{name}.bias"]

    def _norm(self, name: str, state: Any) -> Any:
        spread = np.sqrt(state.var(-1, keepdims=True) + self.config["layer_norm_eps"])
        scaled = (state - state.mean(-1, keepdims=True)) / spread
        return scaled * self.weights[f"{name}.LayerNorm.weight"] + self.weights[f"{name}.LayerNorm.bias"]
