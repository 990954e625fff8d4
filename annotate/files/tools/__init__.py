"""Other tools' exports. Each is rebuilt as Label Studio's tasks, so that one reader checks them all."""

from ....core.files import InputFile
from . import brat, doccano, label_studio, mturk, prodigy, sagemaker
from .tool import Tool

TOOL_NAMES = "Label Studio, doccano, Prodigy, brat, MTurk or SageMaker"

# brat is asked first, as its files may be empty.
_TOOLS = (brat.TOOL, *label_studio.TOOLS, prodigy.TOOL, *sagemaker.TOOLS, doccano.TOOL, mturk.TOOL)


def find_tool(file: InputFile) -> Tool | None:
    sample: list[dict[str, object]] | None = None
    for tool in _TOOLS:
        if tool.fits_file(file):
            return tool
        sample = file.sample(200) if sample is None else sample
        if any(map(tool.fits_record, sample)):
            return tool
    return None
