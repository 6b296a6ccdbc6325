BIN := .venv/bin

.PHONY: demo setup test lint browser

demo: .venv/base.installed browser
	$(BIN)/qoelab demo

setup: .venv/dev.installed browser
	@sh scripts/install_system.sh npm git postgres compose promtool

# Tests that hold a measurement to a tolerance have the machine to themselves; the rest share it.
test: setup lint
	$(BIN)/python -m benchmarks.testbed.prepare
	$(BIN)/pytest -n 3 --dist worksteal -m "not alone"
	$(BIN)/pytest -m alone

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
