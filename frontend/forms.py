from django.forms.renderers import TemplatesSetting


class FormRenderer(TemplatesSetting):
    """Render `{{ form }}` with the markup that `sluiceway.css` expects."""

    form_template_name = "forms/form.html"
    field_template_name = "forms/field.html"
