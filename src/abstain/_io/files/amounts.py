"""Amounts as people write them: with a currency on either side, or in an accountant's brackets."""

from __future__ import annotations

import re
from typing import Any, NamedTuple

from abstain._io.files.cells import is_number, narrow

_CODES = (
    "AED ARS AUD BDT BGN BRL BTC CAD CHF CLP CNY COP CZK DKK EGP EUR GBP GHS HKD HUF IDR ILS INR "
    "ISK JPY KES KRW KWD KZT LKR MAD MXN MYR NGN NOK NZD PEN PHP PKR PLN QAR RMB RON RSD RUB SAR "
    "SEK SGD THB TRY TWD TZS UAH UGX USD VND XAF XOF ZAR"
)
_CURRENCY = (
    r"(?>[A-Z]{0,3}[$\xa2-\xa5\u0e3f\u20a0-\u20bf\uffe0\uffe1\uffe5\uffe6]"
    rf"|(?i:{_CODES.replace(' ', '|')})|(?:kr|Fr|Rs|Rp|zł|Kč|Ft|lei)\.?|[円元원])"
)
_AMOUNT = re.compile(
    rf"(?P<a>[-+( ]*+)(?P<before>{_CURRENCY})?(?P<b>[-+( ]*+)"
    rf"(?P<digits>[.,]?[0-9](?:[0-9.,' ]*[0-9])?(?: ?%)?)"
    rf"(?P<c>[) ]*+)(?P<after>{_CURRENCY})?(?P<d>[) ]*+)"
)
_SIGNS = {"#": "", "+#": "", "-#": "-", "(#)": "-"}


class Amount(NamedTuple):
    """A signed number in its own notation, and its currency if it has one."""

    number: str
    currency: str | None


def amount_in(cell: Any) -> Amount | None:
    """The amount in a cell. One with two signs or two currencies is none.

    >>> amount_in("($1,200.50)"), amount_in("(-5)")
    (Amount(number='-1,200.50', currency='$'), None)
    """
    if not isinstance(cell, str) or len(cell) > 80:
        return None
    found = _AMOUNT.fullmatch(narrow(cell).strip())
    if found is None or not is_number(found["digits"]):
        return None
    sign = _SIGNS.get(f"{found['a']}{found['b']}#{found['c']}{found['d']}".replace(" ", ""))
    currency = found["before"] or found["after"]
    if sign is None or (found["before"] and found["after"]) or (currency and "%" in found[0]):
        return None
    return Amount(sign + found["digits"], currency and currency.upper().rstrip("."))
