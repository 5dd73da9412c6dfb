"""Reads and edits the Deployment of CoreDNS."""

from __future__ import annotations

import posixpath
from typing import Any

from ..._errors import ClusterError, InputError
from ..._formats.images import Image, parse_image
from ..._formats.merge import dig, section
from ..._formats.quantities import quantity
from ..._formats.values import as_text, did_you_mean
from ..._kube.nodes import CONTROL_PLANE_LABELS
from ..._kube.objects import Object, container_of, pod_spec_of
from .objects import BACKUP, CONFIG_MAP, COREFILE, DEPLOYMENT, NAME

_SIDES = ("limits", "requests")
_LEAST_MEMORY = 2**22


def dns_container(deployment: Object) -> dict[str, Any]:
    container = container_of(deployment, NAME)
    if container is None:
        raise ClusterError(f"{DEPLOYMENT} has no container {NAME}. Rename it, or delete the Deployment.")
    return container


def image_of(deployment: Object) -> Image:
    return parse_image(dns_container(deployment).get("image", ""), f"The image of {DEPLOYMENT}")


def _key_holder(deployment: Object) -> tuple[Any, Any] | None:
    """The collection and the place in it that choose the pods' Corefile: a volume's item, else the `-conf` flag."""
    container = dns_container(deployment)
    volumes = {volume["name"]: volume.get("configMap") or {} for volume in pod_spec_of(deployment).get("volumes") or []}
    for mount in container.get("volumeMounts") or []:
        source = volumes.get(mount["name"]) or {}
        if source.get("name") != CONFIG_MAP.name:
            continue
        if source.get("items"):
            items = [item for item in source["items"] if item["path"] == COREFILE and item["key"] in (COREFILE, BACKUP)]
            return (items[0], "key") if items else None
        paths = [posixpath.join(mount["mountPath"], key) for key in (COREFILE, BACKUP)]
        arguments = container.get("args") or []
        return next(((arguments, place) for place, word in enumerate(arguments) if word in paths), None)
    return None


def mounted_key(deployment: Object) -> str | None:
    """The key of the ConfigMap that the pods read, or None where they get their Corefile in another way."""
    found = _key_holder(deployment)
    return str(posixpath.basename(found[0][found[1]])) if found else None


def mount_key(deployment: Object, key: str) -> None:
    found = _key_holder(deployment)
    if found is None:
        raise ClusterError(
            f"{DEPLOYMENT} does not read the key {COREFILE} of {CONFIG_MAP}, so we cannot change its Corefile. "
            "Change it where it comes from."
        )
    holder, place = found
    holder[place] = posixpath.join(posixpath.dirname(holder[place]), key)


def probed_plugins(deployment: Object) -> list[str]:
    """The plugins without which the pods' probes fail."""
    container = dns_container(deployment)
    paths = [dig(container, probe, "httpGet", "path") for probe in ("livenessProbe", "readinessProbe")]
    return [plugin for plugin in ("health", "ready") if f"/{plugin}" in paths]


def tolerate_renamed_taint(deployment: Object) -> None:
    """Pods that could run on the control plane under its old taint can do so under the new one."""
    new, old = CONTROL_PLANE_LABELS
    tolerations = pod_spec_of(deployment).get("tolerations") or []
    keys = [toleration.get("key") for toleration in tolerations]
    if old in keys and new not in keys:
        tolerations.append({"key": new, "effect": "NoSchedule"})


def set_resources(deployment: Object, given: dict[str, Any]) -> None:
    """Merges. An amount that is there in another spelling stays."""
    resources = section(dns_container(deployment), "resources")
    for side, amounts in given.items():
        if side not in _SIDES or not isinstance(amounts, (dict, type(None))):
            raise InputError(f"`resources` takes the dictionaries limits and requests.{did_you_mean(side, _SIDES)}")
        kept = {} if amounts is None else dict(resources.get(side) or {})
        for name, amount in (amounts or {}).items():
            if amount is None:
                kept.pop(name, None)
            elif quantity(kept.get(name)) != quantity(text := _amount(amount, name, f"`resources.{side}.{name}`")):
                kept[name] = text
        if kept:
            resources[side] = kept
        else:
            resources.pop(side, None)


def _amount(value: object, name: str, what: str) -> str:
    text = as_text(value, what).strip()
    amount = quantity(text)
    if amount is None:
        raise InputError(f'{what} "{text}" is not a quantity, such as 100m or 170Mi.')
    if name == "memory" and 0 < amount < _LEAST_MEMORY:
        raise InputError(f'{what} "{text}" is only {amount.normalize():f} bytes. Give a unit, as in 170Mi.')
    return text
