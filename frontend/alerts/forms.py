from django import forms
from django.http import QueryDict

from evals.alerts.channels import MAX_ADDRESS_CHARS
from evals.alerts.models import AlertCause, ChannelKind
from sluiceway.accounts.access import Actor

CAUSE_LABELS = {
    AlertCause.FAILURE_MODE: "A failure mode is new or has regressed",
    AlertCause.PASS_RATE: "A pass rate drops significantly",
    AlertCause.BUDGET: "The daily judging budget is exhausted",
    AlertCause.JUDGE_DRIFT: "A judge's accuracy drifts",
    AlertCause.TRAFFIC: "Traces stop arriving",
}


class ChannelEditForm(forms.Form):
    name = forms.CharField(max_length=80, required=False, label="Name (optional)")
    causes = forms.MultipleChoiceField(
        label="Alert types",
        choices=CAUSE_LABELS,
        initial=AlertCause.values,
        widget=forms.CheckboxSelectMultiple,
        required=False,
    )


class ChannelCreateForm(ChannelEditForm):
    kind = forms.ChoiceField(label="Type", choices=ChannelKind.choices)
    address = forms.CharField(
        label="Webhook URL or email address",
        max_length=MAX_ADDRESS_CHARS,
        help_text="Slack incoming webhooks are supported.",
        widget=forms.TextInput(attrs={"autocomplete": "off"}),
    )
    allow_private = forms.BooleanField(
        label="Allow an address on a private network", required=False
    )

    field_order = ["kind", "address", "name", "causes"]

    def __init__(self, actor: Actor, data: QueryDict | None = None) -> None:
        super().__init__(data)
        if not actor.is_instance_admin:
            del self.fields["allow_private"]
