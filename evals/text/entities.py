"""Extract numbers, dates, codes and names from text, in any of their common formats."""

import re
from collections.abc import Iterator
from contextlib import suppress
from datetime import date
from decimal import Decimal
from itertools import combinations

from evals.text.tokenization import extract_terms, fold_text

MONTHS = """January February March April May June July August September October November
December""".split()  # noqa: SIM905
_UNITS = """zero one two three four five six seven eight nine ten eleven twelve thirteen fourteen
fifteen sixteen seventeen eighteen nineteen""".split()  # noqa: SIM905
_TENS = ("twenty", "thirty", "forty", "fifty", "sixty", "seventy", "eighty", "ninety")
_ORDINALS = """first second third fourth fifth sixth seventh eighth ninth tenth eleventh
twelfth""".split()  # noqa: SIM905
_NUMBER_WORDS = {word: value for value, word in enumerate(_UNITS)} | {
    word: 10 * value for value, word in enumerate(_TENS, start=2)
}
_SCALES = {
    "hundred": 2,
    "thousand": 3,
    "k": 3,
    "million": 6,
    "billion": 9,
    "百": 2,
    "千": 3,
    "万": 4,
    "亿": 8,
}
_HAN_DIGITS = {char: value for value, char in enumerate("零一二三四五六七八九")} | {
    "两": 2,
    "〇": 0,
}
# For each time unit: the divisors that convert it to larger units, and the multipliers to smaller.
_TIME_UNITS = {
    "sec": ((60, 3600), ()),
    "min": ((60,), (60,)),
    "hour": ((24,), (60,)),
    "day": ((7,), (24,)),
    "week": ((), (7,)),
    "month": ((12,), ()),
    "year": ((), (12,)),
}
_MAX_OPERANDS = 12
_MAX_SMALL_COUNT = 5

_NUMBER = re.compile(
    r"(?:(?P<digits>\d{1,3}(?:,\d{3}){1,8}(?!\d)(?:\.\d{1,20})?|\d{1,40}(?:\.\d{1,20})?)"
    rf"|\b(?P<spelled>(?:{'|'.join(_TENS)})(?:[- ](?:{'|'.join(_UNITS[1:10])}))?"
    rf"|{'|'.join(_UNITS)})\b)"
    rf"(?: ?(?P<scale>{'|'.join(_SCALES)})(?![a-z]))?"
    r"|(?P<han>[零〇一二两三四五六七八九十][零〇一二两三四五六七八九十百千万]{0,15})"
    r"(?=[个天年月日号元块次件名位人岁小周倍种条张分公米届代])"
)
_MONTH = re.compile(rf"\b({'|'.join(f'{name[:3]}(?:{name[3:]})?' for name in MONTHS)}|Sept)\b")
_ISO_DATE = re.compile(r"\b(\d{4})-(0[1-9]|1[0-2])-([0-3]\d)(?:T(\d\d:\d\d)[\d:.+Z-]*)?(?!\d)")
# Years before 2020 do not match, because "2011-12" is more often a season than a month.
_ISO_MONTH = re.compile(r"(?<![\w-])(20[2-9]\d)-(0[1-9]|1[0-2])(?![\w-])")
_AMOUNT = re.compile(
    r"(?<![\w.,-])(?:[1-9]\d{0,2}(?:,\d{3}){1,5}(?:\.\d\d?)?"
    r"|[1-9]\d{0,15}\.00?|(?<=[$€£¥])\d{1,16}\.\d0)(?![.,]?\d)",
    re.ASCII,
)
_SPELLED_DATE = re.compile(rf"({'|'.join(MONTHS)}) (\d\d?), (\d{{4}})")
_WEEKDAYS = ("monday", "tuesday", "wednesday", "thursday", "friday", "saturday", "sunday")
_DATE_TERMS = frozenset(extract_terms(" ".join([*MONTHS, *_WEEKDAYS])))
_WEEKDAY = re.compile("|".join(_WEEKDAYS))
_SHORT_WEEKDAY = re.compile(r"\b(Mon|Tue|Wed|Thu|Fri|Sat|Sun)(?:r?s?)\b")
_TIME_UNIT = rf"({'|'.join(_TIME_UNITS)})(?:ond|ute)?s?"
# Matches "90 minutes", and the form that `describe_record` generates: "the delay minutes is 90".
_DURATION = re.compile(rf"\b(\d{{1,9}})[ -]{_TIME_UNIT}\b|\b{_TIME_UNIT} is (\d{{1,9}})\b")
_AFTERNOON = re.compile(r"(?<![\d:])(1[3-9]|2[0-3]):([0-5]\d)(?::\d\d)?(?![\d:])")
_ROUNDED = re.compile(
    r"(?:\b(?:about|around|approximately|roughly|nearly|almost|over|under|(?:more|less|fewer) than)"
    r" |大?约|将?近|超过)\D?[\d,.]+(?: [mb]illion)?",
    re.I,
)
_CAPITALISED = re.compile(r"(?:(?<=[\w,;)] )[\"“(]?|\b(?=[A-Z]{3}))([A-Z][^\W\d_]+)\b")
_CODE = re.compile(r"[a-z0-9]{1,40}(?:[-_@][a-z0-9]{1,40}){0,6}")


def extract_values(text: str) -> set[object]:
    """Return the numbers, months, weekdays and codes that `text` states explicitly."""
    days = set(_WEEKDAY.findall(text.lower()))
    return {
        *extract_numbers(text),
        *(MONTHS[month - 1] for month in extract_months(text)),
        *days,
        *extract_codes(text),
    }


def is_value_term(term: str) -> bool:
    """Return whether `term` is a number, a month or a weekday."""
    return (bool(extract_numbers(term)) and not extract_codes(term)) or term in _DATE_TERMS


