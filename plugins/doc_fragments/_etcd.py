"""The options that say how etcd is reached."""

from __future__ import annotations


class ModuleDocFragment:
    DOCUMENTATION = r"""
requirements:
  - cryptography 42 or later
options:
  etcd_endpoints:
    description:
      - Client URLs of etcd, to connect directly. Members that are left out are asked at the URLs that they advertise.
      - Without it, each member is reached through a port-forward to its static pod.
    type: list
    elements: str
  etcd_ca_cert:
    description:
      - etcd's CA certificate, as PEM text or as a path on the host where the task runs. With kubeadm it is
        C(/etc/kubernetes/pki/etcd/ca.crt).
      - Every member's chain is verified, whatever O(validate_certs) says. With O(etcd_endpoints), so is its name.
      - Needs either O(etcd_ca_key), or O(etcd_client_cert) and O(etcd_client_key).
    type: str
  etcd_ca_key:
    description: The CA's key, as PEM text or a path. From it, a client certificate is made that lasts 15 minutes.
    type: str
  etcd_client_cert:
    description: A client certificate that etcd's CA signed, as PEM text or a path.
    type: str
  etcd_client_key:
    description: The key of O(etcd_client_cert), as PEM text or a path.
    type: str
  etcd_ca_secret:
    description:
      - A Secret with the CA in C(tls.crt) and C(tls.key), in place of the four options above. Cluster API names it
        C(<cluster>-etcd).
      - With O(kubeconfig_secret) it is read from the management cluster.
      - If it has no key, the client certificate in C(<cluster>-apiserver-etcd-client) is used.
    type: dict
    suboptions:
      name:
        description: The Secret's name.
        type: str
        required: true
      namespace:
        description: Its namespace. Defaults to that of O(kubeconfig_secret), else to V(default).
        type: str
  etcd_timeout:
    description: Seconds to wait for one answer of one member.
    type: int
    default: 10
"""
