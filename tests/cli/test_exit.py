import subprocess
import sys


def test_a_command_that_has_loaded_torch_ends_in_silence():
    program = "import torch._dynamo; from leafdx.cli.app import main; main()"
    assert subprocess.run([sys.executable, "-c", program, "train", "--help"], capture_output=True).stderr == b""
