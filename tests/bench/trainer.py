"""Trains a small GPT-2 on the CPU with Hugging Face's Trainer, which also logs, evaluates and saves."""

import random
import tempfile

import torch
import transformers

WORDS, LENGTH = 512, 32


class Texts(torch.utils.data.Dataset):
    def __init__(self, count):
        self.count = count

    def __len__(self):
        return self.count

    def __getitem__(self, index):
        chance = random.Random(index)
        tokens = torch.tensor([chance.randrange(WORDS) for _ in range(20 * LENGTH)][:LENGTH])
        return {"input_ids": tokens, "labels": tokens}


config = transformers.GPT2Config(vocab_size=WORDS, n_positions=LENGTH, n_embd=64, n_layer=4, n_head=4)
with tempfile.TemporaryDirectory() as folder:
    arguments = transformers.TrainingArguments(
        folder,
        use_cpu=True,
        num_train_epochs=1,
        per_device_train_batch_size=8,
        logging_steps=10,
        eval_strategy="steps",
        eval_steps=100,
        save_steps=100,
        report_to=[],
        disable_tqdm=True,
    )
    model = transformers.GPT2LMHeadModel(config)
    transformers.Trainer(model, arguments, train_dataset=Texts(8 * 600), eval_dataset=Texts(256)).train()
