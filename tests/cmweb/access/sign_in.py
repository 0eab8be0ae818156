"""django-allauth's pages, for people with no second factor and no identity provider."""

from tests.cmweb.access.accounts import SIGNED_IN
from tests.cmweb.access.operations import EVERYONE

OPEN = [
    "mfa_authenticate",
    *("account_login", "account_logout", "account_inactive", "socialaccount_login_cancelled"),
    *(f"account_reset_password{step}" for step in ("", "_done", "_from_key", "_from_key_done")),
]
OWN = [
    *("account_reauthenticate", "account_change_password", "account_set_password"),
    *("mfa_index", "mfa_reauthenticate", "mfa_activate_totp", "mfa_generate_recovery_codes"),
]
NOT_NOW = [
    *("mfa_deactivate_totp", "mfa_view_recovery_codes", "mfa_download_recovery_codes"),
    *("openid_connect_login", "openid_connect_callback"),
]

EXPECTED = {
    **dict.fromkeys(OPEN, EVERYONE),
    **dict.fromkeys(OWN, SIGNED_IN),
    **dict.fromkeys(NOT_NOW, frozenset()),
}
