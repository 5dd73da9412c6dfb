"""The calls to EKS. No error of boto3 leaves this file."""

from __future__ import annotations

import importlib
import os
from dataclasses import field
from typing import Any

from ..._errors import ApiError, ClusterError, CredentialError, InputError, Unreachable
from ..._formats import goyaml
from ..._formats.merge import dig
from ..._kube.objects import KUBE_SYSTEM
from ..._records import record
from .options import EksCluster

Values = dict[str, Any]
Reply = dict[str, Any]
_NOT_FOUND = "ResourceNotFoundException"


def library(name: str) -> Any:
    try:
        return importlib.import_module(name)
    except ImportError:
        raise InputError(
            f"`managed_by: eks` needs {name}, which the Python that runs this task cannot import. On the task's host, "
            "run `pip install boto3 jsonschema`, or name another Python in `ansible_python_interpreter`."
        ) from None


@record
class Release:
    """All that an update replaces."""

    version: str
    values: Values


@record
class Addon:
    name: str
    release: Release
    role: str | None
    namespace: str
    status: str = field(compare=False)
    issues: str = field(compare=False)

    @property
    def is_busy(self) -> bool:
        return self.status in ("CREATING", "UPDATING", "DELETING")


@record
class Offer:
    version: str
    is_default: bool


class Eks:
    def __init__(self, target: EksCluster) -> None:
        self.cluster = target.cluster.strip()
        boto3 = library("boto3")
        self._errors = library("botocore.exceptions")
        config = library("botocore.config").Config(connect_timeout=10, read_timeout=30, retries={"mode": "standard"})
        # The `aws` program reads this variable, and boto3 does not.
        region = target.region or os.environ.get("AWS_REGION") or None
        try:
            session = boto3.Session(profile_name=target.profile or None, region_name=region)
            self._client = session.client("eks", endpoint_url=target.endpoint_url or None, config=config)
        except (self._errors.BotoCoreError, ValueError) as error:
            raise InputError(
                f"Cannot connect to EKS: {_sentence(error)} Check `region` and the rest of `eks`."
            ) from None

    def call(self, action: str, **request: Any) -> Reply:
        errors = self._errors
        permission = f"eks:{action.title().replace('_', '')}"
        try:
            reply: Reply = getattr(self._client, action)(**request)
        except errors.ClientError as error:
            status = dig(error.response, "ResponseMetadata", "HTTPStatusCode")
            code = dig(error.response, "Error", "Code")
            message = f"AWS answered {permission} with {code}: {_sentence(dig(error.response, 'Error', 'Message'))}"
            if status in (401, 403):
                raise CredentialError(f"{message} Sign in to AWS with an identity that has this permission.") from None
            # An earlier try, whose reply was lost, may be what makes AWS refuse this write.
            is_repeated = dig(error.response, "ResponseMetadata", "RetryAttempts") and not action.startswith("describe")
            if status >= 500 or is_repeated:
                raise Unreachable(message) from None
            raise ApiError(status, code, message) from None
        except (errors.ConnectionError, errors.HTTPClientError) as error:
            raise Unreachable(f"AWS did not answer {permission}: {_sentence(error)}") from None
        except errors.ParamValidationError as error:
            raise InputError(f"Cannot send {permission}: {_sentence(error)}") from None
        except errors.BotoCoreError as error:
            raise CredentialError(
                f"Cannot sign in to AWS: {_sentence(error)} Sign in as for the `aws` program, or give `eks.profile`."
            ) from None
        return reply

    def about(self, action: str, addon: str, **request: Any) -> Reply:
        return self.call(action, clusterName=self.cluster, addonName=addon, **request)

    def described_cluster(self) -> Reply:
        try:
            return dict(self.call("describe_cluster", name=self.cluster)["cluster"])
        except ApiError as error:
            if error.reason != _NOT_FOUND:
                raise
            raise ClusterError(
                f"This AWS account has no EKS cluster {self.cluster} in {self._client.meta.region_name}. "
                "Check `cluster`, `region` and `profile` in `eks`."
            ) from None

    def addon(self, name: str) -> Addon | None:
        try:
            found = self.about("describe_addon", name)["addon"]
        except ApiError as error:
            if error.reason != _NOT_FOUND:
                raise
            return None
        text = found.get("configurationValues", "").strip()
        values = goyaml.load_mapping(text, f"The configuration of the EKS add-on {name}") if text else {}
        issues = " ".join(_sentence(f"{one.get('code')}: {one.get('message')}") for one in _issues(found))
        role = found.get("serviceAccountRoleArn")
        namespace = dig(found, "namespaceConfig", "namespace") or KUBE_SYSTEM
        return Addon(name, Release(found["addonVersion"], values), role, namespace, found["status"], issues)

    def offers(self, name: str, kubernetes: str) -> list[Offer]:
        found: list[Offer] = []
        request = {"addonName": name, "kubernetesVersion": kubernetes}
        while True:
            page = self.call("describe_addon_versions", **request)
            for entry in (entry for addon in page.get("addons", ()) for entry in addon.get("addonVersions", ())):
                fits = [one for one in entry.get("compatibilities", ()) if one.get("clusterVersion") == kubernetes]
                found += [Offer(entry["addonVersion"], bool(one.get("defaultVersion"))) for one in fits]
            if not page.get("nextToken"):
                return found
            request["nextToken"] = page["nextToken"]

    def schema(self, name: str, version: str) -> str:
        reply = self.call("describe_addon_configuration", addonName=name, addonVersion=version)
        return str(reply["configurationSchema"])


def _issues(addon: Reply) -> list[Reply]:
    return dig(addon, "health", "issues") or []


def _sentence(text: object) -> str:
    return f"{str(text).rstrip('. ')}."
