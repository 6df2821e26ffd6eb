PYTHON ?= python3.14
VENV ?= .venv
# Cores, not hyperthreads: two ranks on one core are no faster than one.
CORES ?= $(shell sysctl -n hw.physicalcpu 2>/dev/null || \
	{ lscpu -p=core,socket | grep -v '^\#' | sort -u | wc -l; nproc; } | sort -n | head -1)
INSTALL = $(VENV)/bin/python -m pip install --quiet --constraint constraints.txt --editable
SLURM ?= ../shared/cluster/private-slurm
PYTEST = OMP_NUM_THREADS=1 $(VENV)/bin/python -m pytest --numprocesses 2 --dist loadfile \
	--no-loadscope-reorder

.PHONY: install demo quick test lint docs slurm long

install: $(VENV)/.installed

$(VENV)/.installed: pyproject.toml constraints.txt
	$(PYTHON) -m venv $(VENV)
	$(INSTALL) '.[mpich]'
	touch $@

$(VENV)/.tools: $(VENV)/.installed
	$(INSTALL) '.[mpich,jax,theory,test]'
	touch $@

demo: install
	$(VENV)/bin/mpirun -n $(CORES) $(VENV)/bin/nnpdf run cards/dis.yml -o runs/dis

quick: $(VENV)/.tools
	$(PYTEST) -m "not slow"

test: $(VENV)/.tools
	$(PYTEST)

long: $(VENV)/.tools
	$(VENV)/bin/python -m pytest -p conftest benchmarks/long_checks.py

slurm: install
	$(VENV)/bin/python benchmarks/on_slurm.py $(SLURM)

docs: install
	$(VENV)/bin/python docs/make_reference.py > docs/reference.md

lint: $(VENV)/.tools
	$(VENV)/bin/ruff check .
	$(VENV)/bin/ruff format --check .
	$(VENV)/bin/mypy
	$(VENV)/bin/lint-imports
