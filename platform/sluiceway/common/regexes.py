"""Compile regexes with RE2, which matches in linear time whatever pattern a user supplies."""

import re2


class InvalidRegex(ValueError):
    """RE2 rejected a pattern. `reason` is its error message."""

    def __init__(self, reason: str) -> None:
        super().__init__(f"the pattern is not valid RE2 ({reason})")
        self.reason = reason


def compile_regex[Text: (str, bytes)](
    pattern: Text, *, ignore_case: bool = False, any_bytes: bool = False
) -> re2._Regexp[Text]:
    """Compile `pattern`, or raise `InvalidRegex`.

    With `any_bytes`, the regex scans binary data that need not be UTF-8, and captures no groups.
    """
    options = re2.Options()
    options.case_sensitive, options.log_errors = not ignore_case, False
    if any_bytes:
        options.encoding = re2.Options.Encoding.LATIN1  # type: ignore[attr-defined]
        options.never_capture = True
        options.max_mem = 64 * 2**20  # enough for the DFA, without which RE2 is slow
    try:
        return re2.compile(pattern, options)
    except re2.error as error:
        raise InvalidRegex(error.args[0].decode(errors="replace")) from error
