"""Pages that any site may send in place of content: captchas, browser checks and error notices."""

import re

from ...page import Page
from ..document import Document


def _title(words: str) -> re.Pattern[str]:
    """A title that says only these words, and perhaps the site's name."""
    return re.compile(rf"(?:.{{1,40}}\s[-|–]\s)?(?:{words})[.…!！?]*(?:\s*[-|–_].{{0,40}})?", re.IGNORECASE)


_CAPTCHA_TITLE = _title(
    "(?:百度)?安全验证|人机验证|访问验证|(?:请输入)?验证码|访问异常(?:页面)?|just a moment|attention required"
    "|(?:human|security|bot) (?:verification|check)|are you a (?:robot|human)|captcha|client challenge"
    "|checking your browser|access denied|too many requests"
)
_MISSING_TITLE = _title(
    "(?:error )?404(?: (?:page )?not found| error)?|(?:page )?not found|(?:404)?页面(?:不存在|未找到|找不到了?)"
)
_CHALLENGE = "#challenge-form, #challenge-running, #px-captcha, iframe[src*='captcha-delivery'], .Unhuman, #zh-zse-ck"
_CAPTCHA_BOX = ".g-recaptcha, .h-captcha, .cf-turnstile, #seccodeImage"
_MOST_CHARACTERS = 1500
_MOST_BARE_CHARACTERS = 200


def parse(document: Document) -> Page | None:
    """Tried only where no thread was found, so that a question about captchas stays a question."""
    if _MISSING_TITLE.fullmatch(document.title):
        return Page("missing", reason="deleted")
    return Page("blocked", reason="captcha") if _is_captcha(document) else None


def _is_captcha(document: Document) -> bool:
    if _CAPTCHA_TITLE.fullmatch(document.title) or document.first(_CHALLENGE):
        return len(document.text(document.tree.body)) <= _MOST_CHARACTERS
    # A contact form has a captcha too, but within the site's usual frame.
    return bool(document.first(_CAPTCHA_BOX)) and len(document.text(document.tree.body)) <= _MOST_BARE_CHARACTERS
