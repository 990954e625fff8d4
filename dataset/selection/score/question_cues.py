"""What a question asks for, and what it is about. The patterns are about language, and name no subject."""

import re
from typing import NamedTuple

_COUNT = "two|three|four|five|six|seven|eight|nine|ten|twelve"
_NOT_PLURAL = "is|was|has|does|his|its|this|as|us|series|species|news|happens|makes|causes|means|comes|goes"
_PLURAL = rf"(?:(?!(?:{_NOT_PLURAL})\b)[a-z-]+[^siu'\W]s|people|men|women|children)\b(?!')"
_MODIFIER = rf"(?:(?!(?:{_NOT_PLURAL}|did|do|can|of|in|on|to|for|the|an?|had|will|[a-z]+ed)\b)[\w'-]+ )"
_OFFERED = "吃喝用买带穿送玩看听读做学放加种养涂抹擦配搭选考查办装挂练补治泡煮炖按"

# The first kind that fits is the question's, so a narrow pattern stands before the wide one that it corrects.
KINDS = {
    "name": (
        r"的(?:作者|[原真本]名|原唱|名字|扮演者|面积|高度|长度|地址|电话|生日|身高|年龄)[是为叫]?(?:谁|什么|多少)?\W*$",
        r"^wh(?:at|o)(?: is|'s| was) the (?:\w+ )?(?:name|title|alias|nickname|capital|author)\b",
    ),
    "several": (
        "哪些|那些(?![年事])|[哪那][几两三四五六七八九]|几[种大类]|多少种|[些点](?:什么|啥)|都[有是][谁什啥哪]"
        "|还有[谁什啥哪别其]|包[括含](?!.*吗)|分为|分别|列举|所有(?![权者人制])|全部的|大全|排[行名]榜|排名?前|排[行名]$"
        "|[名清]单|[种分]类|一览|盘点|[三四五六七八九十]大(?!学)|历[任届代]|由.{0,4}[组构]成"
        "|有(?:什么|啥|何)(?!意思|含义|关系|事)|(?:推荐|介绍|[来给求举])[我出]?(?:几|一?些)"
        "|多个|若干|越多越好",
        r"(?:^|[,.?!] |and )(?:(?:what|who|which) (?:\w+ )?(?:are|were)\b(?! (?:you|they|we)\b)"
        rf"|(?:\w+ )?(?:what|which) (?:(?:kind|sort|type) of )?{_MODIFIER}{{0,2}}{_PLURAL})"
        r"|\blist (?:of|the|all|some)\b|^(?:list|name) "
        rf"|\b(?:what|which|name) (?:\w+ )?(?:{_COUNT})\b(?!-)|\b(?:what|who|where) (?:else|all)\b"
        r"|\b(?:types|kinds|names|examples|parts|ways|steps|stages) (?:of|to|for|in)\b|\btop \d"
        r"|^(?:the )?\d\d? (?:\S+ ){0,3}\w+s\b|\b(?:about|me) some\b|\bpros and cons\b|\beach of\b",
    ),
    "double": (
        "(?:什么|啥|哪|谁|多少|几|怎么|如何)[^?,;]*[?,;].*(?:什么|啥|哪|谁|多少|几|怎么|如何)",
        r"^(?:wh(?:at|o|en|ere|y)|how)\b.*(?:\?| and) (?:wh(?:at|o|en|ere|y)|how)\b",
    ),
    "meaning": (
        "(?:什么|啥)意思|的(?:意思|含义|定义|拼音|读音)|怎么[读念写拼说叫]|[读念叫](?:什么|啥)|^什么[是叫]"
        "|指的?是?什么|[简全别]称",
        r"\bwhat (?:does|do|did) .* (?:mean|stand for)\b|\b(?:meaning|definition) of\b|^define\b|\bpronounce\b"
        r"|^what(?: is|'s) (?:an? )?(?!the )\S+(?: \S+)?$",
    ),
    "opinion": (
        r"(?:怎么|咋)样(?:[啊呀呢]?(?:\W|$)|.{0,4}吗)|(?:效果|质量|口碑|性能|评价)如何|好不好|靠谱|值不值"
        "|(?:如何|怎么|怎样)(?:评价|看待)",
        r"\b(?:do you (?:think|feel|like)|thoughts on|opinions? (?:on|of)|worth it)\b",
    ),
    "way": (
        "如(?<![论管例是]如)何|怎(?<![论管不了是]怎)[么样](?!回事|会|了|这么|那么|样?的)|咋[办样弄整做]|[做方办用玩吃]法"
        "|步骤|流程|攻略|教程|技巧|窍门|秘诀|措施|对策|配方",
        r"\bhow (?:to|do|can|could|should|would|might|does one)\b"
        r"|\b(?:best|good|right|proper|easiest|effective|any|an?) way\b"
        r"|\b(?:tips|guide|recipes?|techniques|methods|procedure|process|instructions|checklist)\b",
    ),
    "yes_no": (
        r"^(?!.*(?:什么|啥|哪|推荐|介绍|区别|有.*好))(?:.*(?:吗|是否|能否|可否|(.)[不没]\1)|.*[么不没]\W*$)",
        r"^(?:is|are|was|were|do|does|did|can|could|should|will|would|has|have|am)\b(?!.*\b(?:wh(?:at|ich|y)|how)\b)"
        r"(?! there (?:any|other)| (?:you|anyone|someone) (?:\w+ )?(?:recommend|suggest|list|name|compare|explain))",
    ),
    "aspects": (
        "区别|差[别异]|不同[点之]|异同|[优缺特要]点|优[势劣]|利弊|[好坏用]处|作用|功[效能]|用途|危害|影响|意义"
        "|特[征色性]|性质|习性|表现|症状|因素|条件|要求|要素|原则|事项|禁忌|后果|成分|材料|手续",
        r"\b(?:differences?|differ|compare|comparison|versus|vs|(?:dis)?advantages|benefits|drawbacks|effects|risks"
        r"|causes|reasons|factors|symptoms|signs|features|characteristics|functions|requirements|ingredients)\b",
    ),
    "cause": (
        "为(?:什么|啥|何)|原因|[怎咋]么?回事|怎么[会了]|是(?:如何|怎)",
        r"\bwhy\b|\bhow (?:come|does|did|is|are|was|were)\b|\bwhat (?:happens|makes)\b|\btell me\b",
    ),
    "either": ("还是", r"[:,] [^:,]+ or [^:,]+$"),
    "advice": (
        f"[{_OFFERED}]的?(?:什么|啥|哪[种类个款])(?!时)"
        "|(?:什么|啥|哪)(?!时候).*(?:好|合适|适合|有效|值得|可以|能|不错|便宜|划算)"
        "|(?:应该|可以|适合|能|(?<![主重])要).{0,4}(?:什么|啥)(?!时)|推荐|^求(?!助|解)|哪[里儿]有|有.*好.*吗|有没有.*好",
        r"\b(?:what|which|where)(?:'s)?(?: \S+){0,4} (?:should|can|could|need|best|good)\b|\bthere (?:any|other)\b"
        r"|\bwhat to \w+"
        r"|\b(?:recommend(?:ations?)?|suggest(?:ions?)?|alternatives?|substitutes?)\b",
    ),
    "amount": (
        "多[少久长大高远重深厚]|几|价[格钱位]|费用|报价",
        r"\bhow (?:many|much|long|old|far|often|big|tall|high|fast)\b",
    ),
    "single": (
        "[哪那]一?[个年位国部首天月所家座支条]|(?:什么|啥)时[候间]|何时|属于|第[一二三]|最[早大高长多小]|首[都位个次]"
        r"|(?:时间|日期|电话|地址|作者|公式|位置|[高长深宽]度|[是为])\W*$",
        r"\b(?:first|last|longest|shortest|largest|smallest|highest|lowest|most|least|final|second|more|fewer)\b"
        r"|\b(?:which|whose)\b|\bwhat (?:year|day|date|time)\b",
    ),
    "makers": (
        "主演|演员|成员|合[唱作]|嘉宾|过(?:什么|啥)|分布",
        r"^who (?:s[aiu]ngs?|wr[io]tes?|play(?:s|ed)|stars?|starred|voice[sd]|does the|hosts?|hosted|perform(?:s|ed)"
        r"|composed|produced|created|founded|invented|discovered|developed|designed|built|made|owns|fought)\b"
        r"|^where\b.*\b(?:film|filmed|shot|found|grown|made)\b",
    ),
    "fact": ("谁|哪|什么|啥|何", r"\b(?:who|whom|when|where|what)\b"),
    "members": (
        "(?:适合|类似|关于|有关|描写|形容|好[看听玩吃用]|常[见用]|[有着知]名|经典|可以|能|[含带治防]|开头).*的|好的",
        rf"^{_MODIFIER}{{0,3}}{_PLURAL} (?:of|in|for|on|that|with)\b|\bbest\b",
    ),
}
"""For each kind of question, a pattern for Chinese and one for English."""

