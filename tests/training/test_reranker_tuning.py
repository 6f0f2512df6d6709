import math

import pytest
import torch
import transformers

from fastqa_allennlp.runtime.bundle import Bundle
from fastqa_allennlp.runtime.onnx_stages import OnnxReranker
from fastqa_allennlp.text.pair_tokenizer import PairTokenizer
from fastqa_allennlp.training import reranker_tuning
from fastqa_allennlp.training.collection_calibration import CollectionQuestion
from fastqa_allennlp.training.export.bundling import attach_reranker
from fastqa_allennlp.training.export.pretrained import load_tokenizer_json

QUESTION = "When did the mill open?"
PASSAGES = ["The mill opened in 1902.", "The mill is on the river.", "The river is open."]
ANSWERABLE = CollectionQuestion(QUESTION, PASSAGES, ("1902",), ("opened in 1902",))


@pytest.fixture(scope="module")
def bundle(fixtures):
    return Bundle.open(fixtures / "saved" / "reranked-v3.fastqa")


@pytest.fixture(scope="module")
def cross_encoder(tiny_transformer):
    return tiny_transformer(is_reranker=True)


@pytest.mark.parametrize(("is_answerable", "probability"), [(True, 3 / 6), (False, 1 / 6)])
def test_ranking_loss_is_a_softmax_with_no_answer(is_answerable, probability):
    logits = 2 * torch.tensor([math.log(3), math.log(2)])  # the temperature is 2
    assert reranker_tuning.compute_ranking_loss(logits, is_answerable).item() == pytest.approx(-math.log(probability))


def test_positive_comes_first_and_question_with_unretrieved_evidence_is_dropped(bundle, cross_encoder):
    questions = [ANSWERABLE, ANSWERABLE._replace(evidence=("geese",)), ANSWERABLE._replace(answers=(), evidence=())]
    tokenizer = load_tokenizer_json(cross_encoder)
    examples = reranker_tuning.build_ranking_examples(bundle, tokenizer, questions)
    assert [(len(example.encodings), example.is_answerable) for example in examples] == [(3, True), (2, False)]
    expected = PairTokenizer(tokenizer, False).encode(QUESTION, PASSAGES[0])
    assert examples[0].encodings[0].input_ids.tolist() == expected.input_ids.tolist()


def test_graph_matches_transformers(bundle, cross_encoder):
    reranker = attach_reranker(bundle, cross_encoder).checker.reranker
    encoding = PairTokenizer(reranker.tokenizer, False).encode(QUESTION, PASSAGES[0])
    model = transformers.AutoModelForSequenceClassification.from_pretrained(cross_encoder).eval()
    input_ids, token_type_ids = (torch.from_numpy(array)[None] for array in encoding[:2])
    expected = model(input_ids, token_type_ids=token_type_ids % 2).logits.item()
    assert OnnxReranker(reranker).score(QUESTION, PASSAGES[0]) == pytest.approx(expected, abs=0.1)


@pytest.mark.parametrize("index", [0, 1])
def test_tuning_ranks_the_labelled_passage_first(bundle, cross_encoder, monkeypatch, index):
    monkeypatch.setattr(reranker_tuning, "_LEARNING_RATE", 3e-3)
    monkeypatch.setattr(reranker_tuning, "_QUESTIONS_PER_STEP", 1)
    monkeypatch.setattr(reranker_tuning, "_FROZEN_LAYER_COUNT", 1)
    questions = [ANSWERABLE._replace(evidence=(PASSAGES[index],))] * 30
    reranker = OnnxReranker(attach_reranker(bundle, cross_encoder, questions).checker.reranker)
    scores = [reranker.score(QUESTION, passage) for passage in PASSAGES]
    assert scores.pop(index) > max(scores) + 1
