import json

import pytest
from small_pages import answers, headlines, parse

PROSE = "Leave it there overnight, and the rust will come away with a brush in the morning."


def script(data):
    return '<script type="application/ld+json">' + json.dumps(data).replace("</", "<\\/") + "</script>"


def qa_page(**question):
    return script({"@type": "QAPage", "mainEntity": {"@type": "Question", "name": "Rust &amp; me?", **question}})


@pytest.mark.parametrize(
    "text",
    [
        "Soak it.\nKeep pH < 3 & wait.",
        "Soak it.\nKeep pH &lt; 3 &amp; wait.",
        "<p>Soak\nit.</p><p>Keep pH &lt; 3 &amp; wait.</p>",
        "<b>Soak</b> it.\nKeep pH &lt; 3 &amp; wait.",
        "&lt;p&gt;Soak it.&lt;/p&gt;Keep pH &amp;lt; 3 &amp;amp; wait.",
    ],
)
def test_text_may_be_plain_html_or_escaped_html(text):
    page = parse(qa_page(acceptedAnswer={"text": text, "upvoteCount": 4}))
    assert (page.threads[0].question, answers(page)) == ("Rust & me?", [("Soak it.\nKeep pH < 3 & wait.", 4, True)])


def test_capitals_lists_and_string_counts_are_read_and_the_accepted_answer_comes_once():
    best = {"Text": "Vinegar", "UpvoteCount": "1,200"}
    page = parse(qa_page(AcceptedAnswer=[best], SuggestedAnswer=[best, {"Text": "Lemon"}, None, False]))
    assert answers(page) == [("Vinegar", 1200, True), ("Lemon", None, False)]


def test_a_graph_with_references_is_read_beside_a_damaged_script():
    graph = [
        {"@type": ["WebPage", "FAQPage"], "mainEntity": [{"@id": "#q"}]},
        {"@type": "Question", "@id": "#q", "name": "Is it safe?", "acceptedAnswer": {"@id": "#a"}},
        {"@type": "Answer", "@id": "#a", "text": "Yes."},
    ]
    page = parse('<script type="application/ld+json">{"oops</script>' + script({"@graph": graph}))
    assert (page.kind, answers(page)) == ("qa", [("Yes.", None, True)])


def test_microdata_properties_belong_to_their_nearest_scope():
    page = parse(
        '<div itemscope itemtype="https://schema.org/Question">'
        '<i itemprop="author" itemscope><b itemprop="name">Ann</b></i>'
        '<h3 itemprop="name"><button>Is it safe?</button></h3><i itemprop="upvoteCount">9</i>'
        '<div itemprop="suggestedAnswer" itemscope hidden><meta itemprop="upvoteCount" content="2">'
        '<div itemprop="text"><p>Yes.</p><p>Mostly.</p></div></div></div>'
    )
    assert (page.threads[0].question, answers(page)) == ("Is it safe?", [("Yes.\nMostly.", 2, False)])


def test_how_to_steps_give_headlines_however_they_are_written():
    steps = [
        {"@type": "HowToStep", "name": "Step 1: Soak", "text": "Use vinegar."},
        {"@type": "HowToStep", "name": "Step 2", "text": "Scrub it. Be firm."},
        {"@type": "HowToStep", "name": "Rinse it", "text": "Rinse it twice."},
        {
            "@type": "HowToSection",
            "name": "Care",
            "itemListElement": [{"name": "Dry", "itemListElement": {"text": "Air."}}],
        },
        {"@type": "HowToStep", "name": "Oil the bl...", "text": "Oil the blade. Lightly."},
        "Put it away.",
    ]
    page = parse(script({"@type": "HowTo", "name": "How to remove rust", "step": steps}))
    assert page.kind == "list"
    assert headlines(page.threads[0]) == ["Soak", "Scrub it.", "Rinse it", "Dry", "Oil the blade.", "Put it away."]
    assert "Rinse it twice.\nDry\nAir." in page.threads[0].answers[0].text


def test_shortened_steps_are_completed_from_the_page():
    steps = [{"name": name, "text": "Leave it…"} for name in ("Soak", "Scrub")]
    shown = f"<h1>How to remove rust</h1><h2>1. Soak</h2><p>{PROSE}</p><h2>2. Scrub</h2><p>{PROSE}</p>"
    (thread,) = parse(shown + script({"@type": "HowTo", "name": "How to remove rust", "step": steps})).threads
    assert (headlines(thread), thread.answers[0].text.count(PROSE)) == (["Soak", "Scrub"], 2)


def test_an_appended_faq_does_not_hide_an_articles_list():
    shown = f"<h1>How to remove rust</h1><h2>1. Soak</h2><p>{PROSE}</p><h2>2. Scrub</h2><p>{PROSE}</p>"
    faq = {"@type": "FAQPage", "mainEntity": {"@type": "Question", "name": "Safe?", "acceptedAnswer": {"text": "Yes."}}}
    page = parse(shown + script(faq))
    assert (page.kind, [thread.question for thread in page.threads]) == ("list", ["How to remove rust", "Safe?"])


@pytest.mark.parametrize(
    "wrapper",
    [
        "/*<![CDATA[*/{};/*]]>*/",
        "//<![CDATA[\n{}\n//]]>",
        "<!-- {} -->",
        "// by a plug-in\n{};",
        '{{"a": 1}}\n{}',
        "{},{{",
    ],
)
def test_json_ld_is_read_within_comments_and_beside_other_values(wrapper):
    data = json.dumps({"@type": "Question", "name": "Why?", "acceptedAnswer": {"text": "Rust."}})
    assert answers(parse(f'<script type="application/ld+json">{wrapper.format(data)}</script>')) == [
        ("Rust.", None, True)
    ]


def test_a_question_has_its_body_and_an_answer_its_author():
    answer = {"text": "Soak it.", "author": {"@type": "Person", "name": "bo", "url": "http://127.0.0.1/u/bo"}}
    (thread,) = parse(qa_page(text="<p>My pan rusted.</p>", suggestedAnswer=answer)).threads
    assert thread.description == "My pan rusted."
    assert (thread.answers[0].author, thread.answers[0].author_url) == ("bo", "http://127.0.0.1/u/bo")


def test_a_guides_sections_are_its_parts():
    steps = [{"@type": "HowToStep", "name": name, "text": PROSE} for name in ("Soak", "Scrub", "Oil")]
    parts = {"Clean": steps[:2], "Protect": steps[2:]}
    sections = [{"@type": "HowToSection", "name": name, "itemListElement": own} for name, own in parts.items()]
    (thread,) = parse(script({"@type": "HowTo", "name": "Remove rust", "step": sections})).threads
    assert tuple(span.part for span in thread.answers[0].spans if span.part) == ("Clean", "Clean", "Protect")
