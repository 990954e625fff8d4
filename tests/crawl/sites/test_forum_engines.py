import json

import pytest
from small_pages import parse

from spanmill.core.recipe.crawl import SiteSelectors

SITE = "http://127.0.0.1:8000"
URL = f"{SITE}/threads/rust.4107/"
TITLE = "How do I remove rust?"
POSTS = [
    ("ann", "My old pan has rusted all over since the winter."),
    ("bo", "Soak it in vinegar for an hour, then scrub."),
    ("cy", "Steel wool works too, but oil it afterwards."),
    ("di", "Bake it with a thin coat of flax oil."),
]
USER = '<a class="{}" href="/u/{{who}}">{{who}}</a>'.format

# Each engine's heading and post, with a quote, a signature and, where the engine shows them, three likes.
ENGINES = {
    "xenforo": (
        f'<h1 class="p-title-value"><span class="label">Solved</span>{TITLE}</h1>',
        '<article class="message js-post" id="js-post-{n}"><h4 class="message-name">' + USER("username") + "</h4>"
        '<article class="message-body"><blockquote class="bbCodeBlock--quote">QUOTE</blockquote>{text}</article>'
        '<aside class="message-signature">SIG</aside><a class="reactionsBar-link">Al and 2 others</a></article>',
    ),
    "xenforo 1": (
        f'<div class="titleBar"><h1>{TITLE}</h1></div>',
        '<li class="message"><div class="messageUserInfo">'
        + USER("username")
        + '</div><blockquote class="messageText">'
        '<div class="bbCodeQuote">QUOTE</div>{text}</blockquote><i class="LikeText">Al, Ed and Jo like this.</i></li>',
    ),
    "phpbb": (
        f'<h1>Kitchen Talk</h1><h2 class="topic-title">{TITLE}</h2>',
        '<div class="post" id="p{n}"><dl class="postprofile">' + USER("username") + '</dl><div class="postbody">'
        '<div class="content"><blockquote>QUOTE</blockquote>{text}</div>'
        '<div class="signature">SIG #7</div></div></div>',
    ),
    "vbulletin 5": (
        f"<h1>Announcement</h1><h1>{TITLE}</h1>",
        '<li class="b-post"><div class="author">' + USER("") + '</div><div class="js-post__content-text">'
        f'Re: {TITLE}<br><div class="bbcode_quote">QUOTE</div>{{text}}</div><i class="votecount">3</i></li>',
    ),
    "vbulletin 3": (
        "",
        "<table><tr><td>" + USER("bigusername") + '</td><td><div id="post_message_{n}"><div style="margin:5px">'
        '<div class="smallfont">Quote:</div><table><tr><td>QUOTE</td></tr></table></div>{text}</div>SIG</td></table>',
    ),
    "invision": (
        f'<h1 class="ipsType_pageTitle">{TITLE}</h1>',
        '<article id="elComment_{n}"><aside><h3 class="cAuthorPane_author">' + USER("") + "</h3></aside>"
        '<div data-role="commentContent"><blockquote class="ipsQuote">QUOTE</blockquote>{text}</div>'
        '<li class="ipsReact_overview">Al, Ed and 1 other</li></article>',
    ),
    "discuz": (
        f'<h1><span id="thread_subject">{TITLE}</span></h1>',
        '<div id="post_{n}"><table id="pid{n}"><tr><td class="authi">' + USER("xw1") + '</td><td id="postmessage_{n}">'
        '<i class="pstatus">Edited</i><div class="quote">QUOTE</div>{text}<font class="jammer">x9</font></td>'
        '<td class="sign">SIG<span id="review_support_{n}">3</span></td></tr></table></div>',
    ),
    "nodebb": (
        f'<h1 component="topic/title">{TITLE}</h1>',
        '<li component="post"><a data-username="{who}" href="/u/{who}">{who}</a><div component="post/content">'
        '<blockquote>QUOTE</blockquote>{text}</div><i component="post/vote-count" data-votes="3"></i></li>',
    ),
    "tieba": (
        f'<h3 class="core_title_txt">{TITLE}</h3>',
        '<div class="l_post"><li class="d_name">' + USER("") + '</li><div id="post_content_{n}">{text}</div>'
        '<span class="lzl_content_main">QUOTE</span></div>',
    ),
    "hupu": (
        f'<div class="bbs-hd-h1"><h1>{TITLE}</h1></div>',
        '<div class="floor"><div class="author">' + USER("u") + '<i class="ilike_icon_list"><i class="stime">3</i></i>'
        '</div><table class="case"><td><blockquote>QUOTE</blockquote>{text}<small>SIG</small></td></table></div>',
    ),
    "mybb": (
        "",
        '<div class="post"><div class="author_information"><span class="largetext">' + USER("") + "</span></div>"
        '<div class="post_body" id="pid_{n}"><blockquote>QUOTE</blockquote>{text}</div></div>',
    ),
    "smf": (
        "",
        '<div class="post_wrapper"><div class="poster"><h4>' + USER("") + '</h4></div><div class="inner" id="msg_{n}">'
        "<blockquote>QUOTE</blockquote>{text}</div></div>",
    ),
    "fluxbb": (
        "",
        '<div class="blockpost"><dl class="postleft"><dt>' + USER("") + '</dt></dl><div class="postmsg">'
        '<div class="quotebox">QUOTE</div>{text}</div><div class="postsignature postmsg">SIG</div></div>',
    ),
    "vanilla": (
        f'<div class="PageTitle"><h1>{TITLE}</h1></div>',
        '<li class="ItemComment">'
        + USER("Username")
        + '<div class="Message"><blockquote>QUOTE</blockquote>{text}</div>'
        '<a class="ReactButton-Like"><i class="Count">3</i></a></li>',
    ),
    "forum": (
        f"<h1>{TITLE}</h1>",
        '<div class="row"><div class="who">' + USER("") + "<p>VIP Member</p><p>Posts: 1{n}</p></div><div>"
        '<p>May 2{n}, 2024</p><div class="says"><blockquote>QUOTE</blockquote><p>{text}</p></div>'
        '<div class="signature">SIG</div><b class="likes">3</b></div></div>',
    ),
}
SHOW_NO_LIKES = {"phpbb", "vbulletin 3", "tieba", "mybb", "smf", "fluxbb"}


