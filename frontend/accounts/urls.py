from allauth.account import urls as password_urls
from allauth.socialaccount import urls as single_sign_on_urls
from django.urls import include, path

from frontend.accounts import views

# The sign-up page only reports that sign-up is closed. allauth's other pages are excluded, so that
# users cannot add an unverified email address or provider.
ALLAUTH_PAGES = {
    "account_inactive",
    "account_login",
    "account_logout",
    "account_reset_password",
    "account_reset_password_done",
    "account_reset_password_from_key",
    "account_reset_password_from_key_done",
    "account_signup",
    "socialaccount_login_cancelled",
    "socialaccount_login_error",
}
allauth_patterns = [
    pattern
    for pattern in password_urls.urlpatterns + single_sign_on_urls.urlpatterns
    if pattern.name in ALLAUTH_PAGES
]

urlpatterns = [
    path("", views.redirect_home, name="home"),
    path("projects/", views.list_projects, name="projects"),
    path("projects/demo/", views.start_demo, name="load_demo"),
    path("account/", views.edit_account, name="account"),
    path("sign-in/<str:token>", views.sign_in_by_link, name="sign_in_link"),
    path("invitation/<str:token>", views.respond_to_invitation, name="invitation"),
    path("accounts/", include(allauth_patterns)),
    path("accounts/", include("allauth.socialaccount.providers.openid_connect.urls")),
]
