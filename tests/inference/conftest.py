"""Stub networks, so that tests of the pipeline's control flow do not depend on the shipped weights."""

import re
from math import log

import numpy as np
import pytest

from fastqa_allennlp.inference.calibration import ScoreCalibrator, build_weights
from fastqa_allennlp.inference.pipeline import CheckerStage, InferencePipeline, ReaderStage
from fastqa_allennlp.inference.reranking import RerankerStage, add_reranker_prior
from fastqa_allennlp.inference.span_checking import CheckerSettings
from fastqa_allennlp.inference.stages import SpanScores, TokenLogits
from fastqa_allennlp.text.tokens import Tokeniser
from fastqa_allennlp.text.word_embeddings import WordEmbeddings


class StubFinder:
    """Gives each word in `probabilities` that probability of being the answer."""

    def __init__(self, probabilities):
        self.probabilities = probabilities

    def find(self, pairs):
        for pair in pairs:
            log_probs = [[log(self.probabilities.get(word, 1e-7))] for word in pair.passage.words]
            yield SpanScores(np.arange(len(log_probs)), np.array(log_probs, np.float32), np.zeros(len(log_probs)))


class StubChecker:
    """Gives each word in `logits` that span logit, and records its excerpts."""

    def __init__(self, logits):
        self.logits, self.excerpts = logits, []

    def check(self, question, excerpt):
        self.excerpts.append(excerpt)
        words = list(re.finditer(r"\w+", excerpt))
        logits = np.array([self.logits.get(word[0], -20) / 2 for word in words], np.float32)
        return TokenLogits(np.array([word.span() for word in words]), logits, logits, 0.0)


class StubReranker:
    """Scores a text 8 if it contains `phrase` and otherwise -8, and records its inputs."""

    def __init__(self, phrase):
        self.phrase, self.excerpts = phrase, []

    def score(self, question, excerpt):
        self.excerpts.append(excerpt)
        return 8.0 if self.phrase in excerpt else -8.0


@pytest.fixture
def build_pipeline():
    def build(probabilities, checker_logits=None, relevant=None, **settings):
        tokeniser = Tokeniser(plain_questions=True, clean_text=True)
        embeddings = WordEmbeddings.from_words(["a"], vectors=np.zeros((1, 2), np.float16))
        reader_stage = ReaderStage(StubFinder(probabilities), tokeniser, embeddings, 2400)
        if checker_logits is None and relevant is None:
            return InferencePipeline(reader_stage)
        calibrator = ScoreCalibrator(build_weights(reader_logit=0.5, checker_logit=0.5))
        reranker_stage = relevant and RerankerStage(StubReranker(relevant), add_reranker_prior(calibrator))
        checker = StubChecker(checker_logits or {})
        checker_stage = CheckerStage(checker, CheckerSettings(**settings), calibrator, lambda: reranker_stage)
        return InferencePipeline(reader_stage, checker_stage)

    return build
