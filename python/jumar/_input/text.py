"""Text as people save and spell it."""

import json
from pathlib import Path

from jumar._files import read_bytes
from jumar._input.errors import InputError


def read_text(path: Path) -> str:
    """Unicode, or the GBK of Chinese Windows. Every line ends with `\\n`, and byte order marks are gone."""
    try:
        data = read_bytes(path)
    except OSError as error:
        raise InputError(f"cannot read {path}: {error.strerror}") from None
    for encoding in (json.detect_encoding(data), "gb18030"):
        try:
            return data.decode(encoding).replace("\ufeff", "").replace("\r\n", "\n").replace("\r", "\n")
        except UnicodeDecodeError:
            continue
    raise InputError(f"{path} is not text in UTF-8, UTF-16 or GBK: save it as UTF-8")


def loosely(name: str) -> str:
    """Equal for AddCustom and add_custom."""
    return name.replace("_", "").lower()
