from typing import Any

from django.db.models import QuerySet
from drf_spectacular.types import OpenApiTypes
from drf_spectacular.utils import extend_schema_field
from rest_framework import serializers

from evals.triage.actions import MAX_COMMENT_CHARS, SELECTABLE_STATES, FieldSentinel, ModeEdit
from evals.triage.models import Activity, FailureMode, Occurrence, Review
from evals.triage.queries import ORDERINGS, STATE_FILTERS
from evals.triage.reviews import FAILURE_DIAGNOSES, ReviewAction, ReviewDecision
from evals.triage.titles import MAX_TITLE_CHARS
from sluiceway.accounts.access import Actor, get_project_users
from sluiceway.accounts.models import User

MAX_MODES_PER_REQUEST = 1000


class ModeQuerySerializer(serializers.Serializer[Any]):
    state = serializers.ChoiceField(list(STATE_FILTERS), default="all")
    sort = serializers.ChoiceField(list(ORDERINGS), default="traces")
    q = serializers.CharField(
        default="", allow_blank=True, help_text="Words to search for in the title or the step."
    )
    cause = serializers.CharField(default="", allow_blank=True)
    release = serializers.CharField(default="", allow_blank=True)
    environment = serializers.CharField(default="", allow_blank=True)
    assignee = serializers.CharField(
        default="", allow_blank=True, help_text="An email address, `me` or `nobody`."
    )


class FailureModeSerializer(serializers.ModelSerializer[FailureMode]):
    assignee = serializers.EmailField(source="assignee.email", allow_null=True)

    class Meta:
        model = FailureMode
        fields = [
            *("id", "title", "state", "cause", "step", "assignee", "revision"),
            *("trace_count", "unreviewed_count", "user_count"),
            *("first_seen", "last_seen", "first_release", "last_release"),
            *("resolved_at", "regressions"),
        ]


class ModeActivitySerializer(serializers.ModelSerializer[Activity]):
    class Meta:
        model = Activity
        fields = ["id", "author", "text", "is_comment", "created_at"]


class DaySerializer(serializers.Serializer[Any]):
    date = serializers.DateField()
    count = serializers.IntegerField()


class RepairStepSerializer(serializers.Serializer[Any]):
    name = serializers.CharField()
    status = serializers.CharField(help_text="`clear`, `unknown` or `suspect`.")
    evidence = serializers.ListField(child=serializers.CharField())
    action = serializers.CharField()
    start_here = serializers.BooleanField()


class ModeDetailSerializer(FailureModeSerializer):
    """A failure mode with its examples, daily trend, counts and recommended repair steps."""

    # Used only to generate the OpenAPI schema.
    examples = serializers.ListField(child=serializers.CharField(), help_text="Trace ids.")
    trend = DaySerializer(many=True)
    releases = serializers.DictField(child=serializers.IntegerField())
    environments = serializers.DictField(child=serializers.IntegerField())
    sources = serializers.DictField(child=serializers.IntegerField())
    opinions = serializers.DictField(child=serializers.IntegerField())
    advice = RepairStepSerializer(many=True)

    class Meta(FailureModeSerializer.Meta):
        fields = [
            *FailureModeSerializer.Meta.fields,
            *("examples", "trend", "releases", "environments", "sources", "opinions", "advice"),
        ]


@extend_schema_field(OpenApiTypes.EMAIL)
class _MemberField(serializers.SlugRelatedField[User]):
    default_error_messages = {"does_not_exist": "{value} is not a member of this project."}

    def get_queryset(self) -> QuerySet[User]:
        actor = self.context.get("actor")
        return get_project_users(actor.project) if actor else User.objects.none()


class _ChangeSerializer(serializers.Serializer[Any]):
    title = serializers.CharField(max_length=MAX_TITLE_CHARS, required=False)
    state = serializers.ChoiceField([state.value for state in SELECTABLE_STATES], required=False)
    assignee = _MemberField(slug_field="email", required=False, allow_null=True)


def build_mode_edit(validated_data: dict[str, Any]) -> ModeEdit:
    return ModeEdit(
        validated_data.get("title"),
        validated_data.get("state"),
        validated_data.get("assignee", FieldSentinel.UNCHANGED),
    )


class ModeEditSerializer(_ChangeSerializer):
    revision = serializers.IntegerField(
        help_text="The `revision` that you last read. If it is out of date, the response is 409."
    )


class SeenModeSerializer(serializers.Serializer[Any]):
    id = serializers.IntegerField(min_value=1, max_value=2**62)
    revision = serializers.IntegerField()


class _SeenModesSerializer(serializers.Serializer[Any]):
    modes = serializers.ListField(
        child=SeenModeSerializer(), allow_empty=False, max_length=MAX_MODES_PER_REQUEST
    )

    def validate_modes(self, modes: list[dict[str, int]]) -> dict[int, int]:
        return {mode["id"]: mode["revision"] for mode in modes}


class ModesEditSerializer(_SeenModesSerializer, _ChangeSerializer):
    pass


class MergeSerializer(_SeenModesSerializer):
    into = serializers.IntegerField(
        default=None, help_text="The id of the mode to merge into. Defaults to the largest."
    )


class CommentSerializer(serializers.Serializer[Any]):
    text = serializers.CharField(max_length=MAX_COMMENT_CHARS)


class OccurrenceQuerySerializer(serializers.Serializer[Any]):
    unreviewed = serializers.BooleanField(default=False)


class OccurrenceSerializer(serializers.ModelSerializer[Occurrence]):
    trace_id = serializers.CharField(source="trace.trace_id")
    found_by = serializers.CharField(source="source")
    opinion = serializers.CharField()

    class Meta:
        model = Occurrence
        fields = ["trace_id", "start_time", "release", "cause", "found_by", "opinion"]


class DecisionSerializer(serializers.Serializer[Any]):
    action = serializers.ChoiceField([action.value for action in ReviewAction])
    diagnosis = serializers.ChoiceField([str(name) for name in FAILURE_DIAGNOSES], required=False)
    target = serializers.IntegerField(
        required=False, allow_null=True, help_text="For `move`: the id of the mode to move to."
    )
    title = serializers.CharField(
        default="", allow_blank=True, help_text="For `move`: the title of a new mode."
    )


def build_review_decision(actor: Actor, validated_data: dict[str, Any]) -> ReviewDecision:
    targets_existing_mode = validated_data.get("target") and not validated_data["title"]
    mode = actor.get(FailureMode, pk=validated_data["target"]) if targets_existing_mode else None
    return ReviewDecision(
        ReviewAction(validated_data["action"]),
        validated_data.get("diagnosis", ""),
        mode,
        validated_data["title"],
    )


class TraceDecisionSerializer(DecisionSerializer):
    seen = serializers.IntegerField(
        default=None,
        allow_null=True,
        help_text=(
            "The id of the newest review that you read. If another user's review is newer, "
            "the response is 409."
        ),
    )


class UndoSerializer(serializers.Serializer[Any]):
    undo = serializers.IntegerField()


class ReviewSerializer(serializers.ModelSerializer[Review]):
    opinion = serializers.CharField()

    class Meta:
        model = Review
        fields = [
            *("id", "batch", "author", "opinion", "diagnosis"),
            *("moved_to", "is_undo", "created_at"),
        ]


class ReceiptSerializer(serializers.Serializer[Any]):
    batch = serializers.UUIDField(help_text="Pass this id to `/reviews/{batch}/undo` to undo.")
    changed = serializers.IntegerField()
    skipped = serializers.IntegerField()
