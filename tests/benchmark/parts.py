"""Each part yields rows: what was compared, its two sides, and the result."""

import json
import shutil
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from functools import partial

from lab.bastion import bastion as running_bastion
from lab.proxy import Proxy
from support.checkout import ROOT
from support.manifests import config_map, crd, text_of
from support.released import collection_in

from .job import CALICO, UPSTREAM, freshen, ours, released, theirs
from .measuring import HERE, in_turn, measure, measure_task

# The API server holds the first objects of a CRD back until it is this old, and is busy with its schema meanwhile.
CRD_SETTLING = 6
LATENCY = 0.05


def _faster(title, baseline, run):
    return title, baseline, run, f"{baseline.seconds / run.seconds:.1f}x faster"


def _growth(title, small, large):
    return title, small, large, f"{large.seconds / small.seconds:.1f}x the time"


def _on_fresh(cluster, side, *flags):
    freshen(cluster)
    time.sleep(CRD_SETTLING)
    return side(cluster, *flags)


def _converged(cluster, side):
    _on_fresh(cluster, side)
    time.sleep(CRD_SETTLING)
    return partial(side, cluster)


def converged(one, other, rounds):
    yield _faster(
        "Converged: kubernetes.core, ours", *in_turn(rounds, _converged(one, theirs), _converged(other, ours))
    )


def idle(one, other, rounds):
    book = one.folder / "debug.yml"
    book.write_text(json.dumps([{"hosts": "localhost", "gather_facts": False, "tasks": [{"debug": {}}]}]))
    sides = partial(measure, one, "ansible-playbook", book), _converged(one, ours)
    yield _growth("One `debug` task, a converged run", *in_turn(rounds, *sides))


def bytecode(one, other, rounds):
    copy = collection_in(one.folder)
    for name in ("meta", "playbooks", "plugins", "roles"):
        shutil.copytree(ROOT / name, copy / name)
    (copy / "plugins/action/__init__.py").write_text("")
    job = _converged(one, ours)
    sides = partial(job, ANSIBLE_COLLECTIONS_PATH=one.folder), job
    yield _faster("Converged: without, with our import finder", *in_turn(rounds, *sides))


def first(one, other, rounds):
    sides = (partial(_on_fresh, one, side) for side in (theirs, ours))
    yield _faster("First run: kubernetes.core, ours", *in_turn(rounds, *sides))


def check(one, other, rounds):
    _on_fresh(one, ours, "--check")
    sides = (partial(side, one, "--check", "--diff") for side in (theirs, ours))
    yield _faster("--check --diff, fresh: kubernetes.core, ours", *in_turn(rounds, *sides))


def calico(one, other, rounds):
    place = f"--kubeconfig={one.reset().kubeconfig}", f"--cache-dir={one.folder / 'kubectl-cache'}"
    kubectl = partial(measure, one, one.programs / "kubectl", *place, "apply", "--server-side", "-f", CALICO)
    task = partial(measure_task, other.reset(), "network_plugin", name="calico", src=str(CALICO))
    in_turn(1, kubectl, task)
    time.sleep(CRD_SETTLING)
    yield _faster("Converged Calico: kubectl, our task", *in_turn(rounds, kubectl, task))


def _inventory(cluster, count, variables=None):
    path = cluster.folder / f"hosts-{count}.json"
    path.write_text(json.dumps({"clusters": {"hosts": {f"cluster-{n}": variables for n in range(count)}}}))
    return f"--inventory={path}"


def fleet(one, other, rounds):
    old, new = _converged(one, released), _converged(other, ours)
    sides = (
        partial(job, _inventory(cluster, count))
        for job, cluster, count in ((old, one, 100), (new, other, 100), (new, other, 10))
    )
    before, many, few = in_turn(min(rounds, 3), *sides)
    ratios = before.seconds / many.seconds, many.megabytes / before.megabytes
    yield "100 converged clusters: 1.0.0, ours", before, many, "{:.1f}x faster, {:.2f}x the memory".format(*ratios)
    ratios = many.seconds / few.seconds / 10, many.megabytes / few.megabytes
    yield "Converged: 10, 100 clusters", few, many, "{:.2f}x the time for each, {:.2f}x the memory".format(*ratios)


def _delayed(exchange):
    time.sleep(LATENCY)
    exchange.relay()


