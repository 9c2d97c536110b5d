"""What to compare when a user names one revision, or none."""

from ml.git.diffs import diff
from ml.git.repository import Repository
from ml.syntax.languages import SOURCE_PATTERNS

_DEFAULT_BRANCHES = (
    "refs/remotes/origin/HEAD",
    *(
        f"refs/{where}/{name}"
        for where in ("remotes/origin", "heads")
        for name in ("main", "master")
    ),
)


def review_range(
    repository: Repository, base: str | None, head: str | None
) -> tuple[str | None, str | None]:
    """The merge base, or None before a root commit; and the head, or None for the work tree.

    With no base it is the branch since it left the default branch, or failing that its last
    commit. With neither revision, uncommitted work is included.
    """
    tip = repository.resolve("HEAD" if head is None else head)
    if base is not None:
        return repository.merge_base(repository.resolve(base), tip), tip
    default = next(filter(None, map(repository.find, _DEFAULT_BRANCHES)), tip)
    start = repository.merge_base(default, tip)
    if head is None and repository.work_tree and diff(repository, tip, None, SOURCE_PATTERNS):
        return start, None
    return (repository.parent(tip) if start == tip else start), tip