def extract_implied_values(text: str) -> set[object]:
    """Return every value that a faithful paraphrase of `text` might contain."""
    return {
        *extract_values(text),
        *_extract_implied_numbers(text),
        *_extract_implied_weekdays(text),
    }


def find_unsupported_values(claim: str, known_values: set[object], nearby_text: str) -> set[object]:
    """Return the exact values in `claim` that are neither in `known_values` nor derivable.

    A value is derivable if it is the sum, difference or product of two numbers in `nearby_text`.
    Rounded numbers and small counts ("two options") are never returned; a model judges those.
    """
    operands = sorted(extract_numbers(nearby_text))[-_MAX_OPERANDS:]
    derived = {value for a, b in combinations(operands, 2) for value in (a + b, b - a, a * b)}
    small_counts = set(map(Decimal, range(_MAX_SMALL_COUNT + 1)))
    return extract_values(_ROUNDED.sub("", claim)) - known_values - derived - small_counts


def extract_numbers(text: str) -> set[Decimal]:
    """Return the numbers in `text`, including "1,200", "twelve", "1.2 million" and "三十天"."""
    results: set[Decimal] = set()
    for match in _NUMBER.finditer(fold_text(text).replace(":00", "")):
        # "One" is more often a pronoun or an article than a count.
        if match[0] not in ("one", "一"):
            results.add(_parse_number(match))
    return results


def _extract_implied_weekdays(text: str) -> set[str]:
    prefixes = tuple(map(str.lower, _SHORT_WEEKDAY.findall(text)))
    days = {day for day in _WEEKDAYS if day.startswith(prefixes)}
    for month, day, year in _SPELLED_DATE.findall(text):
        with suppress(ValueError):
            days.add(_WEEKDAYS[date(int(year), MONTHS.index(month) + 1, int(day)).weekday()])
    return days


def _convert_durations(text: str) -> Iterator[int]:
    for match in _DURATION.finditer(text):
        amount = int(match[1] or match[4])
        divisors, multipliers = _TIME_UNITS[match[2] or match[3]]
        for factor in divisors:
            yield from divmod(amount, factor)
        yield from (amount * factor for factor in multipliers)


def _extract_implied_numbers(text: str) -> set[Decimal]:
    results = extract_numbers(text) | set(map(Decimal, _convert_durations(text)))
    words = set(re.findall("[a-z]+", text.lower()))
    results |= {Decimal(value) for value, word in enumerate(_ORDINALS, start=1) if word in words}
    results |= {Decimal(month) for month in extract_months(text)}
    results |= {Decimal(2)} if words & {"twice", "both", "double", "couple"} else set()
    results |= {Decimal(digits) for digits in re.findall(r"(?<![\d.,])\d{1,40}", text)}
    if words & {"one", "single", "once"} or "一" in text:
        results.add(Decimal(1))
    results |= {
        Decimal(f"{value:.{precision}f}")
        for value in results
        if _has_decimals(value)
        for precision in (1, 2)
    }
    if "cents" in words:
        results |= {value / 100 for value in results}
    return results | {value * 100 for value in results if value < 1}


def _has_decimals(value: Decimal) -> bool:
    return value != value.to_integral_value()


def extract_months(text: str) -> set[int]:
    abbreviations = [name[:3] for name in MONTHS]
    matches = _MONTH.findall(re.sub(r"\bMay (?:I|we|be|you)\b", "", normalize_values(text)))
    return {abbreviations.index(name[:3]) + 1 for name in matches}


def extract_names(text: str) -> set[str]:
    """Return the terms of words that are capitalised in mid-sentence, other than dates."""
    words = [word for word in _CAPITALISED.findall(text) if not extract_values(word)]
    return set(extract_terms(" ".join(words)))


def extract_codes(text: str) -> set[str]:
    """Return identifiers that mix letters and digits, such as order numbers."""
    candidates = (re.sub("[-_]", "", code) for code in _CODE.findall(fold_text(text)))
    return {code for code in candidates if re.search(r"[a-z]\d", code)}


def normalize_values(text: str) -> str:
    """Normalize dates, times and amounts, because to a model 8,650.40 contradicts 8650.4."""

    def format_date(match: re.Match[str]) -> str:
        day = f"{MONTHS[int(match[2]) - 1]} {int(match[3])}, {match[1]}"
        return f"{day} at {match[4]}" if match[4] else day

    def format_12_hour_time(match: re.Match[str]) -> str:
        return f"{int(match[1]) - 12}:{match[2]} pm".replace(":00", "")

    text = _AFTERNOON.sub(format_12_hour_time, _ISO_DATE.sub(format_date, text))
    text = _ISO_MONTH.sub(lambda match: f"{MONTHS[int(match[2]) - 1]} {match[1]}", text)
    return _AMOUNT.sub(lambda match: f"{Decimal(match[0].replace(',', '')).normalize():f}", text)


def _parse_number(match: re.Match[str]) -> Decimal:
    if match["han"]:
        return Decimal(_parse_han_numeral(match["han"]))
    if match["digits"]:
        value = Decimal(match["digits"].replace(",", ""))
    else:
        value = Decimal(sum(_NUMBER_WORDS[word] for word in re.split("[- ]", match["spelled"])))
    return value.scaleb(_SCALES.get(match["scale"], 0))


def _parse_han_numeral(numeral: str) -> int:
    total = digits = 0
    for char in numeral:
        if char in _HAN_DIGITS:
            digits = digits * 10 + _HAN_DIGITS[char]
        elif char == "万":
            total, digits = (total + digits) * 10_000, 0
        else:
            total, digits = total + (digits or 1) * 10 ** _SCALES.get(char, 1), 0
    return total + digits
