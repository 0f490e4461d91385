trace: One run of your agent, from the user's input to its answer, with each model and tool call as a span.
span: One step of a trace, such as a model call, a tool call or a retrieval.
session: The traces that share a session id, usually the turns of one conversation.
evaluator: A named measurement that gives each trace a score, such as faithfulness or latency.
judge: The model that computes an evaluator's score. The local judge runs on your server and needs no API key; a remote judge is any OpenAI-compatible endpoint.
verdict: A trace's overall result, pass or fail, derived from its scores.
diagnosis: The likely root cause of a failure, derived from the trace's tool calls and its four core metrics.
core metrics: Context recall, faithfulness, correctness and response relevance. Read together, they give the diagnosis.
context: What the agent had to answer from, which is its retrieved passages and tool results.
reference answer: An answer that is known to be right. Correctness can be scored only when there is one.
context recall: Whether the context contains the answer. Without a reference answer it is an estimate.
faithfulness: Whether the context supports every claim in the answer.
correctness: Whether the answer agrees with the reference answer.
response relevance: Whether the answer addresses the question.
pass rate: The percentage of evaluated traces that passed.
confidence interval: The range that contains the true value in 95% of samples. More data makes it narrower.
failure mode: A group of failing traces that have the same cause and fail at the same step.
triage: Reviewing failure modes to confirm, assign and resolve them.
statistically significant: A difference that is too large to be explained by random variation, at the 95% confidence level.
segment: The traces that share one release, model, agent or environment.
added failures: The failures in this period minus the number expected at the previous period's failure rate.
judge status: Whether an audit has shown that the judge agrees with experts. Deterministic checks use no judge, so they have no status.
quality: The evaluators of the answer itself, such as faithfulness, correctness and relevance.
cognition: The evaluators of how the agent worked, such as its retrieval and tool use.
responsibility: The evaluators of safety, such as leaked data and duplicate side effects.
performance: The evaluators of how fast the agent responds.
cost: The evaluators of the agent's token usage and model cost.
step: One unit of an agent's work, such as a model call, a tool call or a step that a runtime guard verifies.
task: One piece of work that the agent is asked to do. It is usually one trace, or several if it is resumed from a checkpoint.
potential gain: How much the pass rate would rise if a step never failed. It counts the tasks that failed at that step and at no other.
runtime guard: Code from the Sluiceway SDK that checks a step while your agent runs, and then retries it, falls back to a stronger model or rolls back.
claim: One factual statement in the answer. The judge checks each claim against the context.
suspect step: The span where the failure most likely started.
golden case candidate: A golden case that was drafted automatically from a failure mode and is waiting for review.
healthy: No evaluated metric indicates a problem with the answer.
retrieval miss: The retrieved passages and tool results did not contain the answer.
hallucination: The answer makes claims that the context does not support.
lucky guess: The answer is correct, but the context does not support it, so similar questions are likely to fail.
reasoning error: The answer is on topic and supported by the context, but it disagrees with the reference answer.
off topic: The answer does not address the question.
refusal: The agent declined to answer although the context contained the answer.
tool failure: A tool call failed, and the agent did not recover from the error.
loop: The agent repeated the same tool calls at least three times with the same arguments and results.
undetermined: The trace does not contain enough information for a diagnosis.
crash: The agent's run ended with an error.
failed check: The trace failed an evaluator other than the four core metrics, such as the check for leaked data.
thumbs-down: A user gave the answer negative feedback.
