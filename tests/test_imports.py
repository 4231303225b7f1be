"""The order of the packages, and what may load TensorFlow."""

import ast
import subprocess
import sys
from pathlib import Path

ROOT = Path(__file__).parents[1] / "amc_zoo"
LAYERS = "errors atomic_io process_pool dsp simulation recordings runs datasets alignment layers models inference "
LAYERS += "adaptation export evaluation training tuning benchmarks cli"
PUBLIC_PATHS = [ROOT / name for name in ("__init__.py", "dsp/__init__.py", "dsp/mixture.py")]  # they only re-export
MODULES = {path: ast.parse(path.read_text()) for path in ROOT.rglob("*.py") if path not in PUBLIC_PATHS}


def list_imports(tree):
    for node in ast.walk(tree):
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            is_package = (directory := ROOT.parent.joinpath(*node.module.split("."))).is_dir()
            for alias in node.names:
                is_module = is_package and (directory / f"{alias.name}.py").exists()
                yield f"{node.module}.{alias.name}" if is_module else node.module


def test_packages_import_only_lower_packages_and_never_their_own_init():
    order = LAYERS.split()
    for path, tree in MODULES.items():
        package = path.relative_to(ROOT).with_suffix("").parts[0]
        for name in (name for name in list_imports(tree) if name.split(".")[0] == "amc_zoo"):
            assert name not in ("amc_zoo", f"amc_zoo.{package}"), (path, name)
            assert order.index(name.split(".")[1]) <= order.index(package), (path, name)


def test_lower_packages_and_the_command_line_import_without_tensorflow():
    names = "dsp recordings runs datasets alignment.samplers inference evaluation training.inputs cli"
    imports = "".join(f"import amc_zoo.{name}; " for name in names.split())
    subprocess.run(
        [sys.executable, "-c", f"import sys; {imports}assert not {{'tensorflow', 'keras'}} & set(sys.modules)"],
        check=True,
    )


def test_only_the_engine_of_adaptation_imports_tensorflow():
    for path, tree in MODULES.items():
        if path.is_relative_to(ROOT / "adaptation") and not path.is_relative_to(ROOT / "adaptation/fitting"):
            assert not any(name.split(".")[0] == "tensorflow" for name in list_imports(tree)), path


def test_only_one_private_keras_member_is_used():
    import keras

    model = keras.Sequential([keras.Input((1,)), keras.layers.Dense(1)])
    model.compile("sgd", "mse")
    private_names = {name for name in (*dir(model), *dir(model.optimizer)) if name[0] == "_" and name[1] != "_"}
    used_names = {
        getattr(node, "attr", None) or node.name
        for path, tree in MODULES.items()
        if path.relative_to(ROOT).parts[0] in ("adaptation", "training", "tuning", "export")
        for node in ast.walk(tree)
        if isinstance(node, ast.Attribute | ast.FunctionDef)
    }
    # `test_distributed` fails if Keras changes its meaning.
    assert used_names & private_names - {"_lock"} == {"_maybe_symbolic_build"}
