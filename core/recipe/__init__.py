"""The recipe, `spanmill.toml`: every setting of a workspace."""

from typing import Any, Literal, get_args

from pydantic import Field, model_validator

from .agreement import AgreementSettings
from .annotate import AnnotateSettings
from .crawl import SITE_EXAMPLE, SOURCE_PRESETS, CrawlSettings, SiteSelectors, Source
from .importing import IMPORT_EXAMPLE, ImportRule
from .llm import LlmSettings
from .release import CardSettings, PrivacySettings, ReleaseSettings
from .section import Section
from .select import DocumentSettings, SelectSettings

RECIPE_FORMAT = 1
RecipeName = Literal["lists", "clean", "wikihow", "webqa", "documents"]
RECIPE_NAMES: tuple[str, ...] = get_args(RecipeName)


class Recipe(Section):
    """Every setting of this workspace. Change one and run the command again: nothing is fetched or annotated twice."""

    format: Literal[1] = RECIPE_FORMAT
    """The version of this file's layout."""
    recipe: RecipeName = "clean"
    """A setting that is left out takes its value from this recipe: lists, clean, wikihow, webqa or documents."""
    sources: dict[str, Source]
    """Sites to crawl, each under a name of your choice."""
    sites: dict[str, SiteSelectors] = Field({}, examples=[SITE_EXAMPLE])
    """Selectors for sites that have no parser, each under a name of your choice."""
    imports: dict[str, ImportRule] = Field({}, examples=[IMPORT_EXAMPLE])
    """Options of `import` for the files of some name, each set under a name of your choice."""
    crawl: CrawlSettings
    documents: DocumentSettings
    select: SelectSettings
    annotate: AnnotateSettings
    agreement: AgreementSettings
    llm: LlmSettings
    privacy: PrivacySettings
    release: ReleaseSettings
    card: CardSettings

    @model_validator(mode="before")
    @classmethod
    def _fill_from_preset(cls, given: dict[str, Any]) -> dict[str, Any]:
        name = str(given.get("recipe", "clean"))
        # Only a new recipe gets the preset's sources: one that a user deleted must stay deleted.
        filled: dict[str, Any] = {"sources": {}, **given}
        for key, field in cls.model_fields.items():
            section, values = field.annotation, given.get(key, {})
            if isinstance(section, type) and issubclass(section, Section) and isinstance(values, dict):
                filled[key] = section.presets.get(name, {}) | values
        return filled

    @classmethod
    def preset(cls, name: str = "clean", **sections: Any) -> "Recipe":
        """A named recipe, with changes such as `agreement={"threshold": 0.6}`."""
        return cls.model_validate({"recipe": name, "sources": SOURCE_PRESETS.get(name, {}), **sections})
