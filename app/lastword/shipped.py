"""Finds the folders that ship beside the code."""

from pathlib import Path
from typing import Literal


def shipped(folder: Literal["prompts", "migrations"]) -> Path:
    """A wheel carries them inside the package; a checkout keeps them at its root."""
    package = Path(__file__).resolve().parent
    return package / folder if (package / folder).is_dir() else package.parents[1] / folder
