"""Installs the project as a user does, in a new environment outside the checkout, and runs it there.

    python .ci/check_install.py [--git] [--train]

By default from a wheel, and without the `train` extra, which takes minutes to install.
"""

import argparse
import re
import subprocess
import sys
import urllib.parse
import urllib.request
import venv
import zipfile
from pathlib import Path
from tempfile import TemporaryDirectory

ROOT = Path(__file__).resolve().parents[1]
GIT_URL = ROOT.as_uri().replace("file://", "git+file://localhost", 1)  # pip wants a host
OPTIONAL = ("distributed", "ncnn", "onnxruntime", "openvino", "torch")


class Environment:
    def __init__(self, folder: Path) -> None:
        builder = venv.EnvBuilder(with_pip=True)
        builder.create(folder / "venv")
        self._programs, self.folder = Path(builder.ensure_directories(folder / "venv").bin_path), folder

    def start(self, program: str, *arguments: str) -> subprocess.Popen[str]:
        command = [self._programs / program, *arguments]
        return subprocess.Popen(command, cwd=self.folder, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True)

    def run(self, *command: str, status: int = 0) -> str:
        print("$", *command, flush=True)
        process = self.start(*command)
        output, _ = process.communicate()
        require(process.returncode == status, f"That ended with status {process.returncode}:\n{output}")
        return output

    def install(self, origin: str, extra: str, expected: list[str]) -> None:
        self.run("pip", "install", "--quiet", f"wildfire-curate[{extra}] @ {origin}")
        code = f"from importlib.util import find_spec; print(*filter(find_spec, {OPTIONAL}))"
        found = self.run("python", "-c", code).split()
        require(found == expected, f"The optional packages are now {found}, not {expected}.")


def require(condition: bool, complaint: str) -> None:
    if not condition:
        sys.exit(complaint)


def build_wheel(folder: Path) -> str:
    subprocess.run([sys.executable, "-m", "build", "--quiet", "--outdir", folder, ROOT], check=True)
    wheel = next(folder.glob("*.whl"))
    files = (path for package in ("curate", "train") for path in (ROOT / package).rglob("*.*"))
    wanted = {path.relative_to(ROOT).as_posix() for path in files if path.suffix != ".pyc"}
    with zipfile.ZipFile(wheel) as archive:
        missing = sorted(wanted - set(archive.namelist()))
    require(not missing, f"The wheel lacks {missing}.")
    return wheel.as_uri()


def load_review_page(environment: Environment) -> None:
    opener = urllib.request.build_opener(urllib.request.ProxyHandler({}), urllib.request.HTTPCookieProcessor())
    with environment.start("curate", "dedupe", "--review", "--no-browser") as server:
        try:
            address = next(found[0] for line in server.stdout or () if (found := re.search(r"http://\S+", line)))
            page = opener.open(address).read().decode()
            assets = re.findall(r'(?:src|href)="([^"]+\.(?:js|css)[^"]*)"', page)
            require(bool(assets), "The review page names no script or style.")
            for asset in assets:
                opener.open(urllib.parse.urljoin(address, asset)).close()
        finally:
            server.kill()


def check(environment: Environment, origin: str, train: bool) -> None:
    environment.install(origin, "", [])
    for command in ("demo src", "ingest src/flights src/stills", "dedupe", "split --ratio 7:2:1", "report"):
        environment.run("curate", *command.split())
    environment.run("curate", "audit", "src/flights", status=1)
    load_review_page(environment)
    for extra, command in (("train", "train asca --manifest"), ("cluster", "curate split --scheduler localhost:1")):
        require(f".[{extra}]" in environment.run(*command.split(), status=2), "That did not name the missing extra.")
    environment.install(origin, "edge", ["onnxruntime"])
    environment.install(origin, "cluster", ["distributed", "onnxruntime"])
    if train:
        environment.install(origin, "train", ["distributed", "onnxruntime", "torch"])
        training = "asca --manifest --weights none --epochs 20 --imgsz 128 --batch 8 --set nbs=8"
        for command in (training, "eval asca", "export asca", "predict asca src/stills"):
            environment.run("train", *command.split())


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--git", action="store_true", help="install the last commit from its git URL")
    parser.add_argument("--train", action="store_true", help="also install the train extra, and train")
    options = parser.parse_args()
    with TemporaryDirectory() as scratch:
        origin = GIT_URL if options.git else build_wheel(Path(scratch))
        check(Environment(Path(scratch)), origin, options.train)
    print("The installed project works.")
