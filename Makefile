PYTHON ?= python3
QGIS_VERSION ?= 3.44
CONDA := $(firstword $(foreach tool,micromamba mamba conda,$(shell command -v $(tool))))
PINS := resources/engine-requirements.txt
NETWORK_PINS := resources/network-requirements.txt
UV := .venv/bin/uv
IN_QGIS := scripts/in-qgis
SOURCE := __init__.py plugin processing_provider ui hyperflora_core

.PHONY: setup demo qgis test lint zip docs screenshots pins bench clean

setup: .venv/ready .cache/qgis-ready

.venv/ready: pyproject.toml $(PINS) $(NETWORK_PINS)
	$(PYTHON) -m venv .venv
	.venv/bin/python -m pip install --quiet uv==0.14.0
	$(UV) pip install --quiet --compile-bytecode -p .venv -r $(PINS) --group dev -e .
	@# By pip, whose settings can point to a CPU build.
	.venv/bin/python -m pip install --quiet --no-compile -r $(NETWORK_PINS)
	.venv/bin/python -m hyperflora_core.worker --check
	touch $@

# A stock QGIS with no engine library in it, so that tests meet what users meet.
.cache/qgis-ready: | .venv/ready
	@if [ ! -x .qgis/bin/qgis_process ] && ! QT_QPA_PLATFORM=offscreen qgis_process --version 2>/dev/null \
		| grep -Eq '^QGIS (3\.[4-9][0-9]|4\.)'; then \
		[ -n "$(CONDA)" ] || { echo "Install QGIS 3.40 or later, or micromamba, and run make again."; exit 1; }; \
		echo "Installing QGIS $(QGIS_VERSION) in .qgis"; \
		$(CONDA) create --yes --quiet --prefix "$(CURDIR)/.qgis" --override-channels -c conda-forge \
			qgis=$(QGIS_VERSION) python=3.11 "sqlite>=3.45" libopenblas pip; \
	fi
	mkdir -p .cache/plugins
	ln -sfn ../.. .cache/plugins/hyperflora
	$(UV) pip install --quiet -p .venv --target .cache/qgis-tools pytest==9.2.0
	touch $@

demo: setup
	$(IN_QGIS) python3 scripts/demo.py demo

demo/demo.qgz:
	$(MAKE) demo

qgis: setup demo/demo.qgz
	$(IN_QGIS) qgis --profiles-path demo/profile --code scripts/enable_plugin.py demo/demo.qgz

test: setup
	.venv/bin/pytest tests/engine
	$(IN_QGIS) python3 -m pytest tests/qgis
	scripts/in-window scripts/window_tests.py

# mypy and import-linter see the plugin as QGIS does: as a package called hyperflora.
lint: zip
	.venv/bin/ruff check .
	.venv/bin/ruff format --check .
	rm -rf build && .venv/bin/python -m zipfile -e dist/hyperflora.zip build
	cd build && ../.venv/bin/mypy --config-file ../pyproject.toml --cache-dir ../.cache/mypy -p hyperflora
	cd build && ../.venv/bin/lint-imports ../pyproject.toml --no-cache
	.venv/bin/flake8 --select QGS --extend-ignore QGS202 $(SOURCE)
	.venv/bin/bandit --quiet -r $(SOURCE)

zip: .venv/ready
	.venv/bin/python scripts/package.py dist/hyperflora.zip

docs: .venv/ready
	.venv/bin/python scripts/reference.py docs/reference.md

screenshots: setup demo/demo.qgz
	scripts/in-window scripts/screenshots.py
	scripts/in-window scripts/dock_screenshots.py
	scripts/in-window scripts/weights_screenshots.py

pins: | .venv/ready
	$(UV) pip compile --quiet --universal --python-version 3.11 --no-header --no-annotate pyproject.toml -o $(PINS)

bench: setup
	.venv/bin/python benchmarks/accuracy.py
	.venv/bin/python benchmarks/mapping.py
	.venv/bin/python benchmarks/preparing.py
	.venv/bin/python benchmarks/features.py
	.venv/bin/python benchmarks/meadow.py
	.venv/bin/python benchmarks/selecting.py
	.venv/bin/python benchmarks/interfaces.py
	.venv/bin/python benchmarks/docks.py
	.venv/bin/python benchmarks/plots.py
	scripts/in-window benchmarks/weights_in_window.py
	.venv/bin/python benchmarks/community.py
	.venv/bin/python benchmarks/networks.py

clean:
	rm -rf build dist demo .cache
