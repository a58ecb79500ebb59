PYTHON ?= python3
BIN := .venv/bin
PIP := $(BIN)/python -m pip install --quiet --disable-pip-version-check --constraint constraints.txt

.PHONY: demo test test-fast test-services lint airflow install

demo: .venv/.installed
	$(BIN)/evenhand demo

test: .venv/.installed-dev
	$(BIN)/pytest --numprocesses 2 --dist loadgroup

test-fast: .venv/.installed-dev
	$(BIN)/pytest --numprocesses 2 --dist loadgroup -m fast

test-services: .venv/.installed-dev .services/.programs .services/.kubeflow
	PATH="$(CURDIR)/.services/programs/bin:$$PATH" $(BIN)/pytest --numprocesses 2 --dist loadgroup tests/services

airflow: .venv/.installed-dev
	$(BIN)/python -m evenhand.dags.local .airflow

lint: .venv/.installed-dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

install: .venv/.installed

.venv/.installed: pyproject.toml constraints.txt
	@$(PYTHON) -c 'import sys; sys.exit(sys.version_info < (3, 11) and "evenhand needs Python 3.11 or later: make PYTHON=python3.11 ...")'
	test -x $(BIN)/python || $(PYTHON) -m venv .venv
	$(PIP) --editable .
	@touch $@

.venv/.installed-dev: .venv/.installed
	$(PIP) --editable '.[airflow,dev]'
	@touch $@

.services/.programs: tests/services/programs.txt
	@command -v micromamba >/dev/null || { echo "make test-services installs its servers with micromamba"; exit 1; }
	micromamba create --quiet --yes --prefix $(CURDIR)/.services/programs --override-channels --channel conda-forge --file $<
	@touch $@

# kfp cannot share an environment with Airflow's Kubernetes provider. Compiling needs none of evenhand's engines.
.services/.kubeflow: pyproject.toml tests/services/kubeflow.txt
	$(PYTHON) -m venv .services/kubeflow
	.services/kubeflow/bin/pip install --quiet --disable-pip-version-check --requirement tests/services/kubeflow.txt
	.services/kubeflow/bin/pip install --quiet --disable-pip-version-check --no-deps --editable .
	@touch $@
