"""Builds the engine's private environment in the QGIS profile, with uv."""

from __future__ import annotations

import os
import shutil
import sys
from collections.abc import Mapping, Sequence
from pathlib import Path

from qgis.core import QgsProcessingFeedback

from . import environment
from .child import Child, EngineError

UV = "uv==0.14.0"
PYTHON = "3.11"  # the version that the pins are tested with; uv downloads it if need be
NEEDED_BYTES = 2 * 2**30
WINDOWS = sys.platform == "win32"
NETWORK_REMEDY = (
    "Check the internet connection and the proxy under Settings > Options > Network, "
    "then install again."
)


def install(feedback: QgsProcessingFeedback, deep_learning: bool = False) -> Path:
    """Deep learning is a second step, whose failure leaves the engine working."""
    folder, engine = environment.engine_folder(), environment.engine_python()
    python = folder / "engine" / ("Scripts/python.exe" if WINDOWS else "bin/python")
    second_step_only = deep_learning and engine is not None and not has_deep_learning()
    if second_step_only and engine != python:
        raise EngineError(
            f"The engine is a Python of your own, which is never changed. Run: {engine} -m pip "
            f"install -r {environment.NETWORK_REQUIREMENTS}"
        )
    _stage(feedback, 2, "Fetching the installer")
    uv = str(_fetch_uv(folder / "uv", feedback))
    if not second_step_only:
        _build_engine(uv, python, feedback)
    if deep_learning:
        _add_deep_learning(uv, python, feedback)
    shutil.rmtree(folder / "downloads", ignore_errors=True)
    return python


def _uv_variables() -> dict[str, str]:
    return {
        "UV_CACHE_DIR": str(environment.engine_folder() / "downloads"),
        "UV_PYTHON_INSTALL_DIR": str(environment.engine_folder() / "python"),
        "UV_SYSTEM_CERTS": "1",
        "UV_NO_PROGRESS": "1",
        # PyPI's PyTorch for Windows cannot use a graphics card, so uv picks one from pytorch.org.
        **({"UV_TORCH_BACKEND": "auto"} if WINDOWS else {}),
        **environment.clean_environment(),
        **environment.proxy_variables(),
    }


def _build_engine(uv: str, python: Path, feedback: QgsProcessingFeedback) -> None:
    """Safe to repeat: the engine counts as installed only once the last step has passed."""
    folder = environment.engine_folder()
    environment.record_engine(None)
    if shutil.disk_usage(folder).free < NEEDED_BYTES:
        raise EngineError(
            f"The engine needs 2 GB of free disk in {folder}. Free some and try again."
        )
    _stage(feedback, 10, "Setting up Python")
    # On Windows and macOS the Python on the path is QGIS's own, which cannot run alone.
    managed = [] if sys.platform == "linux" else ["--managed-python"]
    command = [uv, "venv", "--no-project", "--clear", "--python", PYTHON, *managed]
    _run([*command, str(folder / "engine")], _uv_variables(), feedback, NETWORK_REMEDY)
    _stage(feedback, 20, "Downloading libraries")
    command = [uv, "pip", "install", "--python", str(python), "--compile-bytecode"]
    command += ["--only-binary", ":all:", "--requirements", str(environment.REQUIREMENTS)]
    _run(command, _uv_variables(), feedback, NETWORK_REMEDY, last_percent=80)
    _warm_up(python, feedback, "Install again.")
    environment.record_engine(python)


def _add_deep_learning(uv: str, python: Path, feedback: QgsProcessingFeedback) -> None:
    _stage(feedback, 20, "Downloading PyTorch")
    command = [uv, "pip", "install", "--python", str(python), "--only-binary", ":all:"]
    command += ["--requirements", str(environment.NETWORK_REQUIREMENTS)]
    command += ["--constraints", str(environment.REQUIREMENTS)]
    remedy = "The other methods still work. PyTorch needs up to 6 GB of free disk."
    _run(command, _uv_variables(), feedback, f"{remedy} {NETWORK_REMEDY}", last_percent=80)
    _stage(feedback, 85, "Checking PyTorch")
    command = [str(python), "-c", "import hyperflora_core.nets.fitting"]
    _run(command, environment.engine_environment(), feedback, remedy)
    _deep_learning_mark().touch()


def has_deep_learning() -> bool:
    """Whether our own environment has it, so that a repair or an update can keep it."""
    return _deep_learning_mark().exists()


def _deep_learning_mark() -> Path:
    return environment.engine_folder() / "engine" / "deep-learning"


def adopt(python: Path, feedback: QgsProcessingFeedback) -> Path:
    """Use an interpreter of the user's, which is checked and never changed."""
    remedy = (
        f"That Python needs to be 3.11 or later, with the libraries in {environment.REQUIREMENTS}."
    )
    _warm_up(python, feedback, remedy)
    environment.record_engine(python, private=False)
    return python


def _warm_up(python: Path, feedback: QgsProcessingFeedback, remedy: str) -> None:
    _stage(feedback, 85, "Checking the engine and compiling its fast paths")
    command = [str(python), "-m", "hyperflora_core.worker", "--check"]
    _run(command, environment.engine_environment(), feedback, remedy)


def _fetch_uv(target: Path, feedback: QgsProcessingFeedback) -> Path:
    """QGIS's pip puts uv in our own folder. That pip needs QGIS's environment, not a clean one."""
    command = [str(_qgis_python()), "-m", "pip", "install", "--upgrade", "--only-binary", ":all:"]
    command += ["--disable-pip-version-check", "--target", str(target), UV]
    variables = {**os.environ, **environment.proxy_variables(), "PIP_USER": "0"}
    remedy = f"If pip is missing, install your system's python3-pip. Otherwise: {NETWORK_REMEDY}"
    _run(command, variables, feedback, remedy)
    return next(path for path in target.glob("*/uv.exe" if WINDOWS else "*/uv") if path.is_file())


def _qgis_python() -> Path:
    """`sys.executable` is QGIS itself on Windows and macOS."""
    version = f"python{sys.version_info.major}.{sys.version_info.minor}"
    folders = (Path(sys.prefix, "bin"), Path(sys.prefix), Path(sys.executable).parent)
    names = ("python.exe",) if WINDOWS else (version, "python3", "python")
    for path in (folder / name for folder in folders for name in names):
        if path.is_file():
            return path
    raise EngineError(
        "QGIS's own Python was not found, so the installer cannot start. Make an environment "
        f"with the libraries in {environment.REQUIREMENTS}, and name its Python under Advanced."
    )


def _stage(feedback: QgsProcessingFeedback, percent: float, text: str) -> None:
    feedback.setProgress(percent)
    feedback.setProgressText(text)


def _run(
    command: Sequence[str],
    variables: Mapping[str, str],
    feedback: QgsProcessingFeedback,
    remedy: str,
    last_percent: float = 0,
) -> None:
    child = Child(command, variables, merged=True)
    output = []
    try:
        for line in child.lines(feedback.isCanceled):
            output.append(line)
            feedback.pushConsoleInfo(line)
            # The number of lines is unknown, so each one goes part of the remaining way.
            feedback.setProgress(
                feedback.progress() + 0.04 * max(last_percent - feedback.progress(), 0)
            )
    finally:
        child.end()
    if child.process.returncode:
        reason = " ".join(" ".join(output[-2:]).split())
        raise EngineError(f"The engine could not be set up ({reason}). {remedy}")
