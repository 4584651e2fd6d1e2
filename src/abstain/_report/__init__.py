"""One HTML page that explains a rule.

`evidence` measures a rule and its `baselines`, seen as scores against two classes (`Rule._models`).
From those, `summary`, `context` and `tables` write the words, `charts` the drawings and `explorer`
the data behind the controls.
The templates in `page/` put them together, and escape every value.
"""

from abstain._report.document import Report, report

__all__ = ["Report", "report"]
