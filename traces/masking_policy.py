"""Read, validate and save a project's rules for masking personal data."""

import re
from collections.abc import Mapping, Sequence

from django.db import transaction

from sluiceway.accounts.access import Actor, Permission
from sluiceway.accounts.change_log import log_change
from sluiceway.common.errors import InputError
from sluiceway.common.regexes import InvalidRegex, compile_regex
from traces.masking.patterns import CREDENTIAL_KINDS, PERSONAL_KINDS
from traces.masking.text import Masker
from traces.models import DataPolicy

MAX_MASKING_RULES = 20
MAX_PATTERN_CHARACTERS = 500
MAX_SAMPLE_CHARACTERS = 20_000
RULE_NAME = re.compile(r"[a-z][a-z0-9_]{0,39}")

MaskingRule = Mapping[str, str]  # `name` and `pattern`


def load_data_policy(actor: Actor) -> DataPolicy:
    return actor.rows(DataPolicy).first() or DataPolicy(project=actor.project)


@transaction.atomic
def set_masking(actor: Actor, kinds: Sequence[str], rules: Sequence[MaskingRule]) -> DataPolicy:
    """Save `kinds` and `rules`. They apply from the next request; stored data is unchanged."""
    actor.require(Permission.ADMIN)
    _validate_rules(kinds, rules)
    fields = {
        "masked_kinds": [kind for kind in PERSONAL_KINDS if kind in kinds],
        "masking_rules": [{"name": rule["name"], "pattern": rule["pattern"]} for rule in rules],
    }
    policy, _ = DataPolicy.objects.update_or_create(project=actor.project, defaults=fields)
    # Log only names: a pattern may contain a person's name, and the change log is permanent.
    names = [*policy.masked_kinds, *(rule["name"] for rule in rules)]
    log_change(actor, "set masking", ", ".join(names) or "credentials only")
    return policy


def preview_masking(
    actor: Actor, kinds: Sequence[str], rules: Sequence[MaskingRule], sample: str
) -> str:
    """Return `sample` as it would be stored under `kinds` and `rules`. Nothing is saved."""
    actor.require(Permission.ADMIN)
    _validate_rules(kinds, rules)
    patterns = {rule["name"]: rule["pattern"] for rule in rules}
    return Masker(kinds, patterns, load_data_policy(actor).salt).mask_text(sample)


def _validate_rules(kinds: Sequence[str], rules: Sequence[MaskingRule]) -> None:
    if unknown_kinds := set(kinds) - set(PERSONAL_KINDS):
        raise InputError(
            f"Kind {min(unknown_kinds)[:40]!r} is not one of {', '.join(PERSONAL_KINDS)}."
        )
    if len(rules) > MAX_MASKING_RULES:
        raise InputError(
            f"A project can have at most {MAX_MASKING_RULES} custom rules; got {len(rules)}."
        )
    used_names = {*CREDENTIAL_KINDS, *PERSONAL_KINDS}
    for rule in rules:
        name = rule["name"]
        if not RULE_NAME.fullmatch(name):
            raise InputError(
                f"Rule name {name[:60]!r} must start with a letter and have at most 40 "
                "lower-case letters, digits and underscores."
            )
        if name in used_names:
            raise InputError(f"Rule name {name!r} is taken by a built-in kind or another rule.")
        used_names.add(name)
        _validate_pattern(name, rule["pattern"])


def _validate_pattern(name: str, pattern: str) -> None:
    if len(pattern) > MAX_PATTERN_CHARACTERS:
        raise InputError(
            f"The pattern of rule {name!r} has {len(pattern)} characters; "
            f"the maximum is {MAX_PATTERN_CHARACTERS}."
        )
    try:
        matches_empty_string = compile_regex(pattern).search("")
        Masker(rules={name: pattern})
    except InvalidRegex as error:
        raise InputError(
            f"The pattern of rule {name!r} is invalid ({error.reason}). "
            "Patterns use RE2's syntax, which has no look-arounds or back-references."
        ) from error
    if matches_empty_string:
        raise InputError(f"The pattern of rule {name!r} matches empty text. Use + instead of *.")
