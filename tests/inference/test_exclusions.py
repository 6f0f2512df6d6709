import pytest

from fastqa_allennlp.inference.exclusions import find_excluded_ranges

DATES = "Start date: 6 May\nEnd date:\nReview date: 7 July\nOwner: Ann"
RECEIPT = "Subtotal 9.00\nTotal qty\n3\nTotal incl. tax 9.90\nTax included in total 0.90\nCash 10.00"


@pytest.mark.parametrize(
    ("question", "text", "expected"),
    [
        ("What is the end date?", DATES, ["Start date: 6 May", "Review date: 7 July"]),
        ("What is the review date?", DATES, []),
        ("What is the end date?", "Start date: 6 May\nEnd date:\n7 July", []),
        ("Who is the seller?", "Seller:\nName: Ann\nPhone: 555", []),
        ("Who approved it?", "Approved by: ____\nFiled by: Ann", ["Filed by: Ann"]),
        ("What is the total?", RECEIPT, ["Subtotal 9.00", "Total qty\n3", "Tax included in total 0.90", "Cash 10.00"]),
        ("What is the total tax?", RECEIPT, ["Total incl. tax 9.90"]),
        ("What is the total?", "Subtotal 9.00\nCash 9.00", []),
    ],
)
def test_find_excluded_ranges(question, text, expected):
    assert [text[start:end] for start, end in find_excluded_ranges(question, text)] == expected


def test_excluded_line_is_never_the_answer(build_pipeline):
    pipeline = build_pipeline({"7": 0.9}, {"7": 5})
    assert pipeline.answer("What is the end date?", DATES, min_score=0.25) == []
    assert pipeline.answer("What is the review date?", DATES, min_score=0.25)[0].text == "7"
