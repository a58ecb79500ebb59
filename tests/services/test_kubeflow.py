import subprocess
from graphlib import TopologicalSorter
from pathlib import Path

import yaml

from evenhand.cli import main
from evenhand.pipeline.graph import all_tasks
from projects import Project, march, taste_log
from servers import program

COMPILER = Path(__file__).parents[2] / ".services/kubeflow/bin/evenhand"


def test_the_pipeline_is_the_graph_and_its_commands_give_a_champion(tmp_path, spark):
    cluster = {"secrets": {"MLFLOW_TRACKING_URI": "mlflow/uri"}, "node_selector": {"pool": "gpus"}}
    project = Project(tmp_path / "it's $(a) shop").configure(name="A Shop", execution={"kubernetes": cluster})
    project.write("logs/clicks.csv", taste_log([1, 2, 3]))
    out = tmp_path / "pipeline.yaml"

    subprocess.run([program(COMPILER), "kubeflow", "compile", "-c", project.file, "--out", out], check=True)

    pipeline, platform = yaml.safe_load_all(out.read_text())
    tasks = pipeline["root"]["dag"]["tasks"]
    names = {key: task["taskInfo"]["name"] for key, task in tasks.items()}
    edges = {key: task.get("dependentTasks", []) for key, task in tasks.items()}
    assert {names[key]: {names[need] for need in needs} for key, needs in edges.items()} == {
        str(task): set(map(str, task.needs(project.config))) for task in all_tasks(project.config)
    }
    assert pipeline["root"]["inputDefinitions"]["parameters"]["date"]["defaultValue"] == "yesterday"
    for key in TopologicalSorter(edges).static_order():
        executor = pipeline["components"][tasks[key]["componentRef"]["name"]]["executorLabel"]
        container = pipeline["deploymentSpec"]["executors"][executor]["container"]
        placed = platform["platforms"]["kubernetes"]["deploymentSpec"]["executors"][executor]
        accelerator = container["resources"].get("accelerator", {})
        assert accelerator.get("resourceType") == ("nvidia.com/gpu" if names[key].startswith("train.") else None)
        assert placed["pvcMount"][0]["mountPath"] == str(project.folder)
        assert placed["secretAsEnv"][0]["secretName"] == "mlflow"
        assert not tasks[key]["cachingOptions"].get("enableCache")
        assert container["command"] == ["python", "-m", "evenhand"]
        # As Kubeflow and Kubernetes would fill them in, for a recurring run. One process spares the start-ups.
        day = "{{$.inputs.parameters['date']}}", "before:2026-03-04T02:00:00Z"
        assert main([argument.replace(*day).replace("$$", "$") for argument in container["args"]]) == 0

    assert (project.champion()["date"], project.states()) == (march(3), {3: "complete"})
