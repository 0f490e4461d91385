"""Parse the trace list's URL parameters, which the API and bulk actions also accept."""

import re
from collections.abc import Mapping
from datetime import datetime, timedelta
from functools import cached_property
from typing import Any

from django import forms
from django.db.models import Q, QuerySet
from django.http import QueryDict
from django.utils import timezone

from evals.audit.blinding import exclude_hidden_traces
from evals.core.diagnosis import Diagnosis
from evals.scoring.models import TraceVerdictValue
from evals.scoring.queries import parse_score_filter
from evals.triage.reviews import FAILURE_DIAGNOSES
from frontend.traces.rows import LISTED_COLUMNS
from sluiceway.accounts.access import Actor
from sluiceway.common.errors import InputError
from traces.models import Trace, TraceOrigin
from traces.search import queries
from traces.search.span_matcher import SpanMatcher
from traces.summary import truncate_label

MAX_BULK_MATCHES = 10_000
_UNITS = {"m": "minutes", "h": "hours", "d": "days"}
_COLUMNS = {
    "environment": "environment",
    "release": "release",
    "agent": "agent",
    "session": "session_id",
    "user": "user_id",
    "task": "task_id",
    "run": "gate_run",
}
# The results of these filters reveal verdicts, so they must exclude hidden traces.
_VERDICT_FILTERS = ("verdict", "diagnosis", "cause", "mode", "score", "recall")
_MEASURED_RECALL = Q(assessment__recall_is_estimate=False, assessment__reviewer_reference=False)
_ESTIMATED_RECALL = Q(assessment__recall_is_estimate=True) | Q(assessment__reviewer_reference=True)


def _build_text_field(help_text: str = "", **kwargs: Any) -> forms.CharField:
    return forms.CharField(required=False, max_length=1000, help_text=help_text, **kwargs)


def _build_name_field(help_text: str = "") -> forms.CharField:
    return _build_text_field(help_text, strip=False)


def _build_choice_field(*values: str, help_text: str = "") -> forms.ChoiceField:
    return forms.ChoiceField(
        required=False,
        choices=[(value, value) for value in values],
        help_text=help_text,
        error_messages={"invalid_choice": f"It must be one of: {', '.join(values)}."},
    )


def _build_regex_field(pattern: str, example: str) -> forms.RegexField:
    return forms.RegexField(
        rf"^({pattern})\Z",
        required=False,
        strip=True,
        help_text=f"Such as {example}.",
        error_messages={"invalid": f"Expected a value such as {example}."},
    )


class TraceFilter(forms.Form):
    q = _build_text_field("Words in the question or the answer, or a trace id.")
    deep = forms.BooleanField(required=False, help_text="Search for `q` in the text of every span.")
    attribute = _build_text_field("`key` or `key=value`, on any span or its resource.")
    period = _build_regex_field(r"all|[1-9][0-9]{0,3}[mhd]", "24h or 7d")
    start = forms.DateTimeField(required=False, help_text="An ISO date or time.")
    end = forms.DateTimeField(required=False, help_text="Exclusive, but a date includes its day.")
    environment = _build_name_field()
    release = _build_name_field()
    agent = _build_name_field()
    model = _build_name_field()
    tool = _build_name_field()
    session = _build_name_field()
    user = _build_name_field()
    task = _build_name_field()
    run = _build_name_field("A gate run's id.")
    origin = _build_choice_field(*TraceOrigin.values, "all", help_text="By default, production.")
    status = _build_choice_field("ok", "error", help_text="`error` is a run that crashed.")
    verdict = _build_choice_field(*TraceVerdictValue.values)
    diagnosis = _build_choice_field(*Diagnosis)
    cause = _build_text_field("A failure's diagnosis, or else the evaluator that failed it.")
    mode = forms.IntegerField(required=False, min_value=1, help_text="A failure mode's id.")
    score = _build_text_field(
        "Such as `faithfulness:fail` or `faithfulness<0.5`. A trace must match every condition."
    )
    recall = _build_choice_field(
        "measured", "estimated", help_text="Whether context recall was measured or estimated."
    )
    steps = _build_regex_field(r"[0-9]{1,6}(-[0-9]{0,6})?", "5, 5-9 or 15-")

    def __init__(self, actor: Actor, parameters: Mapping[str, Any]) -> None:
        data = dict(parameters.items())
        self.repeated_names: list[str] = []
        if isinstance(parameters, QueryDict):
            data["score"] = ", ".join(filter(None, parameters.getlist("score")))
            self.repeated_names = [
                name for name, values in parameters.lists() if len(set(values)) > 1
            ]
        super().__init__(data)
        self.actor = actor

    def clean(self) -> None:
        for name in self.repeated_names:
            if name in self.fields and name != "score":
                self.add_error(name, "It must be specified only once.")

    def clean_start(self) -> datetime | None:
        return _validate_year(self.cleaned_data["start"])

    def clean_end(self) -> datetime | None:
        end = _validate_year(self.cleaned_data["end"])
        return end + timedelta(days=1) if end and ":" not in self.data["end"] else end

    @property
    def active_filters(self) -> dict[str, Any]:
        if not self.is_valid():
            name, errors = next(iter(self.errors.items()))
            raise InputError(f"The filter `{name}` is not valid. {errors[0]}")
        return {name: value for name, value in self.cleaned_data.items() if value}

    @property
    def span_matcher(self) -> SpanMatcher | None:
        """The conditions that no index covers, which require a scan of stored spans."""
        active_filters = self.active_filters
        text = active_filters.get("q", "") if "deep" in active_filters else ""
        attribute = None
        if "attribute" in active_filters:
            key, separator, value = active_filters["attribute"].partition("=")
            attribute = (key.strip(), value.strip() if separator else None)
        return SpanMatcher(text=text, attribute=attribute) if text or attribute else None

    @cached_property
    def candidates(self) -> QuerySet[Trace]:
        """The traces that match every filter except `span_matcher`."""
        active_filters = self.active_filters
        traces = self.actor.rows(Trace)
        search_text = "" if "deep" in active_filters else active_filters.get("q", "")
        if re.fullmatch(r"[0-9a-fA-F]{32}", search_text) and traces.filter(
            trace_id=search_text.lower()
        ):
            return traces.filter(trace_id=search_text.lower())
        traces = traces.filter(
            _build_time_condition(active_filters),
            _build_column_condition(active_filters),
            self._build_verdict_condition(),
        )
        if "model" in active_filters:
            traces = queries.filter_by_name(
                traces, "models", truncate_label(active_filters["model"])
            )
        if "tool" in active_filters:
            traces = queries.filter_by_name(traces, "tools", truncate_label(active_filters["tool"]))
        if any(name in active_filters for name in _VERDICT_FILTERS):
            traces = exclude_hidden_traces(self.actor, traces)
        return queries.filter_by_words(traces, search_text) if search_text else traces

    def load_page(self, after: str | None, limit: int) -> queries.TracePage:
        """Return up to `limit` matches after cursor `after`, newest first.

        A span scan may return a short or empty page that still has a next page.
        """
        traces = self.candidates.select_related("assessment").only(*LISTED_COLUMNS)
        if span_matcher := self.span_matcher:
            return queries.scan_spans(traces, span_matcher, after=after, limit=limit)
        return queries.load_page(traces, after=after, limit=limit)

    def _build_verdict_condition(self) -> Q:
        active_filters = self.active_filters
        condition = Q()
        for name in ("verdict", "diagnosis", "cause"):
            if name in active_filters:
                condition &= Q(**{f"assessment__{name}": active_filters[name]})
        if active_filters.get("verdict") == TraceVerdictValue.NOT_JUDGED and len(condition) == 1:
            condition |= Q(assessment__isnull=True)
        # Add conditions that the filter implies, so that the index of failures can be used.
        if is_failing_diagnosis := active_filters.get("diagnosis") in FAILURE_DIAGNOSES:
            condition &= Q(assessment__cause=active_filters["diagnosis"])
        if (
            is_failing_diagnosis
            or "cause" in active_filters
            or active_filters.get("verdict") == TraceVerdictValue.FAIL
        ):
            condition &= Q(
                assessment__project=self.actor.project, assessment__verdict=TraceVerdictValue.FAIL
            )
        if "recall" in active_filters:
            is_measured = active_filters["recall"] == "measured"
            condition &= Q(assessment__context_recall__isnull=False)
            condition &= _MEASURED_RECALL if is_measured else _ESTIMATED_RECALL
        if "mode" in active_filters:
            condition &= Q(occurrence__mode=active_filters["mode"], occurrence__dismissed=False)
        for expression in filter(str.strip, active_filters.get("score", "").split(",")):
            condition &= parse_score_filter(self.actor.project, expression)
        return condition


