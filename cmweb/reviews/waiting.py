"""The reviews and holds on which it is one person's turn to act."""

from dataclasses import dataclass
from datetime import datetime

from django.db.models import Exists, OuterRef
from django.urls import reverse

from cmweb.accounts.models import User
from cmweb.extracts.models import Series
from cmweb.ledger.holds import may_lift, open_holds
from cmweb.reviews.models import State, Submission
from cmweb.reviews.permissions import is_independent, submissions


@dataclass(frozen=True)
class Waiting:
    title: str
    series: Series
    url: str
    since: datetime


def waiting_for(user: User) -> list[Waiting]:
    """Longest wait first."""
    if not user.is_officer:
        return []
    mine = submissions().filter(
        plan__extract__series__officers=user, plan__extract__deleted_at=None
    )
    to_review = mine.filter(state=State.IN_REVIEW).exclude(signatures__signer=user)
    later_round = Submission.objects.filter(plan=OuterRef("plan"), round__gt=OuterRef("round"))
    returned = mine.filter(~Exists(later_round), state=State.RETURNED)
    holds = open_holds().filter(earlier__officers=user).select_related("earlier", "extract")
    waiting = [
        *(_on(each, "Review") for each in to_review if is_independent(user, each)),
        *(_on(each, "Answer the return of") for each in returned if not is_independent(user, each)),
        *(
            Waiting(
                "Decide on a hold",
                hold.earlier,
                reverse("ledger:series", args=[hold.earlier.slug]),
                hold.placed_at,
            )
            for hold in holds
            if may_lift(user, hold)
        ),
    ]
    return sorted(waiting, key=lambda item: item.since)


def _on(submission: Submission, task: str) -> Waiting:
    title = f"{task} plan {submission.plan.number}, round {submission.round}"
    return Waiting(title, submission.series, submission.get_absolute_url(), submission.state_since)
