"""Classifying a question by the form of answer that it expects."""

import re
from enum import Enum

_MAX_KEYWORD_COUNT = 6
_WH_WORD = re.compile(r"\b(?:wh(?:at|o|om|ose|en|ere|ich|y)|how)s?\b")
_POLITE_PREFIX = re.compile(
    r"^\W*(?:(?:hi|hello|hey|please|so|and|but|ok)\b\W*)*"
    r"(?:(?:can|could|would|will|do|does) (?:you|anyone|someone) (?:please )?"
    r"(?:tell|know|say|remind|find|give|show|name|list|explain)(?: me| us)? (?:(?=if|whether)(\w+) )?)?"
)
_SUBJECT = r"(?:i|we|you|one)"
_HOW_TO = re.compile(
    rf"""(?:^|[,.:;]\ )(?:
        how\ (?:to|(?:do|can|could|should|would|might|does|may)\ {_SUBJECT})
        | what\ (?:should|can|do)\ {_SUBJECT}\ (?:need\ to\ |have\ to\ )?do
        | what(?:['’]s|\ is|\ are)\ the\ (?:\w+\ )?(?:way|steps|procedure)\ (?:to|for)
        | (?:i|we)\ (?:want|need|would\ like)\ to(?!\ know) | i['’]d\ like\ to(?!\ know)
        | (?:steps|instructions|a\ way|any\ way)\ (?:to|for)
    )\b""",
    re.VERBOSE,
)
_AUXILIARY = (
    r"(?:am|is|are|was|were|do|does|did|can|could|should|shall|would|will|may|must|has|have|won|cannot)(?:n?['’]t)?"
)
_YES_NO = re.compile(rf"{_AUXILIARY} ")
_YES_NO_AFTER_CLAUSE = re.compile(rf"(?:if|when|after|once|while|in|on|with|for|i|my|we|our)\b.*[,.;] {_AUXILIARY} ")
_YES_NO_SUBJECT = re.compile(rf"{_AUXILIARY} (?:{_SUBJECT}|it|there|my|our)\b")
_EXPLANATION = re.compile(
    rf"why\b|how {_AUXILIARY} |what happens|what(?:['’]s| is) the (?:difference|purpose)"
    r"|what (?:does|do) .* (?:do|mean)\b"
)
_TERM_REQUEST = re.compile(
    rf"""\b(?:what|which)(?:(?:['’]s|\ is)\ the(?:\ name\ of\ the)?)?
    \ (?:(?!(?:{_AUXILIARY}|the|this|value|of|for)\b)[\w.-]+\ ){{0,3}}
    (?:(?P<option>option|flag|switch|directive|setting|parameter|variable|argument|attribute|property)
      | (?P<command>(?:sub)?command(?!.line)) | (?P<program>tool|program|utility)
      | (?P<function>function|method|filter)
    )s?\b(?!\ (?:values?|types?)\b|['’]s)""",
    re.VERBOSE,
)
_IMPLICIT_TERM_REQUEST = re.compile(
    r"\bwhat (?:(?:do|should|can|must) (?:i|we|you) (?:need to |have to )?(?:use|set|pass|change|enable|configure)"
    r"|controls|sets|makes|lets|enables|disables|turns|limits|determines|decides|stops|prevents|tells)\b"
)
_NAME_REQUEST = re.compile(
    r"^(?:(?:in|under|with|on|by) )?which\b|\b(?:title|heading|name[ds]?|called)\b"
    r"|\b(?:what|which) (?:[\w.-]+ ){0,2}(?:class|module)s?\b"
)


class QuestionType(Enum):
    FACTOID = "factoid"  # a span
    BLOCK = "block"  # how-to or yes-or-no: whole sentences
    KEYWORDS = "keywords"  # a span if one is confident, or else a block
    OPEN = "open"  # as KEYWORDS where windows compete; a span of a lone paragraph


class TermType(Enum):
    OPTION = "option"  # a flag, a setting or a variable
    COMMAND = "command"
    PROGRAM = "program"
    FUNCTION = "function"
    UNSPECIFIED = "unspecified"  # "What controls…?"


def classify_question(question: str) -> QuestionType:
    """Return the type of an English `question`, regardless of its case and punctuation."""
    text = " ".join(question.lower().split())
    if prefix := _POLITE_PREFIX.match(text):
        if prefix[1]:
            return QuestionType.BLOCK
        text = text[prefix.end() :]
    if _HOW_TO.search(text):
        return QuestionType.BLOCK
    has_wh_word = _WH_WORD.search(text)
    if _YES_NO.match(text):
        if _YES_NO_SUBJECT.match(text) or not (has_wh_word or " or " in text):
            return QuestionType.BLOCK
        # "Is the limit 5 or 10?" and "Will Smith won which award?" have spans. "Does it stop when idle?" has none.
        expects_span = " or " in text or re.search(r"\b(?:what|which|whom?|how)\b", text)
        return QuestionType.OPEN if expects_span else QuestionType.BLOCK
    if (clause := _YES_NO_AFTER_CLAUSE.match(text)) and not _WH_WORD.search(text, 4) and " or " not in clause.string:
        return QuestionType.BLOCK
    if has_wh_word:
        return QuestionType.OPEN if _EXPLANATION.match(text) else QuestionType.FACTOID
    return QuestionType.KEYWORDS if text.count(" ") < _MAX_KEYWORD_COUNT else QuestionType.OPEN


def asks_for_name(question: str) -> bool:
    """Return whether a title or heading can answer `question`, as it can "Which command…?"."""
    return bool(_NAME_REQUEST.search(question.lower().strip()) or get_term_type(question))


def get_term_type(question: str) -> TermType | None:
    """Return the type of term that `question` asks for, as "Which option…?" does, or None if it asks for none."""
    if match := _TERM_REQUEST.search(question.lower()):
        return TermType(match.lastgroup)
    return TermType.UNSPECIFIED if _IMPLICIT_TERM_REQUEST.search(question.lower()) else None
