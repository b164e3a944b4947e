import json

import pytest
from support import SCALE

from kernelwright.config.forms import filled_in, form_of, form_schema
from kernelwright.config.loading import load_project
from kernelwright.errors import InputError

PIPELINES = {
    "plain": {"kernels": ["a.c", "other/a.c", "b.c"], "search": "pso", "budget": {"max_configs": 7}},
    "paid": {"kernels": "a.c", "model": "command:ask --key hunter2", "strategy": "mine:Mine", "budget": {"calls": 3}},
}


@pytest.fixture
def project(write):
    return load_project(write("pipelines.yaml", json.dumps({"pipelines": PIPELINES})))


def test_a_form_offers_what_the_project_lists_with_the_pipelines_own_as_defaults(project):
    schema = form_schema(form_of(project, "plain"))
    fields = schema["properties"]

    assert fields["kernel"]["enum"] == ["all", "a", "a (2)", "b"]
    assert fields["model"]["enum"] == ["none", "command:ask", "mock"]
    assert "mine:Mine" in fields["strategy"]["enum"]
    assert (fields["search"]["default"], fields["max_configs"]["default"]) == ("pso", 7)
    assert all(field["description"] for field in fields.values())
    assert "hunter2" not in json.dumps(schema)


def test_an_untouched_form_changes_nothing(project, tmp_path):
    assert filled_in(project, "paid", {}, tmp_path) == project.pipeline("paid")


def test_a_borrowed_model_comes_with_its_budget(project, tmp_path):
    chosen = filled_in(project, "plain", {"model": "command:ask", "kernel": "b", "rewrites": 9}, tmp_path)

    assert (chosen.model.name, chosen.budget.calls, chosen.budget.rewrites) == (PIPELINES["paid"]["model"], 3, 9)
    assert [entry.label for entry in chosen.kernels] == ["b"]


@pytest.mark.parametrize(
    ("name", "values"),
    [
        ("plain", {"model": "command:true"}),
        ("plain", {"model": "command:ask --other"}),
        ("plain", {"model": "replay:../elsewhere"}),
        ("plain", {"model": {"name": "command:true"}}),
        ("plain", {"strategy": "unlisted:Mine"}),
        ("plain", {"kernel": "../elsewhere.c"}),
        ("plain", {"allow_unconfined": True}),
        ("plain", {"rewrites": -1}),
        ("pasted-kernel", {"source": SCALE, "language": "/../x"}),
        ("pasted-kernel", {"source": SCALE, "flags": "-Ielsewhere"}),
        ("pasted-kernel", {"source": '#include "../../../private.h"\n' + SCALE}),
        ("pasted-kernel", {"source": SCALE + '\r # /**/ include"../private.h"'}),
    ],
)
def test_no_value_reaches_what_the_operator_did_not_list(name, values, project, tmp_path):
    with pytest.raises(InputError, match=r"cannot (be used|include)"):
        filled_in(project, name, values, tmp_path / "run")


def test_a_price_may_be_given_unless_it_would_get_round_a_budget_in_dollars(project, write, tmp_path):
    assert filled_in(project, "paid", {"price": "1.25,10"}, tmp_path).model.price.rates[:2] == (1.25, 10)
    capped = {"capped": PIPELINES["paid"] | {"budget": {"dollars": 5}}, "plain": PIPELINES["plain"]}
    project = load_project(write("capped.yaml", json.dumps({"pipelines": capped})))
    for name in capped:
        with pytest.raises(InputError, match="The field Price cannot be used"):
            filled_in(project, name, {"model": "command:ask", "price": "0,0"}, tmp_path)


def test_pasted_python_may_hold_the_text_of_a_cpp_file(project, tmp_path):
    source = 'CPP = """\n#include "ATen/ATen.h"\n"""\n'
    (entry,) = filled_in(project, "pasted-kernel", {"source": source, "language": "Python"}, tmp_path / "run").kernels
    assert (entry.is_python, entry.problem().read().text) == (True, source)


def test_a_pasted_script_is_lent_none_of_the_files_that_it_names(project, write, tmp_path):
    values = {"source": SCALE, "inputs": f"np.loadtxt('{write('private.txt', '1')}')"}
    assert filled_in(project, "pasted-kernel", values, tmp_path / "run").kernels[0].test().files == ()
