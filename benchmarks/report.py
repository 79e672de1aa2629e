"""The report's cost and size, and how soon its page answers a tick, on the zoo and on the Hub."""

import shutil
import statistics
import tempfile
from pathlib import Path

from playwright.sync_api import Browser, CDPSession, sync_playwright

from benchmarks.processes import ONNXCOV, measure

BACKENDS = ("tensorrt", "nuphar", "webgpu", "nnapi", "coreml")

# From the click to the end of layout, for every box in turn: first off from the plan, then on from nothing.
TICKS = """() => {
    const timed = (box) => {
        const start = performance.now();
        box.click();
        document.body.offsetHeight;
        return performance.now() - start;
    };
    const boxes = [...document.querySelectorAll("#units input:enabled")];
    const some = (all) => all.filter((_, place) => place % Math.ceil(all.length / 40) === 0);
    const off = some(boxes.filter((box) => box.checked)).map(timed);
    document.getElementById("clear").click();
    return [...off, ...some(boxes).map(timed)];
}"""


def cpu_seconds(tools: CDPSession) -> float:
    """Of the page's thread, which other work on the machine does not add to."""
    metrics = tools.send("Performance.getMetrics")["metrics"]
    return float(next(metric["value"] for metric in metrics if metric["name"] == "ThreadTime"))


def run(browser: Browser, census: str, folder: Path) -> None:
    plan = measure([*ONNXCOV, "plan", "--census", census, "--frontier"])
    backends = [f"--backend={name}" for name in BACKENDS]
    report = measure([*ONNXCOV, "report", "--census", census, "--from-scratch", *backends, "-o", folder])
    page = browser.new_page(viewport={"width": 1280, "height": 900})
    page.goto((folder / "index.html").as_uri())
    loaded = page.evaluate("performance.getEntriesByType('navigation')[0].domContentLoadedEventEnd")
    sizes = "d => [d.models.name.length, d.modelSets.length, d.starts[0].units.length]"
    models, sets, units = page.evaluate(f"({sizes})(JSON.parse(document.getElementById('data').text))")
    tools = page.context.new_cdp_session(page)
    tools.send("Performance.enable", {"timeDomain": "threadTicks"})
    before = cpu_seconds(tools)
    ticks = page.evaluate(TICKS)
    cpu = 1000 * (cpu_seconds(tools) - before) / len(ticks)
    print(f"{models:,} models, {sets:,} distinct sets, {units} operators")
    ratio = report.seconds / plan.seconds
    print(f"  report: {report.seconds:.1f} s ({ratio:.1f} times plan --frontier), {report.megabytes:.0f} MB")
    print(f"  page: {(folder / 'index.html').stat().st_size / 1e6:.2f} MB, ready in {loaded:.0f} ms")
    print(f"  tick: {statistics.median(ticks):.0f} ms, the slowest of {len(ticks)} {max(ticks):.0f} ms")
    print(f"  tick: {cpu:.0f} ms of CPU time on average")


def main() -> None:
    if not (chromium := shutil.which("chromium") or shutil.which("chromium-browser")):
        raise SystemExit("This benchmark needs chromium on the PATH.")
    with tempfile.TemporaryDirectory() as scratch, sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=chromium)
        for census in ("zoo", "hub"):
            run(browser, census, Path(scratch, census))


if __name__ == "__main__":
    main()
