"""Walls, the pages that a site sends in place of content: captchas, logins, rate limits and "not found" notices."""

import re

from ..page import Page
from .document import Document


def _title(words: str) -> re.Pattern[str]:
    """A title that says only these words, and perhaps the site's name."""
    return re.compile(rf"(?:.{{1,40}}\s?[-|–•·_]\s?)?(?:{words})[.…!！?]*(?:\s*[-|–•·_].{{0,40}})?", re.IGNORECASE)


_CAPTCHA_TITLE = _title(
    "(?:百度)?安全验证|人机验证|访问验证|(?:请输入)?验证码|访问异常(?:页面)?|just a moment|attention required"
    "|(?:human|security|bot) (?:verification|check)|are you a (?:robot|human)|captcha|client challenge"
    "|making sure you.re not a bot|checking your browser|access denied|pardon our interruption"
    "|request (?:rejected|blocked)"
)
_LOGIN_TITLE = _title(
    "(?:please )?(?:log|sign) ?(?:in|on|up)(?: to .{1,30}| required| or sign up)?|register|registration"
    "|create (?:an |your )?account|(?:请先?|用户|会员|帐号|账号)?(?:登[录陆入錄]|注册|註冊)(?:/注册)?|ログイン"
)
_MISSING_TITLE = _title(
    "(?:error )?404(?: (?:page )?not found| error)?|(?:page )?not found|(?:404)?页面(?:不存在|未找到|找不到了?)"
)
TOO_FREQUENT = re.compile(
    "(?:访问|请求|操作|刷新|訪問|請求).{0,6}(?:频繁|頻繁|过快|太快|频率过高|次数过多)|too many requests|too frequent"
    "|rate.?limit(?:ed| exceeded| reached)|(?:are|you're) (?:going|doing (?:that|this)) too|unusual traffic",
    re.IGNORECASE,
)
_FOR_MEMBERS = re.compile(
    "(?:please|must|need to|have to) (?:be )?(?:register.{0,12})?(?:log|sign)(?:ged|ed)?.?in|login required"
    "|not (?:authori[sz]ed|have permission)|请先?登[录陆]|登[录陆]后.{0,6}(?:查看|访问|继续|浏览)|尚未登录|没有权限",
    re.IGNORECASE,
)
_CHALLENGE = (
    "#challenge-form, #challenge-running, #px-captcha, iframe[src*='captcha-delivery'], .Unhuman, #zh-zse-ck, "
    "#anubis_challenge"
)
_CAPTCHA_BOX = ".g-recaptcha, .h-captcha, .cf-turnstile, #seccodeImage"
_PASSWORD = "input[type=password]"
_HIDDEN = ":is([hidden], [style*='display: none'], [style*='display:none'])"  # As a form kept for password managers is.
_MOST_CHARACTERS = 1500
_MOST_BARE_CHARACTERS = 200
_MOST_BARE_LINKS = 5


def parse(document: Document) -> Page | None:
    """The page as a wall, if it is one. Called only if no thread was found, so a question about captchas is no wall."""
    if _MISSING_TITLE.fullmatch(document.title):
        return Page("missing", reason="deleted")
    reason = _wall(document)
    return Page("blocked", reason=reason) if reason else None


def _wall(document: Document) -> str | None:
    title = document.title
    has_password = len(document.all(_PASSWORD)) > len(document.all(f"{_HIDDEN} {_PASSWORD}"))
    if has_password and _LOGIN_TITLE.fullmatch(title):
        return "login"
    named = _CAPTCHA_TITLE.fullmatch(title) or document.first(_CHALLENGE)
    # Many a listing has a login box, and a contact form has a captcha, but within the site's usual frame.
    bare = len(document.all("a[href]")) <= _MOST_BARE_LINKS
    if not (named or bare or _LOGIN_TITLE.fullmatch(title) or TOO_FREQUENT.search(title)):
        return None
    text = document.text(document.tree.body)
    if len(text) > _MOST_CHARACTERS:
        return None
    short = len(text) <= _MOST_BARE_CHARACTERS
    if TOO_FREQUENT.search(f"{title} {text}") and (short or named or TOO_FREQUENT.search(title)):
        return "too_frequent"
    if _LOGIN_TITLE.fullmatch(title) or (short and (has_password or _FOR_MEMBERS.search(text))):
        return "login"
    return "captcha" if named or (short and document.first(_CAPTCHA_BOX)) else None
