"""Fixed word vectors, for every word of their source and not only those seen in training."""

import unicodedata
from collections.abc import Mapping, Sequence
from functools import cached_property
from itertools import islice

import numpy as np

CENTROIDS = 256

_MAX_SCANS = 200  # this many linear searches take about as long as building the dictionary


class WordEmbeddings:
    """Words and their vectors, as arrays that archives and bundles store unchanged.

    `words` is the UTF-8 of the words, one to a line. Their vectors are either `vectors`
    (words, width), or `codes` (words, groups) into `codebook` (groups, 256, width / groups).
    """

    def __init__(self, arrays: Mapping[str, np.ndarray]) -> None:
        self.arrays = dict(arrays)
        self._lines = b"\n%b\n" % self.arrays["words"].tobytes()
        self._scan_count = 0
        word_count = self._lines.count(b"\n") - 1
        if word_count != (vector_count := len(self.arrays["codes" if "codes" in self.arrays else "vectors"])):
            raise ValueError(f"the word table has {word_count:,} words but {vector_count:,} vectors")

    @classmethod
    def from_words(cls, words: Sequence[str], **arrays: np.ndarray) -> "WordEmbeddings":
        return cls({"words": np.frombuffer(bytearray("\n".join(words).encode()), np.uint8), **arrays})

    @property
    def words(self) -> list[str]:
        return list(self._rows)

    def get_frequent_words(self, count: int) -> list[str]:
        return list(islice(self._rows, count))

    @property
    def embedding_dim(self) -> int:
        return self.lookup_vectors([]).shape[1]

    def lookup_vectors(self, words: Sequence[str]) -> np.ndarray:
        """Return (words, width). A word is tried unchanged, lower-cased, then title-cased; an unknown one is zeros."""
        return self.get_vectors(self.find_rows(words))

    def find_rows(self, words: Sequence[str]) -> list[int]:
        """Return each word's row, which is its rank in frequency, or -1 if it is unknown."""
        return list(map(self._find_row, words))

    def get_vectors(self, rows: list[int]) -> np.ndarray:
        if "codes" in self.arrays:
            codebook = self.arrays["codebook"]
            centroids = self.arrays["codes"].take(rows, axis=0) + self._group_offsets  # (words, groups)
            subvectors = codebook.reshape(-1, codebook.shape[2]).take(centroids, axis=0)
            vectors = subvectors.reshape(len(rows), codebook.shape[0] * codebook.shape[2])
        else:
            vectors = self.arrays["vectors"].take(rows, axis=0)
        for index, row in enumerate(rows):
            if row < 0:
                vectors[index] = 0
        return vectors

    @cached_property
    def _group_offsets(self) -> np.ndarray:
        return np.arange(len(self.arrays["codebook"])) * CENTROIDS

    @cached_property
    def _rows(self) -> dict[str, int]:
        words = self._lines[1:-1].decode().split("\n")
        self._scan_count = _MAX_SCANS
        return dict(zip(words, range(len(words)), strict=True))

    def _find_row(self, word: str) -> int:
        get_row = self._rows.get if self._scan_count >= _MAX_SCANS else self._scan_for_row
        if (row := get_row(word)) is None:
            normalized = unicodedata.normalize("NFC", word)
            variants = dict.fromkeys([word, normalized, normalized.lower(), normalized.title()])
            row = next((row for row in map(get_row, islice(variants, 1, None)) if row is not None), -1)
        return row

    def _scan_for_row(self, word: str) -> int | None:
        self._scan_count += 1
        offset = -1 if "\n" in word else self._lines.find(b"\n%b\n" % word.encode(errors="surrogatepass"))
        return self._lines.count(b"\n", 0, offset) if offset >= 0 else None
