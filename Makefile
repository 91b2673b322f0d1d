# Each target builds the environments that it needs under .envs/, again whenever their files change.
CONDA ?= $(shell command -v micromamba || command -v mamba || command -v conda)
PYTHON := .envs/cntk/bin/python
SOURCE := dcgan_training.py benchmarks classify cntk_common dcgan gradient_penalty \
          inception_score reference reproduce scraping support

.PHONY: demo test benchmark

demo: .envs/cntk/ready
	$(PYTHON) dcgan_training.py

test: .envs/cntk/ready .envs/peers/ready
	$(PYTHON) -m flake8 $(SOURCE) tests
	$(PYTHON) -m mypy $(SOURCE)
	$(PYTHON) -m pytest

benchmark: .envs/cntk/ready .envs/peers/ready
	$(PYTHON) -m benchmarks.speed $(FLAGS)

.envs/cntk/ready: environment.yml
.envs/peers/ready: reference/pytorch/environment.yml reference/pytorch/requirements.txt
.envs/cntk/ready .envs/peers/ready:
	@test -n "$(CONDA)" || { echo "error: install conda, mamba or micromamba first" >&2; exit 2; }
	rm -rf $(@D)
	CONDA_ALWAYS_YES=true MAMBA_ALWAYS_YES=true "$(CONDA)" env create --quiet \
	    --prefix "$(CURDIR)/$(@D)" --file $(filter %.yml,$^)
	touch $@
