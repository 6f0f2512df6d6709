# Each target installs what it needs, on the Python of .python-version. They need Python 3 and make; the tests also npm.

export UV_NATIVE_TLS ?= 1
# The tests start AllenNLP many times, and would recompile it each time.
unexport PYTHONDONTWRITEBYTECODE
# uv looks for interpreters on the PATH before it downloads one.
export PATH := $(PATH)$(subst $() :,:,$(foreach directory,$(wildcard $(HOME)/.pyenv/versions/3.1*/bin),:$(directory)))
UV := .tools/bin/uv
BIN := .venv/bin
STOCK := .venv-stock/bin
DIST := .tools/dist
JOBS ?= 2
export QUESTION ?= When did the mill open?
FILES ?= fixtures/documents/mill.pdf

# Installs the spaCy model $(1), unless it is present.
define install_spacy_model
	$(BIN)/python -c "import importlib.util as u; exit(not u.find_spec('$(1)'))" || \
	if command -v micromamba > /dev/null; then \
		micromamba create -y -q -p $(CURDIR)/.tools/$(1) --no-deps -c conda-forge spacy-model-$(1)=3.8.0 && \
		cp -r $$(find .tools/$(1) -mindepth 1 -maxdepth 4 -name '$(1)*' -prune) .venv/lib/python3.*/site-packages; \
	else VIRTUAL_ENV=$(CURDIR)/.venv PATH="$(CURDIR)/.tools/bin:$$PATH" $(BIN)/python -m spacy download $(1); fi
endef

.PHONY: ask setup train demo wheel test lint test-current test-stock test-base test-tools

$(UV):
	python3 -m venv .tools
	.tools/bin/pip install --quiet uv

# The base install, without torch.
ask: $(UV)
	@$(UV) sync --quiet --locked --inexact --no-dev
	@$(BIN)/fastqa ask "$$QUESTION" $(FILES)

setup: $(UV)
	$(UV) sync --quiet --locked --inexact --all-extras

# FastQA on SQuAD 1.1. ARGS goes to `allennlp train`, for example ARGS=--recover.
train: setup
	$(call install_spacy_model,en_core_web_lg)
	$(BIN)/allennlp train training_config/fastqa_quick.jsonnet -s runs/fastqa --include-package fastqa_allennlp $(ARGS)

demo: setup
	mkdir -p runs
	$(BIN)/fastqa archive -o runs/reader.tar.gz
	$(BIN)/allennlp predict runs/reader.tar.gz fixtures/questions.jsonl --include-package fastqa_allennlp 2> runs/demo.log \
		|| { cat runs/demo.log; exit 1; }

# The targets run concurrently, so that one's downloads and waits overlap with another's tests.
test:
	$(MAKE) --jobs 4 lint test-current test-stock test-base

lint: setup
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy

# test_installed.py needs the wheel, so test-stock runs it.
test-current: setup test-tools
	$(BIN)/pytest -q -n $(JOBS) --dist worksteal --durations 15 --ignore tests/test_installed.py

wheel: $(UV)
	rm -rf build $(DIST)
	$(UV) build --quiet --wheel --out-dir $(DIST)

# The wheel without torch, on the latest release of each library: AllenNLP holds some of them back in .venv.
test-base: wheel
	$(UV) venv --quiet --no-project --allow-existing .venv-base
	$(UV) pip install --quiet --no-config --upgrade --python .venv-base --reinstall-package fastqa-allennlp $(DIST)/*.whl hypothesis pytest
	.venv-base/bin/pytest -q -o pythonpath= tests/runtime/test_answers.py tests/runtime/test_privacy.py

# The wheel, installed beside AllenNLP as published: Python 3.10, torch 1.12 and none of our overrides.
test-stock: wheel
	$(UV) venv --quiet --no-config --no-project --allow-existing --python 3.10 .venv-stock
	$(UV) pip install --quiet --no-config --python $(STOCK)/python \
		--reinstall-package fastqa-allennlp "$$(echo $(DIST)/*.whl)[allennlp,server]" hypothesis pytest
	$(STOCK)/pytest -q --durations 5 -o pythonpath= tests/nn tests/plugin tests/runtime tests/training tests/retrieval/test_index.py tests/integrations/test_spacy.py \
		tests/test_installed.py -k "not squad_dev and not distributed and not new_convention and not invalid_records_and_continues and not recover_after_kill and not cnn_encoder"

# Chromium and axe-core for the page's tests, and a spaCy model for the bag-of-words tests.
test-tools: setup
	test -d .tools/node_modules/axe-core || npm install --silent --no-audit --no-fund --prefix .tools axe-core@4.14.2
	command -v chromium > /dev/null || { apt-get update -qq && apt-get install -y -qq chromium > /dev/null; }
	$(call install_spacy_model,en_core_web_sm)
