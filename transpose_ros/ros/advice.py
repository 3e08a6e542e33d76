"""Measurements that call for a warning, each as a sentence that names the cure."""

BUDGET = 0.056  # seconds for one image
_NOTABLE_OFFSET = 0.03  # seconds; at 0.1 m/s, enough to put a triangulated fruit out of a gripper's reach
_SURELY = 3  # spreads
_OTHER_CLOCK = 1.0  # seconds


def on_time(working: float, waiting: float, device: str) -> str | None:
    """From the median seconds for which an image was worked on, and waited for others."""
    if working + waiting <= BUDGET:
        return None
    if working < waiting:
        cure = f"{1e3 * waiting:.1f} ms of it waiting: publish TF and depth sooner or more often"
    else:
        more = "raise threads or use a GPU" if device == "cpu" else "free the GPU"
        cure = f"so lower crops or the image's size, close viewers of fruit_image, or {more}"
    return f"over the {1e3 * BUDGET:.0f} ms budget: an image takes {1e3 * (working + waiting):.1f} ms, {cure}"


def on_stamp_offset(offset: float, spread: float) -> str | None:
    """From the tracker's estimate, in seconds, of how much later than they were taken images are stamped."""
    if abs(offset) < max(_NOTABLE_OFFSET, _SURELY * spread):
        return None
    return (
        f"the stamp offset is {1e3 * offset:+.1f} ms: images are stamped {'late' if offset > 0 else 'early'} against "
        "TF. The tracker allows for it, but fruit turn ready sooner if the driver stamps the time of capture"
    )


def on_clock(now: float, age: float, sim_time: bool) -> str | None:
    """From the node's time, and the seconds by which that was past the last image's stamp."""
    if sim_time and not now:
        return "use_sim_time is set but nothing has come on /clock: play the bag with --clock, or unset it"
    if abs(age) < _OTHER_CLOCK:
        return None
    cure = "set use_sim_time on the camera too" if sim_time else "set use_sim_time for a bag or a simulation"
    return (
        f"stamps are {abs(age):.1f} s {'behind' if age > 0 else 'ahead of'} the node's clock, so subscribers cannot "
        f"tell a fresh pose: {cure}, or synchronise the computers' clocks"
    )