def _validate_year(timestamp: datetime | None) -> datetime | None:
    if timestamp and not 1970 <= timestamp.year < 3000:
        raise forms.ValidationError(f"The year must be from 1970 to 2999; got {timestamp.year}.")
    return timestamp


def _build_time_condition(active_filters: Mapping[str, Any]) -> Q:
    condition = Q()
    if "start" in active_filters:
        condition &= Q(start_time__gte=active_filters["start"])
    elif (period := active_filters.get("period", "all")) != "all":
        duration = timedelta(**{_UNITS[period[-1]]: int(period[:-1])})
        condition &= Q(start_time__gte=active_filters.get("end", timezone.now()) - duration)
    if "end" in active_filters:
        condition &= Q(start_time__lt=active_filters["end"])
    return condition


def _build_column_condition(active_filters: Mapping[str, Any]) -> Q:
    condition = Q(
        **{
            column: truncate_label(active_filters[name])
            for name, column in _COLUMNS.items()
            if name in active_filters
        }
    )
    origin = active_filters.get(
        "origin", "all" if "run" in active_filters else TraceOrigin.PRODUCTION
    )
    if origin != "all":
        condition &= Q(origin=origin)
    if "status" in active_filters:
        condition &= Q(error=active_filters["status"] == "error")
    if "steps" in active_filters:
        min_steps, is_range, max_steps = active_filters["steps"].partition("-")
        condition &= Q(steps__gte=int(min_steps))
        if max_steps or not is_range:
            condition &= Q(steps__lte=int(max_steps or min_steps))
    return condition


def validate_filter_names(parameters: Mapping[str, Any]) -> None:
    """Raise `InputError` for an unknown name in `parameters`.

    Ignoring a misspelt filter would widen a bulk action or an export to every trace.
    """
    if unknown := parameters.keys() - {*TraceFilter.base_fields, "project", "tz"}:
        names = ", ".join(TraceFilter.base_fields)
        raise InputError(f"Unknown filter {min(unknown)!r:.80}. Use one of: {names}.")


def load_matching_traces(actor: Actor, parameters: Mapping[str, Any]) -> QuerySet[Trace]:
    """Return every trace that matches `parameters`, for a bulk action or an export."""
    trace_filter = TraceFilter(actor, parameters)
    if not trace_filter.span_matcher:
        return trace_filter.candidates
    result_page = trace_filter.load_page(None, MAX_BULK_MATCHES)
    if result_page.next:
        raise InputError(
            "A search inside spans (`deep` or `attribute`) exceeded the limit of one scan. "
            "Narrow the filter, for example with `start` and `end`."
        )
    return actor.rows(Trace).filter(pk__in=[trace.pk for trace in result_page.traces])
