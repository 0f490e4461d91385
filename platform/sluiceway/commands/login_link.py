import click

from sluiceway.commands._options import data_option, use_database
from sluiceway.runtime.data_directory import DataDirectory


@click.command("login-link")
@data_option
@click.option("--email", help="Email address of the user to sign in. Default: the first admin.")
def command(data_directory: DataDirectory, email: str | None) -> None:
    """Print a new one-time sign-in link."""
    with use_database(data_directory):
        from sluiceway.accounts import sign_in

        user = sign_in.load_user_by_email(email) if email else sign_in.ensure_first_admin()
        click.echo(sign_in.create_link(user))
