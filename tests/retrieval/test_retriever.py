import math
import pickle

import pytest

from fastqa_allennlp import Document, FastQAError
from fastqa_allennlp.documents.reading import parse_document
from fastqa_allennlp.retrieval.retriever import Window, prepare_passage, retrieve_windows

PASSAGE, QUESTION = "The mill opened in 1902.", "When did the mill open?"
PARAGRAPHS = [
    f"The {bird} fly south over the hills in autumn. " * 12 + "They return." for bird in ("geese", "swans")
] * 3


def retrieve(question, passages, count=10):
    return retrieve_windows(question, passages, count, 2400)


def test_short_text_is_one_window_and_blank_text_is_none():
    text = "\n\n".join(PARAGRAPHS[:3])
    assert (
        retrieve(QUESTION, [text])
        == retrieve(QUESTION, [prepare_passage(text, 2400)])
        == [Window(0, text, 0, len(text), 0.0, "")]
    )
    assert (
        retrieve(QUESTION, [])
        == retrieve(QUESTION, [""])
        == retrieve(QUESTION, [" \n"])
        == retrieve(QUESTION, [" " * 5000, ""])
        == []
    )
    assert retrieve(QUESTION, ["", " \n", PASSAGE]) == [Window(2, PASSAGE, 0, len(PASSAGE), is_pinned=True)]


def test_scores_are_bm25():
    first, second, third = retrieve("red mills", ["Geese.", "A mill, a red mill.", "Red sky tonight, geese."])
    red, mill, average = math.log(1 + 1.5 / 2.5), math.log(1 + 2.5 / 1.5), 8 / 3

    def saturate_frequency(frequency, length):
        return frequency * 2.2 / (frequency + 1.2 * (0.25 + 0.75 * length / average))

    assert (first.passage_index, first.bm25_score) == (
        1,
        pytest.approx(red * saturate_frequency(1, 3) + mill * saturate_frequency(2, 3)),
    )
    assert (second.passage_index, second.bm25_score) == (2, pytest.approx(red * saturate_frequency(1, 4)))
    assert (third.passage_index, third.bm25_score) == (0, 0)


def test_ties_go_to_the_earlier_and_other_windows_fill_the_list_in_order():
    assert [window.passage_index for window in retrieve("swans", PARAGRAPHS + ["Geese."] * 20, 5)] == [1, 3, 5, 0, 2]


def test_list_joined_text_and_prepared_passages_give_the_same_windows():
    paragraphs = [*PARAGRAPHS, "The mill opened in 1902, they say. " * 80, *PARAGRAPHS * 3]
    joined, prepared = "\n\n".join(paragraphs), [prepare_passage(text, 2400) for text in paragraphs]
    forms = (
        paragraphs,
        [joined],
        [Document(joined)],
        [pickle.loads(pickle.dumps(prepare_passage(joined, 2400)))],
        prepared,
    )
    for question in (QUESTION, "Where do swans fly?"):
        expected, *others = (
            [(window.text, window.bm25_score) for window in retrieve(question, form)] for form in forms
        )
        assert others == [expected] * 4
        assert retrieve(question, [*prepared[:7], *paragraphs[7:]]) == retrieve(question, paragraphs)


@pytest.mark.parametrize(
    "word",
    [
        *("Officials", "OFFICIAL", "o\ufb03cial", "offi\xadcial", "of\u200bficial", "“official”", "official™"),
        *("offi-\ncial", "offi-\r\n  cial", "offi\xad\ncial", "o\ufb03-\ncial", "semi-\nofficial", "offi\u0301cial"),
        *("ｏｆｆｉｃｉａｌ", "official\ud800"),
    ],
)
def test_spelling_variants_match(word):
    best = retrieve("Who is the official?", ["Geese fly south.", f"Ann is the {word} here."])[0]
    assert best.passage_index == 1 and best.bm25_score > 0


def test_titles_and_headings_count():
    text = "Mill\n\nIt opened in 1902.\n\nBakery\n\n" + "\n\n".join([*PARAGRAPHS, "It opened in 1955. " * 30])
    document = Document(text, sections=[(0, ("Mill",)), (text.index("Bakery"), ("Bakery",))])
    assert all(window.context == "Bakery" and window.bm25_score > 0 for window in retrieve("bakery", [document], 4))
    assert retrieve("school", [PASSAGE, Document(PASSAGE, title="The school")])[0].passage_index == 1


def test_short_document_is_split_only_in_a_list():
    document = Document("Mill\n\n1902\n\nBakery\n\n1955", sections=[(0, ("Mill",)), (12, ("Bakery",))])
    assert [window.text for window in retrieve("bakery", [document])] == [document.text]
    assert [window.text for window in retrieve("bakery", [document, ""])] == ["Bakery\n\n1955", "Mill\n\n1902"]


def test_prepare_takes_one_text():
    with pytest.raises(FastQAError, match="one string"):
        prepare_passage([PASSAGE], 2400)


def test_every_passage_of_a_short_list_is_retrieved():
    passages = ["The mill is open. " * 200] * 8 + ["Grinding began in 1902."] * 12
    windows = retrieve(QUESTION, passages, 20)
    assert {window.passage_index for window in windows} == set(range(20))
    assert {window.passage_index for window in retrieve(QUESTION, [*passages, "Geese."], 20)} <= set(range(8))


def test_file_name_ranks_documents_that_do_not_name_themselves():
    documents = [
        Document("The notice period is 30 days.", f"/home/{name} contract.txt") for name in ("Brannock", "Tessaly")
    ]
    top_window = retrieve("What is the notice period in the Tessaly contract?", documents)[0]
    assert (top_window.passage_index, top_window.context) == (1, "Tessaly contract")


def test_acronym_that_spells_a_stop_word_ranks_its_passage_first():
    passages = [f"The head of {name} is Ann. It is a large department." for name in ("Sales", "Legal", "IT")]
    assert retrieve("Who is the head of IT?", passages)[0].passage_index == 2


def test_each_definition_keeps_its_term():
    settings = {"shared_buffers": "128MB", "work_mem": "4MB", "maintenance_work_mem": "64MB", "temp_buffers": "8MB"}
    items = "".join(f"<dt>{name}</dt><dd>Sets a limit. The default is {size}.</dd>" for name, size in settings.items())
    document = parse_document(f"<h1>Memory</h1><dl>{items}</dl><p>See also disks.</p>".encode(), "settings.html")
    top_window = retrieve_windows("work_mem default", [document], 10, 100)[0]
    assert " ".join(top_window.text.split()) == "work_mem Sets a limit. The default is 4MB."
    assert top_window.context.endswith("Memory\nwork_mem")
