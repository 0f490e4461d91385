from django.contrib import messages
from django.core.paginator import Paginator
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render

from frontend.decorators import capture_form_errors, get_post_data, project_view
from frontend.team.forms import ApiKeyForm, InvitationForm, RoleForm
from sluiceway.accounts import keys, members
from sluiceway.accounts.access import Actor, Permission
from sluiceway.accounts.models import ApiKey, Change, Membership, Role, User
from sluiceway.common.errors import InputError


@project_view(Permission.ADMIN, post=Permission.ADMIN)
def list_members(request: HttpRequest, actor: Actor) -> HttpResponse:
    form, invitation, link = InvitationForm(get_post_data(request)), None, None
    if form.is_valid():
        with capture_form_errors(form):
            request_url = request.build_absolute_uri()
            invitation, link = members.create_invitation(
                actor, request_url=request_url, **form.cleaned_data
            )
            form = InvitationForm()
    context = {
        "form": form,
        "invited": invitation,
        "link": link,
        "roles": Role.choices,
        "instance_admins": User.objects.filter(is_superuser=True, is_active=True),
        "memberships": actor.rows(Membership).select_related("user").order_by("user__email"),
        "invitations": members.get_pending_invitations(project=actor.project),
    }
    return render(request, "team/members.html", context)


@project_view(post=Permission.ADMIN)
def update_member(request: HttpRequest, actor: Actor, membership_id: int) -> HttpResponse:
    if "remove" in request.POST:
        members.remove_member(actor, membership_id)
        messages.success(request, "The member was removed from the project.")
    elif (form := RoleForm(request.POST)).is_valid():
        membership = members.set_role(actor, membership_id, form.cleaned_data["role"])
        messages.success(request, f"{membership.user} now has the role {membership.role}.")
    else:
        raise InputError(f"`role` must be one of: {', '.join(Role.values)}.")
    return redirect("team:members", actor.project.slug)


@project_view(post=Permission.ADMIN)
def withdraw_invitation(request: HttpRequest, actor: Actor, invitation_id: int) -> HttpResponse:
    members.withdraw_invitation(actor, invitation_id)
    return redirect("team:members", actor.project.slug)


@project_view(Permission.ADMIN, post=Permission.ADMIN)
def list_api_keys(request: HttpRequest, actor: Actor) -> HttpResponse:
    form, secret = ApiKeyForm(get_post_data(request)), None
    if form.is_valid():
        _, secret = keys.create_key(actor, **form.cleaned_data)
        form = ApiKeyForm()
    context = {"form": form, "secret": secret, "keys": actor.rows(ApiKey).order_by("-pk")}
    return render(request, "team/keys.html", context)


@project_view(post=Permission.ADMIN)
def revoke_api_key(request: HttpRequest, actor: Actor, key_id: int) -> HttpResponse:
    keys.revoke_key(actor, key_id)
    messages.success(request, "The API key was revoked.")
    return redirect("team:keys", actor.project.slug)


@project_view(Permission.ADMIN)
def show_change_log(request: HttpRequest, actor: Actor) -> HttpResponse:
    changes = Paginator(actor.rows(Change).order_by("-pk"), 100).get_page(request.GET.get("page"))
    return render(request, "team/log.html", {"changes": changes})
