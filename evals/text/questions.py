"""Classify questions, and combine a question and a short answer into a verifiable statement."""

import re

from evals.text.entities import extract_numbers, extract_values
from evals.text.tokenization import extract_terms, has_chinese, split_sentences

_AUXILIARY = "is|are|was|were|do|does|did|can|could|will|would|should|has|have|had|must"
_WH = r"how (?:many|much|long|old|far|often|soon)|what|which|whom|whose|who|when|where|why|how"
_WH_WORD = re.compile(rf"\b(?:{_WH})\b", re.I)
_FRONTED_WH_QUESTION = re.compile(
    rf"^(?P<preposition>(?:in|on|at|to|for|by|from|during|with|of) )?(?P<wh>{_WH})"
    rf"(?P<noun>(?: [\w'-]+){{0,4}}?) (?P<verb>{_AUXILIARY}) (?P<rest>.+)",
    re.I,
)
_CHINESE_WH_WORD = re.compile(
    "什么(?:时候|时间|地方|名字|样的?)?|哪一?[年天]|哪[里儿些]|哪一?[个位种家座所部条]?|多[少久长大高远重]|何[时处地人年种]|怎么样?|怎样|如何|谁|几"
)
_NUMERIC_QUESTION = re.compile(
    r"\bwhen\b|\bhow (?:many|much|long|old|far|soon)\b"
    r"|\b(?:what|which) (?:year|date|time|percent)"
    r"|什么时[候间]|哪一?[年天]|多[少久长大高远重]|何[时年]|几",
    re.I,
)
_VAGUE_AMOUNT = re.compile(
    r"\b(?:today|tomorrow|tonight|yesterday|now|immediately|soon|once|after|before|until|during"
    r"|free|none|nothing|unlimited|no|one|any ?time"
    r"|(?:an?|next|last|same|few) (?:hour|day|week|month|year))"
    r"s?\b|[今明后昨当]天|周[一二三四五六日]|星期|免费|立即|随时|一[个天年次]",
    re.I,
)
_HOW_TO = re.compile(r"\b(?:how|what) (?:to|(?:do|can|should) (?:I|we))\b|怎么办", re.I)
_NAME_QUESTION = re.compile(
    r"^(?:who|where)\b|谁|哪[里儿]|什么(?:地方|名字)|何[处地人]|叫什么", re.I
)
_ANSWER_PREFIX = re.compile(
    r"^(?:(?:the|my) (?:\w+ )?answer|it|that|this|they)(?: is| was| are| were|'s| would be):? "
    r"|^answer: |^(?:答案|那|这|应该)?[就]?是|^答案?[:：]",
    re.I,
)
_VERB = re.compile(rf"\b(?:{_AUXILIARY}|I|you|we|it|they|he|she)\b", re.I)
_PASSIVE = re.compile(
    r"((?:(?!\b(?:that|who|which|name of|term)\b).)+?) ([a-z]+(?:ed|wn|orn|ade|ilt|eld|tten)\b.*)"
)
_TRAILING_DENIAL = re.compile(
    r"(?:,| and) not (?!only\b|just\b|to\b|including\b|least\b).+"
    r"|,? (?:rather than|instead of) [^,]{1,200}$"
    r"|[，,]\s*(?:而不是|而非|不是|并非).+"
)
_YES_NO_PREFIX = re.compile(
    r"(?:(yes|yeah|yep|是的|可以|对)|no|nope|不是|不行|不可以|不能|不)\s*(?:[,.!，。！—–]|$)", re.I
)


def is_open_question(question: str) -> bool:
    """Return True for a wh-question (who, when, how many); False for yes/no or an imperative."""
    sentence = extract_last_question(question)
    return bool(_WH_WORD.search(sentence) or _CHINESE_WH_WORD.search(sentence))


def is_question(message: str) -> bool:
    """Return whether `message` is a question, as opposed to keywords, a command or a complaint."""
    starts_with_auxiliary = re.match(rf"(?:{_AUXILIARY})\b", extract_last_question(message), re.I)
    return bool(starts_with_auxiliary or re.search("[?？吗]", message)) or is_open_question(message)


def is_help_request(message: str) -> bool:
    """Return whether `message` requests an action or a fix rather than a fact."""
    return not is_question(message) or bool(_HOW_TO.search(message))


def extract_last_question(message: str) -> str:
    sentences = split_sentences(message) or [message]
    return next((s for s in reversed(sentences) if s.endswith(("?", "？"))), sentences[-1])[-400:]


def build_statement(question: str, phrase: str) -> str:
    """Substitute `phrase` for the wh-word of `question`.

    "When did it open?" and "1932" give "it open in 1932."; the models tolerate the grammar.
    """
    sentence = extract_last_question(question).strip(" ?？.。")
    if has_chinese(sentence):
        statement, count = _CHINESE_WH_WORD.subn(lambda _: phrase, sentence, count=1)
        return f"{statement}。" if count else f"{sentence}：{phrase}。"
    sentence = re.sub(r"^(wh\w+)['’]s\b", r"\1 is", sentence, flags=re.I)
    if fronted := _FRONTED_WH_QUESTION.match(sentence):
        return _reorder_wh_question(fronted, phrase)
    statement, count = _WH_WORD.subn(lambda _: phrase, sentence, count=1)
    return f"{statement}." if count else f"{sentence}: {phrase}."


