"""Release 0.2.0 had one checksum for all its networks, in results and in the models that labs adapted."""

from typing import Any

from lvtrack.model.tracked import STACK, VIEWS

_WEIGHTS_OF_0_2_0 = "6e25c63e75e977e6"
_NETWORKS_OF_0_2_0 = {
    STACK: {"locator": "6fc7aaebce7259af", "lines-short": "38cf3c014b19fa54", "lines-long": "a120f4a57398da1f"},
    VIEWS: {"views": "5cc5c5054c350b13"},
    "rv": {"right": "5c3ff5819619f80f"},
}


def networks_of(model: str | None) -> dict[str, dict[str, str]]:
    """By stage, the checksum of each network that a result's one checksum stood for, if that is known."""
    weights = (model or "").partition("+")[0]
    return _NETWORKS_OF_0_2_0 if weights == _WEIGHTS_OF_0_2_0 else {}


def with_networks(stored: dict[str, Any] | None) -> dict[str, Any] | None:
    """A lab's stored model, with the networks whose borders it moves."""
    if stored is None or "networks" in stored:
        return stored
    by_stage = networks_of(stored["weights"])
    stages = (STACK, "rv") if stored.get("right") else (STACK,)
    return stored | {"networks": [pair for stage in stages for pair in by_stage.get(stage, {}).items()]}
