import json
import shutil
from pathlib import Path

import pytest

from fastqa_allennlp import read_examples
from fastqa_allennlp.errors import InputError
from fastqa_allennlp.plugin.dataset_readers.fastqa import FastQADatasetReader
from fastqa_allennlp.scoring import score

REQUEST = {"question": "When did the mill open?", "passage": "The mill opened in 1902."}
ABSTAINING = {"model__answer_layer__can_abstain": True, "dataset_reader__unanswerable": True}
SINGLE_READER = {"validation_dataset_reader": None, "trainer__num_epochs": 1}


def write_rows(path, *rows):
    path.write_text("".join(json.dumps(row) + "\n" for row in rows))
    return str(path)


def get_validation_metrics(metrics):
    return {name: value for name, value in metrics.items() if name.startswith("validation_")}


def repeat_data(epoch_count, batch_count):
    """Return overrides that train for `epoch_count` passes over the data, but validate and checkpoint only once."""
    return {"trainer__num_epochs": 1, "data_loader__batches_per_epoch": epoch_count * batch_count}


def test_model_overfits_and_its_archive_is_self_contained(train, load_predictor, fixtures, tmp_path):
    vectors, data_path = shutil.copy(fixtures / "vectors.txt", tmp_path), fixtures / "squad_train.json"
    overrides = {
        "validation_data_path": str(data_path),
        "model__pretrained_file": vectors,
        **repeat_data(30, batch_count=6),
    }
    assert train("smoke", tmp_path / "run", **overrides)["validation_exact_match"] == 100
    archive_path = shutil.move(tmp_path / "run" / "model.tar.gz", tmp_path / "moved.tar.gz")
    shutil.rmtree(tmp_path / "run")
    Path(vectors).unlink()

    predictor, examples = load_predictor(archive_path), list(read_examples(data_path))
    requests = [{"question": row.question, "context": row.passage, "spans_only": True} for row in examples]
    answers = [response["best_span_str"] for response in predictor.predict_batch_json(requests)]
    assert answers == [example.answers[0] for example in examples]
    assert "otter" not in data_path.read_text(encoding="utf-8")
    assert predictor._model.word_embeddings.lookup_vectors(["otter"]).all()


def test_model_learns_to_abstain(train, fixtures, tmp_path):
    data_path = str(fixtures / "formats" / "squad2.json")
    paths = {"train_data_path": data_path, "validation_data_path": data_path}
    metrics = train("smoke", tmp_path / "a", **paths, **ABSTAINING, **repeat_data(80, batch_count=1))
    assert metrics["validation_no_answer_f1"] == metrics["validation_has_answer_f1"] == 100
    with pytest.raises(InputError, match="cannot abstain"):
        train("smoke", tmp_path / "b", dataset_reader__unanswerable=True, **paths)


def test_validation_threshold_does_not_depend_on_gold_label(train, tmp_path):
    """A model that always abstains must score 0 on the answerable row of a flat file."""
    rows = [{**REQUEST, "answer": "The mill opened in 1902"}, {**REQUEST, "answer": ""}]
    paths = {
        "train_data_path": write_rows(tmp_path / "train.jsonl", rows[1]),
        "validation_data_path": write_rows(tmp_path / "dev.jsonl", *rows),
    }
    metrics = train("smoke", tmp_path / "run", **paths, **ABSTAINING, **repeat_data(30, batch_count=1))
    assert (metrics["validation_no_answer_f1"], metrics["validation_has_answer_f1"]) == (100, 0)


def test_config_with_only_dataset_reader_validates_on_every_question(train, load_predictor, fixtures, tmp_path):
    rows = [{**REQUEST, "answer": "1902"}, {**REQUEST, "answer": "absent from the passage"}, {**REQUEST, "answer": ""}]
    overrides = {
        "validation_data_path": write_rows(tmp_path / "dev.jsonl", *rows),
        "dataset_reader__max_passage_tokens": 4,
    }
    expected = train("smoke", tmp_path / "two", trainer__num_epochs=1, **overrides)
    metrics = train("smoke", tmp_path / "one", **SINGLE_READER, **overrides)
    assert "validation_no_answer_f1" in metrics
    assert get_validation_metrics(metrics) == get_validation_metrics(expected)

    # An archive's reader does not crop, not even the file that the model was trained on.
    reader = load_predictor(tmp_path / "one" / "model.tar.gz")._dataset_reader
    assert min(len(instance["words"]) for instance in reader.read(str(fixtures / "squad_train.json"))) > 4


def test_cropped_training_instances_are_validated_on_full_passages(train, load_predictor, fixtures, tmp_path):
    data_path = str(fixtures / "squad_train.json")
    metrics = train(
        "smoke", tmp_path, validation_data_path=data_path, dataset_reader__max_passage_tokens=20, **SINGLE_READER
    )
    pipeline, examples = load_predictor(tmp_path).pipeline, list(read_examples(data_path))
    predictions = {row.id: pipeline.answer(row.question, row.passage, spans_only=True)[0].text for row in examples}
    assert 0 < metrics["validation_f1"] == pytest.approx(score(examples, predictions)["f1"])


def test_unlabelled_validation_data_is_rejected_before_training(train, tmp_path):
    with pytest.raises(InputError, match=r"dev\.jsonl, line 1: validation data must have a gold answer"):
        train("smoke", tmp_path / "run", validation_data_path=write_rows(tmp_path / "dev.jsonl", REQUEST))


def test_forward_on_instance_scores_only_labelled_instances(predictor):
    model, reader = predictor._model, FastQADatasetReader()
    for _ in range(3):
        assert model.forward_on_instance(reader.text_to_instance(**REQUEST))["best_span_str"] == "1902"
    assert model.get_metrics(reset=True) == {}
    for span in (19, 23), (0, 8):
        model.forward_on_instance(reader.text_to_instance(**REQUEST, char_spans=[span]))
    assert model.get_metrics(reset=True) == {"exact_match": 50, "f1": 50}
    assert model.get_metrics(reset=True) == {}
