"""What the names of folders, files and classes mean."""

import re
import unicodedata
from functools import lru_cache

_SPLITS = {
    **dict.fromkeys(("train", "training", "trainval"), "train"),
    **dict.fromkeys(("val", "valid", "validation", "validate"), "val"),
    **dict.fromkeys(("test", "testing"), "test"),
}
SPLIT_ORDER = ("train", "val", "test", "all")
# Folders that say what kind of file they hold, not which photos.
_ROLE = re.compile(
    r"(jpeg)?images?|imgs?|photos?|pictures|labels?|annotations?|anns?|xmls?|jsons?|txts?"
    r"|yolo|coco|(pascal[_ ]?)?voc|labelme"
)
_SPLIT_FOLDER = re.compile(
    rf"(?:[a-z]+[_ -])?({'|'.join(_SPLITS)})[_ -]?(?:\d*|(?:data)?set|data|dir|{_ROLE.pattern})"
)


def plain(name: str) -> str:
    """One spelling for a name that macOS stores decomposed."""
    return name if name.isascii() else unicodedata.normalize("NFC", name)


def loose(name: str) -> str:
    """A class name without its case and separators: `Late_blight` is `late blight`."""
    return re.sub(r"[\s_]+", " ", plain(name)).strip().casefold()


def split_alias(word: str) -> str | None:
    return _SPLITS.get(word.strip().lower())


def split_in_name(name: str) -> str | None:
    """The split that a file name such as `instances_val2017.json` speaks of."""
    found = {_SPLITS[word] for word in re.findall("[a-z]+", name.lower()) if word in _SPLITS}
    return found.pop() if len(found) == 1 else None


@lru_cache(maxsize=4096)
def parse_folder(folder: str) -> tuple[str | None, tuple[str, ...]]:
    """A relative folder's split, and its other parts less those such as `images` or `labels`."""
    parts = [part for part in plain(folder).split("/") if part and not is_role(part)]
    matches = [(i, _SPLIT_FOLDER.fullmatch(part.lower())) for i, part in enumerate(parts)]
    # A plain `train` beats `field_test`, and an inner folder beats an outer one.
    named = [(match[0] == match[1], i, match[1]) for i, match in matches if match]
    if not named:
        return None, tuple(parts)
    _, index, word = max(named)
    return _SPLITS[word], (*parts[:index], *parts[index + 1 :])


def is_role(part: str) -> bool:
    return bool(_ROLE.fullmatch(part.lower()))


def parts_of(path: str) -> tuple[str, str, str]:
    """Folder, stem and lower-case suffix of a POSIX path; pathlib is too slow for large sets."""
    folder, _, name = path.rpartition("/")
    stem, dot, suffix = name.rpartition(".")
    return (folder, stem, dot + suffix.lower()) if dot else (folder, name, "")
