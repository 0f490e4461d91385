from evals.bias.comparisons import ComparisonExecutor
from evals.bias.experiment_runs import LabRunExecutor
from evals.bias.models import Comparison, LabRun
from evals.bias.receivers import delete_unneeded_run_text
from evals.scoring.actions import judge_runs
from sluiceway.common.periodic_tasks import periodic_task


@periodic_task(2, queue="judge")
def advance_runs() -> None:
    judge_runs.advance_next_run(LabRun, LabRunExecutor)
    judge_runs.advance_next_run(Comparison, ComparisonExecutor)


@periodic_task(60)
def clean_up_runs() -> None:
    delete_unneeded_run_text()
