"""Real Chromium, and pages that fail a test when they log an error or break their own policy."""

from contextlib import contextmanager

from playwright.sync_api import expect, sync_playwright

from tests.support.programs import require

PHONE = {"width": 375, "height": 740}

expect.set_options(timeout=60_000)


@contextmanager
def chromium():
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=require("chromium"))


@contextmanager
def watched_page(browser, **options):
    problems = []

    def note(message):
        # Chromium logs each 4xx and each cut connection, which tests cause on purpose.
        if message.type == "error" and not message.text.startswith("Failed to load resource"):
            problems.append(message.text)

    with browser.new_context(**options) as context:
        context.set_default_timeout(60_000)
        context.on("console", note)
        context.on("weberror", lambda error: problems.append(error.error))
        yield context.new_page()
    assert not problems


def fits_its_window(page):
    return page.evaluate("document.documentElement.scrollWidth <= window.innerWidth")
