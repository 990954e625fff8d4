"""Where pages come from, how they are fetched, and how a user's own site is read."""

import codecs
import re
from collections.abc import Mapping
from functools import cached_property
from typing import Annotated, Any, Self
from urllib.parse import urlsplit

from pydantic import AfterValidator, Field, field_validator, model_validator

from .section import Section

_DEFAULT_PORTS = {"http": 80, "https": 443}


def host_of(url: str) -> str | None:
    """The `host` or `host:port` of an http or https URL; None for anything else."""
    try:
        parts = urlsplit(url)
        name, port = (parts.hostname or "").encode("idna").decode(), parts.port
    except ValueError:
        return None
    if not name or parts.scheme not in _DEFAULT_PORTS:
        return None
    name = f"[{name}]" if ":" in name else name
    return name if port in (None, _DEFAULT_PORTS[parts.scheme]) else f"{name}:{port}"


class Source(Section):
    """A site to take pages from."""

    urls: list[str] = []
    """Where a crawl starts: pages, sitemaps, or a robots.txt that names sitemaps. It stays on these hosts."""
    hosts: list[str] = []
    """Further hosts of this site, to which links and redirects may lead."""
    licence: str = ""
    """The licence of the content on these hosts, for the data card."""
    permission: str = ""
    """If the site allowed you to collect it, say who did and when. This lifts robots.txt and enters the data card."""
    caution: str = ""
    """Shown before these hosts are crawled, unless a permission is recorded."""
    delay: float = Field(default=0, ge=0)
    """Seconds between requests to this site, if it needs more than crawl.delay."""
    encoding: str = ""
    """The encoding of pages that are not UTF-8, such as "gb18030". Empty: as they declare, or else a guess."""
    search: str = ""
    """The site's search URL, with {} for the words. Empty: Zhidao's form, on the first URL's host."""
    quota: int = Field(default=0, ge=0)
    """The most questions to fetch for each subject; 0 for no limit."""
    subjects: dict[str, list[str]] = {}
    """Words to search for, by subject. A question takes the subject of the search that led to it."""

    @cached_property
    def all_hosts(self) -> list[str]:
        urls = [*self.urls, self.search, *(f"http://{host}" for host in self.hosts)]
        return sorted(set(filter(None, map(host_of, urls))))

    @field_validator("urls")
    @classmethod
    def _are_web_addresses(cls, urls: list[str]) -> list[str]:
        if wrong := [url for url in urls if not host_of(url)]:
            raise ValueError(f"{wrong[0]!r} is not a web address; start it with https:// or http://")
        return urls

    @field_validator("hosts")
    @classmethod
    def _are_hosts(cls, hosts: list[str]) -> list[str]:
        if wrong := [host for host in hosts if "/" in host or not host_of(f"http://{host}")]:
            raise ValueError(f"{wrong[0]!r} is not a host; write it like www.example.org, with no https:// or path")
        return hosts

    @field_validator("search")
    @classmethod
    def _has_a_place_for_words(cls, search: str) -> str:
        if search and not (host_of(search) and "{}" in search):
            raise ValueError("write it like https://example.org/search?q={}")
        return search

    @field_validator("encoding")
    @classmethod
    def _is_known(cls, encoding: str) -> str:
        try:
            return encoding and codecs.lookup(encoding).name
        except LookupError as error:
            raise ValueError("no encoding has that name; try gb18030, big5 or cp1252") from error

    @model_validator(mode="after")
    def _can_be_searched(self) -> Self:
        if self.subjects and not (self.urls or self.search):
            raise ValueError("subjects need a site to search; give the source `urls` or `search`")
        return self


def source_of(sources: Mapping[str, Source], url: str | None, site: str | None = None) -> str | None:
    """The name of the source whose licence and permission cover a record.

    The URL's host decides. Only a record with no URL goes by `site`, which must then be the source's name.
    """
    if host := host_of(url or ""):
        return next((name for name, source in sources.items() if host in source.all_hosts), None)
    return site if site in sources else None


