"""Small random clusters, whose pods use every rule that slicepack models.

Many share one API server. Each has its own nodes, topology keys, pod labels and claims, so none can
affect another.
"""

import random
from dataclasses import dataclass, field

from harness import fleet, rules
from harness import workloads as w
from harness.api import Object
from harness.pods import APP

NAMESPACES = {"rules-a": {"tier": "1"}, "rules-b": {"tier": "2"}, "rules-c": {}}
PRIORITIES = {"low": 1, "middle": 2, "high": 3}
TERMINATING = "terminating"

_HOME = "rules-a"
_OLD_ZONE = "failure-domain.beta.kubernetes.io/zone"
_REGION = "topology.kubernetes.io/region"
_GCE_DRIVER = "pd.csi.storage.gke.io"
_GCE_PLUGIN = "kubernetes.io/gce-pd"
_THEMES = ("ports", "affinity", "spread", "volumes", "limits")


def shared_objects() -> list[Object]:
    """What all the cases refer to."""
    return [
        *(
            {"kind": "Namespace", "metadata": {"name": name, "labels": labels}}
            for name, labels in NAMESPACES.items()
        ),
        *(w.priority_class(name, value, preempts=False) for name, value in PRIORITIES.items()),
        rules.storage_class("now", "Immediate"),
        rules.storage_class("late", "WaitForFirstConsumer"),
    ]


@dataclass
class Case:
    seed: int
    nodes: list[str] = field(default_factory=list)
    objects: list[Object] = field(default_factory=list)  # All but the probes.
    probes: list[Object] = field(default_factory=list)  # The pods to compare on.
    unmodelled: set[str] = field(default_factory=set)  # Of those, by name.
    # Once the objects exist:
    deletions: list[Object] = field(default_factory=list)
    statuses: list[tuple[Object, Object]] = field(default_factory=list)
    owned_claims: dict[str, Object] = field(default_factory=dict)  # By the name of their probe.


def draw_case(seed: int, minor_version: int) -> Case:
    return _Dice(seed, minor_version).draw()


def _is(key: str, operator: str, *values: str) -> Object:
    return {"key": key, "operator": operator, "values": list(values)}


