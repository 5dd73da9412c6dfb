---
clusters:
  hosts:
    lab:
  vars:
    ansible_connection: local
    ansible_python_interpreter: "{{ ansible_playbook_python }}"
    checkout: "{{ inventory_dir }}/../../.."
    upstream: "{{ lookup('ansible.builtin.env', 'POSTBOOT_UPSTREAM') }}"
    lab_folder: "{{ lookup('ansible.builtin.env', 'MOLECULE_EPHEMERAL_DIRECTORY') }}/lab"
    kubectl: "{{ lab_folder }}/bin/kubectl --kubeconfig={{ lab_folder }}/admin.conf --cache-dir={{ lab_folder }}/cache"
    postboot_connection:
      kubeconfig: "{{ lab_folder }}/admin.conf"
