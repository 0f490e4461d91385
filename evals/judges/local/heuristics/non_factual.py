"""Detect non-factual sentences ("That covers it.") with a nearest-neighbour classifier.

The regular expressions in `evals.text.patterns` remove fixed phrases before judging. This module
catches the rest by embedding similarity to factual and non-factual examples. It runs only on
sentences that the context does not support.
"""

from functools import cache

import numpy as np
from numpy.typing import NDArray

from evals.judges.local.runtime import inference, model_registry
from evals.text import entities

_NEIGHBOR_COUNT = 2
_MIN_SIMILARITY = 0.36
_MARGIN = 0.05

_NON_FACTUAL_EXAMPLES = """
That's a really thoughtful question. | You are right to ask about this. | You make a good point.
What a lovely idea! | You clearly know your stuff. | Wow, that's wonderful to hear!
I'm completely sure about this. | There is no doubt about it. | Trust me on this one.
I might be wrong, though. | As far as I can tell. | To be honest with you.
Let me walk you through it. | I'll go over this carefully, one thing at a time.
Allow me to explain in more detail. | Here is what I found. | I'll keep this short.
There are a few things to consider. | It's quite simple, really. | This is an important topic.
I have thought about your question carefully. | I want to give you a complete and clear answer.
That should answer your question. | That's everything you need to know. | That sums it up.
I trust that this makes things clearer. | Nothing has been left out of this explanation.
I know how frustrating this must be. | That sounds really stressful. | I hear you.
I can see why you are annoyed. | We don't like to let you down. | You are in good hands.
We really value you as a customer. | Your satisfaction matters to us. | It was nice talking to you.
Let's get this sorted out together. | I'm on it. | Bear with me for a second.
We're always around if you need us. | Wishing you all the best. | Happy shopping!
Congratulations! | Don't panic, it happens to everyone. | Thanks for being so patient.
"""
_FACTUAL_EXAMPLES = """
Shipping is free. | We will send you a replacement. | You will get an e-mail shortly.
Your account has been updated. | I have issued the refund. | There is no fee for this.
I have passed this on to a manager. | I have reported it. | I made a note on your file.
Someone will call you back. | This is covered by the warranty. | It is in stock.
You can cancel at any time. | Your data is safe with us. | We guarantee the lowest price.
Support is available around the clock. | The problem has been fixed. | It is not allowed.
Restart the device and try again. | You need to show an ID. | Everything is included in the plan.
The medicine is completely safe. | It is the best product on the market. | The answer is water.
He was born in the capital. | It is very popular around the world. | Studies have shown this.
I love that band. | I have been there myself. | I used to play as a child. | I think it's delicious.
"""


def is_non_factual(sentence: str) -> bool:
    if entities.extract_values(sentence) or entities.extract_names(sentence):
        return False
    model = inference.select_embedding_model(sentence)
    [vector] = inference.embed_texts([sentence], model)
    non_factual_similarity, factual_similarity = (
        np.sort(np.einsum("ij,j->i", _embed_examples(examples, model), vector))[
            -_NEIGHBOR_COUNT:
        ].mean()
        for examples in (_NON_FACTUAL_EXAMPLES, _FACTUAL_EXAMPLES)
    )
    return bool(non_factual_similarity > max(factual_similarity + _MARGIN, _MIN_SIMILARITY))


@cache
def _embed_examples(examples: str, model: model_registry.PinnedModel) -> NDArray[np.float32]:
    return inference.embed_texts(examples.strip().replace("\n", " | ").split(" | "), model)
