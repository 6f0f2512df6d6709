"""Reading word embeddings from a GloVe-style file, a spaCy package or a bundle."""

import importlib.util
import logging
from pathlib import Path

import numpy as np
import torch
from allennlp.modules.token_embedders.embedding import EmbeddingsTextFile

from fastqa_allennlp.errors import InputError
from fastqa_allennlp.runtime.bundle import SUFFIX, Bundle
from fastqa_allennlp.text.word_embeddings import WordEmbeddings

logger = logging.getLogger(__name__)

_FLOAT16_MAX = float(np.finfo(np.float16).max)


def read_word_embeddings(source: str, word_dim: int) -> WordEmbeddings:
    """Read the vectors at the path, URL or spaCy package name `source`, which must have width `word_dim`."""
    if source.endswith(SUFFIX):
        embeddings = Bundle.open(source).word_embeddings
    elif Path(source).is_dir() or (source.isidentifier() and not Path(source).exists()):
        embeddings = _read_spacy_vectors(source)
    else:
        embeddings = _read_text_vectors(source, word_dim)
    if embeddings.embedding_dim != word_dim:
        raise InputError(
            f"{source} has vectors of width {embeddings.embedding_dim}, but the config's model.word_dim is {word_dim}"
        )
    logger.info("Read vectors for %d words from %s", len(embeddings.words), source)
    return embeddings


def _read_text_vectors(source: str, word_dim: int) -> WordEmbeddings:
    words: dict[str, None] = {}
    vector_bytes = bytearray()
    line_number = 0
    try:
        with EmbeddingsTextFile(source, encoding="utf-8-sig") as lines:
            for line_number, line in enumerate(lines, start=2 if lines.num_tokens else 1):  # noqa: B007
                if line.isspace():
                    continue
                # A few of GloVe's tokens contain spaces, so the vector is the last `word_dim` fields.
                word, *fields = line.rstrip().rsplit(" ", word_dim)
                if len(fields) != word_dim or (not words and " " in word):
                    raise ValueError(f"expected a word and {word_dim} numbers (the config's model.word_dim)")
                if word not in words:
                    words[word] = None
                    vector = np.array(fields, np.float32)
                    if not np.abs(vector).max() <= _FLOAT16_MAX:
                        raise ValueError(f"expected finite numbers within ±{_FLOAT16_MAX:.0f}")
                    vector_bytes += vector.astype(np.float16).tobytes()
    except FileNotFoundError as error:
        raise InputError(f"the word vectors {source} do not exist") from error
    except (ValueError, OSError, EOFError, StopIteration) as error:
        location = f"{source}, line {line_number}" if line_number else source
        raise InputError(f"cannot read word vectors from {location}: {str(error) or 'the file is empty'}") from error
    if not words:
        raise InputError(f"{source} contains no word vectors")
    return WordEmbeddings.from_words(list(words), vectors=np.frombuffer(vector_bytes, np.float16).reshape(-1, word_dim))


def _read_spacy_vectors(source: str) -> WordEmbeddings:
    from spacy.strings import hash_string  # type: ignore[attr-defined]
    from srsly import read_json, read_msgpack

    directory = Path(source)
    if not directory.is_dir():
        package = importlib.util.find_spec(source)
        if package is None or package.origin is None:
            raise InputError(
                f"{source} is neither a file nor an installed spaCy model: `python -m spacy download {source}`"
            )
        directory = Path(package.origin).parent
    # Three files of the saved vocabulary are read directly: building spaCy's `Vocab` takes several times as long.
    key2row_path = next(directory.glob("**/vocab/key2row"), None)
    rows_by_hash = read_msgpack(key2row_path) if key2row_path else {}
    if not key2row_path or not rows_by_hash:
        raise InputError(f"{source} contains no spaCy word vectors: use a model such as en_core_web_lg")
    strings = {hash_string(word): word for word in read_json(key2row_path.with_name("strings.json"))}
    rows_by_word = {strings[key]: row for key, row in rows_by_hash.items() if key in strings}
    # spaCy lists each casing of a word. Only the lowercase form is kept of those that share its row.
    rows: dict[str, int] = {}
    for word, row in rows_by_word.items():
        lower = word.lower()
        if "\n" not in word and rows.setdefault(lower, rows_by_word.get(lower, row)) != row:
            rows[word] = row
    # torch casts to float16 much faster than NumPy does.
    vectors = torch.from_numpy(np.load(key2row_path.with_name("vectors"))).half().numpy()
    return WordEmbeddings.from_words(list(rows), vectors=vectors[list(rows.values())])
