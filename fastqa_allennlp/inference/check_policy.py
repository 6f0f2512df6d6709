"""Which windows the checker reads. It costs several times as much as the reader, so it runs only where it matters."""

import math
from collections.abc import Callable

from fastqa_allennlp.inference.calibration import sigmoid
from fastqa_allennlp.inference.ranking import ScoredWindow
from fastqa_allennlp.inference.reranking import RankedWindow
from fastqa_allennlp.inference.span_checking import CheckerSettings

_CHECK_MARGIN = 2.0  # a window whose logit is this close to the best is checked too
_FORM_LINE_CHARACTERS = 60

CheckWindow = Callable[[ScoredWindow], ScoredWindow]


def should_check_single_window(window: ScoredWindow, settings: CheckerSettings) -> bool:
    """Return False only if the reader is confident and the text is long prose.

    A short text is cheap to check. On short lines, as in a form, the reader is often confidently wrong.
    Answerability is squared, because the checker corrects it more often than it corrects a span.
    """
    text = window.prediction.features.normalized.text
    is_prose = len(text) > max(settings.excerpt_characters, _FORM_LINE_CHARACTERS * text.count("\n"))
    return not is_prose or sigmoid(window.logit) ** 2 * window.best_span_probability <= settings.skip_threshold


def check_by_reader_logit(windows: list[ScoredWindow], check: CheckWindow, max_count: int) -> list[ScoredWindow]:
    """Check up to `max_count` of `windows`, while the reader's logit is near the best checked one."""
    results, best_logit = [], -math.inf
    for rank, window in enumerate(sorted(windows, key=lambda window: -window.logit)):
        if rank < max_count and (window.logit - best_logit) > -_CHECK_MARGIN:
            window = check(window)
            best_logit = max(best_logit, window.logit)
        else:
            _demote_unchecked_window(window, best_logit, window.logit - best_logit)
        results.append(window)
    return results


def check_by_relevance(
    pairs: list[tuple[RankedWindow, ScoredWindow]], check: CheckWindow, max_count: int
) -> list[ScoredWindow]:
    """Check up to `max_count` of the ranked windows, while their relevance is near the first one's."""
    results, best_logit = [], -math.inf
    for rank, (ranked, window) in enumerate(pairs):
        gap = ranked.logit - pairs[0][0].logit
        # A weak best answer widens the margin: the next window may then win with less relevance.
        margin = _CHECK_MARGIN + max(-best_logit, 0.0)
        if (rank == 0 or ranked.is_reranked) and rank < max_count and gap > -margin:
            window = check(window)
            best_logit = max(best_logit, window.logit)
        else:
            _demote_unchecked_window(window, best_logit, gap)
        results.append(window)
    return results


def _demote_unchecked_window(window: ScoredWindow, best_logit: float, gap: float) -> None:
    """Cap the window's logit, so that it cannot win because it escaped the check."""
    window.logit = min(window.logit, best_logit + min(gap, 0.0) - _CHECK_MARGIN)
