---
# Needs the collection awx.awx, and CONTROLLER_HOST and CONTROLLER_OAUTH_TOKEN in the environment.
- name: Load this project into AWX
  hosts: localhost
  gather_facts: false
  vars:
    awx_organization: Default
    awx_name: Clusters
    awx_credential: Clusters
  tasks:
    - name: Require the project's URL and the image
      ansible.builtin.assert:
        that: [awx_project_url is defined, awx_image is defined]
        fail_msg: Set awx_project_url to this folder's git repository, and awx_image to the execution environment.
        quiet: true

    - name: Read the objects
      ansible.builtin.include_vars:
        file: objects/{{ item }}.yml
        name: awx_{{ item }}
      loop: [credential_type, job_templates, workflows]

    - name: Load the credential type
      awx.awx.credential_type:
        name: "{{ awx_credential_type.name }}"
        description: "{{ awx_credential_type.description }}"
        kind: "{{ awx_credential_type.kind }}"
        inputs: "{{ awx_credential_type.inputs }}"
        injectors: "{{ awx_credential_type.injectors }}"

    - name: Store the kubeconfig
      awx.awx.credential:
        name: "{{ awx_credential }}"
        organization: "{{ awx_organization }}"
        credential_type: "{{ awx_credential_type.name }}"
        inputs:
          kubeconfig: "{{ lookup('ansible.builtin.file', awx_kubeconfig) }}"
      when: awx_kubeconfig is defined
      no_log: true

    - name: Load the execution environment
      awx.awx.execution_environment:
        name: "{{ awx_name }}"
        organization: "{{ awx_organization }}"
        image: "{{ awx_image }}"

    - name: Load the project
      awx.awx.project:
        name: "{{ awx_name }}"
        organization: "{{ awx_organization }}"
        scm_type: git
        scm_url: "{{ awx_project_url }}"
        credential: "{{ awx_project_credential | default(omit) }}"
        default_environment: "{{ awx_name }}"

    - name: Load the inventory
      awx.awx.inventory:
        name: "{{ awx_name }}"
        organization: "{{ awx_organization }}"

    - name: Load its source
      awx.awx.inventory_source:
        name: "{{ awx_name }}"
        organization: "{{ awx_organization }}"
        inventory: "{{ awx_name }}"
        source: scm
        source_project: "{{ awx_name }}"
        source_path: inventory/clusters.yml
        credential: "{{ awx_credential }}"
        execution_environment: "{{ awx_name }}"
        overwrite: true
        overwrite_vars: true
        update_on_launch: true

    - name: Load the job templates
      awx.awx.job_template:
        name: "{{ item.name }}"
        description: "{{ item.description }}"
        organization: "{{ awx_organization }}"
        project: "{{ awx_name }}"
        inventory: "{{ awx_name }}"
        credentials: ["{{ awx_credential }}"]
        playbook: "{{ item.playbook }}"
        job_type: "{{ item.job_type | default('run') }}"
        diff_mode: "{{ item.diff_mode | default(false) }}"
        forks: 20
        job_slice_count: "{{ item.job_slice_count | default(1) }}"
        extra_vars: "{{ item.extra_vars | default(omit) }}"
        ask_limit_on_launch: "{{ item.ask_limit_on_launch | default(true) }}"
        ask_job_type_on_launch: "{{ item.ask_job_type_on_launch | default(false) }}"
        ask_tags_on_launch: "{{ item.ask_tags_on_launch | default(false) }}"
        survey_enabled: "{{ item.survey_spec is defined }}"
        survey_spec: "{{ item.survey_spec | default(omit) }}"
      loop: "{{ awx_job_templates.templates }}"
      loop_control:
        label: "{{ item.name }}"

    - name: Load the workflows
      awx.awx.workflow_job_template:
        name: "{{ item.name }}"
        description: "{{ item.description }}"
        organization: "{{ awx_organization }}"
        ask_limit_on_launch: true
        workflow_nodes: "{{ item.workflow_nodes }}"
      loop: "{{ awx_workflows.templates }}"
      loop_control:
        label: "{{ item.name }}"