_CHINESE_KINDS, _ENGLISH_KINDS = ([(kind, re.compile(pair[side])) for kind, pair in KINDS.items()] for side in (0, 1))
_CHINESE_FILLER = re.compile(
    "请问|为什么|什么|怎么样?|怎样|如何|哪[些个里种]|多少|可以|应该|需要|比较|一般|时候"
    "|[的了是有吗呢啊呀吧在和与啥谁哪好最能要我你]"
)
_CHINESE = re.compile("[\u3400-\u9fff]{2}")
_CHINESE_TERM = re.compile(r"(?=([\u3400-\u9fff]{2}|(?<![a-z0-9])[a-z0-9]{2,}))")
_ENGLISH_TERM = re.compile(r"[^\W_]{3,}")
_ENGLISH_FILLER = frozenset(
    """about all and any are been best between but can could did does for from get good had has have her his how into
    its many more most much name names not one other person should some tell than that the their them there they this
    use was way were what when where which who whom whose why will with would you your""".split()  # noqa: SIM905
)
_SENTENCE = re.compile(r"[^。.!?\n]+\??")
_STEM = 5  # Letters of an English word that must match, so that "brewing" finds "brewed".
_MOST_TERMS = 20
_MOST_CHARACTERS = 1000  # Of a title or a description, which bounds the time that a pattern takes.


