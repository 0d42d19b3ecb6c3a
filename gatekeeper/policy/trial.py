"""The policy's rule for a release's trial on the ladder."""

from typing import Annotated, Literal

from pydantic import Field

from gatekeeper.reading.fields import Section, Share, Word

MIN_REFERENCE = 30
"""With fewer of the predecessor's battles, false alarms pass their stated rate."""


class TrialRule(Section):
    alpha: Annotated[Share, Field(ge=0.001, le=0.2)] = 0.05
    battles: Annotated[int, Field(ge=20, le=1_000)] = 200
    reference: Annotated[int, Field(ge=MIN_REFERENCE, le=1_000)] = 100
    """How many of the predecessor's latest battles give its rating."""
    rollback: Annotated[Literal["manual", "auto"], Word] = "manual"
