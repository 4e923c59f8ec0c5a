"""Maps a source's class names to the project's, and never guesses."""

from collections import Counter
from collections.abc import Sequence

from curate.errors import InputError
from curate.recipe import Source, class_key


class ClassMap:
    def __init__(self, classes: Sequence[str], source: Source) -> None:
        self._classes = classes
        own = {class_key(name): name for name in classes}
        for name in (*source.map.values(), *source.labels):
            if class_key(name) not in own:
                raise InputError(
                    f"{source.path}: {name!r} is not one of the project's classes ({', '.join(classes)}). "
                    "Correct it, or set them with --classes."
                )
        self._targets: dict[str, str | None] = {
            **own,
            **{class_key(old): own[class_key(new)] for old, new in source.map.items()},
            **dict.fromkeys(map(class_key, source.drop_classes)),
        }
        self.labelled = tuple(name for name in classes if class_key(name) in map(class_key, source.labels or classes))

    def knows(self, name: str) -> bool:
        return class_key(name) in self._targets

    def target(self, name: str) -> str | None:
        """The project's class, or None if this one is dropped."""
        return self._targets[class_key(name)]

    def complaint(self, counts: Counter[str], unit: str) -> list[str]:
        """Lines that list the names that match no class, and the options to type. Empty if all is well."""
        unknown = sorted(name for name in counts if not self.knows(name))
        if not unknown:
            return []
        return [
            *(f"  {name}: {counts[name]:,} {unit}" for name in unknown),
            "Say what each is, or leave it out with --drop-class NAME. Check any guess here:",
            "  " + " ".join(f"--map {_quoted(f'{name}={self._guess(name)}')}" for name in unknown),
        ]

    def _guess(self, name: str) -> str:
        key = class_key(name)
        contained = [own for own in self._classes if class_key(own) in key]
        return contained[0] if len(contained) == 1 and not key.startswith("no") else "CLASS"


def _quoted(argument: str) -> str:
    """Double quotes work in every shell, but only single quotes keep `$` and its kin as text."""
    if all(character.isalnum() or character in "=-_." for character in argument):
        return argument
    if any(character in '$`"\\!' for character in argument):
        return "'" + argument.replace("'", "'\\''") + "'"
    return f'"{argument}"'
