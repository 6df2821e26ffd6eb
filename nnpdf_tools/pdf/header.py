"""The YAML header of an LHAPDF set (its .info file) or of one member."""

import json
import re
from collections.abc import Mapping
from typing import Any

import yaml

_WORD = re.compile(r"[a-z]+[0-9]?")
# libyaml reads a thousand ids ten times as fast. It gets only lines such as we write, on which
# it agrees with PyYAML.
_FAST_LOADER = getattr(yaml, "CBaseLoader", yaml.BaseLoader)
_ONLY_SIMPLE_LINES = re.compile(r'(\w+: ([\w.+-]+|"[ !#-\[\]-~]*"|\[[\w.+, -]*\])\n)+', re.ASCII)
_NOT_TEXT = ("true", "false", "yes", "no", "on", "off", "null", "y", "n")


class Header:
    """A header's keys and values, read as leniently as LHAPDF does, and its original text.

    The text is kept so that an update leaves the other lines as they are.
    """

    def __init__(self, content: bytes = b"") -> None:
        """Parse a header. Raise ValueError if it is not a YAML mapping."""
        self._text = content.decode("utf-8", "surrogateescape")
        # PyYAML refuses tabs and Latin-1. A space for each keeps the positions in the text.
        plain = "".join(c if c.isprintable() or c in "\r\n\ufeff" else " " for c in self._text)
        loader = (_FAST_LOADER if _ONLY_SIMPLE_LINES.fullmatch(plain) else yaml.BaseLoader)(plain)
        try:
            node = loader.get_node() if loader.check_node() else yaml.MappingNode("", [])
            if not isinstance(node, yaml.MappingNode):
                raise ValueError("it is not a list of keys and values")
            self.values: dict[Any, Any] = loader.construct_mapping(node, deep=True)
        except yaml.MarkedYAMLError as error:
            line = error.problem_mark.line + 1 if error.problem_mark else 1
            raise ValueError(f"line {line} is not valid YAML") from None
        self._places = [
            (key.value, start, start + len(plain[start : value.end_mark.index].rstrip()))
            for key, value in node.value
            for start in [key.start_mark.index]
        ]

    def raw_entry(self, key: str) -> str | None:
        """Return the text of a key and its value, exactly as it stands in the file."""
        return next((self._text[a:b] for name, a, b in self._places if name == key), None)

    def updated(self, entries: Mapping[str, Any]) -> bytes:
        """Return the text with these entries put in. Other keys and comments stay as they are."""
        lines = {key: f"{key}: {_as_yaml(value)}" for key, value in entries.items()}
        text = self._text
        if added := "".join(f"{line}\n" for key, line in lines.items() if key not in self.values):
            end = text.find("\n", self._places[-1][2]) + 1 if self._places else len(text)
            text = text[:end] + added + text[end:] if end or not text else f"{text}\n{added}"
        for key, start, end in reversed(self._places):
            text = text[:start] + lines.get(key, text[start:end]) + text[end:]
        return text.encode("utf-8", "surrogateescape")


def one_line(text: str) -> str:
    """Replace line breaks and other unprintable characters by spaces."""
    return "".join(letter if letter.isprintable() else " " for letter in text)


def _as_yaml(value: Any) -> str:
    """Format a value on one line, in the YAML that every reader of these files agrees on."""
    if isinstance(value, list):
        return f"[{', '.join(map(_as_yaml, value))}]"
    if isinstance(value, float):
        return f"{value:.7e}"
    if isinstance(value, str) and _WORD.fullmatch(value) and value not in _NOT_TEXT:
        return value  # other programs look for the very text "ErrorType: replicas"
    return json.dumps(one_line(value) if isinstance(value, str) else value, ensure_ascii=False)
