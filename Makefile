PYTHON ?= python3
VENV := .venv
TF1 := .venv-tf1

.PHONY: train test test-tf1 lint

train: $(VENV)/installed
	$(VENV)/bin/python train.py --env CartPole-v1
	@echo "To run those commands, first: . $(VENV)/bin/activate"

test: $(VENV)/installed
	$(VENV)/bin/python -m pytest -n 2 --dist worksteal

test-tf1: $(TF1)/installed
	$(TF1)/bin/python -m pytest -n 2 --dist worksteal -m 'not one_stack'

lint: $(VENV)/installed
	$(VENV)/bin/ruff check .
	$(VENV)/bin/ruff format --check .
	$(VENV)/bin/mypy

$(VENV)/installed: requirements.txt pyproject.toml
	$(PYTHON) -m venv $(VENV)
	$(VENV)/bin/python -m pip install --quiet --editable '.[test,lint,ray,bullet,dmc,minigrid,minatar,minari]'
	touch $@

$(TF1)/bin/python:
	@conda=$$(command -v micromamba || command -v mamba || command -v conda); \
	if [ -n "$$conda" ]; then \
		"$$conda" create --quiet --yes --prefix "$(CURDIR)/$(TF1)" --override-channels --channel conda-forge python=3.7 pip; \
	elif python3.7 --version; then \
		python3.7 -m venv $(TF1); \
	else \
		echo "TensorFlow 1.15 needs Python 3.7: install micromamba, conda or python3.7 first." >&2; exit 1; \
	fi

$(TF1)/installed: requirements.txt pyproject.toml | $(TF1)/bin/python
	$(TF1)/bin/python -m pip install --quiet 'pip>=24,<24.1'  # the last for Python 3.7
	$(TF1)/bin/python -m pip install --quiet --editable '.[test,ray]'
	touch $@
