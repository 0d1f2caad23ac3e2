"""Lets skl2onnx convert fitlet's estimators, with the outputs that it gives scikit-learn's.

skl2onnx loads this by itself for an estimator, a Pipeline or a search. Import it before converting
an ensemble of fitlet's estimators, such as a CalibratedClassifierCV or a StackingClassifier.
"""

import copy
import json
from typing import Any

from onnx import GraphProto, ModelProto, TensorProto, helper
from skl2onnx import update_registered_converter
from skl2onnx.common import data_types
from sklearn.base import is_classifier, is_outlier_detector

import fitlet
from fitlet._convertible import Convertible
from fitlet._pipelines import as_one_model

_TENSOR_TYPES: dict[int, Any] = {
    TensorProto.FLOAT: data_types.FloatTensorType,
    TensorProto.DOUBLE: data_types.DoubleTensorType,
    TensorProto.INT64: data_types.Int64TensorType,
    TensorProto.STRING: data_types.StringTensorType,
}
_OPTIONS = {
    "zipmap": [True, False],
    "raw_scores": [True, False],
    "nocl": [True, False],
    "output_class_labels": [False],
}
#: The oldest operator set that fitlet's graphs are valid in.
_LEAST_OPSET = 13
#: Stands for a key that is not a whole number, in a model whose keys all are.
_NO_KEY = -(2**63)


def _element_type(variable: Any) -> int:
    return variable.type.to_onnx_type().tensor_type.elem_type


def _width(variable: Any) -> int:
    return variable.get_second_dimension() or 1


def _real_type(inputs: Any) -> int:
    """Float if the numbers come as float, and otherwise double."""
    given = {_element_type(variable) for variable in inputs}
    single = TensorProto.FLOAT in given and TensorProto.DOUBLE not in given
    return TensorProto.FLOAT if single else TensorProto.DOUBLE


def _exported(model: Any, inputs: Any) -> ModelProto:
    single = _real_type(inputs) == TensorProto.FLOAT
    return fitlet.to_onnx(model, precision="float" if single else "double")


def declare_outputs(scope: Any, model: Any, inputs: Any) -> list[Any]:
    """Return the variables that an estimator gives, under skl2onnx's usual names."""
    # The operator gets a copy. GridSearchCV's parser would otherwise take the operator over, and
    # pass its outputs through an Identity, which takes no dictionaries.
    twin = copy.copy(model)
    scope.add_options(id(twin), scope.get_options(model))
    scope.replace_raw_operator(model, twin, _alias(type(model)))

    real = _TENSOR_TYPES[_real_type(inputs)]
    declare = scope.declare_local_variable
    if is_outlier_detector(model):
        return [declare("label", data_types.Int64TensorType()), declare("scores", real())]
    if not is_classifier(model):
        return [declare("variable", real())]
    label = _TENSOR_TYPES[_exported(model, inputs).graph.output[0].type.tensor_type.elem_type]
    zipmap = scope.get_options(model, {"zipmap": True})["zipmap"]
    if not (zipmap and hasattr(model, "predict_proba")) or label is data_types.DoubleTensorType:
        return [declare("label", label()), declare("probabilities", real())]
    by_class = data_types.DictionaryType(label([]), data_types.FloatTensorType([]))
    return [
        declare("output_label", label([None])),
        declare("output_probability", data_types.SequenceType(by_class)),
    ]


def _parse(scope: Any, model: Any, inputs: Any, custom_parsers: Any = None) -> Any:
    operator = scope.declare_local_operator(_alias(type(model)), model)
    operator.inputs = inputs
    operator.outputs.extend(declare_outputs(scope, model, inputs))
    return operator.outputs


def _set_shapes(operator: Any) -> None:
    model, rows = operator.raw_operator, operator.inputs[0].get_first_dimension()
    if isinstance(model, fitlet.ForwardSelector):
        operator.outputs[0].set_type(type(operator.inputs[0].type)([rows, len(model.selected_)]))
        return
    answer = _exported(model, operator.inputs).graph.output[0].type.tensor_type
    targets = [extent.dim_value for extent in answer.shape.dim[1:]]
    if is_classifier(model):
        shapes = [[rows, *targets], [rows, len(model.classes_)]]
    else:
        shapes = [[rows, *(targets or [1])]] * 2
    types = [answer.elem_type, _real_type(operator.inputs)]
    for variable, kind, shape in zip(operator.outputs, types, shapes, strict=False):
        if isinstance(variable.type, data_types.TensorType):
            variable.set_type(_TENSOR_TYPES[kind](shape))


