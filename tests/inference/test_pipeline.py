"""The pipeline's control flow, with stub networks."""

from itertools import pairwise

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from fastqa_allennlp import Document, FastQAError, Index, read_document
from fastqa_allennlp.inference.calibration import logit
from fastqa_allennlp.inference.request import Request

QUESTION = "When did the mill open?"
FILLER = "Geese fly south in the autumn. "
LONG_PASSAGE = FILLER * 10 + "The mill opened in 1902. " + "Ducks stay all year round. " * 10
STEPS = "To rename a column, run:\n\n    ALTER TABLE t RENAME a TO b;"
MANUAL = ["Columns have types. " * 5, FILLER * 25 + "\n\n" + STEPS, "A table has a name."]


def get_checked_excerpts(pipeline):
    return pipeline.checker_stage.checker.excerpts


def test_checker_reads_the_best_sentence_and_its_neighbours(build_pipeline):
    pipeline = build_pipeline({"1902": 0.5}, {"1902": 3}, excerpt_characters=90)
    assert pipeline.answer(QUESTION, LONG_PASSAGE)[0].text == "1902"
    assert get_checked_excerpts(pipeline) == [FILLER + "The mill opened in 1902. Ducks stay all year round. "]


@pytest.mark.parametrize(
    ("passage", "probability", "check_count"),
    [
        (LONG_PASSAGE, 0.9, 0),
        (LONG_PASSAGE, 0.5, 1),
        ("Opened in 1902.", 0.9, 1),
        ("Item: 4\n" * 40 + "In: 1902", 0.9, 1),
    ],
    ids=["confident", "uncertain", "short", "form"],
)
def test_checker_is_skipped_above_threshold_for_long_prose(build_pipeline, passage, probability, check_count):
    pipeline = build_pipeline({"1902": probability}, {"1902": 3})
    pipeline.answer(QUESTION, passage)
    assert len(get_checked_excerpts(pipeline)) == check_count


def test_checker_can_overrule_the_reader(build_pipeline):
    pipeline = build_pipeline({"1902": 0.4, "1955": 0.3}, {"1902": -2, "1955": 4})
    assert pipeline.answer(QUESTION, "Built in 1902 and opened in 1955.")[0].text == "1955"


def test_windows_that_cannot_win_are_not_checked(build_pipeline):
    pipeline = build_pipeline({"1902": 0.9}, {"1902": 3})
    assert pipeline.answer(QUESTION, ["Geese fly south.", "The mill opened in 1902."])[0].passage_index == 1
    assert get_checked_excerpts(pipeline) == ["The mill opened in 1902."]


def test_reranker_decides_between_windows_and_skips_a_lone_paragraph(build_pipeline):
    pipeline = build_pipeline({"1902": 0.7, "1955": 0.6}, {"1902": 1, "1955": 1}, relevant="flour")
    for method in pipeline.answer, pipeline.search, pipeline.prune:
        assert method(QUESTION, "The mill opened in 1902.")
    assert pipeline.reranker_stage.reranker.excerpts == []
    assert (
        pipeline.answer(QUESTION, ["The wind mill opened in 1902.", "The flour mill opened in 1955."])[0].text == "1955"
    )


def test_repeating_a_weak_answer_does_not_make_it_confident(build_pipeline):
    passages = [f"The mill number {number} opened in 1902." for number in range(10)]
    assert build_pipeline({"1902": 0.2}).answer(QUESTION, passages)[0].score <= 0.201
    assert build_pipeline({"1902": 0.9}).answer(QUESTION, passages)[0].score == pytest.approx(0.9, abs=0.01)


@pytest.mark.parametrize("relevant", [None, "RENAME"])
def test_how_to_question_gets_a_block_unless_spans_only(build_pipeline, relevant):
    pipeline = build_pipeline({"ALTER": 0.6}, relevant=relevant)
    [block] = pipeline.answer("How do I rename a column?", MANUAL)
    assert (block.kind, block.passage_index, block.text) == ("block", 1, MANUAL[1][block.start : block.end])
    assert block.text.endswith(STEPS) and len(block.text) <= 600
    assert pipeline.answer("How do I rename a column?", MANUAL, spans_only=True)[0].kind == "span"


@pytest.mark.parametrize(("probability", "kind"), [(0.95, "span"), (0.05, "block")])
def test_keywords_get_a_block_only_without_a_confident_span(build_pipeline, probability, kind):
    assert build_pipeline({"ALTER": probability}).answer("rename column", MANUAL)[0].kind == kind


