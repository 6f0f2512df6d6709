"""Answers that are the term that a window defines, such as `--force` for "Which option overwrites files?".

In a reference manual the term is a heading, and its description does not repeat it. The span networks then tend to
pick a noun of the description, although the window's relevance already identifies the term.
"""

import re
from dataclasses import replace

from fastqa_allennlp.documents.document import Document
from fastqa_allennlp.inference.question_types import TermType
from fastqa_allennlp.inference.reranking import RankedWindow
from fastqa_allennlp.inference.result import NO_ANSWER_THRESHOLD, Answer
from fastqa_allennlp.retrieval.chunking import Window
from fastqa_allennlp.text.sentences import Range

_MAX_DEFINITION_CHARACTERS = 300

_FLAG = r"--?[A-Za-z\d][\w.-]*"
_DELIMITED_NAME = r"[$.]?[A-Za-z][\w-]*(?:_\w|\.(?!(?:com|org|gov|net|io|js)\b)[A-Za-z_])[\w.-]*"  # not a host
_CAMEL_CASE_NAME = r"[A-Za-z]\w*[a-z\d][A-Z]\w*"
_TERM = re.compile(
    rf"""(?:\d+(?:\.\d+)*\.?\ )?                                  # a section number
    (?: (?P<flags>{_FLAG}(?:[^,]{{0,30}},\ {_FLAG})*)                 # -n <count>, --lines
      | (?P<name>(?:{_DELIMITED_NAME}
            | (?P<word>{_CAMEL_CASE_NAME}|[a-z][\w-]*)(?=$|[(=:,]|\ [^\w]|\ Directive$)  # that starts no phrase
        )(?:\ \([A-Z]+_[^)]{{1,70}}\))?)                              # its environment variable
    )""",
    re.VERBOSE,
)
_CODE = re.compile(rf"(?<![\w-])(?:{_FLAG}|{_DELIMITED_NAME}|\$?{_CAMEL_CASE_NAME}|\$[a-z]+)")
# "ls(1)" or "ls - list files"
_MANUAL_PAGE_TITLE = re.compile(r"^(?:[\w.-]+(?=\(\d\w*\))|[a-z][\w.-]+(?= [-–—] ))", re.MULTILINE)
_ASKS_FOR_OPTION = re.compile(r"\b(?:which|what) (?:(?!is |do|should )[\w-]+ ){0,2}(?:flag|switch|option|setting)s? ")
_FLAG_OR_SETTING = re.compile(r"(?<![\w-])--?[A-Za-z]|[a-z]_[a-z]")
_PLAIN_WORD = re.compile(r"(?<![\w$.-])[A-Za-z][a-z]*(?![\w=-]|\.\w)")
_WORD = re.compile(r"\w+")


def find_terms(question: str, windows: list[Window], term_type: TermType) -> list[str | None]:
    """Return the term that each of `windows` defines, or None if it defines none or `question` already names it.

    A heading such as "iPhone" or "setup" only looks like a term. So unless it is a flag, it counts only if other
    windows define other terms, as they do in a reference manual.
    """
    titles = [_find_command(question, window, term_type) for window in windows]
    headings = [_find_heading_term(window, term_type) for window in windows]
    if len(set(filter(None, headings))) < 2:
        headings = [term if term and term.startswith("-") else None for term in headings]
    # A plain word, such as "quit", may be both in a question and its answer.
    named_terms = _CODE.findall(question.rstrip("?. "))
    return [title or (None if term in named_terms else term) for title, term in zip(titles, headings, strict=True)]


def find_mistyped_words(question: str, text: str) -> list[Range]:
    """If `question` asks for an option and `text` has a flag or a setting, return the words that are not code."""
    if _ASKS_FOR_OPTION.search(question.lower()) and _FLAG_OR_SETTING.search(text):
        return [match.span() for match in _PLAIN_WORD.finditer(text)]
    return []


def is_term_better(term: Answer, spans: list[Answer]) -> bool:
    """Return False if the best of `spans` is the same term with a higher score, or another with half of its score.

    A span could be a term if it is code, or if it starts as `term` does, like "git log".
    """
    if not spans or (span := spans[0]).score < NO_ANSWER_THRESHOLD:
        return True
    if not _CODE.match(span.text) and _WORD.findall(span.text)[:1] != _WORD.findall(term.text)[:1]:
        return True
    return span.score < (term.score if span.text in term.text else term.score / 2)


def add_definition(term: Answer, window: RankedWindow) -> Answer:
    """Return `term` with the first sentences of `window` as its `sentence`, if they contain it."""
    ends = (sentence.end for sentence in window.sentences if sentence.end <= _MAX_DEFINITION_CHARACTERS)
    definition, start = window.window.text[: max(ends, default=0)], window.window.start
    if start <= term.start and term.end <= start + len(definition):
        return replace(term, sentence=definition, sentence_start=start)
    return term


def _find_command(question: str, window: Window, term_type: TermType) -> str | None:
    """Return the command in the title of the window's manual page, if `question` asks for it."""
    if term_type not in (TermType.COMMAND, TermType.PROGRAM) or not (
        title := _MANUAL_PAGE_TITLE.search(window.context)
    ):
        return None
    command = title[0].lower() if title[0].isupper() else title[0]
    return None if command in question.split() else command


def _find_heading_term(window: Window, term_type: TermType) -> str | None:
    """Return the term at the start of the nearest heading above `window`, if its form suits `term_type`."""
    if term_type is TermType.PROGRAM or not isinstance(window.source, Document):
        return None
    match = _TERM.match(window.source.place(window.end - window.offset - 1).heading or "")
    if not match or (match["word"] and term_type is TermType.UNSPECIFIED):
        return None
    return match["name"] or (match["flags"] if term_type in (TermType.OPTION, TermType.UNSPECIFIED) else None)
