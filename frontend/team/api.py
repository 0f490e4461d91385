from typing import Any

from django.urls import path
from drf_spectacular.utils import extend_schema, extend_schema_view
from rest_framework import serializers
from rest_framework.request import Request
from rest_framework.response import Response

from sluiceway.accounts import keys, members
from sluiceway.accounts.access import Permission
from sluiceway.accounts.api import ProjectAPIView, ProjectListView, build_page_serializer
from sluiceway.accounts.models import ApiKey, Change, Invitation, Membership, Scope


class MemberSerializer(serializers.ModelSerializer[Membership]):
    email = serializers.EmailField(source="user.email", read_only=True)

    class Meta:
        model = Membership
        fields = ["id", "email", "role"]


class InvitationSerializer(serializers.ModelSerializer[Invitation]):
    link = serializers.URLField(read_only=True, help_text="Returned only on creation.")

    class Meta:
        model = Invitation
        fields = ["id", "email", "role", "expires_at", "link"]
        read_only_fields = ["expires_at"]


class KeySerializer(serializers.ModelSerializer[ApiKey]):
    key = serializers.CharField(read_only=True, help_text="Returned only on creation.")

    class Meta:
        model = ApiKey
        fields = ["id", "name", "scope", "hint", "state", "expires_at", "last_used_at", "key"]


class NewKeySerializer(serializers.Serializer[Any]):
    name = serializers.CharField(max_length=100)
    scope = serializers.ChoiceField(Scope.choices)
    days = serializers.IntegerField(
        min_value=1, max_value=keys.MAX_KEY_LIFETIME_DAYS, required=False
    )


class ChangeSerializer(serializers.ModelSerializer[Change]):
    class Meta:
        model = Change
        fields = ["at", "actor", "action", "subject", "detail"]


@extend_schema_view(get=extend_schema(operation_id="members_retrieve"))
class MemberListView(ProjectListView[Membership]):
    required_permissions = {"GET": Permission.ADMIN}
    queryset = Membership.objects.select_related("user")
    serializer_class = MemberSerializer


class MemberDetailView(ProjectAPIView):
    required_permissions = {"PUT": Permission.ADMIN, "DELETE": Permission.ADMIN}

    @extend_schema(request=MemberSerializer, responses=MemberSerializer)
    def put(self, request: Request, member_id: int) -> Response:
        membership = members.set_role(self.actor, member_id, **self.parse_request(MemberSerializer))
        return Response(MemberSerializer(membership).data)

    @extend_schema(responses={204: None})
    def delete(self, request: Request, member_id: int) -> Response:
        members.remove_member(self.actor, member_id)
        return Response(status=204)


class InvitationListView(ProjectAPIView):
    required_permissions = {"GET": Permission.ADMIN, "POST": Permission.ADMIN}

    @extend_schema(responses=build_page_serializer(InvitationSerializer))
    def get(self, request: Request) -> Response:
        invitations = members.get_pending_invitations(project=self.actor.project)
        return self.paginate_rows(invitations, InvitationSerializer)

    @extend_schema(request=InvitationSerializer, responses={201: InvitationSerializer})
    def post(self, request: Request) -> Response:
        validated_data, request_url = (
            self.parse_request(InvitationSerializer),
            request.build_absolute_uri(),
        )
        invitation, link = members.create_invitation(
            self.actor, request_url=request_url, **validated_data
        )
        return Response({**InvitationSerializer(invitation).data, "link": link}, status=201)


class InvitationDetailView(ProjectAPIView):
    required_permissions = {"DELETE": Permission.ADMIN}

    @extend_schema(responses={204: None})
    def delete(self, request: Request, invitation_id: int) -> Response:
        members.withdraw_invitation(self.actor, invitation_id)
        return Response(status=204)


@extend_schema_view(get=extend_schema(operation_id="keys_retrieve"))
class ApiKeyListView(ProjectListView[ApiKey]):
    required_permissions = {"GET": Permission.ADMIN, "POST": Permission.ADMIN}
    queryset = ApiKey.objects.all()
    serializer_class = KeySerializer

    @extend_schema(request=NewKeySerializer, responses={201: KeySerializer})
    def post(self, request: Request) -> Response:
        key, secret = keys.create_key(self.actor, **self.parse_request(NewKeySerializer))
        return Response({**KeySerializer(key).data, "key": secret}, status=201)


class ApiKeyDetailView(ProjectAPIView):
    required_permissions = {"DELETE": Permission.ADMIN}

    @extend_schema(responses={204: None})
    def delete(self, request: Request, key_id: int) -> Response:
        """Revoke a key."""
        keys.revoke_key(self.actor, key_id)
        return Response(status=204)


@extend_schema_view(get=extend_schema(operation_id="changes_retrieve"))
class ChangeLogView(ProjectListView[Change]):
    """List changes to standards, keys, roles and settings, newest first."""

    required_permissions = {"GET": Permission.ADMIN}
    queryset = Change.objects.all()
    serializer_class = ChangeSerializer


urlpatterns = [
    path("members", MemberListView.as_view()),
    path("members/<int:member_id>", MemberDetailView.as_view()),
    path("invitations", InvitationListView.as_view()),
    path("invitations/<int:invitation_id>", InvitationDetailView.as_view()),
    path("keys", ApiKeyListView.as_view()),
    path("keys/<int:key_id>", ApiKeyDetailView.as_view()),
    path("changes", ChangeLogView.as_view()),
]
