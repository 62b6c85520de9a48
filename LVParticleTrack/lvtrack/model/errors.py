"""The errors that users see."""


class LVTrackError(Exception):
    """The input cannot give a trustworthy result. The message names the cause and what to do next."""


class NoStack(LVTrackError):
    """None of the input's cines can be chosen as the stack. They may be long-axis views."""


class OtherImages(LVTrackError):
    """A stored result is sound, but was made from other images."""


class Cancelled(Exception):
    """Raised by a progress callback to stop the work."""
