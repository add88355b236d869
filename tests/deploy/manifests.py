"""What Kubernetes would make of the objects that its API server holds."""

import base64
import json
import re

from tests.deploy.machine import Container

_KINDS = "deployment,statefulset,job,service,configmap,secret,networkpolicy,hpa,pdb"


def selects(selector, labels):
    return selector.get("matchLabels", {}).items() <= labels.items()


def port_number(pod, port):
    named = {p["name"]: p["containerPort"] for p in pod["spec"]["containers"][0]["ports"]}
    return named.get(port, port)


class Manifests:
    def __init__(self, cluster):
        self._objects = json.loads(cluster.kubectl(f"get {_KINDS} -o json"))["items"]
        workloads = self.of("Deployment") | self.of("StatefulSet") | self.of("Job")
        self.pods = {name: each["spec"]["template"] for name, each in workloads.items()}

    def of(self, kind):
        return {each["metadata"]["name"]: each for each in self._objects if each["kind"] == kind}

    def endpoints(self):
        """The pod and the port behind each service's `name:port`."""
        return {
            f"{name}:{port['port']}": (pod_name, port_number(pod, port["targetPort"]))
            for name, service in self.of("Service").items()
            for port in service["spec"]["ports"]
            for pod_name, pod in self.pods.items()
            if selects({"matchLabels": service["spec"]["selector"]}, pod["metadata"]["labels"])
        }

    def allows(self, caller, callee, port):
        """Whether the network policies let one pod reach another."""

        def lets(pod, direction, side, peer):
            return any(
                {"port": port, "protocol": "TCP"} in rule["ports"]
                and (side not in rule or any(names(each, peer) for each in rule[side]))
                for policy in self.of("NetworkPolicy").values()
                if names(policy["spec"], pod)
                for rule in policy["spec"].get(direction, ())
            )

        def names(holder, pod):
            labels = self.pods[pod]["metadata"]["labels"]
            return "podSelector" in holder and selects(holder["podSelector"], labels)

        return lets(caller, "egress", "to", callee) and lets(callee, "ingress", "from", caller)

    def containers(self, name, folder):
        """A pod's containers, in the order that they start."""
        spec = self.pods[name]["spec"]
        for volume in spec.get("volumes", ()):
            (path := folder / name / volume["name"]).mkdir(parents=True)
            for file, text in self._files(volume).items():
                (path / file).write_text(text)
        containers = [*spec.get("initContainers", ()), *spec["containers"]]
        # Pooled, since an init container writes paths that the main one reads.
        mounts = {
            mount["mountPath"]: folder / name / mount["name"]
            for container in containers
            for mount in container.get("volumeMounts", ())
        }
        return [self._container(name, each, mounts) for each in containers]

    def _container(self, pod, spec, mounts):
        env = {}
        for source in spec.get("envFrom", ()):
            env |= self.of("ConfigMap")[source["configMapRef"]["name"]]["data"]
        for variable in spec.get("env", ()):
            if "value" in variable:
                env[variable["name"]] = variable["value"]
                continue
            reference = variable["valueFrom"]["secretKeyRef"]
            secret = self._secret(reference["name"])
            if reference["key"] in secret or not reference.get("optional"):
                env[variable["name"]] = secret[reference["key"]]
        words = [*spec.get("command", ()), *spec.get("args", ())]
        command = [re.sub(r"\$\((\w+)\)", lambda found: env[found[1]], word) for word in words]
        return Container(pod, command, env, mounts)

    def _files(self, volume):
        if "configMap" in volume:
            return self.of("ConfigMap")[volume["configMap"]["name"]].get("data", {})
        return self._secret(volume["secret"]["secretName"]) if "secret" in volume else {}

    def _secret(self, name):
        data = self.of("Secret")[name]["data"]
        return {key: base64.b64decode(value).decode() for key, value in data.items()}
