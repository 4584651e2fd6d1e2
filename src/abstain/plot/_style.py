"""The look that all plots share."""

from __future__ import annotations

from typing import Any

from matplotlib.axes import Axes
from matplotlib.ticker import FuncFormatter, NullLocator

from abstain._errors import InputError, shown
from abstain._text import printable
from abstain.curves._histogram import Axis

BLUE, VERMILION, GREEN, ORANGE = "#0072B2", "#D55E00", "#009E73", "#E69F00"
COLOURS = (BLUE, VERMILION, GREEN, ORANGE, "#CC79A7", "#56B4E9", "#F0E442", "#000000")
GREY = "#767676"
_DASHES = ("-", "--", "-.", (0, (1, 1)), (0, (5, 1, 1, 1, 1, 1)))


def axes(ax: Axes | None) -> Axes:
    """The user's axes, or those of a new figure."""
    if ax is None:
        from matplotlib import pyplot

        figure = pyplot.figure(figsize=(5.6, 4.2), layout="constrained")
        return figure.add_subplot()
    if not isinstance(ax, Axes):
        raise InputError(f"ax must be one matplotlib Axes, not {shown(ax)}.")
    return ax


def checked(result: object, kind: type, maker: str) -> None:
    """Refuse anything but the result of the function in `abstain.curves` that is meant."""
    if not isinstance(result, kind):
        raise InputError(f"This draws what abstain.curves.{maker} returns, not {shown(result)}.")


def literal(value: object) -> str:
    """A user's text, which matplotlib must neither typeset as a formula nor hide."""
    text = printable(str(value)).replace("$", r"\$")
    return f" {text}" if text.startswith("_") else text


def named(label: str | None, figures: str) -> str:
    """A line's entry in the legend."""
    return figures[0].upper() + figures[1:] if label is None else f"{literal(label)} ({figures})"


def score_axis(ax: Axes, axis: Axis) -> None:
    """Put scores across, in plain numbers whatever the scale."""
    ax.set(xscale=axis.scale, xlim=(axis.low, axis.high))
    if axis.scale != "linear":
        ax.xaxis.set_major_formatter(FuncFormatter(lambda score, _: f"{score:.12g}"))
        ax.xaxis.set_minor_locator(NullLocator())


def next_line(ax: Axes) -> dict[str, Any]:
    """A colour and dashes that no earlier model on these axes has."""
    drawn = sum(line.get_gid() == "model" for line in ax.lines)
    colour, dashes = COLOURS[drawn % len(COLOURS)], _DASHES[drawn % len(_DASHES)]
    return {"color": colour, "linestyle": dashes, "linewidth": 1.8, "gid": "model"}


def reference(ax: Axes, x: list[float], y: list[float], label: str) -> None:
    """A grey line to judge models against, drawn once however many of them there are."""
    if not any(line.get_gid() == "reference" for line in ax.lines):
        ax.plot(x, y, color=GREY, linewidth=1, linestyle=":", label=label, gid="reference")


def legend_above(ax: Axes, *entries: Any, columns: int = 3) -> None:
    """A legend that covers none of the picture."""
    spacing: dict[str, Any] = {"handlelength": 1.2, "columnspacing": 1.2, "borderaxespad": 0.2}
    place: dict[str, Any] = {"loc": "lower left", "bbox_to_anchor": (0, 1), "ncols": columns}
    ax.legend(*entries, frameon=False, fontsize="small", **place, **spacing)


def percentages() -> FuncFormatter:
    return FuncFormatter(lambda share, _: f"{abs(share) * 100:g}%")


def finish(ax: Axes, x: str, y: str, binned: bool = False, legend: str | None = "best") -> Axes:
    """Label the axes, and add the legend if there is anything to put in it."""
    ax.set(xlabel=x + (" (on binned scores)" if binned else ""), ylabel=y)
    ax.spines[["top", "right"]].set_visible(False)
    if legend and ax.get_legend_handles_labels()[0]:
        options: dict[str, Any] = {"loc": legend, "frameon": False, "fontsize": "small"}
        ax.legend(**options)
    return ax
