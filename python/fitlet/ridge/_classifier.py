"""Multi-class and multi-label classification by online ridge."""

from collections.abc import Mapping
from types import MappingProxyType
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray
from sklearn.base import ClassifierMixin
from sklearn.utils import Tags
from sklearn.utils.metaestimators import available_if

from fitlet import _core
from fitlet._parameters import flag
from fitlet._persistence import Contents
from fitlet._rows import Rows, naming_columns
from fitlet._targets import Floats, as_classes
from fitlet.ridge import _inputs
from fitlet.ridge._base import BaseRidge, Self
from fitlet.ridge._inputs import Block, Row


def _united(ours: NDArray[Any], theirs: NDArray[Any]) -> NDArray[Any]:
    if len({isinstance(label, str) for label in (*ours[:1], *theirs[:1])}) > 1:
        raise ValueError(f"cannot mix text and numbers as labels: {ours[0]!r} and {theirs[0]!r}")
    return np.union1d(ours, theirs)


def _places(classes: NDArray[Any], labels: NDArray[Any]) -> NDArray[np.intc]:
    return classes.searchsorted(labels).astype(np.intc)


def _has_probability(estimator: "OnlineRidgeClassifier") -> bool:
    if not estimator.probability:
        raise AttributeError("predict_proba needs probability=True")
    return True


