from small_pages import canonical, headlines, parse

SITE = "http://127.0.0.1:8000"


def guide(*steps, after=""):
    items = "".join(f'<li><div class="step_num">1</div><div class="step">{step}</div></li>' for step in steps)
    return f'<h1>How to Boil an Egg</h1><div class="section steps"><ol class="steps_list_2">{items}</ol></div>{after}'


def test_the_passage_is_the_steps_and_the_spans_are_their_whole_bold_leads():
    page = parse(
        guide(
            '<a href="/Boil"><b class="whb">Boil water</b></a> <b class="whb">in a pan.</b> Use <b>plenty</b>.'
            '<sup class="reference">[1]</sup><ul><li>Add salt.</li></ul><div class="al_method">Advertisement</div>',
            "Wait a little.",
            '<span><b class="whb"><kbd><b class="whb">卵</b></kbd></b></span><b>を入れる</b> 静かに😀',
        )
    )
    (thread,) = page.threads
    assert (page.kind, thread.question) == ("list", "How to Boil an Egg")
    assert thread.answers[0].text == "Boil water in a pan. Use plenty.\nAdd salt.\nWait a little.\n卵を入れる 静かに😀"
    assert headlines(thread) == ["Boil water in a pan.", "卵を入れる"]


def test_a_formula_is_spelled_out():
    math = "<math><semantics><mfrac><mn>1</mn><mn>2</mn></mfrac><annotation>\\frac12</annotation></semantics></math>"
    formula = f'<span class="mwe-math-element"><span style="display:none">{math}</span><img></span>'
    assert parse(guide(f"<b>Add</b> {formula} cup")).threads[0].answers[0].text == "Add 1/2 cup"


def test_a_formula_in_a_headline_keeps_its_grouping():
    math = "<math><b><mfrac><mi>I</mi><mrow><mi>P</mi><mo>+</mo><mi>T</mi></mrow></mfrac></b></math>"
    formula = f'<span class="mwe-math-element"><span style="display:none">{math}</span><img></span>'
    [span] = parse(guide(f"<b>Use {formula}</b> at once.")).threads[0].answers[0].spans
    assert span.text == "Use I/(P+T)"


def test_a_formula_in_a_block_of_its_own_is_kept():
    picture = '<img class="mwe-math-fallback-image-display" alt="a^2">'
    formula = f'<div class="mwe-math-element"><div style="display:none"><math></math></div>{picture}</div>'
    assert parse(guide(f"<b>Square it.</b>{formula}")).threads[0].answers[0].text == "Square it.\na^2"


def test_articles_and_categories_of_the_same_edition_are_followed():
    crumbs = '<ul id="breadcrumb"><a href="/Special:CategoryListing">All</a><a href="/Rubrik:Food">Food</a></ul>'
    others = ["/Peel-an-Egg", "/User:Ann", "/Author/Ann", "/index.php?title=Egg", "http://127.0.0.2/Huevo"]
    body = guide("<b>Boil.</b>", after=crumbs + "".join(f'<a href="{href}">x</a>' for href in others))
    page = parse(body, head=canonical("https://www.wikihow.com/Boil-an-Egg"), url=f"{SITE}/egg")
    assert page.links == (f"{SITE}/Special:CategoryListing", f"{SITE}/Rubrik:Food", f"{SITE}/Peel-an-Egg")
    assert (page.threads[0].subject, page.threads[0].key) == ("Food", "wikihow:/Boil-an-Egg")


def test_a_category_is_a_listing_with_further_pages():
    body = "".join(f'<a href="{href}">x</a>' for href in ("/Boil-an-Egg", "/Category:Eggs", "/Category:Food?pg=2"))
    page = parse(body, "Food - how to articles from wikiHow", url=f"{SITE}/Category:Food")
    assert (page.kind, page.more, len(page.links)) == ("listing", (f"{SITE}/Category:Food?pg=2",), 3)


def test_a_withheld_article_is_missing():
    page = parse('<h1>How to Boil an Egg</h1><div class="pagepolicy">Under review</div>', "Boil an Egg - wikiHow")
    assert (page.kind, page.reason, page.threads) == ("missing", "withheld", ())


def test_each_step_keeps_its_method_and_the_title_loses_the_sites_name():
    methods = "".join(
        f'<div class="section steps"><h3><span class="mw-headline"><div class="method_label">Method 1 of 2:</div>{name}'
        f'</span></h3><div class="step"><b>{first}</b></div><div class="step">No headline.</div>'
        '<div class="step"><b>Peel</b></div></div>'
        for name, first in (("On the stove", "Boil"), ("In the oven", "Bake"))
    )
    (thread,) = parse(f"<h1>卵をゆでる - wikiHow専門家からのアドバイス</h1>{methods}").threads
    assert (thread.question, headlines(thread)) == ("卵をゆでる", ["Boil", "Peel", "Bake", "Peel"])
    assert tuple(span.part for span in thread.answers[0].spans if span.part) == (
        "On the stove",
        "On the stove",
        "In the oven",
        "In the oven",
    )
    assert (
        tuple(span.part for span in parse(guide("<b>Boil</b>", "<b>Peel</b>")).threads[0].answers[0].spans if span.part)
        == ()
    )
