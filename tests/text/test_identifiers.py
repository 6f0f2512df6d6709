import pytest

from fastqa_allennlp.text.identifiers import has_conflicting_identifier, respell_identifiers


def test_identifier_is_rewritten_as_in_the_text():
    assert respell_identifiers("Is kt4526 like AB-12?", ["KT-4526", "AB12, AB-12"]) == "Is KT-4526 like AB-12?"


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("KT-4526", True),
        ("KT-4526 and KT4527", False),
        ("KT-4526 and 4527", False),
        ("XY-4526", False),
        ("KT-45", False),
    ],
)
def test_only_a_similar_identifier_conflicts(text, expected):
    assert has_conflicting_identifier("What is KT-4527?", text) is expected
