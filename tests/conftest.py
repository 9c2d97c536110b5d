import ipaddress
import os
import sys
import uuid

import pytest
from sqlalchemy import create_engine, make_url, text

from bot.settings import Settings
from bot.store.database import connect, migrate
from ml.issues.locator import Locator
from ml.lines.scorer import LineScorer
from tests.fake_github import FakeGitHub
from tests.support.needs import variable
from tests.support.processes import environment
from tests.support.repos import Repo
from tests.support.shop import Shop


def _refuse_beyond_loopback(event, arguments):
    if event == "socket.connect" and isinstance(arguments[1], tuple):
        host = arguments[1][0]
        assert host == "localhost" or ipaddress.ip_address(host).is_loopback, host


@pytest.fixture(scope="session", autouse=True)
def scorer(tmp_path_factory):
    """Loading it may download the base model. After that nothing leaves this machine."""
    for name in os.environ.keys() - environment({}).keys():
        if not name.startswith("RISKLINE_TEST_"):
            del os.environ[name]
    os.environ["RISKLINE_HOME"] = str(tmp_path_factory.mktemp("home"))
    loaded = LineScorer(*Settings().model_source)
    loaded.base.file("config.json")
    loaded.load()
    os.environ.update(
        HF_HUB_OFFLINE="1",
        no_proxy="127.0.0.1",
        GIT_CONFIG_GLOBAL=os.devnull,
        GIT_CONFIG_NOSYSTEM="1",
    )
    sys.addaudithook(_refuse_beyond_loopback)
    return loaded


@pytest.fixture(scope="session")
def locator(scorer):
    return Locator(*Settings().model_source)


@pytest.fixture
def repo(tmp_path):
    return Repo(tmp_path / "repo")


@pytest.fixture
def shop(tmp_path):
    return Shop(tmp_path / "shop")


@pytest.fixture
def github(tmp_path):
    with FakeGitHub(tmp_path / "github") as fake:
        yield fake
    assert fake.violations == []


@pytest.fixture
def hosted(github, shop):
    """The shop, on the fake GitHub."""
    repository = github.host(shop.path)
    repository.push(shop.fix)
    return repository


@pytest.fixture
def redis_url():
    return variable("RISKLINE_TEST_REDIS_URL")


@pytest.fixture
def postgres_url():
    """A new database, dropped afterwards."""
    url, name = make_url(variable("RISKLINE_TEST_POSTGRES_URL")), f"test_{uuid.uuid4().hex}"
    engine = create_engine(url.set(drivername="postgresql+psycopg"), isolation_level="AUTOCOMMIT")
    with engine.connect() as connection:
        connection.execute(text(f"create database {name}"))
        yield url.set(database=name).render_as_string(hide_password=False)
        connection.execute(text(f"drop database {name} with (force)"))
    engine.dispose()


@pytest.fixture(params=["sqlite", "postgres"])
def empty_database(request, tmp_path):
    url = request.getfixturevalue("postgres_url") if request.param == "postgres" else None
    engine = connect(Settings(home=tmp_path / "home", database_url=url))
    yield engine
    engine.dispose()


@pytest.fixture
def database(empty_database):
    migrate(empty_database)
    return empty_database
