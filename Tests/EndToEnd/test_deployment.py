"""The files under docker/, as far as they can be checked with no container engine and no cluster."""

import json
import re
import subprocess
import sys
from pathlib import Path
from typing import Any

import pytest
import yaml
from conftest import APP_ID, TOPICS, attestmill, eventually, free_port
from front import Front
from probes import get

ROOT = Path(__file__).parents[2]
DOCKER = ROOT / "docker"
MANUAL = "".join((ROOT / "docs" / page).read_text() for page in ("monitoring.md", "alerts.md"))
METRIC = r"attestmill_[a-z_]+"
Json = dict[str, Any]


def load(name: str) -> Json:
    return yaml.safe_load((DOCKER / name).read_text())


ALERTS = [rule for group in load("prometheus/alerts.yml")["groups"] for rule in group["rules"]]
PANELS = json.loads((DOCKER / "grafana/dashboard.json").read_text())["panels"]
PANEL_QUERIES = [target for panel in PANELS for target in panel.get("targets", [])]
MANIFESTS = sorted(set(DOCKER.glob("kubernetes/*.yaml")) - {DOCKER / "kubernetes/kustomization.yaml"})
RESOURCES = [resource for path in MANIFESTS for resource in yaml.safe_load_all(path.read_text())]
PODS = [resource["spec"]["template"] for resource in RESOURCES if "template" in resource["spec"]]


def run(*command: object, stdin: str = "") -> str:
    done = subprocess.run([*map(str, command)], input=stdin, capture_output=True, text=True, check=False)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout + done.stderr


def of_kind(kind: str) -> dict[str, Json]:
    return {resource["metadata"]["name"]: resource["spec"] for resource in RESOURCES if resource["kind"] == kind}


def metrics_in(text: str) -> set[str]:
    return {name.removesuffix("_bucket") for name in re.findall(METRIC, text)}


def queried_metrics() -> set[str]:
    return metrics_in(" ".join(query["expr"] for query in ALERTS + PANEL_QUERIES))


def exported_metrics() -> set[str]:
    """From the sources, since some exist only for a moment."""
    sources = "".join(path.read_text() for path in ROOT.glob("Sources/**/*.swift"))
    return set(re.findall(rf'"({METRIC})"', sources))


def test_prometheus_takes_the_configuration_and_the_rules(promtool):
    run(promtool, "check", "config", DOCKER / "prometheus/prometheus.yml")
    assert f"{len(ALERTS)} rules found" in run(promtool, "check", "rules", DOCKER / "prometheus/alerts.yml")


def test_each_alert_fires_in_its_trouble_and_none_in_health(promtool):
    cases = DOCKER / "prometheus/alerts_test.yml"
    run(promtool, "test", "rules", cases)
    assert set(re.findall(r'alertname="(\w+)"', cases.read_text())) == {rule["alert"] for rule in ALERTS}


def test_the_dashboards_queries_are_promql(promtool, tmp_path):
    rules = [
        {"record": f"query:{number}", "expr": query["expr"].replace("$__rate_interval", "5m")}
        for number, query in enumerate(PANEL_QUERIES)
    ]
    (tmp_path / "rules.yml").write_text(json.dumps({"groups": [{"name": "dashboard", "rules": rules}]}))
    run(promtool, "check", "rules", tmp_path / "rules.yml")
    assert len({panel["id"] for panel in PANELS}) == len(PANELS)


def test_alerts_and_dashboard_use_only_metrics_that_exist_and_the_manual_lists_all():
    assert set() < queried_metrics() <= exported_metrics()
    assert set(re.findall(rf"^\| `({METRIC})`", MANUAL, re.MULTILINE)) == exported_metrics()
    assert metrics_in(MANUAL) <= exported_metrics()


def test_each_alert_has_its_section():
    assert re.findall(r"^## (Attestmill\w+)\n\n\w", MANUAL, re.MULTILINE) == [rule["alert"] for rule in ALERTS]


def test_queries_use_only_labels_that_a_service_serves(mill, apple, promtool):
    mill.init()
    ports = (free_port(), free_port(), free_port(), Front(mill).port)
    mill.worker("--http", f"127.0.0.1:{ports[0]}")
    mill.worker("--standby", "--http", f"127.0.0.1:{ports[2]}", store="standby")
    mill.start("apple", "--store", mill.folder / "apple", "--http", f"127.0.0.1:{ports[1]}", *apple.options)
    mill.send({"type": "unsupported", "id": "1", "app_id": APP_ID})
    fleeting = "attestmill_restore_records_read"

    def full_pages() -> list[str]:
        pages = [get(port, "/metrics")[1] for port in ports]
        return pages if queried_metrics() - {fleeting} <= metrics_in("".join(pages)) else []

    pages = eventually(full_pages, "sample of every metric")

    labels: dict[str, set[str]] = {}
    for page in pages:
        run(promtool, "check", "metrics", stdin=page)
        for name, pairs in re.findall(rf"^({METRIC})(.*)", page, re.MULTILINE):
            labels.setdefault(name, {"job", "instance"}).update(re.findall(r'(\w+)="', pairs))
    labels[fleeting] = labels["attestmill_partition_state"] - {"state"}

    for query in ALERTS + PANEL_QUERIES:
        text = query.get("legendFormat") or query["annotations"]["summary"]
        groupings = " ".join(re.findall(r"by \((.*?)\)", query["expr"]))
        used = re.findall(r'(\w+)[=!]~?=?"', query["expr"]) + re.findall(r"\w+", groupings)
        used += re.findall(r"\{\{(?: \$labels\.)?(\w+)", text)
        served = set().union(*(labels.get(name, set()) for name in re.findall(METRIC, query["expr"])))
        assert set(used) <= served, query


