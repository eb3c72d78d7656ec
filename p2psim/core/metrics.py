"""How a part declares its metrics. Tables, axes, intervals and the manual all read these."""

from typing import Literal, NamedTuple

type Unit = str
"""`s`, `B`, `%`, nothing, or any word. A metric in % is held as a share, from 0 to 1."""

Kind = Literal["rate", "share", "count", "number"]
"""What one run's value can be: 0 or 1; from 0 to 1; from 0 up, as sizes and times too; anything.

Each kind includes those before it.
"""


class Metric(NamedTuple):
    name: str
    """A word in angle brackets stands for any, as in `prediction.<predictor>.<horizon>.brier`."""
    label: str
    unit: Unit
    kind: Kind
    meaning: str

    def declares(self, name: str) -> bool:
        own, words = self.name.split("."), name.split(".")
        return len(own) == len(words) and all(
            mine == word or mine.startswith("<") for mine, word in zip(own, words, strict=True)
        )

    def placeholders(self, name: str) -> dict[str, str]:
        """What each word in angle brackets stands for, in a name that this declares."""
        pairs = zip(self.name.split("."), name.split("."), strict=False)
        return {mine.strip("<>"): word for mine, word in pairs if mine.startswith("<")}

    def label_for(self, name: str) -> str:
        """The label of one such name, as in `seasonal 12h accuracy`."""
        return " ".join([*self.placeholders(name).values(), self.label])
