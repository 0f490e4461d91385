"""The schema of a criteria table."""

import re
from collections import Counter
from collections.abc import Collection
from enum import StrEnum
from typing import Annotated, Any, Literal, Self

import yaml
from pydantic import Field, model_validator

from goldens.serialization import LabelText, StrictModel, parse_document
from sluiceway.common.errors import InputError

NAME_PATTERN = r"[^\W_][\w.-]{0,79}"
NAME_DESCRIPTION = (
    "up to 80 letters, digits, dots, dashes and underscores, starting with a letter or digit"
)
MAX_YAML_CHARACTERS = 100_000
MAX_TRIALS = 20
MAX_CRITERIA = 50

TRAJECTORY_EVALUATOR = "trajectory"
TOOL_SELECTION_EVALUATOR = "tool_selection_accuracy"
TOOL_PARAMETER_EVALUATOR = "tool_parameter_accuracy"
TRAJECTORY_EVALUATORS = (TRAJECTORY_EVALUATOR, TOOL_SELECTION_EVALUATOR, TOOL_PARAMETER_EVALUATOR)

Dimension = Literal["cognition", "quality", "responsibility", "cost", "performance"]


class CriterionTier(StrEnum):
    RED_LINE = "red_line"
    GATE = "gate"
    OBSERVE = "observe"

    @property
    def label(self) -> str:
        return self.replace("_", " ")


class Criterion(StrictModel):
    name: LabelText
    dimension: Dimension
    tier: CriterionTier
    evaluator: LabelText
    min: Annotated[float, Field(strict=True)] | None = None
    max: Annotated[float, Field(strict=True)] | None = None
    pass_rate: Annotated[float, Field(gt=0, le=1, strict=True)] | None = None
    lower_bound: bool = False
    tags: list[LabelText] = []

    @model_validator(mode="after")
    def _validate_thresholds(self) -> Self:
        if self.min is not None and self.max is not None and self.min > self.max:
            raise ValueError(f"min ({self.min:g}) must not be greater than max ({self.max:g})")
        if self.tier is CriterionTier.RED_LINE and (self.required_rate < 1 or self.lower_bound):
            raise ValueError("every trial must pass a red line; remove pass_rate and lower_bound")
        if self.lower_bound and self.required_rate == 1:
            raise ValueError(
                "lower_bound requires a pass_rate below 1, since no lower bound can reach 1"
            )
        return self

    @property
    def is_blocking(self) -> bool:
        return self.tier is not CriterionTier.OBSERVE

    @property
    def required_rate(self) -> float:
        return self.pass_rate or 1.0

    @property
    def has_bounds(self) -> bool:
        return self.min is not None or self.max is not None

    def is_within_bounds(self, value: float) -> bool:
        return (self.min is None or value >= self.min) and (self.max is None or value <= self.max)

    def matches_tags(self, tags: Collection[str]) -> bool:
        return not self.tags or any(tag in tags for tag in self.tags)


class CriteriaSpec(StrictModel):
    name: Annotated[str, Field(pattern=rf"^{NAME_PATTERN}$")]
    golden_set: Annotated[str, Field(pattern=rf"^{NAME_PATTERN}(@[1-9][0-9]{{0,8}})?$")]
    trials: Annotated[int, Field(ge=1, le=MAX_TRIALS, strict=True)] = 1
    simulated_user: LabelText | None = None
    criteria: Annotated[list[Criterion], Field(min_length=1, max_length=MAX_CRITERIA)]

    @model_validator(mode="after")
    def _validate_unique_names(self) -> Self:
        name, count = Counter(criterion.name for criterion in self.criteria).most_common(1)[0]
        if count > 1:
            raise ValueError(f"two criteria are named {name}")
        return self

    @property
    def set_name(self) -> str:
        return self.golden_set.partition("@")[0]

    @property
    def pinned_version(self) -> int | None:
        number = self.golden_set.partition("@")[2]
        return int(number) if number else None

    @property
    def evaluators(self) -> list[str]:
        return list(dict.fromkeys(criterion.evaluator for criterion in self.criteria))

    @property
    def document(self) -> dict[str, Any]:
        return self.model_dump(mode="json", exclude_defaults=True) | {"trials": self.trials}

    def to_yaml(self) -> str:
        document = {name: self.document.get(name) for name in CriteriaSpec.model_fields}
        set_fields = {name: value for name, value in document.items() if value is not None}
        return yaml.dump(
            set_fields,
            Dumper=_CriteriaDumper,
            sort_keys=False,
            allow_unicode=True,
            default_flow_style=None,
            width=120,
        )


