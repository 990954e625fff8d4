"""The recipe's settings for a language model."""

from typing import Self
from urllib.parse import urlsplit

from pydantic import Field, JsonValue, field_validator, model_validator

from .section import Section

KEY_VARIABLE = "SPANMILL_LLM_KEY"


class LlmSettings(Section):
    """A language model behind an OpenAI-compatible address. If it needs a key, set SPANMILL_LLM_KEY in the
    environment."""

    url: str = Field(default="", examples=['url = "http://127.0.0.1:8000/v1"'])
    """Where requests go. Nothing is sent until you name it, and then only masked text."""
    model: str = ""
    """The model's name on that server."""
    name: str = ""
    """The name that its marks and stored replies are kept under, if not that one. Give new weights a new name."""
    check_weights: bool = True
    """Whether a run stops when the server says that its replies come from another model than the earlier ones."""
    guidelines: bool = True
    """Whether `build-dataset annotate model` shows it guidelines.md."""
    examples: int = Field(default=3, ge=0, le=100)
    """How many trusted examples of the train split `build-dataset annotate model` shows it."""
    concurrency: int = Field(default=4, ge=1, le=256)
    """How many requests are open at once."""
    max_reply_tokens: int = Field(default=1024, ge=1)
    """The longest reply. A model that reasons first needs several thousand."""
    timeout: float = Field(default=300, gt=0, le=86400)
    """Seconds to wait for one reply."""
    input_price: float = Field(default=0, ge=0)
    """The price of a million tokens sent, in any currency."""
    output_price: float = Field(default=0, ge=0)
    """The price of a million tokens received."""
    budget: float | None = Field(default=None, ge=0, examples=["budget = 5.0"])
    """The most that one run may spend at those prices."""
    request: dict[str, JsonValue] = Field(default={}, examples=['[llm.request]\nreasoning_effort = "low"'])
    """Further fields for each request."""

    @field_validator("url")
    @classmethod
    def _base_address(cls, url: str) -> str:
        url = url.strip().rstrip("/").removesuffix("/chat/completions")
        parts = urlsplit(url)
        if url and (parts.scheme not in ("http", "https") or not parts.hostname or parts.port == 0):
            raise ValueError("write the whole address, such as http://127.0.0.1:8000/v1")
        if "@" in parts.netloc or parts.query:
            raise ValueError(f"leave out the login and the query, and put the key in the variable {KEY_VARIABLE}")
        return url

    @field_validator("request")
    @classmethod
    def _adds_only(cls, request: dict[str, JsonValue]) -> dict[str, JsonValue]:
        if ours := request.keys() & {"model", "messages", "stream", "n", "max_tokens", "max_completion_tokens"}:
            raise ValueError(f"remove {min(ours)}, which spanmill sets")
        return request

    @model_validator(mode="after")
    def _budget_has_prices(self) -> Self:
        if self.budget is not None and not (self.input_price or self.output_price):
            raise ValueError("a budget needs input_price and output_price under [llm]")
        return self

    @property
    def kept_under(self) -> str:
        return self.name.strip() or self.model.strip()

    def cost(self, input_tokens: int, output_tokens: int) -> float:
        return (input_tokens * self.input_price + output_tokens * self.output_price) / 1e6