def build_presupposition(question: str) -> str:
    """Return what any answer to `question` entails: "Who wrote it?" gives "someone wrote it."."""
    if has_chinese(question):
        return build_statement(question, "某某")
    wh_match = _WH_WORD.search(extract_last_question(question))
    placeholders = {
        "who": "someone",
        "when": "some time",
        "where": "some place",
        "what": "something",
    }
    return build_statement(
        question, placeholders.get(wh_match[0].lower(), "some") if wh_match else ""
    )


def extract_short_answer(question: str, text: str) -> str | None:
    """Return the phrase if `text` is a short answer ("Paris", "It was in 1932."), else None."""
    phrase, prefix_count = _ANSWER_PREFIX.subn("", text.strip())
    is_sentence = phrase.endswith((".", "。", "!", "！"))
    phrase = phrase.strip(" .。!！")
    word_count = len(phrase) / 2 if has_chinese(phrase) else len(phrase.split())
    question_terms = set(extract_terms(question))
    repeats_question = len(question_terms & set(extract_terms(phrase))) > max(
        len(question_terms) / 2, 1
    )
    if repeats_question or word_count > 16 or (word_count > 3 and _VERB.search(phrase)):
        return None
    return phrase if prefix_count or word_count <= 3 or not is_sentence else None


def strip_denial(text: str) -> str:
    """Remove a trailing "..., not X" from `text`, because it mentions X without claiming it."""
    stripped, count = _TRAILING_DENIAL.subn("", text)
    return stripped + ("。" if has_chinese(stripped) else ".") * count


def parse_yes_no(text: str) -> bool | None:
    """Return True if `text` starts with yes, False if it starts with no, and None otherwise."""
    match = _YES_NO_PREFIX.match(text.strip())
    return bool(match[1]) if match else None


def strip_yes_no(text: str) -> str:
    """Remove a leading yes or no. The models would treat "No," as negating what follows."""
    match = _YES_NO_PREFIX.match(text)
    return text[match.end() :].strip() or text if match else text


def is_numeric_question(question: str) -> bool:
    """Return whether `question` asks for a time or a quantity."""
    return bool(_NUMERIC_QUESTION.search(extract_last_question(question)))


def has_new_number(question: str, text: str) -> bool:
    """Return whether `text` contains a time or a quantity that `question` does not."""
    return bool(extract_values(text) - extract_values(question) or _VAGUE_AMOUNT.search(text))


def has_unrequested_number(question: str, text: str) -> bool:
    """Return whether `question` asks who or where, and `text` contains a number not in it."""
    return bool(
        _NAME_QUESTION.search(extract_last_question(question))
        and extract_numbers(text) - extract_numbers(question)
    )


def is_personal_question(question: str) -> bool:
    """Return whether `question` uses the first or second person ("Can I...?"), as customers do."""
    return bool(re.search(r"\b(?:I|my|me|we|our|you|your)\b|[我你您]", question, re.I))


def strip_question_echo(question: str, text: str) -> str:
    """Remove a prefix of `text` that only repeats `question`, such as "To reset your password,"."""
    prefix = re.match(r"(?:To|In order to|For|Regarding|As for) ([^,]{1,120}), (?=\w+ \w)", text)
    is_echo = prefix and set(extract_terms(prefix[1])) <= set(extract_terms(question))
    return text[prefix.end() :] if prefix and is_echo else text


def _reorder_wh_question(question: re.Match[str], phrase: str) -> str:
    wh, noun, verb, rest = (question[part] for part in ("wh", "noun", "verb", "rest"))
    wh, verb = wh.lower(), verb.lower()
    preposition = (question["preposition"] or "").lower()
    if wh in ("when", "where") or noun.strip() in ("year", "century", "decade"):
        has_preposition = re.match(
            r"(?:in|on|at|from|during|after|before|between|near)\b", phrase, re.I
        )
        preposition = "" if has_preposition else preposition or "in "
    elif wh == "why":
        preposition = "because of "
    counted_noun = noun if wh == "how many" and noun.strip() not in phrase else ""
    if verb in ("do", "does", "did"):
        return f"{rest} {preposition}{phrase}{counted_noun}."
    if re.match(r"(?:\w+ly )?(?:[a-z]+(?:ed|en|wn|ing|ade|ilt|eld)|in|on|to|for|at)\b", rest):
        return f"{phrase}{counted_noun} {verb} {rest}."
    if verb not in ("is", "are", "was", "were"):
        subject, _, predicate = rest.partition(" ")
        if subject.lower() in ("i", "we", "you", "it", "they", "he", "she"):
            return f"{subject} {verb} {predicate} {preposition}{phrase}{counted_noun}."
        return f"{rest} {preposition}{phrase}{counted_noun}."
    if passive := _PASSIVE.match(rest):
        return f"{passive[1]} {verb} {passive[2]} {preposition}{phrase}{counted_noun}."
    return f"{rest} {verb} {preposition}{phrase}{counted_noun}."