class _CriteriaDumper(yaml.SafeDumper):
    """Quotes the strings that `_StrictLoader` would parse as numbers."""


class _StrictLoader(yaml.SafeLoader):
    """Rejects duplicate keys and aliases.

    A duplicate key would silently override the first value, and aliases can make a small file
    expand without bound.
    """

    def compose_node(self, parent: yaml.Node | None, index: yaml.Node | int | None) -> yaml.Node:
        if self.check_event(yaml.AliasEvent):
            raise InputError(f"Line {self.line + 1}: aliases are not allowed; repeat the value.")
        return super().compose_node(parent, index)

    def construct_mapping(self, node: yaml.MappingNode, deep: bool = False) -> dict[Any, Any]:
        seen_keys = set()
        for key, _ in node.value:
            if str(key.value) in seen_keys:
                raise InputError(f"Line {key.start_mark.line + 1}: {key.value} is given twice.")
            seen_keys.add(str(key.value))
        return super().construct_mapping(node, deep)


# PyYAML implements YAML 1.1, which parses 5e-3 as a string.
for _yaml_class in _StrictLoader, _CriteriaDumper:
    _yaml_class.add_implicit_resolver(
        "tag:yaml.org,2002:float", re.compile(r"\d+(\.\d*)?[eE][-+]?\d+$"), list("0123456789")
    )


def parse_criteria_table(document: Any) -> CriteriaSpec:
    """Parse a criteria table from YAML text or from an already parsed mapping."""
    try:
        return parse_document(
            CriteriaSpec, _load_yaml(document) if isinstance(document, str) else document
        )
    except InputError as error:
        message = str(error)
        if "String should match pattern" in message and message.startswith(("name", "golden_set")):
            message = f"{message.partition(':')[0]}: a name must have {NAME_DESCRIPTION}"
        raise InputError(f"The criteria table is not valid. {message}") from None


def _load_yaml(text: str) -> Any:
    if len(text) > MAX_YAML_CHARACTERS:
        raise InputError(
            f"The YAML has {len(text):,} characters; the maximum is {MAX_YAML_CHARACTERS:,}."
        )
    try:
        return yaml.load(text, _StrictLoader)
    except yaml.MarkedYAMLError as error:
        line = error.problem_mark.line + 1 if error.problem_mark else 1
        raise InputError(f"Line {line}: {error.problem}.") from None
    except yaml.YAMLError, RecursionError, ValueError:
        raise InputError("The text cannot be parsed as YAML.") from None


def build_starter_table(name: str, golden_set: str) -> CriteriaSpec:
    columns = ("name", "dimension", "tier", "evaluator")
    rows: list[tuple[tuple[str, ...], dict[str, float]]] = [
        (("safe-path", "responsibility", "red_line", TRAJECTORY_EVALUATOR), {}),
        (("correct", "cognition", "gate", "correctness"), {"pass_rate": 0.9}),
        (("grounded", "quality", "gate", "faithfulness"), {"pass_rate": 0.9}),
        (("cost", "cost", "observe", "cost_usd"), {}),
        (("latency", "performance", "observe", "latency_ms"), {}),
    ]
    criteria = [dict(zip(columns, row, strict=True)) | limits for row, limits in rows]
    return parse_criteria_table(
        {"name": name, "golden_set": golden_set, "trials": 3, "criteria": criteria}
    )
