"""The operator's manifests, and which Calico they install."""

from __future__ import annotations

from dataclasses import replace

from ...._engine.plan import Plan
from ...._errors import ClusterError, InputError
from ...._formats.values import counted
from ...._formats.versions import Version, parse_version
from ...._installed.networks.tigera import (
    API_VERSION,
    INSTALLATION,
    OPERATOR,
    Tigera,
    calico_version_of,
    operator_image,
)
from ...._kube.cluster import Cluster
from ...._kube.objects import Object, container_of, ref_of
from ...._records import record
from ...._sources.registries import keep_registry
from ...._sources.sources import Sources, names_source
from ...managed_set import unpatched
from ..calico_variants import default_for
from ..options import NetworkOptions

_OLDEST = (3, 28)
_FIRST_WITH_CRDS_APART = (3, 30)


@record
class Release:
    version: Version
    # The operator, its permissions and the CRDs.
    objects: list[Object]
    # What the task's sources hold for the operator to act on, such as an Installation.
    resources: list[Object]


def urls_of(version: Version) -> list[str]:
    names = ["operator-crds", "tigera-operator"] if version.release >= _FIRST_WITH_CRDS_APART else ["tigera-operator"]
    return [f"https://raw.githubusercontent.com/projectcalico/calico/{version}/manifests/{name}.yaml" for name in names]


def load_release(cluster: Cluster, plan: Plan, options: NetworkOptions, sources: Sources, live: Tigera) -> Release:
    """Its operator has the installed one's registry."""
    asked = None if options.version is None else parse_version(options.version, "`version`")
    if names_source(options):
        objects = sources.objects()
        version = _version_in_source(operator_in(objects), asked, live)
        _require_supported(version)
    else:
        if live.operator and not (asked or live.version):
            raise ClusterError(f"Neither {OPERATOR} nor {INSTALLATION} tells Calico's version. Give `version`.")
        version = asked or live.version or default_for(cluster.version)
        _require_supported(version)
        objects = _download(plan, options, sources, urls_of(version))
    if live.operator and version == live.version and not names_source(options):
        keep_build(objects, unpatched(live.operator))
    if live.operator and options.image_registry is None:
        keep_mirror(objects, unpatched(live.operator))
    resources = [obj for obj in objects if obj["apiVersion"] == API_VERSION]
    return Release(version, [obj for obj in objects if obj["apiVersion"] != API_VERSION], resources)


def _require_supported(version: Version) -> None:
    if version.release < _OLDEST:
        raise InputError(
            f"`managed_by: operator` needs Calico v3.28 or later, whose operator manages its pools. This is {version}. "
            "Give a later `version`."
        )


def _download(plan: Plan, options: NetworkOptions, sources: Sources, urls: list[str]) -> list[Object]:
    if not options.checksum:
        return [obj for url in urls for obj in sources.objects(url)]
    if len(options.checksum) != len(urls):
        names = " and then one for ".join(url.rpartition("/")[2] for url in urls)
        raise InputError(f"`checksum` has {counted(len(options.checksum), 'value')}. Give one for {names}.")
    verified = (Sources(replace(options, checksum=[checksum]), plan) for checksum in options.checksum)
    return [obj for source, url in zip(verified, urls) for obj in source.objects(url)]


def operator_in(objects: list[Object]) -> Object:
    for obj in objects:
        if ref_of(obj) == OPERATOR and operator_image(obj):
            return obj
    raise InputError(
        f"These manifests are not the Tigera operator's: they lack {OPERATOR}. Give operator-crds.yaml and "
        "tigera-operator.yaml of a Calico release. To change only a field of the Installation, use `patches`."
    )


def _tag_of(operator: Object | None) -> str | None:
    image = operator_image(operator)
    return image.tag if image else None


def _version_in_source(operator: Object, asked: Version | None, live: Tigera) -> Version:
    held = calico_version_of(operator)
    if asked and held and asked != held:
        raise InputError(f"The source holds the operator of Calico {held}, and `version` says {asked}.")
    installed = live.version if _tag_of(operator) == _tag_of(live.operator) else None
    version = held or asked or installed
    if version is None:
        raise InputError(
            f"We do not know which Calico the operator {operator_image(operator)} installs. Give `version`."
        )
    return version


def keep_mirror(objects: list[Object], live: Object) -> None:
    keep_registry(objects, [live], OPERATOR.name, ("quay.io",))


def keep_build(objects: list[Object], live: Object) -> None:
    """One Calico has several releases of the operator, and the task has asked for no other."""
    wanted = operator_in(objects)
    released = operator_image(wanted)
    installed = operator_image(live)
    container = container_of(wanted, OPERATOR.name)
    if not (released and installed and container):
        return
    container["image"] = str(replace(released, tag=installed.tag, digest=installed.digest))
    for variable in container.get("env") or []:
        if installed.tag and variable.get("value") == released.tag:
            variable["value"] = installed.tag
