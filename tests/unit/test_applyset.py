from ansible_collections.postboot.k8s.plugins.module_utils._engine.applyset import applyset_id
from ansible_collections.postboot.k8s.plugins.module_utils._kube.objects import ref


def test_the_id_is_the_one_that_kubectl_gives():
    assert applyset_id(ref("Secret", "my-set", "test")) == "applyset-0eFHV8ySqp7XoShsGvyWFQD3s96yqwHmzc4e0HR1dsY-v1"
