"""Match a claim against the fields of one record among many.

Given several flights or orders, an NLI model finds that each record contradicts claims about the
others. It is more reliable to check that all of the claim's values occur in the same record.
"""

import re

from evals.core.types import SYSTEM_SOURCE
from evals.judges.local.classifier import compute_coverage
from evals.judges.local.context_index import ContextIndex, Sentence
from evals.text import entities
from evals.text.json_to_text import parse_fields
from evals.text.tokenization import extract_terms

_MANY_RECORDS_THRESHOLD = 8
_MIN_TERM_COVERAGE = 0.6
_FIELD_LINE = re.compile(r"[\w ()-]{1,40}[:：] ?\S.{0,60}")
_NEGATION = re.compile(r"\b(?:not|no|never)\b|n['’]t\b|[不没未无]", re.I)
_FLAG = re.compile(r"(?:it is not|there is no) ([\w ]+)|the ([\w ]+) is no\b")


def has_many_records(context_index: ContextIndex) -> bool:
    return (
        sum(sentence.is_record for sentence in context_index.sentences) >= _MANY_RECORDS_THRESHOLD
    )


def is_unambiguous_source(sentence: Sentence, context_index: ContextIndex) -> bool:
    """Return whether `sentence` is retrieved prose, or the only record with its field names."""
    if not sentence.is_record:
        return sentence.context.source != SYSTEM_SOURCE
    fields = parse_fields(sentence.text).keys()
    return sum(parse_fields(other.text).keys() == fields for other in context_index.sentences) == 1


def is_copied_from_record(
    claim: str, context_index: ContextIndex, known_values: set[object], input_text: str
) -> bool:
    records = [sentence for sentence in context_index.sentences if sentence.is_record]
    claim_values, names = entities.extract_values(claim), entities.extract_names(claim)
    if not (claim_values or names) or _NEGATION.search(claim):
        return False
    claim_terms, input_terms = set(extract_terms(claim)), set(extract_terms(input_text))
    if claim_values - known_values:
        return False
    if _FIELD_LINE.fullmatch(claim):
        # A "field: value" line does not identify its record.
        field_terms = set(extract_terms(re.split("[:：]", claim, maxsplit=1)[1]))
        return all(term.isdigit() for term in field_terms - context_index.terms - input_terms)
    if (
        compute_coverage(claim_terms, context_index.terms | input_terms) < _MIN_TERM_COVERAGE
        or names - context_index.terms - input_terms
    ):
        return False
    copied_terms = {
        term for sentence in records for term in claim_terms & sentence.terms
    } - input_terms
    return any(_contains_terms(copied_terms, group) for group in _group_records(claim, records))


def has_value_from_other_record(claim: str, context_index: ContextIndex, input_text: str) -> bool:
    """Return whether `claim` names one record but states a value that only other records have."""
    codes = entities.extract_codes(claim)
    records = [sentence for sentence in context_index.sentences if sentence.is_record]
    record_text = " ".join(
        sentence.text for sentence in records if codes & entities.extract_codes(sentence.text)
    )
    if len(codes) != 1 or not record_text:
        return False
    prose = [sentence.text for sentence in context_index.sentences if not sentence.is_record]
    allowed_values = entities.extract_implied_values(" ".join([record_text, input_text, *prose]))
    return bool(entities.find_unsupported_values(claim, allowed_values, record_text))


def has_value_from_other_row(claim: str, context_index: ContextIndex, input_text: str) -> bool:
    """Return whether `claim` names one row of a list but takes a field's value from another."""
    claim_values = entities.extract_values(claim)
    words = {term for term in extract_terms(claim) if not entities.is_value_term(term)}
    for rows in context_index.tables if claim_values else ():
        rows_by_word = [[row for row in rows if word in row.terms] for word in words]
        named_rows = {matching_rows[0] for matching_rows in rows_by_word if len(matching_rows) == 1}
        if len(named_rows) != 1:
            continue
        [claim_row] = named_rows
        unsupported_values = entities.find_unsupported_values(
            claim, entities.extract_implied_values(f"{claim_row.text} {input_text}"), claim_row.text
        )
        if unsupported_values and (
            other_row_values := unsupported_values
            & _get_other_row_values(claim_row, rows, claim_values)
        ):
            other_text = " ".join(
                sentence.text for sentence in context_index.sentences if sentence not in rows
            )
            return bool(other_row_values - entities.extract_implied_values(other_text))
    return False


def _get_other_row_values(
    claim_row: Sentence, rows: set[Sentence], claim_values: set[object]
) -> set[object]:
    """Return the other rows' values for each field of `claim_row` not in `claim_values`."""
    omitted_fields = [
        n
        for n, value in parse_fields(claim_row.text).items()
        if entities.extract_values(value) - claim_values
    ]
    other_rows = (parse_fields(row.text) for row in rows if row is not claim_row)
    return entities.extract_values(
        " ; ".join(fields[name] for fields in other_rows for name in omitted_fields)
    )


def _group_records(claim: str, records: list[Sentence]) -> list[list[Sentence]]:
    """Return one group of all `records` sharing a code with `claim`, else one group per record."""
    codes = entities.extract_codes(claim)
    matching_records = [
        sentence for sentence in records if codes and codes & entities.extract_codes(sentence.text)
    ]
    return [matching_records] if matching_records else [[sentence] for sentence in records]


def _contains_terms(copied_terms: set[str], group: list[Sentence]) -> bool:
    if not copied_terms or not copied_terms <= frozenset().union(
        *(sentence.terms for sentence in group)
    ):
        return False
    flags = (flag for sentence in group for match in _FLAG.findall(sentence.text) for flag in match)
    return not any(copied_terms.intersection(extract_terms(flag)) for flag in flags)
