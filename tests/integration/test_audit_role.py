import json
import socket

import pytest
import yaml

from support.audits import make_sound, store
from support.tasks import playbook

MARKUP = "<b>{{ 6 * 7 }}</b>"


@pytest.fixture
def down(cluster):
    """A connection to a port of ours on which nothing listens."""
    with socket.socket() as held:
        held.bind(("127.0.0.1", 0))
        server = f"https://127.0.0.1:{held.getsockname()[1]}"
        yield {"kubeconfig": cluster.kubeconfig_document({"token": "unused"}, server), "connect_timeout": 0}


def audit(folder, connections, *arguments, code=0, **variables):
    hosts = {name: {"postboot_connection": connection} for name, connection in connections.items()}
    (folder / "fleet.yml").write_text(yaml.safe_dump({"clusters": {"hosts": hosts}}))
    env = {"ANSIBLE_SHOW_CUSTOM_STATS": 1}
    return playbook(
        folder, "postboot.k8s.audit", "-i", "fleet.yml", *arguments, variables=variables, env=env, code=code
    )


def report_in(folder):
    return json.loads((folder / "report.json").read_text())


def statuses(report):
    return [(entry["name"], entry["status"]) for entry in report["clusters"]]


def artifacts_of(play):
    stats = json.JSONDecoder().raw_decode(play.output.partition("RUN: ")[2])[0]
    return {name: value for name, value in stats.items() if name.startswith("postboot_audit_report_")}


def test_slices_of_a_mixed_fleet_merge_into_one_report(cluster, down, tmp_path):
    store(make_sound(cluster), featureGates={MARKUP: True})
    fleet = {
        "shop": {"kubeconfig": str(cluster.kubeconfig)},
        "locked": {"kubeconfig": cluster.kubeconfig_document({"token": "an-expired-token"})},
        "skipped": {**down, "on_unreachable": "skip"},
        "down": down,
        "nameless": None,
    }
    with cluster.audit() as log:
        play = audit(tmp_path, fleet, code=2, audit_publish=True)
    assert log.writes == []
    assert [name for name in fleet if play.recap(name)["failed"]] == ["locked", "down", "nameless"]
    first = report_in(tmp_path / "audit-report")
    expected = [("down", "unreachable"), ("skipped", "unreachable"), ("locked", "failed"), ("nameless", "failed")]
    assert statuses(first) == [*expected, ("shop", "warning")]
    assert "rejected the credentials" in first["clusters"][2]["failure"]
    assert MARKUP in first["clusters"][-1]["findings"][0]["message"]

    second = {"shop-2": fleet["shop"]}
    assert (
        "Found: unknown_feature_gate"
        in audit(tmp_path, second, code=2, audit_fail_on="warning", audit_report_dir="2").output
    )
    variables = {
        **artifacts_of(play),
        "audit_reports": ["2/report.json"],
        "audit_report_dir": "all",
        "audit_fail_on": "error",
    }
    merge = playbook(tmp_path, "postboot.k8s.audit_merge", variables=variables, code=2)
    assert "See the report on: down, skipped, locked, nameless" in merge.output
    assert report_in(tmp_path / "all")["clusters"] == first["clusters"] + report_in(tmp_path / "2")["clusters"]
    for folder in ("audit-report", "all"):
        page = (tmp_path / folder / "report.html").read_text()
        assert "&lt;b&gt;{{ 6 * 7 }}&lt;/b&gt;" in page
        for secret in (cluster.token, "an-expired-token"):
            assert secret not in page + (tmp_path / folder / "report.json").read_text()


@pytest.mark.slow
def test_batches_add_up_and_check_mode_writes_no_file(cluster, tmp_path):
    hosts = {name: {"postboot_connection": {"kubeconfig": str(cluster.kubeconfig)}} for name in "abc"}
    (tmp_path / "fleet.yml").write_text(yaml.safe_dump({"all": {"hosts": hosts}}))
    play = {"hosts": "all", "serial": 2, "connection": "local", "gather_facts": False, "roles": ["postboot.k8s.audit"]}
    playbook(tmp_path, [play], "-i", "fleet.yml", "--check")
    assert not (tmp_path / "audit-report").exists()
    playbook(tmp_path, [play], "-i", "fleet.yml")
    assert statuses(report_in(tmp_path / "audit-report")) == [(name, "error") for name in "abc"]


@pytest.mark.slow
def test_merging_nothing_or_something_else_fails(tmp_path):
    assert "no report to merge" in playbook(tmp_path, "postboot.k8s.audit_merge", code=2).output
    (tmp_path / "other.json").write_text("{}")
    play = playbook(tmp_path, "postboot.k8s.audit_merge", variables={"audit_reports": ["other.json"]}, code=2)
    assert "other.json is not a report.json" in play.output
    assert not (tmp_path / "audit-report").exists()


@pytest.mark.slow
def test_a_hundred_clusters(cluster, tmp_path):
    make_sound(cluster)
    play = audit(tmp_path, {f"shop-{n}": {"kubeconfig": str(cluster.kubeconfig)} for n in range(100)})
    assert report_in(tmp_path / "audit-report")["summary"]["ok"] == 100
    assert play.recap("shop-0")["changed"] == 0
