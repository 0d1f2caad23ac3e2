"""An estimator that reads its own columns, as the fitlet command does."""

import functools
import os
from collections.abc import Iterable
from numbers import Integral
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray
from sklearn.base import BaseEstimator, MetaEstimatorMixin, clone, is_classifier
from sklearn.exceptions import ConvergenceWarning
from sklearn.pipeline import Pipeline
from sklearn.utils import Tags, get_tags
from sklearn.utils.metaestimators import available_if
from sklearn.utils.validation import assert_all_finite, check_is_fitted, check_scalar, column_or_1d

from fitlet import _core
from fitlet._convertible import Convertible
from fitlet._labels import class_values, target_values
from fitlet._parameters import thread_limit
from fitlet._persistence import may_be_stored
from fitlet._preparation import Encoded, Preparation
from fitlet._reading import (
    LaidOutFile,
    options_for,
    own_columns,
    selectors,
    set_targets,
    set_weights,
    warn,
    warn_of,
)
from fitlet._recipes import extras_of, recipe_of, task_of
from fitlet._tables import Input, as_input, is_path, to_bytes, to_text
from fitlet.ridge import (
    GroupedRidge,
    RidgePath,
    _group_keys,
    _grouped_tables,
    _path,
    _prepared,
    _times,
)
from fitlet.svm import SVMSearchCV
from fitlet.svm._compact import BaseCompact
from fitlet.svm._search import _values

#: A column's name or its position from 0, or several of those.
Columns = str | int | Iterable[str | int] | None

_SCALES = ("auto", "none", "standard", "minmax")
_LAYOUT = ("delimiter", "decimal", "thousands", "header", "skip_rows", "all_rows", "zero_based")


def _delegated(method: str) -> Any:
    return available_if(lambda tabular: hasattr(tabular.estimator, method))


def _checked_targets(y: NDArray[Any], multi_output: bool) -> NDArray[Any]:
    """Refuse and warn of what scikit-learn's estimators do."""
    if y.dtype.kind == "f":
        assert_all_finite(y, allow_nan=True, input_name="y")
    return column_or_1d(y, warn=True) if y.shape[1:] == (1,) and not multi_output else y


