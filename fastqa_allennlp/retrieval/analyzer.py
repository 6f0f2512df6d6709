"""Text to search terms: stemmed, without case, accents, invisible characters or stop words.

An identifier counts both whole and as its parts, so `KT4526` matches `KT-4526`, and `work_mem` matches `work mem`.
"""

import re
import unicodedata
from collections.abc import Iterator
from itertools import chain

import regex
from Stemmer import Stemmer

ANALYZER_VERSION = 2
"""Increment it with any change to terms, windows or context. An index of another version is analyzed again."""

STOP_WORDS = frozenset(
    """a an and are as at be been but by can did do does for from had has have how i if in into is it its my of on or s
    so such than that the their then there these they this to was were what when where which who whom whose why will
    with would""".split()  # noqa: SIM905
)
# Snowball revises its "english" stemmer between releases, but keeps Porter's 1980 algorithm frozen.
_stem_word = Stemmer("porter", 0).stemWord
_MAX_TERM_CHARACTERS = 40
_MAX_CACHED_TOKENS = 1 << 18

# Splitting bytes at ASCII separators is many times faster than a pattern, and most tokens are then found in the cache.
_SEPARATORS_TO_SPACES = bytes(
    byte if byte > 127 or chr(byte).isalnum() or byte in b"-_.+#" else 32 for byte in range(256)
)
_FORMAT_CHARACTERS = regex.compile(r"[\p{Cf}\ufffe]+")
_COMBINING_MARKS = regex.compile(r"\p{M}+")
_UNICODE_TOKEN = regex.compile(r"[\p{Han}\p{Hiragana}\p{Katakana}]|(?:[^\W\p{Han}\p{Hiragana}\p{Katakana}]|[-‐‑.+#])+")
_LETTERS_WITHOUT_DECOMPOSITION = str.maketrans(
    {"ø": "o", "ł": "l", "đ": "d", "ð": "d", "ı": "i", "æ": "ae", "œ": "oe", "þ": "th"}
)
_UMLAUT = re.compile("(?<=[aouAOU])\u0308")
_DOTTED_ACRONYM = re.compile(r"(?:[A-Z]\.){2,}")
_IDENTIFIER = re.compile(r"(?P<dashes>(?<![\w-])--?(?=[A-Za-z]))?(?P<name>[^\W_]+(?:[-_][^\W_]+)*)(?P<suffix>\+\+|#)?")
_DECIMAL = re.compile(r"(?<!\d)\d+(?:\.\d+)+")
_PART_BOUNDARY = re.compile(r"[-_]|(?<=[a-z])(?=[A-Z])|(?<=[A-Z])(?=[A-Z][a-z]{2})|(?<=\D)(?=\d)|(?<=\d)(?=\D)")
_VOWEL = re.compile("[aeiouy]")
_AFTER_HYPHEN = re.compile(r"\n(?:(?<=\w[-\xad‐]\n)|(?<=\w[-\xad‐][\r ]\n))[ \t]*(\w+)")
_BEFORE_HYPHEN = regex.compile(r"([\w\p{Cf}]+?)[-\xad‐]\s+$")


def analyze_text(text: str) -> list[str]:
    """Return the terms of `text`."""
    return analyze_to_string(text).split()


def analyze_to_string(text: str) -> str:
    """Return the terms of `text`, each followed by a space.

    A word that is hyphenated at a line end counts both whole and as its parts, since either may be meant.
    """
    joined_words = [
        head[1] + tail[1]
        for tail in _AFTER_HYPHEN.finditer(text)
        if (head := _BEFORE_HYPHEN.search(text, max(tail.start() - _MAX_TERM_CHARACTERS, 0), tail.start(1)))
    ]
    tokens = " ".join([text, *joined_words]).encode(errors="replace").translate(_SEPARATORS_TO_SPACES).split()
    return "".join(map(_get_token_terms, tokens))


def analyze_query(question: str) -> set[str]:
    """Return the distinct terms of `question`. In one that is all capitals, stop words are not acronyms."""
    return set(analyze_text(question.lower() if question.isupper() and " " in question else question))


class _TermCache(dict[bytes, str]):
    def __missing__(self, token: bytes) -> str:
        word = token.rstrip(b".")
        if word.isdigit() or (word.isalpha() and word[1:].islower()):  # Most tokens are one plain word.
            terms = _analyze_word(word.decode())
        elif token.isascii():
            terms = "".join(_analyze_token(token.decode()))
        else:
            terms = "".join(chain.from_iterable(map(_analyze_token, _fold_unicode(token.decode()))))
        if len(self) >= _MAX_CACHED_TOKENS:
            self.clear()
        if len(token) <= 2 * _MAX_TERM_CHARACTERS:
            self[token] = terms
        return terms


_get_token_terms = _TermCache().__getitem__


def _fold_unicode(text: str) -> Iterator[str]:
    """Split at non-ASCII separators, and remove accents. A word with an umlaut also gives its spelling with "e"."""
    for token in _UNICODE_TOKEN.findall(_FORMAT_CHARACTERS.sub("", text)):
        decomposed = unicodedata.normalize("NFKD", token).replace("‐", "-")
        for variant in dict.fromkeys([decomposed, _UMLAUT.sub("E" if token.isupper() else "e", decomposed)]):
            yield _COMBINING_MARKS.sub("", variant)


def _analyze_token(token: str) -> Iterator[str]:
    if _DOTTED_ACRONYM.fullmatch(token):
        token = token.replace(".", "")
    if "." in token:
        yield from (f"{number[:_MAX_TERM_CHARACTERS]} " for number in _DECIMAL.findall(token))
    for dashes, name, suffix in _IDENTIFIER.findall(token):
        if dashes or suffix:  # --force, C++. Options of one letter differ by case.
            yield f"{dashes}{name if len(name) == 1 and dashes else name[:_MAX_TERM_CHARACTERS].lower()}{suffix} "
        parts = _PART_BOUNDARY.split(name)
        if len(parts) > 1:
            yield _analyze_word("".join(parts))
        yield from map(_analyze_word, filter(None, parts))


def _analyze_word(word: str) -> str:
    """Return the term for `word` followed by a space, or "" for a stop word."""
    folded = word.casefold()[:_MAX_TERM_CHARACTERS]
    if folded in STOP_WORDS:
        return f"{word} " if len(word) > 1 and word.isupper() else ""  # IT and WHO are acronyms.
    if not folded.isascii():
        folded = folded.translate(_LETTERS_WITHOUT_DECOMPOSITION)
    # Porter's algorithm would take the "s" off "OS" and "DNS".
    return (_stem_word(folded) if len(folded) > 2 and _VOWEL.search(folded) else folded) + " "
