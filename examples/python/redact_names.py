"""Takes people's names out of prompts and tool results, before the model reads them or anything stores them.

    pip install huggingface_hub numpy safetensors "tokenizers<1"
    hookbus worker redact_names.py

The first start downloads the model, which is 430 MB. Set NAMES_MODEL to a folder to use a copy of your own.
"""

import os
from typing import Any

from name_finder import NameFinder

from hookbus import AfterToolCallEvent, BeforeInvocationEvent, HookRegistry


class NameRedactor:
    name = "name-redactor"
    # The model's time grows with the text.
    timeout_ms = 30_000

    def __init__(self) -> None:
        # The worker is not ready until the file has loaded, so no call waits for this.
        self.finder = NameFinder(os.environ.get("NAMES_MODEL", "dslim/bert-base-NER"))

    def register_hooks(self, registry: HookRegistry) -> None:
        registry.add_callback(BeforeInvocationEvent, self.in_prompt, name="prompt")
        registry.add_callback(AfterToolCallEvent, self.in_result, name="result")

    def in_prompt(self, event: BeforeInvocationEvent) -> None:
        for message in event.messages:
            for block in message["content"]:
                if "text" in block:
                    block["text"] = self.redacted(block["text"])

    def in_result(self, event: AfterToolCallEvent) -> None:
        for block in event.result["content"]:
            if "text" in block:
                block["text"] = self.redacted(block["text"])
            elif "json" in block:
                block["json"] = self.redacted(block["json"])

    def redacted(self, value: Any) -> Any:
        if isinstance(value, dict):
            return {key: self.redacted(item) for key, item in value.items()}
        if isinstance(value, list):
            return [self.redacted(item) for item in value]
        if isinstance(value, str):
            for start, end in reversed(self.finder.find(value)):
                value = f"{value[:start]}[NAME]{value[end:]}"
        return value


provider = NameRedactor()
