"""Running a bundle's ONNX graphs."""

import os
import sys
from collections import deque
from collections.abc import Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from itertools import chain, islice

import numpy as np
import onnxruntime

from fastqa_allennlp.inference.stages import MatchedPair, SpanScores, TokenLogits
from fastqa_allennlp.runtime.bundle import Bundle, CheckerModelData, RerankerModelData, reject_external_data
from fastqa_allennlp.text.characters import encode_characters
from fastqa_allennlp.text.matching import compute_match_keys
from fastqa_allennlp.text.pair_tokenizer import PairTokenizer

_PRELOADED_WORD_COUNT = 12_000
_MAX_CACHE_BYTES = 48_000_000

if os.environ.get("ORT_DISABLE_TELEMETRY") == "1":  # Windows builds of onnxruntime do not read the variable
    onnxruntime.disable_telemetry_events()


class OnnxSpanFinder:
    """Runs one window at a time on one thread, so that no result depends on concurrent requests.

    `threads` above 1 reads the windows of a long text concurrently. Those threads last only for the
    call, which keeps a finder usable after a fork.
    """

    def __init__(self, bundle: Bundle, threads: int = 1, preload: bool = True) -> None:
        self._word_embeddings = bundle.word_embeddings
        self._word_graph = OnnxSession(bundle.word_graph)
        self._span_graph = OnnxSession(bundle.span_graph)
        self._threads = threads
        self._states: dict[str, bytes] = {}
        self._cached_bytes = 0
        if preload:
            self._encode_frequent_words()

    def _encode_frequent_words(self) -> None:
        """Vector files list words by frequency. Encoding the first in bulk is far cheaper than a few at a time."""
        frequent_words = self._word_embeddings.get_frequent_words(_PRELOADED_WORD_COUNT)
        frequent_words += [word.title() for word in frequent_words[: _PRELOADED_WORD_COUNT // 3]]
        compute_match_keys(frequent_words)
        frequent_words.sort(key=len)
        for start in range(0, len(frequent_words), 256):
            self._get_word_states(frequent_words[start : start + 256])

    def find(self, pairs: Iterable[MatchedPair]) -> Iterator[SpanScores]:
        pairs = iter(pairs)
        first = list(islice(pairs, 2))
        if self._threads == 1 or len(first) < 2:
            return map(self._find_one, chain(first, pairs))
        return self._find_in_threads(chain(first, pairs))

    def _find_in_threads(self, pairs: Iterator[MatchedPair]) -> Iterator[SpanScores]:
        with ThreadPoolExecutor(self._threads) as pool:
            futures = deque(pool.submit(self._find_one, pair) for pair in islice(pairs, 4 * self._threads))
            while futures:
                futures.extend(pool.submit(self._find_one, pair) for pair in islice(pairs, 1))
                yield futures.popleft().result()

    def _find_one(self, pair: MatchedPair) -> SpanScores:
        states = self._get_word_states(pair.question.words + pair.passage.words)
        inputs = {
            "question": states[: len(pair.question)],
            "passage": states[len(pair.question) :],
            "question_matches": pair.question_matches,
            "passage_matches": pair.passage_matches,
        }
        return SpanScores(*self._span_graph.run(inputs))

    def _get_word_states(self, words: list[str]) -> np.ndarray:
        """Return (words, width). States are cached, and a full cache is replaced by an empty one."""
        cache = self._states  # another thread may replace it, but never empties it
        if new_words := list(set(words).difference(cache)):
            # A single row would use another kernel, which rounds differently.
            batch = [*new_words, ""]
            vectors = self._word_embeddings.lookup_vectors(batch).astype(np.float32, copy=False)
            encoded = self._word_graph.run({"vectors": vectors, "spellings": encode_characters(batch)})[0]
            cache.update(zip(new_words, map(np.ndarray.tobytes, encoded), strict=False))
            self._cached_bytes += encoded.nbytes + sum(map(sys.getsizeof, new_words))
            if self._cached_bytes > _MAX_CACHE_BYTES:
                self._states, self._cached_bytes = {}, 0
        return np.frombuffer(b"".join(map(cache.__getitem__, words)), np.float32).reshape(len(words), -1)


class OnnxChecker:
    def __init__(self, checker: CheckerModelData) -> None:
        self._tokenizer = PairTokenizer(checker.tokenizer, checker.settings.uses_layout_tokens)
        self._graph = OnnxSession(checker.graph)

    def check(self, question: str, excerpt: str) -> TokenLogits:
        input_ids, token_type_ids, first, offsets = self._tokenizer.encode(question, excerpt)
        [logits] = self._graph.run({"ids": input_ids, "roles": token_type_ids})  # (tokens, 2)
        start, end = logits[first : first + len(offsets)].T
        return TokenLogits(offsets, start, end, logits.item(0, 0) + logits.item(0, 1))


class OnnxReranker:
    def __init__(self, reranker: RerankerModelData) -> None:
        self._tokenizer = PairTokenizer(reranker.tokenizer, uses_layout_tokens=False)
        self._graph = OnnxSession(reranker.graph)

    def score(self, question: str, excerpt: str) -> float:
        encoding = self._tokenizer.encode(question, excerpt)
        return self._graph.run({"ids": encoding.input_ids, "roles": encoding.token_type_ids})[0].item()


class OnnxSession:
    """A single-threaded onnxruntime session."""

    def __init__(self, graph: bytes) -> None:
        reject_external_data(graph)
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = options.inter_op_num_threads = 1
        options.enable_mem_pattern = False  # it plans for each input shape, and ours seldom repeat
        options.log_severity_level = 4
        options.add_session_config_entry("session.load_model_format", "ONNX")
        self._session = onnxruntime.InferenceSession(
            graph,
            options,
            providers=["CPUExecutionProvider"],
            enable_fallback=False,
            disabled_optimizers=["SkipLayerNormFusion"],  # the fused kernel is many times slower than its parts
        )
        # A graph has only the inputs that its network reads.
        self._inputs = [graph_input.name for graph_input in self._session.get_inputs()]
        self._outputs = [graph_output.name for graph_output in self._session.get_outputs()]

    def run(self, inputs: dict[str, np.ndarray]) -> list[np.ndarray]:
        return self._session.run(self._outputs, {name: inputs[name] for name in self._inputs})
