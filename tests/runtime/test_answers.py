"""The shipped model on each kind of fault that users have reported: the reported case, and others like it."""

import pytest

from fastqa_allennlp import Reader, read_examples
from fastqa_allennlp.inference.result import NO_ANSWER_THRESHOLD
from fastqa_allennlp.scoring import score

PASSAGE, QUESTION = "The mill opened in 1902.", "When did the mill open?"
TOWNS = [
    ("town", "founded", "population"),
    ("Ashby", "1821", "4200"),
    ("Dunmore", "1790", "9100"),
    ("Elkton", "1866", "1500"),
]
UNIVERSITY = "The college was founded in 1850. The {} was founded in 1902."
FAQ = (
    "5.1 Which encoding do files use?\n\nAll files are stored as UTF-8.\n\n\n"
    "5.2 Where are backups kept?\n\nThey are kept in the basement safe.\n\n\n"
    "5.3 Who can restore them?\n\nOnly the archivist."
)


@pytest.fixture(scope="module")
def reader():
    return Reader.load()


@pytest.mark.parametrize(
    ("question", "passage"),
    [
        ("When did the mill close?", PASSAGE),
        ("When was the bridge demolished?", "The bridge was painted in 1974."),
        ("When did the bakery open?", PASSAGE),
        ("How much does the lamp weigh?", "The chair weighs 4 kg."),
        ("What was the revenue in 2019?", "In 2021 the company's revenue was $4.2 million."),
        (QUESTION, "xq zzkt 1847 wplm"),
        (QUESTION, "Фабрика была закрыта в 1847 году."),
        (QUESTION, "今天天气很好。"),
        ("Who painted the ceiling?", PASSAGE),
        ("How much does part KT-4527 weigh?", "Part KT-4526 weighs 334 grams."),
    ],
)
def test_unanswerable_question_scores_below_the_threshold(reader, question, passage):
    answers = reader.answer(question, passage, top_k=3)
    assert all(answer.score < NO_ANSWER_THRESHOLD and answer.text != "。" for answer in answers)


@pytest.mark.parametrize(
    ("question", "passage", "expected"),
    [
        ("What was the change in sales?", "The change in sales was -4.2% over the year.", "-4.2%"),
        ("What is the balance?", "The balance is -$310 this month.", "-$310"),
        ("At what temperature are samples stored?", "Samples are stored at −80 °C until use.", "−80 °C"),
        ("How many guests fit?", "The room fits 10-20 guests.", "10-20"),
        (
            "Which file holds the settings?",
            "The settings are held in settings.yaml, next to the program.",
            "settings.yaml",
        ),
        (
            "Where is the guide?",
            "The guide is at https://example.org/docs/v2?page=1.",
            "https://example.org/docs/v2?page=1",
        ),
        ("What is the email address?", "Write to jane.doe@example.org.", "jane.doe@example.org"),
        ("Where are logs written?", "Logs are written to /var/log/mill/out.log.", "/var/log/mill/out.log"),
        ("Which version fixed it?", "It was fixed in version 2.14.1.", "2.14.1"),
        ("What time does the train leave?", "The train leaves at 09:45.", "09:45"),
        ("Which flag skips the tests?", "Pass --skip-tests to skip the tests.", "--skip-tests"),
        ("When was the university founded?", UNIVERSITY.format("uni\xadversity"), "1902"),
        ("When was the university founded?", UNIVERSITY.format("uni\u200bversity"), "1902"),
        ("When was the university founded?", UNIVERSITY.format("uni-\nversity"), "1902"),
        ("When was the office founded?", UNIVERSITY.format("o\ufb03ce"), "1902"),
        ("Who pays for shipping?", "THE SELLER PAYS FOR INSURANCE AND THE BUYER PAYS FOR SHIPPING.", "THE BUYER"),
        ("How much does part KT4526 weigh?", "Part KT-4526 weighs 334 grams.", "334 grams"),
        ("How much does part KT-4526 weigh?", "Part KT4526 weighs 334 grams.", "334 grams"),
        ("How thick is the shim?", "The shim is .05 mm thick.", ".05 mm"),
        ("What is the net income?", "Net income: ($1,250)", "($1,250)"),
        ("What is the balance?", "Balance: 1,250.00-", "1,250.00-"),
        ("How wide is the shelf?", 'The shelf is 18" wide and holds ten books.', '18"'),
        ("What is the invoice number?", "Invoice INV/2023/03/0008", "INV/2023/03/0008"),
        ("Who founded the festival?", "The festival was founded by &quot;Zoë Müller&quot; in 1998.", "Zoë Müller"),
        ("What is the fee?", "The fee is <em>€45</em> a year.", "€45"),
        ("What is the total?", "Subtotal: $180.00\nTax: $14.40\nTotal: $194.40", "$194.40"),
        *(
            ("What is the population of Dunmore?", "\n".join(layout.format(*row) for row in TOWNS), "9100")
            for layout in ("{},{},{}", "| {} | {} | {} |", "{}\t{}\t{}", "{:<10}{:<10}{}")
        ),
        (
            "What does the kit contain?",
            "The kit contains:\n• two brackets\n• eight screws\n• one hex key\nAssembly takes ten minutes.",
            "two brackets\n• eight screws\n• one hex key",
        ),
        (
            "When is the meeting?",
            "[09:02] alpha: can we move the meeting?\n[09:03] bravo: sure, thursday at 3pm",
            "thursday at 3pm",
        ),
    ],
)
def test_everyday_text(reader, question, passage, expected):
    [answer] = reader.answer(question, passage, min_score=NO_ANSWER_THRESHOLD)
    assert answer.text == passage[answer.start : answer.end] == expected