class _Dice(random.Random):
    def __init__(self, seed: int, minor_version: int) -> None:
        super().__init__(seed)
        self.case = Case(seed)
        self.id = f"c{seed}"
        self.minor_version = minor_version
        # With every rule in every pod, nearly no node would be left.
        self.themes = set(self.sample(_THEMES, self.choice([1, 1, 1, 2, 3])))
        self.claims: list[str] = []
        self.doubtful_claims: set[str] = set()
        self.doubtful = False  # Whether the pod being drawn is one that slicepack does not model.

    def one_in(self, count: int) -> bool:
        return self.randrange(count) == 0

    def draw(self) -> Case:
        for i in range(self.randint(3, 5)):
            self.add_node(f"{self.id}-n{i}")
        if self.themes & {"volumes", "limits"}:
            for i in range(4):
                self.add_claim(f"{self.id}-v{i}")
        for i in range(self.randint(2, 5)):
            self.add_resident(f"{self.id}-r{i}")
        for i in range(self.choice([0, 1, 2])):
            self.add_nominee(f"{self.id}-w{i}")
        for i in range(4):
            self.add_probe(f"{self.id}-p{i}")
        return self.case

    # Nodes and storage

    def add_node(self, name: str) -> None:
        labels = {"case": self.id, f"{self.id}/host": name}
        for key, values in [
            (f"{self.id}/zone", ["a", "a", "b", "b", "c"]),
            (f"{self.id}/rack", ["1", "2", ""]),
            (self.choice([rules.ZONE, rules.ZONE, _OLD_ZONE]), ["a", "b"]),
        ]:
            if not self.one_in(8):
                labels[key] = self.choice(values)
        if self.one_in(3):
            labels[_REGION] = self.choice("rs")
        taint = "repair" if self.one_in(8) else None
        node = fleet.node(name, cpu=self.choice([2, 8, 8]), labels=labels, taint=taint)
        node["spec"]["unschedulable"] = self.one_in(20)
        self.case.nodes.append(name)
        self.case.objects.append(node)
        if "limits" in self.themes and not self.one_in(5):
            limits = rules.attach_limit(name, self.randint(0, 3), self.driver())
            if self.one_in(2):
                migrated = {"storage.alpha.kubernetes.io/migrated-plugins": f"other,{_GCE_PLUGIN}"}
                limits = w.annotated(limits, migrated)
            self.case.objects.append(limits)

    def driver(self) -> str:
        return rules.DRIVER if self.one_in(6) else _GCE_DRIVER

    def node_term(self) -> Object:
        zone, rack = f"{self.id}/zone", f"{self.id}/rack"
        choices = [_is(zone, "In", "a"), _is(zone, "In", "b", "c"), _is(zone, "NotIn", "a")]
        choices += [_is(rack, "Exists"), _is(rack, "DoesNotExist"), _is(rack, "Gt", "1")]
        term = {"matchExpressions": self.sample(choices, self.choice([1, 1, 2]))}
        named = {"matchFields": [_is("metadata.name", "In", self.choice(self.case.nodes))]}
        return self.choice([term, term, term, term, named, term | named])

    def add_volume(self, name: str, modes: list[str]) -> None:
        volume = rules.volume(name, modes=modes)
        spec = volume["spec"]
        spec["csi"]["driver"] = self.driver()
        if "volumes" in self.themes and self.one_in(2):
            terms = [self.node_term() for _ in range(self.choice([1, 1, 2]))]
            spec["nodeAffinity"] = {"required": {"nodeSelectorTerms": terms}}
        if "volumes" in self.themes and self.one_in(3):
            zone = {self.choice([rules.ZONE, _OLD_ZONE]): self.choice(["a", "b", "b__a"])}
            volume = w.labelled(volume, zone | ({_REGION: "r"} if self.one_in(4) else {}))
        elif self.one_in(12) and "nodeAffinity" not in spec:
            spec["gcePersistentDisk"] = {"pdName": spec.pop("csi")["volumeHandle"]}
            self.doubtful_claims.add(name)
        elif self.one_in(10):
            spec["nfs"] = {"server": "example.invalid", "path": "/" + spec.pop("csi")["driver"]}
        self.case.objects.append(volume)
        if "limits" in self.themes and self.one_in(2):
            attached = {"attacher": self.driver(), "nodeName": self.choice(self.case.nodes)}
            attached_spec = attached | {"source": {"persistentVolumeName": name}}
            self.case.objects.append(
                {"kind": "VolumeAttachment", "metadata": {"name": name}, "spec": attached_spec}
            )

    def add_claim(self, name: str) -> None:
        self.claims.append(name)
        faults = ["missing", "no volume", "now", "late", "binding", "lost", "deleted"]
        fault = self.choice(faults) if self.one_in(5) else None
        if fault == "missing":
            return
        once = "volumes" in self.themes and self.one_in(3)
        modes = ["ReadWriteOncePod" if once else "ReadWriteMany"]
        claim = w.merged(rules.claim(name, modes), {"metadata": {"namespace": _HOME}})
        if fault in ("now", "late", "binding"):
            del claim["metadata"]["annotations"]
        if fault in ("now", "late"):
            claim["spec"] |= {"volumeName": None, "storageClassName": fault}
        elif fault != "no volume":
            self.add_volume(name, modes)
        if fault == "late":
            self.doubtful_claims.add(name)
        if fault == "lost":
            self.case.statuses.append((claim, {"phase": "Lost"}))
        if fault == "deleted":
            self.case.deletions.append(claim)
        self.case.objects.append(claim)

    # Pods

    def selector(self) -> Object | None:
        app, role = f"{self.id}/app", f"{self.id}/role"
        one, other = self.sample("xy", 2)
        choices: list[Object | None] = [{"matchLabels": {app: one}}] * 6
        choices += [
            {"matchExpressions": [_is(app, "In", one, other, one)]},
            {"matchExpressions": [_is(app, "Exists"), _is(app, "NotIn", one)]},
            {"matchExpressions": [_is(role, "Exists")]},
            {"matchLabels": {app: one}, "matchExpressions": [_is(role, "DoesNotExist")]},
            {"matchExpressions": [_is(role, "NotIn", "main")]},
        ]
        return self.choice([{}, None]) if self.one_in(10) else self.choice(choices)

    def topology_key(self) -> str:
        return f"{self.id}/{self.choice(['host', 'zone', 'zone', 'rack'])}"

    def pod_term(self) -> Object:
        term: Object = {"labelSelector": self.selector(), "topologyKey": self.topology_key()}
        if self.one_in(4):
            term["namespaces"] = self.sample(list(NAMESPACES), self.randint(1, 2))
        if self.one_in(3):
            by_name = _is("kubernetes.io/metadata.name", "In", "rules-a", "rules-c")
            term["namespaceSelector"] = self.choice(
                [{}, {"matchLabels": {"tier": self.choice("12")}}, {"matchExpressions": [by_name]}]
            )
            if self.one_in(6):
                term["namespaceSelector"] = {"matchExpressions": [_is("tier", "NotIn", "1")]}
                self.doubtful = True
        if self.may_add_role(term):
            term[self.choice(["matchLabelKeys", "mismatchLabelKeys"])] = [f"{self.id}/role"]
        return term

    def may_add_role(self, rule: Object) -> bool:
        selector = rule["labelSelector"]
        return selector is not None and "role" not in str(selector) and self.one_in(5)

    def spread_constraint(self, key: str) -> Object:
        constraint: Object = {
            "topologyKey": f"{self.id}/{key}",
            "labelSelector": self.selector(),
            "maxSkew": self.choice([1, 1, 1, 2]),
            "whenUnsatisfiable": "ScheduleAnyway" if self.one_in(10) else "DoNotSchedule",
        }
        if self.one_in(4) and constraint["whenUnsatisfiable"] == "DoNotSchedule":
            constraint["minDomains"] = self.randint(2, 4)
        for policy in ("nodeAffinityPolicy", "nodeTaintsPolicy"):
            if self.one_in(2):
                constraint[policy] = self.choice(["Honor", "Ignore"])
        if self.may_add_role(constraint):
            constraint["matchLabelKeys"] = [f"{self.id}/role"]
        return constraint

    def add_ports(self, spec: Object) -> None:
        number = self.choice([80, 80, 80, 81])
        port: Object = {"containerPort": number, "protocol": "UDP" if self.one_in(5) else "TCP"}
        if self.one_in(5):
            spec["hostNetwork"] = True
        elif not self.one_in(8):
            port |= {"hostPort": number, "hostIP": self.choice(["", "0.0.0.0", "::1", "127.0.0.2"])}
        if self.one_in(5) and self.minor_version >= 34:
            policy = self.choice(["Always", None])
            first = {"name": "first", "image": "example.invalid/first", "restartPolicy": policy}
            spec["initContainers"] = [first | {"ports": [port]}]
        else:
            spec["containers"][0]["ports"] = [port]

    def add_volumes(self, spec: Object, name: str) -> None:
        claims = self.sample(self.claims, self.choice([1, 1, 2]))
        self.doubtful |= bool(self.doubtful_claims.intersection(claims))
        spec |= rules.mounting(*claims)
        if self.one_in(3):
            spec["volumes"].append({"name": "inline", "csi": {"driver": _GCE_DRIVER}})
        if self.one_in(10):
            spec["volumes"].append({"name": "old", "gcePersistentDisk": {"pdName": name}})
            self.doubtful = True

    def pod(self, name: str, *, is_probe: bool = False) -> Object:
        self.doubtful = False
        labels = {f"{self.id}/app": self.choice("xxy")}
        if self.one_in(2):
            labels[f"{self.id}/role"] = self.choice(["main", "side"])
        template = w.cpu(self.choice([0.5, 1]), priorityClassName=self.choice(list(PRIORITIES)))
        pod = w.labelled(w.pod(name, template, self.id), labels)
        pod["metadata"]["namespace"] = self.choice(list(NAMESPACES)) if self.one_in(5) else _HOME
        spec = pod["spec"]
        spec["affinity"] = {}
        if "ports" in self.themes and not self.one_in(4):
            self.add_ports(spec)
        if "affinity" in self.themes:
            for kind in ("podAffinity", "podAntiAffinity"):
                if self.one_in(2 if is_probe else 3):
                    terms = [self.pod_term() for _ in range(self.choice([1, 1, 1, 2]))]
                    spec["affinity"][kind] = {rules.REQUIRED: terms}
        if "spread" in self.themes and is_probe:
            keys = self.sample(["host", "zone", "rack"], self.choice([1, 1, 2]))
            spec["topologySpreadConstraints"] = [self.spread_constraint(key) for key in keys]
        if self.claims and not self.one_in(5):
            self.add_volumes(spec, name)
        return pod

    def add_resident(self, name: str) -> None:
        pod = self.pod(name)
        pod["spec"]["nodeName"] = (
            f"{self.id}-gone" if self.one_in(15) else self.choice(self.case.nodes)
        )
        pod["spec"]["schedulerName"] = self.choice(["slicepack", "default-scheduler"])
        if self.one_in(8):
            pod = w.labelled(pod, {APP: TERMINATING})
            self.case.deletions.append(pod)
        elif self.one_in(12):
            self.case.statuses.append((pod, {"phase": "Succeeded"}))
        self.case.objects.append(pod)

    def add_nominee(self, name: str) -> None:
        """It fits nowhere and may not preempt, so kube-scheduler leaves its nomination alone."""
        pod = self.pod(name)
        pod["spec"]["nodeSelector"] = {"case": "none"}
        if self.one_in(6):
            pod["spec"]["schedulerName"] = "default-scheduler"
        self.case.objects.append(pod)
        self.case.statuses.append((pod, {"nominatedNodeName": self.choice(self.case.nodes)}))

    def add_ephemeral_volume(self, pod: Object) -> None:
        name = pod["metadata"]["name"]
        claim = rules.claim(f"{name}-scratch")
        claim["metadata"]["namespace"] = pod["metadata"]["namespace"]
        source = {"volumeClaimTemplate": {"spec": claim["spec"] | {"volumeName": None}}}
        pod["spec"].setdefault("volumes", []).append({"name": "scratch", "ephemeral": source})
        self.add_volume(f"{name}-scratch", ["ReadWriteMany"])
        self.doubtful |= f"{name}-scratch" in self.doubtful_claims
        if not self.one_in(4):
            self.case.owned_claims[name] = claim
        elif self.one_in(2):
            self.case.objects.append(claim)

    def add_probe(self, name: str) -> None:
        pod = self.pod(name, is_probe=True)
        spec = pod["spec"]
        spec["nodeSelector"] = {"case": self.id}
        if self.one_in(5):
            terms = {"nodeSelectorTerms": [self.node_term(), self.node_term()]}
            spec["affinity"]["nodeAffinity"] = {rules.REQUIRED: terms}
        if self.one_in(2):
            spec["tolerations"] = [{"key": "repair", "operator": "Exists"}]
        if self.claims and self.one_in(8):
            self.add_ephemeral_volume(pod)
        self.case.probes.append(pod)
        if self.doubtful:
            self.case.unmodelled.add(name)
