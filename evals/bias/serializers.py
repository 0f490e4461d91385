from typing import Any

from rest_framework import serializers

from evals.audit.serializers import JUDGE_RUN_FIELDS
from evals.bias import comparisons, experiment_runs
from evals.bias.experiment import PROBE_NAMES
from evals.bias.models import Comparison, LabRun, Matchup

MAX_SEED = 2**31 - 1


class NewRunSerializer(serializers.Serializer[Any]):
    judge = serializers.CharField(help_text="The judge's name.")
    file = serializers.FileField(
        required=False, help_text="CSV or JSON Lines, in a multipart body."
    )
    rows = serializers.ListField(
        child=serializers.DictField(),
        required=False,
        allow_empty=False,
        help_text="The rows as JSON objects, instead of `file`.",
    )
    seed = serializers.IntegerField(min_value=0, max_value=MAX_SEED, required=False)


class NewLabRunSerializer(NewRunSerializer):
    evaluator = serializers.CharField(
        required=False, help_text="The name of the evaluator whose prompt is used for scoring."
    )
    size = serializers.IntegerField(
        min_value=1, max_value=experiment_runs.MAX_SAMPLE_COUNT, required=False
    )
    repeats = serializers.IntegerField(
        min_value=2, max_value=experiment_runs.MAX_REPEATS, required=False
    )
    probes = serializers.ListField(
        child=serializers.ChoiceField(PROBE_NAMES), required=False, allow_empty=False
    )


class NewComparisonSerializer(NewRunSerializer):
    criterion = serializers.CharField(max_length=comparisons.MAX_CRITERION_LENGTH, required=False)
    shuffles = serializers.IntegerField(
        min_value=0, max_value=comparisons.MAX_SHUFFLES, required=False
    )


class LabRunSerializer(serializers.ModelSerializer[LabRun]):
    judge = serializers.CharField(source="judge.name")

    class Meta:
        model = LabRun
        fields = [
            *JUDGE_RUN_FIELDS,
            "judge",
            "kind",
            "source",
            "size",
            "probes",
            "seed",
            "warnings",
        ]


class ComparisonSerializer(serializers.ModelSerializer[Comparison]):
    judge = serializers.CharField(source="judge.name")

    class Meta:
        model = Comparison
        fields = [*JUDGE_RUN_FIELDS, "judge", "source", "criterion", "shuffles", "seed", "warnings"]


class MatchupSerializer(serializers.ModelSerializer[Matchup]):
    name = serializers.CharField(source="specimen.name")
    question = serializers.CharField(source="specimen.question")
    answers = serializers.ListField(source="specimen.answers", child=serializers.CharField())

    class Meta:
        model = Matchup
        fields = ["id", "name", "question", "answers", "summary", "tie", "reviewer", "choice"]


class TieDecisionSerializer(serializers.Serializer[Any]):
    choice = serializers.IntegerField(
        allow_null=True, help_text="The best answer's index, from 0; null if the answers are equal."
    )
