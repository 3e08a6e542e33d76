"""What `transpose track` prints when it ends."""

from rich.console import Console
from rich.table import Table
from typer import echo

from transpose_ros.perception.fruit import readiness
from transpose_ros.perception.tracking.tracker import FruitTracker
from transpose_ros.recordings.history import History

_ROWS = 20


def print_counts(history: History) -> None:
    echo(f"Tracked {history.tracked} of {history.tracked + history.skipped.counts.total()} images.")
    for lead, tally in (("Skipped", history.skipped), ("Warning for", history.doubts)):
        for kind, count in tally.counts.most_common():
            detail = tally.details[kind]
            echo(f"{lead} {count}: {kind}" + (f". The first: {detail}" if detail else ""))


def print_fruit(history: History, tracker: FruitTracker) -> None:
    shown = history.foremost(_ROWS)
    table = Table("id", "label", "x m", "y m", "z m", "95% mm", "diam. mm", "state", box=None, pad_edge=False)
    for trail in shown:
        fruit = trail.fruit
        state = readiness(fruit)
        if trail.ready_at is not None:
            state += f"; first ready at {trail.ready_at:.1f} s"
        millimetres = (f"{1000 * metres:.0f}" for metres in (trail.bound, fruit.diameter))
        table.add_row(str(fruit.id), fruit.label, *(f"{value:.3f}" for value in fruit.position), *millimetres, state)
    if shown:
        echo(f"Each fruit as last reported, in {history.frame_id or 'the optical frame'}:")
        Console(markup=False, emoji=False).print(table)
    else:
        echo("No fruit was found.")
    if len(history.trails) > len(shown):
        echo(f"These are {len(shown)} of the fruit. The results hold all.")
    if history.camera_path.count:
        offset, spread = (round(1000 * seconds) for seconds in tracker.stamp_offset)
        echo(f"Stamp offset: {offset:+} ± {spread} ms (positive: images are stamped later than they were taken)")
    else:
        echo("The camera's motion is unknown, so it did not sharpen range. That takes a bag's TF and --fixed-frame.")
