PYTHON ?= python3
VENV ?= .venv
BIN = $(VENV)/bin
OUT := runs/$(shell date +%Y%m%d-%H%M%S)

.PHONY: run test lint

# Train for a minute, then set that policy beside two baselines on the same test deals.
run: $(VENV)/.train
	$(BIN)/solitaire train EightOff-v0 --minutes 1 --validations 1 --out $(OUT)/training
	for agent in random greedy $(OUT)/training; do \
		$(BIN)/solitaire evaluate EightOff-v0 --agent $$agent --deals 1-1000 \
			--out $(OUT)/test/$$(basename $$agent) > /dev/null || exit; \
	done
	$(BIN)/solitaire compare $(OUT)/test/random $(OUT)/test/greedy $(OUT)/test/training

test: $(VENV)/.dev
	$(BIN)/pytest -n auto --maxprocesses 4

lint: $(VENV)/.dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy

$(VENV)/.train $(VENV)/.dev: $(VENV)/.%: pyproject.toml constraints.txt
	test -x $(BIN)/pip || $(PYTHON) -m venv $(VENV)
	$(BIN)/pip install --quiet --constraint constraints.txt --editable ".[$*]"
	touch $@
