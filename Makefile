PYTHON ?= python3
BIN := .venv/bin
READY := .venv/.ready
INSTALLED := .venv/.installed
MIRROR := ../shared/data

.PHONY: setup demo test test-slow test-slurm test-dask lint test-install bench

setup: $(READY)

$(INSTALLED): pyproject.toml constraints.txt
	$(PYTHON) -m venv .venv
	$(BIN)/python -m pip install --quiet -c constraints.txt -e .
	touch $@

$(READY): $(INSTALLED)
	$(BIN)/python -m pip install --quiet -c constraints.txt -e ".[dev,slurm,dask,rivals]"
	if [ -d $(MIRROR) ]; then $(BIN)/benchbed fetch data_dir=$(MIRROR); fi
	touch $@

demo: $(INSTALLED)
	$(BIN)/benchbed experiment=demo
	$(BIN)/benchbed dataset=wdbc dataset.explain=true

test: $(READY)
	$(BIN)/pytest -q -n 2

test-slow: $(READY)
	$(BIN)/pytest -q -n 2 -m slow --dist loadfile

# Needs root, and Debian's slurm-wlm, munge and iproute2.
test-slurm: $(READY)
	$(BIN)/pytest -q -m slurm

# Needs root and iproute2: the cluster gets a network of its own, with loopback alone.
test-dask: $(READY)
	unshare -n sh -c 'ip link set lo up && exec $(BIN)/pytest -q -m dask'

lint: $(READY)
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	BIN=$(abspath $(BIN)) .ci/check-source

test-install: $(READY)
	BIN=$(abspath $(BIN)) .ci/check-install

bench: $(READY)
	$(BIN)/python benchmarks/all.py
