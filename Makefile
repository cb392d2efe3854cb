# docs/install.md explains these three.
PYTHON ?= python3
VENV ?= .venv
TORCH ?=

BIN = $(VENV)/bin
OUT := runs/$(shell date +%Y%m%d-%H%M%S)
PYTEST = $(BIN)/pytest -n auto --maxprocesses 4
EVALUATE = $(BIN)/solitaire evaluate EightOff-v0 --deals 32001-33000

.PHONY: run test test-lowest scripts lint docs

# Train for a minute, then set that policy beside two baselines on the same validation deals.
# It plays its best move, as it did in validation.
run: $(VENV)/.train
	$(BIN)/solitaire train EightOff-v0 --minutes 1 --validations 1 --out $(OUT)/training
	$(EVALUATE) --agent random --out $(OUT)/validation/random > /dev/null
	$(EVALUATE) --agent greedy --out $(OUT)/validation/greedy > /dev/null
	$(EVALUATE) --agent $(OUT)/training --deterministic --out $(OUT)/validation/training > /dev/null
	$(BIN)/solitaire compare $(OUT)/validation/random $(OUT)/validation/greedy $(OUT)/validation/training

test: $(VENV)/.dev
	$(PYTEST)

# The tests, with the oldest release of each dependency that pyproject.toml allows. Those have
# wheels only for an old Python, and pip cannot choose them, so uv does.
test-lowest: LOWEST = $(VENV)-lowest
test-lowest: BIN = $(LOWEST)/bin
test-lowest:
	@$(PYTHON) -c 'import sys; sys.exit(sys.version_info[:2] != (3, 10))' 2> /dev/null || \
		{ echo "This needs Python 3.10, as in: make $@ PYTHON=python3.10" >&2; exit 1; }
	$(PYTHON) -m venv $(LOWEST)
	$(BIN)/pip install uv
	$(BIN)/uv pip install --python $(LOWEST) --upgrade --resolution lowest-direct \
		$(if $(TORCH),--torch-backend $(TORCH)) --editable ".[dev]"
	$(PYTEST)

# Each script of experiments/, at a tiny size.
scripts: $(VENV)/.dev
	$(PYTEST) -m scripts

lint: $(VENV)/.dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy

# A broken link is an error.
docs: $(VENV)/.dev
	$(BIN)/sphinx-build --fail-on-warning --fresh-env --quiet docs site

SUITS = -c 'import sys; sys.exit(sys.version_info < (3, 10))' 2> /dev/null
# An older system gets the newest wheels that it can use, and compiles nothing.
PIP = $(BIN)/pip install --prefer-binary --constraint constraints.txt
ifeq ($(TORCH),)
TORCH_STEP = [ "$$(uname)" != Linux ] || echo "PyTorch for Linux brings about 3 GB of CUDA" \
	"libraries. With no GPU, press Ctrl-C and add TORCH=cpu, which takes about 200 MB."
else
TORCH_STEP = $(PIP) --no-deps torch --index-url https://download.pytorch.org/whl/$(TORCH)
endif

# If a first install fails, its folder goes, so that the next try can use another Python.
$(VENV)/.train $(VENV)/.dev: $(VENV)/.%: pyproject.toml constraints.txt
	@set -e; \
	refuse() { echo "$$*" >&2; exit 1; }; \
	[ -e $(VENV) ] || trap '[ -e $@ ] || rm -rf $(VENV)' EXIT; \
	if [ -e $(BIN)/pip ]; then \
		$(BIN)/python $(SUITS) || refuse "$(VENV) has no working Python of 3.10 or later." \
			"Delete that folder, and run this again."; \
	else \
		$(PYTHON) $(SUITS) || refuse "$(PYTHON) is missing or older than 3.10." \
			"Name another, as in: make run PYTHON=python3.12"; \
		$(PYTHON) -m venv $(VENV); \
	fi; \
	echo "Installing solitaire-env[$*] into $(VENV)."; \
	$(if $(TORCH),,$(BIN)/pip show --quiet torch 2> /dev/null ||) $(TORCH_STEP); \
	$(PIP) --editable ".[$*]"; \
	touch $@
