"""Tests that need torch, which is too large for the test environment. Name this file to run them."""

from tests.jobs.test_reseed import assert_reseeded, models_loaded, run  # noqa: F401
from tests.support.notebooks import write


def test_torch_is_reseeded(run):  # noqa: F811
    script = """import copy, io, json, torch
from torch.utils.data import DataLoader, random_split
def after(seed): torch.manual_seed(seed); return torch.rand(1).item()
generator = torch.Generator().manual_seed(42)
draws = [after(42), after(torch.initial_seed()), torch.rand(1, generator=copy.deepcopy(generator)).item()]
torch.optim.SGD([torch.ones(1, requires_grad=True)], 0.1).step()
draws.append(after(42))
assert isinstance(torch.default_generator, torch.Generator) and generator.initial_seed() == 42
split = random_split(range(20), [10, 10], generator)[1].indices
order = [after(1) and str(list(DataLoader(range(9), 9, True, num_workers=n))) for n in (0, 1)]
draws.append(torch.compile(lambda g: torch.rand(1, generator=g), backend="eager")(generator.manual_seed(42)).item())
print(json.dumps([draws, [str(split)], order]))
"""
    assert assert_reseeded(run, script) == [
        "seed torch.Generator.manual_seed train.py:4",
        "seed torch.manual_seed train.py:3",
        "split random_split train.py:9",
        "seed torch.Generator.manual_seed train.py:11",
    ]


def test_a_checkpoint_is_told_from_tensors_of_data(run):  # noqa: F811
    earlier = """import torch
layer = torch.nn.Linear(2, 2)
torch.save(layer.state_dict(), "a.pt"); torch.save({"net": torch.nn.Sequential(layer).state_dict()}, "b.pth")
torch.save(layer, "c.pt"); torch.save({"x": torch.ones(2), "edge_weight": torch.ones(2)}, "d.pt")
"""
    script = "import torch\nfor file in ('a.pt', 'b.pth', 'c.pt', 'd.pt'): torch.load(file, weights_only=False)"
    assert models_loaded(run, earlier, script) == ["a.pt", "b.pth", "c.pt"]


def test_a_tensor_is_a_notebooks_metric(quest, project):
    write(project / "model.ipynb", "import torch\nloss = (torch.ones(2, requires_grad=True) / 4).mean()")
    assert quest.baseline("model.ipynb", metrics="loss:min", seeds=1).wait().result().metrics == {"loss": 0.25}
