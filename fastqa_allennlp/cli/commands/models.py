"""Commands that train and convert models, and build their training data."""

import re
import tarfile
import zlib
from argparse import ArgumentTypeError, Namespace
from functools import partial
from itertools import islice
from pathlib import Path
from typing import TYPE_CHECKING

from fastqa_allennlp.cli.command import DATA, FORCE, MODEL, NON_NEGATIVE, UsageError, define_argument, define_command
from fastqa_allennlp.cli.commands.questions import read_input_rows
from fastqa_allennlp.cli.output import Output, OutputType, read_file_head
from fastqa_allennlp.data_formats import Example
from fastqa_allennlp.data_formats.collection_questions import read_collection_questions
from fastqa_allennlp.data_formats.reading import iter_valid_rows
from fastqa_allennlp.extras import require_extra
from fastqa_allennlp.runtime.bundle import DEFAULT_MODEL_PATH, FORMAT, Bundle
from fastqa_allennlp.scoring.totals import validate_examples

if TYPE_CHECKING:
    from fastqa_allennlp.training.collection_calibration import CollectionQuestion

_BUNDLE_OUTPUT = define_argument("-o --output", "BUNDLE", "the model to write", required=True)
_define_collection_argument = partial(define_argument, "--collection", ("QUESTIONS", "INDEX"), nargs=2, action="append")


@define_command("fastqa tune table.csv -o mine.fastqa", DATA, _BUNDLE_OUTPUT, FORCE, MODEL)
def run_tune(arguments: Namespace) -> None:
    """Fine-tune the model on your own questions and answers, such as a corrected table from `extract`."""
    output, examples = _read_training_data(arguments)
    with output.wrap_write_errors(), require_extra("tune"):
        from fastqa_allennlp.training.finetuning import tune_bundle

        print(tune_bundle(examples, arguments.output, arguments.model))


@define_command(
    "fastqa calibrate runs/mix/held-out.jsonl.gz --model both.fastqa -o calibrated.fastqa",
    *(DATA, _BUNDLE_OUTPUT, FORCE, MODEL),
    _define_collection_argument("also calibrate on these questions about an index; repeatable"),
)
def run_calibrate(arguments: Namespace) -> None:
    """Refit a model's score calibration on a few thousand questions that it was not trained on."""
    from fastqa_allennlp.training.calibration import calibrate_bundle

    output, examples = _read_training_data(arguments)
    questions = _read_collections(arguments, output)
    with output.wrap_write_errors():
        bundle, (_, examples) = Bundle.open(arguments.model), validate_examples(examples)
        calibrate_bundle(bundle, examples, collection_questions=questions).save(arguments.output)


@define_command(
    "fastqa export runs/fastqa/model.tar.gz reader.fastqa\n"
    "fastqa export --checker deepset/tinyroberta-squad2 -o big.fastqa\n"
    "fastqa export --reranker cross-encoder/ms-marco-MiniLM-L6-v2 --model big.fastqa -o reranked.fastqa",
    define_argument("archive", "ARCHIVE", "the model.tar.gz of a training run", nargs="?"),
    define_argument("bundle", "BUNDLE", "the file to write, unless -o names it", nargs="?"),
    define_argument("--checker", "HUB_MODEL", "a BERT- or RoBERTa-family QA model: a hub name, directory or .tar.gz"),
    define_argument("--reranker", "HUB_MODEL", "a BERT cross-encoder: a hub name or directory"),
    _define_collection_argument("fine-tune the reranker on these questions about an index; repeatable"),
    *(define_argument("-o --output", "BUNDLE", "the file to write"), FORCE),
    define_argument("--model", "BUNDLE", "the model that gains the checker or reranker (default: the shipped one)"),
)
def run_export(arguments: Namespace) -> None:
    """Build a bundle for the ONNX runtime, from an AllenNLP archive or with another checker or reranker."""
    path, base = arguments.output or arguments.bundle, arguments.model
    sources = list(filter(None, (arguments.archive, arguments.checker, arguments.reranker)))
    if not path or (arguments.output and arguments.bundle) or len(sources) != 1:
        raise UsageError("give either ARCHIVE BUNDLE, or --checker or --reranker with -o BUNDLE")
    if base and arguments.archive:
        raise UsageError("--model requires --checker or --reranker")
    if arguments.collection and not arguments.reranker:
        raise UsageError("--collection requires --reranker")
    [source] = sources
    inputs = [source, base or DEFAULT_MODEL_PATH, *(Path(source).iterdir() if Path(source).is_dir() else ())]
    is_archive = arguments.archive or (arguments.checker and source.endswith(".tar.gz"))
    output = Output(path, _BUNDLE, inputs, arguments.force)
    with output.wrap_write_errors(), require_extra("allennlp" if is_archive else "tune"):
        if arguments.archive:
            from fastqa_allennlp.plugin.archives import export_bundle

            export_bundle(source, path)
        elif is_archive:
            from fastqa_allennlp.plugin.archives import export_checker

            export_checker(source, path, base)
        elif arguments.checker:
            from fastqa_allennlp.training.export.bundling import add_checker

            add_checker(source, path, base)
        else:
            from fastqa_allennlp.training.export.bundling import add_reranker

            add_reranker(source, path, base, _read_collections(arguments, output))


