"""Online ridge as River's estimators, on dicts. A new key is a new feature, and an absent one is 0.

This module needs River: ``pip install 'fitlet[river]'``.
"""

from collections.abc import Callable, Hashable, Mapping
from typing import Any, SupportsFloat

from river import base

from fitlet import _core
from fitlet._parameters import flag
from fitlet.ridge._inputs import class_weights_of, options_of

Features = dict[Hashable, Any]


class _Keyed(base.Base):
    """A core whose features are named by keys. Until the first key, it has one that is always 0."""

    _ridge: Any
    #: The core's feature for each key, in the order in which the keys came.
    _places: dict[Hashable, int]

    def __setattr__(self, name: str, value: Any) -> None:
        # The core has taken the parameters, and would go on with the old value.
        is_set = not name.startswith("_") and "_ridge" in vars(self)
        if is_set and name in self._get_params() and value != getattr(self, name):
            raise AttributeError(f"{name} is fixed; for a new model use clone({{{name!r}: ...}})")
        super().__setattr__(name, value)

    def clone(
        self, new_params: dict[str, Any] | None = None, include_attributes: bool = False
    ) -> Any:
        """As in River, but what has been learned cannot go with other parameters."""
        if include_attributes and self._get_params() | (new_params or {}) != self._get_params():
            raise ValueError("the parameters are fixed, so include_attributes cannot change them")
        return super().clone(new_params, include_attributes)

    def _learn_new_keys(self, learn: Callable[..., bool], x: Features, y: Any, w: float) -> None:
        new = [key for key in x if key not in self._places]
        # Sorted, so that the order within a row does not change the model.
        numbers = {key: at for at, key in enumerate(sorted(new, key=repr), len(self._places))}
        places = self._places | {key: numbers[key] for key in new}
        ridge = self._ridge.widened(len(places))
        learn(ridge, places, x, y, w)
        self._ridge, self._places = ridge, places

    def _by_key(self, values: Any) -> dict[Hashable, float]:
        return {key: float(values[place]) for key, place in self._places.items()}


class OnlineRidge(_Keyed, base.Regressor):
    """Ridge regression that is exact after every row.

    A row takes O(n^2) time for the n keys seen so far.

    Parameters
    ----------
    alpha, fit_intercept, forgetting, window, huber
        As for fitlet.OnlineRidge.

    Attributes
    ----------
    weights : dict
        The weight of each key.
    intercept : float
        The prediction for an empty row.

    Examples
    --------
    >>> from fitlet.river import OnlineRidge
    >>> model = OnlineRidge(alpha=1e-9)
    >>> for x, y in [({"a": 1}, 3), ({"a": 2}, 5), ({"a": 2, "b": 1}, 9)]:
    ...     model.learn_one(x, y)
    >>> round(model.predict_one({"b": 2}), 3)
    9.0
    """

    def __init__(
        self,
        alpha: float = 1.0,
        fit_intercept: bool = True,
        forgetting: float = 1.0,
        window: int | None = None,
        huber: float | None = None,
    ) -> None:
        self.alpha = alpha
        self.fit_intercept = fit_intercept
        self.forgetting = forgetting
        self.window = window
        self.huber = huber
        self._ridge = _core.Ridge(1, 1, options_of(self, alpha))
        self._places = {}

    def learn_one(self, x: Features, y: float, w: float = 1.0) -> None:
        """Learn a row of weight `w`. A refused row changes nothing."""
        try:
            if not _core.learn_keyed_amount(self._ridge, self._places, x, y, w):
                self._learn_new_keys(_core.learn_keyed_amount, x, y, w)
        except TypeError:
            if isinstance(y, SupportsFloat):
                raise
            raise ValueError(f"y is {y!r}, expected a number") from None

    def predict_one(self, x: Features) -> float:
        """Predict one row. It is 0.0 before any learning."""
        return _core.predict_keyed_amount(self._ridge, self._places, x)

    @property
    def weights(self) -> dict[Hashable, float]:
        return self._by_key(self._ridge.coef()[0])

    @property
    def intercept(self) -> float:
        return float(self._ridge.intercept()[0])


class OnlineRidgeClassifier(_Keyed, base.Classifier):
    """Ridge regression on -1 and +1 for each class. A class may first appear at any time.

    The class with the highest score is predicted, and on a tie the one that came first. That need
    not be the most probable one.

    Parameters
    ----------
    alpha, fit_intercept, forgetting, window
        As for fitlet.OnlineRidge.
    class_weight : dict or None
        Multiplies the weight of each row of a class. It cannot be "balanced".
    probability : bool
        Calibrate probabilities as rows are learned, which River's metrics expect.

    Attributes
    ----------
    weights : dict
        For each class, the weight of each key in its score.

    Examples
    --------
    >>> from fitlet.river import OnlineRidgeClassifier
    >>> model = OnlineRidgeClassifier()
    >>> model.learn_one({"prize": 1, "now": 1}, "spam")
    >>> model.learn_one({"lunch": 1, "now": 1}, "ham")
    >>> model.predict_one({"prize": 1})
    'spam'
    """

    def __init__(
        self,
        alpha: float = 1.0,
        fit_intercept: bool = True,
        forgetting: float = 1.0,
        window: int | None = None,
        class_weight: Mapping[Any, float] | None = None,
        probability: bool = True,
    ) -> None:
        self.alpha = alpha
        self.fit_intercept = fit_intercept
        self.forgetting = forgetting
        self.window = window
        self.class_weight = class_weight
        self.probability = probability
        self._class_weight, balance = class_weights_of(class_weight)
        if balance:
            raise ValueError("class_weight='balanced' needs all the rows at once; give a dict")
        options = options_of(self, alpha)
        self._ridge = _core.RidgeClassifier(1, options, False, flag("probability", probability))
        self._places = {}
        #: The core knows a class by its place in this list.
        self._labels: list[Any] = []
        self._numbers: dict[Any, int] = {}

    @property
    def _multiclass(self) -> bool:
        return True

    def learn_one(self, x: Features, y: Any, w: float = 1.0) -> None:
        """Learn a row of weight `w`. A refused row changes nothing."""
        number = self._numbers.get(y, len(self._labels))
        is_new = number == len(self._labels)
        if is_new and (y is None or y != y):
            raise ValueError(f"y is {y!r}, expected a class")
        if is_new and self._class_weight:
            self._ridge.weigh_class(number, self._class_weight.get(y, 1.0))
        if not _core.learn_keyed_class(self._ridge, self._places, x, number, w):
            self._learn_new_keys(_core.learn_keyed_class, x, number, w)
        if is_new:
            self._numbers[y] = number
            self._labels.append(y)

    def predict_one(self, x: Features, **kwargs: Any) -> Any:
        """Return the class with the highest score, or None before any learning."""
        number = _core.predict_keyed_class(self._ridge, self._places, x)
        return self._labels[number] if self._labels else None

    def predict_proba_one(self, x: Features, **kwargs: Any) -> dict[Any, float]:
        """Return the probability of each class that has been seen."""
        if not self.probability:
            raise NotImplementedError("predict_proba_one needs probability=True")
        return _core.predict_keyed_probabilities(self._ridge, self._places, x, self._labels)

    @property
    def weights(self) -> dict[Any, dict[Hashable, float]]:
        """For each class, the weight of each key in its score."""
        return dict(zip(self._labels, map(self._by_key, self._ridge.coef()), strict=True))
