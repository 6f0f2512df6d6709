import importlib
import shlex
import sys
from importlib.metadata import version
from pathlib import Path
from types import SimpleNamespace
from unittest.mock import ANY, Mock, call

import pytest

from fastqa_allennlp import Example, Index, Reader, extras, read_examples
from fastqa_allennlp.cli import main
from fastqa_allennlp.errors import FastQAError

QUESTION, MILL = "When did the mill open?", "The mill opened in 1902."
ROW = {"question": QUESTION, "passage": MILL, "answer": "1902"}


def test_importing_the_entry_module_does_nothing(capsys):
    importlib.import_module("fastqa_allennlp.__main__")
    assert capsys.readouterr() == ("", "")


def test_version_and_directory_commands(fastqa, fixtures):
    assert fastqa("--version") == (0, f"fastqa {version('fastqa-allennlp')}\n", "")
    assert fastqa("configs") == (0, f"{fixtures.parent.resolve() / 'training_config'}\n", "")
    assert (Path(fastqa("page")[1].strip()) / "index.html").is_file()


def test_configs_are_found_inside_installed_package(fastqa, tmp_path, monkeypatch):
    (inside := tmp_path / "package" / "training_config").mkdir(parents=True)
    monkeypatch.setattr("fastqa_allennlp.__file__", str(tmp_path / "package" / "__init__.py"))
    assert fastqa("configs")[1] == f"{inside.resolve()}\n"


@pytest.mark.parametrize("name", main.COMMAND_MODULES)
def test_help_shows_an_example_that_parses(fastqa, name):
    status, out, _ = fastqa(name, "--help")
    examples = out.partition("\nexample:\n")[2].splitlines()
    assert (status, bool(examples)) == (0, True)
    for example in examples:
        program, *words = shlex.split(example)
        assert f"fastqa {name}" in example
        assert program == "allennlp" or main._build_parser(words).parse_args(words).command.name == name


@pytest.mark.parametrize(
    ("arguments", "status", "message"),
    [
        ([], 2, "required: COMMAND"),
        (["page", "\x1b[2J\n"], 2, r"unrecognized arguments: \x1b[2J\n"),
        (["ask", "Q", "f", "--top-k", "101"], 2, "an integer from 1 to 100, got '101'"),
        (["ask", "Q", "f", "--min-score", "nan"], 2, "a number from 0 to 1, got 'nan'"),
        (["predict", "f", "--jobs", "0"], 2, "an integer of 1 or more"),
        (["teach", "f", "-o", "o", "--shard", "2/2"], 2, "I from 0 to N-1"),
        (["ask", "Q"], 2, "either files and directories, or --index"),
        (["ask", "Q", "f", "--index", "i"], 2, "either files and directories, or --index"),
        (["export", "a"], 2, "either ARCHIVE BUNDLE, or --checker"),
        (["export", "a", "b", "--checker", "c"], 2, "either ARCHIVE BUNDLE, or --checker"),
        (["extract", "f", "--field", "When?"], 2, "expected NAME=QUESTION"),
        (
            ["extract", "f", "--field", "a:money=How much?"],
            2,
            "TYPE must be one of text, date, amount, number, got 'money'",
        ),
        (["extract", "f", "--field", "a=When?", "--date-order", "dym"], 2, "invalid choice: 'dym'"),
        (["extract", ".", "--field", "a:date=When?", "--field", "a_value=Who?"], 1, "'a_value' is taken"),
        (["search", "Q"], 2, "either files and directories, or --index"),
        (["mcp"], 2, "required: --index"),
        (["export", "--checker", "a", "--reranker", "b", "-o", "c"], 2, "--checker or --reranker"),
        (["extract", ".", "--field", "File=Which?"], 1, "'File' is taken"),
        (["extract", ".", "--field", "a=Who?", "--field", "a score=Who?"], 1, "'a score' is taken"),
        (["extract", ".", "--field", "@a=Who?"], 1, "begin with a letter or digit"),
        (["extract", ".", "--field", "a=Who?", "-o", "out.csv"], 1, "found no document"),
        (["ask", " ", "f"], 1, "the question is empty"),
        (["ask", "?" * 2001, "f"], 1, "the limit is 2,000"),
        (["predict", "f", "--model", "absent"], 1, "there is no bundle file at absent"),
        (["predict", "f", "-o", "."], 1, "is a directory"),
        (["predict", "f", "-o", "absent/out"], 1, "does not exist"),
        (["evaluate", "absent"], 1, "cannot read absent: No such file"),
    ],
)
def test_error_is_reported_on_one_line(fastqa, arguments, status, message):
    actual_status, out, err = fastqa(*arguments)
    assert (actual_status, out, err.count("\n")) == (status, "", 1)
    assert message in err


@pytest.mark.parametrize(
    ("command", "module", "extra"),
    [
        ("export a b", "fastqa_allennlp.plugin.archives", "allennlp"),
        ("archive -o a", "fastqa_allennlp.plugin.archives", "allennlp"),
        ("teach a -o b", "fastqa_allennlp.training.distillation.labeling", "allennlp"),
        ("mix a -o b", "fastqa_allennlp.training.mix", "tune"),
        ("export --checker a -o b", "fastqa_allennlp.training.export.bundling", "tune"),
        ("tune rows.jsonl -o b", "fastqa_allennlp.training.finetuning", "tune"),
        ("serve --port 0 --fast", "uvicorn", "server"),
        ("mcp --index a", "fastqa_allennlp.server.mcp_server", "mcp"),
    ],
)
def test_missing_extra_error_has_install_command(fastqa, write_rows, monkeypatch, command, module, extra):
    write_rows([ROW])
    monkeypatch.setitem(sys.modules, module, None)
    status, _, err = fastqa(*command.split())
    assert (status, "pip install" in err, err.endswith(f' ".[{extra}]"\n')) == (1, True, True)


