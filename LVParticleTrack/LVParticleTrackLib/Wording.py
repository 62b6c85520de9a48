"""The engine's messages as the panel gives them."""

import re

_OPTION_OR_COMMAND = re.compile(r"(?<![\w/\\-])--[a-z]|`lvtrack (?!adapt)")
_BETWEEN_SENTENCES = re.compile(r"(?<=\.) ")


def forPanel(message: str) -> str:
    """Without the sentences that only a user of the command line can act on."""
    message = message.replace("; LVTRACK_DEBUG=1 shows", ". The error log shows")
    cause, *advice = _BETWEEN_SENTENCES.split(message)
    advice = [sentence for sentence in advice if not _OPTION_OR_COMMAND.search(sentence)]
    return " ".join([cause, *advice]).replace("`", "")