class _Builder:
    """Adds to skl2onnx's graph."""

    def __init__(self, scope: Any, container: Any) -> None:
        self.scope, self.container = scope, container

    def node(self, kind: str, *inputs: str, output: str = "", **attributes: Any) -> str:
        output = output or self.scope.get_unique_variable_name(kind)
        attributes.setdefault("op_version", _LEAST_OPSET)
        self.container.add_node(kind, list(inputs), output, name=output, **attributes)
        return output

    def integers(self, *values: int) -> str:
        name = self.scope.get_unique_variable_name("integers")
        self.container.add_initializer(name, TensorProto.INT64, [len(values)], list(values))
        return name

    def text(self, value: str) -> str:
        name = self.scope.get_unique_variable_name("text")
        self.container.add_initializer(name, TensorProto.STRING, [1], [value.encode()])
        return name

    def matrix(self, variable: Any, kind: int) -> str:
        """Return the variable as rows of that type, with the values that the host would read."""
        rows, given = variable.onnx_name, _element_type(variable)
        if len(variable.type.shape) != 2:
            rows = self.node("Reshape", rows, self.integers(-1, 1))
        if given == kind:
            return rows
        if given == TensorProto.BOOL and kind == TensorProto.STRING:
            return self.node("Where", rows, self.text("True"), self.text("False"))
        real = given in (TensorProto.FLOAT, TensorProto.DOUBLE)
        # A cast reads "1,5" as 1, and writes only the first digits of a real number.
        if given == TensorProto.STRING or (real and kind == TensorProto.STRING):
            wanted = "text" if kind == TensorProto.STRING else "numbers"
            raise ValueError(
                f"the model takes {variable.raw_name!r} as {wanted}; give that input this type"
            )
        cast = self.node("Cast", rows, to=kind)
        if real and kind == TensorProto.INT64:
            is_whole = self.node("Equal", self.node("Floor", rows), rows)
            return self.node("Where", is_whole, cast, self.integers(_NO_KEY))
        return cast

    def include(self, exported: ModelProto, feeds: dict[str, str]) -> dict[str, str]:
        """Add a whole graph, and return the names that its outputs have here."""
        graph = exported.graph
        outputs = [output.name for output in graph.output]
        prefix = self.scope.get_unique_variable_name("fitlet") + "_"
        _rename(graph, prefix, feeds)
        for tensor in graph.initializer:
            values = list(tensor.string_data) or tensor
            self.container.add_initializer(tensor.name, tensor.data_type, tensor.dims, values)
        versions = {entry.domain: entry.version for entry in exported.opset_import}
        for node in graph.node:
            attributes = {each.name: helper.get_attribute_value(each) for each in node.attribute}
            self.container.add_node(
                node.op_type,
                list(node.input),
                list(node.output),
                node.domain,
                versions[node.domain],
                node.name,
                **attributes,
            )
        return {name: prefix + name for name in outputs}


def _rename(graph: GraphProto, prefix: str, feeds: dict[str, str]) -> None:
    """Connect a graph to its feeds, and keep its other names apart from skl2onnx's."""
    for part in (*graph.input, *graph.output, *graph.initializer, *graph.node):
        part.name = prefix + part.name
    for node in graph.node:
        node.input[:] = [feeds.get(name, prefix + name) for name in node.input]
        node.output[:] = [prefix + name for name in node.output]
        for attribute in node.attribute:
            if attribute.HasField("g"):
                _rename(attribute.g, prefix, {})


def _cells_by_column(model: Any, variables: list[Any]) -> dict[str, tuple[Any, int]]:
    """Find each of the model's columns among the variables, by name or else by position."""
    stored = as_one_model(model, "export").preparation()
    roles = {
        name.decode() or str(place + 1): role
        for place, (name, role, _, _) in enumerate(stored.columns())
    } or {str(place + 1): "number" for place in range(stored.features)}
    used = [name for name, role in roles.items() if role not in ("target", "unused")]
    if isinstance(model, fitlet.GroupedRidge):
        # As in its predict, the keys come after the rows.
        keys = [list(roles)[place] for place in stored.key_places()]
        used = [name for name in used if name not in keys] + keys
    named = {variable.raw_name: (variable, 0) for variable in variables if _width(variable) == 1}
    if named.keys() >= set(used):
        return named
    cells = [(variable, place) for variable in variables for place in range(_width(variable))]
    for names in (used, [name for name, role in roles.items() if role != "target"]):
        if len(names) == len(cells):
            return dict(zip(names, cells, strict=True))
    raise ValueError(f"the inputs have {len(cells)} columns, but the model needs these: {used}")


