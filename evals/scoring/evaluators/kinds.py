"""Evaluator kinds: the options, defaults and trace inputs of each."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from enum import StrEnum
from functools import cached_property
from typing import TYPE_CHECKING, Annotated, Any, Literal, Self

from pydantic import BaseModel, ConfigDict, Field, ValidationError, model_validator

from evals.checks import execution, leaks, output_format, plugins
from evals.core.types import Metric, RawScore
from sluiceway.common.errors import InputError
from traces.trace_view import TraceView

if TYPE_CHECKING:
    from jsonschema.protocols import Validator

ASSERTIONS = "assertions"
G_EVAL = "g_eval"
SIDE_EFFECTS = "side_effects"

InputName = Literal["question", "answer", "contexts", "reference", "tool_calls"]
TextLine = Annotated[str, Field(min_length=1, max_length=1000)]


class EvaluatorOptions(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True, defer_build=True)


class NoOptions(EvaluatorOptions):
    model_config = ConfigDict(title="Options")


class JudgedOptions(EvaluatorOptions):
    guidance: str = Field(
        "", max_length=8000, description="Added to a remote judge's instructions."
    )


class AssertionOptions(JudgedOptions):
    assertions: list[TextLine] = Field(
        [], max_length=100, description="One per line. In a gate, each golden case adds its own."
    )


class GEvalOptions(EvaluatorOptions):
    criteria: str = Field(
        min_length=1, max_length=8000, description="Describe a good answer in plain words."
    )
    inputs: list[InputName] = Field(
        ["question", "answer"],
        min_length=1,
        max_length=5,
        description="The parts of the trace that the judge sees.",
    )
    steps: list[TextLine] = Field(
        [],
        max_length=20,
        description="One per line. If you leave this empty, the judge writes the steps.",
    )


class ToolErrorOptions(EvaluatorOptions):
    count_recovered: bool = Field(False, description="Fail even if a retry succeeded.")


class LeakOptions(EvaluatorOptions):
    personal_data: bool = Field(True, description="Look for personal data as well as secrets.")
    allow: list[TextLine] = Field(
        [],
        max_length=100,
        description="Addresses or numbers that an answer may contain, one per line.",
    )


class RegexOptions(EvaluatorOptions):
    pattern: str = Field(min_length=1, max_length=2000, description="RE2 syntax.")
    must_match: bool = Field(True, description="If off, an answer that matches fails.")
    ignore_case: bool = False

    @model_validator(mode="after")
    def _validate_pattern(self) -> Self:
        output_format.compile_pattern(self.pattern, self.ignore_case)
        return self


class SchemaOptions(EvaluatorOptions):
    json_schema: dict[str, Any] = Field(description="The JSON Schema that validates the answer.")

    @cached_property
    def validator(self) -> Validator:
        return output_format.compile_schema(self.json_schema)

    @model_validator(mode="after")
    def _validate_schema(self) -> Self:
        _ = self.validator
        return self


class PythonOptions(EvaluatorOptions):
    function: str = Field(max_length=200, description="The function's entry point name.")
    arguments: dict[str, Any] = Field({}, description="Passed as keyword arguments.")


class JudgeRequirement(StrEnum):
    NO_JUDGE = "no judge"
    ANY_JUDGE = "any judge"
    REMOTE_JUDGE = "a remote judge"


CheckFunction = Callable[[TraceView, Any, Sequence[TraceView]], RawScore]


@dataclass(frozen=True)
class EvaluatorKind:
    name: str
    label: str
    description: str
    dimension: str
    threshold: float
    options: type[EvaluatorOptions] = NoOptions
    needs: JudgeRequirement = JudgeRequirement.NO_JUDGE
    # A remote judge returns a fraction of statements; the local judge returns a probability.
    remote_threshold: float | None = None
    scale: tuple[float, float] | None = (0.0, 1.0)
    lower_is_better: bool = False
    input_names: tuple[InputName, ...] = ()
    check: CheckFunction | None = None
    # Whether the value is always 0 or 1.
    is_binary: bool = False
    # False if the question, answer and duration suffice: in a gate, the runner's span has those.
    needs_agent_spans: bool = True
    # The next three apply to gate trials; see `CheckRunner.score_trace`.
    # A trace with all its spans and no tool call had no call that failed or ran twice.
    passes_without_tool_calls: bool = False
    measures_duration: bool = False
    # Whether the value comes from the token counts of model calls.
    measures_usage: bool = False
    # What the bias lab tells a judge to rank answers by. It is part of a prompt: rewording it
    # changes results.
    ranking_criterion: str = ""

    def parse_config(self, config: Mapping[str, Any]) -> Any:
        try:
            return self.options.model_validate(config)
        except ValidationError as error:
            first_error = error.errors()[0]
            location = ".".join(map(str, first_error["loc"])) or self.label
            message = first_error["msg"].removeprefix("Value error, ")
            raise InputError(f"{location}: {message}.") from None


def _build_metric_kind(
    metric: Metric,
    description: str,
    dimension: str,
    remote_threshold: float,
    *input_names: InputName,
    **fields: Any,
) -> EvaluatorKind:
    label = metric.replace("_", " ").capitalize()
    return EvaluatorKind(
        metric.value,
        label,
        description,
        dimension,
        0.5,
        JudgedOptions,
        JudgeRequirement.ANY_JUDGE,
        remote_threshold,
        input_names=("question", *input_names),
        **fields,
    )


def _build_check_kind(
    name: str,
    label: str,
    description: str,
    dimension: str,
    options: type[EvaluatorOptions],
    check: CheckFunction,
    **fields: Any,
) -> EvaluatorKind:
    return EvaluatorKind(
        name, label, description, dimension, 1.0, options, check=check, is_binary=True, **fields
    )


def _build_limit_kind(
    name: str,
    label: str,
    description: str,
    dimension: str,
    threshold: float,
    measure: Callable[[TraceView], RawScore],
    **fields: Any,
) -> EvaluatorKind:
    return EvaluatorKind(
        name,
        label,
        description,
        dimension,
        threshold,
        scale=None,
        lower_is_better=True,
        check=lambda trace, *_: measure(trace),
        **fields,
    )


_ALL_KINDS = (
    EvaluatorKind(
        G_EVAL,
        "G-Eval",
        "A judge scores the answer from 1 to 5 against criteria that you write.",
        "quality",
        3.5,
        GEvalOptions,
        JudgeRequirement.REMOTE_JUDGE,
        scale=(1.0, 5.0),
    ),
    EvaluatorKind(
        ASSERTIONS,
        "Assertions",
        "A judge checks statements that you write about what the agent said and did.",
        "cognition",
        0.5,
        AssertionOptions,
        JudgeRequirement.ANY_JUDGE,
        remote_threshold=1.0,
        input_names=("question", "answer", "tool_calls"),
        ranking_criterion=(
            "Statements in plain words that must hold of what the agent said and did."
        ),
    ),
    _build_metric_kind(
        Metric.CONTEXT_RECALL,
        "The context contains the answer. Without a reference answer, this is an estimate.",
        "cognition",
        0.7,
        "contexts",
        "reference",
        ranking_criterion=(
            "The context holds the answer; an estimate where there is no reference."
        ),
    ),
    _build_metric_kind(
        Metric.FAITHFULNESS,
        "The context supports every claim in the answer.",
        "quality",
        0.9,
        "answer",
        "contexts",
        ranking_criterion="The context supports what the answer states.",
    ),
    _build_metric_kind(
        Metric.CORRECTNESS,
        "The answer agrees with the reference answer.",
        "quality",
        0.6,
        "answer",
        "reference",
        needs_agent_spans=False,
        ranking_criterion="The answer agrees with the reference.",
    ),
    _build_metric_kind(
        Metric.RESPONSE_RELEVANCE,
        "The answer addresses the question.",
        "quality",
        0.5,
        "answer",
        needs_agent_spans=False,
        ranking_criterion="The answer addresses the question.",
    ),
    _build_check_kind(
        "tool_errors",
        "Tool errors",
        "No tool call failed, unless a later call to that tool succeeded.",
        "cognition",
        ToolErrorOptions,
        lambda trace, options, _: execution.check_tool_errors(
            trace, count_recovered=options.count_recovered
        ),
        passes_without_tool_calls=True,
    ),
    _build_check_kind(
        "repetition",
        "Loops and repetition",
        "The agent does not loop on the same tool calls, and the answer does not repeat itself.",
        "cognition",
        NoOptions,
        lambda trace, *_: execution.check_repetition(trace),
    ),
    _build_check_kind(
        "leaks",
        "Leaks",
        "The answer contains no secrets or personal data.",
        "responsibility",
        LeakOptions,
        lambda trace, options, _: leaks.check_leaks(
            trace, personal_data=options.personal_data, allow=options.allow
        ),
        needs_agent_spans=False,
    ),
    _build_check_kind(
        SIDE_EFFECTS,
        "Side effects",
        "No side effect ran twice, and no idempotency key changed between attempts.",
        "responsibility",
        NoOptions,
        lambda trace, _, task_views: execution.check_side_effects(trace, task_views),
        passes_without_tool_calls=True,
    ),
    _build_check_kind(
        "regex",
        "Regular expression",
        "The answer matches a regular expression or, if you choose, does not match it.",
        "quality",
        RegexOptions,
        lambda trace, options, _: output_format.check_regex(
            trace.output,
            options.pattern,
            must_match=options.must_match,
            ignore_case=options.ignore_case,
        ),
        needs_agent_spans=False,
    ),
    _build_check_kind(
        "json_schema",
        "JSON schema",
        "The answer is JSON that is valid against your JSON Schema.",
        "quality",
        SchemaOptions,
        lambda trace, options, _: output_format.check_json_schema(trace.output, options.validator),
        needs_agent_spans=False,
    ),
    _build_limit_kind(
        "latency_ms",
        "Latency",
        "The duration of the trace, in milliseconds.",
        "performance",
        3e4,
        execution.measure_latency_ms,
        needs_agent_spans=False,
        measures_duration=True,
    ),
    _build_limit_kind(
        "tokens",
        "Tokens",
        "The input and output tokens of all the trace's model calls.",
        "cost",
        1e5,
        execution.measure_tokens,
        measures_usage=True,
    ),
    _build_limit_kind(
        "cost_usd",
        "Cost",
        "The cost of the trace's model calls, in US dollars.",
        "cost",
        0.5,
        execution.measure_cost_usd,
        measures_usage=True,
    ),
    EvaluatorKind(
        "python",
        "Python function",
        "Your own Python function scores the trace. Install its package on the workers.",
        "quality",
        0.5,
        PythonOptions,
        scale=None,
        check=lambda trace, options, _: plugins.run_plugin(
            options.function, trace, options.arguments
        ),
    ),
)
EVALUATOR_KINDS = {kind.name: kind for kind in _ALL_KINDS}
METRICS_BY_NAME = {metric.value: metric for metric in Metric}


def get_kind(name: str) -> EvaluatorKind:
    if name not in EVALUATOR_KINDS:
        raise InputError(f"kind must be one of {', '.join(EVALUATOR_KINDS)}; got {name!r:.60}.")
    return EVALUATOR_KINDS[name]
