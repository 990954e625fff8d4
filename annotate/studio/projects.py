"""The workspace's projects on the server."""

import secrets
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, get_args

from ...core.errors import SpanmillError
from ...core.records import stable_id
from ...core.workspace import Workspace
from ..campaign.order import Step
from ..campaign.team import members
from .screens import STEP_NAMES, guidelines, guidelines_text, screen
from .server.roster import Purpose
from .tasks import MODEL_VERSION

if TYPE_CHECKING:
    from .client import Studio  # It is slow to load, and `annotate status` needs none of it.

TITLE_LENGTH = 50
_CAMPAIGN_ID = "annotate.campaign"


@dataclass(frozen=True)
class Project:
    number: int
    remote: int
    step: Step
    owner: str | None
    slots: int
    """How many people do each task."""
    pulled_at: str | None
    settings: str | None
    """A digest of those that it was last sent."""
    guidelines: str | None
    """The version of the annotators' guidelines that it shows."""
    outdated: bool


def projects(workspace: Workspace) -> list[Project]:
    """Those that the server had when last asked."""
    columns = "number, remote, step, owner, places AS slots, pulled_at, settings, guidelines, outdated"
    return [Project(**row._asdict()) for row in workspace.rows(f"SELECT {columns} FROM studio_projects WHERE present")]


def has_campaign_id(workspace: Workspace) -> bool:
    return bool(workspace.fact(_CAMPAIGN_ID))


def campaign_id(workspace: Workspace) -> str:
    """Tells this workspace's projects and roster from another's on the same server."""
    if not has_campaign_id(workspace):
        workspace.set_fact(_CAMPAIGN_ID, secrets.token_hex(8))
    return workspace.fact(_CAMPAIGN_ID)


def description(workspace: Workspace, step: str, owner: str | None) -> str:
    """By this the server knows whose a project is, and we find it again if its maker was killed before noting it."""
    return str(Purpose(campaign_id(workspace), step, owner))


def match_projects(workspace: Workspace, studio: "Studio") -> list[int]:
    """Note which projects the server has, and give the ids of those that it has lost since last time."""
    listed = {(project["id"], project["created_at"]): project for project in studio.projects()}
    owners = [None, *(member.pseudonym for member in members(workspace))]
    campaign = campaign_id(workspace)
    ours = {str(Purpose(campaign, step, owner)): (step, owner) for step in get_args(Step) for owner in owners}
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


def find_project(workspace: Workspace, step: Step, owner: str | None = None) -> Project | None:
    fitting = (one for one in projects(workspace) if (one.step, one.owner) == (step, owner) and not one.outdated)
    return next(fitting, None)


def ensure_project(workspace: Workspace, studio: "Studio", step: Step, owner: str | None = None) -> Project:
    """The project for this purpose, made if there is none. Call `match_projects` first."""
    if project := find_project(workspace, step, owner):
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
    if project := find_project(workspace, step, owner):
        _note_settings(workspace, project, settings)
        return project
    raise SpanmillError(f"Label Studio at {studio.url} does not list the project that it just made. Run this again.")


def _changing_settings(workspace: Workspace, studio: "Studio", step: Step, owner: str | None) -> dict[str, Any]:
    shared = step == "spans" and owner is None
    has_work = workspace.row("SELECT 1 FROM project_tasks WHERE step = ? AND owner IS ? AND taken", step, owner)
    return {
        "label_config": screen(step),
        "maximum_annotations": workspace.recipe.annotate.annotators_per_item if shared else 1,
        "expert_instruction": guidelines(workspace.root, step),
        # Label Studio opens them at every load. Our server's script opens them once.
        "show_instruction": not studio.is_guarded and not has_work,
    }


def _note_settings(workspace: Workspace, project: Project, settings: dict[str, Any]) -> None:
    text = guidelines_text(workspace.root)
    row = (settings["maximum_annotations"], stable_id(repr(settings)), guidelines_version(text), project.number)
    with workspace.transaction() as db:
        db.execute("INSERT OR IGNORE INTO guidelines (version, text) VALUES (?, ?)", (guidelines_version(text), text))
        db.execute("UPDATE studio_projects SET places = ?, settings = ?, guidelines = ? WHERE number = ?", row)


def guidelines_version(text: str) -> str:
    """The same words have the same version in every workspace, however they are spaced."""
    return stable_id(*text.split())[:8]


def refresh_projects(workspace: Workspace, studio: "Studio") -> None:
    """Send the screen, the guidelines and the number of annotators to the projects that lack them as they are now.

    Pull first: work is credited to the guidelines that its project shows when it is pulled.
    """
    for project in projects(workspace):
        settings = _changing_settings(workspace, studio, project.step, project.owner)
        is_current = (project.slots, project.settings) == (settings["maximum_annotations"], stable_id(repr(settings)))
        if not (is_current and project.guidelines) and not project.outdated:
            studio.update_project(project.remote, **settings)
            _note_settings(workspace, project, settings)
