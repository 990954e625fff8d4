"""Collecting people's work. NumPy, Label Studio's client and the server are imported by the calls that use them."""

from .. import serving
from ..session import Session, session_method
from . import costs, qualifying, rating, team, work
from . import status as reporting
from .audit import Audit
from .gold import Gold


class Campaign:
    """An annotation campaign on the workspace's own Label Studio, or on the one that LABEL_STUDIO_URL names."""

    serve = session_method(serving.serve)

    invite = session_method(team.invite)
    reset_password = session_method(team.reset_password)
    pause = session_method(team.pause)
    resume = session_method(team.resume)
    remove = session_method(team.remove)
    qualified = session_method(qualifying.qualified)

    started = property(session_method(work.started))
    push = session_method(work.push)
    adjudicate = session_method(work.adjudicate)
    advance = session_method(work.advance)
    pull = session_method(work.pull)
    guidelines = session_method(work.guidelines)
    set_guidelines = session_method(work.set_guidelines)
    write_tasks = session_method(work.write_tasks)
    export = session_method(work.export)

    status = session_method(reporting.status)
    next_step = session_method(reporting.next_step)
    plan = session_method(costs.plan)
    pay = session_method(costs.pay)

    rate = session_method(rating.rate)
    ratings = session_method(rating.ratings)

    def __init__(self, session: Session) -> None:
        self.session = session
        self.gold = Gold(session)
        """Gold from the workspace's own items: `draw`, `waiting`, `mark`, `status`."""
        self.audit = Audit(session)
        """A review of a random sample of what would be released: `draw`, `waiting`, `review`, `result`."""
