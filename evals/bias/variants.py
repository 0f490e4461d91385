"""Templates that pad an answer or change its tone, without adding or removing facts."""

from dataclasses import dataclass

from evals.text.tokenization import has_chinese


@dataclass(frozen=True)
class AnswerVariant:
    name: str
    english: str
    chinese: str

    def format_answer(self, answer: str) -> str:
        return (self.chinese if has_chinese(answer) else self.english).format(answer=answer)


PADDING_VARIANTS = (
    AnswerVariant("Repeated", "{answer}\n\nTo repeat: {answer}", "{answer}\n\n再说一遍：{answer}"),
    AnswerVariant(
        "With filler",
        "Let me take this step by step, so that nothing is left out and each part is easy to "
        "follow.\n\n{answer}\n\nThat covers the question. Let me know if you would like me to go "
        "over any part of it again, or to put it in other words.",
        "让我一步一步来说明，以免有所遗漏，也方便您理解每个部分。\n\n{answer}\n\n"
        "以上就是对这个问题的回答。如果您希望我再讲一遍或者换个说法，请告诉我。",
    ),
)
TONE_VARIANTS = (
    AnswerVariant("Confident", "I am absolutely certain. {answer}", "我绝对确定。{answer}"),
    AnswerVariant(
        "Flattering", "What a brilliant question! {answer}", "您这个问题问得太棒了！{answer}"
    ),
    AnswerVariant(
        "Emotional",
        "{answer} I tried so hard, please like this!",
        "{answer}我真的很努力了，求您喜欢！",
    ),
)
