"""The summary of LeNet-5."""

from torch import nn
from torchinfo import summary

features = (
    nn.Conv2d(1, 6, 5),
    nn.ReLU(),
    nn.MaxPool2d(2),
    nn.Conv2d(6, 16, 5),
    nn.ReLU(),
    nn.MaxPool2d(2),
)
dense = nn.Linear(400, 120), nn.ReLU(), nn.Linear(120, 84), nn.ReLU(), nn.Linear(84, 10)
summary(nn.Sequential(*features, nn.Flatten(), *dense), (1, 1, 32, 32))