def posts(template, first=1):
    return "".join(template.format(n=n, who=who, text=text) for n, (who, text) in enumerate(POSTS, first))


def thread_page(engine, url=URL, after="", **options):
    heading, post = ENGINES[engine]
    return parse(heading + posts(post) + after, f"{TITLE} - Kitchen Talk", url=url, **options)


def written(thread):
    return [(answer.author, answer.text) for answer in thread.answers]


@pytest.mark.parametrize("engine", ENGINES)
def test_a_thread_has_its_question_answers_authors_and_likes_without_quotes_or_signatures(engine):
    page = thread_page(engine, articles=False)
    (thread,) = page.threads
    assert (page.kind, page.site, thread.site) == ("qa", *[engine.split()[0]] * 2)
    assert (thread.question, thread.description, written(thread)) == (TITLE, POSTS[0][1], POSTS[1:])
    assert (thread.answers[0].author_url, thread.answers[0].likes) == (
        f"{SITE}/u/bo",
        None if engine in SHOW_NO_LIKES else 3,
    )


@pytest.mark.parametrize(
    ("first", "later"),
    [
        ("/threads/rust.4107/", "/threads/rust.4107/page-2"),
        ("/viewtopic.php?t=4107", "/viewtopic.php?f=3&t=4107&start=15"),
        ("/showthread.php?4107-Rust", "/showthread.php?4107-Rust/page2"),
        ("/thread-4107-1-1.html", "/thread-4107-2-1.html"),
        ("/topic/4107-rust/", "/topic/4107-rust/page/12/"),
        ("/p/4107", "/p/4107?pn=2"),
        ("/24028466.html", "/24028466-2.html"),
    ],
)
def test_a_later_page_joins_its_thread_and_keeps_its_first_post(first, later):
    opening = thread_page("phpbb", SITE + first, f'<a href="{later}">下一页</a><a href="/memberlist.php?u=3">bo</a>')
    (thread,) = thread_page("phpbb", SITE + later).threads
    assert opening.more == opening.links == (SITE + later,)
    assert (thread.id, thread.description, written(thread)) == (opening.threads[0].id, None, POSTS)


