"""A backup of a whole release's history, restored to new databases."""

import shutil
from types import SimpleNamespace

import pytest

from tests.builders.stores import tamper
from tests.deployment import servers, sites
from tests.deployment.processes import free_port


@pytest.fixture(scope="module")
def backup(tmp_path_factory):
    folder = tmp_path_factory.mktemp("site")
    archive, key = folder / "backup.zip", folder / "home/keys/master.key"
    with sites.embedded(folder) as site:
        extract = site.inside.upload()
        site.inside.released(site.inside.submitted(extract))
        rows, columns = site.inside.dump(), site.inside.columns(extract)
        assert sites.cmweb(site.environment, "backup", archive).returncode == 0
    return SimpleNamespace(
        site=site, archive=archive, key=key, extract=extract, rows=rows, columns=columns
    )


@pytest.fixture
def empty(tmp_path):
    return sites.clean_environment(tmp_path) | {"CMWEB_HOME": str(tmp_path / "home")}


@pytest.fixture(params=["sqlite", pytest.param("postgresql", marks=pytest.mark.services)])
def database(request):
    if request.param == "sqlite":
        yield {}
    else:
        port = free_port()
        with servers.postgresql(port, "cmweb", "password", "cmweb"):
            yield {"CMWEB_DATABASE_URL": f"postgres://cmweb:password@127.0.0.1:{port}/cmweb"}


def test_a_restored_installation_has_every_row_and_goes_on(backup, empty, database):
    restoring = sites.cmweb(empty | database, "restore", backup.archive, "--master-key", backup.key)
    assert "log is sound" in restoring.stdout, restoring.stderr
    with sites.Inside(empty | database) as restored:
        rows = restored.dump()
        assert rows["activity.entry"].pop()["action"] == "installation.restored"
        assert rows == backup.rows
        assert restored.columns(backup.extract) == backup.columns
        assert restored.series() == "survey-2"


def test_a_backup_holds_no_master_key(backup):
    key, content = backup.key.read_text().strip(), backup.archive.read_bytes()
    assert key.encode() not in content and bytes.fromhex(key) not in content
    assert b"master.key" not in content


def test_a_restore_that_would_go_wrong_writes_nothing(backup, empty, tmp_path):
    wrong_key = tmp_path / "wrong.key"
    wrong_key.write_text("00" * 32)
    damaged = shutil.copy(backup.archive, tmp_path / "damaged.zip")
    tamper(damaged)
    for environment, archive, key, words in [
        (empty, backup.archive, wrong_key, "master key is not the one"),
        (empty, damaged, backup.key, "is damaged"),
        (backup.site.environment, backup.archive, backup.key, "in use"),
    ]:
        refusal = sites.cmweb(environment, "restore", archive, "--master-key", key)
        assert refusal.returncode == 1 and words in refusal.stderr
        assert "Traceback" not in refusal.stderr
    written = {path.name for path in tmp_path.glob("home/**/*") if path.is_file()}
    assert written == {"secret.key", "cmweb.sqlite3"}