@pytest.mark.parametrize(
    ("probability", "relevant", "kind"),
    [(0.9, "RENAME", "span"), (0.05, "RENAME", "block"), (0.001, "RENAME", "span"), (0.3, "absent", "span")],
    ids=["answered", "weak_span", "no_span", "irrelevant"],
)
def test_factoid_gets_a_block_only_with_a_weak_span_in_a_relevant_window(build_pipeline, probability, relevant, kind):
    pipeline, question = build_pipeline({"ALTER": probability}, relevant=relevant), "What statement renames a column?"
    pipeline.checker_stage.checker.logits["ALTER"] = logit(probability)
    assert pipeline.answer(question, MANUAL)[0].kind == kind
    assert pipeline.answer(question, MANUAL, spans_only=True)[0].kind == "span"


def test_copies_of_a_section_do_not_displace_other_windows(build_pipeline):
    passages = ["The mill is open. Open the mill."] * 25 + ["The mill opened in 1902, after many years of work."]
    assert build_pipeline({"1902": 0.9}, {"1902": 3}).answer(QUESTION, passages)[0].text == "1902"


@pytest.mark.parametrize("use_index", [False, True])
def test_heading_answers_only_a_question_that_asks_for_a_name(build_pipeline, tmp_path, use_index):
    path = tmp_path / "manual.md"
    path.write_text(f"# Tools\n\n## shelve\n\n{FILLER * 90}\n\n### Use\n\nIt sets changes aside for later.\n")
    document = read_document(path)
    source = Index.build(path, tmp_path / "index", jobs=1) if use_index else document
    pipeline = build_pipeline({"shelve": 0.9})
    [answer] = pipeline.answer("Which command sets changes aside?", source)
    assert (answer.text, answer.line, document.text[answer.start : answer.end]) == ("shelve", 3, "shelve")
    assert answer.score > 0.5


@pytest.mark.parametrize(("question", "expected"), [("How many columns?", "2000"), ("Which section is it?", "12")])
def test_section_number_answers_only_a_question_about_sections(build_pipeline, question, expected):
    text = FILLER * 90 + "\n\n12. Number Of Columns\n\nThe default is 2000."
    document = Document(text, sections=[(text.index("12."), ("12. Number Of Columns",))])
    assert build_pipeline({"12": 0.6, "2000": 0.3}).answer(question, document)[0].text == expected


def test_document_with_only_a_title_answers_nothing(build_pipeline):
    document, pipeline = Document("Buddy Handbook", title="Buddy Handbook"), build_pipeline({"Handbook": 0.9})
    assert pipeline.answer("Who is my buddy?", document, min_score=0.25) == []
    assert pipeline.answer("What is the title?", document, min_score=0.25)[0].text == "Handbook"


def test_search_ranks_excerpts_and_highlights_key_sentences(build_pipeline):
    excerpts = build_pipeline({}, relevant="RENAME").search("How do I rename a column?", MANUAL, top_k=2)
    assert len(excerpts) == 2 and excerpts[0].score > excerpts[1].score and excerpts[0].passage_index == 1
    assert MANUAL[1][slice(*excerpts[0].highlights[0])] == "To rename a column, run:"


def test_prune_keeps_the_relevant_sentences(build_pipeline):
    [excerpt] = build_pipeline({"1902": 0.9}, relevant="1902").prune(QUESTION, LONG_PASSAGE, max_characters=40)
    assert excerpt.text == "The mill opened in 1902."


@pytest.mark.parametrize("max_characters", [0, True, "9"])
def test_prune_rejects_an_invalid_budget(build_pipeline, max_characters):
    with pytest.raises(FastQAError, match="max_characters must be a positive integer, got"):
        build_pipeline({}).prune(QUESTION, "Text.", max_characters)


PARTS = [
    "The mill opened in 1902. ",
    FILLER,
    "\n",
    "\n\n",
    "a | b | c\n",
    "- mill\n",
    " ",
    "\xad",
    "&amp;",
    "x" * 700,
    "…",
]


@settings(suppress_health_check=[HealthCheck.function_scoped_fixture], max_examples=40)
@given(st.lists(st.lists(st.sampled_from(PARTS), max_size=60).map("".join), max_size=3), st.integers(1, 1500))
def test_blocks_and_excerpts_have_exact_offsets_and_bounded_lengths(build_pipeline, passages, budget):
    pipeline = build_pipeline({"mill": 0.01}, relevant="1902")
    result = pipeline.predict(Request("Is the mill open?", passages, top_k=5))
    ranked, pruned = pipeline.search(QUESTION, passages), pipeline.prune(QUESTION, passages, budget)
    for rows, max_length in (result.answers, 600), (ranked, 1200), (pruned, 1200):
        for row in rows:
            assert row.text == passages[row.passage_index][row.start : row.end] and 0 < len(row.text) <= max_length
    assert sum(answer.score for answer in result.answers) + result.no_answer <= 1 + 1e-9
    assert all(row.start <= start < end <= row.end for row in ranked for start, end in row.highlights)
    assert sum(len(excerpt.text) for excerpt in pruned) <= budget
    assert all((one.passage_index, one.end) <= (other.passage_index, other.start) for one, other in pairwise(pruned))
