import json
import re
from html.parser import HTMLParser

import pytest
from ansible_collections.postboot.k8s.plugins.module_utils._components.info.findings.catalogue import FINDINGS
from ansible_collections.postboot.k8s.plugins.module_utils._errors import InputError
from ansible_collections.postboot.k8s.plugins.plugin_utils._audit.page import render
from ansible_collections.postboot.k8s.plugins.plugin_utils._audit.report import assemble, entries_in, entry_of

from support.checkout import ROOT

EARLIER, NOW = "2026-01-01T00:00:00Z", "2026-01-02T00:00:00Z"
GUIDE = (ROOT / "docs" / "audit.md").read_text()


def result(*severities, text="text"):
    addon = {"name": text, "state": "present", "version": text, "image": text, "owner": text}
    return {
        "kubernetes_version": text,
        "target_version": text,
        "nodes": {"ready": text, "total": text},
        "addons": {"kube_proxy": addon, "coredns": addon, "network_plugins": [addon]},
        "certificates": [{"days_left": text}],
        "findings": [{"id": text, "severity": severity, "message": text, "remedy": text} for severity in severities],
        "not_checked": [{"what": [text], "reason": text}],
    }


def test_the_worst_come_first():
    results = {
        "a-fine": result(),
        "b-warned": result("info", "warning", "warning"),
        "c-one-error": result("error", "warning", "warning"),
        "d-two-errors": result("error", "error"),
        "e-denied": {"failed": True, "msg": "No."},
        "f-down": {"reachable": False, "msg": "Silent."},
    }
    report = assemble([entry_of(name, found, NOW) for name, found in results.items()], NOW)
    assert [entry["name"] for entry in report["clusters"]] == sorted(results, reverse=True)
    expected = {"clusters": 6, "unreachable": 1, "failed": 1, "error": 2, "warning": 1, "info": 0, "ok": 1}
    assert report["summary"] == expected


def test_the_later_audit_of_a_cluster_counts():
    entries = [entry_of("shop", result(), NOW), entry_of("shop", result("error"), EARLIER)]
    for order in (entries, entries[::-1]):
        assert entries_in(json.dumps(assemble(order, NOW)), "It") == entries[:1]


@pytest.mark.parametrize(
    ("change", "said"),
    [
        ({"format": None}, "not a report.json"),
        ({"version": 2}, "version 2"),
        ({"clusters": [{"name": "shop"}]}, "damaged"),
        ({"clusters": [{**entry_of("shop", None, NOW), "status": "fine"}]}, "damaged"),
    ],
)
def test_only_a_report_of_this_version_is_merged(change, said):
    with pytest.raises(InputError, match=said):
        entries_in(json.dumps({**assemble([], NOW), **change}), "It")


class Outline(HTMLParser):
    def __init__(self, text):
        super().__init__()
        self.tags, self.links, self.ids, self.text = [], set(), set(), ""
        entries = [entry_of(text, result("error", text=text), NOW), entry_of(f"{text}2", {"msg": text}, NOW)]
        self.feed(render(assemble(entries, NOW)))

    def handle_starttag(self, tag, attributes):
        self.tags.append((tag, [name for name, _ in attributes]))
        self.links |= {value for name, value in attributes if name in ("href", "src")}
        self.ids |= {f"#{value}" for name, value in attributes if name == "id"}

    def handle_data(self, data):
        self.text += data


@pytest.mark.parametrize("text", ["\"><i title='x'>", "</td></style><!--", "&amp; {{ 1 }} {% if %}"])
def test_text_from_a_cluster_stays_text(text):
    page, plain = Outline(text), Outline("SAMPLE")
    assert page.tags == plain.tags
    assert page.text == plain.text.replace("SAMPLE", text)


def test_the_page_needs_nothing_but_itself():
    page = Outline("shop")
    assert page.links <= page.ids
    assert not {"script", "link", "img"} & {tag for tag, _ in page.tags}
    assert not re.search(r"url\(|@import", page.text)
    assert "No cluster could be read" in render(assemble([], NOW))


def test_the_guide_lists_every_finding_with_its_severity():
    listed = re.findall(r"^\| `(\w+)` \| (error|warning|info) \|", GUIDE, re.MULTILINE)
    assert sorted(listed) == sorted((name, rule.severity) for name, rule in FINDINGS.items())


def test_the_guide_describes_every_key_of_the_report():
    described = GUIDE.partition("## report.json")[2].partition("\n## ")[0]
    for key in (*assemble([], NOW), *entry_of("shop", None, NOW)):
        assert f"`{key}`" in described
