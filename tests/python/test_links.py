"""The links between the project's pages."""

import re

PAGES = ["*.md", "docs/**/*.md", "kernels/*.md", "samples/*.md", "tests/*/*.md"]


def prose_of(page):
    return re.sub(r"```.*?```", "", page.read_text(), flags=re.S)


def anchors_of(page):
    titles = re.findall(r"^#+ (.*)", prose_of(page), re.M)
    return {re.sub(r"[^\w -]", "", title.lower()).replace(" ", "-") for title in titles}


def test_every_link_leads_somewhere(root):
    links = [
        (page, page.parent / file if file else page, anchor)
        for pattern in PAGES
        for page in root.glob(pattern)
        for file, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", prose_of(page))
    ]
    broken = [
        f"{page.relative_to(root)}: {target.name}#{anchor}"
        for page, target, anchor in links
        if not target.exists() or (anchor and anchor not in anchors_of(target))
    ]
    assert len(links) > 100
    assert not broken, "\n".join(broken)
