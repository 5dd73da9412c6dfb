import shutil

import pytest
import yaml

from support.awx import PROJECT, TEMPLATES, objects, questions_of
from support.checkout import ROOT
from support.tasks import playbook

_QUESTION_TYPES = {"str": ("text", "multiplechoice"), "raw": ("text",), "list": ("multiselect",)}


@pytest.mark.parametrize("template", TEMPLATES.values(), ids=TEMPLATES)
def test_a_survey_agrees_with_the_argument_spec_of_its_role(template):
    (play,) = yaml.safe_load((PROJECT / template["playbook"]).read_text())
    name = (play.get("ansible.builtin.import_playbook") or play["roles"][0]).rpartition(".")[2]
    role, entry_point = ("audit", "merge") if name == "audit_merge" else (name, "main")
    specs = yaml.safe_load((ROOT / "roles" / role / "meta" / "argument_specs.yml").read_text())
    options = specs["argument_specs"][entry_point]["options"]
    asked = {question["variable"]: question for question in questions_of(template)}
    assert asked.pop("postboot_hosts", {"required": True})["required"]
    assert {*asked, *template.get("extra_vars", {})} <= set(options)
    assert all(asked[variable]["required"] for variable, option in options.items() if option.get("required"))
    for variable, question in asked.items():
        option = options[variable]
        assert question["type"] in _QUESTION_TYPES[option["type"]]
        assert question.get("choices") == option.get("choices")
        assert (question.get("default") or None) == (option.get("default") or None)


def test_workflows_name_what_exists():
    for workflow in objects("workflows")["templates"]:
        nodes = {node["identifier"]: node for node in workflow["workflow_nodes"]}
        for node in nodes.values():
            step = node["unified_job_template"]
            assert step["type"] == "workflow_approval" or step["name"] in TEMPLATES
            assert all(entry["identifier"] in nodes for later in node.get("related", {}).values() for entry in later)


def test_only_an_approval_leads_from_the_plan_to_apply():
    plan, approval, apply = objects("workflows")["templates"][0]["workflow_nodes"]
    assert TEMPLATES[plan["unified_job_template"]["name"]]["job_type"] == "check"
    assert approval["unified_job_template"]["type"] == "workflow_approval"
    for node, following in ((plan, approval), (approval, apply)):
        assert node["related"] == {"success_nodes": [{"identifier": following["identifier"]}]}


def test_ansible_builder_accepts_the_execution_environment_and_finds_our_needs(tmp_path):
    shutil.copy(PROJECT / "execution-environment.yml", tmp_path)
    playbook(tmp_path, "collection", "build", ROOT, program="ansible-galaxy")
    playbook(tmp_path, "create", "--output-filename", "Containerfile", program="ansible-builder")
    assert "/helm" in (tmp_path / "context" / "Containerfile").read_text()
    (archive,) = (tmp_path / "context" / "_build" / "collections").iterdir()
    env = {"ANSIBLE_COLLECTIONS_PATH": tmp_path / "installed"}
    playbook(tmp_path, "collection", "install", "--offline", archive, env=env, program="ansible-galaxy")
    needs = playbook(tmp_path, "introspect", tmp_path / "installed", program="ansible-builder").output
    assert "kubernetes>=" in needs
    assert "git-core" in needs
