---
# A pod network for a cluster of one node: a Linux bridge, with addresses from 10.244.0.0/16.
# It is good for trying out post_bootstrap, and as a pattern for a network plugin of your own:
#
#   post_bootstrap_network_plugin:
#     name: custom
#     src: bridge-network.yml
#
# Limits:
# - One node only. Nothing routes between nodes, and each would hand out the same addresses.
# - IPv4 only, and NetworkPolicies are not enforced.
# - The node needs the reference CNI programs (bridge, host-local, portmap, loopback) in /opt/cni/bin.
#   kubeadm's packages put them there.
# - Removing it leaves the bridge and /etc/cni/net.d/10-bridge-network.conflist on the node.
apiVersion: v1
kind: ConfigMap
metadata:
  name: bridge-network
  namespace: kube-system
data:
  bridge-network.conflist: |
    {
      "cniVersion": "1.0.0",
      "name": "bridge-network",
      "plugins": [
        {
          "type": "bridge",
          "bridge": "cni0",
          "isDefaultGateway": true,
          "ipMasq": true,
          "hairpinMode": true,
          "ipam": {"type": "host-local", "ranges": [[{"subnet": "10.244.0.0/16"}]]}
        },
        {"type": "portmap", "capabilities": {"portMappings": true}}
      ]
    }
---
apiVersion: apps/v1
kind: DaemonSet
metadata:
  name: bridge-network
  namespace: kube-system
spec:
  selector:
    matchLabels:
      app.kubernetes.io/name: bridge-network
  template:
    metadata:
      labels:
        app.kubernetes.io/name: bridge-network
    spec:
      # The node is not Ready, and has no pod network, until this pod has run.
      hostNetwork: true
      tolerations:
        - operator: Exists
      priorityClassName: system-node-critical
      automountServiceAccountToken: false
      containers:
        - name: install
          image: docker.io/library/busybox:1.37.0
          command:
            - sh
            - -ec
            # The rename keeps the container runtime from reading half a file.
            - |
              cp /config/bridge-network.conflist /net.d/bridge-network.tmp
              mv /net.d/bridge-network.tmp /net.d/10-bridge-network.conflist
              trap 'exit 0' TERM
              sleep 2147483647 &
              wait
          readinessProbe:
            exec:
              command: [test, -f, /net.d/10-bridge-network.conflist]
          resources:
            requests:
              cpu: 10m
              memory: 8Mi
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities:
              drop: [ALL]
          volumeMounts:
            - name: config
              mountPath: /config
              readOnly: true
            - name: net-d
              mountPath: /net.d
      volumes:
        - name: config
          configMap:
            name: bridge-network
        - name: net-d
          hostPath:
            path: /etc/cni/net.d
            type: DirectoryOrCreate
