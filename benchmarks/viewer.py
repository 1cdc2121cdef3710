"""One update of the running viewer in headless Chromium, compared with a frame at 60 Hz.

A slider's input event is dispatched in every animation frame. Both figures are processor time per
frame. That of the main thread covers the network's call, the changes to the page, style, layout and
paint. That of all of Chromium's processes adds rasterizing and compositing, here without a GPU.
"""

import shutil
import sys
from collections.abc import Iterator
from pathlib import Path
from tempfile import TemporaryDirectory

from playwright.sync_api import sync_playwright

import genomekit as gk
from benchmarks.harness import BenchmarkResult, compare_times
from tests.render.diagram.helpers import make_dense_genome
from tests.render.web.helpers import make_layered_model

FRAME_COUNT, FRAME_SECONDS = 60, 1 / 60
MOVE_SLIDER = """async (count) => {
    const slider = document.querySelector("#inputs [type=range]");
    for (let frame = 0; frame < count; frame++) {
        slider.value = Math.sin(frame / 5);
        slider.dispatchEvent(new Event("input"));
        await new Promise(requestAnimationFrame);
    }
}"""


def run_benchmarks() -> Iterator[BenchmarkResult]:
    if not (browser_path := shutil.which("chromium")):
        print("skipping the viewer: Chromium is not installed", file=sys.stderr)
        return
    models = {
        "1,000 connections": make_dense_genome(1000, 100),
        "784-128-10 heat maps": make_layered_model(784, 128, 10),
    }
    with sync_playwright() as playwright, TemporaryDirectory() as directory:
        browser = playwright.chromium.launch(executable_path=browser_path, args=["--disable-gpu"])
        page = browser.new_page()
        sessions = page.context.new_cdp_session(page), browser.new_browser_cdp_session()
        sessions[0].send("Performance.enable", {"timeDomain": "threadTicks"})
        for name, model in models.items():
            gk.draw(model, path := Path(directory, "viewer.html"))
            page.goto(path.as_uri())
            page.evaluate(MOVE_SLIDER, 10)
            start_times = read_processor_times(*sessions)
            page.evaluate(MOVE_SLIDER, FRAME_COUNT)
            for scope, end_time in read_processor_times(*sessions).items():
                seconds = (end_time - start_times[scope]) / FRAME_COUNT
                workload = f"Viewer update, {name}: {scope}"
                yield compare_times(workload, "a frame at 60 Hz", seconds, FRAME_SECONDS)


def read_processor_times(page_session, browser_session):
    metrics = page_session.send("Performance.getMetrics")["metrics"]
    processes = browser_session.send("SystemInfo.getProcessInfo")["processInfo"]
    return {
        "main thread": next(item["value"] for item in metrics if item["name"] == "TaskDuration"),
        "all processes, no GPU": sum(process["cpuTime"] for process in processes),
    }
