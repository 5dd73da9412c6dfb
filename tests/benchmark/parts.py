"""Each part yields rows: what was compared, its two sides, and the result."""

import json
import time
from concurrent.futures import ThreadPoolExecutor
from functools import partial

from support.manifests import config_map, crd, text_of

from .job import CALICO, UPSTREAM, freshen, ours, theirs
from .measuring import in_turn, measure, measure_task

# The API server holds the first objects of a CRD back until it is this old, and is busy with its schema meanwhile.
CRD_SETTLING = 6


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


def fleet(one, other, rounds):
    def hosts(count):
        inventory = one.folder / f"hosts-{count}.json"
        inventory.write_text(json.dumps({"clusters": {"hosts": {f"cluster-{n}": None for n in range(count)}}}))
        return partial(ours, one, "--inventory", inventory)

    _converged(one, ours)
    few, many = in_turn(min(rounds, 3), hosts(10), hosts(100))
    ratios = many.seconds / few.seconds / 10, many.megabytes / few.megabytes
    yield "Converged: 10, 100 hosts", few, many, "{:.2f}x the time for each, {:.2f}x the memory".format(*ratios)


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


PARTS = {part.__name__: part for part in (converged, first, check, calico, fleet, nodes, objects, crds)}
