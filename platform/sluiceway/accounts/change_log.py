from sluiceway.accounts.access import Actor
from sluiceway.accounts.models import Change


def log_change(actor: Actor, action: str, subject: object, /, **detail: object) -> None:
    """Append a change log entry. Call it in the transaction that makes the change.

    Entries are immutable, so `subject` and `detail` must not contain secrets.
    """
    Change.objects.create(
        project=actor.project, actor=actor.label, action=action, subject=str(subject), detail=detail
    )