@pytest.mark.parametrize(("minor", "advice"), [(10, "run: pip install"), (14, "run: uv pip install")])
def test_allennlp_install_command_depends_on_python_version(monkeypatch, minor, advice):
    monkeypatch.setattr(extras, "sys", SimpleNamespace(version_info=(3, minor, 0), executable="python"))
    with pytest.raises(FastQAError, match=advice), extras.require_extra("allennlp"):
        raise ImportError


@pytest.mark.parametrize(
    ("command", "function", "expected"),
    [
        (
            "teach d -o f --shard 1/4",
            "training.distillation.labeling.generate_soft_labels",
            call("d", Path("f"), "deepset/roberta-base-squad2", "google/flan-t5-small", 10, 1, 4),
        ),
        ("mix a b -o f --seed 3", "training.mix.build_mix", call(["a", "b"], Path("f"), 3, 60_000, None, None, None)),
        ("export --reranker hub -o big", "training.export.bundling.add_reranker", call("hub", "big", None, [])),
        ("export --checker hub -o big --model m", "training.export.bundling.add_checker", call("hub", "big", "m")),
        (
            "tune rows.jsonl -o mine",
            "training.finetuning.tune_bundle",
            call([Example("question-1", QUESTION, MILL, ("1902",), ((19, 23),))], "mine", None),
        ),
        (
            "serve --fast --port 0 --max-body-bytes 9 --allow-host a --allow-host b",
            "server.app.serve",
            call(ANY, host="127.0.0.1", port=0, max_body_bytes=9, threads=None, index=None, allowed_hosts=["a", "b"]),
        ),
    ],
)
def test_options_are_passed_to_implementation(fastqa, write_rows, monkeypatch, command, function, expected):
    write_rows([ROW])
    module, _, name = function.rpartition(".")
    work = Mock(return_value="report")
    monkeypatch.setitem(
        sys.modules, f"fastqa_allennlp.{module}", Mock(**{name: work}, TRAIN_FILE="train", HELD_OUT_FILE="dev")
    )
    assert fastqa(*command.split())[:2] == (0, "report\n" * (name == "tune_bundle"))
    assert work.mock_calls == [expected]


@pytest.mark.parametrize(
    "command", ["ask Q", "search Q", "extract --field a=Q", "predict", "evaluate", "serve --index"]
)
def test_every_answering_command_takes_fast(fastqa, write_rows, monkeypatch, command):
    monkeypatch.setattr(Reader, "load", load := Mock(side_effect=FastQAError("stop")))
    assert fastqa(*command.split(), write_rows([ROW]), "--fast")[2] == "fastqa: stop\n"
    assert load.call_args.kwargs["fast"] is True


def test_bundle_round_trips_through_archive(fastqa, bundle, reader):
    assert fastqa("archive", bundle, "-o", "model.tar.gz")[0] == 0
    assert fastqa("export", "model.tar.gz", "again.fastqa")[0] == 0
    [answer] = Reader.load("again.fastqa").answer(QUESTION, MILL)
    assert (answer.text, answer.score) == ("1902", pytest.approx(reader.answer(QUESTION, MILL)[0].score, abs=0.02))


def test_mcp_serves_the_index(fastqa, fixtures, monkeypatch):
    monkeypatch.setitem(sys.modules, "fastqa_allennlp.server.mcp_server", server := Mock())
    assert fastqa("mcp", "--index", fixtures / "saved" / "index-v2", "--fast") == (0, "", "")
    assert list(map(type, server.serve_mcp.call_args.args)) == [Reader, Index]


def test_calibrate_refits_scores(fastqa, fixtures, bundle, reader, write_rows):
    examples = [*read_examples(fixtures / "squad_train.json"), *read_examples(fixtures / "squad_dev.json")]
    rows = [{"question": item.question, "passage": item.passage, "answer": item.answers[0]} for item in examples]
    rows += [{**row, "passage": other["passage"], "answer": ""} for row, other in zip(rows, rows[20:], strict=False)]
    assert fastqa("calibrate", write_rows(rows), "--model", bundle, "-o", "new.fastqa")[0] == 0
    [before], [after] = (model.answer(QUESTION, MILL) for model in (reader, Reader.load("new.fastqa")))
    assert after.text == before.text == "1902"
    assert 0.5 < after.score != before.score


def test_calibrate_reads_collection_questions(fastqa, fixtures, bundle, write_rows, monkeypatch):
    monkeypatch.setattr("fastqa_allennlp.training.calibration.calibrate_bundle", calibrate := Mock())
    row = {"question": QUESTION, "answers": ["1902"], "evidence": [MILL]}
    command = "calibrate", write_rows([ROW]), "--model", bundle, "-o", "new.fastqa", "--collection"
    assert fastqa(*command, write_rows([row], "valid.jsonl"), fixtures / "saved" / "index-v2")[0] == 0
    assert calibrate.call_args.kwargs["collection_questions"] == [(QUESTION, ANY, ("1902",), (MILL,))]
    _, _, err = fastqa(*command, write_rows([row, ROW], "invalid.jsonl"), fixtures / "saved" / "index-v2")
    assert err.startswith("fastqa: invalid.jsonl, line 2: `answers` is missing")
