"""The report review on LangGraph. Kill it at any point and run it again: it resumes."""

from functools import partial

from langgraph.checkpoint.postgres import PostgresSaver
from langgraph.checkpoint.serde.jsonplus import JsonPlusSerializer
from langgraph.graph import START, StateGraph
from report_review import (
    Review,
    ReviewSettings,
    build_review_steps,
    create_review,
    format_result,
    parse_settings,
)

import sluiceway_sdk as sluiceway
from sluiceway_sdk.guards import Step


def run_step(step: Step[Review], state: Review) -> Review:
    review = step.run(state)
    print(f"done: {step.id}", flush=True)
    return review


def main(settings: ReviewSettings) -> None:
    steps = build_review_steps(settings)
    builder = StateGraph(Review)
    builder.add_sequence([(step.id, partial(run_step, step)) for step in steps])
    builder.add_edge(START, steps[0].id)

    with PostgresSaver.from_conn_string(settings.database) as saver:
        saver.setup()
        # Allow only plain data in checkpoints, so that loading one cannot execute code.
        saver.serde = JsonPlusSerializer(allowed_msgpack_modules=None)
        graph = builder.compile(checkpointer=saver)
        config = {"configurable": {"thread_id": settings.report_id}}
        resumed = saver.get_tuple(config) is not None

        @sluiceway.agent(name="report-review")
        def run_review(request: str) -> str:
            initial_state = None if resumed else create_review(settings.report_id)
            return format_result(graph.invoke(initial_state, config, durability="sync"))

        with sluiceway.using(task_id=settings.report_id, resumed=resumed):
            print(run_review(f"Review and pay expense report {settings.report_id}."), flush=True)


if __name__ == "__main__":
    sluiceway.init(service="report-review")
    main(parse_settings())
