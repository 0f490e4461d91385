import random
from dataclasses import dataclass

import pytest

from evals.core.score_status import (
    SampleRole,
    ScoreStatus,
    ScoreUse,
    Visibility,
    compute_next_status,
)

ALL_USES = [ScoreUse.DISPLAY, ScoreUse.RATES, ScoreUse.DISPLAY | ScoreUse.RATES]


@dataclass
class TrackedScore:
    """A score with its status, and with the four flags that release 0.1.0 stored in its place."""

    version: int
    fingerprint: int
    status: ScoreStatus
    current: bool = False
    counted: bool = False
    representative: bool = False
    superseded: bool = False

    def assert_status_matches_flags(self):
        visibility, sample_role = self.status
        assert (self.current, self.superseded, self.counted, self.representative) == (
            visibility == Visibility.DISPLAYED,
            visibility == Visibility.SUPERSEDED,
            sample_role == SampleRole.COUNTED,
            sample_role != SampleRole.UNSAMPLED,
        )
        for uses in ALL_USES:
            assert (uses in self.status.uses) == (
                self.current >= (ScoreUse.DISPLAY in uses)
                and self.counted >= (ScoreUse.RATES in uses)
            )


def update_flags(existing_scores, selected, current, counted):
    """The flag logic of release 0.1.0, as an oracle."""
    for score in existing_scores:
        score.current &= not current
        score.counted &= not counted
    selected.current |= current
    if counted:
        selected.counted = selected.representative = True
    for score in existing_scores:
        if score.version == selected.version and not (score.current or score.counted):
            score.superseded = True


def select_score(scores, version, fingerprint, uses):
    existing_scores = list(scores)
    reusable = (
        score
        for score in scores
        if (score.version, score.fingerprint) == (version, fingerprint) and not score.superseded
    )
    if not (selected := next(reusable, None)):
        scores.append(selected := TrackedScore(version, fingerprint, ScoreStatus()))
    update_flags(existing_scores, selected, ScoreUse.DISPLAY in uses, ScoreUse.RATES in uses)
    for score in scores:
        score.status = compute_next_status(
            score.status,
            uses,
            is_selected=score is selected,
            is_same_version=score.version == version,
        )


def remove_check(scores):
    for score in scores:
        score.current = False
        score.status = compute_next_status(
            score.status, ScoreUse.DISPLAY, is_selected=False, is_same_version=False
        )


def reclassify_as_gate_trace(scores):
    for score in scores:
        score.counted = score.representative = False
        score.status = score.status._replace(sample_role=SampleRole.UNSAMPLED)


@pytest.mark.parametrize("seed", range(3))
def test_random_histories_match_released_flag_logic(seed):
    generator, reached_statuses = random.Random(seed), set()
    for _ in range(200):
        scores = []
        for event in generator.choices(["select", "remove", "reclassify"], [10, 1, 1], k=12):
            if event == "select":
                version, fingerprint = generator.randrange(2), generator.randrange(3)
                select_score(scores, version, fingerprint, generator.choice(ALL_USES))
            elif event == "remove":
                remove_check(scores)
            else:
                reclassify_as_gate_trace(scores)
            for score in scores:
                score.assert_status_matches_flags()
                reached_statuses.add(score.status)
            for use in ScoreUse:
                assert sum(use in score.status.uses for score in scores) <= 1
    all_statuses = {(visibility, role) for visibility in Visibility for role in SampleRole}
    assert all_statuses - reached_statuses == {(Visibility.SUPERSEDED, SampleRole.COUNTED)}
