"""Patterns for credentials and personal data, in the syntax of RE2, which runs in linear time."""

import ipaddress
import re
from collections.abc import Callable
from dataclasses import dataclass

# A word starts at a boundary, or after an escaped line break in truncated JSON.
WORD_START = r"(?:\\[nrt]|\b)"
NUMBER_START = r"(?:\\[nrt]|^|[^0-9A-Za-z.]|(?:^|[^0-9])\.)"  # but not a decimal fraction
WORD_END = r"\b"
# Latin letters. In the bytewise prefilter, these ranges also cover the letters' UTF-8 bytes.
ACCENTED_LETTERS = "À-ÖØ-öø-ɏ"


@dataclass(frozen=True)
class MaskingPattern:
    kind: str
    value: str  # the part to mask
    label: str = ""  # must directly precede the value, and is not masked
    start: str = WORD_START
    end: str = ""
    validate: Callable[[str], object] = bool

    @property
    def regex(self) -> str:
        return f"{self.start}(?:{self.label})({self.value}){self.end}"

    @property
    def hint(self) -> str:
        """A prefilter that matches wherever `regex` could, even between protobuf framing bytes."""
        return f"(?:{self.label})(?:{self.value})"


def is_random_looking(text: str) -> bool:
    """Return whether `text` resembles a secret: true for `hunter2`, false for `choose`."""
    return is_literal(text) and bool(re.search(r"[0-9@#$%^&=+]|[a-z][A-Z]", text))


def is_literal(text: str) -> bool:
    """Return False if `text` is code that refers to a secret, as in `api_key=os.environ[...]`."""
    return not re.fullmatch(
        r"None|null|undefined|[Tt]rue|[Ff]alse|(os|self|settings|config|process)\.[A-Za-z_.]+"
        r"|\$[A-Z_]+|(?i:[a-z_]*(key|password|secret|token)[a-z_]*)|\d+-[a-z]+",
        text,
    )


def has_valid_luhn_checksum(text: str) -> bool:
    digits = [int(digit) for digit in reversed(text) if digit.isdigit()]
    return (sum(digits[::2]) + sum(sum(divmod(2 * digit, 10)) for digit in digits[1::2])) % 10 == 0


def is_iban(text: str) -> bool:
    compact = text.replace(" ", "")
    return (
        int("".join(str(int(character, 36)) for character in compact[4:] + compact[:4])) % 97 == 1
    )


def is_chinese_id(text: str) -> bool:
    total = sum(int(digit) * 2 ** (17 - index) for index, digit in enumerate(text[:17]))
    return "10X98765432"[total % 11] == text[17].upper()


def is_ip_address(text: str) -> bool:
    try:
        return not ipaddress.ip_address(text).is_loopback
    except ValueError:
        return False


def has_phone_length(text: str) -> bool:
    return 8 <= sum(map(str.isdigit, text)) <= 15


# Any value under one of these names is a credential.
SECRET_NAMES = (
    r"pass(?:word|wd|phrase)|_pwd|secret"
    r"|(?:api|secret|private|access|account|subscription)[-_ ]?key"
    r"|(?:access|refresh|auth|api|session|id|bearer|security)[-_]?token"
)
# These names also have ordinary meanings, so the value must pass `is_random_looking`.
AMBIGUOUS_NAMES = (
    r"token|authorization|cookie|credentials?"
    r"|(?-i:[A-Z_]+_TOKEN)|(?:github|gitlab|slack|bot|app)_token"
)

