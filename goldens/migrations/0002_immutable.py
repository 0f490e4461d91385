from django.db import migrations

from sluiceway.common.immutable import protect

# The one change that a published text allows is its removal.
ONLY_REDACT = (
    """
    CREATE TRIGGER only_redact BEFORE UPDATE ON goldens_casetext FOR EACH ROW WHEN (
        (OLD.golden_set_id, OLD.case_id, OLD.digest) <> (NEW.golden_set_id, NEW.case_id, NEW.digest)
        OR OLD.published > NEW.published
        OR (NEW.body <> '' AND (OLD.body, OLD.outline) <> (NEW.body, NEW.outline))
    ) EXECUTE FUNCTION refuse_change()
    """,
    """
    CREATE TRIGGER keep_published BEFORE DELETE ON goldens_casetext FOR EACH ROW
    WHEN (OLD.published) EXECUTE FUNCTION refuse_change()
    """,
)
ALLOW_ALL = (
    "DROP TRIGGER only_redact ON goldens_casetext",
    "DROP TRIGGER keep_published ON goldens_casetext",
)


class Migration(migrations.Migration):
    dependencies = [("goldens", "0001_initial")]

    operations = [
        protect("goldens_goldenversion"),
        protect("goldens_frozencriteria"),
        protect("goldens_standard"),
        protect("goldens_approval"),
        protect("goldens_gaterun"),
        protect("goldens_gateverdict"),
        migrations.RunSQL(ONLY_REDACT, ALLOW_ALL),
    ]
