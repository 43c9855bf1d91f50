"""Token counters that work with no network."""

from collections.abc import Sequence
from functools import cache

from memory.backends.hub import model_file
from memory.envelope import TokenCounter

_OPENAI_ENCODINGS = ("o200k_base", "cl100k_base")
_MAX_REMEMBERED = 100_000


class OpenAiCounter:
    """These encodings never merge a line end with the start of an envelope's next line.

    So the lines' counts add up exactly, and a line that was seen before costs a look-up.
    """

    def __init__(self, encoding: str) -> None:
        # The package's public wrapper caps its input below our limit, and builds every token.
        from bpe_openai._bindings import tokenizer_for_encoding

        self._count = tokenizer_for_encoding(encoding).count
        # By hash, so that nobody's text is kept.
        self._known: dict[int, int] = {}

    def count(self, lines: Sequence[str]) -> int:
        known, total = self._known, 0
        for line in lines:
            if (tokens := known.get(key := hash(line))) is None:
                if len(known) >= _MAX_REMEMBERED:
                    known.clear()
                tokens = known[key] = self._count(line)
            total += tokens
        return total


class HuggingFaceCounter:
    def __init__(self, model: str) -> None:
        from tokenizers import Tokenizer

        self._tokenizer = Tokenizer.from_file(str(model_file(model, "tokenizer.json")))
        self._tokenizer.no_padding()
        self._tokenizer.no_truncation()
        # A special token that a user spells out is text.
        self._tokenizer.encode_special_tokens = True

    def count(self, lines: Sequence[str]) -> int:
        return len(self._tokenizer.encode("".join(lines), add_special_tokens=False))


@cache
def load_counter(name: str) -> TokenCounter:
    return OpenAiCounter(name) if name in _OPENAI_ENCODINGS else HuggingFaceCounter(name)
