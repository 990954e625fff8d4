"""Small pages for the parsers' tests."""

from spanmill.crawl.parsing.parse import parse_page


def html(body, title="", head=""):
    return f"<!DOCTYPE html><html><head><title>{title}</title>{head}</head><body>{body}</body></html>"


def parse(body, title="", head="", url=None, **options):
    page = parse_page(html(body, title, head).encode(), url, **options)
    assert page.reason != "parser_error", page.detail
    return page


def canonical(url):
    return f'<link rel="canonical" href="{url}">'


def answers(page):
    (thread,) = page.threads
    return [(answer.text, answer.likes, answer.accepted) for answer in thread.answers]


def headlines(thread):
    """The spans' texts, cut from the passage by their offsets."""
    (passage,) = thread.answers
    return [passage.text[span.start : span.end] for span in passage.spans]


def zhidao_answer(number, text, likes=0, beside=""):
    return (
        f'<div id="answer-{number}" class="bd answer"><div id="answer-content-{number}" accuse="aContent">{text}</div>'
        f'{beside}<span id="evaluate-bad-{number}" data-evaluate="77"></span>'
        f'<span id="evaluate-{number}" data-evaluate="{likes}"></span></div>'
    )


def zhidao_question(*parts, question="怎么去除水垢"):
    return f'<h1><span class="ask-title">{question}</span></h1>{"".join(parts)}'
