import sys

import pytest
from support import fenced, needs_torch
from torch_problems import BROKEN, SUM, SUM_FAST

pytestmark = [pytest.mark.soak, needs_torch]


def test_a_folder_goes_to_a_pool_and_is_scored_and_python_may_be_pasted(start, tmp_path):
    files = {"set/1_bad.py": BROKEN["1_no_model"][0], "set/2_sum.py": SUM}
    files["model.py"] = f"print({fenced(SUM_FAST, 'python')!r})"
    level = {"kernels": "set", "model": f"command:{sys.executable} model.py", "testing": [], "pool": "auto"}
    pipelines = {"level": level | {"strategy": "one_prompt", "budget": {"rewrites": 1}}}
    home = {"KERNELWRIGHT_HOME": str(tmp_path / "home")}
    service = start(tmp_path / "servers", files, pipelines, **home).await_ready()
    worker = start(tmp_path / "worker", files, pipelines, "worker", "cpu", **home).await_ready()

    assert service.end_of(service.trigger("level"))["message"].startswith("Failed: 1_bad\nset/1_bad.py ")

    (parent,) = service.mlflow_runs("tags.set != ''")
    assert [parent[name] for name in ("problems", "share_right", "fast_1.2")] == [2, 0.5, 0.5]
    children = service.mlflow_runs(f"tags.`mlflow.parentRunId` = '{parent['run_uuid']}'")
    assert sorted(run["kernel"] for run in children) == ["1_bad", "2_sum"]

    assert service.end_of(service.trigger("pasted-kernel", source=SUM, language="Python"))["type"] == "COMPLETED"
    worker.interrupt()
    service.interrupt()
