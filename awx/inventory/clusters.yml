---
plugin: postboot.k8s.clusters
# The guests of the management cluster that the job's credential reaches. For a kubeconfig's contexts, remove this.
source: secrets
groups:
  canary: postboot_cluster.labels.canary | default('') == 'true'