def test_a_posts_number_tells_the_page_where_the_address_does_not():
    heading, post = ENGINES["xenforo"]
    numbered = post.replace("<h4", "<a>#{n}</a><h4")
    assert written(parse(heading + posts(numbered, first=21)).threads[0]) == POSTS
    assert written(parse(heading + posts(numbered), url=f"{URL}page-2").threads[0]) == POSTS[1:]


def test_a_link_to_the_next_topic_is_not_the_next_page():
    assert not thread_page("phpbb", after='<a rel="next" href="/threads/soap.4108/">Next</a>').more


def test_reddit_answers_are_its_top_comments():
    comment = (
        '<shreddit-comment depth="{}" score="{}"><div slot="commentMeta"><a href="/user/{}/">{}</a></div>'
        '<div slot="comment"><div id="t1-post-rtjson-content">{}</div></div>'
    ).format
    post = f'<shreddit-post><h1>{TITLE}</h1><div slot="text-body">Help</div></shreddit-post>'
    replies = comment(0, 12, "bo", "bo", "Vinegar") + comment(1, 5, "cy", "cy", "Agreed") + "</shreddit-comment>" * 2
    (thread,) = parse(post + replies, url=URL).threads
    assert (thread.description, written(thread), thread.answers[0].likes) == ("Help", [("bo", "Vinegar")], 12)
    assert parse(post).reason == "needs_script"


def test_a_discussion_forum_posting_is_a_thread():
    likes = {"interactionType": "https://schema.org/LikeAction", "userInteractionCount": 7}
    views = {"interactionType": "https://schema.org/ViewAction", "userInteractionCount": 900}
    comment = {
        "@type": "Comment",
        "text": "<blockquote>QUOTE</blockquote><p>Vinegar</p>",
        "author": {"name": "bo", "url": "/u/bo"},
        "interactionStatistic": [views, likes],
    }
    posting = {"@type": "DiscussionForumPosting", "headline": TITLE, "text": "Help", "comment": [comment]}
    (thread,) = parse(f'<script type="application/ld+json">{json.dumps(posting)}</script>', url=URL).threads
    assert (thread.question, thread.description, written(thread)) == (TITLE, "Help", [("bo", "Vinegar")])
    assert (thread.answers[0].likes, thread.answers[0].author_url) == (7, f"{SITE}/u/bo")


def test_an_unknown_engine_is_known_by_its_posts_alone():
    assert written(thread_page("forum", f"{SITE}/4107").threads[0]) == POSTS[1:]


def test_comments_on_an_article_are_no_thread():
    heading, post = ENGINES["forum"]
    story = "".join(f"<p>Iron {word} in damp air, and a pan left in the sink is no exception to that.</p>" for word in
                    ("rusts", "stains", "pits", "flakes"))  # fmt: skip
    assert not parse(heading + story + posts(post), TITLE, url=f"{SITE}/blog/rust").threads


@pytest.mark.parametrize("preview", ["", "<p class='preview'>{text}</p>"])
def test_a_board_of_topics_is_no_thread_and_no_list(preview):
    row = '<li class="row"><a class="topictitle" href="/t/{n}">About this: {text}</a>' + preview
    page = parse(posts(row + USER("") + "<i>May {n}, 2024</i></li>"), "Pans - Kitchen Forum", url=f"{SITE}/forum/3")
    assert (page.threads, f"{SITE}/t/2" in page.links) == ((), True)


def test_a_recipe_describes_a_forum_in_the_same_settings():
    site = SiteSelectors(
        question="h1", answer=".row", text=".says p", author=".who a", first_is_question=True, licence="cc-by-4.0"
    )
    (thread,) = thread_page("forum", sites={"mine": site}).threads
    assert (thread.site, thread.description, written(thread)) == ("mine", POSTS[0][1], POSTS[1:])
    assert thread.answers[0].licence == "cc-by-4.0"
