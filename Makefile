PYTHON ?= python3
BIN := .venv/bin
BENCHMARKS := rival gossip handlers network scale traces sweeps gossipsub kademlia validation \
	prediction tomography changes

.PHONY: demo test lint docs wheel-check bench results

demo: .venv/.installed
	$(BIN)/p2psim run scenarios/quickstart.yaml

test: .venv/.installed-dev
	$(BIN)/pytest -q -n 2 --dist loadfile

lint: .venv/.installed-dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

# The manual, as a site in site/. A broken link or a page that the navigation lacks is an error.
docs: .venv/.installed-dev
	$(BIN)/mkdocs build --strict

wheel-check: .venv/.installed-dev
	bash .ci/check-wheel

# TRACES and RTT name folders of real data, and PEERSIM the rival's class path. All are optional.
bench: .venv/.installed-bench
	for topic in $(BENCHMARKS); do \
		$(BIN)/python benchmarks/$$topic.py || exit; \
	done

results: .venv/.installed-bench
	$(BIN)/python benchmarks/reference.py

$(BIN)/python:
	$(PYTHON) -m venv .venv

.venv/.installed: pyproject.toml | $(BIN)/python
	$(BIN)/pip install --quiet --editable .
	touch $@

.venv/.installed-%: pyproject.toml | $(BIN)/python
	$(BIN)/pip install --quiet --editable ".[$*]"
	touch $@
