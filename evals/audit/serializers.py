from typing import Any

from rest_framework import serializers

from evals.audit.csv_io import MAX_LABELS
from evals.audit.item_snapshot import get_labelling_question
from evals.audit.labelling import MAX_NOTE_LENGTH
from evals.audit.models import Item, Label, Plan, Replay

JUDGE_RUN_FIELDS = [
    *("id", "state", "total", "done", "failed_calls", "last_error", "estimated_cost_usd"),
    *("cost_usd", "result", "author", "created_at"),
]


class BlindItemSerializer(serializers.ModelSerializer[Item]):
    """An audit item without its verdict, or the stratum and probability that would reveal it."""

    item = serializers.UUIDField(source="pk")
    trace_id = serializers.CharField(source="trace_hex")
    evaluator = serializers.CharField(source="audit.evaluator_name")
    task = serializers.SerializerMethodField()

    class Meta:
        model = Item
        fields = ["item", "trace_id", "evaluator", "task", "material"]

    def get_task(self, item: Item) -> str:
        return get_labelling_question(item.audit)


class AuditLabelSerializer(serializers.ModelSerializer[Label]):
    label = serializers.CharField(source="word")  # type: ignore[assignment]

    class Meta:
        model = Label
        fields = ["labeller", "label", "diagnosis", "note", "source", "turn", "created_at"]


class DisputeSerializer(BlindItemSerializer):
    labels = AuditLabelSerializer(many=True)

    class Meta(BlindItemSerializer.Meta):
        fields = [*BlindItemSerializer.Meta.fields, "labels"]


class LabelledItemSerializer(DisputeSerializer):
    class Meta(DisputeSerializer.Meta):
        fields = [
            *DisputeSerializer.Meta.fields,
            *("passed", "value", "diagnosis", "expert_passed", "expert_diagnosis"),
            *("probability", "weight"),
        ]


class LabellerSerializer(serializers.Serializer[Any]):
    labeller = serializers.CharField(
        max_length=100, default="", help_text="The expert's name, if several share an API key."
    )


class AuditScopeSerializer(LabellerSerializer):
    evaluator = serializers.CharField(default="")
    run = serializers.CharField(default="", help_text="A gate run's id.")
    overall = serializers.BooleanField(
        default=False, help_text="Select items for the overall verdict instead of an evaluator's."
    )


class AuditExportSerializer(AuditScopeSerializer):
    take = serializers.IntegerField(min_value=1, max_value=1000, default=None, allow_null=True)


class AuditAnswerSerializer(serializers.Serializer[Any]):
    item = serializers.UUIDField()
    label = serializers.CharField()  # type: ignore[assignment]
    note = serializers.CharField(max_length=MAX_NOTE_LENGTH, default="", allow_blank=True)


class AuditAnswersSerializer(LabellerSerializer):
    labels = serializers.ListField(child=AuditAnswerSerializer(), max_length=MAX_LABELS)
    ruling = serializers.BooleanField(default=False)


class AuditImportSerializer(LabellerSerializer):
    file = serializers.FileField(allow_empty_file=True)


class MatrixCellSerializer(serializers.Serializer[Any]):
    judge = serializers.CharField(default="")
    expert = serializers.CharField(default="")


class AuditPlanSerializer(serializers.ModelSerializer[Plan]):
    evaluator = serializers.CharField(default=None, allow_null=True)
    rate = serializers.FloatField()

    class Meta:
        model = Plan
        fields = ["evaluator", "rate", "daily_cap", "overlap"]


class AuditThresholdSerializer(serializers.Serializer[Any]):
    threshold = serializers.FloatField()


class NewReplaySerializer(serializers.Serializer[Any]):
    judge = serializers.CharField(required=False)
    config = serializers.DictField(required=False)
    threshold = serializers.FloatField(required=False)
    dry_run = serializers.BooleanField(default=False, help_text="Only estimate the cost.")


class ReplaySerializer(serializers.ModelSerializer[Replay]):
    judge = serializers.CharField(source="judge.name")

    class Meta:
        model = Replay
        fields = [*JUDGE_RUN_FIELDS, "judge", "config", "threshold"]
