"""The training loop. A run lasts a stated time, and its folder holds all that resuming needs."""

import os
import sys
import time
from collections.abc import Iterator
from contextlib import redirect_stdout
from dataclasses import asdict
from functools import partial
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
from transpose_ros.training.courses import Course, Recipe

CHECKPOINT = "last.ckpt"
_CHECKPOINT_SECONDS = 120
_WARM_UP_STEPS = 100


class Trainee(lightning.LightningModule):
    def __init__(self, course: Course, recipe: Recipe, run: Path, timer: Timer) -> None:
        super().__init__()
        network, self.loss, self.data, self.history = course
        self.network = network.to(memory_format=torch.channels_last).train()  # type: ignore[call-overload]
        self.recipe, self.run, self.timer = recipe, run, timer
        self.automatic_optimization = False
        self.steps_done, self.images_seen, self.saved_at = 0, 0, time.monotonic()
        self.skipped = 0.0  # the share of recent steps
        for module in network.modules():
            if isinstance(module, nn.Conv2d) and module.groups > 1:
                module.forward = partial(_in_float32, module.forward)  # type: ignore[method-assign]

    def configure_optimizers(self) -> list[torch.optim.Optimizer]:
        """Muon for the new layers' matrices, which it trains in far fewer steps, and AdamW for the rest.

        A trunk that may learn at the full rate counts as new.
        """
        config = self.network.config
        trunk, others, self.matrices = [], [], []
        for name, weight in self.network.named_parameters():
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
            self._step(min(self.steps_done / _WARM_UP_STEPS, 1) * min(1.0, 0.01 + (1 - progress) / 0.7))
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
        for optimizer in self.optimizers():  # type: ignore[union-attr]
            for group in optimizer.param_groups:
                group["lr"] = group["peak"] * share_of_peak
            optimizer.step()

    def _progress(self) -> float:
        if self.recipe.steps:
            return min((self.steps_done + 1) / self.recipe.steps, 1.0)
        return min(self.timer.time_elapsed() / 60 / self.recipe.minutes, 1.0)

    def _checkpoint_is_due(self) -> bool:
        return time.monotonic() - self.saved_at > _CHECKPOINT_SECONDS

    def on_train_batch_end(self, *_: Any) -> None:
        if self.save_now:
            self.trainer.save_checkpoint(self.run / CHECKPOINT, weights_only=False)  # the optimisers' state too
            self.saved_at = time.monotonic()
            if self.trainer.is_global_zero:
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
            raise InputError(f"{self.run} is a run of --config {design}, not {self._design}")

    @property
    def _design(self) -> str:
        return " --without ".join([self.recipe.config, *sorted(self.recipe.without)])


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


def train(run: Path, course: Course, recipe: Recipe, processes: int = 1, workers: int = 0) -> bool:
    """Train into the folder `run`, or resume the run that is there. Returns whether this is the first process."""
    checkpoint = run / CHECKPOINT if resumes(run) else None
    if any((run / name).exists() for name in {WEIGHTS, FUSION_WEIGHTS} - {weights_file(course.network)}):
        raise InputError(f"{run} is a run of the other network: train into a new folder")
    torch.set_num_threads(max((os.cpu_count() or 1) // processes - workers, 1))
    cv2.setNumThreads(0)
    timer = Timer()
    trainee = Trainee(course, recipe, run, timer)
    trainer = lightning.Trainer(
        devices=processes,
        max_epochs=-1,
        callbacks=[timer, TQDMProgressBar(refresh_rate=10)],
        logger=CSVLogger(run, name="log"),
        log_every_n_steps=10,
        enable_checkpointing=False,
        enable_model_summary=False,
    )
    loader = DataLoader(_Stream(trainee), batch_size=None, num_workers=workers)
    with redirect_stdout(sys.stderr):  # the progress bar is no result
        trainer.fit(trainee, loader, ckpt_path=checkpoint, weights_only=True)
    return trainer.is_global_zero


def _flat(weight: Tensor) -> Tensor:
    """A matrix that shares memory with a channels-last convolution's weight."""
    return weight.permute(0, 2, 3, 1).flatten(1) if weight.ndim == 4 else weight


def _in_float32(convolve: Any, features: Tensor) -> Tensor:
    """On a CPU, depthwise convolutions are several times slower in bfloat16."""
    with torch.autocast(features.device.type, enabled=False):
        return convolve(features.float()).to(features.dtype)
