# Each target does its own set-up. Choose the interpreter with `make PYTHON=python3.12`.
PYTHON ?= $(shell for p in python3 python3.11 python3.12 python3.13; do \
	$$p -c 'import sys; sys.exit(sys.version_info < (3, 11))' 2>/dev/null && echo $$p && break; done)
BIN := .venv/bin
PIP := $(BIN)/python -m pip install --quiet --disable-pip-version-check --no-compile --constraint constraints.txt
UV := $(BIN)/python -m uv pip install --quiet --python $(BIN)/python --constraint constraints.txt
# uv takes a tenth of pip's time, but knows nothing of a mirror that pip is set to use.
install = { ! $(BIN)/python -m pip config list | grep -q '\.index-url' && $(PIP) uv && $(UV) $(1); } 2>/dev/null || $(PIP) $(1)
# Twice as quick as pip's own compiling, because it uses every core. A few packages hold files that do not compile.
COMPILE := $(BIN)/python -m compileall -qq -j0 -x '/tests?/' .venv/lib kernelwright flows tasks strategies >/dev/null 2>&1 || true

.PHONY: run test soak oldest lint pycuda llamacpp torch torch-wheel requirements

run: .venv/installed
	@$(BIN)/kernelwright run

test: .venv/installed-dev
	@$(BIN)/pytest -n 2 --dist loadgroup

# The installs run alone: they must confirm the suite's speedups, and its threaded kernels need every core for that.
soak: .venv/installed-dev
	@.ci/install-llamacpp || echo "The local model could not be set up, so its tests are skipped." >&2
	@$(BIN)/pytest -m soak tests/test_install.py
	@$(BIN)/pytest -m soak -n 2 --dist loadgroup --ignore tests/test_install.py
	@FUZZ_ROUNDS=3000 $(BIN)/pytest -n 2 tests/test_fuzz.py

# The tests, with every dependency at the lower bound that pyproject.toml states.
oldest: .venv/installed-dev
	@$(BIN)/python -m uv venv --quiet --clear --python $(BIN)/python .venv/oldest
	@grep -oE '"[a-z0-9-]+>=[0-9.]+' pyproject.toml | sed 's/"//; s/>=/==/' >.venv/oldest/bounds.txt
	@$(BIN)/python -m uv pip install --quiet --compile-bytecode --python .venv/oldest --constraint .venv/oldest/bounds.txt --editable '.[dev]'
	@.venv/oldest/bin/pytest -n 2 --dist loadgroup

lint: .venv/installed-dev
	@$(BIN)/ruff check .
	@$(BIN)/ruff format --check --quiet .
	@$(BIN)/mypy
	@$(BIN)/lint-imports

# For the tests that run the real pycuda on the virtual GPU. It needs g++ and Python's headers, but no CUDA toolkit.
pycuda: .venv/installed-dev
	@.ci/install-pycuda

# For the soak's tests with a real model. The first time, it builds llama.cpp with g++ and downloads 270 MB.
llamacpp: .venv/installed-dev
	@.ci/install-llamacpp

# For the tests of PyTorch and Triton. A build of PyTorch that is already in .venv is kept.
torch: .venv/installed-dev torch-wheel
	@$(call install,--editable '.[torch]')
	@$(COMPILE)

# By pip, which takes a CPU build where it is set to find one.
torch-wheel: | $(BIN)/pip
	@$(PIP) --no-deps torch

requirements:
	$(if $(shell $(or $(PYTHON),false) -c 'import sys; sys.version_info >= (3, 11) and print(1)' 2>/dev/null),,\
		$(error Install Python 3.11 or later (Debian, Ubuntu: apt install python3 python3-venv)))
	$(if $(shell command -v gcc || command -v cc || command -v clang),,\
		$(error Install a C compiler (Debian, Ubuntu: apt install build-essential)))

$(BIN)/pip: | requirements
	$(if $(shell $(PYTHON) -c 'import ensurepip; print(1)' 2>/dev/null),,\
		$(error Install Python's venv module (Debian, Ubuntu: apt install python3-venv)))
	@$(PYTHON) -m venv .venv

.venv/installed: pyproject.toml constraints.txt | $(BIN)/pip requirements
	@echo "Installing into .venv." >&2
	@$(call install,--editable .)
	@$(COMPILE)
	@touch $@

.venv/installed-dev: pyproject.toml constraints.txt | $(BIN)/pip requirements
	@echo "Installing into .venv." >&2
	@$(call install,--editable '.[dev]')
	@$(COMPILE)
	@touch $@ .venv/installed