def _from_afar(cluster, side, proxy):
    """The job, and the file in which its credential helper adds a line for each run."""
    calls = cluster.folder / "helper-calls"
    version = "client.authentication.k8s.io/v1"
    answer = json.dumps({"apiVersion": version, "kind": "ExecCredential", "status": {"token": cluster.token}})
    arguments = ["-c", 'echo >> "$0"; sleep 1; echo "$1"', str(calls), answer]
    url = proxy.front("api", cluster.url, cluster.ca, cluster.pki / "apiserver.crt", cluster.pki / "apiserver.key")
    user = {"exec": {"apiVersion": version, "command": "sh", "args": arguments}}
    kubeconfig = cluster.write_kubeconfig("distant", user, url)
    return partial(_converged(cluster, side), "-e", f"kubeconfig={kubeconfig}"), calls


def distant(one, other, rounds):
    with Proxy() as proxy, proxy.treating(_delayed):
        jobs, files = zip(_from_afar(one, released, proxy), _from_afar(other, ours, proxy))
        *row, result = _faster("Converged, 50 ms away, with a helper of 1 s: 1.0.0, ours", *in_turn(rounds, *jobs))
    calls = (len(file.read_text()) / rounds for file in files)
    yield *row, "{}; runs of the helper: {:g}, {:g}".format(result, *calls)


def _modules_shipped(cluster, job):
    log = cluster.folder / "shipping.log"
    job("-vvv", ANSIBLE_LOG_PATH=log)
    return log.read_text().count("Using module file")


def bastion(one, other, rounds):
    with running_bastion() as host:
        inventory = _inventory(one, 1, host.variables)
        jobs = [partial(_converged(cluster, side), inventory) for cluster, side in ((one, released), (other, ours))]
        shipped = [*map(_modules_shipped, (one, other), jobs)]
        *row, result = _faster("Converged, on a bastion: 1.0.0, ours", *in_turn(rounds, *jobs))
    yield *row, "{}; modules shipped: {}, {}".format(result, *shipped)


def plans(one, other, rounds):
    sample = one.folder / "sample"
    _on_fresh(one, ours, "--check", "-e", f"post_bootstrap_plan_dir={sample}")

    def saving(count):
        command = HERE / "saving.py", sample / "plan.json", str(count), one.folder / f"plan-{count}"
        return partial(measure, one, sys.executable, *command)

    yield _growth(
        "Saving the first run's plan: 100, 1,000 clusters", *in_turn(min(rounds, 3), saving(100), saving(1000))
    )


def _add_nodes(cluster, count):
    images = [{"names": [f"registry.example/team/app-{n}@sha256:{n:064}"], "sizeBytes": 10**8} for n in range(50)]

    def add(number):
        address, labels = f"172.16.{number // 250}.{number % 250 + 1}", {"topology.kubernetes.io/zone": "us-west-2a"}
        cluster.add_node(f"node-{number}", labels, address, control_plane=number < 3, images=images)

    with ThreadPoolExecutor(4) as pool:
        list(pool.map(add, range(count)))


def nodes(one, other, rounds):
    for cluster, count in ((one, 500), (other, 5000)):
        freshen(cluster)
        _add_nodes(cluster, count)
    sides = (partial(measure_task, cluster, "cluster_info") for cluster in (one, other))
    yield _growth("cluster_info: 500, 5,000 Nodes", *in_turn(rounds, *sides))
    sides = (partial(ours, cluster, "--check") for cluster in (one, other))
    yield _growth("The job's checks: 500, 5,000 Nodes", *in_turn(rounds, *sides))


def objects(one, other, rounds):
    def addon(cluster, source, is_first):
        return measure_task(cluster.reset() if is_first else cluster, "addon", name="many", src=str(source))

    sources = {one: one.folder / "200.yml", other: other.folder / "2000.yml"}
    for source in sources.values():
        source.write_text(text_of(*(config_map(f"part-{n}", key="x" * 500) for n in range(int(source.stem)))))
    for title, is_first in (("first run", True), ("converged", False)):
        sides = (partial(addon, cluster, source, is_first) for cluster, source in sources.items())
        yield _growth(f"addon, {title}: 200, 2,000 objects", *in_turn(rounds, *sides))
    other.reset()
    sides = (
        partial(addon, one, UPSTREAM / "calico/v3.32.1/operator-crds.yaml", is_first) for is_first in (True, False)
    )
    installed, again = in_turn(1, *sides)
    yield "Calico's operator CRDs: first run, converged", installed, again, f"{installed.megabytes:.0f} MB"


def crds(one, other, rounds):
    job = _converged(one, ours)
    plain = job()
    for number in range(100):
        one.create(crd(group=f"unrelated-{number}.example.test"))
    time.sleep(CRD_SETTLING)
    crowded = job()
    yield "Converged: no, 100 unrelated CRDs", plain, crowded, f"{crowded.requests - plain.requests} extra requests"


PARTS = {
    part.__name__: part
    for part in (converged, idle, bytecode, first, check, calico, fleet, distant, bastion, plans, nodes, objects, crds)
}