@define_command(
    "fastqa archive -o model.tar.gz",
    define_argument("bundle", "BUNDLE", "the model to convert (default: the shipped one)", nargs="?"),
    *(define_argument("-o --output", "ARCHIVE", "the .tar.gz file to write", required=True), FORCE),
)
def run_archive(arguments: Namespace) -> None:
    """Convert a bundle to an archive, to predict, serve or fine-tune in AllenNLP."""
    output = Output(arguments.output, _ARCHIVE, [arguments.bundle or DEFAULT_MODEL_PATH], arguments.force)
    with output.wrap_write_errors(), require_extra("allennlp"):
        from fastqa_allennlp.plugin.archives import write_archive

        write_archive(arguments.bundle, arguments.output)


@define_command(
    "fastqa mix train-v1.1.json train-v2.0.json -o mix/",
    define_argument("data", "DATA", "a question file with answers", nargs="+"),
    *(define_argument("-o --output", "DIRECTORY", "the output directory", type=Path, required=True), FORCE),
    define_argument("--seed", "N", "the random seed", type=NON_NEGATIVE, default=0),
    define_argument("--generated", "N", "synthetic questions to add", type=NON_NEGATIVE, default=60_000),
    define_argument("--quotas", "FILE", "a JSON object that maps each kind of row to a count"),
    define_argument("--manual-questions", "FILE", "questions about the passages of --passages"),
    define_argument("--passages", "FILE", "the passages that --manual-questions refers to"),
)
def run_mix(arguments: Namespace) -> None:
    """Build the training mix from question files, their augmentations and synthetic documents."""
    with require_extra("tune"):
        from fastqa_allennlp.training.mix import HELD_OUT_FILE, TRAIN_FILE, build_mix

        paths = [arguments.output / name for name in (TRAIN_FILE, HELD_OUT_FILE)]
        mix_type = OutputType("part of an earlier mix", lambda _: all(path.is_file() for path in paths))
        extra_inputs = arguments.quotas, arguments.manual_questions, arguments.passages
        for path in paths:
            Output(str(path), mix_type, [*arguments.data, *extra_inputs], arguments.force)
        build_mix(arguments.data, arguments.output, arguments.seed, arguments.generated, *extra_inputs)


def _parse_shard(text: str) -> tuple[int, int]:
    if (parts := re.fullmatch(r"(\d+)/(\d+)", text)) and int(parts[1]) < int(parts[2]):
        return int(parts[1]), int(parts[2])
    raise ArgumentTypeError(f"expected I/N with I from 0 to N-1, such as 0/4, got {text!r}")


@define_command(
    "fastqa teach train-v1.1.json -o soft-labels/",
    define_argument("data", "DATA", "a question file with answers"),
    define_argument("-o --output", "DIRECTORY", "the directory for the soft labels", type=Path, required=True),
    define_argument("--teacher", "MODEL", "the model that labels questions", default="deepset/roberta-base-squad2"),
    define_argument("--writer", "MODEL", "the model that generates questions", default="google/flan-t5-small"),
    define_argument("--questions-per-sentence", "N", "0 labels only DATA's questions", type=NON_NEGATIVE, default=10),
    define_argument("--shard", "I/N", "process only shard I of N, counted from 0", type=_parse_shard, default="0/1"),
)
def run_teach(arguments: Namespace) -> None:
    """Label training data with a transformer, for distillation. An interrupted run resumes."""
    with require_extra("allennlp"):
        from fastqa_allennlp.training.distillation.labeling import generate_soft_labels

    models = arguments.teacher, arguments.writer
    generate_soft_labels(arguments.data, arguments.output, *models, arguments.questions_per_sentence, *arguments.shard)


def _read_training_data(arguments: Namespace) -> tuple[Output, list[Example]]:
    """Return the validated output bundle, and the examples of DATA."""
    output = Output(arguments.output, _BUNDLE, [arguments.data, arguments.model or DEFAULT_MODEL_PATH], arguments.force)
    return output, [row.example for row in iter_valid_rows(read_input_rows(arguments.data, output))]


def _read_collections(arguments: Namespace, output: Output) -> "list[CollectionQuestion]":
    """Return the questions of every --collection, each with its index."""
    from fastqa_allennlp.retrieval.index import Index
    from fastqa_allennlp.training.collection_calibration import CollectionQuestion

    questions = []
    for path, index_directory in arguments.collection or []:
        output.protect_input(path)
        index = Index.open(index_directory)
        questions += [CollectionQuestion(text, index, *labels) for text, *labels in read_collection_questions(path)]
    return questions


def _is_bundle(path: Path) -> bool:
    return path.suffix == ".fastqa" or f'"format":"{FORMAT}"'.encode() in read_file_head(path)


def _is_archive(path: Path) -> bool:
    try:
        with tarfile.open(path) as archive:
            return {"config.json", "weights.th"} <= {member.name for member in islice(archive, 100)}
    except (tarfile.TarError, EOFError, zlib.error):
        return False


_BUNDLE = OutputType("a model bundle", _is_bundle)
_ARCHIVE = OutputType("an AllenNLP archive", _is_archive)
