"""usage: trainers.py lightning|transformers [cpu|cuda]

Two epochs of three steps, each followed by an evaluation of two batches, under a real trainer. The model
sleeps 30 ms in its forward pass and 20 ms in its backward pass, and logging takes 10 ms a step.
"""

import sys
import time

import torch
from torch import nn

device = (sys.argv[2:] or ["cpu"])[0]


class Slow(torch.autograd.Function):
    @staticmethod
    def forward(_, values):
        time.sleep(0.03)
        return values.clone()

    @staticmethod
    def backward(_, gradient):
        time.sleep(0.02)
        return gradient


class Model(nn.Module):
    def __init__(self):
        super().__init__()
        self.layer = nn.Linear(8, 8)

    def forward(self, values, labels):
        return {"loss": (Slow.apply(self.layer(values)) - labels).square().mean()}


def samples(batches):
    return [{"values": torch.ones(8), "labels": torch.ones(8)}] * (4 * batches)


def lightning():
    import lightning

    class Task(lightning.LightningModule):
        def __init__(self):
            super().__init__()
            self.model = Model()

        def training_step(self, batch):
            loss = self.model(**batch)["loss"]
            self.log("loss", loss)
            return loss

        def validation_step(self, batch):
            self.log("validation", self.model(**batch)["loss"])

        def on_train_batch_end(self, *_):
            time.sleep(0.01)

        def configure_optimizers(self):
            return torch.optim.AdamW(self.parameters())

    quiet = {"logger": False, "enable_checkpointing": False, "enable_progress_bar": False}
    trainer = lightning.Trainer(accelerator=device, devices=1, max_epochs=2, gradient_clip_val=1, **quiet)
    trainer.fit(Task(), *(torch.utils.data.DataLoader(samples(batches), 4) for batches in (3, 2)))


def transformers():
    import transformers

    class Logging(transformers.TrainerCallback):
        def on_step_end(self, *_, **__):
            time.sleep(0.01)

    arguments = transformers.TrainingArguments(
        "output",
        use_cpu=device == "cpu",
        num_train_epochs=2,
        per_device_train_batch_size=4,
        per_device_eval_batch_size=4,
        eval_strategy="epoch",
        save_strategy="no",
        report_to=[],
        disable_tqdm=True,
    )
    data = {"train_dataset": samples(3), "eval_dataset": samples(2)}
    transformers.Trainer(Model(), arguments, callbacks=[Logging()], **data).train()


globals()[sys.argv[1]]()
