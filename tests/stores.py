import pytest


@pytest.fixture
def own_stores(settings, tmp_path):
    """Empty stores and no master key yet, for a test that counts, alters or rotates them.

    Other tests share their process's stores, where no two extracts or contents can collide.
    """
    folders = {"default": tmp_path / "public", "confidential": tmp_path / "confidential"}
    settings.STORAGES = settings.STORAGES | {
        alias: {"BACKEND": "cmweb.stores.local.LocalStore", "OPTIONS": {"location": folder}}
        for alias, folder in folders.items()
    }
    settings.MASTER_KEY_FILE = tmp_path / "keys" / "master.key"
    return tmp_path
