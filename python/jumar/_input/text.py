"""Text as people save and spell it."""

import codecs
from pathlib import Path

from jumar._files import read_bytes
from jumar._input.errors import InputError

_MARKS = (
    (codecs.BOM_UTF32_LE, "utf-32"),
    (codecs.BOM_UTF32_BE, "utf-32"),
    (codecs.BOM_UTF16_LE, "utf-16"),
    (codecs.BOM_UTF16_BE, "utf-16"),
)


def read_text(path: Path) -> str:
    """UTF-8, UTF-16 or UTF-32, else GBK or Windows-1252. Every line ends with `\\n`, and byte order marks are gone."""
    try:
        data = read_bytes(path)
    except OSError as error:
        raise InputError(f"cannot read {path}: {error.strerror}") from None
    encodings = [encoding for mark, encoding in _MARKS if data.startswith(mark)]
    if not encodings and b"\0" in data[:2]:
        encodings = ["utf-16-be" if data[0] == 0 else "utf-16-le"]
    for encoding in encodings or ("utf-8", "gb18030", "cp1252"):
        try:
            return data.decode(encoding).replace("\ufeff", "").replace("\r\n", "\n").replace("\r", "\n")
        except UnicodeDecodeError:
            continue
    raise InputError(f"{path} is not text in UTF-8, UTF-16 or GBK: save it as UTF-8")


def loosely(name: str) -> str:
    """Equal for AddCustom and add_custom."""
    return name.replace("_", "").lower()
