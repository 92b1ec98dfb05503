"""Opens pages in headless Chromium. Screenshots are left in build/pages."""

import shutil

import pytest
from harness import BUILD
from playwright.sync_api import sync_playwright


@pytest.fixture(scope="module")
def browser():
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=shutil.which("chromium") or "chromium")


@pytest.fixture
def show(browser, request):
    """Opens a file. When the test ends, the page must have logged nothing and requested no other file."""
    page = browser.new_page(viewport={"width": 1280, "height": 900})
    messages, requests, opened = [], [], []
    page.on("console", lambda message: messages.append(message.text))
    page.on("pageerror", lambda error: messages.append(str(error)))
    page.on("request", lambda sent: requests.append(sent.url))

    def open_file(path):
        opened.append(path.as_uri())
        page.goto(path.as_uri())
        return page

    yield open_file
    page.evaluate("scrollTo({top: 0, behavior: 'instant'})")
    page.screenshot(path=BUILD / f"pages/{request.node.name}.png", full_page=True)
    page.close()
    assert messages == []
    assert requests == opened
