from support.configs import migrate_script, project
from support.migration import Migration
from support.verify import compare

SCRIPT = """
    import os

    ModelCatalog.register_custom_model("net", Net)
    ModelCatalog.register_custom_model("other", Other)
    model = {"custom_model": os.environ["NET"]}
    config = PPOConfig().environment(Counter).training(model=model)
"""


def test_a_model_that_is_picked_at_run_time_is_compared(tmp_path, monkeypatch):
    monkeypatch.setenv("NET", "other")
    before = Migration({}, project(SCRIPT), []).write(tmp_path / "before")
    moved = migrate_script(SCRIPT)
    assert "chosen_model" in moved.text
    report = compare(before, moved.write(tmp_path / "after"), "config")
    results = {check.name: check.result for check in report.checks}
    assert results["logits"] == results["gradients"] == "equal"
