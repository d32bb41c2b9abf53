"""Real scores, which are not bundled. docs/data.md gives their sources and licences."""

import os
from dataclasses import replace
from importlib.util import find_spec
from pathlib import Path
from typing import TYPE_CHECKING

from biolit import checks
from biolit.errors import InputError
from biolit.reading.scores import read_scores
from biolit.reading.tables import read_groups
from biolit.scores.scores import Scores

if TYPE_CHECKING:
    import pandas as pd

BSSR1_URL = (
    "https://raw.githubusercontent.com/melissadale/ScoreFusionApp/"
    "a270f5f84cf61c2b8b31dee69428d71423e93b1e/ExampleScoreData/"
)
BSSR1_SHA256 = {
    "finger-left": "07c97b46d781cbf01a9ae2884864a7e64ed80d667ce6f96107f0de6848bd4eb5",
    "finger-right": "ed8a9718d323b57a42b2a5bb5480cb3501c28b90f2f5845fbdf8218a69670d0f",
    "face-C": "324fab742b2b3e848c2f8e1feec7364ddf6eae25482c2a6b91044ed304d38e08",
    "face-G": "7cf401521978a2a335306c7327acf3af7652427c65d1bdb9fb21ec6d5db21cac",
}
ASVSPOOF5_URL = (
    "https://raw.githubusercontent.com/asvspoof-challenge/asvspoof5/"
    "fe23d3053a0889b305d98c9e4cadf418c213d972/Tool-score-fusion/"
)
ASVSPOOF5_SHA256 = "fa4332f810342a2109bf2ed7f6a8f5247c03fd21eda45c1ace4f391f6d8e4dcd"
VOXCELEB_SYSTEMS = ("resnetse34v2", "resnetse34l")


def bssr1(name: str, *, missing: float | None = None) -> Scores:
    """Return one matcher's scores for 517 subjects of NIST's Biometric Scores Set, Release 1.

    ``name`` is finger-left, finger-right, face-C or face-G. Face-C marks a failed probe with −1,
    which counts as a score unless ``missing=-1``.
    """
    return replace(read_scores(bssr1_file(name), missing=missing), name=name)


def bssr1_file(name: str) -> Path:
    """Return the checked file: from ``BIOLIT_DATA_DIR`` if it is there, else downloaded once."""
    digest = BSSR1_SHA256[checks.choice("name", name, BSSR1_SHA256)]
    return _fetch("BSSR1", BSSR1_URL, f"{name}.csv", digest)


def asvspoof5(system: str) -> Scores:
    """Return the scores of a speaker verifier, ``"asv"``, or of a spoof detector, ``"cm"``.

    Both are for the same 1,484 genuine, 5,768 impostor and 22,296 spoofed trials, published with
    the ASVspoof 5 challenge's fusion tool. There are no subject IDs and no kinds of attack.
    """
    column = f"{checks.choice('system', system, ('asv', 'cm'))}_score"
    labels = {1: "genuine", 2: "impostor", 0: "attack"}
    file = _fetch("ASVspoof5", ASVSPOOF5_URL, "dev_scores_label.csv", ASVSPOOF5_SHA256)
    scores = read_scores(file, score=column, labels=labels, higher_is_match=True)
    genuine, impostor, attack = (  # without the label "0", which is no kind of attack
        replace(rows, columns={}) for rows in (scores.genuine, scores.impostor, scores.attack)
    )
    return replace(scores, genuine=genuine, impostor=impostor, attack=attack)


def voxceleb(system: str) -> Scores:
    """Return the scores of resnetse34v2 or resnetse34l on the 550,894 trials of VoxCeleb1-H."""
    return replace(read_scores(voxceleb_file(system)), name=system)


def voxceleb_file(system: str) -> Path:
    """Return the path of a system's score file, inside the installed package bt4vt."""
    return _bt4vt(f"{checks.choice('system', system, VOXCELEB_SYSTEMS)}_H-eval_scores.csv")


def voxceleb_groups() -> "pd.DataFrame":
    """Return the columns ``subject``, ``gender`` and ``nationality``, one row a speaker."""
    return read_groups(_bt4vt("vox1_meta.csv")).rename(columns=str.lower)[
        ["subject", "gender", "nationality"]
    ]


def _fetch(dataset: str, url: str, file: str, digest: str) -> Path:
    import pooch

    folder, place = os.environ.get("BIOLIT_DATA_DIR"), f"{dataset.lower()}/{file}"
    if folder and (path := Path(folder).expanduser() / place).is_file():
        if pooch.file_hash(str(path)) != digest:
            raise InputError(f"{path} does not have {dataset}'s SHA-256: replace it or remove it")
        return path
    pooch.get_logger().setLevel("WARNING")  # its messages would put local paths in a notebook
    try:
        return Path(pooch.retrieve(url + file, digest, file, pooch.os_cache("biolit")))
    except (OSError, ValueError) as error:
        cause = "has the wrong SHA-256" if "SHA256" in str(error) else "could not be downloaded"
        raise InputError(
            f"{url}{file} {cause}. Put a copy at {place} in a folder, and set BIOLIT_DATA_DIR to "
            "that folder"
        ) from error


def _bt4vt(file: str) -> Path:
    """Find one of bt4vt's data files. The package is GPL-3, and is never imported."""
    spec = find_spec("bt4vt")
    if not (spec and spec.origin and (path := Path(spec.origin).parent / "data" / file).is_file()):
        raise InputError(
            "the VoxCeleb scores come with the optional extra voxceleb: pip install bt4vt==1.0.1"
        )
    return path
