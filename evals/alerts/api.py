from typing import Any

from django.urls import path
from drf_spectacular.utils import extend_schema
from rest_framework import serializers
from rest_framework.request import Request
from rest_framework.response import Response

from evals.alerts import channels
from evals.alerts.models import Alert, AlertCause, Channel, ChannelKind, Delivery, DeliveryAttempt
from sluiceway.accounts.access import Permission
from sluiceway.accounts.api import ProjectAPIView, ProjectListView, build_page_serializer


class ChannelEditSerializer(serializers.Serializer[Any]):
    name = serializers.CharField(max_length=80, required=False)
    causes = serializers.ListField(child=serializers.ChoiceField(AlertCause.values), required=False)
    enabled = serializers.BooleanField(default=None, allow_null=True)


class NewChannelSerializer(serializers.Serializer[Any]):
    kind = serializers.ChoiceField(ChannelKind.values)
    address = serializers.CharField(max_length=channels.MAX_ADDRESS_CHARS)
    name = serializers.CharField(max_length=80, required=False)
    causes = serializers.ListField(
        child=serializers.ChoiceField(AlertCause.values), default=AlertCause.values
    )
    allow_private = serializers.BooleanField(default=False, help_text="Instance admins only.")


class ChannelSerializer(serializers.ModelSerializer[Channel]):
    kind = serializers.CharField()
    causes = serializers.ListField(child=serializers.CharField())
    destination = serializers.CharField()

    class Meta:
        model = Channel
        fields = ["id", "kind", "name", "destination", "causes", "enabled", "allow_private"]


class ChannelWithSecretSerializer(ChannelSerializer):
    class Meta(ChannelSerializer.Meta):
        fields = [*ChannelSerializer.Meta.fields, "secret"]


class DeliveryAttemptSerializer(serializers.ModelSerializer[DeliveryAttempt]):
    class Meta:
        model = DeliveryAttempt
        fields = ["at", "succeeded", "result"]


class DeliverySerializer(serializers.ModelSerializer[Delivery]):
    state = serializers.CharField(help_text="`pending`, `delivered`, `failed` or `held`.")
    attempts = DeliveryAttemptSerializer(many=True)

    class Meta:
        model = Delivery
        fields = ["id", "channel", "channel_name", "state", "due_at", "attempts"]


class AlertSerializer(serializers.ModelSerializer[Alert]):
    title = serializers.CharField()
    deliveries = DeliverySerializer(many=True)

    class Meta:
        model = Alert
        fields = ["id", "cause", "title", "detail", "mode", "raised_at", "closed_at", "deliveries"]


class TestResultSerializer(serializers.Serializer[Any]):
    succeeded = serializers.BooleanField()
    result = serializers.CharField(source="text")


class ChannelListView(ProjectListView[Channel]):
    required_permissions = {"GET": Permission.ADMIN, "POST": Permission.ADMIN}
    queryset = Channel.objects.all()
    serializer_class = ChannelSerializer

    @extend_schema(request=NewChannelSerializer, responses={201: ChannelWithSecretSerializer})
    def post(self, request: Request) -> Response:
        """Create an alert channel. A webhook's signing secret is returned only in this response."""
        channel = channels.add_channel(self.actor, **self.parse_request(NewChannelSerializer))
        return Response(ChannelWithSecretSerializer(channel).data, status=201)


class ChannelDetailView(ProjectAPIView):
    required_permissions = {"PATCH": Permission.ADMIN, "DELETE": Permission.ADMIN}

    @extend_schema(request=ChannelEditSerializer, responses=ChannelSerializer)
    def patch(self, request: Request, channel_id: int) -> Response:
        channel = self.actor.get(Channel, pk=channel_id)
        channels.edit_channel(self.actor, channel, **self.parse_request(ChannelEditSerializer))
        return Response(ChannelSerializer(channel).data)

    @extend_schema(responses={204: None})
    def delete(self, request: Request, channel_id: int) -> Response:
        channels.remove_channel(self.actor, self.actor.get(Channel, pk=channel_id))
        return Response(status=204)


class ChannelSecretView(ProjectAPIView):
    required_permissions = {"POST": Permission.ADMIN}

    @extend_schema(request=None, responses=ChannelWithSecretSerializer)
    def post(self, request: Request, channel_id: int) -> Response:
        channel = channels.rotate_secret(self.actor, self.actor.get(Channel, pk=channel_id))
        return Response(ChannelWithSecretSerializer(channel).data)


class ChannelTestView(ProjectAPIView):
    required_permissions = {"POST": Permission.ADMIN}

    @extend_schema(request=None, responses=TestResultSerializer)
    def post(self, request: Request, channel_id: int) -> Response:
        result = channels.send_test_alert(self.actor, self.actor.get(Channel, pk=channel_id))
        return Response(TestResultSerializer(result).data)


class AlertListView(ProjectAPIView):
    required_permissions = {"GET": Permission.ADMIN}

    @extend_schema(responses=build_page_serializer(AlertSerializer))
    def get(self, request: Request) -> Response:
        return self.paginate_rows(channels.get_alert_log(self.actor), AlertSerializer)


class DeliveryRetryView(ProjectAPIView):
    required_permissions = {"POST": Permission.ADMIN}

    @extend_schema(request=None, responses={202: None})
    def post(self, request: Request, delivery_id: int) -> Response:
        channels.retry_delivery(self.actor, self.actor.get(Delivery, pk=delivery_id))
        return Response(status=202)


urlpatterns = [
    path("alerts", AlertListView.as_view()),
    path("alert-channels", ChannelListView.as_view()),
    path("alert-channels/<int:channel_id>", ChannelDetailView.as_view()),
    path("alert-channels/<int:channel_id>/secret", ChannelSecretView.as_view()),
    path("alert-channels/<int:channel_id>/test", ChannelTestView.as_view()),
    path("alert-deliveries/<int:delivery_id>/retry", DeliveryRetryView.as_view()),
]
