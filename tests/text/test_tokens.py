import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from fastqa_allennlp.text import tokens
from fastqa_allennlp.text.batching import batch_words
from fastqa_allennlp.text.characters import encode_characters
from fastqa_allennlp.text.matching import FEATURES
from fastqa_allennlp.text.sentences import split_sentences
from fastqa_allennlp.text.tokens import Tokeniser

TOKENISER = Tokeniser()


def compute_features(question, passage):
    sides = TOKENISER.match(TOKENISER.tokenize_questions([question])[0], TOKENISER.tokenize_passage(passage))
    return [dict(zip(FEATURES, side.T.tolist(), strict=True)) for side in sides]


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("It's 1,902 (or so).", ["It", "'", "s", "1", ",", "902", "(", "or", "so", ")", "."]),
        ("cafe\u0301\r\n\u00a0x", ["cafe\u0301", "x"]),
        ("a👩\u200d🔬🇳🇴!", ["a", "👩\u200d🔬", "🇳🇴", "!"]),
        (" \n", []),
    ],
)
def test_words(text, words):
    assert TOKENISER.tokenize_passage(text).words == words


@given(st.text(st.characters(exclude_categories=())))
def test_offsets_index_words_and_only_whitespace_is_dropped(text):
    passage = TOKENISER.tokenize_passage(text)
    assert [text[start:end] for start, end in passage.offsets] == passage.words
    assert "".join("".join(passage.words).split()) == "".join(text.split())


def test_latin_patterns_give_the_tokens_of_the_grapheme_patterns():
    characters = [chr(code) for code in range(0x3000) if not tokens._NEEDS_GRAPHEMES.match(chr(code))]
    text = "".join(f"a{character}{character}{character}b " for character in characters)
    assert len(characters) > 600
    for pattern, latin_pattern in tokens._LATIN_PATTERNS.items():
        assert latin_pattern.split(text) == pattern.split(text)


def test_token_span_includes_every_overlapping_token():
    passage = TOKENISER.tokenize_passage("The mill opened")
    assert [passage.to_token_span(*span) for span in ((4, 8), (3, 9), (5, 10))] == [(1, 1), (1, 1), (1, 2)]


def test_eq_1_compares_strings_with_their_case_and_punctuation():
    _, passage = compute_features("Did the Zorvak mill, open?", "The Zorvak mill, the Quilmet one.")
    assert passage["exact"] == [0, 1, 1, 1, 1, 0, 0, 0]


def test_caseless_stem_bigram_and_frequency_features():
    question, passage = compute_features("the mill open mill", "The mill opened by a mill or mill")
    assert passage["caseless"] == [1, 1, 0, 0, 0, 1, 0, 1]
    assert passage["stem"] == [1, 1, 1, 0, 0, 1, 0, 1]
    assert passage["bigram"] == [1, 1, 1, 0, 0, 0, 0, 0]
    assert passage["frequency_ratio"] == pytest.approx([1, 2 / 3, 1, 0, 0, 2 / 3, 0, 2 / 3])
    assert question["frequency_ratio"] == pytest.approx([1, 1 / 3, 1, 1 / 3])


def test_an_accent_matches_however_it_is_encoded():
    assert compute_features("caf\u00e9", "cafe\u0301 cafe")[1]["caseless"] == [1, 0]


def test_plain_questions_do_not_depend_on_how_they_were_typed():
    typed = Tokeniser(plain_questions=True).tokenize_questions(["Is it Straße?", "is it straße", "IS IT STRASSE ? "])
    assert [question.words for question in typed] == [["is", "it", "strasse"]] * 3


def test_long_word_is_truncated_to_20_bytes():
    assert encode_characters(["é", "a" * 5000]).tolist() == [[195, 169] + [0] * 18, [97] * 20]


def test_a_batch_holds_each_word_once():
    texts = [("a b", "b c a"), ("c", "")]
    batch = batch_words([tuple(map(TOKENISER.tokenize_passage, pair)) for pair in texts])
    assert batch.words == ["", "a", "b", "c"]
    np.testing.assert_array_equal(batch.passages, [[2, 3, 1], [0, 0, 0]])


def test_sentences():
    text = 'Dr. J. Moss said "go." They went, e.g. north.\n\nEnd'
    assert [text[a:b].strip() for a, b in split_sentences(text)] == [
        'Dr. J. Moss said "go."',
        "They went, e.g. north.",
        "End",
    ]


@given(st.text('aB1. \n\r"(。') | st.text(st.characters(exclude_categories=())))
def test_sentences_cover_the_text(text):
    assert "".join(text[start:end] for start, end in split_sentences(text)) == text
