from django import forms

from sluiceway.accounts.keys import MAX_KEY_LIFETIME_DAYS
from sluiceway.accounts.models import Role, Scope


class RoleForm(forms.Form):
    role = forms.ChoiceField(choices=Role.choices, initial=Role.REVIEWER)


class InvitationForm(RoleForm):
    email = forms.EmailField(max_length=254)
    field_order = ["email"]


class ApiKeyForm(forms.Form):
    name = forms.CharField(max_length=100, help_text="Describes where the key is used, such as CI.")
    scope = forms.ChoiceField(choices=Scope.choices)
    days = forms.IntegerField(
        label="Expires after (days)",
        required=False,
        min_value=1,
        max_value=MAX_KEY_LIFETIME_DAYS,
        help_text="Leave empty for a key that never expires.",
    )
