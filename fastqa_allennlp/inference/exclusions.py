"""Excluding text that cannot be the answer, such as a form's lines whose label names another field."""

import re

from fastqa_allennlp.retrieval.analyzer import analyze_query, analyze_text
from fastqa_allennlp.text.sentences import Range

_LINE = re.compile(r"[^\n]+")
_LABELLED_LINE = re.compile(r"^([^\W\d][^:\n\t]{0,40}):(?:[ \t]+([^\n]*))?$", re.MULTILINE)
_PLACEHOLDER = re.compile(r"[-–—_. ]+|n/a|\(?(?:left )?blank\)?", re.IGNORECASE)
_ASKS_FOR_TOTAL = re.compile(r"\b(?:total|due|payable)\b|\bhow much (?:is|was) the bill\b", re.IGNORECASE)
_TOTAL_TERMS = frozenset(
    analyze_text("total grand final amount due payable much price cost receipt invoice bill order")
)
_TOTAL = re.compile(r"\b(?:total|(?:amount|balance) (?:due|payable))\b", re.IGNORECASE)
_TAX = r"(?:gst|sst|vat|hst|tax)"
_ASKS_FOR_TAX = re.compile(rf"(?:how much|what) (?:is |was )?(?:the )?(?:total )?{_TAX}(?: amount)?\W*", re.IGNORECASE)
_TOTAL_WITH_TAX = re.compile(rf"^.*\btotal\b.{{0,12}}\b(?:incl\.?|including|inclusive of|with) ?{_TAX}.*", re.I | re.M)
_OTHER_AMOUNT = re.compile(
    rf"""\bsub[ -]?total | \bin\ (?:the\ )?total | \bexcl | \bbefore\ (?:{_TAX}|round|disc)
    | \btotal\ (?:includes|{_TAX}|qty|quantity|items?|savings?|discounts?|tendered)\b(?!\ ?\(?incl)
    | \b(?:{_TAX}|qty|items?|discount)\ total | ^\W*(?:cash|change|tendered|rounding\ adj)""",
    re.IGNORECASE | re.VERBOSE,
)
_NUMBERED_LINE = re.compile(r"^(\d{1,2}(?:\.\d{1,2})+\.?|\d{1,2}\.) [A-Z].*", re.MULTILINE)
_ASKS_FOR_ORDINAL = re.compile(
    r"\b(?:wh(?:en|ere|ich)|da(?:te|y)|section|chapter|clause|article|step|rule|item|rank|place|position|version"
    r"|release)\b|\bwhat number\b",
    re.IGNORECASE,
)
_PRICE = re.compile(r"\d[.,]\d\d\b")
_ONLY_AMOUNT = re.compile(r"\W*(?:[A-Za-z]{2,3})?[\W\d]*\d\W*")


def find_section_numbers(question: str, text: str, context: str) -> list[Range]:
    """Return the numbers of the headings and list items in `text`, unless `question` may ask for one.

    A number such as "2.5", with no final dot, is a value unless its line is a heading in `context`.
    """
    if "\n" not in text:
        return []
    lines = [line for line in _NUMBERED_LINE.finditer(text) if line[1].endswith(".") or line[0] in context]
    return [line.span(1) for line in lines] if lines and not _ASKS_FOR_ORDINAL.search(question) else []


def find_excluded_ranges(question: str, text: str) -> list[Range]:
    """Return the ranges of the normalised `text` in which no answer to `question` starts."""
    if "\n" not in text:
        return []
    if _ASKS_FOR_TAX.fullmatch(question):
        return [match.span() for match in _TOTAL_WITH_TAX.finditer(text) if len(_PRICE.findall(match[0])) == 1]
    if _ASKS_FOR_TOTAL.search(question) and analyze_query(question) <= _TOTAL_TERMS:
        excluded = _find_other_amounts(text)
        if excluded:
            return excluded
    return _find_siblings_of_blank_field(question, text) if ":" in text else []


def _find_other_amounts(text: str) -> list[Range]:
    """Return subtotals, taxes, counts and payments, provided that the text also has a plain total."""
    lines, excluded, has_total = list(_LINE.finditer(text)), [], False
    for line, next_line in zip(lines, [*lines[1:], None], strict=True):
        # A value may be alone on the line after its label.
        is_split = next_line and not _PRICE.search(line[0]) and _ONLY_AMOUNT.fullmatch(next_line[0])
        end = next_line.end() if next_line and is_split else line.end()
        other = _OTHER_AMOUNT.search(line[0])
        if other and len(_TOTAL.findall(line[0])) <= 1 and len(_PRICE.findall(line[0])) <= 1:
            excluded.append((line.start(), end))
        elif not other and _TOTAL.search(line[0]) and _PRICE.search(text, line.start(), end):
            has_total = True
    return excluded if has_total else []


def _find_siblings_of_blank_field(question: str, text: str) -> list[Range]:
    """If the field that `question` names is blank, return the filled fields that could be mistaken for it.

    A label with nothing after it may instead introduce the next lines. So unless it has a placeholder, it must be
    followed by another label, and only fields of its kind are returned: other dates, for "End date".
    """
    fields = list(_LABELLED_LINE.finditer(text))
    blank_fields = [field for field in fields if not field[2] or _PLACEHOLDER.fullmatch(field[2])]
    question_terms = analyze_query(question) if blank_fields else set()
    named = [field for field in fields if question_terms and question_terms <= set(analyze_text(field[1]))]
    if len(named) != 1 or (blank := named[0]) not in blank_fields:
        return []
    others = [field for field in fields if field is not blank]
    if blank[2]:
        return [field.span() for field in others if question_terms.isdisjoint(analyze_text(field[2] or ""))]
    terms, following = analyze_text(blank[1]), text[blank.end() :].lstrip("\n")
    if len(terms) < 2 or (following and not _LABELLED_LINE.match(following)):
        return []
    return [field.span() for field in others if analyze_text(field[1])[1:][-1:] == terms[-1:]]
