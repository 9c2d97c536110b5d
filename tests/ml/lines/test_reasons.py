import pytest

from ml.reasons import plain
from tests.support.results import reasons_of


def test_rewriting_a_fixed_line_names_the_fix(shop, reviewer):
    [finding] = [f for f in reviewer().review(shop.fix, shop.propose()).findings if f.inline]

    assert plain(finding.reasons[0]) == (
        "This replaces code that was fixed once in the last two years: "
        f'{shop.fix[:7]} "Fix overflow after 32 attempts".'
    )
    assert plain(finding.advice) == f"Check that the case from {shop.fix[:7]} is still handled."


def test_a_fix_is_blamed_on_its_own_function_only(shop, reviewer):
    near = shop.edit("Less jitter", "shop/retry.py", "random.random()", "random.random() / 2")
    far = shop.edit("Retry more", "shop/retry.py", ">= 500", ">= 429")

    [reason] = reasons_of(reviewer().review(shop.fix, near))
    assert reason.startswith("`retry_delay` was fixed once in the last two years")
    assert reasons_of(reviewer().review(near, far)) == {
        "New code in `should_retry`, in a hunk that replaces 1 line with 1 line."
    }


def test_only_later_uses_of_an_assignment_are_a_reason(shop, reviewer):
    loop = "def f(xs):\n    for x in xs:\n        g(n)\n        n = x\n        h(n)\n    return n\n"
    base = shop.commit("Add", {"a.py": loop})

    result = reviewer().review(base, shop.edit("Change", "a.py", "n = x", "n = x + 1"))

    assert reasons_of(result) == {"2 later statements use values set here, from line 5 on."}


PLAIN = "def wait(attempt, pause):\n    pause(attempt)\n    return attempt\n"
GUARDED = PLAIN.replace("    pause(", "    if attempt > 0 and pause:\n        pause(")


@pytest.mark.parametrize(
    ("files", "is_removed"),
    [
        ({"a.py": PLAIN.replace("return attempt", "return -attempt")}, True),
        ({"a.py": GUARDED.replace("attempt > 0 and pause", "(\n attempt>0\n and pause\n)")}, False),
        ({"a.py": GUARDED.replace("> 0", "> 1")}, False),
        ({"a.py": PLAIN.replace("pause(attempt)", "go()"), "b.py": GUARDED}, False),
    ],
    ids=["removed", "reformatted", "reworded", "moved"],
)
def test_only_a_check_that_is_really_gone_is_called_removed(shop, reviewer, files, is_removed):
    shop.commit("Add", {"a.py": PLAIN})
    fix = shop.commit("Fix the first wait", {"a.py": GUARDED})

    reasons = reasons_of(reviewer().review(fix, shop.commit("Tidy", files)))

    link = f'{fix[:7]} "Fix the first wait"'
    said = f"This change removes the `attempt > 0 and pause` check that {link} wrote."
    assert [reason for reason in reasons if "removes" in reason] == [said] * is_removed


def test_the_closest_fix_is_shown_only_for_a_line_that_lacks_its_correction(shop, reviewer):
    before, after = "data = archive.read_member(entry)", "data = archive.read_member(entry, strict)"
    shop.commit("Add", {"a.py": f"{before}\n"})
    fix = shop.commit("Fix corrupt entries", {"a.py": f"{after}\n"})
    repeated = shop.commit("Add another", {"b.py": f"import os\n{before}\n"})
    learned = shop.commit("Add a third", {"c.py": f"import os\n{after}\n"})

    [finding] = reviewer().review(fix, repeated).findings
    [other] = reviewer().review(repeated, learned).findings

    assert plain(finding.reasons[0]) == (
        f'Line 2 is like one that {fix[:7]} "Fix corrupt entries" '
        f"corrected from `{before}` to `{after}`."
    )
    assert (finding.inline, other.inline) == (True, False)


@pytest.mark.parametrize(
    ("after", "added", "days"),
    [
        ("archive.read_member(entry, 1, strict)", "print(other.read_member(first))", 1),
        ("archive.read_member(entry, 2)", "data = archive.read_member(entry, 1)", 1),
        ("archive.read_member(entry, 1, strict)", "data = archive.read_member(entry,\n1)", 1),
        ("archive.read_member(entry, 1, strict)", "data = archive.read_member(entry, 1)", 800),
    ],
    ids=["one shared name", "a changed number", "half a statement", "long ago"],
)
def test_a_fix_with_nothing_to_teach_is_not_shown(shop, reviewer, after, added, days):
    shop.commit("Add", {"a.py": "data = archive.read_member(entry, 1)\n"})
    fix = shop.commit("Fix corrupt entries", {"a.py": f"data = {after}\n"})

    head = shop.commit("Add another", {"b.py": f"{added}\n"}, days_later=days)

    assert [finding.inline for finding in reviewer().review(fix, head).findings] == [False]


def test_without_a_specific_reason_a_finding_is_listed_but_gets_no_comment(shop, reviewer):
    head = shop.edit("Retry more", "shop/retry.py", ">= 500", ">= 429")

    assert [(f.kind, f.inline) for f in reviewer().review(shop.fix, head).findings] == [
        ("risk", False)
    ]


def test_a_new_function_does_not_inherit_the_fixes_of_the_one_that_it_replaces(shop, reviewer):
    old = shop.read("shop/retry.py")
    start, end = old.index("def retry_delay"), old.index("def should_retry")
    new = old[:start] + "def jitter():\n    return 0.25\n\n\n" + old[end:]

    reasons = reasons_of(reviewer().review(shop.fix, shop.commit("Swap", {"shop/retry.py": new})))

    assert reasons
    assert not any(reason.startswith("`jitter` was fixed") for reason in reasons)