class OnlineRidgeClassifier(ClassifierMixin, BaseRidge):
    """Ridge regression on -1 and +1 targets, one for each class or label.

    A two-dimensional y of 0 and 1 is multi-label. Otherwise the class with the highest score wins,
    and a class may first appear at any time.

    Parameters
    ----------
    class_weight : dict, "balanced" or None
        Multiplies the weight of each row of a class. "balanced" gives the classes of ``fit`` the
        same total weight, and later rows keep those weights.
    probability : bool
        Calibrate probabilities as rows are learned. They never change a label.
    alpha, fit_intercept, forgetting, window, n_jobs, random_features, gamma, random_state
        As for OnlineRidge.

    Attributes
    ----------
    classes_ : ndarray
        The classes seen so far, sorted.
    coef_, intercept_ : ndarray
        The weights and the intercept of each class or label; for two classes, those of the second.
    penalty_, n_samples_seen_
        As for OnlineRidge.

    Examples
    --------
    >>> from fitlet import OnlineRidgeClassifier
    >>> model = OnlineRidgeClassifier().fit([[1, 0, 0], [0, 1, 0]], ["cat", "dog"])
    >>> model = model.learn_one([0, 0, 1], "fish")
    >>> model.predict([[0, 0.1, 0.9]]).tolist()
    ['fish']
    """

    class_weight: Mapping[Any, float] | str | None = None
    probability: bool = False
    _fixed_too = ("class_weight", "probability")

    def __init__(
        self,
        alpha: float = 1.0,
        *,
        fit_intercept: bool = True,
        forgetting: float = 1.0,
        window: int | None = None,
        n_jobs: int | None = None,
        random_features: int | None = None,
        gamma: float = 1.0,
        random_state: int | None = None,
        class_weight: Mapping[Any, float] | str | None = None,
        probability: bool = False,
    ) -> None:
        self.alpha = alpha
        self.fit_intercept = fit_intercept
        self.forgetting = forgetting
        self.window = window
        self.n_jobs = n_jobs
        self.random_features = random_features
        self.gamma = gamma
        self.random_state = random_state
        self.class_weight = class_weight
        self.probability = probability

    #: Sorted. The core knows a class by its place here.
    classes_: NDArray[Any]
    _place_of: Mapping[Any, int] = MappingProxyType({})

    def __setstate__(self, state: dict[str, Any]) -> None:
        super().__setstate__(state)
        if self._place_of:
            # skops reads the keys False and True back as one.
            self._place_of = {label: place for place, label in enumerate(self.classes_.tolist())}

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.classifier_tags.multi_label = self.class_weight is None and not self.probability
        return tags

    @property
    def _multi_label(self) -> bool:
        return isinstance(self._ridge, _core.RidgeMultiLabel)

    def _adopt(self, ridge: Any, names: NDArray[Any] | None, **attributes: Any) -> None:
        if "classes_" in attributes:
            multi_label = isinstance(ridge, _core.RidgeMultiLabel)
            labels = [] if multi_label else attributes["classes_"].tolist()
            attributes["_place_of"] = {label: place for place, label in enumerate(labels)}
        super()._adopt(ridge, names, **attributes)

    def _target_attributes(self) -> dict[str, object]:
        return {"classes_": self.classes_, "_target_names": self._target_names}

    @staticmethod
    def _parameters_in(core: Any) -> dict[str, Any]:
        shown = BaseRidge._parameters_in(core)
        if isinstance(core, _core.RidgeClassifier):
            _, balanced, probability = core.class_options()
            shown |= {"class_weight": "balanced" if balanced else None, "probability": probability}
        return shown

    def _restore(self, contents: Contents, model: _core.Model) -> None:
        super()._restore(contents, model)
        if self.class_weight is None and not self._multi_label:
            weights = self._ridge.class_options()[0]
            places = self._place_of
            self.class_weight = {
                k: weights[places[k]] for k in places if places[k] in weights
            } or None

    def _learning(self) -> Any:
        if self._options_changed:
            given, balance = _inputs.class_weights_of(self.class_weight)
            built: Any = ({}, False, False) if self._multi_label else self._fitted().class_options()
            weights, balanced, probability = built
            same_weights = balance == balanced and (
                balanced
                or all(given.get(k, 1) == weights.get(at, 1) for k, at in self._place_of.items())
            )
            if not same_weights or probability != self.probability:
                raise ValueError(
                    f"{'probability' if same_weights else 'class_weight'} has changed since the "
                    "model began to learn; set it back, or start again with fit"
                )
        return super()._learning()

    def _new_core(self, features: int, options: _core.RidgeOptions) -> _core.RidgeClassifier:
        _, balance = _inputs.class_weights_of(self.class_weight)
        return _core.RidgeClassifier(
            features, options, balance, flag("probability", self.probability)
        )

    def _weigh_classes(self, ridge: Any, classes: NDArray[Any], all_there: bool) -> None:
        """Tell a core the weights of its classes. With `all_there`, no others are expected."""
        given, _ = _inputs.class_weights_of(self.class_weight)
        labels = classes.tolist() if given else []
        # As in scikit-learn, a fold may lack a class; but then every other must have its weight.
        if all_there and (unknown := given.keys() - labels) and set(labels) - given.keys():
            raise ValueError(f"class_weight has {unknown.pop()!r}, but the classes are {labels}")
        for place, label in enumerate(labels):
            if label in given:
                ridge.weigh_class(place, given[label])

    def _blank_core(self, options: _core.RidgeOptions) -> Any:
        if self._multi_label:
            return super()._blank_core(options)
        ridge = self._new_core(self._ridge.features(), options)
        for place in range(len(self.classes_)):
            ridge.add_class(place)
        return ridge

    def _numbered_for(self, classes: NDArray[Any]) -> Any:
        """Return the core, or a copy of it, that knows its classes by their place in `classes`."""
        if len(classes) == len(self.classes_):
            return self._ridge
        return self._ridge.relabelled(_places(classes, self.classes_))

    def _call(self, ridge: Any, method: str, block: Block, names: NDArray[Any] | None) -> Any:
        """Call a learning method of `ridge`, which is the present core or a blank one."""
        if isinstance(ridge, _core.RidgeMultiLabel):
            result = getattr(ridge, method)(block.rows, _inputs.as_columns(block.y), block.weights)
            if ridge is not self._ridge:
                self._adopt(ridge, names, classes_=np.arange(ridge.outputs()))
            return result

        classes, places = as_classes(block.y, self)
        seen, declared = classes, classes[:0]
        if block.classes is not None:
            declared = as_classes(np.asarray(block.classes), self)[0]
            classes = _united(classes, declared)
        if ridge is self._ridge:
            classes = _united(self.classes_, classes)
            ridge = self._numbered_for(classes)
        if ridge is not self._ridge:
            self._weigh_classes(ridge, classes, method == "fit")
        for place in _places(classes, declared):
            ridge.add_class(place)
        labels = _places(classes, seen)[places.astype(np.intp)]
        result = getattr(ridge, method)(block.rows, labels, block.weights)
        if ridge is not self._ridge:
            self._adopt(ridge, names, classes_=classes)
        if method == "unlearn":
            self._drop_emptied_classes()
        # Before any class is known, the first stands in.
        return None if result is None else classes[np.maximum(result, 0)]

    def _drop_emptied_classes(self) -> None:
        kept = self.classes_[self._ridge.classes()]
        if len(kept) < len(self.classes_):
            # The width of a text array would still tell the length of the longest name.
            classes = np.array(kept.tolist(), str) if kept.dtype.kind == "U" else kept
            ridge = self._ridge.relabelled(np.arange(len(kept), dtype=np.intc))
            self._adopt(ridge, self._names(), classes_=classes)

    def _start(self, method: str, block: Block, names: NDArray[Any] | None) -> Any:
        ridge: Any
        if block.y.ndim == 2 and block.y.shape[1] > 1:
            if self.class_weight is not None or self.probability:
                name = "probability" if self.probability else "class_weight"
                raise ValueError(f"{name} needs one class a row, but y is multi-label")
            ridge = _core.RidgeMultiLabel(block.features, block.y.shape[1], self._options())
        else:
            ridge = self._new_core(block.features, self._options())
        return self._call(ridge, method, block, names)

    def _go_on(self, method: str, block: Block) -> Any:
        return self._call(self._learning(), method, block, self._names())

    def _merge(self, other: Any, same_start: bool) -> None:
        if self._multi_label != other._multi_label:
            raise ValueError("cannot merge a multi-label model with a multi-class one")
        if self._multi_label:
            return super()._merge(other, same_start)
        classes = _united(self.classes_, other.classes_)
        ridge = self._numbered_for(classes)
        ridge.merge(other._numbered_for(classes), same_start)
        self._adopt(ridge, self._names(), classes_=classes, _preparation=self._preparation)

    def partial_fit(
        self: Self,
        X: Rows,
        y: ArrayLike,
        classes: ArrayLike | None = None,
        sample_weight: ArrayLike | None = None,
    ) -> Self:
        """Learn more rows. `classes` makes classes known ahead of their rows; it is optional."""
        self._learn(X, "partial_fit", y, sample_weight, classes)
        return self

    def prequential(
        self, X: Rows, y: ArrayLike, sample_weight: ArrayLike | None = None
    ) -> NDArray[Any]:
        """Learn the rows, and return what was predicted for each just before it was learned.

        A row is predicted among the classes seen before it; a model's very first, as classes_[0].
        """
        predicted = self._learn(X, "prequential", y, sample_weight)
        return predicted.astype(int) if self._multi_label else predicted

    def score(self, X: Rows, y: ArrayLike, sample_weight: ArrayLike | None = None) -> float:
        """Return the accuracy. The columns of a frame of targets count by their names."""
        return super().score(X, self._in_target_order(y), sample_weight)

    @naming_columns
    def decision_function(self, X: Rows) -> Floats:
        """Return a score for each class or label; for two classes, that of the second."""
        rows = self._rows(X)
        scores = self._ridge.decision_function(rows)
        return scores[:, 1] if self._is_binary else scores

    @available_if(_has_probability)  # type: ignore[untyped-decorator]
    @naming_columns
    def predict_proba(self, X: Rows) -> Floats:
        """Return each row's probabilities, in the order of classes_."""
        rows = self._rows(X)
        if self._multi_label:
            raise ValueError("a multi-label model has no probabilities")
        return self._ridge.predict_proba(rows)

    @available_if(_has_probability)  # type: ignore[untyped-decorator]
    def predict_log_proba(self, X: Rows) -> Floats:
        """Return the logarithms of predict_proba."""
        return np.log(self.predict_proba(X))

    @naming_columns
    def predict(self, X: Rows) -> NDArray[Any]:
        """Return each row's class with the highest score, or its 0 or 1 for each label."""
        return self._predict_features(self._rows(X))

    def _predict_features(self, rows: object) -> NDArray[Any]:
        with self._lock:
            ridge, classes = self._ridge, self.classes_
        predicted = ridge.predict(rows)
        return predicted.astype(int) if self._multi_label else classes[predicted]

    def predict_one(self, x: Row) -> Any:
        """Predict one row's class, or its array of labels. None before any learning."""
        if self._ridge is None:
            return None
        if self._preparation is not None:
            return self._predict_features(self._row(x)[np.newaxis])[0]
        if self._multi_label:
            labels = np.empty(len(self.classes_))
            if not self._ridge.predict_vector(x, labels):
                self._ridge.predict_vector(self._row(x), labels)
            return labels.astype(int)
        with self._lock:
            place = self._ridge.predict_one(x)
            return self.classes_[self._ridge.predict_one(self._row(x)) if place is None else place]

    def learn_one(
        self, x: Row, y: Any, sample_weight: float | None = None
    ) -> "OnlineRidgeClassifier":
        """Learn one row. It is quickest as a contiguous float64 array."""
        with self._lock:
            # The core's own learn_one returns False for a row that is not plain float64.
            place = None if y.__hash__ is None else self._place_of.get(y)
            if self._preparation is not None:
                self._learn_as_block(x, y, sample_weight)
            elif place is not None and not self._options_changed:
                if not self._ridge.learn_one(x, place, sample_weight):
                    self._ridge.learn_one(self._row(x), place, sample_weight)
            elif self._multi_label:
                if not self._learning().learn_one(x, y, sample_weight):
                    self._learn_as_block(x, y, sample_weight)
            else:
                # The first row, a new class, or options that must be checked first.
                self._learn_as_block(x, y, sample_weight)
        return self

    @property
    def _is_binary(self) -> bool:
        return not self._multi_label and len(self.classes_) == 2

    @property
    def coef_(self) -> Floats:
        """Classes or labels by features; for two classes, the second's vector. It is a copy."""
        coef = self._shown_weights(self._fitted().coef())
        return coef[1] if self._is_binary else coef

    @property
    def intercept_(self) -> Any:
        intercept = self._fitted().intercept()
        if not self._ridge.options().fit_intercept:
            return self._shown_intercept(0.0)
        return self._shown_intercept(intercept[1:] if self._is_binary else intercept)
