from typing import Any

from django import forms
from django.contrib.auth.password_validation import validate_password

from sluiceway.accounts.models import User
from sluiceway.accounts.projects import MAX_NAME_LENGTH


def _build_password_field(label: str) -> forms.CharField:
    return forms.CharField(
        label=label,
        strip=False,
        max_length=200,
        validators=[validate_password],
        help_text="At least 10 characters.",
        widget=forms.PasswordInput({"autocomplete": "new-password"}),
    )


class NewUserForm(forms.Form):
    name = forms.CharField(label="Your name", max_length=100, required=False)
    password = _build_password_field("Choose a password")


class ProjectForm(forms.Form):
    name = forms.CharField(label="Name", max_length=MAX_NAME_LENGTH)


class ProfileForm(forms.ModelForm[User]):
    class Meta:
        model = User
        fields = ["name", "email"]

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        # Invitations and single sign-on identify users by email, so only a superuser may edit it.
        self.fields["email"].disabled = not self.instance.is_superuser

    def clean_email(self) -> str:
        return str(self.cleaned_data["email"]).lower()


class PasswordChangeForm(forms.Form):
    current = forms.CharField(
        label="Current password",
        strip=False,
        widget=forms.PasswordInput({"autocomplete": "current-password"}),
    )
    password = _build_password_field("New password")

    def __init__(self, data: Any, user: User, *, signed_in_by_link: bool) -> None:
        super().__init__(data)
        self.user = user
        if signed_in_by_link or not user.has_usable_password():
            del self.fields["current"]

    def clean_current(self) -> None:
        if not self.user.check_password(self.cleaned_data["current"]):
            raise forms.ValidationError("That is not your current password.")
