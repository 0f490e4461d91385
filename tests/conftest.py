import logging
import shutil

import pytest
from django.forms import BaseForm
from django.template import VariableDoesNotExist
from django.test import Client
from playwright.sync_api import sync_playwright
from rest_framework.test import APIClient

from sluiceway.accounts import keys
from sluiceway.accounts.access import Actor
from sluiceway.accounts.models import Membership, Project, User
from tests.instance import Instance

PROJECT_PACKAGES = ("evals.", "frontend.", "goldens.", "sluiceway", "traces.")


@pytest.fixture(autouse=True)
def fast_password_hashing(settings):
    settings.PASSWORD_HASHERS = ["django.contrib.auth.hashers.MD5PasswordHasher"]


class MissingAttributeRecorder(logging.Filter):
    """Records each attribute that a template reads and one of the project's objects lacks."""

    def __init__(self):
        super().__init__()
        self.missing = set()

    def filter(self, record):
        error = record.exc_info[1] if record.exc_info else None
        if isinstance(error, VariableDoesNotExist):
            name, owner = error.params
            is_ours = type(owner).__module__.startswith(PROJECT_PACKAGES)
            if is_ours and not isinstance(owner, BaseForm | dict):
                self.missing.add(f"{record.args[1]}: {type(owner).__name__}.{name}")
        # Formatting the record would evaluate every queryset in the template's context.
        return record.levelno > logging.DEBUG


@pytest.fixture(autouse=True)
def strict_templates():
    """Fail on a missing attribute, which Django renders as an empty string."""
    logger, recorder = logging.getLogger("django.template"), MissingAttributeRecorder()
    logger.setLevel(logging.DEBUG)
    logger.filters = [recorder]
    yield
    assert not recorder.missing


@pytest.fixture
def project(db):
    return Project.objects.create(name="Support", slug="support")


@pytest.fixture
def other_project(db):
    return Project.objects.create(name="Other", slug="other")


@pytest.fixture
def member(project):
    """member("reviewer") is a new user with that role, as an Actor."""

    def add_member(role, of=project):
        user = User.objects.create_user(f"{role}-{User.objects.count()}@example.com")
        Membership.objects.create(project=of, user=user, role=role)
        return Actor.for_user(user, of.slug)

    return add_member


@pytest.fixture
def admin(member):
    return member("admin")


@pytest.fixture
def signed_in(member):
    """signed_in("viewer"), or signed_in(actor), is a Django test client with a session."""

    def sign_in(who):
        client = Client()
        client.actor = member(who) if isinstance(who, str) else who
        client.force_login(client.actor.user)
        return client

    return sign_in


@pytest.fixture
def non_member_client(signed_in, member, other_project):
    return signed_in(member("admin", of=other_project))


@pytest.fixture
def api_with(project):
    """api_with("gate") returns an API client with a new key of that scope."""

    def create_client(scope, of=project):
        client = APIClient()
        client.key = keys.create_key(Actor.for_operator(of), name="test", scope=scope)[1]
        client.credentials(HTTP_AUTHORIZATION=f"Bearer {client.key}")
        return client

    return create_client


@pytest.fixture
def api(api_with):
    return api_with("full")


@pytest.fixture(scope="session")
def instance(tmp_path_factory):
    """A real `sluiceway up` shared by the session. Each test must use its own project."""
    with Instance(tmp_path_factory.mktemp("instance")) as running_instance:
        yield running_instance


@pytest.fixture(scope="module")
def browser():
    with pytest.MonkeyPatch.context() as patch, sync_playwright() as playwright:
        # Playwright's event loop makes Django detect an async context.
        patch.setenv("DJANGO_ALLOW_ASYNC_UNSAFE", "1")
        chromium = playwright.chromium.launch(executable_path=shutil.which("chromium"))
        yield chromium
        chromium.close()


@pytest.fixture
def page(browser):
    """A browser page. A JavaScript error or a CSP violation fails the test."""
    context = browser.new_context(viewport={"width": 1280, "height": 800}, timezone_id="UTC")
    browser_page, errors = context.new_page(), []
    browser_page.on("pageerror", lambda error: errors.append(str(error)))
    browser_page.on("console", lambda line: line.type == "error" and errors.append(line.text))
    yield browser_page
    context.close()
    # Tests cause 4xx responses on purpose, and the browser logs each one.
    assert [text for text in errors if "status of 4" not in text] == []


@pytest.fixture
def visit(live_server, page, signed_in):
    """visit("/p/support/...", "reviewer") opens a page served from the test's own database."""

    def open_page(path, who="admin"):
        cookies = signed_in(who).cookies.items()
        page.context.add_cookies(
            [{"name": name, "value": item.value, "url": live_server.url} for name, item in cookies]
        )
        page.goto(live_server.url + path)
        return page

    return open_page
