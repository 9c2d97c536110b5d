from ml.issues.earlier import FixedIssue, similar_issues
from ml.issues.report import Report

EARLIER = [
    FixedIssue(
        1, "Parcel labels print upside down", "On the thermal printer.", ("shop/parcel.py",)
    ),
    FixedIssue(2, "Basket forgets its voucher after login", "", ("shop/session.py",)),
    FixedIssue(3, "", "", ()),
]


def test_only_close_issues_are_listed():
    assert similar_issues(Report("The basket forgets a voucher", None), EARLIER) == [EARLIER[1]]
    assert similar_issues(Report("Login page shows the wrong currency", None), EARLIER) == []
    assert similar_issues(Report("", None), EARLIER) == []
    assert similar_issues(Report("The basket forgets a voucher", None), []) == []


def test_a_shared_template_does_not_make_issues_similar():
    body = "I have verified that this happens on the main branch, and read the guidelines."
    earlier = [FixedIssue(1, "Labels print twice", body, ())]

    assert similar_issues(Report("Vouchers vanish", body), earlier) == []
