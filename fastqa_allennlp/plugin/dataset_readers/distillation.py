"""Training data for distillation: gold questions or a teacher's soft labels, and negative passages."""

import dataclasses
import json
import random
from collections import defaultdict
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from allennlp.data import DatasetReader, Instance
from allennlp.models.archival import CONFIG_NAME
from overrides import overrides

from fastqa_allennlp.data_formats import Example
from fastqa_allennlp.errors import InputError
from fastqa_allennlp.plugin.dataset_readers.fastqa import FastQADatasetReader
from fastqa_allennlp.plugin.errors import suppress_traceback
from fastqa_allennlp.text.matching import compute_weighted_overlap
from fastqa_allennlp.text.sentences import split_sentences
from fastqa_allennlp.text.tokens import Tokens
from fastqa_allennlp.training.batching import NO_ANSWER, TokenSpan, sample_crop_start, slice_passage, to_token_spans
from fastqa_allennlp.training.distillation.soft_labels import (
    ARTICLE_GLOB,
    LabelledQuestion,
    Paragraph,
    group_by_article,
    load_article,
)

ArticleLoader = Callable[[], list[Paragraph]]

_NEARBY_PARAGRAPH_COUNT = 4
_SIMILAR_PARAGRAPH_COUNT = 4
_UNRELATED_NEGATIVE_RATE = 0.1
_EXCERPT_TOKENS = 56


class _Passage:
    def __init__(self, text: str, tokens: Tokens) -> None:
        self.text, self.tokens = text, tokens
        self.sentences = to_token_spans(tokens, split_sentences(text))

    def expand_to_sentences(self, span: TokenSpan, min_tokens: int) -> TokenSpan:
        """Return the sentences that contain `span`, extended with random neighbours to `min_tokens`."""
        first, last = (next(row for row, (_, end) in enumerate(self.sentences) if token <= end) for token in span)
        while self.sentences[last][1] - self.sentences[first][0] < min_tokens and last - first + 1 < len(
            self.sentences
        ):
            if first and (last + 1 == len(self.sentences) or random.random() < 0.5):
                first -= 1
            else:
                last += 1
        return self.sentences[first][0], self.sentences[last][1]


class _Article:
    def __init__(self, passages: list[_Passage]) -> None:
        self.passages = passages
        self._stems = [set(passage.tokens.keys[:, -1].tolist()) for passage in passages]

    def get_nearby_passages(self, index: int) -> list[_Passage]:
        return self.passages[max(0, index - _NEARBY_PARAGRAPH_COUNT) : index + 1 + _NEARBY_PARAGRAPH_COUNT]

    def find_similar_passages(self, question: Tokens, own_index: int) -> list[_Passage]:
        question_stems = question.keys[:, -1].tolist()
        overlap = compute_weighted_overlap(
            np.array([[stem in stems for stem in question_stems] for stems in self._stems])
        )
        overlap[own_index] = -1
        return [self.passages[index] for index in np.argsort(-overlap)[:_SIMILAR_PARAGRAPH_COUNT]]


