"""All that a run may read. Nothing here touches the confidential store."""

from cmweb.ledger.entries import kept_margins
from cmweb.reviews.models import Submission
from cmweb.ui.refusals import Refused


def is_signed(submission: Submission) -> bool:
    matching = submission.signatures.filter(
        fingerprint=submission.fingerprint, binding=submission.binding
    )
    return matching.count() >= submission.signatures_needed


def signed_margins(submission: Submission) -> bytes:
    """The margins.json that was signed, checked against its fingerprint."""
    if not is_signed(submission):
        raise Refused("This submission does not have the signatures that its policy needs.")
    return kept_margins(submission.fingerprint)
