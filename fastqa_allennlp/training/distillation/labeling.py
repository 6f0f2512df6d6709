"""`fastqa teach`: generate questions for a training file, and label them with a teacher."""

import json
from pathlib import Path

import torch
from rich.progress import track

from fastqa_allennlp.data_formats import read_examples
from fastqa_allennlp.errors import InputError
from fastqa_allennlp.files import atomic_write
from fastqa_allennlp.nn.precision import has_usable_gpu
from fastqa_allennlp.text.matching import hash_word
from fastqa_allennlp.training.distillation.question_generator import QuestionGenerator, build_prompts
from fastqa_allennlp.training.distillation.soft_labels import (
    LabelledQuestion,
    Paragraph,
    get_article_path,
    group_by_article,
    save_article,
)
from fastqa_allennlp.training.distillation.teacher import TransformerTeacher


def generate_soft_labels(
    data_path: str,
    output_directory: Path,
    teacher_name: str,
    generator_name: str,
    questions_per_sentence: int,
    shard_index: int = 0,
    shard_count: int = 1,
) -> None:
    """Write soft labels for each article that `output_directory` lacks, so that an interrupted run resumes.

    Args:
        data_path: A question file with answers.
        output_directory: Receives one file per article, the question generator and settings.json.
        teacher_name: The Hugging Face question-answering model that labels the questions.
        generator_name: The Hugging Face sequence-to-sequence model to fine-tune as the question generator.
        questions_per_sentence: The number of questions to sample. With 0, only the gold questions are labelled.
        shard_index: The shard of articles to label. Start other shards after the generator has been trained.
        shard_count: The number of shards.
    """
    examples = list(read_examples(data_path))
    if not (articles := group_by_article(examples)):
        raise InputError(f"{data_path} has no question with an answer in its passage")
    fingerprint = hash_word(json.dumps(articles)).hex()
    settings = {"data": fingerprint, "teacher": teacher_name, "writer": generator_name}
    _save_settings(output_directory, {**settings, "questions": questions_per_sentence})
    tasks = [(get_article_path(output_directory, index), *article) for index, article in enumerate(articles.items())]
    pending = [task for task in tasks[shard_index::shard_count] if not task[0].exists()]
    if not pending:
        return

    device = torch.device("cuda" if has_usable_gpu() else "cpu")
    torch.manual_seed(shard_index)
    generator_directory = output_directory / "question_writer"
    if questions_per_sentence and not generator_directory.exists():
        QuestionGenerator(generator_name, device).fit(examples, generator_directory)
    generator = QuestionGenerator(generator_directory, device) if questions_per_sentence else None
    teacher = TransformerTeacher(teacher_name, device)
    group_size = 3 if device.type == "cuda" else 1
    for start in track(range(0, len(pending), group_size), "Labelling articles"):
        group = pending[start : start + group_size]
        paragraphs = [paragraph for _, _, article in group for paragraph in article]
        if generator:
            titles = [title for _, title, article in group for _ in article]
            _add_questions(paragraphs, titles, generator, questions_per_sentence)
        _label_questions(paragraphs, teacher)
        for path, _, article in group:
            save_article(path, article)


def _save_settings(directory: Path, settings: dict[str, str | int]) -> None:
    """Write settings.json, or raise if `directory` already has labels from other settings."""
    path = directory / "settings.json"
    if path.exists() and json.loads(path.read_bytes()) != settings:
        raise InputError(f"{directory} has labels from other data or settings (see {path}): choose a new directory")
    directory.mkdir(parents=True, exist_ok=True)
    with atomic_write(path) as temporary_path:
        temporary_path.write_text(json.dumps(settings))


def _add_questions(paragraphs: list[Paragraph], titles: list[str], generator: QuestionGenerator, count: int) -> None:
    prompts = [
        (paragraph, prompt)
        for paragraph, title in zip(paragraphs, titles, strict=True)
        for _, _, prompt in build_prompts(title, paragraph["passage"])
    ]
    generated = generator.generate([prompt for _, prompt in prompts], count)
    for (paragraph, _), questions in zip(prompts, generated, strict=True):
        paragraph["questions"] += [LabelledQuestion(question=question, gold=[], teacher=[]) for question in questions]


def _label_questions(paragraphs: list[Paragraph], teacher: TransformerTeacher) -> None:
    """Add the teacher's spans in place. A generated question is dropped if the teacher predicts no answer."""
    pairs = [(row["question"], paragraph["passage"]) for paragraph in paragraphs for row in paragraph["questions"]]
    predictions = iter(teacher.predict(pairs))
    for paragraph in paragraphs:
        paragraph["questions"] = [
            LabelledQuestion(question=row["question"], gold=row["gold"], teacher=prediction.spans)
            for row, prediction in zip(paragraph["questions"], predictions, strict=False)
            if row["gold"] or (prediction.is_answerable and prediction.spans)
        ]
