"""Makes pages, and reads what their charts have painted."""

from harness import kernspan


def page_of(folder, *arguments, status=0):
    kernspan(*arguments, "--format", "html", "-o", folder / "page.html", status=status)
    return folder / "page.html"


def drawing(page, section="timeline"):
    page.evaluate("new Promise((done) => requestAnimationFrame(() => requestAnimationFrame(done)))")
    return page.locator(f"#{section} canvas").evaluate("(canvas) => canvas.toDataURL()")
