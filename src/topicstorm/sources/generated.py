"""A generated stream about an imaginary town, whose stories are born, merge, split and die on a schedule."""

import json
import random
from collections.abc import Iterator
from datetime import UTC, datetime
from itertools import accumulate, count
from typing import NamedTuple


class Story(NamedTuple):
    label: str
    words: str  # Commonest first. An underscore joins the words of a phrase.


STORIES = {
    "storm": Story("weather", "#StormWatch storm gale_warning gusts coast forecast wind thunder lightning "
                   "hail rooftops shelter barometer squall radar downpour"),
    "flood": Story("weather", "#RiverFlood flood river sandbags rising_water embankment evacuation basement "
                   "levee pumps rescue_boats submerged overflow lowlands mud crest"),
    "heat": Story("weather", "#Heatwave heatwave record_temperature shade sunscreen fountains scorching "
                  "thermometer drought hydration fans sweltering pool humidity degrees"),
    "outage": Story("services", "#PowerCut blackout power_outage grid substation candles generator "
                    "electricity engineers cables fridge torch transformer voltage restored"),
    "strike": Story("services", "#RailStrike strike railway union picket_line drivers cancelled_trains "
                    "platform commuters wages timetable walkout station carriages negotiations"),
    "bridge": Story("services", "#BridgeRepairs bridge roadworks detour traffic_jam lanes girders closure "
                    "scaffolding tailback inspection concrete diversion tolls crane"),
    "final": Story("sport", "#CupFinal cup_final goal penalty striker keeper stadium referee extra_time "
                   "trophy supporters midfield header offside kickoff"),
    "marathon": Story("sport", "#CityMarathon marathon runners finish_line pace medal training miles "
                      "personal_best blisters sprint bib route stamina volunteers"),
    "festival": Story("culture", "#HarbourFest festival headliner main_stage tickets band encore lineup "
                      "guitar wristbands acoustic setlist camping drummer chorus"),
    "museum": Story("culture", "#NewExhibition museum exhibition gallery paintings curator sculpture "
                    "portraits opening_night canvas collection watercolours archive sketches ceramics"),
    "election": Story("politics", "#MayorVote mayor election ballot candidates polling_station debate "
                      "turnout campaign manifesto voters recount pledges hustings incumbent"),
    "budget": Story("politics", "#CityBudget budget council spending_cuts taxes libraries deficit funding "
                    "treasurer amendment audit revenue grants savings reserves"),
}  # fmt: skip

# The stories of each window, over and over. Two joined by "+" are told as one.
SCHEDULE = (
    "storm strike final museum election",
    "storm strike final museum election",
    "storm strike final museum election outage",
    "storm strike final museum election outage",
    "storm+outage strike final election festival",
    "storm+outage strike final election festival",
    "storm+outage strike election festival flood budget",
    "storm outage strike election festival flood budget",
    "storm outage election+budget festival flood bridge",
    "outage election+budget festival flood bridge marathon",
    "election+budget festival flood+bridge marathon",
    "election budget festival flood+bridge marathon heat",
    "election budget flood+bridge marathon heat museum",
    "election flood bridge marathon heat museum",
    "election bridge marathon heat museum strike",
    "election bridge heat museum strike final",
)
_LINKS = ("and", "with", "after the", "near the", "about the", "over", "then", "before the", "and the", "for")
_CHATTER = (
    "coffee breakfast weekend dog cat sleep homework garden birthday pizza laundry sunset novel haircut tea "
    "cousin puzzle biscuits holiday yoga kitchen photo shoes dinner nap letter neighbour soup bicycle movie "
    "sofa pancakes knitting dentist parcel tulips podcast jumper chess salad attic postcard kettle recipe"
)


def generate_posts(
    posts_per_window: int, window_seconds: int, start: int, seed: int = 0, novelty: float = 0
) -> Iterator[bytes]:
    """JSON posts without end, the first at `start` (in seconds), each labelled with its story's class.

    `novelty` is the share of posts with a word and a hashtag that were never used before.
    """
    rng = random.Random(seed)
    words = {
        name: story.words.replace(" ", "|").replace("_", " ").split("|") for name, story in STORIES.items()
    }
    ranks = {name: list(accumulate(1 / (rank + 2) for rank in range(len(words[name])))) for name in words}
    chatter = _CHATTER.split()
    for window in count():
        plots = [plot.split("+") for plot in SCHEDULE[window % len(SCHEDULE)].split()]
        heat = [rng.uniform(0.8, 1.25) * (1 + len(plot[0]) % 3 / 2) for plot in plots]
        for index, plot in enumerate(rng.choices(plots, heat, k=posts_per_window)):
            number = window * posts_per_window + index
            post: dict[str, str] = {"id": f"{seed}-{number}", "author": f"user{rng.randrange(5000)}"}
            if rng.random() < 0.1:
                told = rng.sample(chatter, 2)
            else:
                post["label"] = STORIES[plot[0]].label
                told = [w for name in plot for w in rng.choices(words[name], cum_weights=ranks[name], k=5)]
                told.append(rng.choice(chatter))  # Everyday words turn up in every story.
                rng.shuffle(told)
            if rng.random() < novelty:
                coined = "".join(rng.choices("bdfgklmnprstvz", k=9))
                told += [f"{coined}o", f"#{coined}a"]
            first, *others = dict.fromkeys(told)
            post["text"] = (
                first[0].upper() + first[1:] + "".join(f" {rng.choice(_LINKS)} {w}" for w in others)
            )
            moment = datetime.fromtimestamp(start + number * window_seconds / posts_per_window, UTC)
            yield json.dumps(post | {"created_at": moment.isoformat(timespec="milliseconds")}).encode()
