"""Views outside any project: link sign-in, invitations, the project list and account settings."""

from copy import copy

from allauth.account.models import EmailAddress
from django.conf import settings
from django.contrib import messages
from django.contrib.auth import login, update_session_auth_hash
from django.contrib.auth.decorators import login_required
from django.contrib.auth.views import redirect_to_login
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.views.decorators.http import require_GET, require_POST

from frontend.accounts.demo import request_demo
from frontend.accounts.forms import NewUserForm, PasswordChangeForm, ProfileForm, ProjectForm
from frontend.decorators import capture_form_errors, get_post_data, get_signed_in_user
from sluiceway.accounts import members, sign_in
from sluiceway.accounts.access import get_user_projects
from sluiceway.accounts.models import User
from sluiceway.accounts.projects import create_project

# Session key. After using a sign-in link, a user may set a password without the forgotten one.
SIGNED_IN_BY_LINK_KEY = "came_by_link"


@login_required
def redirect_home(request: HttpRequest) -> HttpResponse:
    user_projects = list(get_user_projects(get_signed_in_user(request))[:2])
    return (
        redirect("dashboards:overview", user_projects[0].slug)
        if len(user_projects) == 1
        else redirect("projects")
    )


@login_required
def list_projects(request: HttpRequest) -> HttpResponse:
    user, form = get_signed_in_user(request), ProjectForm(get_post_data(request))
    if form.is_valid():
        with capture_form_errors(form):
            project = create_project(user, form.cleaned_data["name"])
            return redirect("dashboards:overview", project.slug)
    context = {"form": form, "own_projects": get_user_projects(user)}
    return render(request, "accounts/projects.html", context)


@login_required
@require_POST
def start_demo(request: HttpRequest) -> HttpResponse:
    project = request_demo(get_signed_in_user(request))
    messages.success(request, "The demo project is loading. Its traces will appear shortly.")
    return redirect("dashboards:overview", project.slug)


@login_required
def edit_account(request: HttpRequest) -> HttpResponse:
    user, signed_in_by_link = get_signed_in_user(request), SIGNED_IN_BY_LINK_KEY in request.session
    profile_form = ProfileForm(get_post_data(request, "save_profile"), instance=copy(user))
    password_form = PasswordChangeForm(
        get_post_data(request, "save_password"), user, signed_in_by_link=signed_in_by_link
    )
    if profile_form.is_valid():
        profile_form.save()
        # Delete allauth's copy of the old email, which would still allow sign-in and resets.
        EmailAddress.objects.filter(user=user).exclude(email=profile_form.instance.email).delete()
    elif password_form.is_valid():
        user.set_password(password_form.cleaned_data["password"])
        user.save(update_fields=["password"])
        update_session_auth_hash(request, user)
        request.session.pop(SIGNED_IN_BY_LINK_KEY, None)
    else:
        context = {
            "profile": profile_form,
            "password": password_form,
            "own_projects": get_user_projects(user),
        }
        return render(request, "accounts/account.html", context)
    messages.success(request, "Saved.")
    return redirect("account")


@require_GET
def sign_in_by_link(request: HttpRequest, token: str) -> HttpResponse:
    link = sign_in.consume_link(token)
    login(request, link.user, settings.AUTHENTICATION_BACKENDS[0])
    request.session[SIGNED_IN_BY_LINK_KEY] = True
    return redirect(link.landing)


def respond_to_invitation(request: HttpRequest, token: str) -> HttpResponse:
    pending_invitation = members.find_invitation(token)
    user = User.objects.filter(email=pending_invitation.email).first()
    if user and request.user.is_anonymous:
        return redirect_to_login(request.path)
    form = None if user else NewUserForm(get_post_data(request))
    if form is None and request.method == "POST":
        members.accept_invitation(pending_invitation, get_signed_in_user(request))
    elif form is not None and form.is_valid():
        new_user = members.create_invited_user(pending_invitation, **form.cleaned_data)
        login(request, new_user, settings.AUTHENTICATION_BACKENDS[0])
    else:
        return render(
            request, "accounts/invitation.html", {"invitation": pending_invitation, "form": form}
        )
    return redirect("dashboards:overview", pending_invitation.project.slug)
