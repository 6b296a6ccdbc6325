BIN := .venv/bin

.PHONY: demo setup test lint prepared browser

demo: .venv/base.installed browser
	$(BIN)/qoelab demo

setup: .venv/dev.installed browser
	@sh scripts/install_system.sh npm git postgres compose promtool

# Tests that hold a measurement to a tolerance have the machine to themselves; the rest share it.
test: setup
	$(MAKE) --jobs 2 lint prepared
	$(BIN)/pytest -n 4 --dist worksteal -m "not alone"
	$(BIN)/pytest -m alone

# Compiled here, because PYTHONDONTWRITEBYTECODE would have every process of the tests do it again.
prepared: .venv/dev.installed
	$(BIN)/python -m compileall -q collector modeling qoelab scoring storage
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
	$(BIN)/pip install --quiet -r $<
	$(BIN)/pip install --quiet --no-deps --editable .
	@touch $@
