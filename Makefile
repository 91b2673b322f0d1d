# Each target builds the environments that it needs under .envs/, again whenever their files change.
CONDA ?= $(shell command -v micromamba || command -v mamba || command -v conda)
PYTHON := .envs/cntk/bin/python
SOURCE := dcgan_training.py benchmarks classify cntk_common dcgan gradient_penalty \
          inception_score reference reproduce scraping support

# The tests start hundreds of Pythons, and uv leaves compiling PyTorch's modules to the first import.
unexport PYTHONDONTWRITEBYTECODE

.PHONY: demo test benchmark port lock

demo: .envs/cntk/ready
	$(PYTHON) dcgan_training.py

test: .envs/cntk/ready .envs/peers/ready
	$(PYTHON) -m flake8 $(SOURCE) tests .ci
	$(PYTHON) -m mypy $(SOURCE)
	$(PYTHON) -m pytest --numprocesses 2

benchmark: .envs/cntk/ready .envs/peers/ready
	$(PYTHON) -m benchmarks.speed $(FLAGS)

# Conda may ask you to accept its terms of service, which an "always yes" would turn into an error.
# Without PYTHONNOUSERSITE, pip would leave out what it finds in ~/.local.
define create
	@test -n "$(CONDA)" || { echo "error: install conda, mamba or micromamba first" >&2; exit 2; }
	rm -rf $(1)
	PYTHONNOUSERSITE=1 MAMBA_ALWAYS_YES=true "$(CONDA)" env create --quiet \
	    --prefix "$(CURDIR)/$(1)" --file $(2)
endef

.envs/cntk/ready: environment.lock.yml
	$(call create,$(@D),$<)
	touch $@

.envs/peers/ready: reference/pytorch/environment.yml tests/peers/requirements.lock.txt
	$(call create,$(@D),$<)
	$(@D)/bin/uv pip install --python $(@D)/bin/python --quiet --requirements tests/peers/requirements.lock.txt
	touch $@

# The PyTorch port's own environment. uv picks the build of PyTorch for the GPU and driver that it finds.
port: .envs/port/ready
	@echo "To train: .envs/port/bin/python -m reference.pytorch.train --data my_faces --preset stable"

.envs/port/ready: reference/pytorch/environment.yml reference/pytorch/requirements.txt
	$(call create,$(@D),$<)
	$(@D)/bin/uv pip install --python $(@D)/bin/python \
	    --torch-backend auto --requirements reference/pytorch/requirements.txt
	touch $@

# After a change to environment.yml or to a requirements.txt: solve afresh, and pin what came of it.
lock:
	$(call create,.envs/solved,environment.yml)
	.envs/solved/bin/python .ci/lock.py environment.yml > environment.lock.yml
	$(call create,.envs/solved,reference/pytorch/environment.yml)
	.envs/solved/bin/uv pip compile --python .envs/solved/bin/python --no-header --no-annotate \
	    tests/peers/requirements.txt > tests/peers/requirements.lock.txt
	rm -rf .envs/solved
