"""Selecting the windows to read. One text, a list, a directory and an index are all the same case."""

from fastqa_allennlp.documents.document import Document
from fastqa_allennlp.errors import InputError
from fastqa_allennlp.retrieval.analyzer import analyze_query
from fastqa_allennlp.retrieval.bm25 import InMemoryBM25Index
from fastqa_allennlp.retrieval.chunking import Window, split_into_windows
from fastqa_allennlp.retrieval.context import build_context, get_directory_contexts
from fastqa_allennlp.retrieval.index import Index
from fastqa_allennlp.retrieval.passages import Passage, PreparedPassage, get_source, get_text, validate_passages

# A list this short may come from a dense retriever, whose passages need share no word with the question.
MAX_PINNED_PASSAGES = 20


def retrieve_windows(
    question: str, passages: list[Passage] | Index, count: int, max_window_characters: int
) -> list[Window]:
    """Return the top `count` windows by BM25, best first. Ties go to the earlier, and no window is blank.

    With 2 to `MAX_PINNED_PASSAGES` passages, the best window of each is also returned, so there may be more than
    `count`. A lone text of up to `max_window_characters` characters is one window.
    """
    pin_passages = 1 < len(passages) <= MAX_PINNED_PASSAGES
    if isinstance(passages, Index):
        if len(passages) > 1 or passages.characters > max_window_characters:
            return passages.search(question, count, pin_passages)
        passages = [passages.document(0)] if passages else []
    sources = list(map(get_source, passages))
    if len(sources) == 1 and len(text := get_text(sources[0])) <= max_window_characters:
        context = "" if isinstance(sources[0], str) else build_context(sources[0], ())
        return [Window(0, sources[0], 0, len(text), 0.0, context)] if text and not text.isspace() else []
    bm25_index = InMemoryBM25Index(analyze_query(question))
    contexts = get_directory_contexts([None if isinstance(source, str) else source.source for source in sources])
    for passage_index, (passage, directory_context) in enumerate(zip(passages, contexts, strict=True)):
        if isinstance(passage, PreparedPassage):
            bm25_index.add_all(passage.get_bm25_index(directory_context), passage_index)
        else:
            for window in split_into_windows(passage, passage_index, directory_context):
                bm25_index.add(window)
    return bm25_index.search(count, pin_passages)


def prepare_passage(text: str | Document, max_window_characters: int) -> PreparedPassage:
    """Split and analyze `text` once. For up to `max_window_characters` characters, that is deferred until needed."""
    if not isinstance(text, str | Document):
        raise InputError(f"prepare takes one string or Document, got {type(text).__name__}")
    validate_passages(text)
    prepared = PreparedPassage(text)
    if len(get_text(text)) > max_window_characters:
        prepared.get_bm25_index("")
    return prepared
