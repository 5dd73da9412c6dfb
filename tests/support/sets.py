"""Objects and options for the tests of who owns what in a set."""

from lab.processes import free_ports
from support.manifests import config_map, text_of

ANCHOR = config_map("anchor")
ADMISSION = "admissionregistration.k8s.io/v1"
(DEAD_PORT,) = free_ports(1)


def addon(*objects, name="shop", **options):
    return {"name": name, "definition": [ANCHOR, *objects], **options}


def fragment(kind, name, api_version="v1", **content):
    metadata = {"name": name, "namespace": "kube-system", **content.pop("metadata", {})}
    return {"apiVersion": api_version, "kind": kind, "metadata": metadata, **content}


def content(obj):
    marks = {part: obj["metadata"].get(part) or {} for part in ("labels", "annotations")}
    return {**obj, "metadata": {"uid": obj["metadata"]["uid"], **marks}}


def apply(cluster, *objects, verb="apply"):
    cluster.kubectl(verb, "-f", "-", stdin=text_of(*objects))


def webhook(**more):
    hook = {
        "name": "down.example.test",
        "admissionReviewVersions": ["v1"],
        "sideEffects": "None",
        "clientConfig": {"url": f"https://127.0.0.1:{DEAD_PORT}/"},
        "rules": [
            {"apiGroups": ["*"], "apiVersions": ["*"], "operations": ["*"], "resources": ["configmaps", "deployments"]}
        ],
        **more,
    }
    return fragment("ValidatingWebhookConfiguration", "own", ADMISSION, webhooks=[hook])
