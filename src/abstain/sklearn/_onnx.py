"""What `skl2onnx` needs to convert a classifier and its rule into one graph."""

from __future__ import annotations

from typing import Any

import numpy as np
from onnx.compose import add_prefix
from skl2onnx import convert_sklearn
from skl2onnx.common.data_types import Int64TensorType
from sklearn.svm import LinearSVC

from abstain._backends.onnx.graph import DOUBLE, OUTPUT, OnnxOps, Tensor
from abstain._backends.ops import ABSTAIN
from abstain._errors import InputError, shown
from abstain._rows.base import Cases
from abstain._rules.rule import Rule
from abstain.sklearn._models import Model, final_step, is_frozen

_LEAST_OPSET = 13
_BLURRED = 1e-6
"""This near to 0 or 1, a probability in float32 has too few digits left to decide by."""


def outputs(scope: Any, inputs: Any) -> list[Any]:
    """The one output, which is that of `Rule.to_onnx`."""
    return [scope.declare_local_variable(OUTPUT, Int64TensorType([None]))]


def convert(scope: Any, operator: Any, container: Any) -> None:
    """Add the nodes that give what `predict` does, as positions in the rule's labels."""
    if container.target_opset < _LEAST_OPSET:
        raise InputError(f"A rule needs target_opset={_LEAST_OPSET} or later.")
    fitted = operator.raw_operator
    [model], prefix = fitted._models, f"{operator.onnx_name}_"
    ops = OnnxOps(prefix=f"{prefix}rule_")
    table = _add_model(model, operator.inputs, container, f"{prefix}model_")
    if table.type.tensor_type.elem_type != DOUBLE and model.response == "predict_proba":
        _refuse_blurred(fitted.rule_)
    scores = _scores(model, ops.apply("Cast", Tensor(ops, table.name), to=DOUBLE))
    costs = {name: _cost_column(ops, operator, name) for name in fitted.rule_._reads.columns}
    action = fitted.rule_._act(ops, Cases(scores, costs))
    if fitted._guesses() and fitted._guess is not None:
        guess = fitted._guess._act(ops, Cases(scores, costs))
        action = ops.case([(action == ABSTAIN, guess)], action)
    decision = ops.decision(action, scores[0])
    for name, array in ops.constants.items():
        container.add_initializer(name, ops.lift(array).kind, array.shape, array.ravel().tolist())
    for node in ops.nodes:
        container.add_node(*node[:3], name=node.outputs[0], **node.attributes)
    container.add_node("Identity", decision.name, operator.outputs[0].onnx_name, name=prefix)


def _add_model(model: Model, inputs: Any, container: Any, prefix: str) -> Any:
    """Add the classifier's own graph, and give its output of scores."""
    estimator = model.estimator
    while is_frozen(estimator):
        estimator = estimator.estimator
    final = final_step(estimator)
    options = {} if isinstance(final, LinearSVC) else {"zipmap": False}
    if model.response == "decision_function":
        options["raw_scores"] = True
    converted = convert_sklearn(
        estimator,
        initial_types=[(each.onnx_name, each.type) for each in inputs],
        target_opset=container.target_opset_all,
        options={id(final): options},
    )
    graph = add_prefix(converted, prefix, rename_inputs=False).graph
    container.nodes.extend(graph.node)
    container.initializers.extend(graph.initializer)
    for opset in converted.opset_import:
        container.node_domain_version_pair_sets.add((opset.domain, opset.version))
    return graph.output[1]


def _refuse_blurred(rule: Rule) -> None:
    for threshold in rule._thresholds.values():
        if 0 < threshold < _BLURRED or 1 - _BLURRED < threshold <= 1:
            raise InputError(
                f"The rule has the threshold {threshold!r}, and this graph's probabilities are "
                "float32, which would put many rows on its wrong side. Fit again with the model "
                "inside CalibratedClassifierCV. A linear or naive Bayes model can instead be "
                "converted with rows of float64."
            )


def _scores(model: Model, table: Tensor) -> list[Any]:
    """The columns that the rule reads, as `AbstainingClassifier.scores` gives them."""
    ops, seen = table.ops, np.asarray(model.estimator.classes_).tolist()
    labels = model.classes.tolist()
    if len(labels) == 2:
        labels = labels[1:]
    elif model.response == "decision_function":
        table = ops.apply("Softmax", table, axis=1)
    columns = {c: ops.apply("Gather", table, np.array(at), axis=1) for at, c in enumerate(seen)}
    never = ops.for_each_row(0.0, columns[seen[0]])
    return [columns.get(label, never) for label in labels]


def _cost_column(ops: OnnxOps, operator: Any, name: str) -> Tensor:
    """A column of `X`, which is an input of its own or a part of the only one."""
    inputs = {each.raw_name: Tensor(ops, each.onnx_name) for each in operator.inputs}
    features = list(getattr(operator.raw_operator, "feature_names_in_", ()))
    if name in inputs:
        column = ops.apply("Reshape", inputs[name], np.array([-1]))
    elif name in features and len(inputs) == 1:
        column = ops.apply("Gather", *inputs.values(), np.array(features.index(name)), axis=1)
    else:
        raise InputError(
            f"The rule reads the column {shown(name)}, which is not an input of the graph. Export "
            "estimator_ with skl2onnx, and the rule with rule_.to_onnx()."
        )
    return ops.apply("Cast", column, to=DOUBLE)
