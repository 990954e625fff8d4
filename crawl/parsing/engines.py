"""The common forum engines, in the settings that a recipe uses for its own sites.

`question` may match nothing, as themes often change the heading; the page's title then gives it.
"""

from ...core.recipe.crawl import SiteSelectors


def _forum(**settings: str) -> SiteSelectors:
    return SiteSelectors.model_construct(None, first_is_question="description" not in settings, **settings)


_VBULLETIN_JUNK = ".bbcode_container:has(.bbcode_quote), .bbcode_quote, .quote_container, .b-bbcode-user--quote"

ENGINES: list[tuple[str, SiteSelectors]] = [
    ("xenforo", _forum(
        question="h1.p-title-value, h1.MessageCard__thread-title",
        answer=".js-post:has(.message-body)",
        text=".message-body",
        author=".message-name, .MessageCard__user-info__name, .username",
        likes=".contentVote-score",
        likers=".reactionsBar-link, .reactionsBar-reactors",
        accepted=".message--solution, .solutionIcon.is-solution",
        remove=".bbCodeBlock--quote, .bbCodeBlock--unfurl, .bbCodeBlock-title, .bbCodeSpoiler-button, .label, "
        ".message-signature, .message-lastEdit, .u-srOnly, [class*=samItem]",
        next_page="a.pageNav-jump--next",
    )),
    ("xenforo", _forum(
        question=".titleBar h1",
        answer="li.message:has(.messageText)",
        text=".messageText",
        author=".messageUserInfo .username",
        likers=".LikeText",
        remove=".bbCodeQuote, .bbCodeBlock .type, .prefix",
    )),
    ("phpbb", _forum(
        question="h2.topic-title, #page-body > h2",
        answer="div.post:has(.postbody .content):is([id^=p], :has([id^=post_content]))",
        text=".postbody .content",
        author=".postprofile :is(.username, .username-coloured), p.author strong",
        remove="blockquote, .codebox > p, .codebox > dt, .inline-attachment, .signature",
        next_page=".pagination .next a, .display-options a.right-box",
    )),
    ("vbulletin", _forum(
        question=".conversation-title-wrapper h1, .conversation-title-wrapper .main-title",
        answer="li.b-post:has(.js-post__content-text)",
        text=".js-post__content-text",
        author=".author",
        likes=".votecount",
        accepted=".b-post--answer",
        remove=_VBULLETIN_JUNK,
        next_page="a.js-pagenav-next-button",
    )),
    ("vbulletin", _forum(
        question="h1 .threadtitle, h1.threadtitle",
        answer="div[id^=post_message_]:not([id=post_message_])",
        author="a.username, a.bigusername, span.username",
        remove=f"{_VBULLETIN_JUNK}, div[style*=margin]:has(> .smallfont):has(> table), .quote, .panel.alt2",
    )),
    ("invision", _forum(
        question="h1.ipsType_pageTitle, .ipsPageHeader h1",
        answer="article[id^=elComment_]:has([data-role=commentContent])",
        text="[data-role=commentContent]",
        author="aside .cAuthorPane_author, .ipsEntry__username .ipsUsername, .ipsEntry__username",
        likes=".ipsReact_reactCount, [data-role=reactCountText]",
        likers=".ipsReact_overview",
        accepted=".ipsComment_solved, .ipsEntry--solved",
        remove="blockquote.ipsQuote, .ipsBadge, .ipsSpoiler_header, [data-excludequote], .ipsEdited",
    )),
    ("discuz", _forum(
        question="#thread_subject, #threadtitle h1",
        answer="div[id^=post_]:has(> table[id^=pid])",
        text="[id^=postmessage_]",
        author=".authi a.xw1, .postauthor .postinfo a, .authi a[href*=uid]",
        likes="[id^=review_support_]",
        remove=".quote, .pstatus, .jammer, .tip, .attach_nopermission, .locked, ignore_js_op, .a_pr",
        subject="#pt .z a:nth-last-of-type(2)",
        next_page=".pg a.nxt, .pages a.next",
    )),
    ("nodebb", _forum(
        question="[component='topic/title']",
        answer="[component=post]:has([component='post/content']):not([component=post] *)",
        text="[component='post/content']",
        author="a[data-username]",
        likes="[component='post/vote-count']",
        likes_attribute="data-votes",
        remove="blockquote, p:has(> .plugin-mentions-a):has(+ blockquote)",
    )),
    ("reddit", _forum(
        question="shreddit-post h1",
        description="shreddit-post [slot=text-body]",
        answer="shreddit-comment[depth='0']",
        text="[slot=comment] [id$='-post-rtjson-content']:not([depth='1'] *)",
        author="[slot=commentMeta] a[href*='/user/']:not([depth='1'] *)",
        likes="shreddit-comment[depth='0']",
        likes_attribute="score",
        remove="blockquote, button",
    )),
    ("reddit", _forum(
        question="#siteTable a.title",
        description="#siteTable .usertext-body",
        answer=".commentarea > .sitetable > .comment > .entry",
        text=".usertext-body",
        author="a.author",
        likes=".score.unvoted",
        remove="blockquote",
    )),
    ("tieba", _forum(
        question=".core_title_txt",
        answer=".l_post:has([id^=post_content_]):not(:has(.ad_bottom_view, .label_text))",
        text="[id^=post_content_]",
        author=".d_name a",
        subject=".card_title_fname",
    )),
    ("hupu", _forum(
        question=".bbs-hd-h1 h1",
        answer=".floor:has(table.case):not(#readfloor *)",
        text="table.case td",
        author=".author a.u",
        likes=".ilike_icon_list .stime",
        remove="blockquote, small, .subhead",
        next_page="a.nextPage",
    )),
    ("hupu", _forum(
        question="h1[class*=index_name]",
        description="[class*=main-post-info] .thread-content-detail",
        answer=".post-reply-list-container:has(.thread-content-detail)",
        text=".thread-content-detail:not([class*=quote-thread] *)",
        author="a.post-reply-list-user-info-top-name",
    )),
    ("mybb", _forum(
        question=".navigation .active",
        answer="div.post:has(.post_body[id^=pid_])",
        text=".post_body",
        author=".author_information .largetext",
        remove="blockquote, .codeblock .title",
        next_page="a.pagination_next",
    )),
    ("smf", _forum(
        question="#top_subject",
        answer=".post_wrapper:has(.inner[id^=msg_])",
        text=".inner[id^=msg_]",
        author=".poster h4 a[href*=profile], .poster h4",
        remove="blockquote, .quoteheader, .codeheader",
    )),
    ("fluxbb", _forum(
        question=".crumbs li:last-child strong",
        answer=".blockpost:has(.postmsg)",
        text=".postmsg",
        author=".postleft dt",
        remove=".quotebox, .postedit, .postsignature",
    )),
    ("vanilla", _forum(
        question=".PageTitle h1",
        answer=":is(.ItemDiscussion, .ItemComment):has(.Message)",
        text=".Message",
        author="a.Username",
        likes=".ReactButton-Like .Count",
        accepted=".QnA-Item-Accepted",
        remove="blockquote, .Quote, .js-embed",
        next_page=".Pager a.Next",
    )),
]  # fmt: skip