def test_compose_fits_its_schema():
    checker = Path(sys.executable).with_name("check-jsonschema")
    run(checker, "--builtin-schema", "vendor.compose-spec", DOCKER / "compose.yaml")


def test_kubernetes_takes_the_manifests():
    report = run(Path(sys.executable).with_name("kubernetes-validate"), "--strict", *MANIFESTS)
    # It has no schemas for KEDA's and Strimzi's kinds, and only warns of those.
    own = [resource for resource in RESOURCES if not re.match("keda|kafka", resource["apiVersion"])]
    assert report.count("INFO") == len(own) > 0, report


def test_the_manifests_name_only_what_one_of_them_makes():
    kustomization = load("kubernetes/kustomization.yaml")
    assert {*kustomization["resources"], "gateway.yaml", "front.yaml"} == {path.name for path in MANIFESTS}
    made = {generator["name"] for generator in kustomization["configMapGenerator"]} | of_kind("KafkaUser").keys()
    named = set(
        re.findall(
            r'"(?:name|secretName)": "(attestmill-[\w-]+)"',
            json.dumps(PODS + [*of_kind("TriggerAuthentication").values()]),
        )
    )
    assert named - made == {"attestmill-apple", "attestmill-front-secrets"}
    for name, budget in of_kind("PodDisruptionBudget").items():
        assert budget["selector"]["matchLabels"] == of_kind("Deployment")[name]["template"]["metadata"]["labels"]

    (scaling,) = of_kind("ScaledObject").values()
    assert scaling["scaleTargetRef"]["name"] in of_kind("Deployment")
    assert (
        scaling["maxReplicaCount"] <= of_kind("KafkaTopic")[scaling["triggers"][0]["metadata"]["topic"]]["partitions"]
    )


def test_a_pod_has_time_to_drain_and_checkpoint():
    for name in ("attestmill-worker", "attestmill-standby"):
        pod = of_kind("Deployment")[name]["template"]["spec"]
        words = pod["containers"][0]["args"]
        assert pod["terminationGracePeriodSeconds"] >= int(words[words.index("--drain-ms") + 1]) / 1000 + 30


def test_only_workers_may_write_what_is_trusted():
    def writers(topic: str) -> set[str]:
        def covers(resource: Json) -> bool:
            name, is_prefix = f"attestmill.{topic}", resource.get("patternType") == "prefix"
            return name.startswith(resource["name"]) if is_prefix else name == resource["name"]

        return {
            user.removeprefix("attestmill-")
            for user, spec in of_kind("KafkaUser").items()
            for rule in spec["authorization"]["acls"]
            if {"Write", "All"} & set(rule["operations"]) and covers(rule["resource"])
        }

    assert writers("verdicts") == writers("state") == writers("receipts") == {"worker", "standby"}
    assert writers("devicecheck-results") == {"gateway"}
    assert writers("replies") == {"worker", "standby", "gateway"}


def test_whoever_writes_may_do_so_idempotently():
    for user, spec in of_kind("KafkaUser").items():
        operations = {operation for rule in spec["authorization"]["acls"] for operation in rule["operations"]}
        assert ("Write" in operations) == ("IdempotentWrite" in operations), user


def test_the_topics_are_those_that_init_makes(full_mill):
    full_mill.run("init", "--policy", DOCKER / "kubernetes/policy.json", "--partitions", 2)
    for name in TOPICS:
        made = full_mill.settings(name)
        declared = of_kind("KafkaTopic")[f"attestmill.{name}"]["config"]
        # It is set only where there are three brokers.
        assert declared.pop("min.insync.replicas") == 2
        assert {setting: str(value).lower() for setting, value in declared.items()} == {
            setting: made[setting].lower() for setting in declared
        }


def container_commands() -> list[tuple[list[str], list[str]]]:
    """The arguments of each container, and the names of its own variables."""
    default = json.loads((DOCKER / "Dockerfile").read_text().rpartition("\nCMD ")[2])
    services = [service for service in load("compose.yaml")["services"].values() if "build" in service]
    containers = [container for pod in PODS for container in pod["spec"]["containers"]]
    return [(service.get("command", default), list(service["environment"])) for service in services] + [
        (container["args"], [variable["name"] for variable in container.get("env", [])]) for container in containers
    ]


@pytest.mark.parametrize(("words", "variables"), container_commands())
def test_containers_give_the_options_that_their_commands_take_and_need(words, variables):
    text = attestmill(words[0], "--help").stdout
    given = {word for word in words if word.startswith("--")}
    given |= {name.replace("ATTESTMILL_", "--").replace("_", "-").lower() for name in variables if "_X_" not in name}
    usage = next(line for line in text.splitlines() if line.startswith("Usage:"))
    assert set(re.findall(r"--[a-z-]+", usage)) <= given <= set(re.findall(r"--[a-z-]+", text))


@pytest.mark.parametrize("name", ["policy.json", "kubernetes/policy.json"])
def test_the_sample_policies_are_valid(name):
    attestmill("policy", "check", DOCKER / name)