@pytest.mark.parametrize(
    ("question", "expected"), [("Which encoding do files use?", "UTF-8"), ("Where are backups kept?", "basement safe")]
)
def test_a_heading_that_repeats_the_question_is_answered_from_under_it(reader, question, expected):
    answers = reader.answer(question, FAQ, top_k=10)
    assert answers[0].text.endswith(expected) and not any("\n\n" in answer.text for answer in answers)


@pytest.mark.parametrize("fast", [False, True])
def test_answers_do_not_overlap_and_scores_sum_to_at_most_1(fast):
    answers = Reader.load(fast=fast).answer("What is my name?", "My name is Clara and I live in Berkeley.", top_k=10)
    offsets = [offset for answer in answers for offset in range(answer.start, answer.end)]
    assert answers[0].text == "Clara" and len(offsets) == len(set(offsets))
    assert sum(answer.score for answer in answers) <= 1


def test_a_list_of_paragraphs_answers_as_their_joined_text_does(reader):
    years = {"mill": "1902", "school": "1874", "harbour": "1931", "library": "1958", "station": "1866", "inn": "1790"}
    paragraphs = [
        f"The {name} opened in {year}." + " Geese fly south in the autumn." * 14 for name, year in years.items()
    ]
    for index, (name, year) in enumerate(years.items()):
        [listed], [joined] = (
            reader.answer(f"When did the {name} open?", text) for text in (paragraphs, "\n\n".join(paragraphs))
        )
        # Every passage of a short list is read, so a few more windows compete than in the joined text.
        assert (listed.text, listed.passage_index, listed.score) == (year, index, pytest.approx(joined.score, abs=0.1))


@pytest.mark.parametrize(("fast", "min_f1"), [(False, 88), (True, 85)])
def test_accuracy_on_the_fixtures(fixtures, fast, min_f1):
    reader = Reader.load(fast=fast)
    examples = [row for name in ("train", "dev") for row in read_examples(fixtures / f"squad_{name}.json")]
    assert (
        score(examples, {row.id: reader.answer(row.question, row.passage)[0].text for row in examples})["f1"] > min_f1
    )
