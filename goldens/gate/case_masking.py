"""Mask a case's expectations, so that they match traces, which are masked before storage."""

from collections.abc import Collection

from goldens.case_schema import GoldenCase
from goldens.models import GoldenVersion
from goldens.set_queries import load_version_cases
from goldens.trajectories.arguments import EXACT, is_matcher
from goldens.trajectories.constraints import RequiredCall, Trajectory
from sluiceway_sdk.text import sanitize_text
from traces.ingest_config import load_ingest_config
from traces.masking.text import Masker


def load_masked_cases(
    version: GoldenVersion, case_ids: Collection[str] | None = None
) -> dict[str, GoldenCase | None]:
    masker = load_ingest_config(version.project_id).masker
    return {
        case_id: case and _mask_case(case, masker)
        for case_id, case in load_version_cases(version, case_ids).items()
    }


def _mask_case(case: GoldenCase, masker: Masker) -> GoldenCase:
    reference = case.reference_text
    trajectory = Trajectory.model_construct(
        required=[_mask_constraint(constraint, masker) for constraint in case.constraints.required],
        forbidden=[
            _mask_constraint(constraint, masker) for constraint in case.constraints.forbidden
        ],
    )
    expectations = {
        "reference": reference and masker.mask_text(sanitize_text(reference)),
        "assertions": [masker.mask_text(sanitize_text(assertion)) for assertion in case.assertions],
        "trajectory": trajectory,
    }
    return case.model_copy(update=expectations)


def _mask_constraint[Entry: RequiredCall](constraint: Entry, masker: Masker) -> Entry:
    arguments = {
        name: value
        if is_matcher(value) and EXACT not in value
        else masker.mask_json(value, key=name)
        for name, value in constraint.arguments.items()
    }
    return (
        constraint
        if arguments == constraint.arguments
        else constraint.model_copy(update={"arguments": arguments})
    )
