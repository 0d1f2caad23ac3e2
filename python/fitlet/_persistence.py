"""Model files, which the fitlet command and C++ also read and write. They hold no code."""

import functools
import json
import os
from typing import TYPE_CHECKING, Any, ClassVar, NamedTuple

import numpy as np
from numpy.typing import NDArray

from fitlet import _core
from fitlet._preparation import Preparation, to_bytes, to_text

if TYPE_CHECKING:
    from sklearn.base import BaseEstimator as _Estimator
else:
    _Estimator = object

_ESTIMATORS: dict[str, type["Storable"]] = {}
_PLAINEST = {
    "ridge": "OnlineRidge",
    "ridge_classifier": "OnlineRidgeClassifier",
    "ridge_multilabel": "OnlineRidgeClassifier",
    "fixed_svm": "FixedPointSVC",
    "c_svc": "SVC",
    "nu_svc": "NuSVC",
    "epsilon_svr": "SVR",
    "nu_svr": "NuSVR",
    "one_class": "OneClassSVM",
}


class Contents(NamedTuple):
    """What an estimator keeps in a file, beside its parameters and its columns."""

    core: Any
    #: One for each of the core's classes, in its order.
    classes: NDArray[Any] | None
    #: Fitted values that the core does not have. A file from elsewhere has none.
    extras: dict[str, Any]


def _to_json(value: Any) -> Any:
    if isinstance(value, np.ndarray):
        return {"array": _to_json(value.tolist()), "dtype": value.dtype.str}
    if isinstance(value, dict):
        return {"items": [_to_json(list(item)) for item in value.items()]}
    if isinstance(value, list | tuple | range):
        items = [_to_json(item) for item in value]
        return {"tuple": items} if isinstance(value, tuple) else items
    if isinstance(value, np.number | np.bool_):
        return value.item()
    if isinstance(value, np.random.RandomState):
        return None  # It only seeds later fits.
    if value is None or isinstance(value, str | int | float):
        return value
    raise ValueError(f"a model file cannot hold {value!r}; use pickle")


def _from_json(value: dict[str, Any]) -> Any:
    if "array" in value:
        return np.array(value["array"], value["dtype"])
    if "items" in value:
        return dict(value["items"])
    return tuple(value["tuple"])


def _label_values(labels: list[bytes]) -> NDArray[Any]:
    """Return labels as numbers if they all are, and otherwise as text."""
    numbers = _core.to_numbers(labels)
    if np.isnan(numbers).any():
        return np.array([to_text(label) for label in labels])
    whole = (numbers == np.floor(numbers)).all() and (np.abs(numbers) < 2**63).all()
    return numbers.astype(np.int64) if whole else numbers


class Storable(_Estimator):
    """Gives an estimator save(), and lets load() make it."""

    _stored_as: ClassVar[str]
    #: For a model from the fitlet command, until the next fit.
    _preparation: Preparation | None = None

    def __init_subclass__(cls, **kwargs: Any) -> None:
        super().__init_subclass__(**kwargs)
        # A user's subclass is stored as the class that it derives from.
        if cls.__module__.startswith("fitlet."):
            cls._stored_as = cls.__name__
            _ESTIMATORS[cls.__name__] = cls

    def _contents(self) -> Contents:
        raise NotImplementedError

    def _restore(self, contents: Contents, model: _core.Model) -> None:
        """Become fitted."""
        raise NotImplementedError

    @staticmethod
    def _parameters_in(core: Any) -> dict[str, Any]:
        """Return the parameters that a core shows."""
        raise NotImplementedError

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write a model file, in one step: after a failure the file is the old one or the new."""
        self._as_model().save(path)

    @property
    def holds_training_rows_(self) -> bool:
        """Whether a saved file or a pickle has training rows in it, such as support vectors."""
        # A kernel function has no file, and its estimator keeps the rows to give it.
        return callable(getattr(self, "kernel", None)) or self._as_model().holds_training_rows()

    def _as_model(self, columns: Any = ()) -> _core.Model:
        """`columns` names the features, if the estimator does not know their names."""
        core, classes, extras = self._contents()
        settings = {
            "class": self._stored_as,
            "parameters": self.get_params(deep=False),
            "classes": classes,
            "extras": extras,
        }
        text = json.dumps(_to_json(settings))
        model = _core.Model.of_core(core)
        labels = None
        if classes is not None and np.array_equal(model.classes(), range(len(classes))):
            written = self._preparation.core.labels() if self._preparation else []
            spelling = dict(zip(_label_values(written).tolist(), written, strict=True))
            labels = [spelling.get(label, to_bytes(label)) for label in classes.tolist()]
        names = [to_bytes(name).strip() for name in getattr(self, "feature_names_in_", columns)]
        preparation = self._preparation.core if self._preparation else None
        model.prepare_for_saving(preparation, names, labels, text)
        return model


@functools.cache
def _parameter_names(kind: Any) -> frozenset[str]:
    """scikit-learn reads the signature anew each time, which takes longer than a small load."""
    return frozenset(kind().get_params(deep=False))


def _classes_of(model: _core.Model, labels: list[bytes], stored: Any) -> NDArray[Any] | None:
    if labels and len(model.classes()):
        labels = [labels[int(place)] for place in model.classes()]
    elif not labels:
        labels = [to_bytes(value) for value in model.classes().tolist()]
    # The command may have added classes since Python stored them.
    if stored is not None and [to_bytes(label) for label in stored.tolist()] == labels:
        return stored
    return _label_values(labels) if labels else None


def load(path: str | os.PathLike[str]) -> Any:
    """Return the estimator in a model file from Python, C++, the fitlet command or LIBSVM.

    A model from the command takes the columns of its training file, and encodes, fills and scales
    them as the command does. Raises ValueError for a damaged file.
    """
    model = _core.Model.load(path)
    core: Any = model.core()
    settings = json.loads(model.settings() or '{"items": []}', object_hook=_from_json)

    plainest = _ESTIMATORS[_PLAINEST[core.type if model.learner == "svm" else model.learner]]
    kind: Any = _ESTIMATORS.get(settings.get("class"), plainest)
    parameters = kind._parameters_in(core) | settings.get("parameters", {})
    estimator = kind(
        **{name: parameters[name] for name in parameters.keys() & _parameter_names(kind)}
    )

    preparation = Preparation(model.preparation())
    classes = _classes_of(model, preparation.core.labels(), settings.get("classes"))
    estimator._restore(Contents(core, classes, settings.get("extras", {})), model)
    estimator.n_features_in_ = preparation.width
    if any(preparation.names):
        estimator.feature_names_in_ = np.array(list(map(to_text, preparation.names)), object)
    if preparation.is_needed:
        estimator._preparation = preparation
    return estimator
