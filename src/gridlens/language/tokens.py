"""The rules by which text becomes tokens to score."""

from collections.abc import Sequence
from typing import Any

from gridlens.core.errors import GridlensError
from gridlens.language.queries import Choice, Query, Tokens, shared_length


class Encoder:
    def __init__(self, tokenizer: Any, max_tokens: int, chat: bool) -> None:
        self.tokenizer, self.max_tokens, self.chat = tokenizer, max_tokens, chat
        self.bos: str | None = tokenizer.bos_token
        self.opening: Tokens = (tokenizer.bos_token_id,) if self.bos else ()

    def encode(self, texts: Sequence[str]) -> list[Tokens]:
        """Each text's tokens, after exactly one BOS if the tokenizer has any."""
        distinct = list(dict.fromkeys(texts))
        if not distinct:
            return []
        rows = self.tokenizer(
            [self.without_bos(text) for text in distinct],
            add_special_tokens=False,
            return_attention_mask=False,
            truncation=False,
            verbose=False,
        )["input_ids"]
        known = {text: (*self.opening, *row) for text, row in zip(distinct, rows, strict=True)}
        return [known[text] for text in texts]

    def without_bos(self, text: str) -> str:
        while self.bos and text.startswith(self.bos):
            text = text.removeprefix(self.bos)
        return text

    def words(self, words: Sequence[str]) -> list[Tokens]:
        """Each word's tokens as it stands inside a sentence, after a space."""
        before, *joined = self.encode(["the", *(f"the {word}" for word in words)])
        return [tokens[shared_length(before, tokens) :] for tokens in joined]

    def as_shown(self, prompt: str) -> str:
        if not self.chat:
            return prompt
        message = {"role": "user", "content": self.without_bos(prompt)}
        return self.tokenizer.apply_chat_template(
            [message], add_generation_prompt=True, tokenize=False
        )

    def queries(self, rows: Sequence[Sequence[str]], places: Sequence[str]) -> list[list[Query]]:
        """For each row of a prompt and its continuations, queries that share one context."""
        texts = []
        for prompt, *continuations in rows:
            shown = self.as_shown(prompt)
            # Most tokenizers attach a space to the word after it.
            texts += [shown.rstrip(" "), *(shown + text for text in continuations)]
        encoded = iter(self.encode(texts))
        return [
            self.align(next(encoded), [next(encoded) for _ in row[1:]], row[1:], place)
            for row, place in zip(rows, places, strict=True)
        ]

    def choices(self, rows: Sequence[Sequence[str]], places: Sequence[str]) -> list[Choice]:
        """The same for rows of a prompt, an answer and a foil."""
        return [Choice(*pair) for pair in self.queries(rows, places)]

    def align(
        self, prompt: Tokens, joined: list[Tokens], texts: Sequence[str], place: str
    ) -> list[Query]:
        shared = [shared_length(prompt, tokens) for tokens in joined]
        for text, tokens, length in zip(texts, joined, shared, strict=True):
            if not text or length == len(tokens):
                raise GridlensError(f"{place}: {text!r} is empty, or adds no token to the prompt")
        start = min(shared)
        spans_join = start < len(prompt)
        if start == 0:
            if self.tokenizer.eos_token_id is None:
                raise GridlensError(
                    f"{place}: nothing comes before the first token to score, and the tokenizer "
                    "has no BOS or EOS token to put there. Give a prompt."
                )
            start, joined = 1, [(self.tokenizer.eos_token_id, *tokens) for tokens in joined]
        if (longest := max(map(len, joined))) > self.max_tokens:
            raise GridlensError(
                f"{place}: has {longest:,} tokens, and the model takes {self.max_tokens:,}. "
                "Shorten it: Gridlens cuts nothing, since the cue may be in the part cut."
            )
        return [Query(tokens, start, spans_join) for tokens in joined]
