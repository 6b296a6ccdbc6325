BIN := .venv/bin
# Modules are compiled as they are first used, which is far quicker than compiling all of PyTorch.
unexport PYTHONDONTWRITEBYTECODE

.PHONY: demo setup test lint prepared browser programs

demo: .venv/base.installed browser
	$(BIN)/qoelab demo

setup: $(BIN)/pip
	$(MAKE) --jobs 2 .venv/dev.installed programs

programs:
	@sh scripts/install_system.sh browser npm git postgres compose promtool

# Tests that hold a measurement to a tolerance have the machine to themselves; the rest share it.
test: setup
	$(MAKE) --jobs 2 lint prepared
	$(BIN)/pytest -n 4 --dist worksteal -m "not alone"
	$(BIN)/pytest -m alone

# Collecting the tests once compiles what they import, which each worker would else do for itself.
prepared: .venv/dev.installed
	$(BIN)/pytest --collect-only -qqq
	$(BIN)/python -m benchmarks.testbed.prepare

lint: .venv/dev.installed
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

browser:
	@sh scripts/install_system.sh browser

$(BIN)/pip:
	@sh scripts/install_system.sh venv

.venv/%.installed: requirements/%.txt pyproject.toml | $(BIN)/pip
	$(BIN)/pip install --quiet --no-compile -r $<
	$(BIN)/pip install --quiet --no-deps --editable .
	@touch $@
