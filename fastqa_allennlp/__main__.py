"""`python -m fastqa_allennlp` is the `fastqa` command."""

if __name__ == "__main__":
    from fastqa_allennlp.cli.main import main

    raise SystemExit(main())
