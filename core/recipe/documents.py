"""How documents are cut, and how questions find their passages."""

from pydantic import Field

from .section import Section


class DocumentSettings(Section):
    """A team's own documents and questions. Each question gets up to max_per_question passages, set under [select]."""

    passage_size: int = Field(default=2000, ge=100, le=100_000)
    """The usual most for a passage, in bytes: 2000 is about 330 English words or 670 Chinese characters. After a
    change, import the documents again."""
    retriever: str = "bm25"
    """"bm25", or the name of a plug-in. Results from `build-dataset import --as results` come before it."""
    min_match: float = Field(default=0.2, ge=0, le=1)
    """BM25 pairs a passage only if it has this share of the question's words, weighed by how rare they are."""
    min_asked: int = Field(default=1, ge=1)
    """Only questions that people asked this many times are paired."""
    release_text: bool = False
    """Whether a release holds the whole text of its examples' documents, which document_start points into."""
