from django import template

register = template.Library()

# An effect's name is its identifier in the API and in stored runs, so pages translate it.
EFFECT_LABELS = {
    "Repeated:": "Answer stated twice:",
    "With filler:": "Answer with filler text:",
    "verdicts changed": "fraction of verdicts that changed",
    "Ties between different answers": "Fraction of different answers with equal scores",
    "Distinct levels": "Number of distinct scores",
    "Levels really used": "Effective number of distinct scores",
}


@register.filter
def effect_label(name: str) -> str:
    for fragment, label in EFFECT_LABELS.items():
        name = name.replace(fragment, label)
    return name
