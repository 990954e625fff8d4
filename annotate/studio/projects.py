"""The workspace's projects on the server."""

import secrets
from dataclasses import dataclass
from typing import Any, Literal

from ...core.errors import SpanmillError
from ...core.records import stable_id
from ...core.workspace import Workspace
from ..campaign.team import members
from .client import Studio
from .screens import guidelines, screen
from .tasks import MODEL_VERSION

Step = Literal["spans", "context", "page", "adjudication"]
TITLES: dict[Step, str] = {
    "spans": "标注 Annotation",
    "context": "选择上下文 Context choice",
    "page": "审核页面 Page review",
    "adjudication": "仲裁 Adjudication",
}
TITLE_LENGTH = 50


@dataclass(frozen=True)
class Project:
    number: int
    remote: int
    step: Step
    owner: str | None
    places: int
    pulled_at: str | None
    guidelines: str | None


def projects(workspace: Workspace) -> list[Project]:
    """Those that the server had when last asked."""
    query = "SELECT number, remote, step, owner, places, pulled_at, guidelines FROM studio_projects WHERE present"
    return [Project(*row) for row in workspace.db.execute(query)]


def description(workspace: Workspace, step: str, owner: str | None) -> str:
    """Titles are not unique, so this is how a project is found again if its maker was killed before noting its id."""
    if not workspace.fact("annotate.campaign"):
        workspace.set_fact("annotate.campaign", secrets.token_hex(8))
    return f"spanmill {workspace.fact('annotate.campaign')} {step} {owner or 'shared'}"


def match_projects(workspace: Workspace, studio: Studio) -> list[int]:
    """Note which projects the server has, and give the ids of those that it has lost since last time."""
    listed = {(project["id"], project["created_at"]): project for project in studio.projects()}
    purposes: list[tuple[Step, str | None]] = [("spans", member.pseudonym) for member in members(workspace)]
    purposes.extend((step, None) for step in TITLES)
    ours = {description(workspace, *purpose): purpose for purpose in purposes}
    lost = []
    with workspace.transaction() as db:
        known = db.execute("SELECT number, remote, created_at, present FROM studio_projects").fetchall()
        for number, remote, created_at, present in known:
            project = listed.pop((remote, created_at), {})
            db.execute(
                "UPDATE studio_projects SET present = ?, places = coalesce(?, places) WHERE number = ?",
                (bool(project), project.get("maximum_annotations"), number),
            )
            lost += [remote] if present and not project else []
        for key, project in sorted(listed.items()):
            if purpose := ours.get(project["description"]):
                db.execute(
                    "INSERT INTO studio_projects (remote, created_at, step, owner, places) VALUES (?, ?, ?, ?, ?)",
                    (*key, *purpose, project["maximum_annotations"]),
                )
    return lost


def find_project(workspace: Workspace, step: Step, owner: str | None = None) -> Project | None:
    return next((project for project in projects(workspace) if (project.step, project.owner) == (step, owner)), None)


def ensure_project(workspace: Workspace, studio: Studio, step: Step, owner: str | None = None) -> Project:
    """The project for this purpose, made if there is none. Call `match_projects` first."""
    if project := find_project(workspace, step, owner):
        return project
    name = next((member.name for member in members(workspace) if member.pseudonym == owner), None)
    studio.create_project(
        title=(name or TITLES[step])[:TITLE_LENGTH],
        description=description(workspace, step, owner),
        label_config=screen(step),
        enable_empty_annotation=False,
        show_instruction=step == "spans",
        show_skip_button=step == "spans",
        skip_queue="REQUEUE_FOR_OTHERS",
        model_version=MODEL_VERSION,
        **_recipe_settings(workspace, step, owner),
    )
    match_projects(workspace, studio)
    if project := find_project(workspace, step, owner):
        return project
    raise SpanmillError(f"Label Studio at {studio.url} does not list the project that it just made. Run this again.")


def _recipe_settings(workspace: Workspace, step: Step, owner: str | None) -> dict[str, Any]:
    shared = step == "spans" and owner is None
    return {
        "maximum_annotations": workspace.recipe.annotate.annotators_per_item if shared else 1,
        "expert_instruction": guidelines(workspace.root),
    }


def refresh_projects(workspace: Workspace, studio: Studio) -> None:
    """Send the guidelines and the number of annotators to the projects that lack them as they are now."""
    for project in projects(workspace):
        settings = _recipe_settings(workspace, project.step, project.owner)
        places, page = settings["maximum_annotations"], stable_id(settings["expert_instruction"])
        if (project.places, project.guidelines) != (places, page):
            studio.update_project(project.remote, **settings)
            workspace.db.execute(
                "UPDATE studio_projects SET places = ?, guidelines = ? WHERE number = ?", (places, page, project.number)
            )
