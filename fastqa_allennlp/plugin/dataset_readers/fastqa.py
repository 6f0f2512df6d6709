"""The dataset reader for SQuAD, NewsQA, MS MARCO and every other format that `read_examples` supports."""

import logging
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from itertools import groupby, islice
from typing import Any

from allennlp.common.file_utils import cached_path
from allennlp.data import DatasetReader, Instance
from allennlp.data.fields import Field, MetadataField
from overrides import overrides

from fastqa_allennlp.data_formats import Example, Row
from fastqa_allennlp.data_formats.reading import iter_valid_rows, read_rows
from fastqa_allennlp.errors import InputError
from fastqa_allennlp.plugin.configs import read_data_paths, read_tokeniser_settings
from fastqa_allennlp.plugin.errors import suppress_traceback
from fastqa_allennlp.plugin.fields import ArrayField, InstanceMetadata, build_pair_fields
from fastqa_allennlp.text.spacy_tokens import create_tokeniser
from fastqa_allennlp.text.tokens import Tokens
from fastqa_allennlp.training.batching import NO_ANSWER, TokenSpan, to_token_spans
from fastqa_allennlp.training.reader_data import ReaderExample, build_reader_example

logger = logging.getLogger(__name__)


@DatasetReader.register("fastqa")
@DatasetReader.register("fastqa_squad")
@DatasetReader.register("fastqa_newsqa")
class FastQADatasetReader(DatasetReader):
    """Reads a question file or URL, and computes the word-in-question (wiq) features.

    An instance has the fields `words`, `wiq` and `question_matches` (see `build_pair_fields`), `spans` (the first and
    last token of each gold answer, inclusive), `span_weights` and `metadata`.

    # Parameters

    training : If true, long passages are cropped, questions without a gold span are skipped and counted in the log,
        and the rest are sharded across processes. If false, every process reads every question uncropped, because
        AllenNLP truncates validation when shards are uneven. In a config without a `validation_dataset_reader`, it
        applies only to `train_data_path`.
    max_passage_tokens : The length to which training passages are cropped (section 6.1).
    unanswerable : Whether to train on unanswerable questions, for a model that can abstain.
    split : The split of NewsQA's combined file: "train", "dev" or "test".
    plain_questions, lower_passages : See `Tokeniser`. The config's `model.tokeniser` overrides them.
    spacy_model : A spaCy pipeline to tokenise with, as the bag-of-words model requires.
    """

    def __init__(
        self,
        training: bool = True,
        max_passage_tokens: int = 400,
        unanswerable: bool = False,
        split: str = "",
        plain_questions: bool = False,
        lower_passages: bool = False,
        spacy_model: str = "",
        **kwargs: Any,
    ) -> None:
        super().__init__(manual_distributed_sharding=True, manual_multiprocess_sharding=True, **kwargs)
        self.training = training
        settings = read_tokeniser_settings(self.serialization_dir) if self.serialization_dir else None
        if settings is None:
            settings = {
                "plain_questions": plain_questions,
                "lower_passages": lower_passages,
                "spacy_model": spacy_model,
            }
        self.tokeniser = create_tokeniser(**settings)
        # Read now: `load_archive` deletes `serialization_dir` after it has built the reader.
        self._data_paths = read_data_paths(self.serialization_dir)
        self._max_passage_tokens = max_passage_tokens
        self._unanswerable = unanswerable
        self._split = split or None
        if not training:
            self._set_distributed_info(None)

    @overrides(check_signature=False)
    def _read(self, file_path: str) -> Iterator[Instance]:
        is_training = self._is_training_path(file_path)
        requires_labels = str(file_path) == self._data_paths.validation
        counts: Counter[str] = Counter()
        with suppress_traceback():
            rows = self.shard_iterable(self._read_rows(file_path), across_processes=is_training)
            for row, question, passage in self._tokenise_rows(rows):
                if requires_labels and not is_training and not row.example.labelled:
                    raise InputError(f"{row.location}: validation data must have a gold answer for every question")
                skip_reason = self._get_skip_reason(row.example, question, passage) if is_training else ""
                counts[skip_reason or "used"] += 1
                if not is_training:
                    yield self._build_evaluation_instance(row.example, question, passage, row)
                elif not skip_reason:
                    spans = to_token_spans(passage, row.example.spans) or [NO_ANSWER]
                    instance = self._build_training_instance(question, passage, spans, [1.0] * len(spans))
                    is_cropped = len(passage) > self._max_passage_tokens
                    metadata = InstanceMetadata(row, self.tokeniser, question, passage, is_cropped)
                    yield Instance({**instance.fields, "metadata": MetadataField(metadata)})
            summary = ", ".join(f"{count} {reason}" for reason, count in counts.items()) or "none found"
            if not counts["used"] and not self._has_usable_question(file_path, is_training):
                raise InputError(f"{file_path} has no usable question: {summary}")
        logger.log(logging.WARNING if len(counts) > 1 else logging.INFO, "Questions in %s: %s", file_path, summary)

    @overrides(check_signature=False)
    def text_to_instance(
        self, question: str, passage: str, char_spans: Sequence[tuple[int, int]] | None = None
    ) -> Instance:
        """Return an uncropped instance.

        # Parameters

        char_spans : The half-open character offsets of the gold answers in `passage`: empty if `question` is
            unanswerable, and None if it is unlabelled.
        """
        example = Example("", question, passage, labelled=False)
        if char_spans is not None:
            answers = tuple(passage[start:end] for start, end in char_spans)
            example = Example(
                "", question, passage, answers, tuple(char_spans), metric="squad" if answers else "squad2"
            )
        [question_tokens] = self.tokeniser.tokenize_questions([question])
        return self._build_evaluation_instance(example, question_tokens, self.tokeniser.tokenize_passage(passage))

    @overrides(check_signature=False)
    def shard_iterable(self, iterable: Iterable[Any], across_processes: bool = True) -> Iterator[Any]:
        """Return this loader worker's round-robin shard of `iterable`, and this process's if `across_processes`."""
        process, worker = self.get_distributed_info(), self.get_worker_info()
        process_count, rank = (process.world_size, process.global_rank) if process and across_processes else (1, 0)
        worker_count, worker_id = (worker.num_workers, worker.id) if worker else (1, 0)
        return islice(iterable, worker_id * process_count + rank, None, process_count * worker_count)

    def _is_training_path(self, file_path: str) -> bool:
        paths = self._data_paths
        return self.training and (not paths.has_single_reader or str(file_path) == paths.train)

    def _read_rows(self, file_path: str) -> Iterator[Row]:
        local_path = cached_path(file_path) if "://" in str(file_path) else file_path
        return iter_valid_rows(read_rows(local_path, split=self._split))

    def _tokenise_rows(self, rows: Iterable[Row]) -> Iterator[tuple[Row, Tokens, Tokens]]:
        """Yield each row with its question and passage tokens. Consecutive rows of one passage share its tokens."""
        for text, grouped_rows in groupby(rows, key=lambda row: row.example.passage):
            group, passage = list(grouped_rows), self.tokeniser.tokenize_passage(text)
            questions = self.tokeniser.tokenize_questions([row.example.question for row in group])
            yield from ((row, question, passage) for row, question in zip(group, questions, strict=True))

    def _has_usable_question(self, file_path: str, is_training: bool) -> bool:
        """Check all shards of `file_path`: in a small file, one shard may be empty."""
        return any(
            not is_training or not self._get_skip_reason(row.example, question, passage)
            for row, question, passage in self._tokenise_rows(self._read_rows(file_path))
        )

    def _get_skip_reason(self, example: Example, question: Tokens, passage: Tokens) -> str:
        if not question or not passage:
            return "skipped for blank text"
        if not example.labelled:
            return "skipped for having no gold answer"
        if not example.answers:
            return "" if self._unanswerable else "skipped as unanswerable"
        return "" if to_token_spans(passage, example.spans) else "skipped because the answer is not in the passage"

    def _build_evaluation_instance(
        self, example: Example, question: Tokens, passage: Tokens, row: Row | None = None
    ) -> Instance:
        request_arguments = {"id": None, "question": example.question, "passage": example.passage}
        metadata = InstanceMetadata(
            row or Row(example, "the instance", request_arguments), self.tokeniser, question, passage
        )
        spans = to_token_spans(passage, example.spans)
        if example.labelled and not example.answers and self._unanswerable:
            spans = [NO_ANSWER]
        features = build_reader_example(self.tokeniser, question, passage, spans, [1.0] * len(spans), len(passage))
        return Instance({**_build_fields(features), "metadata": MetadataField(metadata)})

    def _build_training_instance(
        self, question: Tokens, passage: Tokens, spans: Sequence[TokenSpan], weights: Sequence[float]
    ) -> Instance:
        features = build_reader_example(self.tokeniser, question, passage, spans, weights, self._max_passage_tokens)
        return Instance(_build_fields(features))


def _build_fields(features: ReaderExample) -> dict[str, Field]:
    targets = {"spans": ArrayField(features.spans), "span_weights": ArrayField(features.span_weights)}
    return {**build_pair_fields(features.pair), **targets}
