# The config's worlds, and what each one's map tells before any job runs.

from functools import partial

from gridlens.worlds import catalogue as world_catalogue
from gridlens.worlds import needs as world_needs
from gridlens.worlds import settings as world_settings

WORLDS = section("worlds", world_settings.WorldSettings)
WORLD = f"{RESULTS}/worlds/{{name}}"
WORLD_FILES, WORLD_SURVEYS, WORLD_PARTS = {}, {}, {}

for name, entry in WORLDS.items():
    WORLD_FILES[name], WORLD_SURVEYS[name] = "", world_catalogue.Survey()
    if entry.file:
        WORLD_FILES[name] = checksum(entry.file, f"worlds.{name}.map")
        surveyed = FINGERPRINTS.remembered(locate(entry.file), world_catalogue.survey_map)
        WORLD_SURVEYS[name] = world_catalogue.Survey(*surveyed)
    WORLD_PARTS[name] = world_catalogue.parts_of(entry, WORLD_SURVEYS[name])
    EXHIBITS.append(world_catalogue.exhibit(name, WORLD_PARTS[name]))
    CHECKS.append(partial(world_catalogue.check_world, name, entry))


def world_need(need):
    return lambda wildcards: need(WORLDS[wildcards.name], WORLD_SURVEYS[wildcards.name].cells)


def world_figures(part):
    return drawn("worlds/{name}", world_catalogue.FIGURES[part])
