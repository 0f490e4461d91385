"""The two-dimensional histogram of judged traces by context recall and faithfulness."""

from dataclasses import dataclass

from evals.trends.aggregates import Aggregates
from evals.trends.trace_facts import SIGNATURE_BINS

SCORE_BIN_WIDTH = 1 / SIGNATURE_BINS


@dataclass(frozen=True, slots=True)
class ScoreBin:
    """A bin of width `SCORE_BIN_WIDTH` whose lower bounds are `recall` and `faithfulness`."""

    recall: float
    faithfulness: float
    recall_is_estimate: bool
    diagnoses: dict[str, int]

    @property
    def count(self) -> int:
        return sum(self.diagnoses.values())

    @property
    def most_common_diagnosis(self) -> str:
        return max(self.diagnoses, key=self.diagnoses.__getitem__)


def compute_score_bins(aggregates: Aggregates) -> list[ScoreBin]:
    bins = []
    for kind in ("measured", "estimated"):
        for bin_key in aggregates.list_items(kind):
            recall, faithfulness = (int(index) / SIGNATURE_BINS for index in bin_key.split(","))
            counts = {
                name: round(count)
                for name, count in aggregates.get_amounts(f"{kind}:{bin_key}").items()
            }
            bins.append(ScoreBin(recall, faithfulness, kind == "estimated", counts))
    return bins
