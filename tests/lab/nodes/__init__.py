"""Real kubeadm nodes in Linux namespaces. docs/rollouts.md says what they need and what they do not cover."""
