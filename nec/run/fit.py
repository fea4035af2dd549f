"""Whether a saved run and a plan are of one task, and whether its agent fits the plan."""

from __future__ import annotations

from dataclasses import replace
from typing import TYPE_CHECKING

from nec.config.constant import STRUCTURAL, tagged
from nec.config.resolve import first_change
from nec.core.errors import UserError
from nec.core.experience import Spec
from nec.core.state import State
from nec.env.description import ARGUMENT
from nec.env.reading import Wishes
from nec.env.survey import Survey
from nec.storage.checkpoint import Checkpoint

if TYPE_CHECKING:
    from nec.run.plan import Plan


def other_task(saved: State, plan: Plan) -> str:
    """How a saved run's task differs from a plan's, or "" if it does not, as far as both have recorded."""
    before, now = saved.get("task"), plan.task
    if not before:
        is_other = saved["env_is_id"] and not (plan.atari_protocol or is_same_id(saved["env"], plan.env_name))
        return f"the environment {saved['env']}, not {plan.env_name}" if is_other else ""
    if before["name"] != now["name"]:
        return f"the environment {before['name']}, not {now['name']}"
    # The id of one of Gym's own tasks keeps its meaning, though the attributes differ from version to version.
    is_by_id = saved["env_is_id"] and isinstance(plan.env, str) and not (before["code"] or now["code"])
    for name, text in before["settings"].items():
        if now["settings"].get(name, text) != text and (not is_by_id or name.startswith((ARGUMENT, "time limit"))):
            return f"an environment that has {name} = {text}, not {now['settings'][name]}"
    return ""


def is_same_id(one: str, other: str) -> bool:
    return one.rpartition(":")[2] == other.rpartition(":")[2]


def loaded_wishes(wishes: Wishes, saved: State) -> Wishes:
    before = saved.get("reading", {})
    return wishes._replace(grids=bool(before.get("grids")), image_apart=before.get("image") is not None, players=False)


def loaded_reading(found: Survey, checkpoint: Checkpoint) -> State:
    """A loaded agent gets its features in the order, and on the scale, in which it has learned them."""
    before, reading = checkpoint.content["run"].get("reading", {}), dict(found.reading)
    members, own = before.get("members") or reading["members"], reading["members"]
    # One flat vector may stand for anything of its size. Parts with names, and tables, must match.
    if all(len(each) > 1 or len(each[0][1]) > 1 for each in (members, own)) and (
        reading["image"] or "levels" not in reading
    ):
        if sorted(members) != sorted(own):
            listed = (", ".join(f"observation{name} of {shape}" for name, shape in each) for each in (members, own))
            raise mismatch(checkpoint, "it had {}, and this one has {}".format(*listed))
        reading["members"] = members
    if "levels" in reading and before.get("bounds", reading["bounds"]) == reading["bounds"]:
        reading["levels"] = before.get("levels")
    return {**reading, "is_precise": before.get("is_precise", False), "players": before.get("players", {})}


def mismatch(checkpoint: Checkpoint, found: str) -> UserError:
    saved = checkpoint.content["run"]
    return UserError(
        f"{checkpoint.path} is for {saved['env']}, with {Spec.from_json(saved['spec']).describe()}, "
        f"but this environment has other observations or actions: {found}. Leave out --env, or load another run."
    )


def check_fit(plan: Plan, checkpoint: Checkpoint) -> None:
    saved, declared = checkpoint.content["run"], plan.declared
    change = first_change(saved["constants"], plan.constants, declared, tagged(declared, STRUCTURAL))
    if change:
        raise UserError(f"{checkpoint.path} was trained with {change}. That shapes its weights, so leave it as it was.")
    if plan.spec != replace(Spec.from_json(saved["spec"]), components=plan.spec.components, masked=plan.spec.masked):
        raise mismatch(checkpoint, plan.spec.describe())
    plan.needs.check_saved(saved, checkpoint.content["agent"])
