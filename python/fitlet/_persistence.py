"""Model files, which the fitlet command and C++ also read and write. They hold no code."""

import functools
import json
import os
from datetime import timedelta
from typing import TYPE_CHECKING, Any, NamedTuple, TypeVar

import numpy as np
from numpy.typing import NDArray
from sklearn.base import BaseEstimator

from fitlet import _core
from fitlet._convertible import Convertible
from fitlet._labels import class_values
from fitlet._parameters import duration_text
from fitlet._preparation import Preparation
from fitlet._reading import named_targets
from fitlet._refitting import Treatment
from fitlet._tables import is_pandas, to_bytes, to_text

if TYPE_CHECKING:
    from sklearn.base import BaseEstimator as _Estimator
else:
    _Estimator = object

Kind = TypeVar("Kind", bound=type)

#: The classes that a file may name.
ESTIMATORS: dict[str, Any] = {}
#: The class for a file that names none: by the type of its core or, for an SVM, of its problem.
_PLAINEST = {
    "Ridge": "OnlineRidge",
    "RidgeClassifier": "OnlineRidgeClassifier",
    "RidgeMultiLabel": "OnlineRidgeClassifier",
    "GroupedRidge": "GroupedRidge",
    "FixedSvm": "FixedPointSVC",
    "c_svc": "SVC",
    "nu_svc": "NuSVC",
    "epsilon_svr": "SVR",
    "nu_svr": "NuSVR",
    "one_class": "OneClassSVM",
    "linear_svc": "LinearSVC",
    "linear_svr": "LinearSVR",
    "compact_svc": "CompactSVC",
    "compact_svr": "CompactSVR",
}
#: Two entries of a file's metadata. Unlearning erases the first, which may tell of the rows. The
#: second is the same without what does.
_RESULTS, _SETTINGS = "python", "python_settings"
#: The extras that tell nothing of the rows.
ROW_FREE = ("target_shape", "target_names")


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
    if isinstance(value, list | tuple | range | set) or is_pandas(value, "Index"):
        items = [_to_json(item) for item in value]
        return {"tuple": items} if isinstance(value, tuple) else items
    if isinstance(value, timedelta | np.timedelta64):
        return duration_text(value)
    if isinstance(value, np.number | np.bool_):
        return value.item()
    if isinstance(value, np.random.RandomState):
        return None  # It only seeds later fits.
    if value is None or isinstance(value, str | int | float):
        return value
    if isinstance(value, BaseEstimator) and (name := _stored_name(value)):
        return {"estimator": name, "parameters": _to_json(value.get_params(deep=False))}
    raise ValueError(f"a model file cannot hold {value!r}; use pickle")


def _from_json(value: dict[str, Any]) -> Any:
    if "array" in value:
        return np.array(value["array"], value["dtype"])
    if "items" in value:
        return dict(value["items"])
    if "estimator" in value:
        return _make(ESTIMATORS[value["estimator"]], value["parameters"])
    return tuple(value["tuple"])


def may_be_stored(kind: Kind) -> Kind:
    """Let a file name this class."""
    ESTIMATORS[kind.__name__] = kind
    return kind


def _stored_name(estimator: object) -> str | None:
    """A user's subclass is stored as the class that it derives from."""
    kinds = (kind for kind in type(estimator).__mro__ if ESTIMATORS.get(kind.__name__) is kind)
    return next((kind.__name__ for kind in kinds), None)


@functools.cache
def _parameter_names(kind: Any) -> frozenset[str]:
    """scikit-learn reads the signature anew each time, which takes longer than a small load."""
    return frozenset(kind._get_param_names())


def _make(kind: Any, parameters: dict[str, Any]) -> Any:
    return kind(**{name: parameters[name] for name in parameters.keys() & _parameter_names(kind)})


def _type_of(classes: NDArray[Any] | None) -> NDArray[Any] | None:
    """Return an empty array like the classes, without the length of the longest."""
    if classes is None or (classes.dtype == object and not isinstance(classes[0], str)):
        return None
    return np.empty(0, "U1" if classes.dtype.kind == "U" else classes.dtype)


