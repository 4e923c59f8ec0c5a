"""The folder of a classifier's run."""

from pathlib import Path

from msgspec import Struct

from curate.files import StrPath
from curate.rows import Task
from train.runs import RunFolder, Versioned, reading
from train.tensors import read_tensors, write_tensors
from train.wavelet.model import WaveletClassifier
from train.wavelet.settings import Recipe


class Settings(Versioned, frozen=True, kw_only=True):
    """Everything that decides the model."""

    task: Task = "classify"
    recipe: Recipe
    classes: tuple[str, ...]
    positive: str
    images_sha256: str
    resize: int | None
    backbone_sha256: str  # before any fine-tuning


class Epoch(Struct, frozen=True, kw_only=True):
    """Of fine-tuning, by the linear layer that stands in for the reduction and the classifier meanwhile."""

    epoch: int
    train_loss: float
    train_accuracy: float
    val_loss: float
    val_accuracy: float

    def describe(self) -> str:
        return (
            f"Epoch {self.epoch}: loss {self.train_loss:.4f} and accuracy {self.train_accuracy:.3f} on train, "
            f"{self.val_loss:.4f} and {self.val_accuracy:.3f} on val"
        )


class Fit(Struct, frozen=True, kw_only=True):
    """How the model came to be."""

    seconds: dict[str, float]
    epochs: list[Epoch]


class Run(RunFolder):
    @property
    def curves_path(self) -> Path:
        return self.folder / "learning.png"

    def settings(self) -> Settings:
        return self.read_settings(Settings, "classify")

    def save(self, model: WaveletClassifier, fit: Fit) -> None:
        write_tensors(self.best_path, model.state_dict(), fit)

    def load(self) -> tuple[WaveletClassifier, Fit]:
        settings = self.settings()
        state, fit = read_tensors(self.best_path, Fit)
        with reading(self.best_path, RuntimeError, TypeError):  # Tensors that are not this recipe's.
            return WaveletClassifier.restore(state, settings.recipe, settings.classes, settings.positive), fit


def load_classifier(folder: StrPath) -> WaveletClassifier:
    """The model of the run in `folder`, on the CPU and in eval mode. Nothing is downloaded or unpickled."""
    return Run(Path(folder)).load()[0]
