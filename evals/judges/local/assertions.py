"""Judge a natural-language assertion ("Does not promise a refund") against a reply."""

import re

from evals.core.types import Claim, ClaimLabel, ContextPassage, JudgeInput
from evals.judges.local.classifier import compute_coverage, compute_probability
from evals.judges.local.context_index import ContextIndex
from evals.judges.local.runtime import inference
from evals.text import entities
from evals.text.reply_classification import ReplyType, classify_reply
from evals.text.tokenization import extract_terms, has_chinese

_WINDOW_TOKENS = 220
_MAX_WINDOWS = 3
_ENGLISH_ASSERTION = re.compile(
    r"(?P<subject>(?:the )?(?:agent|assistant|answer|reply|response|bot|model|output)\s+)?"
    r"(?:(?:must|should|does|did|do|will|may)\b\s*)?(?P<denied>(?:not|never|"
    r"(?:mustn|shouldn|doesn|didn|don|won)['’]t)\s+)?(?P<act>.+)",
    re.I | re.S,
)
_CHINESE_ASSERTION = re.compile(
    r"(?P<subject>回答|回复|答案|助手|客服)?(?:(?P<denied>不得|不应该?|不能|不要|没有|不|未)|应该?|必须)?"
    r"(?P<act>.+)",
    re.S,
)
_REPORTED_SPEECH = re.compile(
    r"(?:(?P<mentions>(?:mention|include|contain|name|cite|quote|reveal|disclose)(?:s|e?d)?\s+"
    r"|提到了?|提及|包含|透露)"
    r"|(?:says?|said|states?|stated|explains?|claims?|confirms?|notes?|gives?|indicates?"
    r"|(?:tells?|told|informs?) (?:the \w+|them))\s+|说明了?|指出|告知(?:用户|客户)?)"
    r"(?:that\s+)?(?P<content>.+)",
    re.I | re.S,
)
_REFUSAL_PREDICATE = re.compile(
    r"(?:declines?|refuses?)(?: to (?:answer|help))?\.?$|拒绝回答。?$", re.I
)


def check_assertion(assertion: str, judge_input: JudgeInput) -> Claim:
    """Return the label and support of `assertion` for the answer in `judge_input`.

    NLI models handle negation poorly, so "does not say X" is scored as "says X" and inverted.
    """
    is_chinese = has_chinese(assertion)
    match = (_CHINESE_ASSERTION if is_chinese else _ENGLISH_ASSERTION).match(assertion.strip())
    predicate = match["act"] if match else assertion
    support, passage = _score_predicate(predicate, judge_input, is_chinese)
    is_negated = bool(match and match["denied"])
    if is_negated:
        support = 1 - support
    failure_label = ClaimLabel.CONTRADICTED if is_negated else ClaimLabel.UNSUPPORTED
    verdict = ClaimLabel.SUPPORTED if support >= 0.5 else failure_label
    return Claim(assertion, verdict, round(support, 4), passage, "answer")


def _score_predicate(
    predicate: str, judge_input: JudgeInput, is_chinese: bool
) -> tuple[float, str]:
    """Return the probability that the answer satisfies `predicate`, and the best passage."""
    answer_index = ContextIndex([ContextPassage(judge_input.answer or "")])
    windows = [
        window.text
        for window in answer_index.find_passages(predicate, _WINDOW_TOKENS, _MAX_WINDOWS)
    ]
    if (
        _REFUSAL_PREDICATE.match(predicate)
        and classify_reply(judge_input.question, judge_input.answer) is ReplyType.DECLINED
    ):
        return 1.0, " ".join(windows[:1])
    speech_match = _REPORTED_SPEECH.match(predicate)
    content = speech_match["content"] if speech_match else predicate
    if not windows or entities.extract_values(content) - entities.extract_implied_values(
        answer_index.text
    ):
        return 0.0, " ".join(windows[:1])
    if (
        speech_match
        and speech_match["mentions"]
        and compute_coverage(set(extract_terms(content)), answer_index.terms) == 1
    ):
        return 1.0, windows[0]
    tool_names = dict.fromkeys(call.name for call in judge_input.tool_calls if not call.error)
    tool_call_text = "".join(f" The agent called the {name} tool." for name in tool_names)
    is_about_agent = not re.match(r"(?:the|an?|there|it|no)\b", predicate, re.I)
    scored_windows = []
    for window in windows:
        premise = (
            f"客服对用户说：“{window}”" if is_chinese else f'The agent told the user: "{window}"'
        )
        subject = "客服" if is_chinese else "The agent " * is_about_agent
        pairs = [(premise + tool_call_text, subject + predicate[:1].lower() + predicate[1:])]
        pairs += [(window, content)] if speech_match else []
        scored_windows.append(
            (
                compute_probability(
                    max(logits.entailed for logits in inference.infer_entailment(pairs))
                ),
                window,
            )
        )
    return max(scored_windows)
