"""Lists and records that a program printed as text: JSON, Python, numpy, tensors, R and Spark."""

from __future__ import annotations

import json
import re
from collections import Counter
from typing import Any

from abstain._errors import InputError, shown

MOST_LEVELS = 100

_START = re.compile(r"\s*+(?:[\[({]|[A-Za-z_][\w.]*+\(|<tf\.Tensor:)")
_TOKEN = re.compile(
    r"""\s*+(?:
      (?P<text>'(?:[^'\\]|\\.)*+'|"(?:[^"\\]|\\.)*+")
    | (?P<option>(?:shape=\([^()]*+\)|\w++=(?:<[^<>]*+>|[^,()\[\]]*+)))
    | (?P<open>(?:[A-Za-z_][\w.]*+)?\(|[\[{])
    | (?P<sign>[\])},:])
    | (?P<word>[^\s\[\](){},:'"]++)
    )""",
    re.VERBOSE | re.DOTALL,
)
_WRAPPER = re.compile(
    r"(?:np\.|numpy\.|torch\.|tf\.)?(?:[Tt]ensor|(?:Device)?[Aa]rray|DenseVector|c|Decimal"
    r"|b?float\d*|u?int\d*|str_|bool_?)\("
)
_EAGER = re.compile(r"<tf\.Tensor: [^<>]*?numpy=(.*)>", re.DOTALL)
_NUMBER = re.compile(r"[-+]?(?:(?:\d++\.?\d*+|\.\d+)(?:e[-+]?\d+)?|inf|infinity|nan)", re.I | re.A)
_WORDS = {"true": True, "false": False, "none": None, "null": None, "na": None}
_CLOSING = {"(": ")", "[": "]", "{": "}"}


def printed_value(text: str) -> Any:
    """The list, record or wrapped number in a text, or else the text itself.

    >>> printed_value("[0.9 0.1]"), printed_value("tensor(0.25, device='cuda:0')")
    ([0.9, 0.1], 0.25)
    >>> printed_value("[{'label': 'a', 'score': 0.5}]"), printed_value("[0.1 ... 0.9]")
    ([{'label': 'a', 'score': 0.5}], '[0.1 ... 0.9]')
    """
    if not _START.match(text):
        return text
    try:
        return json.loads(text, object_pairs_hook=unrepeated)
    except (ValueError, RecursionError):
        pass
    eager = _EAGER.fullmatch(text.strip())
    try:
        return _parsed(eager[1] if eager else text.strip())
    except ValueError:
        return text


def unwrapped(text: str) -> str:
    """The one number or truth value in a list or a wrapper, or else the text itself.

    >>> unwrapped("tensor(3)"), unwrapped("[1.]"), unwrapped("[a]"), unwrapped("(1)")
    ('3', '1.0', '[a]', '(1)')
    """
    value = printed_value(text)
    while isinstance(value, list) and len(value) == 1:
        value = value[0]
    return str(value) if isinstance(value, int | float) else text


def unrepeated(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    """An object's members. `json` alone would keep the last of two with one key."""
    members = dict(pairs)
    if len(members) < len(pairs):
        [(key, _)] = Counter(key for key, _ in pairs).most_common(1)
        raise InputError(f"the key {shown(key)} appears twice.")
    return members


def _parsed(text: str) -> Any:
    """Each open bracket gathers its items, and the commas and colons between them."""
    stack: list[tuple[str, list[Any], list[str]]] = [("", [], [])]
    at = 0
    while at < len(text):
        token = _TOKEN.match(text, at)
        if token is None or len(stack) > MOST_LEVELS:
            raise ValueError
        at, (opening, items, signs) = token.end(), stack[-1]
        if token["open"]:
            stack.append((token["open"], [], []))
        elif token["sign"] in (",", ":"):
            if signs[-1:] != ["item"]:
                raise ValueError
            signs.append(token["sign"])
        elif token["sign"]:
            if token["sign"] != _CLOSING.get(opening[-1:]):
                raise ValueError
            value = _closed(*stack.pop())
            stack[-1][1].append(value)
            stack[-1][2].append("item")
        elif token["option"]:  # such as dtype=float32, which says nothing of the values
            if len(opening) < 2 or not items or signs.pop() != ",":
                raise ValueError
        else:
            items.append(_text(token["text"]) if token["text"] else _word(token["word"]))
            signs.append("item")
    [(_, [value], [_])] = stack
    return value


def _closed(opening: str, items: list[Any], signs: list[str]) -> Any:
    if ":" in signs or (opening == "{" and not items):
        pairs = ["item", ":", "item", ","] * (len(items) // 2)
        if opening != "{" or signs not in (pairs, pairs[:-1]):
            raise ValueError
        return unrepeated([(str(k), v) for k, v in zip(items[::2], items[1::2], strict=True)])
    if "," in signs and "item" in signs[1::2]:
        raise ValueError  # [0,9 0,1] has decimal commas, or something else amiss
    if len(opening) > 1:
        if not _WRAPPER.fullmatch(opening) or (len(items) != 1 and opening != "c("):
            raise ValueError
        return items[0] if len(items) == 1 else items
    if opening == "(" and signs == ["item"]:
        raise ValueError  # an accountant's negative number, and no tuple
    if opening == "(" and [*map(type, items)] == [int, list, list]:
        return {"type": 0, "size": items[0], "indices": items[1], "values": items[2]}
    return items


def _text(token: str) -> str:
    def unescaped(escape: re.Match[str]) -> str:
        code = escape[1]
        return chr(int(code[1:], 16)) if len(code) > 1 else {"n": "\n", "t": "\t"}.get(code, code)

    return re.sub(r"(?s)\\(x[0-9a-f]{2}|u[0-9a-f]{4}|.)", unescaped, token[1:-1])


def _word(word: str) -> Any:
    if word.lower() in _WORDS:
        return _WORDS[word.lower()]
    if not _NUMBER.fullmatch(word) or re.match(r"[-+]?0\d", word):  # [1,000] is not two numbers
        raise ValueError
    return int(word) if word.lstrip("+-").isdecimal() else float(word)
