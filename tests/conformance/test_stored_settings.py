from pathlib import Path


def test_cases_set_a_stored_choice_of_models_aside(cli):
    Path("pyproject.toml").write_text(
        "[tool.onnxcov]\ncensus = 'modern'\nselect = 'vision'\ndim = {batch = 2}\n"
    )
    assert cli("component", "Relu", "-o", "cases").code == 0
    assert cli("conform", "--on", "executor", "--cases", "cases").code == 0
    assert cli("conform", "--on", "executor", "--cases", "cases", "--select", "vision").refused("--cases")
