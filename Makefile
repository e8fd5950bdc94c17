UV := .uv/bin/uv
# The version in .python-version where it is installed, and otherwise any that the project supports.
PYTHON ?= $(shell $(UV) python find --system 2> /dev/null || echo '>=3.14')
RUN = $(UV) run --quiet --locked --python '$(PYTHON)'

.PHONY: demo test lint bench docs signatures installs install-check

demo: $(UV)
	$(RUN) syntagma demo $(AREA) --force

test: $(UV)
	$(RUN) pytest -q -n auto --maxprocesses 4

lint: $(UV)
	$(RUN) --group lint ruff check .
	$(RUN) --group lint ruff format --check .
	$(RUN) --group lint mypy
	$(RUN) --group lint lint-imports

# Peers install one by one, so that one without a build skips only its own rows.
bench: $(UV)
	$(RUN) true
	$(UV) export --quiet --locked --only-group peers --no-hashes --no-header --no-annotate \
		| while read -r peer; do $(UV) pip install --quiet --no-deps "$$peer" || true; done
	$(RUN) --no-sync python -m benchmarks $(AREA) $(if $(ONLY),--only '$(ONLY)')

docs: $(UV)
	$(RUN) python docs/reference.py

# The tests call every kernel, so an empty cache ends up with all the signatures.
signatures: $(UV)
	export NUMBA_CACHE_DIR="$$(mktemp -d)"; trap 'rm -r "$$NUMBA_CACHE_DIR"' EXIT; \
		$(MAKE) test; $(RUN) python -m tests.signatures

installs: $(UV)
	$(RUN) tests/installs.sh

install-check: $(UV)
	$(RUN) tests/installs.sh --quick

# uv installs the locked dependencies into .venv; it lives apart so that it can rebuild .venv.
$(UV):
# Outside the checkout, pyenv does not insist on the version in .python-version.
	cd / && python3 -m venv '$(CURDIR)/.uv'
	.uv/bin/python -m pip install --quiet 'uv>=0.14,<1'
