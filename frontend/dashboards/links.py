"""Build links from dashboard data points to the trace list."""

from evals.trends.queries import TrafficSelection
from evals.trends.score_distribution import SCORE_BIN_WIDTH, ScoreBin
from frontend.dashboards.time_range import build_traces_url


def get_recall_kind(is_estimate: bool) -> str:
    return "estimated" if is_estimate else "measured"


def build_square_url(selection: TrafficSelection, square: ScoreBin) -> str:
    conditions = []
    for name, low in (("context_recall", square.recall), ("faithfulness", square.faithfulness)):
        high = round(low + SCORE_BIN_WIDTH, 6)
        conditions += [f"{name}>={low}"] + [f"{name}<{high}"] * (high < 1)
    return build_traces_url(
        selection, score=conditions, recall=get_recall_kind(square.recall_is_estimate)
    )