def classes_in(
    model: _core.Model, preparation: _core.Preparation, known: NDArray[Any] | None
) -> NDArray[Any] | None:
    """Return a model's classes in its own order, with the types that `known` shows."""
    labels, numbers = preparation.labels(), model.classes().tolist()
    if numbers:
        labels = [labels[int(each)] if labels else to_bytes(each) for each in numbers]
    return class_values(labels, known) if labels else None


class Storable(Convertible, _Estimator):
    """Gives an estimator save(), and lets it become a Model and be made from one."""

    #: For a model that encodes, fills or scales its input.
    _preparation: Preparation | None = None
    #: For a clone of such a model, until it is fitted.
    _cloned_treatment: Treatment | None = None

    def __init_subclass__(cls, **kwargs: Any) -> None:
        super().__init_subclass__(**kwargs)
        if cls.__module__.startswith("fitlet."):
            may_be_stored(cls)

    def _treatment(self) -> Treatment | None:
        if self._preparation is None:
            return self._cloned_treatment
        return Treatment.of(self._preparation)

    def __sklearn_clone__(self) -> Any:
        twin = super().__sklearn_clone__()
        if (treatment := self._treatment()) is not None:
            twin._cloned_treatment = treatment
        return twin

    def _refuse_plain_refit(self, option: str) -> None:
        """For a fit that takes, beside X, what Tabular takes as the column `option`."""
        if self._treatment() is not None:
            raise ValueError(
                "this model scales or encodes its input, which this fit would not\n"
                f"  hint: use Tabular(model, {option}=...), or type(model)(**model.get_params())"
            )

    def _refitted(self, X: Any, y: Any, sample_weight: Any = None) -> bool:
        """Fit a model that scales or encodes its input as Tabular would. Leave any other alone."""
        if (treatment := self._treatment()) is None:
            return False
        plain = type(self)(**self.get_params(deep=False))
        tabular = ESTIMATORS["Tabular"](plain, **treatment.options_for(X))
        fitted = tabular.fit(X, y, sample_weight=sample_weight).estimator_
        # A search puts attributes of its own here, so only the results of an earlier fit may go.
        for name in [*vars(self)]:
            if name.endswith("_") or name in ("_as_stored", "_keys", "_cloned_treatment"):
                del self.__dict__[name]
        self.__dict__.update(vars(fitted) | self.get_params(deep=False))
        return True

    def _contents(self) -> Contents:
        raise NotImplementedError

    def _restore(self, contents: Contents, model: _core.Model) -> None:
        """Become fitted."""
        raise NotImplementedError

    @staticmethod
    def _parameters_in(core: Any) -> dict[str, Any]:
        """Return the parameters that a core shows."""
        raise NotImplementedError

    def _scaler(self) -> Preparation | None:
        """Return the preparation, if it scales the features that `coef_` has weights for."""
        scales = self._preparation is not None and self._preparation.scales
        return self._preparation if scales and not getattr(self, "random_features", None) else None

    def _shown_weights(self, weights: Any) -> Any:
        """Weights are shown in the units of the X that predict takes, as SHAP and people expect."""
        return weights if (scaler := self._scaler()) is None else scaler.unscaled_weights(weights)

    def _shown_intercept(self, intercept: Any) -> Any:
        if (scaler := self._scaler()) is None or not hasattr(self, "coef_"):
            return intercept
        return intercept + scaler.intercept_shift(self.coef_)

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write a model file, in one step: after a failure the file is the old one or the new."""
        self._as_file().save(path)

    @property
    def holds_training_rows_(self) -> bool:
        """Whether a saved file or a pickle has training rows in it, such as support vectors."""
        # A kernel function has no file, and its estimator keeps the rows to give it.
        return callable(getattr(self, "kernel", None)) or self._as_model().holds_training_rows()

    def _as_model(self, columns: Any = (), contents: Contents | None = None) -> _core.Model:
        """Return a copy. `columns` names the features, if the estimator does not know them."""
        core, classes, extras = contents or self._contents()
        model = _core.Model.of_core(core)
        labels = []
        if classes is not None and np.array_equal(model.classes(), range(len(classes))):
            labels = [to_bytes(label) for label in classes.tolist()]
        if self._preparation is not None:
            model.set_preparation(self._preparation.core, labels)
            return model
        names = [to_bytes(name).strip() for name in getattr(self, "feature_names_in_", columns)]
        targets = extras.get("target_names", ()) if any(names) else ()
        named = all(isinstance(name, str) for name in targets)
        model.name_columns(names, [to_bytes(name).strip() for name in targets if named], labels)
        return model

    def _as_file(self, columns: Any = (), **more: Any) -> _core.Model:
        """Return the model with all that load() needs, and `more`."""
        contents = self._contents()
        _, classes, extras = contents
        from_file = self._preparation is None or self._preparation.from_file
        parameters = self.get_params(deep=False)
        settings = {"class": _stored_name(self), "parameters": parameters, "from_file": from_file}
        items = _to_json(settings | more)["items"]
        entries = {_RESULTS: {"classes": classes, "extras": extras}}
        if hasattr(self, "unlearn"):
            row_free = {name: extras[name] for name in ROW_FREE if name in extras}
            entries[_SETTINGS] = {"classes": _type_of(classes), "extras": row_free}
        texts = {key: {"items": items + _to_json(own)["items"]} for key, own in entries.items()}
        model = self._as_model(columns, contents)
        for key, text in texts.items():
            model.set_metadata(key, json.dumps(text))
        return model

    def _become(
        self,
        model: _core.Model,
        preparation: Preparation,
        known_classes: NDArray[Any] | None,
        extras: dict[str, Any],
        core: Any = None,
    ) -> None:
        """Take a model's learner. `known_classes` shows the types that its classes are to have."""
        classes = classes_in(model, preparation.core, known_classes)
        if len(names := named_targets(preparation.target_names)) > 1:
            extras = {"target_names": names} | extras
        self._restore(Contents(core or model.core(), classes, extras), model)
        self.n_features_in_ = preparation.width
        if any(preparation.names):
            self.feature_names_in_ = np.array(list(map(to_text, preparation.names)), object)
        if preparation.is_needed or preparation.all_columns:
            self._preparation = preparation


