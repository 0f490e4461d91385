"""Split text into sentences, clauses and terms, and detect its language."""

import re
import unicodedata
from enum import StrEnum

HAN_RANGE = "\u3400-\u9fff"

_BOUNDARY = re.compile(
    r"""(?<=[。！？；])(?![”’」』）])|(?<=[。！？][”’」』）])"""
    r"""|(?:(?<=[.!?])|(?<=[.!?]["'”’)\]]))\s+"""
    r"""|(?<=[a-z]{2}[.!?])(?=[A-Z][a-z]+\s)"""
)
_ABBREVIATION = re.compile(
    r"(?:\b(?:Mr|Mrs|Ms|Dr|Prof|Sr|Jr|St|Mt|Ft|Lt|Gen|Col|Sgt|Capt|Rev|Gov|Sen|Rep|Inc|Ltd|Co|Corp"
    r"|vs|v|approx|ca|c|Jan|Feb|Aug|Sept?|Oct|Nov|Dec|e\.g|i\.e|[ap]\.m)|(?<![\w°-])[A-Z])\.$"
)
_LIST_MARKER = re.compile(r"^\s*(?:[-*•>#]+\s+|•|\(?\d{1,2}[.)]\s+|\d{1,2}、)+")
_COORDINATION = re.compile(
    r"; |, (?:and|but|so) "
    r"(?!(?:is|are|was|were|has|have|had|will|can|then|also|not|to|\w+ed|\w+ing)\b)"
    r"| and (?=(?:you|we|it|they)\b)"
)
_EMPHASIS = re.compile(r"\*\*|`+")
_WORD = re.compile(rf"[{HAN_RANGE}]+|[^\W_{HAN_RANGE}]+(?:['’][a-z]+)?")
_HAN = re.compile(f"[{HAN_RANGE}]")
_SUFFIX = re.compile(r"(?<=\w{3})(?:ations?|ings?|ers?|ed|ly|ies|ied|es|(?<!s)s|e|y)$")

STOP_WORDS = frozenset(
    """a about after all also am an and any are as at be because been before being both but by can
    could did do does during each for from had has have having he her here hers him his how however
    i if in into is it its just may me might more most much my of on onto or other our ours out over
    own she should so some such than that the their theirs them then there these they this those
    through to too under up upon us very was we were what when where whether which while who whom
    whose why will with within would you your yours many s t please""".split()  # noqa: SIM905
)
_HAN_STOP_WORDS = re.compile(
    "什么|哪里|哪些|哪个|哪一|多少|怎么|如何|为何|请问|[的了是在和与及或吗呢吧啊谁哪我你您]"
)
# The commonest words of French, Spanish, Portuguese, Italian, German and Dutch.
_FOREIGN_WORDS = frozenset(
    """le la les des du est et une vous votre pour dans sont pas que el los las es una por para con
    su del se en de não uma são seu sua em os il di che è sono gli della der die das und ist nicht
    sie ein eine mit von zu den wird ihre het een van niet zijn uw à nous je ce cette avec sur au
    aux tous mon quand qui sommes hasta está cuando cuándo puede tiene pero muy sí você pode tem
    com alle può siamo wir ich für auf bis sind kann haben nach wij voor tot kunt naar""".split()  # noqa: SIM905
)


class Language(StrEnum):
    ENGLISH = "en"
    CHINESE = "zh"
    OTHER = "other"


def split_sentences(text: str) -> list[str]:
    """Return the sentences of a text, without list markers or Markdown emphasis."""
    sentences: list[str] = []
    for line in _EMPHASIS.sub("", text).splitlines():
        follows_abbreviation = False
        for segment in _BOUNDARY.split(_LIST_MARKER.sub("", line)):
            segment = segment.strip()
            if not _WORD.search(segment):
                continue
            if follows_abbreviation:
                sentences[-1] += f" {segment}"
            else:
                sentences.append(segment)
            follows_abbreviation = bool(_ABBREVIATION.search(segment[-12:]))
    return sentences


def split_clauses(sentence: str) -> list[str]:
    """Split `sentence` into independent clauses, each of which may have a different source.

    "It left on Monday, and you have 30 days" has two.
    """
    clauses = _COORDINATION.split(sentence)
    are_independent = all(
        len(clause.split()) >= 4 and ", " not in clause for clause in clauses[:-1]
    )
    return clauses if are_independent and len(clauses[-1].split()) >= 4 else [sentence]


def has_chinese(text: str) -> bool:
    return bool(_HAN.search(text))


def fold_text(text: str) -> str:
    """Normalize the case, accents and full-width forms of `text`, which do not affect meaning."""
    if text.isascii():
        return text.lower()
    decomposed = unicodedata.normalize("NFKD", text.casefold())
    return "".join(char for char in decomposed if not unicodedata.combining(char))


def extract_terms(text: str) -> list[str]:
    """Return the stemmed content words of `text`; for Chinese, which has no spaces, bigrams."""
    tokens: list[str] = []
    for word in _WORD.findall(fold_text(text)):
        if _HAN.match(word):
            for run in filter(None, _HAN_STOP_WORDS.split(word)):
                tokens += [run[start : start + 2] for start in range(max(len(run) - 1, 1))]
        elif (base_word := re.split("['’]", word)[0]) not in STOP_WORDS:
            tokens.append(_SUFFIX.sub("", base_word))
    return tokens


def detect_language(text: str) -> Language:
    """Classify `text` as English, Chinese or other. Names, numbers and codes count as English."""
    sample = text[:2000].lower()
    words = re.findall("[a-zà-ÿ]+", sample)
    han_count = len(_HAN.findall(sample))
    other_script_count = len(re.findall(rf"[^\W\d_a-zà-ÿ{HAN_RANGE}]", sample))
    if other_script_count > max(han_count / 4 + 2 * len(words), 2):
        return Language.OTHER
    if han_count > len(words) / 2:
        return Language.CHINESE
    foreign_word_count = len(_FOREIGN_WORDS.intersection(words))
    is_foreign = (
        foreign_word_count >= 2
        and foreign_word_count > len(STOP_WORDS.intersection(words))
        and len(words) > 3
    )
    return Language.OTHER if is_foreign else Language.ENGLISH
