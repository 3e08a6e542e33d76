"""The training loop. A run lasts a stated time, and its folder holds all that resuming needs."""

import os
import shutil
import sys
import time
import warnings
from collections.abc import Iterator
from contextlib import nullcontext, redirect_stdout, suppress
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

import cv2
import lightning
import torch
from lightning.pytorch.callbacks import Timer, TQDMProgressBar
from lightning.pytorch.loggers import CSVLogger
from torch import Tensor, nn
from torch.utils.data import DataLoader, IterableDataset, get_worker_info

from transpose_ros.networks.weights import FUSION_WEIGHTS, WEIGHTS, save_weights, weights_file
from transpose_ros.perception.errors import InputError
from transpose_ros.training.bfloat import SingleOnly, keep_depthwise_single
from transpose_ros.training.courses import Course, Recipe

CHECKPOINT, LOG = "last.ckpt", "log"
_WARM_UP_STEPS = 100
_USUAL_PORT = "29500"


@dataclass(frozen=True)
class Machines:
    """Where a run is computed, which changes nothing of what it learns but the size of its batches."""

    processes: int = 1  # on each machine
    workers: int = 0  # that load for each process
    nodes: int = 1
    save_every: float = 120.0  # seconds


class Trainee(lightning.LightningModule):
    def __init__(self, course: Course, recipe: Recipe, run: Path, timer: Timer, save_every: float) -> None:
        super().__init__()
        network, self.loss, self.data, self.history = course
        self.network = network.to(memory_format=torch.channels_last)  # type: ignore[call-overload]
        self.recipe, self.run, self.timer, self.save_every = recipe, run, timer, save_every
        self.automatic_optimization = False
        self.steps_done, self.images_seen, self.saved_at = 0, 0, time.monotonic()
        self.skipped = 0.0  # the share of recent steps
        if not torch.cuda.is_available():
            keep_depthwise_single(network)

    def configure_optimizers(self) -> list[torch.optim.Optimizer]:
        """Muon for the new layers' matrices, which it trains in far fewer steps, and AdamW for the rest.

        A trunk that may learn at the full rate counts as new.
        """
        config = self.network.config
        trunk, others, self.matrices = [], [], []
        for name, weight in self.network.named_parameters():
            if not weight.requires_grad:
                continue
            if "trunk" in name and config.trunk_learning_rate < config.learning_rate:
                trunk.append(weight)
            elif weight.ndim > 1 and min(_flat(weight).shape) >= 32:
                self.matrices.append((weight, _flat(weight.detach())))
            else:
                others.append(weight)
        rate, trunk_rate = config.learning_rate * self.recipe.rate, config.trunk_learning_rate * self.recipe.rate
        groups = [{"params": trunk, "lr": trunk_rate, "peak": trunk_rate}, {"params": others, "peak": rate}]
        flat = [{"params": [view for _, view in self.matrices], "peak": rate}]
        return [
            torch.optim.AdamW(groups, rate, weight_decay=0.02, fused=True),
            torch.optim.Muon(flat, rate, weight_decay=0.05, adjust_lr_fn="match_rms_adamw"),
        ]

    def on_train_start(self) -> None:
        ours = self.steps_done, self.data.counts, self.recipe
        agreed = self.trainer.strategy.broadcast(ours) == ours
        if not self.trainer.strategy.reduce_boolean_decision(agreed):
            raise InputError(f"the machines differ in their options, data or checkpoint: share or copy {self.run} too")

    def training_step(self, batch: Any) -> None:
        # Every process must take the same step, so all go by the first one's clock.
        progress, due = self.trainer.strategy.broadcast((self._progress(), self._checkpoint_is_due()))
        with torch.autocast(self.device.type, torch.bfloat16, enabled=self.recipe.bf16):
            prediction = self.network(*batch.inputs)
        terms = self.loss(prediction, batch, progress)
        total = torch.stack(list(terms.values())).sum()
        self.network.zero_grad()
        self.manual_backward(total)

        self.steps_done += 1
        self.images_seen += len(batch.rgb) * self.trainer.world_size
        sound = bool(nn.utils.clip_grad_norm_(self.network.parameters(), 5.0).isfinite())
        if sound:
            warmth = min(max(self.steps_done / _WARM_UP_STEPS, 10 * progress), 1)  # a short run warms up sooner
            self._step(warmth * min(1.0, 0.01 + (1 - progress) / 0.7))
        self.skipped += (1 - sound - self.skipped) / _WARM_UP_STEPS
        if self.skipped > 0.5:
            raise InputError("most steps now have no finite gradient: resume with a lower --rate, or without --bf16")
        self.log_dict({"loss": total, "done": progress, "images": float(self.images_seen)}, prog_bar=True)
        self.log_dict(terms)
        self.trainer.should_stop = progress >= 1
        self.save_now = due or progress >= 1

    def _step(self, share_of_peak: float) -> None:
        for weight, view in self.matrices:
            view.grad = None if weight.grad is None else _flat(weight.grad)
        with SingleOnly() if self.device.type == "cpu" and not self.recipe.bf16 else nullcontext():
            for optimizer in self.optimizers():  # type: ignore[union-attr]
                for group in optimizer.param_groups:
                    group["lr"] = group["peak"] * share_of_peak
                optimizer.step()

    def _progress(self) -> float:
        if self.recipe.steps:
            return min((self.steps_done + 1) / self.recipe.steps, 1.0)
        return min(self.timer.time_elapsed() / 60 / self.recipe.minutes, 1.0)

    def _checkpoint_is_due(self) -> bool:
        return time.monotonic() - self.saved_at > self.save_every

    def on_train_batch_end(self, *_: Any) -> None:
        if self.save_now:
            unfinished = (self.run / CHECKPOINT).with_suffix(".partial")
            self.trainer.save_checkpoint(unfinished, weights_only=False)  # the optimisers' state too
            self.saved_at = time.monotonic()
            if self.trainer.is_global_zero:
                unfinished.replace(self.run / CHECKPOINT)  # in one step, so that a kill never leaves half of one
                minutes = round(self.timer.time_elapsed() / 60, 1)
                record = asdict(self.recipe) | {
                    "minutes": minutes,
                    "steps": self.steps_done,
                    "images": self.images_seen,
                }
                save_weights(self.network, [*self.history, record | {"data": self.data.counts}], self.run)

    def on_save_checkpoint(self, checkpoint: dict[str, Any]) -> None:
        checkpoint["ours"] = self.steps_done, self.images_seen, self.history, self._design

    def on_load_checkpoint(self, checkpoint: dict[str, Any]) -> None:
        self.steps_done, self.images_seen, self.history, design = checkpoint["ours"]
        if design != self._design:
            raise InputError(f"{self.run} is a run of --config {design}, not {self._design}: delete it to start anew")

    @property
    def _design(self) -> str:
        crop = "".join(f" for {each.name}" for each in getattr(self.network, "crop", ()))
        return " --without ".join([self.recipe.config, *sorted(self.recipe.without)]) + crop