class CrawlSettings(Section):
    """Fetching."""

    delay: float = Field(1.0, ge=0)
    """Seconds from one response to the next request to the same host. A longer Crawl-delay in robots.txt wins."""
    connections: int = Field(8, ge=1, le=64)
    """Requests in flight to a host that has no delay at all. Any other host gets one at a time."""
    contact: str = Field("", pattern="^[ -~]*$")
    """A URL or e-mail address at which site owners can reach you. It goes into the user agent."""
    timeout: float = Field(20, gt=0)
    """Seconds that a whole response may take."""
    retries: int = Field(3, ge=0)
    """Further tries of a URL after a server error or a broken connection. A time-out uses up two."""
    backoff: float = Field(1.0, gt=0)
    """Seconds of the shortest pause after trouble. Pauses grow while it lasts."""
    max_pages: int = Field(0, ge=0)
    """Stop after this many new pages; 0 for no limit. The next crawl goes on from there."""
    max_minutes: float = Field(0, ge=0)
    """Stop after this long; 0 for no limit."""
    max_depth: int = Field(-1, ge=-1)
    """Follow at most this many links from a start; -1 for no limit. Next pages and sitemap entries are not counted."""
    max_thread_pages: int = Field(100, ge=1)
    """Follow at most this many pages of one thread."""
    max_barren_pages: int = Field(100, ge=0)
    """Leave a section of a site, such as a calendar, once this many of its pages in a row gave nothing new; 0 for
    no limit."""
    seed: int = 0
    """Fixes the random order in which URLs are fetched."""


def _checked_selector(selector: str) -> str:
    from selectolax.lexbor import LexborHTMLParser, SelectolaxError

    try:
        if selector:
            LexborHTMLParser("").css(selector)
    except SelectolaxError as error:
        raise ValueError("not a CSS selector; write one such as 'div.answer > p', without XPath or ::text") from error
    return selector


def _checked_pattern(pattern: str) -> str:
    try:
        re.compile(pattern)
    except (re.error, OverflowError, RecursionError) as error:
        raise ValueError(f"not a regular expression ({error}); write one such as '/question/\\d+'") from error
    return pattern


def _bare_host(host: str) -> str:
    """`example.org`, however much of a URL was pasted."""
    return re.sub(r"^\w+://|(?::\d+)?(?:/.*)?$", "", host.strip().lower())


Selector = Annotated[str, AfterValidator(_checked_selector)]

SITE_EXAMPLE = """[sites.garden]
question = "h1.title"
answer = "div.reply .body"
likes = ".votes"
follow = ['/thread/\\d+']"""


class SiteSelectors(Section):
    """How to read a site that has no parser. Try it on a saved page: `build-dataset parse -w DIR PAGE`."""

    question: Selector = Field(min_length=1)
    """CSS selector of the question."""
    answer: Selector = Field(min_length=1)
    """CSS selector of each answer."""
    text: Selector = ""
    """The text within an answer, if the answer's element holds more than that."""
    likes: Selector = ""
    """The count of likes, in or beside an answer."""
    likes_attribute: str = ""
    """The attribute that holds the count, if the element's text does not."""
    likers: Selector = ""
    """Who liked an answer, where the site names them and gives no count: "Ann, Bo and 3 others" is 5."""
    author: Selector = ""
    """The name of an answer's author, in or beside the answer. Its link, if it has one, is kept too."""
    description: Selector = ""
    """The question's body."""
    first_is_question: bool = False
    """Whether the first match of `answer` on a thread's first page is the question's body, as in a forum."""
    licence: str = ""
    """The licence of the answers, such as `cc-by-sa-4.0`. Without it, the one that the page links to is taken."""
    accepted: Selector = ""
    """What marks an accepted answer: its own class, or a badge in or beside it."""
    spans: Selector = ""
    """The headlines within an answer, for a site of lists. All matches of `answer` then form one passage."""
    subject: Selector = ""
    """The page's category."""
    remove: Selector = ""
    """What to leave out of the text, such as signatures and adverts."""
    follow: list[Annotated[str, AfterValidator(_checked_pattern)]] = []
    """Regular expressions. A link is followed if one is found in its URL; with none, every link is."""
    next_page: Selector = ""
    """The link to the next page of the same thread or listing."""
    hosts: list[Annotated[str, AfterValidator(_bare_host)]] = []
    """Use these selectors only on these hosts. With none, they are tried on every page."""


