from django.contrib import messages
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render

from frontend.data.forms import ErasureForm, MaskingForm, PriceForm, RetentionForm
from frontend.decorators import capture_form_errors, get_post_data, project_view
from sluiceway.accounts.access import Actor, Permission
from traces import erasure, masking_policy, price_overrides, retention, summary_rebuild
from traces.models import Price, Trace

MAX_EXAMPLE_TRACES = 5


@project_view(Permission.ADMIN, post=Permission.ADMIN)
def edit_masking(request: HttpRequest, actor: Actor) -> HttpResponse:
    policy = masking_policy.load_data_policy(actor)
    rules_text = "\n".join(f"{rule['name']}: {rule['pattern']}" for rule in policy.masking_rules)
    form = MaskingForm(
        get_post_data(request), initial={"kinds": policy.masked_kinds, "rules": rules_text}
    )
    preview = None
    if form.is_valid():
        kinds, rules, sample = (form.cleaned_data[name] for name in ("kinds", "rules", "sample"))
        with capture_form_errors(form):
            if "try" in request.POST:
                preview = masking_policy.preview_masking(actor, kinds, rules, sample)
            else:
                masking_policy.set_masking(actor, kinds, rules)
                messages.success(request, "Saved. New spans are masked by these rules.")
                return redirect("data:settings", actor.project.slug)
    return render(request, "data/masking.html", {"form": form, "masked_text": preview})


@project_view(Permission.ADMIN, post=Permission.ADMIN)
def edit_retention(request: HttpRequest, actor: Actor) -> HttpResponse:
    policy = masking_policy.load_data_policy(actor)
    form = RetentionForm(get_post_data(request), initial={"days": policy.retention_days})
    expiring_count = 0
    if form.is_valid():
        days = form.cleaned_data["days"]
        if days and request.POST.get("confirmed") != str(days):
            expiring_count = (
                actor.rows(Trace)
                .filter(start_time__lt=retention.compute_retention_cutoff(days))
                .count()
            )
        if not expiring_count:
            retention.set_retention(actor, days)
            messages.success(request, "Saved.")
            return redirect("data:retention", actor.project.slug)
    context = {
        "form": form,
        "days": policy.retention_days,
        "expiring_count": expiring_count,
        "storage_usage": retention.load_storage_usage(actor),
    }
    return render(request, "data/retention.html", context)


@project_view(Permission.ADMIN, post=Permission.ADMIN)
def erase_traces(request: HttpRequest, actor: Actor) -> HttpResponse:
    form = ErasureForm(get_post_data(request), initial=request.GET.dict())
    context: dict[str, object] = {"form": form}
    if form.is_valid():
        with capture_form_errors(form):
            if "confirmed" in request.POST:
                context = {
                    "form": ErasureForm(),
                    "report": erasure.erase_traces(actor, **form.get_subject()),
                }
            else:
                _, traces = erasure.plan_erasure(actor, **form.get_subject())
                newest = traces.filter(awaiting_spans=False).order_by("-start_time")
                context["matches"] = {
                    "count": traces.count(),
                    "newest": newest[:MAX_EXAMPLE_TRACES],
                }
    return render(request, "data/erasure.html", context)


@project_view(Permission.ADMIN, post=Permission.ADMIN)
def list_prices(request: HttpRequest, actor: Actor) -> HttpResponse:
    form = PriceForm(get_post_data(request), initial=request.GET.dict())
    if form.is_valid():
        with capture_form_errors(form):
            price_overrides.set_price(actor, **form.cleaned_data)
            messages.success(request, "Saved. The cost of stored traces is being recalculated.")
            return redirect("data:prices", actor.project.slug)
    context = {
        "form": form,
        "prices": actor.rows(Price),
        "unpriced": price_overrides.list_unpriced_models(actor),
        "stale_count": summary_rebuild.count_stale_summaries(actor),
    }
    return render(request, "data/prices.html", context)


@project_view(post=Permission.ADMIN)
def remove_price(request: HttpRequest, actor: Actor, price_id: int) -> HttpResponse:
    price_overrides.remove_price(actor, price_id)
    return redirect("data:prices", actor.project.slug)
