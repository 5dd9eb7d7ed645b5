"""The search page, in headless Chromium."""

import shutil

import pytest
from playwright.sync_api import expect, sync_playwright
from server.running import ACME, serving

expect.set_options(timeout=60_000)


@pytest.fixture(scope="module")
def browser():
    program = shutil.which("chromium") or shutil.which("chromium-browser") or shutil.which("google-chrome")
    assert program, "Install Chromium."
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=program, args=["--disable-quic"])


@pytest.fixture
def page(browser, help_server):
    page = browser.new_page()
    problems = []
    page.on("pageerror", problems.append)
    page.on(
        "request", lambda request: request.url.startswith("http://127.0.0.1:") or problems.append(request)
    )
    page.goto(help_server.url)
    expect(page.get_by_role("status")).to_contain_text("Type to search")
    yield page
    page.close()
    assert not problems


def hits(page):
    return page.locator("#results > li")


def test_typing_shows_marked_hits_with_their_place_and_why(page):
    page.keyboard.type("squealing discs alcohol")
    hit = hits(page).filter(has_text="Workshop > Squealing brakes")
    expect(hit.locator("mark")).to_have_text(["Squealing", "discs", "alcohol"])
    expect(hit).to_contain_text("workshop.md, line 1")
    hit.get_by_text("Why it matched").press("Enter")
    expect(hit.get_by_role("rowheader", name="alcohol")).to_be_visible()
    assert hit.locator(".bar").first.bounding_box()["width"] > 1


def test_filters_and_pages_work_by_keyboard(page):
    page.keyboard.type("battery\n")
    expect(page.get_by_role("status")).to_have_text("Hits 1 to 10")
    first_titles = set(hits(page).locator(".place").all_inner_texts())
    page.get_by_role("button", name="Next").press("Enter")
    expect(page.get_by_role("status")).to_have_text("Hits 11 to 20")
    assert first_titles.isdisjoint(hits(page).locator(".place").all_inner_texts())
    page.get_by_role("checkbox", name="battery").press("Space")
    expect(page.get_by_role("status")).to_have_text("Hits 1 to 5")
    expect(page.get_by_role("button", name="Next")).to_be_hidden()


def test_stored_markup_shows_as_text_everywhere(page):
    page.keyboard.type("zebra crossing")
    hit = hits(page).filter(has_text="🦓 crossing <img").first
    expect(hit).to_contain_text("<script>window.hacked=1</script> &amp;", ignore_case=True)
    expect(hit.locator("mark")).to_have_text(["zebra", "crossing"], ignore_case=True)
    expect(hit).to_contain_text("<u>Title</u>")
    expect(hit).to_contain_text("<i>a</i>.md")
    expect(page.get_by_role("checkbox", name="<b>odd</b>")).to_be_visible()
    assert page.locator("body :is(img, script, b, i, u, s)").count() == 0
    page.get_by_role("button", name="Duplicates").click()
    expect(hits(page).filter(has_text="<SCRIPT>")).to_contain_text("2 records")
    assert page.locator("body :is(img, script, b, i, u, s)").count() == 0
    assert page.evaluate("window.hacked") is None


def test_it_says_when_it_is_loading_has_failed_or_has_found_nothing(page):
    held = []
    page.route("**/search", lambda route: held.append(route))
    with page.expect_request("**/search"):
        page.get_by_role("searchbox").fill("ᚠᚢᚦ")
    expect(page.get_by_role("status")).to_have_text("Searching…")
    held[0].abort()
    expect(page.get_by_role("alert")).to_contain_text("The server can't be reached.")
    page.unroute("**/search")
    page.get_by_role("button", name="Try again").click()
    expect(page.get_by_role("status")).to_contain_text("Nothing found")


def test_filters_that_fail_to_load_leave_the_search_working(page):
    page.route("**/facets", lambda route: route.abort())
    page.reload()
    again = page.get_by_role("button", name="Load the filters again")
    expect(again).to_be_visible()
    expect(page.get_by_role("status")).to_contain_text("Type to search")
    page.unroute("**/facets")
    again.click()
    page.get_by_role("checkbox", name="battery").check()
    expect(page.locator("#filters > summary")).to_have_text("Filters (1)")


def test_it_fits_a_phone(page):
    page.set_viewport_size({"width": 320, "height": 640})
    page.keyboard.type("zebra")
    hits(page).first.get_by_text("Why it matched").click()
    expect(page.locator(".chart")).to_be_visible()
    assert page.evaluate("document.documentElement.scrollWidth") <= 320


def test_it_asks_for_a_key(page, shop, keys_file):
    with serving(shop, "--keys", keys_file) as server:
        page.goto(server.url)
        key = page.get_by_label("This server needs a key")
        key.fill("wrong")
        key.press("Enter")
        expect(page.get_by_role("alert")).to_contain_text("isn't valid")
        key.fill(ACME)
        key.press("Enter")
        expect(page.get_by_role("status")).to_have_text("Type to search 4 records.")
