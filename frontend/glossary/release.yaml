audit: A random sample of a judge's verdicts that experts label without seeing them, to measure how often the judge is right.
expert: A project member who labels audit items. The judge's verdict is hidden until the label is submitted.
false pass: An answer that the judge passed and an expert failed.
corrected rate: The pass rate that experts would report if they read every trace, estimated from audit labels.
kappa: Cohen's kappa, the agreement between a judge and experts beyond chance. 1 is perfect agreement and 0 is chance.
trust status: Trusted or not trusted once an audit shows whether a judge agrees with experts, and unproven until then.
drift: A significant fall over time in a judge's agreement with experts.
threshold: The score that separates a pass from a fail.
replay: Scoring an audit's labelled items again with another prompt or judge, to compare it with the current one.
golden set: A versioned dataset of test cases for your agent.
golden case: One test in a golden set, with an input and the expected answer, assertions or tool calls.
draft: The editable copy of a golden set. Publishing it creates a numbered version that never changes.
assertion: A plain-language statement that must be true of the agent's response. A judge checks it.
trajectory: The tool calls that an agent makes, in order, with their arguments.
gate: A run of your agent on a golden set that decides whether a release may ship.
criteria: The table of requirements that a gate checks. Freezing it fixes the table and its evaluator versions.
standard: Frozen criteria together with one version of a golden set. A gate runs against the active standard.
tier: How a criterion affects the release. A red line must pass in every trial, a gate criterion must reach its pass rate, and an observed criterion never blocks.
red line: A criterion that blocks the release if even one trial fails it.
trial: One run of the agent on one golden case.
pass^k: The estimated probability that all k trials of a case pass. It measures how consistent the agent is.
relaxation: A change that makes a standard easier to pass. It takes effect only when an admin approves it.
dimension: The aspect of the agent that an evaluator measures, such as quality or cost. Dashboards and reports group evaluators by it.
backfill: Scoring past traces with an evaluator's current version.
cascade: An evaluator with a second, stronger judge that decides when the first is uncertain.
tolerance: The smallest effect that counts as a bias.
position bias: A judge's tendency to prefer an answer because of where it appears in the prompt.
tie: A question whose best answer depends on the order in which the judge sees the answers.
concordance: Kendall's W, the agreement between a judge's rankings in different orders. 1 means identical rankings and 0 means no agreement.
edition: The revisions of an evaluator's kind and judges, joined by dots. It changes only when a Sluiceway release changes how they score.
