"""Pages in a real browser. Any error, dialog or further request fails the test."""

import shutil
from itertools import count

import pytest
from playwright.sync_api import sync_playwright

import genomekit as gk

BROWSER_PATH = next(
    filter(None, map(shutil.which, ["chromium", "chromium-browser", "google-chrome"])), None
)
DESKTOP = {"viewport": {"width": 1280, "height": 720}}
PHONE = {"viewport": {"width": 390, "height": 760}, "has_touch": True, "is_mobile": True}


@pytest.fixture(scope="package")
def pages():
    """A desktop and a phone tab, which all tests share because a new one costs a process."""
    if not BROWSER_PATH:
        pytest.skip("Chromium is not installed")
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=BROWSER_PATH, args=["--disable-gpu"])
        permissions = ["clipboard-read", "clipboard-write"]
        yield [
            browser.new_page(offline=True, permissions=permissions, **device)
            for device in (DESKTOP, PHONE)
        ]


@pytest.fixture
def open_page(pages, tmp_path):
    """A function that opens the file that `write_page(path)` writes."""
    unexpected_events, paths, numbers = [], [], count()

    def record_event(event):
        unexpected_events.append(event)

    def check_request(request):
        if request.url not in [path.as_uri() for path in paths]:
            unexpected_events.append(request)

    listeners = dict.fromkeys(("pageerror", "dialog", "console"), record_event)
    listeners = [(page, *item) for page in pages for item in listeners.items()]
    listeners += [(page, "request", check_request) for page in pages]

    def open_file(write_page, is_phone=False):
        paths.append(tmp_path / f"page{next(numbers)}.html")
        write_page(paths[-1])
        pages[is_phone].goto(paths[-1].as_uri())
        return pages[is_phone]

    for page, event, listener in listeners:
        page.on(event, listener)
    yield open_file
    for page, event, listener in listeners:
        page.remove_listener(event, listener)
    assert unexpected_events == []


@pytest.fixture
def open_viewer(open_page):
    def open_diagram(model, is_phone=False, **options):
        return open_page(lambda path: gk.draw(model, path, **options), is_phone)

    return open_diagram