@may_be_stored
class Tabular(Convertible, MetaEstimatorMixin, BaseEstimator):
    """Fits one of fitlet's estimators on a table with text columns and gaps.

    Text becomes one 0/1 feature for each category, a gap takes its column's mean, and dates and
    identifiers are left out with a warning. The model is the one that the fitlet command trains.

    X is the path of a data file, a pandas or Polars frame, an Arrow table or stream, an array, a
    dict of columns or a list of rows. Once fitted, the model finds its columns by their names.

    Parameters
    ----------
    estimator : estimator
        A fitlet regressor or classifier, OneClassSVM or SVMSearchCV.
    scale : "auto", "none", "standard" or "minmax"
        "auto" is "none" for ridge, "standard" for an SVM except on sparse text, "minmax" for
        FixedPointSVC, and a search's own `scale`. Ridge can learn in parts only without scaling.
    features : column or list of columns, optional
        The only columns to learn from.
    categorical : column or list of columns, optional
        Columns to take as categories whatever they hold, by name or by position from 0.
    ignore : column or list of columns, optional
        Columns to leave out.
    missing : value or list of values, optional
        Further marks of a gap, such as "-" or -999.
    keep : column or list of columns, optional
        Columns to use though they look like row numbers, identifiers or dates.
    group : column or list of columns, optional
        The columns of keys, which a GroupedRidge needs and no other estimator takes.
    time : column, optional
        The column of each row's time, which `time_window` needs, and which labels a path.
    date_order : "dmy", "mdy" or "ymd", optional
        Which number of a time such as 03/04/2021 is the day.
    letter_case : "auto", "keep" or "ignore"
        Whether texts that differ only in letter case are different values. "auto" reads words
        such as "Male" and "male" as one with a warning, and asks about short codes.
    delimiter, decimal, thousands, header, skip_rows, all_rows, zero_based
        The command's options of those names, for every X that is a path. They are needed only
        where a file allows two readings, and then the error names them.

    Attributes
    ----------
    estimator_ : estimator
        The fitted copy. It takes the same tables. Its `coef_` is for the features that
        get_feature_names_out() names, in their own units; its `support_vectors_` are scaled.
    classes_, feature_names_in_, n_features_in_
        As in scikit-learn.

    Examples
    --------
    >>> from fitlet import OnlineRidgeClassifier, Tabular
    >>> pets = {"weight": [4, 30, None, 25], "fur": ["short", "long", "short", "long"]}
    >>> model = Tabular(OnlineRidgeClassifier()).fit(pets, ["cat", "dog", "cat", "dog"])
    >>> model.predict_one({"weight": 28, "fur": "long"})
    'dog'
    """

    estimator_: Any

    def __init__(
        self,
        estimator: Any,
        *,
        scale: str = "auto",
        features: Columns = None,
        categorical: Columns = None,
        ignore: Columns = None,
        missing: Any = None,
        keep: Columns = None,
        group: Columns = None,
        time: str | int | None = None,
        date_order: str | None = None,
        letter_case: str = "auto",
        delimiter: str | None = None,
        decimal: str | None = None,
        thousands: str | None = None,
        header: bool | None = None,
        skip_rows: int = 0,
        all_rows: bool = False,
        zero_based: bool = False,
    ) -> None:
        self.estimator = estimator
        self.scale = scale
        self.features = features
        self.categorical = categorical
        self.ignore = ignore
        self.missing = missing
        self.keep = keep
        self.group = group
        self.time = time
        self.date_order = date_order
        self.letter_case = letter_case
        self.delimiter = delimiter
        self.decimal = decimal
        self.thousands = thousands
        self.header = header
        self.skip_rows = skip_rows
        self.all_rows = all_rows
        self.zero_based = zero_based

    def __sklearn_tags__(self) -> Tags:
        tags = get_tags(self.estimator)
        tags.input_tags.sparse = False
        tags.input_tags.allow_nan = tags.input_tags.string = True
        return tags

    def fit(
        self,
        X: Any,
        y: Any = None,
        *,
        target: Columns = None,
        sample_weight: Any = None,
        groups: ArrayLike | None = None,
    ) -> "Tabular":
        """Learn the rows of X.

        The targets are `y`, or else the columns of X that `target` names, by default the last.
        `sample_weight` is an array, or the name of a column. Rows without a target are left out.
        `groups` has a value for each row, for the splitter of an SVMSearchCV.
        """
        search = self.estimator if isinstance(self.estimator, SVMSearchCV) else None
        if groups is not None and not search:
            raise ValueError(
                "groups are for the splitter of an SVMSearchCV; "
                "a GroupedRidge takes the column that Tabular's group names"
            )
        learner = search._checked_template() if search else clone(self.estimator)
        recipe = self._recipe(learner, search)
        given, options = self._training_input(learner, X, y, target, sample_weight)
        if search:
            training = self._search(search, recipe, given, options, groups)
        else:
            training = _core.train(recipe, given, options)
        self._take_training(learner, training, X, y)
        if not search:
            return self._around(learner, None)
        positive = None
        if len(classes := getattr(learner, "classes_", ())) == 2:
            positive = class_values([training.model.positive_class()], np.asarray(classes)).item()
        return self._around(learner, (*training.grid(), positive))

    def _recipe(self, learner: Any, search: SVMSearchCV | None = None) -> _core.Recipe:
        recipe = recipe_of(learner)
        if not isinstance(self.scale, str) or self.scale not in _SCALES:
            raise ValueError(f"scale must be one of {_SCALES}, got {self.scale!r}")
        scale = search.scale if search and self.scale == "auto" else self.scale
        if scale != "auto":
            recipe.set_scale(scale)
        recipe.refuse_amounts()
        return recipe

    @staticmethod
    def _take_training(learner: Any, training: _core.Training, X: Any, y: Any) -> None:
        preparation = Preparation(training.model.preparation(), is_path(X), all_columns=True)
        known = target_values(X, y, preparation.core.targets()) if is_classifier(learner) else None
        learner._become(training.model, preparation, known, extras_of(training))
        warn_of(training.summary)
        for message in map(to_text, training.warnings):
            warn(message[0].upper() + message[1:], ConvergenceWarning)

    def _laid_out(self, X: Any) -> Any:
        if not is_path(X):
            return X if self.group is None else _group_keys.with_typed_keys(X, self.group)
        check_scalar(self.skip_rows, "skip_rows", Integral, min_val=0)
        return LaidOutFile(X, {name: getattr(self, name) for name in _LAYOUT})

    def _training_input(
        self, learner: Any, X: Any, y: Any, target: Columns, sample_weight: Any
    ) -> tuple[Input, _core.DataOptions]:
        if bool(selectors("group", self.group, X)) != isinstance(learner, GroupedRidge):
            raise ValueError("a GroupedRidge needs a group, and no other estimator takes one")
        task = task_of(learner)
        given = as_input(self._laid_out(X))
        if y is not None and target is not None:
            raise ValueError("give either y or target, and not both")
        _times.require_table_order(self, X)
        features, ignore = (
            selectors(name, getattr(self, name), X) for name in ("features", "ignore")
        )
        if self.features is not None and not features:
            raise ValueError("features is empty; give None for all the columns")
        if task != "outliers" and (own := own_columns(y, X)):
            y, target = None, own
            ignore = [column for column in ignore if column not in selectors("target", own, X)]
        if y is not None and task != "outliers":
            if isinstance(y, np.ndarray):
                y = _checked_targets(y, get_tags(learner).target_tags.multi_output)
            set_targets(given, y)
        elif target is None and task != "outliers" and isinstance(X, np.ndarray | list):
            raise ValueError("Tabular requires y to be passed, but the target y is None")
        marks = [] if self.missing is None else np.ravel(np.array(self.missing, object)).tolist()
        options = options_for(
            given,
            thread_limit(learner.n_jobs),
            target=selectors("target", target, X),
            features=features,
            group=selectors("group", self.group, X),
            ignore=ignore,
            categorical=selectors("categorical", self.categorical, X),
            keep=selectors("keep", self.keep, X),
            missing=[to_bytes(mark) for mark in marks],
            weight=set_weights(given, sample_weight),
            task=task,
        )
        options.set_letter_case(str(self.letter_case))
        self._set_time(options, X)
        return given, options

    def _set_time(self, options: _core.DataOptions, X: Any) -> None:
        if self.time is not None:
            options.set_time(selectors("time", self.time, X)[0], self.date_order)

    @staticmethod
    def _search(
        search: SVMSearchCV,
        recipe: _core.Recipe,
        given: Input,
        options: _core.DataOptions,
        groups: Any,
    ) -> _core.Training:
        data = _core.Dataset.read(given, options)
        data.refuse_amounts()
        splits = isinstance(search.cv, Integral | None) or hasattr(search.cv, "get_n_splits")
        if data.summary.rows_without_target and (groups is not None or not splits):
            by_number = "groups" if splits else "cv"
            raise ValueError(f"{by_number} lists rows by number, so every row must have a target")
        folds = search._folds(data.targets()[:, 0], groups)
        if search.pos_label is not None:
            recipe.set_pos_label(to_bytes(search.pos_label).strip())
        grid = _values("C", search.C), _values("gamma", search.gamma)
        recipe.set_search(*grid, search.scoring or "", folds)
        return data.train(recipe)

    def _around(self, learner: Any, grid: tuple[Any, ...] | None) -> "Tabular":
        """Become fitted. A search has a `grid`: the arguments of its _record()."""
        fitted = learner
        if grid is not None:
            fitted = clone(self.estimator)
            fitted._record(Pipeline([("svm", learner)]), *grid)
            learner.set_params(**fitted.best_params_)
        self.estimator_, self._grid = fitted, grid
        return self

    @property
    def _learner(self) -> Any:
        if "estimator_" not in vars(self):
            check_is_fitted(self)
        return self.estimator_ if self._grid is None else self.estimator_.best_estimator_[-1]

    @_delegated("partial_fit")  # type: ignore[untyped-decorator]
    def partial_fit(
        self,
        X: Any,
        y: Any = None,
        classes: ArrayLike | None = None,
        *,
        target: Columns = None,
        sample_weight: Any = None,
    ) -> "Tabular":
        """Learn more rows, with any new categories and classes, as `fitlet ridge --resume` does.

        The first call settles which columns are numbers, categories or left out. A compact SVM
        then only adapts its weights, and takes no new categories or classes.
        """
        if self.scale not in ("auto", "none"):
            raise ValueError(f"a model with scale={self.scale!r} cannot learn in parts; use fit")
        if isinstance(self.estimator, BaseCompact):
            if "estimator_" not in vars(self):
                self.fit(X, y, target=target, sample_weight=sample_weight)
            else:
                self._learner._adapt_to_table(self._laid_out(X), y, sample_weight, target)
        elif "estimator_" in vars(self):
            _times.require_table_order(self, X)
            rows, set_time = self._laid_out(X), functools.partial(self._set_time, X=X)
            _prepared.learn(
                self._learner, "partial_fit", rows, y, sample_weight, classes, target, set_time
            )
        else:
            learner = clone(self.estimator)
            given, options = self._training_input(learner, X, y, target, sample_weight)
            options.grow = True
            self._take_training(learner, _core.train(self._recipe(learner), given, options), X, y)
            _prepared.declare_classes(self._around(learner, None)._learner, classes)
        return self

    @_delegated("path")  # type: ignore[untyped-decorator]
    def path(
        self, X: Any, y: Any = None, *, target: Columns = None, sample_weight: Any = None
    ) -> RidgePath:
        """Learn more rows, and return the coefficients after each, as `fitlet ridge --path` does.

        A row with a gap is passed over, and keeps its place in the result.
        """
        _times.require_table_order(self, X, path=True)
        if "estimator_" in vars(self):
            learner = self._learner
            given, options = learner._preparation.labelled_input(
                self._laid_out(X), y, sample_weight, target, learner.n_jobs
            )
            self._set_time(options, X)
            found = _path.go_on(learner, given, options)
        else:
            learner = clone(self.estimator)
            given, options = self._training_input(learner, X, y, target, sample_weight)
            found = _core.path_of_recipe(self._recipe(learner), given, options)
            self._take_training(learner, found.training, X, y)
            self._around(learner, None)
        return _path.table_path(learner, found, X, self.time, self.group)

    def _answer(self, method: str, X: Any, **asked: bool) -> Any:
        """Encode and answer a block at a time, since the features can be far larger than X."""
        learner = self._learner
        preparation = learner._preparation
        if isinstance(learner, GroupedRidge):
            return _grouped_tables.predict(
                learner, preparation.input_of(self._laid_out(X), learning=True), **asked
            )
        given = preparation.input_of(self._laid_out(X))
        blocks = preparation.blocks(given, thread_limit(learner.n_jobs))
        answers = [getattr(learner, method)(Encoded(block), **asked) for block in blocks]
        if asked:
            return tuple(map(np.concatenate, zip(*answers, strict=True)))
        return answers[0] if len(answers) == 1 else np.concatenate(answers)

    def _asking_for_std(self, return_std: bool) -> dict[str, bool]:
        if return_std and not hasattr(self._learner, "leverage"):
            raise ValueError("only a ridge regression has standard deviations")
        return {"return_std": True} if return_std else {}

    def predict(self, X: Any, return_std: bool = False) -> Any:
        """Return a prediction for each row. An unknown category warns, and counts as a gap.

        With return_std, a ridge regression also gives the standard deviation of a new target.
        """
        return self._answer("predict", X, **self._asking_for_std(return_std))

    def predict_one(self, x: Any, return_std: bool = False) -> Any:
        """Predict one row: a dict or another row with names, or a sequence of values."""
        learner = self._learner
        preparation = learner._preparation
        asked = self._asking_for_std(True) if return_std else {}
        if isinstance(learner, GroupedRidge):
            given = preparation.row_input(self._laid_out(x))
            answer = _grouped_tables.predict(learner, given, return_std)
        else:
            answer = learner.predict(Encoded(preparation.row(x)[np.newaxis]), **asked)
        return (answer[0][0], answer[1][0]) if return_std else answer[0]

    @_delegated("decision_function")  # type: ignore[untyped-decorator]
    def decision_function(self, X: Any) -> NDArray[np.float64]:
        """Return the estimator's decision values."""
        return self._answer("decision_function", X)

    @_delegated("predict_proba")  # type: ignore[untyped-decorator]
    def predict_proba(self, X: Any) -> NDArray[np.float64]:
        """Return each row's probabilities, in the order of classes_."""
        return self._answer("predict_proba", X)

    @_delegated("predict_log_proba")  # type: ignore[untyped-decorator]
    def predict_log_proba(self, X: Any) -> NDArray[np.float64]:
        """Return the logarithms of predict_proba."""
        return self._answer("predict_log_proba", X)

    @_delegated("score_samples")  # type: ignore[untyped-decorator]
    def score_samples(self, X: Any) -> NDArray[np.float64]:
        """Return a OneClassSVM's decision function without its intercept."""
        return self._answer("score_samples", X)

    @_delegated("score")  # type: ignore[untyped-decorator]
    def score(self, X: Any, y: Any = None, sample_weight: Any = None) -> float:
        """Return the accuracy or R^2. Without `y`, the targets are the model's columns in X.

        Rows without a target are left out, as in fit. With `y`, a search gives its own `scoring`,
        and several targets are scored as in scikit-learn; without it, as by `fitlet score`.
        """
        learner = self._learner
        X = self._laid_out(X)
        apart = y is not None and not isinstance(sample_weight, str)
        if apart and (self._grid is not None or len(learner._preparation.target_names) > 1):
            return float(self.estimator_.score(X, y, sample_weight))
        given, options = learner._preparation.labelled_input(
            X, y, sample_weight, None, learner.n_jobs
        )
        score, summary = _core.score(learner._as_model(), given, options)
        warn_of(summary)
        return score

    def get_feature_names_out(self, input_features: Any = None) -> NDArray[Any]:
        """Return the names of the encoded features, such as "age" and "city=Oslo"."""
        names = self._learner._preparation.core.feature_names()
        return np.array([to_text(name) for name in names], object)

    @property
    def classes_(self) -> NDArray[Any]:
        return self._learner.classes_

    @property
    def offset_(self) -> NDArray[np.float64]:
        """That of a OneClassSVM."""
        return self._learner.offset_

    @property
    def holds_training_rows_(self) -> bool:
        """Whether a saved file or a pickle has training rows in it, such as support vectors."""
        return self._learner.holds_training_rows_

    @property
    def n_features_in_(self) -> int:
        return self._learner.n_features_in_

    @property
    def feature_names_in_(self) -> NDArray[Any]:
        return self._learner.feature_names_in_

    @feature_names_in_.setter
    def feature_names_in_(self, names: Any) -> None:
        # SHAP clears them on its copy of a model. The columns are found by the model's own names.
        self._learner.feature_names_in_ = names

    def _as_file(self) -> _core.Model:
        learner = self._learner
        blank = clone(self)
        if self._grid is not None and not isinstance(blank.estimator.cv, Integral):
            # A file holds no splitter, which matters only to a later fit.
            blank.estimator.cv = self.estimator_.n_splits_
        return learner._as_file(tabular=blank, grid=self._grid)

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write one model file, which fitlet.load, the command and C++ all take."""
        self._as_file().save(path)