@DatasetReader.register("fastqa_distillation")
class DistillationReader(FastQADatasetReader):
    """Reads a data file, or the directory that `fastqa teach` made from one.

    With `training` off, the path "held-out" gives the gold questions of the articles that this run's
    training leaves out, and any other path is read whole.

    # Parameters

    hold_out_every : One article in this many is kept out of training, for validation and calibration.
    passes : The number of passes over the articles in one read, each with new samples.
    written_share : The probability that a pass uses a given model-written question. Gold ones are always used.
    teacher_weight : The teacher's fraction of a gold question's target.
    temperature : Above 1, it flattens the teacher's probabilities.
    negatives : The probability that a question is also asked of a passage without its answer, mostly a nearby one.
    hard_negatives : The fraction of those passages that are instead chosen for word overlap with the question.
    excerpts : The probability that a passage is cropped to a few sentences, which speeds up training.
    single_sentences : The probability that it is cropped to one sentence. Doubled for negatives.
    lower_cased : The probability that a passage is lower-cased.
    """

    def __init__(
        self,
        hold_out_every: int = 40,
        passes: int = 1,
        written_share: float = 0.3,
        teacher_weight: float = 0.6,
        temperature: float = 1.5,
        negatives: float = 0.25,
        hard_negatives: float = 0.0,
        excerpts: float = 0.0,
        single_sentences: float = 0.05,
        lower_cased: float = 0.03,
        **kwargs: Any,
    ) -> None:
        super().__init__(**kwargs)
        self._hold_out_every, self._passes, self._generated_question_rate = hold_out_every, passes, written_share
        self._teacher_weight, self._temperature = teacher_weight, temperature
        self._negative_rate, self._hard_negative_rate, self._excerpt_rate = negatives, hard_negatives, excerpts
        self._single_sentence_rate, self._lowercase_rate = single_sentences, lower_cased

    @overrides(check_signature=False)
    def _read(self, file_path: str) -> Iterator[Instance]:
        with suppress_traceback():
            if self._is_training_path(file_path):
                loaders = self._list_articles(file_path)
                del loaders[:: self._hold_out_every]
                yield from self._generate_training_instances(list(self.shard_iterable(loaders)))
            elif file_path == "held-out" and self.serialization_dir:
                config = json.loads((Path(self.serialization_dir) / CONFIG_NAME).read_bytes())
                for load in self.shard_iterable(
                    self._list_articles(config["train_data_path"])[:: self._hold_out_every]
                ):
                    yield from self._build_gold_instances(load())
            else:
                yield from super()._read(file_path)

    def _list_articles(self, file_path: str) -> list[ArticleLoader]:
        loaders: list[ArticleLoader]
        if Path(file_path).is_dir():
            loaders = [partial(load_article, path) for path in sorted(Path(file_path).glob(ARTICLE_GLOB))]
        else:
            loaders = [
                paragraphs.copy
                for paragraphs in group_by_article(row.example for row in self._read_rows(file_path)).values()
            ]
        if len(loaders) < 2:
            raise InputError(
                f"{file_path} has {len(loaders)} articles and needs at least 2: "
                "give a data file, or a directory from `fastqa teach`"
            )
        return loaders

    def _build_gold_instances(self, paragraphs: list[Paragraph]) -> Iterator[Instance]:
        for paragraph in paragraphs:
            text, tokens = paragraph["passage"], self.tokeniser.tokenize_passage(paragraph["passage"])
            for labels in paragraph["questions"]:
                if spans := tuple((start, end) for start, end in labels["gold"]):
                    example = Example("", labels["question"], text, tuple(text[slice(*span)] for span in spans), spans)
                    yield self._build_evaluation_instance(
                        example, self.tokeniser.tokenize_questions([example.question])[0], tokens
                    )

    def _generate_training_instances(self, loaders: list[ArticleLoader]) -> Iterator[Instance]:
        article = _Article([])
        for _ in range(self._passes):
            for load in random.sample(loaders, len(loaders)):
                paragraphs, unrelated = load(), article
                article = _Article(
                    [_Passage(row["passage"], self.tokeniser.tokenize_passage(row["passage"])) for row in paragraphs]
                )
                for index, paragraph in enumerate(paragraphs):
                    for labels in paragraph["questions"]:
                        if labels["gold"] or random.random() < self._generated_question_rate:
                            yield from self._generate_question_instances(labels, article, index, unrelated)

    def _generate_question_instances(
        self, labels: LabelledQuestion, article: _Article, index: int, unrelated: _Article
    ) -> Iterator[Instance]:
        passage = article.passages[index]
        question, targets = (
            self.tokeniser.tokenize_questions([labels["question"]])[0],
            self._compute_targets(labels, passage.tokens),
        )
        if not question or not targets:
            return
        best = max(
            [span for span in to_token_spans(passage.tokens, labels["gold"]) if span in targets] or targets,
            key=targets.__getitem__,
        )
        yield self._build_augmented_instance(question, passage, targets, best, self._single_sentence_rate)
        if random.random() >= self._negative_rate:
            return
        if random.random() < self._hard_negative_rate:
            other = random.choice(article.find_similar_passages(question, index))
        elif unrelated.passages and random.random() < _UNRELATED_NEGATIVE_RATE:
            other = random.choice(unrelated.passages)
        else:
            other = random.choice(article.get_nearby_passages(index))
        answer = passage.text[passage.tokens.offsets[best[0], 0] : passage.tokens.offsets[best[1], 1]]
        if other.sentences and answer.lower() not in other.text.lower():
            # An excerpt keeps the words that best match the question, so that it stays a hard negative.
            similarity = np.convolve(self.tokeniser.match(question, other.tokens)[1][:, -1], np.ones(15))[7:-7]
            closest = int(similarity.argmax())
            yield self._build_augmented_instance(
                question, other, {NO_ANSWER: 1.0}, (closest, closest), 2 * self._single_sentence_rate
            )

    def _compute_targets(self, labels: LabelledQuestion, passage: Tokens) -> dict[TokenSpan, float]:
        targets: dict[TokenSpan, float] = defaultdict(float)
        softened = [(span[:2], span[2] ** (1 / self._temperature)) for span in labels["teacher"]]
        total = sum(weight for _, weight in softened)
        # With only one source of spans, that one has all the weight.
        teacher_weight = self._teacher_weight if labels["gold"] and total else float(total > 0)
        weighted = [(span, weight / total * teacher_weight) for span, weight in softened if weight]
        weighted += [(span, (1 - teacher_weight) / len(labels["gold"])) for span in labels["gold"]]
        for character_span, weight in weighted:
            for span in to_token_spans(passage, [character_span] if weight else []):
                targets[span] += weight
        return targets

    def _build_augmented_instance(
        self,
        question: Tokens,
        passage: _Passage,
        targets: dict[TokenSpan, float],
        anchor_span: TokenSpan,
        single_sentence_rate: float,
    ) -> Instance:
        tokens, spans, weights = passage.tokens, list(targets), list(targets.values())
        if (sample := random.random()) < single_sentence_rate + self._excerpt_rate:
            first, last = passage.expand_to_sentences(
                anchor_span, 0 if sample < single_sentence_rate else _EXCERPT_TOKENS
            )
            tokens, spans, weights = slice_passage(tokens, spans, weights, first, last + 1)
        elif len(tokens) > self._max_passage_tokens:  # around the gold answer, whatever the teacher prefers
            first = sample_crop_start(len(tokens), [anchor_span], [1.0], self._max_passage_tokens)
            tokens, spans, weights = slice_passage(tokens, spans, weights, first, first + self._max_passage_tokens)
        if random.random() < self._lowercase_rate:
            tokens = dataclasses.replace(tokens, words=[word.lower() for word in tokens.words])
        total = sum(weights)
        return self._build_training_instance(question, tokens, spans, [weight / total for weight in weights])