class Question(NamedTuple):
    kind: str | None
    """One of `KINDS`, or None for a bare topic."""
    terms: list[str]
    """What an answer that is about it would mention."""


def read_question(title: str, description: str = "") -> Question:
    """Both texts are folded. Where the title asks nothing or names nothing, the description speaks for it."""
    title = title[:_MOST_CHARACTERS]
    kind, terms = _kind(title), _terms(title)
    if description and (kind is None or len(terms) < 2):
        sentences = [sentence.strip() for sentence in _SENTENCE.findall(description[:_MOST_CHARACTERS])]
        # An English statement is full of "which" and "when", so only its questions count.
        asking = [sentence for sentence in sentences if sentence.endswith("?") or _CHINESE.search(sentence)]
        kinds = {kind, *map(_kind, asking)}
        kind = next((name for name in KINDS if name in kinds), None)
        if len(terms) < 2:
            terms = _terms(" ".join([title, *(asking or sentences)]))
    return Question(kind, terms)


def _kind(question: str) -> str | None:
    for kind, pattern in _CHINESE_KINDS if _CHINESE.search(question) else _ENGLISH_KINDS:
        if pattern.search(question):
            return kind
    return None


def _terms(question: str) -> list[str]:
    """Pairs of characters for Chinese, which needs no dictionary, and stems for English."""
    if _CHINESE.search(question):
        terms = _CHINESE_TERM.findall(_CHINESE_FILLER.sub(" ", question))
    else:
        words = (word for word in _ENGLISH_TERM.findall(question) if word not in _ENGLISH_FILLER)
        terms = [word.removesuffix("s")[:_STEM] for word in words]
    return list(dict.fromkeys(terms))[:_MOST_TERMS]
