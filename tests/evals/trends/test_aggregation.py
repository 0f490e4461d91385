from evals.trends.models import Bucket, Counted
from evals.trends.tasks import aggregate_trends
from tests.failures import store_diagnosed_traces


def test_aggregation_error_in_one_project_does_not_block_others(project, other_project, caplog):
    [unreadable] = store_diagnosed_traces(project, ["Where is it?"], "healthy")
    Counted.objects.create(trace_pk=unreadable.pk, facts=b"not compressed")
    store_diagnosed_traces(other_project, ["Where is it?"], "healthy")
    aggregate_trends()
    assert set(Bucket.objects.values_list("project", flat=True)) == {other_project.pk}
    assert f"Aggregating trends failed in project {project.pk}" in caplog.text
