"""`fastqa teach`, on tiny random transformers."""

import pytest
import torch
import transformers

from fastqa_allennlp.errors import InputError
from fastqa_allennlp.training.distillation.labeling import generate_soft_labels
from fastqa_allennlp.training.distillation.question_generator import QuestionGenerator
from fastqa_allennlp.training.distillation.soft_labels import ARTICLE_GLOB, load_article
from fastqa_allennlp.training.distillation.teacher import TransformerTeacher


@pytest.fixture(scope="module")
def models(fixtures, tmp_path_factory):
    directory = tmp_path_factory.mktemp("models")
    words = [line.split()[0] for line in (fixtures / "vectors.txt").read_text(encoding="utf-8").splitlines()]
    (directory / "vocab.txt").write_text(
        "\n".join(["[PAD]", "[UNK]", "[CLS]", "[SEP]", "[MASK]", *words]), encoding="utf-8"
    )
    tokenizer = transformers.BertTokenizerFast(
        directory / "vocab.txt", model_input_names=["input_ids", "attention_mask"]
    )
    torch.manual_seed(0)
    sizes = {"vocab_size": len(tokenizer), "hidden_size": 8, "num_hidden_layers": 1, "num_attention_heads": 1}
    teacher = transformers.BertForQuestionAnswering(transformers.BertConfig(intermediate_size=8, **sizes))
    generator = transformers.T5ForConditionalGeneration(
        transformers.T5Config(d_ff=8, decoder_start_token_id=0, **sizes)
    )
    for name, model in (("teacher", teacher), ("generator", generator)):
        model.save_pretrained(directory / name)
        tokenizer.save_pretrained(directory / name)
    return str(directory / "teacher"), str(directory / "generator")


def test_teacher_spans_align_with_passage_tokens(models):
    pairs = [("When did the mill open?", " mill  opened"), ("Why?", "mill " * 500), ("Why?", "the mill opened in 1902")]
    short, too_long, _ = TransformerTeacher(models[0], torch.device("cpu")).predict(pairs)
    assert sorted(span[:2] for span in short.spans) == [(1, 5), (1, 13), (7, 13)]
    assert sum(span[2] for span in short.spans) == pytest.approx(1, abs=0.01)
    assert too_long == ([], False)


def test_teach_keeps_gold_resumes_and_rejects_changed_settings(models, fixtures, tmp_path, monkeypatch):
    generate = QuestionGenerator.generate
    # A random generator seldom ends on a question mark, so one question is added to its output.
    monkeypatch.setattr(
        QuestionGenerator, "generate", lambda *arguments: [[*row, "the mill ?"] for row in generate(*arguments)]
    )
    data = str(fixtures / "squad_train.json")
    generate_soft_labels(data, tmp_path, *models, 2, shard_index=0, shard_count=2)
    first = {path: path.stat().st_mtime_ns for path in tmp_path.glob(ARTICLE_GLOB)}
    generate_soft_labels(data, tmp_path, *models, 2)
    paths = list(tmp_path.glob(ARTICLE_GLOB))
    assert 0 < len(first) < len(paths) and all(path.stat().st_mtime_ns == mtime for path, mtime in first.items())
    questions = [row for path in paths for paragraph in load_article(path) for row in paragraph["questions"]]
    assert sum(bool(row["gold"]) for row in questions) == 48
    assert any(not row["gold"] and row["teacher"] for row in questions)
    with pytest.raises(InputError, match="other data or settings"):
        generate_soft_labels(data, tmp_path, *models, 3)
    corrected = tmp_path / "corrected.json"
    corrected.write_text((fixtures / "squad_train.json").read_text(encoding="utf-8").replace("1902", "1903"), "utf-8")
    with pytest.raises(InputError, match="other data or settings"):
        generate_soft_labels(str(corrected), tmp_path, *models, 2)
