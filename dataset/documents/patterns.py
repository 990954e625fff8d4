"""What headings, list entries, captions and tables of contents look like, in any kind of document."""

import re

CJK = "\u2e80-\u9fff\uf900-\ufaff\uff00-\uffef"
BREAK_IN_CHINESE = re.compile(rf"(?<=[{CJK}])[ \t\r]*+\n\s*+(?=[{CJK}])")
BULLETS = "•◦▪▫■□●○◆◇‣⁃·∙►▶➢➤✓✔☐※\uf000-\uf0ff"  # The last are Word's, from the fonts Symbol and Wingdings.
LIST_MARKER = re.compile(
    rf"\s*(?:[{BULLETS}①-⑳]|[-*+–—]\s|\d{{1,3}}(?:[.)]\s|[、．）]|\.(?=[{CJK}]))|[a-z][.)]\s"
    r"|[(（](?:\d{1,3}|[a-z]|[ivx]{1,4}|[一二三四五六七八九十]{1,3})[)）])"
)
CONTENTS_TITLE = re.compile(r"(?i)\W*(?:(?:table of )?contents|on this page|in this article|目\s*[录錄])\W*")
CHAPTER = re.compile(r"(?i)(?:chapter|appendix|part)\s+\w{1,4}\b|第\s*\w{1,4}\s*(?:章|篇|部分)|附录\s*\w")
CHINESE_SECTION = re.compile(r"第\s*\w{1,4}\s*节|[一二三四五六七八九十]{1,3}、")
SENTENCE_ENDS = tuple(".!?:;。！？：；…")
_DOTS_AND_PAGE = re.compile(r"(?:[.·…．_] ?){4}[\s|]*(?:\d{1,4}(?:, ?\d{1,4}){0,20}|[ivxlc]{1,6})\s*$")
_CAPTION = re.compile(r"(?i)(?:table|figure|fig\.|[表图圖])\s*(?:[A-Z][.-]?)?\d")
_ADMONITION = re.compile(
    r"(?i)\W*(?:note|tip|hint|warning|caution|important|danger|notice|注意?|提示|警告|小心|重要|说明)\W*"
)


def could_be_heading(text: str) -> bool:
    """Whether a line that looks like a heading, such as one in bold, reads like one too. It may be a question."""
    is_prose = text.rstrip("?？").endswith((*SENTENCE_ENDS, ",", "，"))
    return 1 < len(text) <= 80 and not (is_prose or is_admonition(text) or is_caption(text))


def is_caption(line: str) -> bool:
    return bool(_CAPTION.match(line))


def is_contents_entry(line: str) -> bool:
    """Whether the line ends in dots and a page number, as in a table of contents or an index."""
    return bool(_DOTS_AND_PAGE.search(line[-200:]))


def is_admonition(title: str) -> bool:
    """Whether the title is a label such as "Note", which marks a paragraph and starts no section."""
    return bool(_ADMONITION.fullmatch(title))
