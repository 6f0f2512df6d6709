import pytest

from fastqa_allennlp.errors import InputError
from fastqa_allennlp.text.spacy_tokens import SpacyTokeniser


@pytest.mark.parametrize(
    ("question", "answer_type"),
    [
        ("When did the mill open?", "when"),
        ("How many farms send wheat?", "how many"),
        ("In what year did the mill open?", "year"),
        ("What is the tallest tower in town?", "the tallest tower"),
    ],
)
def test_lexical_answer_type(spacy_model, question, answer_type):
    tokeniser = SpacyTokeniser(model=spacy_model)
    tokens = tokeniser.tokenize_questions([question])[0]
    is_answer_type, _ = tokeniser.match(tokens, tokeniser.tokenize_passage("It is."))
    assert " ".join(word for word, (mark,) in zip(tokens.words, is_answer_type, strict=True) if mark) == answer_type


def test_wiq_binary_is_on_lemmas_of_content_words(spacy_model):
    tokeniser = SpacyTokeniser(model=spacy_model)
    passage = tokeniser.tokenize_passage("The  mills opened, when?")
    assert passage.words == ["the", "mills", "opened", ",", "when", "?"]
    assert tokeniser.match(tokeniser.tokenize_questions(["When did the mill open?"])[0], passage)[1][:, 0].tolist() == [
        0,
        1,
        1,
        0,
        0,
        0,
    ]


def test_a_missing_model_gives_the_install_command():
    with pytest.raises(InputError, match="python -m spacy download en_absent_sm"):
        SpacyTokeniser(model="en_absent_sm").tokenize_passage("x")
