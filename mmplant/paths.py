"""Where the configs that ship with mmplant lie."""

from pathlib import Path

_PACKAGE = Path(__file__).parent
# A wheel carries them in .mim; a checkout has them beside the package.
RESOURCES = _PACKAGE / ".mim" if (_PACKAGE / ".mim").is_dir() else _PACKAGE.parent
CONFIGS = RESOURCES / "configs"