def _remembered_parameters(preparation: _core.Preparation) -> dict[str, Any]:
    """Return the options that the command trained an SVM with."""
    options: dict[str, Any] = {to_text(name): value for name, value in preparation.options()}
    labels = preparation.labels()
    keys = [f"class_weight.{to_text(label)}" for label in labels]
    if options.keys() & keys:
        classes = zip(class_values(labels).tolist(), keys, strict=True)
        options["class_weight"] = {each: options[key] for each, key in classes if key in options}
    return options


def load(path: str | os.PathLike[str]) -> Any:
    """Return the estimator in a model file from Python, C++, the fitlet command or LIBSVM.

    A model from the command takes the columns of its training file, and encodes, fills and scales
    them as the command does. Raises ValueError for a damaged file.
    """
    model = _core.Model.load(path)
    core: Any = model.core()
    rest = model.preparation()
    text = rest.metadata(_RESULTS) or rest.metadata(_SETTINGS)
    settings = json.loads(text.decode(), object_hook=_from_json) if text else {}

    plainest = ESTIMATORS[_PLAINEST[getattr(core, "type", type(core).__name__)]]
    kind = ESTIMATORS.get(settings.get("class", ""), plainest)
    parameters = settings.get("parameters") or _remembered_parameters(rest)
    estimator = _make(kind, kind._parameters_in(core) | parameters)
    tabular = settings.get("tabular")
    preparation = Preparation(rest, settings.get("from_file", True), tabular is not None)
    estimator._become(model, preparation, settings.get("classes"), settings.get("extras", {}), core)
    return estimator if tabular is None else tabular._around(estimator, settings.get("grid"))