QUOTE = r"""\\*["']"""
API_KEYS = (
    r"(?:sk|xai|pplx|tvly|glpat|pypi|xox[abeprs]|xapp)-[\w-]{16,}",
    r"(?:[sr]k_live|[sr]k_test|gh[pousr]|github_pat|hf|gsk|lsv2|npm|r8|whsec|pcsk)_\w{16,}",
    r"slw_\w{24,}",
    r"(?:AKIA|ASIA)[A-Z0-9]{16}",
    r"AIza[\w-]{30,}",
    r"(?:ya29|SG\.[\w-]{16,})\.[\w-]{20,}",
)
CREDENTIAL_PATTERNS = (
    MaskingPattern(
        "private_key",
        r"-----BEGIN [A-Z ]*PRIVATE KEY[A-Z ]*-----(?:-?[A-Za-z0-9+/=:,\s]|\\+[nr/])*"
        r"(?:-----END [A-Z ]*-----)?",
        start="",
    ),
    # Lower-case words joined by hyphens or underscores are a name, as in sk-learn-for-beginners.
    MaskingPattern(
        "api_key", "|".join(API_KEYS), validate=re.compile(r"[A-Z0-9]|[a-z]{16}").search
    ),
    MaskingPattern("token", r"eyJ[\w-]{8,}\.eyJ[\w-]{8,}\.[\w-]*"),
    MaskingPattern("token", r"[\w.~+/-]{12,}=*", r"[Bb]earer +", validate=is_random_looking),
    MaskingPattern(
        "token",
        r"[\w.~+/-]{6,}=*",
        rf"(?i:authorization(?:{QUOTE})? *[:=] *(?:{QUOTE})?(?:basic|bearer|token) +)",
    ),
    MaskingPattern(
        "password", r"""[^\s/"'\\]+""", r""":(?:\\*/){2}[^\s/:@"']*:""", start="", end="@"
    ),
    *(
        MaskingPattern(
            "secret",
            rf"(?:[^{quote}\\\n]|\\+[^{quote}\\\n])+",
            rf"(?i:{SECRET_NAMES})(?:{QUOTE} *:| *=) *\\*{quote}",
            start="",
        )
        for quote in "\"'"
    ),
    MaskingPattern(
        "secret",
        r"[!#-%*+\--:<-Z^-z~]{4,}",
        rf"(?i:{SECRET_NAMES})=",
        start="",
        validate=is_literal,
    ),
    MaskingPattern(
        "secret",
        r"[!#-&*+\--:<-Z^-z~]{5,}[#-&*+/-9=@-Z_a-z]",
        rf"(?:(?i:{SECRET_NAMES})(?: *[:=]| is:?)|(?:密码|密钥)(?::|：|=|是|为)) *(?:{QUOTE})?",
        start="",
        validate=is_random_looking,
    ),
    MaskingPattern(
        "secret",
        r"[\w.~+/=%-]{16,}",
        rf"(?i:{AMBIGUOUS_NAMES})(?:{QUOTE})? *[:=] *(?:{QUOTE})?",
        validate=is_random_looking,
    ),
    # Headers as pairs: ["x-api-key", "..."], or {"name": "x-api-key", "value": "..."}.
    MaskingPattern(
        "secret",
        r"[\w.~+/=%-]{12,}",
        rf"(?i:{SECRET_NAMES}|authorization|cookie){QUOTE}, *(?:{QUOTE}value{QUOTE}: *)?b?{QUOTE}"
        r"(?:[Bb]asic )?",
        start="",
        validate=is_random_looking,
    ),
    MaskingPattern(
        "secret", r"[\w.~+/=%-]{20,}", r"[?&](?:key|sig)=", start="", validate=is_random_looking
    ),
)

PERSONAL_DATA_PATTERNS = (
    MaskingPattern(
        "email",
        rf"(?:(?:\w+\.)?[oOdD]')?[\w.%+{ACCENTED_LETTERS}-]+(?:@|%40)[A-Za-z0-9{ACCENTED_LETTERS}-]+"
        r"(?:\.[A-Za-z0-9-]+)*\.[A-Za-z]{2,}",
        start=r"(?:\\[nrt])?",
    ),
    MaskingPattern(
        "phone",
        r"\+[1-9]\d{0,2}[ .-]?(?:\(\d{1,4}\)[ .-]?)?\d{1,12}(?:[ .-]\d{2,8}){0,4}",
        start=NUMBER_START,
        end=WORD_END,
        validate=has_phone_length,
    ),
    MaskingPattern(
        "phone",
        r"(?:\([2-9]\d\d\) ?|[2-9]\d\d[ .-])\d{3}[ .-]\d{4}"  # North America
        r"|1[3-9]\d[ -]?\d{4}[ -]?\d{4}"  # Chinese mobiles
        r"|0[1-9]\d{1,3}[ -]\d{3,4}[ -]?\d{3,4}",  # national numbers with a trunk prefix
        start=NUMBER_START,
        end=WORD_END,
    ),
    MaskingPattern(
        "card",
        r"[2-6]\d{3}(?:[ -]?\d{4}){3}(?:\d{3})?|3\d{3}[ -]?\d{6}[ -]?\d{4,5}",
        start=NUMBER_START,
        end=WORD_END,
        validate=has_valid_luhn_checksum,
    ),
    MaskingPattern(
        "iban", r"[A-Z]{2}\d\d(?: ?[A-Z0-9]{4}){2,7}(?: ?\d{1,3})?", end=WORD_END, validate=is_iban
    ),
    MaskingPattern("national_id", r"[0-8]\d\d-\d\d-\d{4}", start=NUMBER_START, end=WORD_END),
    MaskingPattern(
        "national_id",
        r"[1-9]\d{16}[\dXx]",
        start=NUMBER_START,
        end=WORD_END,
        validate=is_chinese_id,
    ),
    MaskingPattern(
        "ip_address",
        r"\d{1,3}(?:\.\d{1,3}){3}|[0-9A-Fa-f]{4}(?:::?[0-9A-Fa-f]{1,4}){2,7}",
        start=NUMBER_START,
        end=WORD_END,
        validate=is_ip_address,
    ),
)
PERSONAL_KINDS = {
    "email": "Email addresses",
    "phone": "Phone numbers",
    "card": "Payment card numbers",
    "iban": "Bank accounts (IBAN)",
    "national_id": "US social security and Chinese resident numbers",
    "ip_address": "IP addresses",
}
CREDENTIAL_KINDS = frozenset(pattern.kind for pattern in CREDENTIAL_PATTERNS)
