"""Which of a trace's scores for one evaluator is displayed, and which is counted in rates.

A trace can have several scores for one evaluator: it is judged again after a late span, a new
reference answer or a backfill. At most one is displayed and at most one is counted. They differ
when a reviewer has added a reference answer: reviewers choose their traces, so a score that used
such a reference is displayed, but would bias a rate.
"""

from enum import Flag, StrEnum, auto
from typing import NamedTuple


class Visibility(StrEnum):
    DISPLAYED = "displayed"
    # Another result is displayed. The score is reused if its version gets the same input again.
    HIDDEN = "hidden"
    # The same version has since scored another input. Final: the row is only history.
    SUPERSEDED = "superseded"


class SampleRole(StrEnum):
    """A score's role in the random sample of production traces."""

    # A gate's, manually requested or deterministic score, or one that used a reviewer's reference.
    UNSAMPLED = "unsampled"
    # Counted in the evaluator's rates, with the weight 1 / probability. Never superseded.
    COUNTED = "counted"
    # Counted until a newer score replaced it. Its version's audit uses it, unless it is superseded.
    REPLACED = "replaced"


class ScoreUse(Flag):
    """What a score is used for. One score of a trace and evaluator has each use at a time."""

    DISPLAY = auto()
    RATES = auto()


class ScoreStatus(NamedTuple):
    """A score's `Visibility` and `SampleRole`. The defaults are those of a new score."""

    visibility: str = Visibility.HIDDEN
    sample_role: str = SampleRole.UNSAMPLED

    @property
    def uses(self) -> ScoreUse:
        is_displayed = self.visibility == Visibility.DISPLAYED
        is_counted = self.sample_role == SampleRole.COUNTED
        return (ScoreUse.DISPLAY if is_displayed else ScoreUse(0)) | (
            ScoreUse.RATES if is_counted else ScoreUse(0)
        )


def compute_next_status(
    status: ScoreStatus, uses: ScoreUse, *, is_selected: bool, is_same_version: bool
) -> ScoreStatus:
    """Return a score's status after one score of its trace and evaluator is selected for `uses`.

    `is_selected` is true for that score, which must not be superseded. `is_same_version` is true
    for all scores of its evaluator version.

        use       selected score    other scores
        DISPLAY   -> displayed      displayed -> hidden
        RATES     -> counted        counted -> replaced

    Then each other score of the same version that has no use left becomes superseded.

    The only transition elsewhere is in SQL: when a late root span shows that a trace belongs to a
    gate run, all its scores become unsampled.
    """
    visibility, sample_role = status
    if is_selected:
        return ScoreStatus(
            Visibility.DISPLAYED if ScoreUse.DISPLAY in uses else visibility,
            SampleRole.COUNTED if ScoreUse.RATES in uses else sample_role,
        )
    if ScoreUse.DISPLAY in uses and visibility == Visibility.DISPLAYED:
        visibility = Visibility.HIDDEN
    if ScoreUse.RATES in uses and sample_role == SampleRole.COUNTED:
        sample_role = SampleRole.REPLACED
    if is_same_version and not ScoreStatus(visibility, sample_role).uses:
        visibility = Visibility.SUPERSEDED
    return ScoreStatus(visibility, sample_role)
