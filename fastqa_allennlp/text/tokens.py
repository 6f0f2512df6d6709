"""Tokenisation with character offsets."""

import re
from dataclasses import dataclass
from itertools import accumulate

import numpy as np
import regex

from fastqa_allennlp.text.matching import compute_match_features, compute_match_keys
from fastqa_allennlp.text.normalization import normalize_text
from fastqa_allennlp.text.normalized_text import NormalizedText

# Section 6.1 splits at whitespace and at every non-alphanumeric character. In `regex`, \w includes
# combining marks and \X is one whole grapheme, so no token separates a letter or an emoji from its modifiers.
TOKEN = regex.compile(r"(\w+|(?=\S)\X)")
_TOKEN_OR_LAYOUT = regex.compile(r"(\w+|\n\n?|\t|(?=\S)\X)")
# In text of only these characters each grapheme is one code point, and `re` gives the same tokens in half the time.
_LATIN_WORD = "0-9A-Za-z_ªµºÀ-ÖØ-öø-ʯ"
_NEEDS_GRAPHEMES = re.compile(r"[^\t\n -~¡-¬®-ʯ‐-‧‰-‾€−]")
_LATIN_PATTERNS = {
    TOKEN: re.compile(rf"([{_LATIN_WORD}]+|[^ \t\n])"),
    _TOKEN_OR_LAYOUT: re.compile(rf"([{_LATIN_WORD}]+|\n\n|[^ ])"),
}


@dataclass(frozen=True, slots=True)
class Tokens:
    """The words of one text. Word `i` is at `text[offsets[i, 0] : offsets[i, 1]]`."""

    words: list[str]
    offsets: np.ndarray  # (tokens, 2)
    keys: np.ndarray  # (tokens, keys): see `compute_match_keys`

    def __len__(self) -> int:
        return len(self.words)

    def __getitem__(self, part: slice) -> "Tokens":
        return Tokens(self.words[part], self.offsets[part], self.keys[part])

    def to_token_span(self, start: int, end: int) -> tuple[int, int]:
        return char_span_to_token_span(self.offsets, start, end)


def char_span_to_token_span(offsets: np.ndarray, start: int, end: int) -> tuple[int, int]:
    """Return the first and last token (inclusive) that overlap the half-open character span."""
    return int(offsets[:, 1].searchsorted(start, side="right")), int(offsets[:, 0].searchsorted(end)) - 1


@dataclass(frozen=True)
class Tokeniser:
    """Turns a question and a passage into what a network reads. Training and answering share it.

    `plain_questions` folds a question's case and drops its question mark, so that how it was typed
    cannot change the answer. `lower_passages` is for models trained on lower-cased text. `clean_text`
    applies `normalize_text`, and adds a token for each line end and each cell delimiter.
    """

    plain_questions: bool = False
    lower_passages: bool = False
    clean_text: bool = False

    def normalize(self, text: str) -> NormalizedText:
        return normalize_text(text) if self.clean_text else NormalizedText.from_string(text)

    def split(self, normalized: str) -> Tokens:
        """Tokenise normalised text. Offsets index `normalized`."""
        return _tokenise(normalized, _TOKEN_OR_LAYOUT if self.clean_text else TOKEN, self.lower_passages)

    def tokenize_passage(self, text: str) -> Tokens:
        """Normalise and tokenise. Offsets index the original `text`."""
        normalized = self.normalize(text)
        tokens = self.split(normalized.text)
        if isinstance(normalized.starts, range):
            return tokens
        offsets = [normalized.to_original_span(start, end) for start, end in tokens.offsets.tolist()]
        return Tokens(tokens.words, np.array(offsets, np.int32).reshape(-1, 2), tokens.keys)

    def normalize_question(self, question: str) -> str:
        if self.clean_text:
            question = " ".join(normalize_text(question).text.split())
        return (question.casefold().rstrip().rstrip("?") or question) if self.plain_questions else question

    def tokenize_questions(self, texts: list[str]) -> list[Tokens]:
        return [_tokenise(self.normalize_question(text), TOKEN, lower=False) for text in texts]

    def match(self, question: Tokens, passage: Tokens) -> tuple[np.ndarray, np.ndarray]:
        """Return the question's and the passage's match features. The passage's first column is wiq^b."""
        return compute_match_features(question.keys, passage.keys)


def _tokenise(text: str, pattern: "regex.Pattern[str]", lower: bool) -> Tokens:
    # gap, word, gap, ..., word, gap
    parts = (
        pattern.split(text, concurrent=False) if _NEEDS_GRAPHEMES.search(text) else _LATIN_PATTERNS[pattern].split(text)
    )
    words = parts[1::2]
    if lower:
        words = [word.lower() for word in words]
    ends = np.fromiter(accumulate(map(len, parts)), np.int32, len(parts) - 1)
    return Tokens(words, ends.reshape(-1, 2), compute_match_keys(words))
