"""Run inside QGIS by `make test`. PYTEST_ADDOPTS passes options, such as -k."""

import pytest
from hyperflora.scripts.window import run_and_quit

run_and_quit(lambda: pytest.main(["tests/window"]))
