"""File downloads of golden sets and gate reports, shared by the API and the pages."""

from django.http import HttpResponse
from django.utils.http import content_disposition_header

from goldens.case_files import format_csv_lines, format_jsonl_lines
from goldens.gate.reports import GateReport
from goldens.models import GoldenSet
from goldens.set_queries import DRAFT, find_manifest, find_version, load_cases
from sluiceway.common.errors import InputError
from sluiceway_sdk.gate.rendering import RENDERERS

SET_FORMATS = {
    "jsonl": (format_jsonl_lines, "application/x-ndjson"),
    "csv": (format_csv_lines, "text/csv"),
}
REPORT_FORMATS = {
    "json": ("json", "application/json"),
    "markdown": ("md", "text/markdown"),
    "junit": ("xml", "application/xml"),
}


def build_set_download(golden_set: GoldenSet, label: str, file_format: str) -> HttpResponse:
    """Export the version named by `label` as an attachment, omitting redacted cases."""
    if file_format not in SET_FORMATS:
        raise InputError(
            f"The format must be one of {', '.join(SET_FORMATS)}; got {file_format!r:.40}."
        )
    format_lines, content_type = SET_FORMATS[file_format]
    version = find_version(golden_set, label)
    label = str(version.number) if version else DRAFT
    cases = [case for _, case in load_cases(golden_set, find_manifest(golden_set, label)) if case]
    return _build_attachment_response(
        "".join(format_lines(cases)), f"{golden_set}-{label}.{file_format}", content_type
    )


def build_report_download(report: GateReport, file_format: str) -> HttpResponse:
    if file_format not in REPORT_FORMATS:
        raise InputError(
            f"The format must be one of {', '.join(REPORT_FORMATS)}; got {file_format!r:.40}."
        )
    suffix, content_type = REPORT_FORMATS[file_format]
    return _build_attachment_response(
        RENDERERS[file_format](report), f"gate-{report['run']}.{suffix}", content_type
    )


def _build_attachment_response(content: str, filename: str, content_type: str) -> HttpResponse:
    disposition = content_disposition_header(True, filename) or "attachment"
    return HttpResponse(
        content, f"{content_type}; charset=utf-8", headers={"Content-Disposition": disposition}
    )
