---
clusters:
  hosts:
    test:
      ansible_connection: local
      postboot_connection:
        # An empty value is refused, so the scenario never falls back to your own kubeconfig.
        kubeconfig: "{{ lookup('ansible.builtin.env', 'TEST_KUBECONFIG') }}"
