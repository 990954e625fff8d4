"""The workspace's projects on the server, who may use them, and the link that each person is sent."""

import secrets
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, NamedTuple, get_args
from urllib.parse import urlencode

from ...core.errors import SpanmillError
from ...core.progress import Progress
from ...core.records import stable_id
from ...core.workspace import Workspace
from ..campaign.order import REVIEW_STEPS, ProjectKey, WorkStep
from ..campaign.team import Accounts, Member, match_accounts, members, update_members
from .access import ProjectPurpose, Roster, RosterEntry, store_roster, studio_folder
from .screens import MODEL_VERSION, STEP_NAMES, guidelines_html, guidelines_text, screen

if TYPE_CHECKING:
    from .client import Studio  # It is slow to load, and `annotate status` needs none of it.


TITLE_LENGTH = 50
_CAMPAIGN_ID = "annotate.campaign"
_SERVER = "annotate.server"


@dataclass(frozen=True)
class Project:
    number: int
    remote: int
    step: WorkStep
    owner: str | None
    slots: int
    """How many people do each task."""
    pulled_at: str | None
    settings: str | None
    """A digest of the settings that were last sent to it."""
    guidelines: str | None
    """The version of the annotators' guidelines that it shows."""
    outdated: bool


def projects(workspace: Workspace) -> list[Project]:
    """The workspace's projects that the server had when last asked."""
    columns = "number, remote, step, owner, places AS slots, pulled_at, settings, guidelines, outdated"
    return [Project(**row._asdict()) for row in workspace.rows(f"SELECT {columns} FROM studio_projects WHERE present")]


def campaign_id(workspace: Workspace) -> str:
    """The id that distinguishes this workspace's projects and roster from another's on the same server."""
    if not workspace.fact(_CAMPAIGN_ID):
        workspace.set_fact(_CAMPAIGN_ID, secrets.token_hex(8))
    return workspace.fact(_CAMPAIGN_ID)


def description(workspace: Workspace, step: str, owner: str | None) -> str:
    """A project's description. It tells the server the owner, and finds the project again after a killed push."""
    return str(ProjectPurpose(campaign_id(workspace), step, owner))


def match_projects(workspace: Workspace, studio: "Studio") -> list[int]:
    """Record which projects the server has, and give the ids of those that it has lost since last time."""
    listed = {(project["id"], project["created_at"]): project for project in studio.projects()}
    owners = [None, *(member.pseudonym for member in members(workspace))]
    campaign = campaign_id(workspace)
    ours = {
        str(ProjectPurpose(campaign, step, owner)): (step, owner) for step in get_args(WorkStep) for owner in owners
    }
    lost = []
    with workspace.transaction() as db:
        known = db.execute("SELECT number, remote, created_at, present FROM studio_projects").fetchall()
        for number, remote, created_at, present in known:
            project = listed.pop((remote, created_at), {})
            row = (bool(project), project.get("maximum_annotations"), number)
            db.execute("UPDATE studio_projects SET present = ?, places = coalesce(?, places) WHERE number = ?", row)
            lost += [remote] if present and not project else []
        for key, project in sorted(listed.items()):
            if purpose := ours.get(project["description"]):
                db.execute(
                    "INSERT INTO studio_projects (remote, created_at, step, owner, places) VALUES (?, ?, ?, ?, ?)",
                    (*key, *purpose, project["maximum_annotations"]),
                )
    return lost


def ensure_project(workspace: Workspace, studio: "Studio", step: WorkStep, owner: str | None = None) -> Project:
    """The project for this purpose, made if there is none. Call `sync_team` first."""

    def find() -> Project | None:
        fitting = (one for one in projects(workspace) if (one.step, one.owner) == (step, owner) and not one.outdated)
        return next(fitting, None)

    if project := find():
        return project
    name = next((member.name for member in members(workspace) if member.pseudonym == owner), "")
    settings = _changing_settings(workspace, studio, step, owner)
    studio.create_project(
        title=(name if name and step == "spans" else f"{STEP_NAMES[step]} {name}".strip())[:TITLE_LENGTH],
        description=description(workspace, step, owner),
        enable_empty_annotation=False,
        show_skip_button=step == "spans",
        skip_queue="REQUEUE_FOR_OTHERS",
        model_version=MODEL_VERSION,
        **settings,
    )
    match_projects(workspace, studio)
    if project := find():
        _record_settings(workspace, project, settings)
        return project
    raise SpanmillError(f"Label Studio at {studio.url} does not list the project that it just made. Run this again.")


def _changing_settings(workspace: Workspace, studio: "Studio", step: WorkStep, owner: str | None) -> dict[str, Any]:
    shared = step == "spans" and owner is None
    has_work = workspace.row("SELECT 1 FROM project_tasks WHERE step = ? AND owner IS ? AND taken", step, owner)
    return {
        "label_config": screen(step),
        "maximum_annotations": workspace.recipe.annotate.annotators_per_item if shared else 1,
        "expert_instruction": guidelines_html(workspace.root, step),
        # Label Studio opens them at every load. Our server's script opens them once.
        "show_instruction": not studio.is_guarded and not has_work,
    }


def _record_settings(workspace: Workspace, project: Project, settings: dict[str, Any]) -> None:
    text = guidelines_text(workspace.root)
    row = (settings["maximum_annotations"], stable_id(repr(settings)), guidelines_version(text), project.number)
    with workspace.transaction() as db:
        db.execute("INSERT OR IGNORE INTO guidelines (version, text) VALUES (?, ?)", (guidelines_version(text), text))
        db.execute("UPDATE studio_projects SET places = ?, settings = ?, guidelines = ? WHERE number = ?", row)


