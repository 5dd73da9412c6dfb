"""aws_node_cni, through the managed add-on vpc-cni. The ENIConfigs are ours, as they are without it."""

from __future__ import annotations

from collections.abc import Iterator

from ..._checks import Check
from ..._engine.field_trees import KeyPath
from ..._engine.plan import Plan
from ..._engine.steps import Phase
from ..._errors import ClusterError
from ..._formats.merge import clone, dig, merge, section
from ..._formats.values import some
from ..._kube.cluster import Cluster
from ..._kube.objects import Object, container_of, env_of, ref
from ..aws_node import checks, eni_configs, variables
from ..aws_node.planner import Planner, plan_aws_node
from ..aws_node.release import CONFIG_MAP
from ..aws_node.variables import DAEMON_SET, INIT, MAIN, Variables
from ..network.checks import other_plugin
from .addon import ManagedAddon
from .api import Release, Values
from .edits import container_field, editors, named
from .options import OwnedAwsNodeOptions
from .versions import order
from .waits import AwaitAddon, AwaitKind
from .wishes import Wish, image_wish

NAME = "vpc-cni"
PARTS = (DAEMON_SET, CONFIG_MAP, ref("ClusterRole", MAIN))
_PLACES = {MAIN: ("env",), INIT: ("init", "env")}


def plan_vpc_cni(cluster: Cluster, options: OwnedAwsNodeOptions) -> Plan:
    addon = ManagedAddon(cluster, options, NAME, PARTS)
    if options.state == "absent":
        return addon.remove(plan_aws_node(cluster, options))
    return _Planner(cluster, options, addon).build()


class _Planner(Planner):
    def __init__(self, cluster: Cluster, options: OwnedAwsNodeOptions, addon: ManagedAddon) -> None:
        super().__init__(cluster, options)
        self.addon = addon
        self.installs = addon.live.status == "CREATING" if addon.live else self.live is None
        self.stored = addon.values()
        running = variables.variables_of(self.live)
        stored = dig(self.stored, "env") or {}
        # An edit by hand makes the two differ, and the task must hold for both.
        self.changes = {
            **variables.changes(options, {**running, **stored}),
            **variables.changes(options, {**stored, **running}),
        }

    def build(self) -> Plan:
        addon, plan = self.addon, self.plan
        build = addon.choose_version(self.options.version)
        version = order(build)[0]
        self._check_removals()
        if self.wanted_configs and not self.installs and not eni_configs.is_served(self.cluster):
            raise ClusterError(
                "The cluster has no CRD for ENIConfigs. Run once without `eni_configs`, with a new `version`."
            )
        stale = self.plan_configs()
        release = Release(build, _with_variables(self.stored, self.changes))
        is_written = addon.converge(plan, release, [*self._wishes(build)], must_finish=bool(stale))
        if self.wanted_configs and not eni_configs.is_served(self.cluster):
            plan.add(Phase.DEFINE, AwaitKind(AwaitAddon(NAME, addon.eks), eni_configs.API_VERSION, "ENIConfig"))
        plan.check(Check.VERSION_JUMP, checks.version_jump(addon.installed_version, version))
        if self.live is None:
            plan.check(Check.OTHER_PLUGIN, other_plugin(checks.rival_plugins(self.cluster)))
        expected = self._expected()
        self.check_env(expected, version, is_written)
        self.check_nodes(variables.variables_of(expected), stale, is_written or bool(plan.writes))
        plan.result["version"] = build
        return plan

    def _expected(self) -> Object:
        """What stands in for a removed value is EKS's default, which we cannot know. It is taken to be valid."""
        expected: Object = clone(self.live) or _stock_daemon_set()
        stored = dig(self.stored, "env") or {}
        changes = {name: value for name, value in self.changes.items() if value is not None or name in stored}
        variables.set_variables(expected, changes if self.live else {**stored, **changes})
        return expected

    def _check_removals(self) -> None:
        """EKS can only stop setting a variable that its configuration has."""
        removed = [name for name, value in (self.options.env or {}).items() if value is None]
        if self.options.eni_config_label == "":
            removed.append(variables.LABEL)
        for name in removed:
            for container in variables.containers_for(name):
                managers = editors(self.live, _field(container, name))
                is_stored = dig(self.stored, *_PLACES[container], name) is not None
                if managers:
                    raise ClusterError(
                        f"{some(managers)} set {name} in {DAEMON_SET}, so EKS cannot remove it. "
                        f"Remove it with `kubectl -n kube-system set env daemonset/aws-node {name}-`, and run again."
                    )
                if not is_stored and name in env_of(container_of(self.live, container)):
                    self.plan.warnings.append(f"{name} keeps the default that EKS gives it, which null cannot remove.")

    def _wishes(self, build: str) -> Iterator[Wish]:
        for container in (MAIN, INIT) if self.options.version is not None else ():
            field = container_field(container, "f:image", among=_list_of(container))
            yield image_wish(DAEMON_SET, field, build, self.addon.is_new_build(build))
        for name, value in self.changes.items():
            for container in variables.containers_for(name) if value is not None else ():
                yield self._variable_wish(container, name, value)

    def _variable_wish(self, container: str, name: str, value: str | None) -> Wish:
        def read(daemon_set: Object | None) -> str | None:
            return env_of(container_of(daemon_set, container)).get(name)

        running = None if read(self.live) is None else _setting(container, name, read(self.live))
        return Wish(name, DAEMON_SET, _field(container, name), lambda daemon_set: read(daemon_set) == value, running)


def _stock_daemon_set() -> Object:
    """As much of a new add-on as the checks of its variables look at."""
    defaults = {"ENABLE_IPv4": "true", "WARM_PREFIX_TARGET": "1"}
    main = {"name": MAIN, "env": [{"name": name, "value": value} for name, value in defaults.items()]}
    return {"spec": {"template": {"spec": {"containers": [main, {"name": variables.NODE_AGENT}]}}}}


def _list_of(container: str) -> str:
    return "initContainers" if container == INIT else "containers"


def _field(container: str, name: str) -> KeyPath:
    return container_field(container, "f:env", named(name), among=_list_of(container))


def _setting(container: str, name: str, value: str | None) -> Values:
    change: Values = {}
    section(change, *_PLACES[container])[name] = value
    return change


def _with_variables(values: Values, changes: Variables) -> Values:
    for name, value in changes.items():
        for container in variables.containers_for(name):
            if value is not None or dig(values, *_PLACES[container], name) is not None:
                values = merge(values, _setting(container, name, value))
    return values
