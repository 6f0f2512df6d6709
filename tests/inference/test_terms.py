import pytest

from fastqa_allennlp import Answer, Document, Index, read_document
from fastqa_allennlp.inference.question_types import TermType
from fastqa_allennlp.inference.terms import find_mistyped_words, find_terms, is_term_better
from fastqa_allennlp.retrieval.chunking import split_into_windows

FILLER = "<p>" + "Geese fly south in the autumn. " * 90 + "</p>"
MANUAL_PAGE = f"""<title>PACK(1)</title><h2>NAME</h2><p>pack - bundle files</p>{FILLER}<h2>OPTIONS</h2><dl>
<dt>-q</dt><dd>Print nothing.</dd>
<dt>-k</dt><dt>--keep</dt><dd>Packer leaves the input files in place, as with --copy.</dd></dl>"""


def find_heading_term(heading, term_type, title="", question="Which is it?", other_heading="other_term"):
    document = Document("Text.\n\nMore.", "notes.txt", title, [(0, (heading,)), (7, (other_heading,))])
    return find_terms(question, list(split_into_windows(document)), term_type)[0]


@pytest.mark.parametrize(
    ("heading", "expected"),
    [
        ("--leak-check=<no|yes> [default: no]", "--leak-check"),
        ("-X LEVEL, --recompress LEVEL", "-X LEVEL, --recompress"),
        ("3.271. quit", "quit"),
        ("max_size (CACHE_MAXSIZE)", "max_size (CACHE_MAXSIZE)"),
        ("core.editor", "core.editor"),
        ("KeepAlive Directive", "KeepAlive"),
        ("path(route, view)", "path"),
        ("Options", None),
        ("2. Getting started", None),
        ("how it works", None),
        ("FAQs", None),
        ("iPhone care", None),
        ("cloud.gov", None),
    ],
)
def test_option_is_read_from_the_nearest_heading(heading, expected):
    assert find_heading_term(heading, TermType.OPTION) == expected


def test_command_is_read_from_the_title_unless_the_question_names_it():
    assert find_heading_term("-l", TermType.COMMAND, "LS(1)") == "ls"
    assert find_heading_term("add", TermType.COMMAND, "pack - bundle files") == "pack"
    assert find_heading_term("add", TermType.COMMAND, "pack - bundle files", "Which pack command adds?") == "add"
    assert find_heading_term("-l", TermType.FUNCTION, "LS(1)") is None
    assert find_heading_term("KeepAlive", TermType.OPTION, question="Which option replaces KeepAlive?") is None


def test_ordinary_heading_is_not_a_term():
    assert find_heading_term("iPhone", TermType.OPTION, other_heading="Android") is None
    assert find_heading_term("setup", TermType.UNSPECIFIED) is None
    assert find_heading_term("GitHub", TermType.PROGRAM) is None
    assert find_heading_term("--force", TermType.UNSPECIFIED, other_heading="Examples") == "--force"


@pytest.mark.parametrize(
    ("span", "score", "expected"),
    [
        ("Packer", 0.9, True),
        ("--copy", 0.39, True),
        ("--copy", 0.4, False),
        ("pack remove", 0.4, False),
        ("pack-add", 0.7, True),
        ("pack-add", 0.9, False),
    ],
)
def test_is_term_better(span, score, expected):
    assert is_term_better(Answer("pack-add", 0, 8, 0.8), [Answer(span, 0, len(span), score)]) is expected


def test_only_code_answers_a_question_about_options_if_the_text_has_some():
    text = "Pass --force or set max_size."
    assert [text[start:end] for start, end in find_mistyped_words("Which flag forces it?", text)] == [
        "Pass",
        "or",
        "set",
    ]
    assert find_mistyped_words("Which option saves it?", "Click Keep Changes.") == []
    assert find_mistyped_words("What does the flag do?", text) == []


@pytest.mark.parametrize("use_index", [False, True])
@pytest.mark.parametrize(
    ("question", "span", "expected"),
    [
        ("Which option leaves the input files in place?", "Packer", "-k\n--keep"),
        ("What controls whether input files stay in place?", "Packer", "-k\n--keep"),
        ("Which command leaves the input files in place?", "Packer", "pack"),
        ("Which option leaves the input files in place?", "copy", "--copy"),
        ("Who leaves the input files in place?", "Packer", "Packer"),
    ],
)
def test_defined_term_answers_unless_a_confident_span_is_code(
    build_pipeline, tmp_path, use_index, question, span, expected
):
    (path := tmp_path / "pack.html").write_text(MANUAL_PAGE)
    document = read_document(path)
    source = Index.build(path, tmp_path / "index", jobs=1) if use_index else document

    [answer] = build_pipeline({span: 0.9}, {span: 3}, relevant="in place").answer(question, source)
    assert (answer.kind, answer.text, document.text[answer.start : answer.end]) == ("span", expected, expected)
    assert answer.score > 0.4 and document.text.startswith(answer.sentence, answer.sentence_start)
    assert expected == "pack" or answer.sentence.endswith("in place, as with --copy.")
