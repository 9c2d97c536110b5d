import pytest

from bot.errors import SettingsError
from bot.github.app import app_auth
from bot.settings import Settings, load_settings
from bot.store.database import connect, migrate
from tests.support.processes import free_port


def test_a_secret_may_come_from_a_file(monkeypatch, tmp_path):
    (tmp_path / "secret").write_bytes(b"\xef\xbb\xbfhush\r\n")
    monkeypatch.setenv("RISKLINE_WEBHOOK_SECRET_FILE", str(tmp_path / "secret"))

    settings = load_settings()

    assert settings.webhook_secret.get_secret_value() == "hush"
    assert "hush" not in repr(settings)
    assert settings.missing_credentials() == ["RISKLINE_APP_ID", "RISKLINE_PRIVATE_KEY"]


@pytest.mark.parametrize(
    ("web", "api"),
    [
        ("https://github.com", "https://api.github.com"),
        ("https://acme.ghe.com", "https://api.acme.ghe.com"),
        ("https://git.example.com/", "https://git.example.com/api/v3"),
    ],
)
def test_the_api_follows_the_web_address(web, api):
    assert Settings(github_url=web).github_api_url == api


@pytest.mark.parametrize(
    ("name", "value"),
    [
        ("DEVICE", "gpu"),
        ("BROKER_URL", "localhost:6379"),
        ("GITHUB_URL", "github.com"),
        ("PRIVATE_KEY_FILE", "absent.pem"),
    ],
)
def test_a_bad_setting_is_named(monkeypatch, name, value):
    monkeypatch.setenv(f"RISKLINE_{name}", value)

    with pytest.raises(SettingsError, match=f"RISKLINE_{name}"):
        load_settings()


def test_a_key_may_have_escaped_line_breaks_but_must_be_a_key(github):
    escaped = github.settings["private_key"].replace("\n", "\\n")

    assert app_auth(Settings(app_id="1", private_key=escaped)).token.count(".") == 2
    with pytest.raises(SettingsError, match="not the RSA key"):
        app_auth(Settings(app_id="1", private_key=escaped[:200]))


def test_an_absent_database_is_reported_without_its_password():
    engine = connect(Settings(database_url=f"postgres://me:hush@127.0.0.1:{free_port()}/riskline"))

    with pytest.raises(SettingsError, match="cannot use the database") as error:
        migrate(engine)

    assert "hush" not in str(error.value)
