"""Lets a model that scales or encodes its own input do so again when it is cloned or refitted."""

from typing import Any, NamedTuple

import numpy as np
import scipy.sparse

from fitlet._preparation import Preparation
from fitlet._tables import labels_of, to_text

_USED = ("number", "category")


class Treatment(NamedTuple):
    """What was done to a model's columns. It has nothing of their values."""

    #: For Tabular.
    options: dict[str, Any]
    #: The name, which may be empty, and the role of each column that an array for the model has.
    columns: list[tuple[str, str]]
    #: The names of the columns that gave no features.
    others: list[str]

    @classmethod
    def of(cls, preparation: Preparation) -> "Treatment | None":
        """Return None if a plain fit would learn the same."""
        core = preparation.core
        if not (preparation.changes_numbers or core.has_marks):
            return None
        marks = [to_text(mark) for mark in core.marks()]
        left_out = ("target",) if preparation.all_columns else ("target", "unused", "group")
        return cls(
            {"scale": core.scaling, "missing": marks, "letter_case": core.letter_case},
            [(to_text(name), role) for name, role, _, _ in core.columns() if role not in left_out],
            [to_text(name) for name, role, _, _ in core.columns() if role not in _USED],
        )

    def options_for(self, X: Any) -> dict[str, Any]:
        """Return Tabular's options. The columns' roles hold only if X has those columns."""
        if scipy.sparse.issparse(X):
            raise ValueError(
                "this model scales or encodes its input, which it cannot fit anew on sparse rows\n"
                "  hint: pass X.toarray(), or put StandardScaler(with_mean=False) before "
                "type(model)(**model.get_params())"
            )
        labels = labels_of(X)
        roles: dict[str | int, str] = {}
        if labels and all(name in labels for name, _ in self.columns):
            roles.update(self.columns)
        elif np.shape(X)[1:] == (len(self.columns),):
            by_place = not labels or not any(name for name, _ in self.columns)
            roles.update(enumerate(role for _, role in self.columns if by_place))
        used = [column for column in roles if roles[column] != "unused"]
        categorical = [column for column in used if roles[column] == "category"]
        ignore = [column for column in roles if column not in used]
        ignore += [name for name in self.others if roles and name in (labels or ())]
        return self.options | {"ignore": ignore, "categorical": categorical, "keep": used}
