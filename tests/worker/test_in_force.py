import pytest

from tests.support.repos import Repo
from tests.support.shop import LOUD


def summary(hosted):
    return hosted.check_runs[-1]["output"]["summary"]


@pytest.fixture
def owners(github, tmp_path):
    """Commits a file to the owner's .github repository, and gives that repository."""
    source = Repo(tmp_path / "owners")
    hosted = github.host(source.path, "acme/.github")

    def commit(text):
        hosted.push(source.commit("Configure", {".github/riskline.yml": text}))
        return hosted

    return commit


def test_an_invalid_file_leaves_the_last_valid_one_in_force(hosted, pull, worker, configure):
    configure("review: [")
    configure("review: {treshold: 0}")

    worker.handle(pull)

    assert len(pull.reviews) == 1
    assert "the last valid ones hold" in summary(hosted)
    assert "line 1: unknown key review.treshold; did you mean threshold?" in summary(hosted)


def test_the_last_valid_file_outlasts_a_rewritten_history(shop, hosted, pull, worker, configure):
    worker.learn(hosted)
    shop.git("branch", "--force", "main", shop.fix)
    configure("review: [")

    worker.handle(pull)

    assert len(pull.reviews) == 1


def test_with_no_valid_file_to_keep_to_it_only_posts_the_check(shop, hosted, worker, configure):
    configure("review: {threshold: 0, fail_above: 0, max_coments: 1}")
    pull = hosted.open_pull(shop.propose())

    worker.handle(pull)

    assert (pull.reviews, hosted.check_runs[0]["conclusion"]) == ([], "success")
    assert "no comments are posted" in summary(hosted)


@pytest.mark.parametrize(
    ("path", "said"),
    [
        (".github/riskline.yaml", "Settings: `.github/riskline.yaml` on the default branch."),
        ("riskline.yml", "Settings: the defaults.\n\n`riskline.yml` is not read."),
        (".github/Riskline.yml.txt", "`.github/Riskline.yml.txt` is not read."),
    ],
)
def test_the_check_names_the_file_used_or_missed(shop, hosted, worker, configure, path, said):
    configure(LOUD, path)

    worker.handle(hosted.open_pull(shop.propose()))

    assert said in summary(hosted)


@pytest.mark.parametrize(
    ("proposed", "said"),
    [
        ("shadow: true", "changes `.github/riskline.yml`. It is valid"),
        ("\nshadw: true", "line 2: unknown key shadw; did you mean shadow?"),
        ("#" * 70_000, "is larger than 65,536 bytes"),
    ],
    ids=["valid", "misspelt", "large"],
)
def test_a_proposed_file_is_validated_but_not_obeyed(shop, hosted, pull, worker, proposed, said):
    pull.push(shop.commit("Configure", {".github/riskline.yml": proposed}))

    worker.handle(pull)

    assert (said in summary(hosted), len(pull.reviews)) == (True, 1)


@pytest.mark.parametrize("how", ["installed", "public"])
def test_the_owners_file_lies_under_the_repositorys(hosted, pull, worker, owners, how):
    theirs = owners("review: {threshold: 1, fail_above: 0}")
    if how == "public":
        theirs.private, theirs.installation = False, None

    worker.handle(pull)

    assert (len(pull.reviews), hosted.check_runs[0]["conclusion"]) == (1, "failure")
    assert "over those in the owner's `.github` repository" in summary(hosted)


def test_a_push_to_the_owners_file_holds_at_once(hosted, pull, worker, owners, github):
    owners("shadow: true")
    worker.handle(pull)
    assert hosted.check_runs == []

    worker.receive(github.events.of_push(owners("shadow: false")))
    worker.handle(pull)

    assert len(hosted.check_runs) == 1


def test_nothing_of_the_owners_file_is_quoted(hosted, pull, worker, owners):
    owners("ignore: [secret-plan/]\nsecret_key: 1")

    worker.handle(pull)
    worker.say(pull, "/riskline config")

    assert "The owner's settings are invalid" in summary(hosted)
    assert "ignore: …  # the owner's" in pull.comments[-1]["body"]
    assert "secret" not in summary(hosted) + pull.comments[-1]["body"]
