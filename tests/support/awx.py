"""The project in awx/, and its jobs as AWX starts them: through ansible-runner."""

import json
import shutil
from dataclasses import dataclass

import ansible_runner
import jinja2
import yaml

from support.checkout import ROOT
from support.tasks import ansible_environment, playbook

PROJECT = ROOT / "awx"
_JOB_VARIABLES = {"awx_job_id": 7, "awx_job_launch_type": "manual", "awx_user_name": "admin", "awx_inventory_id": 2}


def objects(name):
    return yaml.safe_load((PROJECT / "objects" / f"{name}.yml").read_text().replace("!unsafe ", ""))


TEMPLATES = {template["name"]: template for template in objects("job_templates")["templates"]}


def questions_of(template):
    return template.get("survey_spec", {}).get("spec", [])


def kubeconfig_credential(folder, cluster):
    """The environment that our credential type makes."""
    injectors, path = objects("credential_type")["injectors"], folder / "credential"
    path.write_text(jinja2.Template(injectors["file"]["template"]).render(kubeconfig=cluster.kubeconfig.read_text()))
    return {name: jinja2.Template(value).render(tower={"filename": path}) for name, value in injectors["env"].items()}


def bearer_token_credential(cluster):
    """The environment that AWX's own credential type for Kubernetes makes."""
    settings = {"HOST": cluster.url, "API_KEY": cluster.token, "VERIFY_SSL": "True", "SSL_CA_CERT": str(cluster.ca)}
    return {f"K8S_AUTH_{name}": value for name, value in settings.items()}


@dataclass
class Job:
    failed: list
    changed: list
    reached: list
    artifacts: dict
    output: str


class Awx:
    def __init__(self, folder, credential):
        self._folder, self._credential = folder, credential
        self.project = shutil.copytree(PROJECT, folder / "project")
        with open(self.project / "inventory" / "clusters.yml", "a") as source:
            source.write("connection: {connect_timeout: 1}\n")

    def sync_inventory(self):
        """Jobs get what AWX stored, as JSON from a script."""
        source, stored = self.project / "inventory" / "clusters.yml", self._folder / "stored.json"
        arguments = "-i", source, "--export", "--output", stored
        playbook(self._folder, "--list", *arguments, env=self._credential, program="ansible-inventory")
        script = self._folder / "hosts"
        script.write_text(f"#!/bin/sh\ncat '{stored}'\n")
        script.chmod(0o700)
        return json.loads(stored.read_text())

    def launch(self, name, limit=None, **answers):
        template = TEMPLATES[name]
        unanswered = {
            question["variable"]: question.get("default", [] if question["type"] == "multiselect" else "")
            for question in questions_of(template)
        }
        flags = ["--check"] * (template.get("job_type") == "check") + ["--diff"] * template.get("diff_mode", False)
        variables = {**_JOB_VARIABLES, **template.get("extra_vars", {}), **unanswered, **answers}
        done = ansible_runner.run(
            private_data_dir=str(self._folder),
            playbook=template["playbook"],
            inventory=str(self._folder / "hosts"),
            limit=limit,
            cmdline=" ".join(flags),
            extravars=variables,
            envvars=ansible_environment(JOB_ID=7, **self._credential),
            suppress_env_files=True,
            quiet=True,
        )
        with done.stdout as stdout:
            output = stdout.read()
        stats = next((event["event_data"] for event in done.events if event["event"] == "playbook_on_stats"), None)
        assert stats, output
        hosts = (sorted(stats[part]) for part in ("failures", "changed", "processed"))
        return Job(*hosts, stats["artifact_data"], output)
