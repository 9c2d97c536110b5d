import pytest

from ml.issues.report import Report
from ml.issues.results import suggestion
from tests.support import shop as story

UNANSWERED = {
    "empty": ("", None),
    "thanks": ("Thanks!", ""),
    "untouched template": ("[Bug]", "### Describe the invoice bug\n\n- [ ] I searched for coupons"),
    "question": ("How do I apply a coupon with total_with_discount?", ""),
    "tagged question": ("[Question] retry_delay and attempts", "Just curious."),
    "question in the body": ("Invoice discount", "Is there a way to stack coupons on an invoice?"),
    "question in Chinese": ("如何使用 total_with_discount", ""),
    "unrelated": ("Cheap flights to the mountains", "Book now and win a holiday."),
    "advertisement": ("Invoice coupon discount", "Buy now, 90% off the total! Click here."),
}
ANSWERED = {
    "plain": ("total_with_discount rejects a full coupon", ""),
    "a fault, asked about": ("Why does total_with_discount fail for a full coupon?", ""),
    "a question with a traceback": ("How do I use a full coupon?", story.BODY),
    "another language": ("调用total_with_discount时崩溃", story.BODY),
}


def said(locator, index, commit, title, body):
    report = Report(title, body)
    ranked = locator.rank(index, commit, report)
    # Far below the default, so that silence is not merely for want of confidence.
    return [file.path for file in suggestion(ranked, report, 0.4, 1)]


@pytest.mark.parametrize("kind", UNANSWERED)
def test_it_stays_silent(shop, index, locator, kind):
    assert said(locator, index, shop.fix, *UNANSWERED[kind]) == []


@pytest.mark.parametrize("kind", ANSWERED)
def test_it_speaks(shop, index, locator, kind):
    assert said(locator, index, shop.fix, *ANSWERED[kind]) == ["shop/invoice.py"]
