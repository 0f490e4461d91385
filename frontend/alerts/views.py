from django.contrib import messages
from django.core.paginator import Paginator
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render

from evals.alerts import channels
from evals.alerts.models import Channel, Delivery
from frontend.alerts.forms import ChannelCreateForm, ChannelEditForm
from frontend.decorators import capture_form_errors, get_post_data, project_view
from sluiceway.accounts.access import Actor, Permission
from sluiceway.common.errors import InputError

ALERTS_PER_PAGE = 30


@project_view(Permission.ADMIN, post=Permission.ADMIN)
def edit_alert_settings(request: HttpRequest, actor: Actor) -> HttpResponse:
    form = ChannelCreateForm(actor, get_post_data(request))
    if form.is_valid():
        with capture_form_errors(form):
            if secret := channels.add_channel(actor, **form.cleaned_data).secret:
                return _render_settings(request, actor, ChannelCreateForm(actor), secret)
            return redirect("alerts:settings", actor.project.slug)
    return _render_settings(request, actor, form)


def _render_settings(
    request: HttpRequest, actor: Actor, form: ChannelCreateForm, secret: str = ""
) -> HttpResponse:
    channel_forms = [
        (channel, ChannelEditForm(initial=vars(channel), auto_id=f"channel-{channel.pk}-%s"))
        for channel in actor.rows(Channel).order_by("pk")
    ]
    paginator = Paginator(channels.get_alert_log(actor), ALERTS_PER_PAGE)
    context = {
        "form": form,
        "secret": secret,
        "channels": channel_forms,
        "alerts": paginator.get_page(request.GET.get("page")),
    }
    return render(request, "alerts/settings.html", context)


@project_view(post=Permission.ADMIN)
def update_channel(request: HttpRequest, actor: Actor, channel_id: int) -> HttpResponse:
    channel = actor.get(Channel, pk=channel_id)
    match request.POST.get("do"):
        case "test":
            result = channels.send_test_alert(actor, channel)
            add_message = messages.success if result.succeeded else messages.error
            add_message(request, f"{'Sent' if result.succeeded else 'Not sent'}: {result.text}")
        case "pause" | "resume" as action:
            channels.edit_channel(actor, channel, enabled=action == "resume")
        case "rotate":
            secret = channels.rotate_secret(actor, channel).secret
            return _render_settings(request, actor, ChannelCreateForm(actor), secret)
        case "remove":
            channels.remove_channel(actor, channel)
        case _:
            if not (form := ChannelEditForm(request.POST)).is_valid():
                raise InputError(
                    "`name` must have at most 80 characters, and `causes` must be valid alert "
                    "causes."
                )
            channels.edit_channel(actor, channel, **form.cleaned_data)
    return redirect("alerts:settings", actor.project.slug)


@project_view(post=Permission.ADMIN)
def retry_delivery(request: HttpRequest, actor: Actor, delivery_id: int) -> HttpResponse:
    channels.retry_delivery(actor, actor.get(Delivery, pk=delivery_id))
    messages.success(request, "The alert will be sent in a few seconds.")
    return redirect("alerts:settings", actor.project.slug)
