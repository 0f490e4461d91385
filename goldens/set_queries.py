"""Load, search and compare the cases of drafts and published versions."""

from collections.abc import Collection, Iterator, Mapping
from dataclasses import dataclass
from functools import lru_cache
from itertools import batched
from typing import Any

from django.db.models import Count, OuterRef, Q, QuerySet, Subquery
from django.http import Http404

from goldens.case_schema import GoldenCase, get_changed_fields
from goldens.models import GoldenSet, GoldenVersion
from goldens.serialization import compute_digest
from sluiceway.accounts.access import Actor

CASE_BATCH_SIZE = 500
DRAFT = "draft"
LATEST = "latest"

# Case id -> digest, in the set's order.
Manifest = Mapping[str, str]


@dataclass(frozen=True)
class CaseChange:
    id: str
    change: str
    before: GoldenCase | None
    after: GoldenCase | None

    @property
    def fields(self) -> list[str]:
        return get_changed_fields(self.before, self.after) if self.before and self.after else []


def query_sets(actor: Actor) -> QuerySet[GoldenSet]:
    """Return the project's sets, annotated with `newest` (a version number) and `draft_cases`."""
    newest = GoldenVersion.objects.filter(golden_set=OuterRef("pk")).values("number")[:1]
    annotated = actor.rows(GoldenSet).annotate(newest=Subquery(newest), draft_cases=Count("draft"))
    return annotated.order_by("name")


def load_manifest(version: GoldenVersion) -> Manifest:
    return _load_cached_manifest(version.pk, version.digest)


@lru_cache(maxsize=8)
def _load_cached_manifest(pk: int, digest: str) -> Manifest:
    """Cached, because a run loads the manifest for every batch of trials."""
    return dict(GoldenVersion.objects.values_list("manifest", flat=True).get(pk=pk, digest=digest))


def load_draft_manifest(golden_set: GoldenSet) -> Manifest:
    return dict(golden_set.draft.values_list("case_id", "text__digest"))


def compute_manifest_digest(manifest: Manifest) -> str:
    return compute_digest(dict(manifest))


def find_version(golden_set: GoldenSet, label: str) -> GoldenVersion | None:
    """Return the version that `label` (a number or "latest") names, or None for "draft"."""
    if label == DRAFT:
        return None
    versions = golden_set.versions.all()
    if label != LATEST:
        versions = versions.filter(
            number=int(label) if label.isdecimal() and len(label) < 10 else 0
        )
    if version := versions.first():
        return version
    missing = "no published version" if label == LATEST else f"no version {label}"
    raise Http404(f"The golden set {golden_set} has {missing}.")


def find_manifest(golden_set: GoldenSet, label: str) -> Manifest:
    version = find_version(golden_set, label)
    return load_manifest(version) if version else load_draft_manifest(golden_set)


def find_case(golden_set: GoldenSet, label: str, case_id: str) -> GoldenCase | None:
    """Return the case in the version named by `label`, or None if it was redacted."""
    if version := find_version(golden_set, label):
        digest = load_manifest(version).get(case_id, "")
        text = golden_set.texts.filter(digest=digest).first()
    else:
        text = golden_set.texts.filter(case_id=case_id, drafts__isnull=False).first()
    if text is None:
        raise Http404(f"{version or 'The draft'} has no case {case_id!r:.200}.")
    return text.to_case()


def load_cases(
    golden_set: GoldenSet, manifest: Manifest
) -> Iterator[tuple[str, GoldenCase | None]]:
    """Yield `(case_id, case)` in manifest order. `case` is None if it was redacted."""
    for batch in map(dict, batched(manifest.items(), CASE_BATCH_SIZE, strict=False)):
        texts = golden_set.texts.filter(digest__in=batch.values()).only(
            "body", "digest", "golden_set"
        )
        cases = {text.digest: text.to_case() for text in texts}
        yield from ((case_id, cases.get(digest)) for case_id, digest in batch.items())


def load_version_cases(
    version: GoldenVersion, case_ids: Collection[str] | None = None
) -> dict[str, GoldenCase | None]:
    manifest = load_manifest(version)
    requested = manifest if case_ids is None else filter_manifest(manifest, case_ids)
    return dict(load_cases(version.golden_set, requested))


def filter_manifest(manifest: Manifest, case_ids: Collection[str]) -> Manifest:
    return {case_id: manifest[case_id] for case_id in case_ids if case_id in manifest}


def load_outlines(golden_set: GoldenSet, manifest: Manifest) -> dict[str, dict[str, Any]]:
    """Return the list summary of each case in `manifest`; it is {} for a redacted case."""
    texts = golden_set.texts.filter(digest__in=list(manifest.values()))
    outline_by_digest = dict(texts.values_list("digest", "outline"))
    return {case_id: outline_by_digest.get(digest, {}) for case_id, digest in manifest.items()}


def search_cases(golden_set: GoldenSet, manifest: Manifest, text: str) -> list[str]:
    """Return the ids of the cases whose id, question, reference or tags contain `text`."""
    if not (text := text.strip()):
        return list(manifest)
    fields = ("case_id", "outline__question", "outline__reference", "outline__tags")
    text_filter = Q(*((f"{field}__icontains", text) for field in fields), _connector=Q.OR)
    matching_digests = set(golden_set.texts.filter(text_filter).values_list("digest", flat=True))
    return [case_id for case_id, digest in manifest.items() if digest in matching_digests]


def diff_manifests(old: Manifest, new: Manifest) -> dict[str, str]:
    """Map the id of each differing case to "removed", "changed" or "added"."""
    removed = {case_id: "removed" for case_id in old if case_id not in new}
    changed = {
        case_id: "changed" for case_id, digest in new.items() if old.get(case_id, digest) != digest
    }
    return removed | changed | {case_id: "added" for case_id in new if case_id not in old}


def load_case_changes(
    golden_set: GoldenSet, old: Manifest, new: Manifest, page: slice = slice(None)
) -> list[CaseChange]:
    change_types = dict(list(diff_manifests(old, new).items())[page])
    before = dict(load_cases(golden_set, filter_manifest(old, change_types)))
    after = dict(load_cases(golden_set, filter_manifest(new, change_types)))
    return [
        CaseChange(case_id, change, before.get(case_id), after.get(case_id))
        for case_id, change in change_types.items()
    ]


@dataclass(frozen=True)
class VersionVerification:
    intact: bool
    redacted: list[str]
    altered: list[str]


def verify_version(version: GoldenVersion) -> VersionVerification:
    """Recompute all digests. A redacted case retains its digest, so the version still verifies."""
    manifest = dict(version.manifest)
    redacted, altered = [], []
    for case_id, case in load_cases(version.golden_set, manifest):
        if case is None:
            redacted.append(case_id)
        elif case.digest != manifest[case_id]:
            altered.append(case_id)
    return VersionVerification(
        not altered and compute_manifest_digest(manifest) == version.digest, redacted, altered
    )
