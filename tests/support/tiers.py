"""The markers that a test gets by rule. Any test may also carry one itself."""

import inspect

from lab import binaries

_OLD_SERVER_FIXTURES = {"old_cluster", "fleet"}
# Parts of test ids.
_EXTENDED = (
    # These ask for an old server in their body.
    "test_kubeadm_config.py::test_the_next_minor_converts",
    "test_kubeadm_config.py::test_an_endpoint_leaves_the_cluster_status",
    "test_least_rbac.py::test_a_job[kubelet_config next minor]",
    # Faults that take a server of their own, and its restarts.
    "test_restarts.py::test_a_server_that_is_starting",
    # An install.
    "test_awx_project.py::test_ansible_builder",
    # Seeded samples that the real programs judge.
    "test_configuration_differential.py::test_we_refuse_what_the_programs_reject",
    "test_corefile_answers.py::test_the_cluster_zone_is_served_exactly",
    # These take over ten seconds each, and `make test` is to stay under ten minutes.
    "test_audit_role.py::test_slices_of_a_mixed_fleet",
    "test_execution_paths.py::test_every_module_can_be_shipped",
    "test_export.py::test_the_file_goes_into_host_vars",
    "test_limits.py::test_a_manifest_past_a_limit",
    "test_post_bootstrap.py::test_the_plan_is_one_shipped_module",
    "test_reuse_example.py::test_the_molecule_scenario",
)
_ROLE_FILES = {"test_audit_role.py", "test_post_bootstrap.py", "test_retirement.py", "test_upgrade_role.py"}


def markers_of(item):
    if _needs_an_old_server(item) or any(part in item.nodeid for part in _EXTENDED):
        yield "extended"
    if item.path.name in _ROLE_FILES:
        yield "roles"
    if "documented" in item.fixturenames:
        yield "ansible_doc"


def _needs_an_old_server(item):
    if _OLD_SERVER_FIXTURES.intersection(item.fixturenames):
        return True
    if not hasattr(item, "callspec") or "cluster_of" not in inspect.signature(item.function).parameters:
        return False
    version = item.callspec.params.get("version") or binaries.NEWEST
    return not binaries.NEWEST.startswith(str(version))
