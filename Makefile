PYTHON ?= python3
BIN := .venv/bin
SUDO := $(if $(filter 0,$(shell id -u)),,sudo)
export PATH := $(CURDIR)/.tools/bin:$(PATH)

.PHONY: demo test faults proofs contracts robocode kaggle docs lint install bench install-check versions lock

demo: install
	$(BIN)/gatekeeper demo

# Many tests wait for a disk or a server, so even two cores keep four processes busy.
# They start hundreds of commands, and under PYTHONDONTWRITEBYTECODE each would compile the package.
test: lint
	$(BIN)/python -m compileall -q gatekeeper
	scripts/get-redis .tools
	scripts/get-browser
	scripts/get-bubblewrap
	$(BIN)/pytest --numprocesses=4 --dist=loadfile

# Each fault on its own, with real Redis and real workers.
faults: install
	scripts/get-redis .tools
	$(BIN)/pytest -m faults

# The tests that are too slow for every run.
proofs: install
	scripts/get-redis .tools
	scripts/get-browser
	scripts/get-bubblewrap
	$(BIN)/pytest --numprocesses=4 --dist=loadfile -m proofs

# Against GitHub's published schema and examples, an emulator, PostgreSQL and the linters.
contracts: install
	scripts/get-redis .tools
	scripts/get-contracts .tools
	$(BIN)/pip install --quiet "psycopg[binary]"
	$(BIN)/pytest -m contracts

# A check and a league of examples/robocode, in real battles. It installs Debian's packages.
robocode: install
	test -e /usr/share/java/robocode.jar && command -v javac || { \
		$(SUDO) apt-get update && \
		$(SUDO) apt-get install --yes --no-install-recommends robocode default-jdk-headless; }
	scripts/get-bubblewrap
	$(BIN)/pytest -m robocode --capture=no

# Checks of connectx and hungry_geese, in real episodes. It installs kaggle-environments.
kaggle: install .tools/kaggle/installed
	scripts/get-redis .tools
	scripts/get-browser
	$(BIN)/pytest -m kaggle --capture=no

# The package asks for gigabytes of libraries that these two games do not use.
.tools/kaggle/installed:
	$(PYTHON) -m venv .tools/kaggle
	.tools/kaggle/bin/pip install --quiet jsonschema numpy requests
	.tools/kaggle/bin/pip install --quiet --no-deps kaggle-environments==1.33.3
	touch $@

# The manual's generated tables, and the output of any pages named, as in PAGES=releasing.
docs: install
	$(BIN)/python -m tests.manual $(PAGES)

lint: install
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

install: .venv/installed

.venv/installed: pyproject.toml requirements.lock
	@$(PYTHON) -c 'import sys; (3, 11) <= sys.version_info < (3, 15) or sys.exit("Gatekeeper needs Python 3.11 to 3.14: make PYTHON=python3.11")'
	$(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet --requirement requirements.lock
	$(BIN)/pip install --quiet --no-deps --editable .
	touch $@

# Each one runs even if an earlier one misses its target.
BENCHMARKS := games team_games footprint own_kpis checks estimates verdicts kpis statistics service league studies histories player growth
bench: install
	scripts/get-redis .tools
	missed=; for name in $(BENCHMARKS); do \
		$(BIN)/python -m benchmarks.$$name || missed="$$missed $$name"; done; \
	test -z "$$missed" || { echo "Missed a target:$$missed"; exit 1; }

# The demo, from a wheel and from a Git URL, each installed outside the checkout.
install-check:
	scripts/install-check $(PYTHON)

# The lowest and the newest versions that pyproject.toml allows, and the oldest SQLite. Needs uv.
versions:
	scripts/get-redis .tools
	for end in lowest newest sqlite; do scripts/versions-check $$end || exit; done

# Needs uv.
lock:
	uv pip compile --quiet pyproject.toml --extra dev --universal --python-version 3.11 \
		--no-header --no-annotate --output-file requirements.lock
