from cmweb.accounts.actions import create_user


def test_someone_with_no_password_is_not_asked_for_a_code_by_mail(as_user):
    client = as_user(create_user(email="single@example.org", name="Single", roles=["officer"]))
    assert client.get("/accounts/reauthenticate/").status_code == 403
