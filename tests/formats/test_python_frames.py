"""Every recorder tells the user's files from installed ones by one rule."""

from tracedb.formats.python_frames import is_installed

INSTALLED = [
    "/venv/lib/python3.11/site-packages/torch/nn/modules/linear.py",
    "/usr/local/dist-packages/triton/language/standard.py",
    "site-packages/numpy/core.py",
    "/usr/lib/python3.11/runpy.py",
    "/usr/lib64/python3.13t/threading.py",
    r"C:\Python311\Lib\runpy.py",
    "/tmp/torchinductor_ada/ab/cabc.py",
    "/cache/vllm/torch_compile_cache/0/graph.py",
    "<frozen importlib._bootstrap>",
    "<eval_with_key>.3",
    "<attrs generated init model.Config>",
]
USERS = [
    "train.py",
    "/home/ada/lib/python_tools/train.py",
    "/home/ada/Library/train.py",
    "/home/ada/my-site-packages/train.py",
    "/home/ada/site-packages.py",
    "/home/ada/torchinductor_test.py",
    "/home/ada/<draft>/train.py",
    "/tmp/ipykernel_12/345.py",
    *("<string>", "<stdin>", "<stdin-2>", "<python-input-0>", "<ipython-input-3-0f1e>"),
    *("<console>", "<input>", "<pyshell#1>"),
]


def test_python_packages_caches_and_generated_code_are_installed():
    assert [path for path in INSTALLED if not is_installed(path)] == []


def test_lookalike_paths_and_code_typed_at_a_prompt_are_the_users():
    assert [path for path in USERS if is_installed(path)] == []
