import pytest

from fastqa_allennlp.inference.question_types import (
    QuestionType,
    TermType,
    asks_for_name,
    classify_question,
    get_term_type,
)

QUESTIONS = {
    QuestionType.FACTOID: [
        "When did the mill open?",
        "How many columns can a table have?",
        "how long is the trail",
        "In which year was it built?",
        "Can you tell me who founded it?",
        "If the pump fails, what is the backup?",
    ],
    QuestionType.BLOCK: [
        "How do I rename a column?",
        "HOW TO RESET THE ROUTER",
        "In the editor, how can we undo a change?",
        "Is autovacuum on by default?",
        "Can I choose which port it uses?",
        "Doesn’t it stop when idle?",
        "If I delete a draft, can I get it back?",
        "I need to export my contacts",
        "What's the best way to back up?",
        "Do you know if tips are taxed?",
    ],
    QuestionType.KEYWORDS: ["work_mem default", "reset password", "showtimes", "whatsapp backup"],
    QuestionType.OPEN: [
        "Why does the fan run?",
        "What happens when the disk is full?",
        "Is the limit 5 or 10?",
        "Will Smith won which award?",
        "the wind blows across the desert between the months of",
    ],
}


@pytest.mark.parametrize(("expected", "question"), [(kind, row) for kind, rows in QUESTIONS.items() for row in rows])
def test_classify_question(expected, question):
    assert classify_question(question) is expected


def test_asks_for_name():
    assert all(map(asks_for_name, ["Which command saves it?", "What config option hides it?", "What is it called?"]))
    assert not any(map(asks_for_name, ["Who is my buddy?", "What is the default?", "When was the option added?"]))


@pytest.mark.parametrize(
    ("question", "expected"),
    [
        ("Which command line flag attaches a file?", TermType.OPTION),
        ("What's the setting for the timeout?", TermType.OPTION),
        ("What do I pass to keep partial files?", TermType.UNSPECIFIED),
        ("What controls the number of retries?", TermType.UNSPECIFIED),
        ("Which subcommand prints the records?", TermType.COMMAND),
        ("Which template filter rounds a number?", TermType.FUNCTION),
        ("What is the default of the option?", None),
        ("What does the option do?", None),
        ("Which option value disables it?", None),
        ("What should I switch to?", None),
    ],
)
def test_get_term_type(question, expected):
    assert get_term_type(question) is expected
