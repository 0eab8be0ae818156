PYTHON ?= python3
BIN := .venv/bin
PIP := $(BIN)/python -m pip --disable-pip-version-check
PYTEST := $(BIN)/pytest -n 3 --dist loadfile

.PHONY: demo test test-services lint benchmark screenshots pins styles

demo: .venv/site
	$(BIN)/cmweb demo $(if $(PORT),--port $(PORT))

test: .venv/tools
	$(PYTEST) -m "not services" $(ARGS)

test-services: .venv/tools
	$(PYTEST) -m services $(ARGS)

lint: .venv/tools
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

benchmark: .venv/tools
	$(BIN)/python -m benchmarks.interfaces --data $(or $(DATA),$(error Name the folder of data sets: make benchmark DATA=...))

screenshots: .venv/tools
	CMWEB_SCREENSHOTS=docs/images $(BIN)/pytest tests/browser

$(BIN)/python:
	@$(PYTHON) -c 'import sys; sys.version_info >= (3, 11) or sys.exit("cmweb needs Python 3.11 or newer: make PYTHON=...")'
	$(PYTHON) -m venv .venv

.venv/site: requirements/site.txt pyproject.toml | $(BIN)/python
	$(PIP) install --quiet -r requirements/site.txt -e .
	@touch $@

.venv/tools: requirements/dev.txt .venv/site
	$(PIP) install --quiet -r requirements/dev.txt
	@touch $@

# Needs uv. Versions that are pinned already stay; add ARGS=--upgrade to move them.
PIN := uv pip compile --quiet --universal --python-version 3.11 --no-header --no-annotate pyproject.toml
pins:
	$(PIN) $(ARGS) --extra server --extra dev -o requirements/dev.txt
	$(PIN) -c requirements/dev.txt --extra server -o requirements/server.txt
	$(PIN) -c requirements/dev.txt -o requirements/site.txt

# Needs Node.js.
styles:
	npm install --no-save govuk-frontend@6.6.0 sass@2.3.0
	npx sass --quiet --style compressed --no-source-map -I node_modules/govuk-frontend/dist \
		static/vendor/frontend.scss static/vendor/frontend.css
