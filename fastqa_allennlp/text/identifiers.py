"""Matching identifiers such as KT-4526, in which a hyphen does not matter and a digit does."""

import re
from collections.abc import Iterable

_IDENTIFIER = re.compile(r"\b([A-Za-z]{1,12})-?(\d[A-Za-z\d]{1,20})\b")


def respell_identifiers(question: str, texts: Iterable[str]) -> str:
    """Return `question` with each identifier spelled as in `texts`, such as KT-4526 for KT4526."""
    if not _IDENTIFIER.search(question):
        return question
    text = "\n".join(texts)
    forms = {_get_key(match): match[0] for match in _IDENTIFIER.finditer(text)}
    return _IDENTIFIER.sub(
        lambda match: match[0] if match[0] in text else forms.get(_get_key(match), match[0]), question
    )


def has_conflicting_identifier(question: str, text: str) -> bool:
    """Return whether `text` lacks an identifier of `question`, and has another with the same prefix and length."""
    question_keys = set(map(_get_key, _IDENTIFIER.finditer(question)))
    text_keys = set(map(_get_key, _IDENTIFIER.finditer(text))) if question_keys else set()
    if question_keys & text_keys:
        return False
    shapes = {(prefix, len(number)) for prefix, number in text_keys}
    return any((prefix, len(number)) in shapes and number not in text.lower() for prefix, number in question_keys)


def _get_key(match: re.Match[str]) -> tuple[str, str]:
    return match[1].lower(), match[2].lower()
