"""Every safety check, and how strongly it speaks."""

from __future__ import annotations

from collections.abc import Collection
from enum import Enum, auto

from ._records import record


class Check(Enum):
    """Each with what it finds. In lower case, its name is the id that a refusal reports and `ignore_checks` takes."""

    BGP_IN_USE = "Calico would stop BGP, which a pool or a peer still needs."
    CANNOT_RENEW = "A certificate ends soon, and kubeadm cannot renew it."
    CIDR_MISMATCH = "The pod range differs from kubeadm's, or from the one that the plugin already uses."
    CIDR_OVERLAP = "The pod range overlaps the service range or a node's address; for nftables, those two overlap."
    CRD_IN_USE = "A CustomResourceDefinition would be deleted, and with it objects that the task does not own."
    DATA_KEPT = "Pruning or removal would delete data, or what is marked to be kept. It stays, and leaves the set."
    DISRUPTIVE_CHANGE = "A running cluster cannot take this change, such as a new service range."
    DNS_LOOP = "The Corefile forwards queries to CoreDNS itself."
    DOWNGRADE = "The version asked for is older than the one installed."
    DRAIN_BLOCKED = "A disruption budget does not let a pod of the node be evicted."
    DRAIN_LOSES_DATA = "A drain would delete a pod that nothing makes anew, or the data of an emptyDir."
    EMPTY_MANIFEST = "The sources hold no object. Nothing is pruned then, even if this check is ignored."
    ENCAPSULATION_CHANGE = "A running pod network would change its encapsulation, which interrupts its traffic."
    ENI_CONFIG_IN_USE = "An ENIConfig that a node uses would be deleted."
    FOREIGN_OWNER = "Helm, an operator, an EKS managed add-on or another ApplySet owns an object that would change."
    HAND_EDIT = "A file on a node has a value that is not stored, from a hand edit or a kubeadm patch."
    HEALTHY_MEMBER = "Pruning would remove an etcd member that is healthy."
    INVALID_COREFILE = "The Corefile is one that CoreDNS would not load, or has a line that it would misread."
    INVALID_ENV = "The variables of aws-node combine in a way that stops it from starting."
    INVALID_NETWORK = "The plugin cannot work with these settings on these nodes."
    INVALID_SETTING = "The program of that version would reject a value, by itself or together with another."
    KUBEADM_CEILING = "The CoreDNS version is newer than this cluster's kubeadm can migrate from."
    LAST_MEMBER = "The last etcd member would be removed."
    LOSSY_CONVERSION = "The ClusterConfiguration holds a setting that the target API version cannot express."
    MISSING_DEPENDENCY = (
        "An object needs a namespace, a kind or a webhook that is not there, and that something earlier may bring."
    )
    MISSING_FILE = "A flag, a volume or a variable names a file that the node lacks."
    NO_DNS = "The cluster's own names would no longer be answered."
    NO_REPLACEMENT = "kube-proxy or aws-node has pods scheduled, and nothing that is ready replaces it."
    OTHER_PLUGIN = "Another network plugin is installed."
    PLAN_CHANGED = "The run would make a change that the approved plan lacks, or would give it other content."
    PLUGIN_IN_USE = "Running pods outside the host's network depend on the plugin that would be removed."
    QUORUM = "The etcd members that remain would have no quorum."
    RELEASE_PENDING = "Another operation on the Helm release or the EKS add-on has not ended."
    SETTING_MISMATCH = "A setting disagrees with the live cluster, as `clusterDNS` can with the DNS Service."
    STALE_SOURCE = "A source does not answer, and its cached copy would change the cluster."
    UNCOVERED_NODE = "Custom networking would be on, and a node has no ENIConfig."
    UNHEALTHY_CONTROL_PLANE = "A control-plane node would restart while another one, or a member of etcd, is down."
    UNINTENDED_CLUSTER = (
        "A mistyped variable, a missing inventory or a forgotten `@` would send the run to the default cluster."
    )
    UNKNOWN_FEATURE_GATE = "The kubeadm of that version would refuse a feature gate."
    UNKNOWN_INSTALL = "The installed plugin has a layout or a setting that the change cannot carry over."
    UNKNOWN_SETTING = "The program of that version has no such flag or field."
    UNKNOWN_TAG = "`--tags` or `--skip-tags` names what looks like a misspelt tag of a part."
    UNKNOWN_VARIABLE = "A variable has the prefix of a role, which does not know it."
    UNKNOWN_VERSION = "The Corefile's migration rules do not cover this CoreDNS version."
    UNMOUNTED_FILE = "A setting of the control plane or of kube-proxy names a file outside every volume of its pod."
    UNSUPPORTED_VERSION = "The add-on's version does not fit this Kubernetes, or is older than we can handle."
    VERSION_JUMP = "An upgrade would skip a minor version, which this add-on does not support."
    VERSION_MISMATCH = "A release holds the images of another version than its name says."
    VERSION_SKEW = "The version is outside Kubernetes' skew policy for the live API server."
    WEBHOOK_BYPASSED = "The set's own webhook is down, and is made to let requests pass while the task fixes it."
    WILL_BE_UNDONE = "An autoscaler or the cluster's installer will undo this change."

    @property
    def id(self) -> str:
        return self.name.lower()

    def is_ignored(self, ignore_checks: Collection[str]) -> bool:
        return self.id in ignore_checks or ("all" in ignore_checks and self not in NOT_IN_ALL)


# These guard data, or an approval. Only their own id turns them off.
NOT_IN_ALL = frozenset(
    {
        Check.QUORUM,
        Check.LAST_MEMBER,
        Check.HEALTHY_MEMBER,
        Check.CRD_IN_USE,
        Check.DRAIN_LOSES_DATA,
        Check.PLAN_CHANGED,
    }
)


class Strength(Enum):
    # The result would certainly be broken or lose data, and the task did not ask for that.
    REFUSAL = auto()
    # The task asks for the harm, or harm is only likely, or the check may not look. `strict` refuses this too.
    CAUTION = auto()
    # The task takes a safe way on, or the fault is older than the task.
    ADVICE = auto()


@record
class Problem:
    """What a check found. A module refuses with it, and the audit reports it. Both parts are whole sentences."""

    message: str
    remedy: str

    def __str__(self) -> str:
        return f"{self.message} {self.remedy}".strip()


@record
class Verdict:
    check: Check
    strength: Strength
    problem: Problem
