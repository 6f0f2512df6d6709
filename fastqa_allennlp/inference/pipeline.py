"""The inference pipeline behind every interface: retrieve, pre-rank, read, rerank, check and decode."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from functools import cached_property, partial
from numbers import Integral
from typing import TYPE_CHECKING, Any, NamedTuple

from fastqa_allennlp.documents.document import Document
from fastqa_allennlp.errors import InputError
from fastqa_allennlp.inference.calibration import SINGLE_WINDOW, PlattScaler, ScoreCalibrator
from fastqa_allennlp.inference.check_policy import check_by_reader_logit, check_by_relevance, should_check_single_window
from fastqa_allennlp.inference.decoding import DecodedAnswers, decode_blocks, decode_spans, decode_terms
from fastqa_allennlp.inference.excerpts import MAX_EXCERPT_CHARACTERS, build_search_results, prune_windows
from fastqa_allennlp.inference.exclusions import find_excluded_ranges, find_section_numbers
from fastqa_allennlp.inference.explanation import build_explanation
from fastqa_allennlp.inference.prediction import WindowFeatures, WindowPrediction
from fastqa_allennlp.inference.preranking import DEFAULT_LIMITS, FAST_LIMITS, prerank_windows
from fastqa_allennlp.inference.question_types import QuestionType, asks_for_name, classify_question, get_term_type
from fastqa_allennlp.inference.ranking import ScoredWindow
from fastqa_allennlp.inference.request import Request
from fastqa_allennlp.inference.reranking import RankedWindow, RerankerStage, rank_windows, rerank_windows
from fastqa_allennlp.inference.result import NO_ANSWER_THRESHOLD, Answer, Excerpt, Result
from fastqa_allennlp.inference.span_checking import CheckerSettings, build_excerpt, rescore_spans
from fastqa_allennlp.inference.stages import Checker, MatchedPair, SpanFinder
from fastqa_allennlp.inference.terms import find_mistyped_words, is_term_better
from fastqa_allennlp.retrieval.chunking import Window
from fastqa_allennlp.retrieval.context import build_prefix
from fastqa_allennlp.retrieval.passages import Passages, PreparedPassage
from fastqa_allennlp.retrieval.retriever import prepare_passage, retrieve_windows
from fastqa_allennlp.text.identifiers import respell_identifiers
from fastqa_allennlp.text.tokens import Tokeniser, Tokens
from fastqa_allennlp.text.word_embeddings import WordEmbeddings

if TYPE_CHECKING:
    from fastqa_allennlp.inference.fields import Field, FieldValue

_MAX_SEARCH_RERANKS = 20
_CONFIDENT_SCORE = 0.5
# A factoid gets a term or a block only above these. A question that the text does not answer seldom reaches them.
_MIN_RELEVANCE_SCORE, _MIN_FALLBACK_SPAN_SCORE = 0.3, 0.05


class ReaderStage(NamedTuple):
    finder: SpanFinder
    tokeniser: Tokeniser
    word_embeddings: WordEmbeddings
    max_window_characters: int
    calibrator: ScoreCalibrator = ScoreCalibrator()
    platt_scaler: PlattScaler = PlattScaler()


class CheckerStage(NamedTuple):
    checker: Checker
    settings: CheckerSettings
    calibrator: ScoreCalibrator
    build_reranker_stage: Callable[[], RerankerStage | None] = lambda: None


class InferencePipeline:
    """The base of `Reader`, also used by the AllenNLP predictor. It is stateless, so threads can share one."""

    def __init__(self, reader_stage: ReaderStage, checker_stage: CheckerStage | None = None) -> None:
        self.reader_stage, self.checker_stage = reader_stage, checker_stage

    @cached_property
    def reranker_stage(self) -> RerankerStage | None:
        return self.checker_stage.build_reranker_stage() if self.checker_stage else None

    def answer(
        self, question: str, passage: Passages, top_k: int = 1, min_score: float = 0.0, spans_only: bool = False
    ) -> list[Answer]:
        """Return answers that do not overlap, best first.

        Args:
            question: A question or keywords, in English.
            passage: A string, a document, a prepared passage, a list of those, or an index.
            top_k: The maximum number of answers.
            min_score: The minimum score of an answer.
            spans_only: Return short spans even where the question calls for a block.
        """
        return self.predict(Request(question, passage, top_k, min_score, spans_only=spans_only)).answers

    def answer_many(
        self,
        pairs: Iterable[tuple[str, Passages] | Mapping[str, Any]],
        top_k: int = 1,
        min_score: float = 0.0,
        spans_only: bool = False,
    ) -> Iterator[list[Answer]]:
        """Lazily apply `answer` to each of `pairs`: (question, passage) or {"question", "passage" or "context"}."""
        return (self.predict(Request.from_row(row, top_k, min_score, spans_only)).answers for row in pairs)

    def search(self, question: str, source: Passages, top_k: int = 5) -> list[Excerpt]:
        """Return the `top_k` excerpts of `source` that are most relevant to `question`, best first."""
        request = Request(question, source, top_k)
        return build_search_results(self._search_windows(request, top_k), top_k)

    def prune(self, question: str, source: Passages, max_characters: int = 1000) -> list[Excerpt]:
        """Return the sentences of `source` most relevant to `question`: `max_characters` in all, in reading order."""
        if isinstance(max_characters, bool) or not isinstance(max_characters, Integral) or max_characters < 1:
            raise InputError(f"max_characters must be a positive integer, got {max_characters!r}")
        windows = self._search_windows(Request(question, source), min(3 + max_characters // 600, 100))
        return prune_windows(windows, max_characters)

    def extract(
        self,
        source: Passages,
        fields: "Mapping[str, Field | str]",
        min_score: float = NO_ANSWER_THRESHOLD,
        date_order: str | None = None,
    ) -> "dict[str, FieldValue | None]":
        """Return the value of each of `fields` in `source`, or None where no answer scores `min_score`.

        `date_order`, "dmy" or "mdy", resolves a date such as 03/04/2023.
        """
        from fastqa_allennlp.inference.fields import extract_fields

        return extract_fields(self, source, fields, min_score, date_order)

    def prepare(self, text: str | Document) -> PreparedPassage:
        """Split and index `text` once, to ask many questions of it."""
        return prepare_passage(text, self.reader_stage.max_window_characters)

    def predict(self, request: Request) -> Result:
        """Return the answers to `request`, with the probability that there is none."""
        return self.decode(request, self.read([request])[0])

    def predict_batch(self, requests: Sequence[Request]) -> list[Result]:
        """Return what `predict` does for each of `requests`, batching the reader where it supports that."""
        return list(map(self.decode, requests, self.read(requests)))

    def read(
        self, requests: Sequence[Request], min_count: int = 0, max_window_characters: int | None = None
    ) -> list[list[WindowPrediction]]:
        """Retrieve each request's best windows, at least `min_count` if it has that many, and run the reader."""
        questions = self.reader_stage.tokeniser.tokenize_questions([request.question for request in requests])
        max_window_characters = max_window_characters or self.reader_stage.max_window_characters
        batches = [
            self._retrieve_features(request, question, min_count, max_window_characters) if question else []
            for request, question in zip(requests, questions, strict=True)
        ]
        scores = self.reader_stage.finder.find([features.pair for batch in batches for features in batch])

        def build_prediction(question: str, features: WindowFeatures) -> WindowPrediction:
            if not features.is_cleaned:
                return WindowPrediction.from_reader(features, next(scores))
            text, context = features.normalized.text, features.window.context
            excluded = find_excluded_ranges(question, text) + find_section_numbers(question, text, context)
            return WindowPrediction.from_reader(features, next(scores), excluded, find_mistyped_words(question, text))

        pairs = zip(requests, batches, strict=True)
        return [[build_prediction(request.question, features) for features in batch] for request, batch in pairs]

    def build_features(self, question: Tokens, window: Window, prefix_can_answer: bool = False) -> WindowFeatures:
        """Normalise and tokenise `window` after the lines of its context that it lacks, and match it to `question`."""
        tokeniser, text = self.reader_stage.tokeniser, window.text
        prefix = build_prefix(window.context, text) if window.context and tokeniser.clean_text else ""
        normalized = tokeniser.normalize(prefix + text)
        passage = tokeniser.split(normalized.text)
        pair = MatchedPair(question, passage, *tokeniser.match(question, passage))
        return WindowFeatures(window, len(prefix), normalized, pair, tokeniser.clean_text, prefix, prefix_can_answer)

    def rank(self, request: Request, predictions: list[WindowPrediction], min_count: int = 1) -> list[RankedWindow]:
        """Order the windows by relevance. If there is a reranker, it scores at least the best `min_count`."""
        weights = self.reader_stage.calibrator.relevance_weights
        windows = rank_windows(request.question, predictions, weights)
        if self.reranker_stage is None:
            return windows
        return rerank_windows(request.question, windows, self.reranker_stage, min_count)

    def check(self, question: str, prediction: WindowPrediction) -> WindowPrediction:
        """Return `prediction` with its spans rescored by the checker, if there is one."""
        if self.checker_stage is None:
            return prediction
        checker, settings, *_ = self.checker_stage
        excerpt = build_excerpt(prediction, settings.excerpt_characters)
        question = respell_identifiers(question, [excerpt.text])
        question = self.reader_stage.tokeniser.normalize_question(question) if settings.uses_layout_tokens else question
        return rescore_spans(prediction, excerpt, checker.check(question, excerpt.text), settings)

    def decode(self, request: Request, predictions: list[WindowPrediction]) -> Result:
        """Return the result of `request` from the reader's `predictions`."""
        decoded, explanation = self._decode_answers(request, predictions), None
        if request.explain:
            plain_questions = self.reader_stage.tokeniser.plain_questions
            explanation = build_explanation(decoded.best_window, decoded.best_window_probability, plain_questions)
        answers = [answer for answer in decoded.answers if answer.score >= request.min_score]
        return Result(request.id, answers, decoded.no_answer, explanation)

    def _retrieve_features(
        self, request: Request, question: Tokens, min_count: int, max_window_characters: int
    ) -> list[WindowFeatures]:
        candidate_count, max_count = DEFAULT_LIMITS if self.checker_stage else FAST_LIMITS
        candidate_count = max(candidate_count, 2 * min_count)
        windows = retrieve_windows(request.question, request.passages, candidate_count, max_window_characters)
        if len(windows) > 1:
            embeddings, weights = self.reader_stage.word_embeddings, self.reader_stage.calibrator.preranking_weights
            windows = prerank_windows(request.question, windows, embeddings, weights, max_count, min_count)
        if self.reader_stage.tokeniser.clean_text:
            respelled = respell_identifiers(request.question, (window.text for window in windows))
            if respelled != request.question:
                [question] = self.reader_stage.tokeniser.tokenize_questions([respelled])
        prefix_can_answer = any(window.context for window in windows) and asks_for_name(request.question)
        batch = (self.build_features(question, window, prefix_can_answer) for window in windows)
        return [features for features in batch if features.pair.passage]

    def _decode_answers(self, request: Request, predictions: list[WindowPrediction]) -> DecodedAnswers:
        """Return spans or blocks, as the type of the request's question calls for."""
        question, scaler = request.question, self.reader_stage.platt_scaler
        question_type = QuestionType.FACTOID if request.spans_only else classify_question(question)
        if question_type is QuestionType.BLOCK:
            return self._decode_blocks(request, self.rank(request, predictions))
        if len(predictions) > 1:
            ranked = self.rank(request, predictions)
            spans = decode_spans(request, self._score_competing_windows(question, ranked), scaler)
            if question_type is QuestionType.FACTOID:
                return self._decode_factoid(request, ranked, spans)
            if spans.best_score >= _CONFIDENT_SCORE:
                return spans
        else:
            spans = decode_spans(request, self._score_single_window(question, predictions), scaler)
            if question_type is not QuestionType.KEYWORDS or spans.best_score >= NO_ANSWER_THRESHOLD:
                return spans
            ranked = self.rank(request, predictions)
        blocks = self._decode_blocks(request, ranked)
        return blocks if blocks.best_score > spans.best_score else spans

    def _decode_factoid(self, request: Request, ranked: list[RankedWindow], spans: DecodedAnswers) -> DecodedAnswers:
        """Return `spans`, unless the best of the `ranked` windows has a term or a block that answers better."""
        if term_type := get_term_type(request.question):
            terms = decode_terms(request, ranked, (self.reranker_stage or self.reader_stage).calibrator, term_type)
            if terms.best_score >= _MIN_RELEVANCE_SCORE and is_term_better(terms.answers[0], spans.answers):
                return terms
        if request.spans_only or not _MIN_FALLBACK_SPAN_SCORE <= spans.best_score < NO_ANSWER_THRESHOLD:
            return spans
        blocks = self._decode_blocks(request, ranked)
        return blocks if blocks.best_score >= _MIN_RELEVANCE_SCORE else spans

    def _decode_blocks(self, request: Request, windows: list[RankedWindow]) -> DecodedAnswers:
        return decode_blocks(request, windows, (self.reranker_stage or self.reader_stage).calibrator)

    def _search_windows(self, request: Request, min_count: int) -> list[RankedWindow]:
        [predictions] = self.read([request], min_count, MAX_EXCERPT_CHARACTERS)
        if len(predictions) < 2:  # There is nothing to reorder, so the reranker is not loaded.
            return rank_windows(request.question, predictions, self.reader_stage.calibrator.relevance_weights)
        return self.rank(request, predictions, min(min_count, _MAX_SEARCH_RERANKS))

    def _score_single_window(self, question: str, predictions: list[WindowPrediction]) -> list[ScoredWindow]:
        calibrator, stage = self.reader_stage.calibrator, self.checker_stage
        window = ScoredWindow.from_prediction(predictions[0], calibrator, SINGLE_WINDOW) if predictions else None
        if window and stage and should_check_single_window(window, stage.settings):
            window = self._check_window(question, stage.calibrator, window)
        return [window] if window else []

    def _score_competing_windows(self, question: str, ranked: list[RankedWindow]) -> list[ScoredWindow]:
        pairs = [
            (window, scored)
            for window in ranked
            if (scored := ScoredWindow.from_prediction(window.prediction, self.reader_stage.calibrator, window.context))
        ]
        windows = [scored for _, scored in pairs]
        if self.checker_stage is None:
            return windows
        check = partial(self._check_window, question, (self.reranker_stage or self.checker_stage).calibrator)
        max_count = self.checker_stage.settings.max_checked_windows
        if self.reranker_stage is None:
            return check_by_reader_logit(windows, check, max_count)
        return check_by_relevance(pairs, check, max_count)

    def _check_window(self, question: str, calibrator: ScoreCalibrator, window: ScoredWindow) -> ScoredWindow:
        prediction = self.check(question, window.prediction)
        is_checked = prediction.checker_logit is not None
        return (ScoredWindow.from_prediction(prediction, calibrator, window.context) if is_checked else None) or window
