---
name: Kubeconfig
description: A kubeconfig with one or more contexts
kind: cloud
inputs:
  fields:
    - id: kubeconfig
      label: Kubeconfig
      type: string
      secret: true
      multiline: true
  required: [kubeconfig]
injectors:
  file:
    template: !unsafe "{{ kubeconfig }}"
  env:
    KUBECONFIG: !unsafe "{{ tower.filename }}"