_ZHIDAO_SUBJECTS = {
    "人物": "科学家 作家 皇帝 诗人 画家 发明家",
    "天文": "行星 恒星 星系 月球 黑洞 彗星",
    "动物": "哺乳动物 鸟类 昆虫 鱼类 恐龙 濒危动物",
    "植物": "花卉 树木 多肉植物 草本植物 盆栽 药用植物",
    "名胜": "景点 古迹 博物馆 世界遗产 寺庙 古镇",
    "地理": "河流 山脉 气候 岛屿 沙漠 地形",
    "历史": "朝代 战役 变法 古代文明 近代史 考古",
    "文学": "小说 古诗 名著 散文 成语 神话",
    "语言": "英语语法 汉字 方言 修辞 日语 翻译",
    "艺术": "绘画 书法 雕塑 戏曲 舞蹈 摄影",
    "音乐": "乐器 钢琴 民歌 交响乐 乐理 唱歌",
    "影视": "电影 电视剧 纪录片 动画 导演 演员",
    "体育": "足球 篮球 游泳 跑步 奥运会 羽毛球",
    "饮食": "家常菜 小吃 烘焙 茶叶 水果 调料",
    "健康": "睡眠 营养 减肥 健身 护眼 养生",
    "医学": "感冒 高血压 疫苗 中药 急救 体检",
    "心理": "情绪 压力 记忆力 性格 人际关系 拖延",
    "教育": "高考 考研 学习方法 大学专业 留学 幼儿教育",
    "数学": "几何 函数 概率 方程 微积分 数列",
    "物理": "力学 电磁 光学 热力学 声音 能量",
    "化学": "元素 化学反应 有机物 金属 酸碱 化学实验",
    "电脑": "操作系统 编程 办公软件 网络 硬盘 数据库",
    "数码": "手机 相机 耳机 平板电脑 电池 路由器",
    "汽车": "发动机 驾照 汽车保养 新能源汽车 轮胎 交通规则",
    "家居": "装修 家电 清洁 收纳 家具 除甲醛",
    "经济": "理财 保险 税收 股票 贷款 通货膨胀",
    "法律": "合同 劳动法 继承 知识产权 消费者权益 诉讼",
    "职场": "面试 简历 职业资格 创业 管理 沟通",
    "民俗": "传统节日 节气 少数民族 婚俗 礼仪 生肖",
}

# The sites behind WebQA were never named, so that recipe starts from the user's own URLs.
SOURCE_PRESETS: dict[str, dict[str, Any]] = {
    "clean": {
        "zhidao": {
            "urls": ["https://zhidao.baidu.com/"],
            "delay": 3,
            "encoding": "gb18030",
            "quota": 35_000,
            "subjects": {subject: words.split() for subject, words in _ZHIDAO_SUBJECTS.items()},
        }
    },
    "wikihow": {
        "wikihow": {
            "urls": ["https://www.wikihow.com/sitemap_index.xml", "https://www.wikihow.com/Special:CategoryListing"],
            "delay": 3,
            "licence": "Proprietary since March 2025; CC BY-NC-SA 3.0 before",
            "caution": "wikiHow's terms are reported to forbid collection for machine learning without written "
            "permission since March 2025.",
        }
    },
}
