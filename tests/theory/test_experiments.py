from click.testing import CliRunner

from experiments.__main__ import DOCS, EXPERIMENTS, main


def test_an_experiment_reproduces_its_table_and_draws_its_plot(tmp_path, caplog):
    caplog.set_level("WARNING", "pdfa_spark")  # restores the level that the command changes
    page = (DOCS / "experiments.md").read_text("utf-8")
    (tmp_path / "experiments.md").write_text(page.replace("most calls", "stale"), "utf-8")
    assert CliRunner().invoke(main, ["simulation", "--docs", str(tmp_path)]).exit_code == 0
    assert (tmp_path / "experiments.md").read_text("utf-8") == page
    assert (tmp_path / "images/simulation.png").stat().st_size > 0
    assert all(f"<!-- {name} -->" in page for name in EXPERIMENTS)