class _Stream(IterableDataset):
    def __init__(self, trainee: Trainee) -> None:
        self.trainee = trainee

    def __iter__(self) -> Iterator[Any]:
        trainee, worker = self.trainee, get_worker_info()
        number, count = (worker.id, worker.num_workers) if worker else (0, 1)
        return trainee.data.batches(
            trainee.steps_done, trainee.global_rank * count + number, trainee.trainer.world_size * count
        )


def resumes(run: Path) -> bool:
    """Whether a run is already in this folder."""
    if not (run / CHECKPOINT).exists() and any((run / name).exists() for name in (WEIGHTS, FUSION_WEIGHTS)):
        raise InputError(f"{run} holds weights and no checkpoint: train into a new folder, with --start {run}")
    return (run / CHECKPOINT).exists()


def remove(run: Path) -> None:
    """Delete what a run wrote, and its folder unless that holds more."""
    shutil.rmtree(run / LOG, ignore_errors=True)
    for name in (WEIGHTS, FUSION_WEIGHTS, CHECKPOINT):
        (run / name).unlink(missing_ok=True)
    with suppress(OSError):
        run.rmdir()


def train(run: Path, course: Course, recipe: Recipe, machines: Machines) -> bool:
    """Train into the folder `run`, or resume the run that is there. Returns whether this is the first process."""
    checkpoint = run / CHECKPOINT if resumes(run) else None
    if any((run / name).exists() for name in {WEIGHTS, FUSION_WEIGHTS} - {weights_file(course.network)}):
        raise InputError(f"{run} is a run of the other network: train into a new folder")
    if machines.nodes > 1 and "SLURM_JOB_ID" not in os.environ:
        if "MASTER_ADDR" not in os.environ or not {"NODE_RANK", "GROUP_RANK"} & os.environ.keys():
            raise InputError("with --nodes, set MASTER_ADDR to the first machine's address, and NODE_RANK to 0, 1, ...")
        os.environ.setdefault("MASTER_PORT", _USUAL_PORT)  # Lightning would choose another on each machine
    torch.set_num_threads(max((os.cpu_count() or 1) // machines.processes - machines.workers, 1))
    cv2.setNumThreads(0)
    timer = Timer()
    trainee = Trainee(course, recipe, run, timer, machines.save_every)
    trainer = lightning.Trainer(
        devices=machines.processes,
        num_nodes=machines.nodes,
        max_epochs=-1,
        callbacks=[timer, TQDMProgressBar(refresh_rate=10)],
        logger=CSVLogger(run, name=LOG),
        log_every_n_steps=10,
        enable_checkpointing=False,
        enable_model_summary=False,
        benchmark=True,  # the batches have three shapes
    )
    loader = DataLoader(
        _Stream(trainee), batch_size=None, num_workers=machines.workers, pin_memory=torch.cuda.is_available()
    )
    with redirect_stdout(sys.stderr), warnings.catch_warnings():  # the progress bar is no result
        warnings.filterwarnings("ignore", ".*(in eval mode|does not have many workers|ended before the epoch)")
        trainer.fit(trainee, loader, ckpt_path=checkpoint, weights_only=True)
    return trainer.is_global_zero


def _flat(weight: Tensor) -> Tensor:
    """A matrix that shares memory with a channels-last convolution's weight."""
    return weight.permute(0, 2, 3, 1).flatten(1) if weight.ndim == 4 else weight