def guidelines_version(text: str) -> str:
    """The same words have the same version in every workspace, however they are spaced."""
    return stable_id(*text.split())[:8]


def refresh_projects(workspace: Workspace, studio: "Studio") -> None:
    """Send the screen, the guidelines and the number of annotators to each project where they are out of date.

    Pull first: work is credited to the guidelines that its project shows when it is pulled.
    """
    for project in projects(workspace):
        settings = _changing_settings(workspace, studio, project.step, project.owner)
        is_current = (project.slots, project.settings) == (settings["maximum_annotations"], stable_id(repr(settings)))
        if not (is_current and project.guidelines) and not project.outdated:
            studio.update_project(project.remote, **settings)
            _record_settings(workspace, project, settings)


class KnownServer(NamedTuple):
    """The server, as it was when last asked."""

    guarded: bool | None = None
    """Whether `annotate serve` runs it. None if it was never asked."""
    signup_token: str | None = None
    """The sign-up token for all invitations, on a server that spanmill does not run."""


def known_server(workspace: Workspace) -> KnownServer:
    return KnownServer(**workspace.fact(_SERVER, {}))


def team_roster(workspace: Workspace) -> Roster:
    def person(member: Member) -> RosterEntry:
        marks_spans = member.role != "reviewer" and member.state not in ("newcomer", "failed")
        steps = [*["spans"] * marks_spans, *(REVIEW_STEPS if member.may_review else ())]
        standing = member.state if member.state in ("newcomer", "paused", "failed") else "working"
        return RosterEntry.model_validate(
            vars(member) | {"address": member.login, "steps": steps, "standing": standing}
        )

    return Roster(campaign=campaign_id(workspace), people=[person(one) for one in members(workspace) if one.is_present])


def store_own_roster(workspace: Workspace) -> None:
    """Put the roster where the workspace's own server reads it, whether that runs now or starts later."""
    if workspace.fact(_CAMPAIGN_ID) and studio_folder(workspace.root).is_dir():
        store_roster(studio_folder(workspace.root), team_roster(workspace))


def send_roster(workspace: Workspace, studio: "Studio") -> None:
    if studio.is_guarded:
        studio.send_roster(team_roster(workspace))


def sync_team(workspace: Workspace, studio: "Studio", progress: Progress) -> Accounts:
    """Learn the server's projects and accounts, and tell it who is on the team."""
    for remote in match_projects(workspace, studio):
        progress.warn(
            f"Project {remote} is gone from {studio.url}. Its pulled work is kept; a push assigns the rest again."
        )
    for member in members(workspace):
        if member.is_present and not member.invitation:
            update_members(workspace, [member], invitation=secrets.token_hex(20))
    send_roster(workspace, studio)
    accounts = studio.accounts()
    match_accounts(workspace, accounts)
    server = KnownServer(studio.is_guarded, None if studio.is_guarded else studio.signup_token())
    workspace.set_fact(_SERVER, server._asdict())
    return accounts


def work_path(project: int) -> str:
    """The path to a project's next task. The project's front page is a table that shows other people's work."""
    return f"/projects/{project}/data?labeling=1"


def team_links(workspace: Workspace, public_url: str, *, by_invitation: bool = False) -> dict[str, str]:
    """Each person's link to their work, by pseudonym. It is an invitation until they sign up. No server is asked."""
    server, links = known_server(workspace), {}
    for member in (member for member in members(workspace) if member.is_present):
        path = _path(workspace, member, bool(server.guarded))
        token = member.invitation if server.guarded else server.signup_token
        if member.account is not None and not by_invitation:
            links[member.pseudonym] = public_url + path
        elif token:
            published_under = "".join(public_url.partition("://")[2].partition("/")[1:])
            query = urlencode({"token": token, "next": published_under + path})
            links[member.pseudonym] = f"{public_url}/user/signup/?{query}"
    return links


def _path(workspace: Workspace, member: Member, guarded: bool) -> str:
    """The path of a member's link. On our server `/work/` finds their next task; elsewhere it names one project."""
    settings, person = workspace.recipe.annotate, member.pseudonym
    if member.state == "newcomer":
        keys = [("practice", person), ("test", person)]
    elif member.role == "reviewer":
        keys = [("audit", person), *((step, None) for step in REVIEW_STEPS)]
    else:
        keys = [("spans", person if settings.projects == "personal" else None)]
    own = [one for key in keys for one in projects(workspace) if (one.step, one.owner) == key]
    if guarded and (settings.has_test or member.role == "reviewer" or not own):
        return "/work/"
    busy = "SELECT EXISTS (SELECT 1 FROM open_tasks WHERE project = ?)"
    first = min(own, key=lambda one: not workspace.count(busy, one.number), default=None)
    return work_path(first.remote) if first else "/projects"


def first_project(workspace: Workspace, member: Member, guarded: bool) -> ProjectKey | None:
    """The project that must exist for the member's link to lead anywhere, if there is one."""
    settings = workspace.recipe.annotate
    marks_spans = settings.spans_from != "structure"
    if member.state == "newcomer":
        return None if guarded else ("practice" if settings.practice_items else "test", member.pseudonym)
    if member.role != "reviewer" and marks_spans:
        return "spans", member.pseudonym if settings.projects == "personal" else None
    if guarded:
        return None
    if settings.review_imported or not marks_spans:
        return "page", None
    return "context" if settings.choose_contexts else "adjudication", None
