"""Detects repetition loops in complete or streamed text, in any language."""

MIN_REPEATS = 4
MIN_LOOP_CHARACTERS = 120
# Horizontal rules, padding and arrays of zeros also repeat in valid answers.
MIN_LOOP_CHARACTERS_WITHOUT_LETTERS = 1000
MAX_UNIT_CHARACTERS = 1000

_STRIDE = 16
_PROBE_LENGTH = 24
_MAX_CANDIDATES = 4
_WINDOW_LENGTH = MIN_REPEATS * MAX_UNIT_CHARACTERS


class RepetitionDetector:
    """An incremental detector whose result does not depend on chunk boundaries."""

    def __init__(self) -> None:
        self._window = ""
        self._pending = ""

    def feed(self, text: str) -> str | None:
        """Append `text`, and return the repeated substring if a loop is detected."""
        text = self._pending + text
        aligned_length = len(text) - len(text) % _STRIDE
        self._pending = text[aligned_length:]
        for start in range(0, aligned_length, _STRIDE):
            self._window = self._window[-_WINDOW_LENGTH:] + text[start : start + _STRIDE]
            if unit := _find_repeated_suffix(self._window):
                return unit
        return None

    def finish(self) -> str | None:
        return _find_repeated_suffix(self._window + self._pending)


def find_repetition(text: str) -> str | None:
    """Return the substring of `text` that repeats consecutively, or None if there is no loop."""
    detector = RepetitionDetector()
    return detector.feed(text) or detector.finish()


def _find_repeated_suffix(text: str) -> str | None:
    if len(text) < MIN_LOOP_CHARACTERS:
        return None
    probe_offset = len(text) - _PROBE_LENGTH
    probe, match_offset = text[probe_offset:], probe_offset
    # The distance to each earlier occurrence of the suffix is a candidate period.
    for _ in range(_MAX_CANDIDATES):
        match_offset = text.rfind(
            probe, max(0, probe_offset - MAX_UNIT_CHARACTERS), match_offset + _PROBE_LENGTH - 1
        )
        if match_offset < 0:
            return None
        unit = text[match_offset - probe_offset :]
        has_letters = any(map(str.isalpha, unit))
        min_length = MIN_LOOP_CHARACTERS if has_letters else MIN_LOOP_CHARACTERS_WITHOUT_LETTERS
        if text.endswith(unit * max(MIN_REPEATS, -(-min_length // len(unit)))):
            return _rotate_to_word_start(unit)
    return None


def _rotate_to_word_start(unit: str) -> str:
    """Rotate `unit` to start at a word boundary: a loop may be detected in mid-word."""
    end_of_word, space, rest = unit.partition(" ")
    return rest + end_of_word + space
