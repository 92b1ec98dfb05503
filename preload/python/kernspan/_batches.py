"""Describes the batch of a serving step, as the label that analyzer/model/serving_labels.h reads."""

from __future__ import annotations

from . import _recorder

# The analyzer knows these ranges by their names; see name_kinds.c.
SAMPLING, SCHEDULING = b"serving: sampling", b"serving: scheduling"


class Batch:
    def __init__(self, engine: str) -> None:
        self.engine = engine
        self.prefill_requests = self.prefill_tokens = self.decode_requests = self.decode_tokens = 0
        self.new_requests = 0  # those that the engine computes for the first time
        self.keys = self.pairs = 0  # the tokens that attention reads, and its pairs of a query and a key
        self.graph_tokens = 0  # the captured size that the batch is padded to
        self.speculative = 0

    def add_prefill(self, tokens: int, context: int, requests: int = 1) -> None:
        """Adds requests that each compute `tokens` of their prompt, and then have `context` tokens."""
        self.prefill_requests += requests
        self.prefill_tokens += requests * tokens
        self.keys += requests * context
        self.pairs += requests * (tokens * context - tokens * tokens // 2)

    def add_decode(self, tokens: int, context: int, requests: int = 1) -> None:
        self.decode_requests += requests
        self.decode_tokens += requests * tokens
        self.keys += requests * context
        self.pairs += requests * tokens * context

    def label(self, number: int) -> bytes:
        # The analyzer takes a missing new_requests as unknown, and not as 0.
        fields = " ".join(
            [f"{key}={value}" for key, value in vars(self).items() if value or key == "new_requests"]
        )
        return _recorder.encode(f"serving step {number}: {fields}")


def warn_unseen(engine: str, what: str, cause: str) -> None:
    _recorder.warn_once(f"{what} in this version of {engine} cannot be recorded: {cause}.")
