---
# Each scenario gets a lab cluster of its own. POSTBOOT_LAB_VERSION and POSTBOOT_LAB_STATE in its `ansible.env` say which.
prerun: false
ansible:
  executor:
    args:
      ansible_playbook:
        - --inventory=${MOLECULE_SCENARIO_DIRECTORY}/../shared/inventory.yml
  playbooks:
    create: ../shared/create.yml
    destroy: ../shared/destroy.yml
scenario:
  test_sequence: [create, converge, idempotence, verify, destroy]
