"""The built-in loss patterns."""

from gatekeeper.games.kpis import Losses, LossPattern
from gatekeeper.games.maps import Bounds

YES = Bounds(min=1)
EARLY = 200

_DIED = "queen_deaths_before_100", "survival_share"
_SHUT_IN = *_DIED, "queen_turns_no_exit", "queen_cramped_rate"


def _deaths(*causes: str) -> tuple[str, ...]:
    return tuple(f"deaths_{cause}{suffix}" for cause in causes for suffix in ("", "_rate"))


_TIE_BREAKS = {
    "queen death": ("only their queen was alive", "queen_alive"),
    "queen length": ("their queen was longer", "queen_length"),
    "longest dragon": ("the queens tied, and they had the longest dragon", "longest_dragon"),
    "total length": ("queens and longest dragons tied, and they had more in all", "length_share"),
}

LOSSES = Losses(
    patterns={
        "bot fault": LossPattern(
            description="the bot timed out, crashed or gave an illegal action",
            when={"first_fault_round": Bounds()},
            round="first_fault_round",
            fault=True,
            restated_by=_deaths("no_valid_action"),
        ),
        "queen killed head-on": LossPattern(
            description="the queen died head to head",
            when={"queen_killed_head_on": YES},
            round="queen_death_round",
            target="queen_killed_head_on",
            restated_by=(*_DIED, *_deaths("head_to_head")),
        ),
        "queen trapped herself": LossPattern(
            description="the queen died on a turn with her own body or kelp on every side",
            when={"queen_trapped_herself": YES},
            round="queen_death_round",
            target="queen_trapped_herself",
            restated_by=(*_SHUT_IN, *_deaths("hit_self", "hit_wall")),
        ),
        "queen boxed in by teammates": LossPattern(
            description="the queen died on a turn with no free side, and a teammate on one",
            when={"queen_boxed_in": YES},
            round="queen_death_round",
            target="queen_boxed_in",
            restated_by=(*_SHUT_IN, *_deaths("hit_self", "hit_wall", "hit_other_body")),
        ),
        "queen cut off by an enemy": LossPattern(
            description="the queen died on a turn with no free side, and an enemy on one",
            when={"queen_cut_off": YES},
            round="queen_death_round",
            target="queen_cut_off",
            restated_by=(*_SHUT_IN, *_deaths("hit_self", "hit_wall", "hit_other_body")),
        ),
        "eliminated early by a larger army": LossPattern(
            description=f"eliminated before round {EARLY}, after being outnumbered on average",
            when={"elimination_round": Bounds(max=EARLY - 1), "mean_unit_lead": Bounds(max=-0.5)},
            target="units_at_50",
            restated_by=(*_DIED, "length_share", "unit_lead_at_50", "unit_lead_at_100"),
        ),
        "behind at round 400 and out-grown": LossPattern(
            description="behind in total length at round 400, and further behind at the end",
            when={
                "last_round": Bounds(min=400),
                "length_lead_at_400": Bounds(max=-1),
                "growth_lead_after_400": Bounds(max=-1),
            },
            round=400,
            target="length_lead_at_400",
            restated_by=("length_share",),
        ),
        **{
            f"lost on {name}": LossPattern(
                description=f"at the round limit, {description}",
                when={f"decided_by_{name.replace(' ', '_')}": YES},
                round="queen_death_round" if name == "queen death" else None,
                target=target,
                restated_by=(target, *_DIED) if name == "queen death" else (target,),
            )
            for name, (description, target) in _TIE_BREAKS.items()
        },
    },
    last_round="last_round",
    outcomes=frozenset(
        {"score", "win_share", "eliminated", "elimination_round", "rounds_survived"}
        | {"queen_alive", "queen_length", "longest_dragon"}
    ),
)