def _feeds(builder: _Builder, model: Any, exported: ModelProto, variables: Any) -> dict[str, str]:
    """Return what goes into each input of the exported graph."""
    wanted = {each.name: each.type.tensor_type for each in exported.graph.input}
    widths = {name: tensor.shape.dim[1].dim_value for name, tensor in wanted.items()}
    given = {each.raw_name if len(variables) > 1 else "X": each for each in variables}
    if given.keys() == widths.keys() and all(
        given[name].type.shape[1:] in ([width], [None]) for name, width in widths.items()
    ):
        return {name: builder.matrix(given[name], wanted[name].elem_type) for name in wanted}

    cells = _cells_by_column(model, variables)
    metadata = {entry.key: entry.value for entry in exported.metadata_props}
    feeds = {}
    for name, columns in (json.loads(metadata["columns"]) or {"X": list(cells)}).items():
        parts = []
        for variable, place in (cells[column] for column in columns):
            rows = builder.matrix(variable, wanted[name].elem_type)
            parts.append(builder.node("Gather", rows, builder.integers(place), axis=1))
        feeds[name] = builder.node("Concat", *parts, axis=1)
    return feeds


def _has_several_labels(exported: ModelProto) -> bool:
    return len(exported.graph.output[0].type.tensor_type.shape.dim) > 1


def _write_classifier(
    builder: _Builder, operator: Any, exported: ModelProto, results: dict[str, str]
) -> None:
    model, (label, by_class) = operator.raw_operator, operator.outputs
    builder.node("Identity", results["label"], output=label.onnx_name)
    raw = builder.scope.get_options(model, {"raw_scores": None})["raw_scores"]
    if "probabilities" in results and not raw:
        values = results["probabilities"]
    else:
        values = builder.node("Flatten", results["scores"])
        if len(model.classes_) == 2 and not _has_several_labels(exported):
            values = builder.node("Concat", builder.node("Neg", values), values, axis=1)
        if raw is False:
            # OneVsRestClassifier divides them by their sum, whose sign could turn their order.
            values = builder.node("Softmax", values)
    if isinstance(by_class.type, data_types.TensorType):
        builder.node("Identity", values, output=by_class.onnx_name)
        return
    classes = json.loads({each.key: each.value for each in exported.metadata_props}["classes"])
    keys = {"classlabels_strings" if isinstance(classes[0], str) else "classlabels_int64s": classes}
    values = builder.node("Cast", values, to=TensorProto.FLOAT)
    builder.node(
        "ZipMap", values, output=by_class.onnx_name, op_domain="ai.onnx.ml", op_version=1, **keys
    )


def _convert(scope: Any, operator: Any, container: Any) -> None:
    model, builder = operator.raw_operator, _Builder(scope, container)
    if isinstance(model, fitlet.ForwardSelector):
        kind = _element_type(operator.outputs[0])
        rows = builder.node("Concat", *(builder.matrix(x, kind) for x in operator.inputs), axis=1)
        kept = builder.integers(*model.get_support(indices=True).tolist())
        builder.node("Gather", rows, kept, axis=1, output=operator.outputs[0].onnx_name)
        return
    exported = _exported(model, operator.inputs)
    results = builder.include(exported, _feeds(builder, model, exported, list(operator.inputs)))
    if is_classifier(model):
        _write_classifier(builder, operator, exported, results)
        return
    for result, variable in zip(results.values(), operator.outputs, strict=True):
        builder.node("Flatten", result, output=variable.onnx_name)


def _alias(kind: type) -> str:
    return f"Fitlet{kind.__name__}"


def register(kind: type) -> None:
    """Tell skl2onnx of one of fitlet's estimator classes, or of a subclass."""
    update_registered_converter(
        kind, _alias(kind), _set_shapes, _convert, parser=_parse, options=_OPTIONS
    )


for _public in vars(fitlet).values():
    if isinstance(_public, type) and issubclass(_public, Convertible):
        register(_public)
