"""Other tools' exports. Each is rebuilt as Label Studio's tasks, so that one reader checks them all."""

from ....core.files import InputFile
from . import amazon, brat, doccano, label_studio, prodigy
from .tool import Tool

TOOL_NAMES = "Label Studio, doccano, Prodigy, brat, MTurk or SageMaker"

# brat is asked first, as its files may be empty.
_TOOLS = (brat.TOOL, *label_studio.TOOLS, prodigy.TOOL, *amazon.SAGEMAKER, doccano.TOOL, amazon.MTURK)
LAYOUTS = ("marks", *dict.fromkeys(tool.layout for tool in _TOOLS))


def find_tool(file: InputFile, layout: str | None = None) -> Tool | None:
    """The tool whose export this is. If the user names a `layout`, it is taken at their word."""
    tools = [tool for tool in _TOOLS if layout not in LAYOUTS or tool.layout == layout]
    for tool in tools:
        if tool.fits_file(file) or any(map(tool.fits_record, file.sample(200))):
            return tool
    return tools[0] if layout in LAYOUTS and tools else None
