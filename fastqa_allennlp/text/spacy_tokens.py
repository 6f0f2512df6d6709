"""The bag-of-words model's pre-processing (sections 2.2 and 6.1), which needs spaCy's lemmas and noun phrases."""

from dataclasses import dataclass
from functools import cache
from typing import Any

import numpy as np

from fastqa_allennlp.errors import InputError
from fastqa_allennlp.text.matching import hash_word
from fastqa_allennlp.text.tokens import Tokeniser, Tokens

_QUESTION_WORDS = frozenset({"who", "whom", "whose", "when", "where", "why", "how", "what", "which"})
_NO_LEMMA = bytes(8)


@dataclass(frozen=True)
class SpacyTokeniser(Tokeniser):
    """Lower-cased spaCy tokens. Their two keys are the lemma, and whether they are in the lexical answer type."""

    model: str = "en_core_web_sm"

    def split(self, normalized: str) -> Tokens:
        return _to_tokens(next(_load_pipeline(self.model).pipe([normalized], disable=["parser"])), range(0))

    def tokenize_questions(self, texts: list[str]) -> list[Tokens]:
        return [
            _to_tokens(parsed, find_lexical_answer_type(parsed)) for parsed in _load_pipeline(self.model).pipe(texts)
        ]

    def match(self, question: Tokens, passage: Tokens) -> tuple[np.ndarray, np.ndarray]:
        """The question's lexical answer type, and wiq^b on the lemmas of alphanumeric words that are not stopwords."""
        lemmas = passage.keys[:, :1]
        wiq_binary = np.isin(lemmas, question.keys[:, 0]) & (lemmas != 0)
        return question.keys[:, 1:].astype(np.float32), wiq_binary.astype(np.float32)


def create_tokeniser(spacy_model: str = "", **options: bool) -> Tokeniser:
    return SpacyTokeniser(model=spacy_model) if spacy_model else Tokeniser(**options)


def find_lexical_answer_type(question: Any) -> range:
    """Return the range of the question words ("when", "how many"), or the noun phrase after "what" or "which"."""
    question_word = next((token for token in question if token.lower_ in _QUESTION_WORDS), None)
    if question_word is None:
        return range(1)
    next_index = question_word.i + 1
    if question_word.lower_ in ("what", "which"):
        for phrase in question.noun_chunks:
            if phrase.end > next_index:
                return range(max(phrase.start, next_index), phrase.end)
    if question_word.lower_ == "how" and next_index < len(question) and question[next_index].pos_ in ("ADJ", "ADV"):
        return range(question_word.i, next_index + 1)
    return range(question_word.i, next_index)


def _to_tokens(parsed: Any, answer_type: range) -> Tokens:
    tokens = [token for token in parsed if not token.is_space]
    keys = b"".join(
        (hash_word(token.lemma_.lower()) if token.text.isalnum() and not token.is_stop else _NO_LEMMA)
        + np.int64(token.i in answer_type).tobytes()
        for token in tokens
    )
    offsets = np.array([(token.idx, token.idx + len(token)) for token in tokens], np.int32).reshape(-1, 2)
    return Tokens([token.lower_ for token in tokens], offsets, np.frombuffer(keys, np.int64).reshape(-1, 2))


@cache
def _load_pipeline(model: str) -> Any:
    import spacy

    try:
        return spacy.load(model, exclude=["ner"])
    except OSError as error:
        raise InputError(f"the spaCy model {model} is not installed: run `python -m spacy download {model}`") from error
