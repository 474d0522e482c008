"""What an analyst does in the console, wherever its results come from."""

import re

from playwright.sync_api import expect

expect.set_options(timeout=30_000)


def open_tab(page, name):
    page.locator("nav").get_by_role("link", name=name, exact=True).click()
    page.wait_for_selector(f"nav [aria-current]:text-is('{name}')")
    page.wait_for_selector("main:not([aria-busy])")


def card(page, title):
    return page.get_by_role("region", name=title, exact=True)


def show_stories(page):
    page.get_by_role("link", name="Stories", exact=True).click()
    expect(page.locator(".opens")).to_have_count(0)


def open_topic(page, word):
    open_tab(page, "Topics")
    show_stories(page)
    page.locator("main a.topic", has_text=word).first.click()
    expect(card(page, "Words")).to_contain_text(word)


def walk_views(page):
    open_tab(page, "Brief")
    expect(card(page, "Main stories").locator("blockquote, p").first).to_be_visible()
    open_tab(page, "Compare")
    expect(page.locator("h1")).to_have_text("Compare")
    open_tab(page, "What changed")
    for kind in ("Born", "Merged", "Split", "Ended"):
        page.get_by_role("link", name=kind, exact=True).click()
        expect(page.locator(f"article.change > .badge:not([data-kind={kind.lower()}])")).to_have_count(0)
        expect(page.locator("article.change blockquote").first).to_be_visible()
    open_tab(page, "Flow")
    show_stories(page)
    assert page.locator("g.lane").count() >= 8
    open_topic(page, "StormWatch")
    expect(card(page, "Over time").locator("svg .bars .point").first).to_be_attached()
    expect(card(page, "Its arc")).to_contain_text("merged")
    expect(card(page, "Class mix")).to_contain_text("weather")
    address = page.url
    page.reload()
    expect(page.locator("h1")).to_contain_text("StormWatch")
    assert page.url == address
    open_tab(page, "Trends")
    expect(card(page, "Forecast").locator("svg .js-line").first).to_be_attached()
    expect(card(page, "How good the forecasts have been")).to_contain_text("blend")
    open_tab(page, "Relations")
    expect(card(page, "Keyword graph").locator("text.keyword").first).to_be_visible()
    open_tab(page, "Classes")
    expect(card(page, "Confusion")).to_contain_text("weather")
    expect(card(page, "Hybrid hashtags")).to_contain_text("the seed storm")
    open_tab(page, "Health")
    expect(card(page, "Rejected records")).to_contain_text("not JSON")
    open_tab(page, "Topics")
    page.get_by_role("searchbox").fill("#railstrike")
    expect(page.locator(".tally")).to_contain_text("match")
    expect(page.locator("main tbody tr").first).to_contain_text("RailStrike")
    page.get_by_role("searchbox").fill("#railstrik")
    expect(page.get_by_text("Nothing matches")).to_be_visible()
    page.get_by_role("link", name="clear the filters").click()
    show_stories(page)
    expect(page.locator("main tbody tr").nth(5)).to_be_visible()


def undo(page):
    page.locator("#toast").get_by_role("button", name="Undo").click()
    expect(page.locator("#toast")).to_contain_text("Undone")


def walk_steering(page):
    open_topic(page, "RailStrike")
    page.get_by_role("button", name="Rename").click()
    page.get_by_label("Name", exact=True).fill("<b>The strike</b>")
    page.keyboard.press("Enter")
    expect(page.locator("h1")).to_have_text("<b>The strike</b>")
    undo(page)
    expect(page.locator("h1")).to_contain_text("RailStrike")

    mute = page.get_by_role("button", name="Mute railway", exact=True)
    mute.click()
    expect(mute).to_have_count(0)
    undo(page)
    expect(mute).to_have_count(1)

    post = page.locator("article.post").first
    post.get_by_role("button", name=re.compile("Correct|Set class")).click()
    page.locator("dialog").get_by_label("Class").fill("SPORT")
    page.locator("dialog").get_by_role("button", name="Correct").click()
    expect(post.locator(".chip")).to_have_text("sportcorrected")
    undo(page)
    expect(post).not_to_contain_text("corrected")

    open_tab(page, "Classes")
    for verb, verdict in (("Reject", "Rejected #stormwatch"), ("Accept", "Accepted #stormwatch for weather")):
        page.get_by_role("button", name=f"{verb} #stormwatch").click()
        expect(page.locator("#toast")).to_contain_text(verdict)
        undo(page)

    open_tab(page, "Steering")
    editor, save = page.get_by_role("textbox", name="Ontology"), page.get_by_role("button", name="Save")
    editor.fill("sport: [goal")
    save.click()
    expect(card(page, "Ontology").get_by_role("alert")).to_contain_text("not valid YAML")
    editor.fill("sport: [goal, #CupFinal]")
    save.click()
    expect(card(page, "History")).to_contain_text("added goal, #CupFinal to sport; removed")
    card(page, "History").get_by_role("button", name="Undo").click()
    expect(editor).to_have_value(re.compile("weather"))
    expect(card(page, "History").get_by_text("undone")).to_have_count(6)
